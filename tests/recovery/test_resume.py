"""Whole programs, whose driver is killed, run again with --resume."""

import os
import shutil

import pytest
from launching import FIRESTEEL, MPIS, Sandbox, kill, library_named, wait_until

from firesteel.checkpoint import frames
from firesteel.errors import CheckpointDamaged

JOB = """
    import dataclasses, os, pathlib, sys, time
    from operator import add
    from pyspark import SparkContext
    import helper

    @dataclasses.dataclass(frozen=True)
    class Key:
        word: str

    def logged(step):
        def passing(index, records):
            if index == 3:
                pathlib.Path("stalled").write_text(str(os.getpid()))
            with open("tasks", "a") as log:
                print(step, file=log)
            while index == 3 and os.path.exists(f"stall-{step}"):
                time.sleep(0.02)
            return records
        return passing

    def suffixed(word):
        with open("suffix") as file:
            return word + file.read()

    sc = SparkContext()
    skipped, seen = {"the", "a", "an", os.environ.get("SKIP", "of")}, sc.accumulator(0)
    scale = sc.broadcast(int(os.environ.get("SCALE", 1)))
    words = sc.textFile("input", 4).flatMap(str.split).filter(lambda word: seen.add(1) or word not in skipped)
    print(words.mapPartitionsWithIndex(logged("count")).count(), seen.value, sc.defaultParallelism)
    words.map(helper.change).map(suffixed).mapPartitionsWithIndex(logged("save")).saveAsTextFile(sys.argv[1])
    pairs = words.map(lambda word: (Key(word), scale.value)).mapPartitionsWithIndex(logged("map"))
    sums = pairs.reduceByKey(add, 4).mapPartitionsWithIndex(logged("reduce")).collect()
    print(sorted((key.word, n) for key, n in sums), all(type(key) is Key for key, _ in sums), seen.value)
    print(sorted(set(sc.textFile(sys.argv[1]).collect())))
"""
OUTPUT = "60 80 2\n[('cat', 40), ('dog', 20)] True 240\n['CAT!', 'DOG!']\n"
SUBMIT = (*FIRESTEEL, "submit", "--checkpoint-dir", "seals", "--conf", "firesteel.checkpoint.interval=0.05")


@pytest.fixture
def box(tmp_path):
    box = Sandbox(tmp_path)
    box.write(JOB)
    box.write("def change(word): return word.upper()", "helper.py")
    box.write("!", "suffix")
    box.write("the cat cat dog\n" * 20, "input")
    yield box
    box.check_nothing_is_left()


def tasks_run(box):
    log = box.directory / "tasks"
    return log.read_text().split() if log.exists() else []


def kill_during(box, step, argument="out"):
    """Kills the driver when one task of the step is left, and the others are sealed."""
    (stall := box.directory / f"stall-{step}").touch()
    driver = box.start(*SUBMIT, "-n", "2", "job.py", argument)
    wait_until(lambda: tasks_run(box).count(step) == 4 and sealed_tasks(box, step) == 3)
    driver.kill()
    box.finish(driver)
    stall.unlink()
    (box.directory / "tasks").unlink()


def sealed_tasks(box, step):
    action = {"count": 1, "save": 2, "reduce": 3}.get(step)
    total = 0
    for path in box.directory.glob(f"seals/*/results-*-{action}-*.sealed" if action else "seals/*/[!r]*.sealed"):
        try:
            with frames.Reader(str(path)) as reader:
                total += len(reader.read().parts)
        except CheckpointDamaged:
            continue
    return total


def resume(box, ranks="2", **variables):
    return box.output(*SUBMIT, "-n", ranks, "--resume", "job.py", "out", **variables)


@pytest.mark.parametrize(
    ("step", "ranks", "left"),
    [
        ("save", "2", ["save", *["map"] * 4, *["reduce"] * 4]),
        ("map", "3", ["map", *["reduce"] * 4]),
        ("reduce", "1", ["reduce"]),
    ],
)
def test_only_unfinished_tasks_run_again(box, step, ranks, left):
    kill_during(box, step)
    assert resume(box, ranks) == OUTPUT
    assert tasks_run(box) == left
    assert os.listdir(box.directory / "seals") == [] and not list(box.directory.glob(".out*"))


