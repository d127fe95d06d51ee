from launching import FIRESTEEL

SQL = (*FIRESTEEL, "sql")


def test_a_script_makes_a_table_that_a_later_command_reads(box):
    script = """
        -- A comment; with a quote '
        create table t as select id, if(id = 0, null, 'a;b') as s, array(id / 2) as l from range(${n});;
        /* ; */ select count(*) from t -- no semicolon
    """
    assert box.output(*SQL, "-n", "2", "--hivevar", "n=2", "-f", box.write(script, "make.sql")) == "2\n"
    header = ("--hiveconf", "hive.cli.print.header=true")
    shown = box.output(*SQL, "-n", "0", *header, "-e", "select * from t order by id")
    assert shown == "id\ts\tl\n0\tNULL\t[0.0]\n1\ta;b\t[0.5]\n"


def test_an_error_stops_the_script_and_gives_its_line(box):
    done = box.run(*SQL, "-n", "0", text="select 1;\n\nselect 2 +;\nselect 3;")
    assert (done.returncode, done.stdout) == (1, "1\n")
    assert "line 3" in done.stderr and "Traceback" not in done.stderr


def test_usage_errors(box):
    for arguments in (["-e"], ["-f", "missing.sql"], ["-e", "select 1", "-f", "x"], ["select 1"], ["-d", "x"]):
        assert box.run(*SQL, *arguments).returncode == 2
