"""`firesteel mapreduce` as a whole process. The sandbox checks that no process or file is left behind."""

import random

import pytest
from launching import FIRESTEEL, ROOT, Sandbox

MAPPER, REDUCER = (str(ROOT / "examples/mapreduce" / name) for name in ("mapper.py", "reducer.py"))
COMMAND = (*FIRESTEEL, "mapreduce", "-n", "2", "-input", "in", "-output", "out")


@pytest.fixture
def box(tmp_path):
    box = Sandbox(tmp_path)
    yield box
    box.check_nothing_is_left()


def saved(box):
    return "".join(part.read_text() for part in sorted(box.directory.glob("out/part-*")))


def test_the_example_gives_what_a_pipeline_does(box):
    draw = random.Random(0)
    box.write("\n".join(" ".join(draw.choices(["a", "B", "é", "ab", "$(x)"], k=9)) for _ in range(999)), "in")
    programs = "-mapper", "mapper.py", "-combiner", "reducer.py", "-reducer", "./reducer.py"
    box.output(*COMMAND, "-Dmapred.map.tasks=3", "-files", f"{MAPPER},{REDUCER}", *programs)
    assert saved(box) == box.output("sh", "-c", 'cat in | "$0" | LC_ALL=C sort | "$1"', MAPPER, REDUCER)


def test_files_and_environment(box):
    box.write("x\n", "in/a $(b); c")
    box.write("shipped\n", "table")
    script = '#!/bin/sh\nread x; echo reporter:status:busy >&2; echo "$mapreduce_map_input_file|$A|$my_own|$(cat t)"'
    options = "-file", box.write(script, "m"), "-files", "table#t", "-cmdenv", "A=b=c", "-D", "my.own=1"
    done = box.run(*COMMAND, *options, "-mapper", "m", "-reducer", "NONE")
    assert "mapper 0: busy" in done.stderr
    assert saved(box) == f"file:{box.directory}/in/a $(b); c|b=c|1|shipped\t\n"


def test_a_failure_stops_the_other_programs(box):
    box.write("a\nb\n", "in")
    mapper = "sh -c 'test $mapreduce_task_partition = 0 && sleep 500; sleep .3; echo broken >&2; exit 4'"
    done = box.run(*COMMAND, "-D", "mapreduce.job.maps=2", "-mapper", mapper)
    assert done.returncode == 1
    assert "exited with code 4. Its standard error ended:\n  broken" in done.stderr
    assert not (box.directory / "out").exists()


@pytest.mark.parametrize("victim", ["mapper", "reducer"])
def test_a_killed_rank_changes_nothing(box, victim):
    lines = [f"{number:05}\tx\n" for number in range(20_000)]
    box.write("".join(lines), "in")
    script = """
        echo reporter:counter:tasks,$1,1 >&2
        if test $1 = $VICTIM -a $mapreduce_task_partition = 2 && mkdir killed; then kill -9 $PPID; sleep 500; fi
        cat
    """
    box.write(script, "step")
    options = "-D", "mapreduce.job.maps=4", "-numReduceTasks", "3", "-cmdenv", f"VICTIM={victim}"
    done = box.run(*COMMAND, *options, "-mapper", "sh step mapper", "-reducer", "sh step reducer")
    assert done.returncode == 0, done.stderr
    assert (box.directory / "killed").exists()
    assert sorted(saved(box).splitlines(keepends=True)) == lines
    assert {"mapper=4", "reducer=3", "records=20000"} <= set(done.stderr.split())


def test_resume_keeps_the_mappers_work(box):
    box.write("b\t1\na\t2\n", "in")
    options = "--checkpoint-dir", "saved", "--conf", "firesteel.checkpoint.interval=0.01"
    # The first reducer fails, but not before the mapper's work is sealed.
    box.write("test -e ok && exec cat; until find saved | grep -q 'sealed$'; do sleep .05; done; exit 1", "reduce")
    options += "-mapper", "sh -c 'echo ran >> log; cat'", "-reducer", "sh reduce"
    assert box.run(*COMMAND, *options).returncode == 1
    box.write("", "ok")
    assert "Map input records=2" in box.run(*COMMAND, *options, "--resume").stderr
    assert (saved(box), (box.directory / "log").read_text()) == ("a\t2\nb\t1\n", "ran\n")


@pytest.mark.parametrize(
    ("options", "message"),
    [((), "-mapper must be given"), (("-mapper", "cat", "-io", "typedbytes"), "-io typedbytes is not supported")],
)
def test_bad_options(box, options, message):
    done = box.run(*COMMAND, *options)
    assert (done.returncode, message in done.stderr) == (2, True)
