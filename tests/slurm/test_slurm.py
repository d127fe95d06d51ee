import json
import shlex
import shutil
import sys

import pytest
from launching import FIRESTEEL, wait_until

SUBMIT = (*FIRESTEEL, "submit")
SHUFFLE = """
    import json, time
    from firesteel.errors import EngineError
    from probe import run, start

    def shuffle(probe):
        import numpy as np
        comm = probe.comm
        (probe.resources.scratch / "spill").touch()
        blocks = comm.alltoall([np.full(1 << 20, comm.rank, np.uint8)] * comm.size)
        claims = [comm.claim(0) for _ in range(20)]
        comm.barrier()
        if comm.rank == comm.size - 1:
            comm.cancel()
        while not comm.cancelled():
            time.sleep(0.01)
        return [int(block.mean()) for block in blocks], claims

    cluster = start()
    try:
        run(cluster, lambda probe: probe.comm.node_barrier() if probe.comm.rank else 1 / 0)
    except EngineError:
        blocks, claims = zip(*run(cluster, shuffle))
    assert blocks == ([*range(cluster.size)],) * cluster.size
    assert sorted(sum(claims, [])) == [*range(20 * cluster.size)]
    print(json.dumps([cluster.nodes, cluster.memory >> 20]))
"""
BOTH_NODES = [["n1", "n1", "n2", "n2"], 400]


def batch(box, slurm, options, *command):
    """The output of a batch job that must complete."""
    wrap = ("--wrap", shlex.join(command))
    job = box.output(*slurm.on("n1"), "sbatch", "--parsable", "-o", "out", "-e", "err", *options.split(), *wrap).strip()
    assert slurm.final_state(job) == "COMPLETED", (box.directory / "err").read_text()
    return (box.directory / "out").read_text()


def test_srun_and_a_shuffle_across_the_link(box, slurm):
    before = slurm.bytes_sent("n2")
    srun = ("srun", f"--mpi={box.library.pmi}", "-N2", "--ntasks-per-node=2")
    assert json.loads(box.output(*slurm.on("n1"), *srun, *SUBMIT, box.write(SHUFFLE))) == BOTH_NODES
    assert slurm.bytes_sent("n2") - before > 4 << 20


def test_srun_with_the_wrong_pmi_says_which_is_right(box, slurm):
    done = box.run(*slurm.on("n1"), "srun", "--mpi=none", "-N2", *SUBMIT, box.write(SHUFFLE))
    assert (done.returncode != 0, done.stdout) == (True, "")
    assert f"srun --mpi={box.library.pmi} -n 2 firesteel submit" in done.stderr


def test_a_dead_rank_ends_the_users_srun(box, slurm):
    job = """
        import os
        from probe import run, start
        cluster = start()
        open("started", "w").close()
        run(cluster, lambda probe: os.kill(os.getpid(), 9) if probe.comm.rank else probe.comm.barrier())
    """
    done = box.run(*slurm.on("n1"), "srun", f"--mpi={box.library.pmi}", "-N2", sys.executable, box.write(job))
    assert done.returncode != 0
    assert (box.directory / "started").exists()


def test_mpirun_in_sbatch(box, slurm):
    output = batch(box, slurm, "-N2 --ntasks-per-node=2", box.library.mpiexec(), *SUBMIT, box.write(SHUFFLE))
    assert json.loads(output) == BOTH_NODES


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("-N2 -n5 --mem=2000", [["n1"] * 4 + ["n2"], 400]),
        ("-N2 --ntasks-per-node=1 -c2", BOTH_NODES),
        ("-w n2 -n3 --mem-per-cpu=1000", [["n2"] * 3, 800]),
    ],
)
def test_submit_takes_ranks_and_memory_from_the_allocation(box, slurm, options, expected):
    assert json.loads(batch(box, slurm, options, *SUBMIT, box.write(SHUFFLE))) == expected


def test_under_salloc_the_driver_moves_to_the_allocation(box, slurm):
    output = box.output(*slurm.on("n1"), "salloc", "-w", "n2", "-n2", *SUBMIT, box.write(SHUFFLE))
    assert json.loads(output) == [["n2", "n2"], 400]


def test_doctor(box, slurm):
    report = box.output(*slurm.on("n1"), "salloc", "-N2", "-n2", *FIRESTEEL, "doctor")
    assert "1 on n1, 1 on n2" in report and "ok    PMI" in report and "ok    shuffle" in report


def sbatch(box, slurm, *arguments):
    return box.output(*slurm.on("n1"), *FIRESTEEL, "sbatch", "-o", "out", "-e", "err", *arguments).split()[-1]


def test_a_lost_rank_and_then_a_lost_node(box, slurm):
    job = """
        import os, pathlib, time
        from firesteel.errors import RanksLost
        from probe import run, start

        def survive(function):
            try:
                run(cluster, function)
            except RanksLost:
                cluster.restart()
            print(*cluster.nodes, all(run(cluster, lambda probe: (probe.resources.node_scratch / "sealed").exists())))

        cluster = start()
        run(cluster, lambda probe: (probe.resources.node_scratch / "sealed").touch())
        survive(lambda probe: os.kill(os.getpid(), 9) if probe.comm.rank == 3 else probe.comm.barrier())
        survive(lambda probe: (pathlib.Path("ready").touch(), time.sleep(600)))
    """
    box.environment["FIRESTEEL_HEARTBEAT_TIMEOUT"] = "3"
    number = sbatch(box, slurm, "-N2", "--ntasks-per-node=2", box.write(job))
    wait_until((box.directory / "ready").exists, 60)
    slurm.crash("n2")
    for lost in (slurm.home / "disks/n2").iterdir():
        shutil.rmtree(lost)
    wait_until(lambda: (box.directory / "out").read_text().count("\n") == 2 or slurm.state(number) != "RUNNING", 60)
    slurm.ask("scontrol", "update", "NodeName=n2", "State=DOWN", "Reason=crashed")  # As Slurm would, minutes later.
    assert slurm.final_state(number) == "COMPLETED", (box.directory / "err").read_text()
    assert (box.directory / "out").read_text() == "n1 n1 n2 n2 True\nn1 n1 True\n"


@pytest.mark.parametrize("box", ["MPICH"], indirect=True)
@pytest.mark.parametrize(("requeues", "state"), [(1, "COMPLETED"), (0, "FAILED")])
def test_the_time_limit_seals_work_and_requeues(box, slurm, requeues, state):
    job = """
        import json, os, pathlib, time
        from firesteel.transport import on_time_limit
        from probe import run, start

        cluster = start()
        if json.loads(os.environ["FIRESTEEL_CONF"]).get("firesteel.checkpoint.resume"):
            print("resumed")
        else:
            on_time_limit(lambda: print("sealed", run(cluster, lambda probe: probe.comm.rank)))
            pathlib.Path("ready").touch()
            while True:
                run(cluster, lambda probe: time.sleep(0.05))
    """
    number = sbatch(box, slurm, "-N2", "-n2", "--time=10", f"--max-requeues={requeues}", box.write(job))
    wait_until((box.directory / "ready").exists, 60)
    slurm.ask("scancel", "--batch", "--signal=USR1", number)  # Slurm looks at time limits only twice a minute.
    if requeues:
        wait_until(lambda: slurm.state(number) == "PENDING")
        slurm.ask("scontrol", "update", f"JobId={number}", "StartTime=now+2")  # Instead of two minutes.
    assert slurm.final_state(number) == state
    assert (box.directory / "out").read_text() == "sealed [0, 1]\n" + "resumed\n" * requeues
