"""Every way to start a job, and every way for one to end, on both MPIs."""

import os
import signal
import sys
from pathlib import Path

import pytest
from launching import FIRESTEEL, MPIS, library_named, wait_until

FORMS = ("submit", "python", "mpiexec submit", "mpiexec python")


def launch(box, form, job):
    command = [*FIRESTEEL, "submit", job] if "submit" in form else [sys.executable, job]
    if "mpiexec" in form:
        return box.start(box.library.mpiexec(), "-n", "2", *command)
    return box.start(*command, FIRESTEEL_RANKS="2")


@pytest.mark.parametrize("form", FORMS)
def test_the_script_runs_once_and_owns_standard_output(mpi, form):
    mpi.write("VALUE = 'beside'", "app/helper.py")
    job = """
        import os, sys
        from probe import run, start
        print("before")

        def look(probe):
            import helper
            print("from a rank")
            (probe.resources.scratch / "spill").touch()
            return helper.VALUE, os.getpid(), hash("a"), os.environ["OPENBLAS_NUM_THREADS"]

        first = start(ranks=5)
        seen = run(first, look)
        first.close()
        print(len(seen), {(value, threads) for value, _, _, threads in seen}, seen[0][2] == seen[1][2])
        again = run(start(), look)
        print(again == seen, "OPENBLAS_NUM_THREADS" in os.environ, {"numpy", "mpi4py.MPI"} & {*sys.modules})
    """
    done = mpi.finish(launch(mpi, form, mpi.write(job, "app/job.py")))
    assert (done.returncode, done.stdout) == (0, "before\n2 {('beside', '1')} True\nTrue False set()\n"), done.stderr
    assert done.stderr.count("from a rank") == 4


@pytest.mark.parametrize("form", ["submit", "mpiexec submit"])
def test_the_exit_status_is_the_drivers(mpi, form):
    job = mpi.write("from probe import start; start(); raise SystemExit(7)")
    assert mpi.finish(launch(mpi, form, job)).returncode == 7


BUSY = """
    import os, pathlib, re
    from probe import run, start

    def spin(probe):
        (probe.resources.scratch / "spill").touch()
        probe.comm.barrier()
        pathlib.Path(f"rank{probe.comm.rank}").symlink_to(str(os.getpid()))
        re.match("(a*)*b", "a" * 100)  # Holds the GIL for good.

    pathlib.Path("driver").symlink_to(str(os.getpid()))
    run(start(), spin)
"""


@pytest.mark.parametrize(
    ("form", "victim", "number"),
    [
        ("submit", "terminal", signal.SIGINT),
        ("submit", "driver", signal.SIGKILL),
        ("python", "rank1", signal.SIGSEGV),
        ("python", "launcher", signal.SIGKILL),
        ("mpiexec submit", "terminal", signal.SIGINT),
        ("mpiexec submit", "driver", signal.SIGKILL),
        ("mpiexec python", "rank1", signal.SIGKILL),
        ("mpiexec python", "rank0", signal.SIGSTOP),
        ("mpiexec python", "terminal", signal.SIGKILL),
    ],
)
def test_a_job_that_is_cut_short_fails_and_leaves_nothing(mpi, form, victim, number):
    if number == signal.SIGSTOP:
        mpi.environment["FIRESTEEL_HEARTBEAT_TIMEOUT"] = "1"
    process = launch(mpi, form, mpi.write(BUSY))
    wait_until(lambda: all((mpi.directory / name).is_symlink() for name in ("rank0", "rank1")))
    if victim == "terminal":
        os.killpg(process.pid, number)
    elif victim == "launcher":
        children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
        os.kill(int(children[-1]), number)
    else:
        os.kill(int(os.readlink(mpi.directory / victim)), number)
    assert mpi.finish(process).returncode != 0


def test_a_mismatched_launcher_says_what_to_run(mpi):
    other = library_named(next(name for name in MPIS if name != mpi.library.name))
    job = mpi.write("from probe import start; start(); print('ran')")
    done = mpi.run(other.mpiexec(), "-n", "2", *FIRESTEEL, "submit", job)
    assert done.returncode != 0
    assert "ran" not in done.stdout.split()
    assert f"{mpi.library.mpiexec()} -n 2 firesteel submit" in done.stderr


