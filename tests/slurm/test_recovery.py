"""Whole programs that lose a node, or reach the time limit."""

import shutil

import pytest
from launching import FIRESTEEL, wait_until

JOB = """
    import os, time
    from operator import add
    from pyspark import SparkContext

    def logged(step):
        def passing(index, records):
            with open("tasks", "a") as log:
                print(step, file=log)
            while (step, index) == ("save", 7) and os.path.exists("stall"):
                time.sleep(0.05)
            return records
        return passing

    sc = SparkContext()
    seen = sc.accumulator(0)
    pairs = sc.range(80_000, numSlices=8).map(lambda n: seen.add(1) or (n % 1000, n))
    sums = pairs.mapPartitionsWithIndex(logged("map")).reduceByKey(add, 8).values()
    sums.mapPartitionsWithIndex(logged("save")).saveAsTextFile("sums")
    print(seen.value, sc.textFile("sums").map(int).sum())
"""


def start_and_stall(box, slurm, *options):
    (box.directory / "stall").touch()
    (log := box.directory / "tasks").touch()
    command = (*FIRESTEEL, "sbatch", "-o", "out", "-e", "err", "-N2", "--ntasks-per-node=2", *options, box.write(JOB))
    number = box.output(*slurm.on("n1"), *command).split()[-1]
    wait_until(lambda: log.read_text().count("save") == 8, 60)
    return number


def check_the_end(box, slurm, number):
    assert slurm.final_state(number) == "COMPLETED", (box.directory / "err").read_text()
    assert (box.directory / "out").read_text() == f"80000 {sum(range(80_000))}\n"
    assert len((box.directory / "tasks").read_text().split()) == 8 + 8 + 1
    assert list(box.directory.glob("firesteel-checkpoints/*")) == []


@pytest.mark.parametrize("box", ["Open MPI"], indirect=True)
def test_the_node_that_is_left_adopts_the_lost_ones_work(box, slurm):
    box.environment["FIRESTEEL_HEARTBEAT_TIMEOUT"] = "3"
    number = start_and_stall(box, slurm)
    wait_until(lambda: len(list(box.directory.glob("firesteel-checkpoints/*/results-*.sealed"))) == 4)
    slurm.crash("n2")
    (box.directory / "stall").unlink()
    for lost in (slurm.home / "disks/n2").iterdir():
        shutil.rmtree(lost)
    wait_until(lambda: (box.directory / "out").read_text() or slurm.state(number) != "RUNNING", 60)
    slurm.ask("scontrol", "update", "NodeName=n2", "State=DOWN", "Reason=crashed")  # As Slurm would, minutes later.
    check_the_end(box, slurm, number)


@pytest.mark.parametrize("box", ["MPICH"], indirect=True)
def test_the_notice_of_the_time_limit_seals_a_running_stage(box, slurm):
    number = start_and_stall(box, slurm, "--time=10", "--conf=firesteel.checkpoint.interval=1000")
    slurm.ask("scancel", "--batch", "--signal=USR1", number)
    wait_until(lambda: slurm.state(number) == "PENDING")
    (box.directory / "stall").unlink()
    slurm.ask("scontrol", "update", f"JobId={number}", "StartTime=now+2")
    check_the_end(box, slurm, number)
