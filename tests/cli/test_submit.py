import json
import os
import zipfile

import pytest
from launching import FIRESTEEL, ROOT

from firesteel.cli import UsageError
from firesteel.cli.options import Options, parse_size

SUBMIT = (*FIRESTEEL, "submit")


def test_options_reach_the_program(box):
    job = """
        import json, os, sys
        from probe import start

        cluster = start(ranks=1, memory=1)
        print(json.dumps([__name__, sys.argv, cluster.size, cluster.memory, json.loads(os.environ["FIRESTEEL_CONF"])]))
    """
    box.write("# comment\nspark.a 1\nspark.b = x \\\n  y\r\nspark.c:old\n", "spark.conf")
    options = "-n3 --memory=1.5g --properties-file spark.conf -c spark.c=a=b --name n --master yarn --jars a --jars b"
    done = box.run(*SUBMIT, *options.split(), "--checkpoint-dir", "ck", "--resume", box.write(job), "-n", "--help")
    conf = {"spark.a": "1", "spark.b": "x y", "spark.c": "a=b", "spark.app.name": "n", "spark.master": "yarn"}
    conf |= {"firesteel.checkpoint.dir": str(box.directory / "ck"), "firesteel.checkpoint.resume": "true"}
    assert json.loads(done.stdout) == ["__main__", ["job.py", "-n", "--help"], 3, 3 << 29, conf]
    assert done.stderr == "firesteel: ignoring what has no meaning here: --jars, --master yarn\n"


@pytest.mark.parametrize(("ranks", "size"), [(3, 3), (None, len(os.sched_getaffinity(0)))])
def test_without_n_the_master_decides_or_else_the_cores(box, ranks, size):
    assert box.output(*SUBMIT, box.write(f"from probe import start; print(start({ranks}).size)")) == f"{size}\n"


def test_pyspark_is_firesteel_everywhere_even_when_installed(box):
    box.write("raise ImportError('the real one')", "pyspark/__init__.py")
    box.write("VALUE = 1", "lib/plain.py")
    with zipfile.ZipFile(box.directory / "lib.zip", "w") as archive:
        archive.writestr("zipped.py", "VALUE = 2")
    job = """
        from probe import run, start

        def look(probe):
            import firesteel.errors, plain, pyspark.errors, zipped
            from pyspark.errors import RanksLost
            same = pyspark is firesteel and RanksLost is firesteel.errors.RanksLost
            return same, pyspark.errors.__spec__.name, plain.VALUE + zipped.VALUE

        print({look(None), *run(start(), look)})
        import pyspark.nothing
    """
    done = box.run(*SUBMIT, "-n", "2", "--py-files", "lib/plain.py,lib.zip", box.write(job))
    assert done.stdout == "{(True, 'firesteel.errors', 3)}\n"
    assert "No module named 'pyspark.nothing': Firesteel does not provide it" in done.stderr


@pytest.mark.parametrize("source", ["def f():\n    1 / 0\nf()", "def f(:"])
def test_an_error_prints_as_python_prints_it(box, source):
    ours, pythons = box.run(*SUBMIT, "-n", "1", box.write(source)), box.run(FIRESTEEL[0], "job.py")
    assert (ours.returncode, ours.stderr) == (1, pythons.stderr)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("-n two job.py", "number of ranks"),
        ("-n", "needs a value"),
        ("--conf key job.py", "KEY=VALUE"),
        ("--resume job.py", "--checkpoint-dir"),
        ("--resume=no job.py", "takes no value"),
        ("--memory 512 job.py", "give a unit"),
        ("--memory lots job.py", "512m or 4g"),
        ("--remote sc://host job.py", "not supported"),
        ("--rank 2 job.py", "no option --rank"),
        ("--properties-file missing job.py", "properties file missing"),
    ],
)
def test_bad_options(arguments, message):
    with pytest.raises(UsageError, match=message):
        Options(arguments.split())


def test_sizes():
    assert [parse_size(text) for text in ("512m", "2G", "1GiB", "4096kb", "1048576")] == [
        2**n for n in (29, 31, 30, 22, 20)
    ]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [("", "usage"), ("run", "no command 'run'"), ("submit", "which program"), ("submit no.py", "can't read no.py")],
)
def test_bad_commands(box, arguments, message):
    done = box.run(*FIRESTEEL, *arguments.split())
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr and "Traceback" not in done.stderr


def test_sbatch_sorts_its_options(box):
    options = "--dry-run -N 2 --memory 2g --time=1:00 --notice 45 --py-files lib.py"
    lines = box.output(*FIRESTEEL, "sbatch", *options.split(), box.write(""), "a b", "-N").splitlines()
    assert {"#SBATCH -N 2 --time=1:00", "#SBATCH --signal=B:USR1@45"} < {*lines}
    assert lines[-1].endswith(
        "submit --memory 2g --py-files lib.py --checkpoint-dir firesteel-checkpoints job.py 'a b' -N"
    )


def test_the_shell_outlives_an_error(box):
    typed = "1 / 0\ndouble = lambda x: 2 * x\nprint(sc.range(4).map(double).sum(), spark.sparkContext is sc)\n"
    done = box.run(*FIRESTEEL, "shell", "-n", "2", text=typed)
    assert (done.returncode, "12 True" in done.stdout, "ZeroDivisionError" in done.stderr) == (0, True, True)


def test_the_example_counts_words(box):
    text = box.write("to be or\nnot to be\n", "text")
    output = box.output(*SUBMIT, "-n", "2", str(ROOT / "examples/wordcount.py"), text)
    assert output.split() == ["2", "to", "2", "be", "1", "or", "1", "not"]


@pytest.mark.parametrize("mistake", ["frame.select('di')", "frame.rdd.map(lambda row: 1 / row.id).sum()"])
def test_a_traceback_has_only_the_users_lines(box, mistake):
    job = f"from pyspark.sql import SparkSession\nframe = SparkSession.builder.getOrCreate().range(3)\n{mistake}"
    done = box.run(*SUBMIT, "-n", "0", box.write(job))
    files = [line for line in done.stderr.splitlines() if line.startswith("  File")]
    assert done.returncode == 1 and files and all('job.py", line 3' in line for line in files)
