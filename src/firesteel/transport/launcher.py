"""Starts ranks as children of the driver. It imports little, so that they can start before the driver's imports."""

import _socket
import os
import sys

from firesteel.errors import LaunchError
from firesteel.transport import scratch, slurm
from firesteel.transport.environment import rank_environment, without_launcher
from firesteel.transport.library import Library
from firesteel.transport.processes import Child, python_command

ENGINE = "firesteel.executor.service:Service"
DRIVER_SOCKET = 3  # The descriptor that a supervisor gives the driver.


class socket_address:
    """A name for the socket at `path` that is within the 108 bytes that an address may have."""

    def __init__(self, path: str) -> None:
        directory, self._name = os.path.split(path)
        self._directory = os.open(directory, os.O_PATH)

    def __enter__(self) -> str:
        return f"/proc/self/fd/{self._directory}/{self._name}"

    def __exit__(self, *error: object) -> None:
        os.close(self._directory)


def requested_ranks() -> int | None:
    """The count from `-n`, where 0 means no ranks but this process."""
    text = os.environ.get("FIRESTEEL_RANKS")
    if text and not text.isdecimal():
        raise LaunchError(f"FIRESTEEL_RANKS must be a number of ranks, or 0 for none, not {text!r}")
    return int(text) if text else None


def core_count() -> int:
    return len(os.sched_getaffinity(0))


class Job:
    """Where this program's ranks may run, and its scratch directory, which janitors remove when it ends."""

    def __init__(self, launches_ranks: bool) -> None:
        self.nodes = slurm.allocation() if launches_ranks or "SLURM_STEP_NODELIST" in os.environ else {}
        self._in_ranks_step = not launches_ranks
        self.janitors: list[scratch.Janitor] = []
        self._roots: dict[str, str] = {}
        self._surviving_share = 1.0

    def root(self) -> str:
        """The scratch directory. A program that changes FIRESTEEL_SCRATCH gets another."""
        if (base := scratch.base_directory()) not in self._roots:
            root = scratch.new_root()
            self.janitors.append(scratch.Janitor(root))
            scratch.make_root(root)
            # Slurm kills all of a step with its ranks. In a step of their own, janitors outlast those.
            if nodes := list(self.nodes) if self._in_ranks_step else self._other_nodes():
                self.janitors.append(scratch.Janitor(root, [*slurm.srun(nodes, len(nodes)), "--no-kill"]))
            self._roots[base] = root
        return self._roots[base]

    def _other_nodes(self) -> list[str]:
        return [node for node in self.nodes if node != slurm.this_node()]

    def size(self, fallback: int | None) -> int:
        """How many ranks to start."""
        if (asked := requested_ranks()) is not None:
            return asked and max(1, round(asked * self._surviving_share))
        return sum(self.nodes.values()) or (core_count() if fallback is None else fallback)

    def drop_lost_nodes(self, patience: float) -> None:
        if others := self._other_nodes():
            before = sum(self.nodes.values())
            for node in sorted({*others} - {*slurm.responsive(others, patience)}):
                print(f"firesteel: node {node} does not answer; going on without it", file=sys.stderr)
                del self.nodes[node]
            self._surviving_share *= sum(self.nodes.values()) / before


class Launch:
    """One generation of ranks, on their way up."""

    def __init__(self, job: Job, library: Library, size: int, handler: str) -> None:
        self.size = size
        nodes = slurm.nodes_for(job.nodes, size) if job.nodes else []
        self.one_node = len(nodes) <= 1
        self.listener = _socket.socket(_socket.AF_UNIX)
        path = os.path.join(job.root(), f"driver-{os.urandom(4).hex()}")
        with socket_address(path) as address:
            self.listener.bind(address)
        self.listener.listen()
        self.inherited = dict(os.environ)
        environment = rank_environment(without_launcher(os.environ), library, self.one_node)
        if self.one_node:
            command = _mpiexec(library, size)
        else:
            pmi = os.environ.get("SLURM_MPI_TYPE", library.pmi)
            command = [*slurm.srun(nodes, size, pmi), "--kill-on-bad-exit=1", "--input=none"]
        command += python_command("firesteel.transport.rank", str(size), path, handler)
        self.output, writer = os.pipe()
        self.process = Child(command, {1: writer, 2: 2}, environment)
        os.close(writer)


def _mpiexec(library: Library, size: int) -> list[str]:
    """For ranks on this node, whatever a batch system's variables say."""
    if not library.is_open_mpi:
        return [library.mpiexec(), "-n", str(size), "-launcher", "fork", "-hosts", "localhost"]
    as_root = ["--allow-run-as-root"] if os.geteuid() == 0 else []
    # Knowing the true number of cores, Open MPI yields them while it starts more ranks than that.
    where = ["--host", f"localhost:{core_count()}", "--oversubscribe", "--bind-to", "none"]
    return [library.mpiexec(), "-n", str(size), *where, *as_root]