def test_restarts_after_kills_and_stops(mpi):
    job = """
        import ctypes, os, signal
        from firesteel.errors import RanksLost
        from probe import run, start

        cluster = start(2)
        run(cluster, lambda p: [(place / "file").touch() for place in (p.resources.node_scratch, p.resources.scratch)])
        run(cluster, lambda p: ctypes.PyDLL(None).usleep(1_500_000))  # Holding the GIL is not being dead.
        for victim, number in [(0, signal.SIGKILL), (1, signal.SIGSEGV), (1, signal.SIGSTOP)]:
            try:
                run(cluster, lambda p: os.kill(os.getpid(), number) if p.comm.rank == victim else p.comm.barrier())
            except RanksLost as error:
                print(str(error).replace(str(cluster.pids[victim]), "PID"))
            cluster.restart()
        [node_scratch] = {*run(cluster, lambda p: p.resources.node_scratch)}
        print(cluster.generation, cluster.size, [path.parent == node_scratch for path in node_scratch.rglob("file")])
    """
    assert mpi.output(sys.executable, mpi.write(job), FIRESTEEL_HEARTBEAT_TIMEOUT="1").splitlines() == [
        "rank 0 (process PID) died",
        "rank 1 (process PID) died",
        "rank 1 (process PID) stopped responding",
        "3 2 [True]",
    ]


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSTOP])
def test_a_rank_lost_while_starting_is_replaced(mpi, number):
    saboteur = f"""
        import os, sys
        if "1" in (os.getenv("PMI_RANK"), os.getenv("OMPI_COMM_WORLD_RANK")) and os.path.exists("first"):
            os.remove("first")
            os.kill(os.getpid(), {number})
        sys.path[:] = [entry for entry in sys.path if entry != os.path.dirname(__file__)]
        del sys.modules["mpi4py"]
        import mpi4py
    """
    mpi.write(saboteur, "early/mpi4py.py")
    mpi.write("", "first")
    job = mpi.write("from probe import start; cluster = start(2); print(cluster.size, cluster.generation)")
    path = f"{mpi.directory}/early:{mpi.environment['PYTHONPATH']}"
    assert mpi.output(sys.executable, job, PYTHONPATH=path, FIRESTEEL_HEARTBEAT_TIMEOUT="1") == "2 1\n"


def test_a_forked_child_neither_ends_the_job_nor_keeps_it_alive(box):
    job = """
        import os, sys, time
        from probe import run, start

        cluster = start(2)
        if os.fork() == 0:
            sys.exit()
        os.wait()
        [scratch] = {*run(cluster, lambda probe: probe.resources.node_scratch)}
        if os.fork() == 0:
            while scratch.exists():
                time.sleep(0.02)
            print("cleaned up")
        else:
            print(scratch.exists(), flush=True)
            os._exit(0)
    """
    assert box.output(sys.executable, box.write(job)) == "True\ncleaned up\n"


def test_ranks_follow_the_drivers_directory_and_variables(box):
    job = """
        import os
        from probe import run, start

        os.environ["FIRESTEEL_SCRATCH"] += "/../" + "long" * 40
        os.environ["COLOUR"] = "red"
        cluster = start(1)
        os.chdir("/usr")
        print(run(cluster, lambda p: (os.getcwd(), os.getenv("COLOUR"), "longlong" in str(p.resources.scratch))))
        cluster.close()
        del os.environ["COLOUR"]
        print(run(start(1), lambda p: os.getenv("COLOUR")))
    """
    assert box.output(*FIRESTEEL, "submit", box.write(job)) == "[('/usr', 'red', True)]\n[None]\n"
    assert list((box.directory / ("long" * 40)).iterdir()) == []


def test_unusable_scratch_is_named(box):
    done = box.run(*FIRESTEEL, "submit", box.write(""), FIRESTEEL_SCRATCH="job.py/scratch")
    assert done.returncode == 1
    assert "can't make the scratch directory" in done.stderr and "FIRESTEEL_SCRATCH" in done.stderr


def test_doctor(mpi):
    report = mpi.output(*FIRESTEEL, "doctor", "-n", "2")
    assert f"ok    library   {mpi.library.name}" in report
    assert "ok    shuffle" in report


def test_doctor_names_a_missing_library(box):
    done = box.run(*FIRESTEEL, "doctor", MPI4PY_LIBMPI=str(box.directory))
    assert done.returncode == 1
    assert done.stdout.startswith("FAIL  library   MPI4PY_LIBMPI is")