CHANGES = {
    "code": (lambda box: box.write(JOB.replace("scale.value)", "2 * scale.value)")), {}, "('cat', 80)", "map"),
    "broadcast": (lambda box: None, {"SCALE": "3"}, "('cat', 120)", "map"),
    "captured": (lambda box: None, {"SKIP": "dog"}, "40 80 2", "count"),
    "input": (lambda box: box.write("the cat dog dog\n" * 20, "input"), {}, "('dog', 40)", "count"),
    "helper": (lambda box: box.write("def change(word): return word.title()+''", "helper.py"), {}, "Cat!", "save"),
    "opened": (lambda box: box.write("?", "suffix"), {}, "CAT?", "save"),
    "output": (lambda box: shutil.rmtree(box.directory / "out"), {}, OUTPUT, "save"),
}


@pytest.mark.parametrize("what", CHANGES)
def test_everything_from_the_first_change_on_is_redone(box, what):
    change, variables, expected, first = CHANGES[what]
    kill_during(box, "reduce")
    change(box)
    if first != "map":
        shutil.rmtree(box.directory / "out", ignore_errors=what == "output")
    assert expected in resume(box, **variables)
    steps = ["count", "save", "map", "reduce"]
    assert tasks_run(box) == [step for step in steps[steps.index(first) :] for _ in range(4)]


@pytest.mark.parametrize(("name", "text"), [("helper.py", "def change(word): return word * 2"), ("suffix", "?")])
def test_sealed_tasks_are_dropped_when_a_file_that_they_read_changes(box, name, text):
    kill_during(box, "save")
    box.write(text, name)
    assert "CAT!" not in resume(box)
    assert tasks_run(box).count("save") == 4


@pytest.mark.parametrize("mpi", MPIS)
def test_a_rank_dies_under_the_users_own_launcher(box, mpi):
    library = library_named(mpi)
    box.environment["MPI4PY_LIBMPI"] = library.path
    command = (library.mpiexec(), "-n", "2", *SUBMIT, "--resume", "job.py", "out")
    (stall := box.directory / "stall-save").touch()
    launcher = box.start(*command)
    wait_until(lambda: tasks_run(box).count("save") == 4 and sealed_tasks(box, "save") == 3)
    kill([int((box.directory / "stalled").read_text())])
    assert box.finish(launcher).returncode != 0
    stall.unlink()
    assert box.output(*command) == OUTPUT
    assert len(tasks_run(box)) == 16 + 1


def test_a_torn_journal_holds_up_to_the_tear(box):
    kill_during(box, "reduce")
    (journal,) = box.directory.glob("seals/*/journal")
    os.truncate(journal, journal.stat().st_size - 5)
    assert resume(box) == OUTPUT
    assert "count" not in tasks_run(box)


def test_jobs_share_a_directory(box):
    kill_during(box, "map")
    assert box.output(*SUBMIT, "-n", "2", "--resume", "job.py", "other") == OUTPUT
    assert len(tasks_run(box)) == 16
    assert resume(box) == OUTPUT
    assert len(tasks_run(box)) == 16 + 5


def test_a_living_run_is_not_taken_over_and_a_failed_one_is_kept(box):
    box.write("""
        import sys
        from pyspark import SparkContext
        with SparkContext() as sc:
            print(sc.range(5).map(lambda n: print("computed", file=sys.stderr) or n).sum(), flush=True)
        sys.exit(int(input()))
    """)
    command = (*SUBMIT, "-n", "0", "--resume", "job.py")
    living = box.start(*command)
    assert living.stdout.readline() == "10\n"
    assert "computed" in box.run(*command, text="0").stderr
    assert box.finish(living, "3").returncode == 3
    resumed = box.run(*command, text="0")
    assert resumed.stdout == "10\n" and "computed" not in resumed.stderr
    assert os.listdir(box.directory / "seals") == []
