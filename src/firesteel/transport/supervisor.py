"""Under the user's own mpirun or srun, each launched process supervises one rank, and the first the driver too.

The rank is a child so that it starts with our environment, and so that someone is left to notice when it stops or
dies, to clean up, and to end the job.
"""

import _socket
import _thread
import os
import sys
import time

from firesteel.errors import LaunchError
from firesteel.transport import scratch
from firesteel.transport.environment import LAUNCHERS, rank_environment, without_launcher
from firesteel.transport.launcher import DRIVER_SOCKET, ENGINE
from firesteel.transport.library import HOW_TO_GET_MPI, find_library
from firesteel.transport.processes import Child, python_command


def take_over() -> None:
    """Does not return in a process that a launcher started as one of the job's ranks."""
    if (size_name := next((name for name in LAUNCHERS if name in os.environ), None)) is None:
        return
    size, rank = int(os.environ[size_name]), int(os.environ.get(LAUNCHERS[size_name], 0))
    # One task, or a terminal, is how people get a place to work: there the driver launches ranks as usual.
    is_workplace = size_name.startswith("SLURM") and (size == 1 or "SLURM_PTY_PORT" in os.environ)
    if is_workplace or "FIRESTEEL_IS_RANK" in os.environ:
        return
    # Whatever the script has printed so far, it will print again as the driver.
    output = os.dup(1)
    os.dup2(2, 1)
    try:
        status = _Supervisor(rank, size, output).watch()
    except LaunchError as error:
        print(f"firesteel: {error}", file=sys.stderr)
        status = 1
    os._exit(status)


def _inheritable() -> dict[int, int]:
    """The launcher's connection to the rank is among these."""
    held = [int(name) for name in os.listdir("/proc/self/fd")]
    return {n: n for n in held if n > 2 and os.path.exists(f"/proc/self/fd/{n}") and os.get_inheritable(n)}


def _follow_launcher(parent: int, signal: int) -> None:
    """A parent-death signal would be sent as soon as the launcher's thread that started us has ended."""
    while os.getppid() == parent:
        time.sleep(0.5)
    os.kill(os.getpid(), signal)


class _Supervisor:
    def __init__(self, rank: int, size: int, output: int) -> None:
        if (mpi := sys.modules.get("mpi4py.MPI")) and mpi.Is_initialized():
            raise LaunchError("under mpirun or srun, the ranks are Firesteel's: don't import mpi4py.MPI before it")
        if (library := find_library()) is None:
            raise LaunchError(f"a launcher started this process, but there is no MPI library; {HOW_TO_GET_MPI}")
        self._number, self._size, self._library = rank, size, library
        self._beats, writer = os.pipe()
        streams = _inheritable() | {1: writer, 2: 2}
        self._driver: Child | None = None
        self._reports: set[bytes] = set()
        self._janitors: dict[str, scratch.Janitor] = {}
        ends = _socket.socketpair() if rank == 0 else ()
        local_size = os.environ.get("OMPI_COMM_WORLD_LOCAL_SIZE") or os.environ.get("MPI_LOCALNRANKS")
        one_node = int(local_size) == size if local_size else os.environ.get("SLURM_STEP_NUM_NODES") == "1"
        self._rank = Child(
            python_command("firesteel.transport.rank", str(size), "", ENGINE),
            streams | ({0: ends[0].fileno()} if ends else {}),
            rank_environment(os.environ, library, one_node),
            detached=False,
        )
        if ends:
            self._driver = Child(
                [sys.executable, *sys.orig_argv[1:]],
                {0: 0, 1: output, 2: 2, DRIVER_SOCKET: ends[1].fileno()},
                without_launcher(os.environ) | {"FIRESTEEL_LAUNCHED": str(size)},
                detached=False,
            )
            ends[1].close()
        self._ends = ends  # The driver hears of rank 0's end only when we close our copy of its socket.
        os.close(writer)

    def watch(self) -> int:
        import signal

        from firesteel.transport import pulse

        for number in (signal.SIGHUP, signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda number, _: os._exit(self._clean_up(128 + number)))
        _thread.start_new_thread(_follow_launcher, (os.getppid(), signal.SIGTERM))
        pulse.listen(self._beats, 1, self._on_silence, self._on_report)
        joined = pulse.JOINED in self._reports
        status = self._rank.wait(float("inf"))
        assert status is not None
        if self._driver and not joined:
            self._driver.kill()
        for end in self._ends:
            end.close()
        if status == 0:
            return self._clean_up((self._driver and self._driver.wait(float("inf"))) or 0)
        # A driver that ends in the middle of a call takes rank 0 with it, and is the cause to report.
        status = (joined and self._driver and self._driver.wait(0.1)) or status
        self._explain(status, joined)
        self._clean_up(status)
        if os.environ.get("SLURM_STEP_NUM_TASKS") == str(self._size):  # srun would leave the other tasks running.
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            step = f"{os.environ['SLURM_JOB_ID']}.{os.environ['SLURM_STEP_ID']}"
            Child(["scancel", "--signal=TERM", step], {}).wait(10)
        return status

    def _explain(self, status: int, joined: bool) -> None:
        message = f"rank {self._number}, on {os.uname().nodename}, ended with status {status}"
        if not joined and self._number == 0:
            message = f"MPI did not start. {self._library.advice(self._size)}"
        elif not joined:
            time.sleep(1)  # Our exit ends the job, and rank 0 should have its say first.
        print(f"firesteel: {message}", file=sys.stderr)

    def _on_silence(self, complaint: str) -> None:
        print(f"firesteel: {complaint}", file=sys.stderr)
        self._rank.kill()

    def _on_report(self, line: bytes) -> None:
        self._reports.add(line)
        if (root := scratch.announced_root(line)) and root not in self._janitors:
            self._janitors[root] = scratch.Janitor(root)

    def _clean_up(self, status: int) -> int:
        self._rank.kill()
        if self._driver:
            self._driver.stop(patience=0.2)
        for janitor in self._janitors.values():
            janitor.finish()
        return status
