"""Starts ranks as children of the driver. It imports little, so that they can start before the driver's imports."""

import _socket
import os

from firesteel.errors import LaunchError
from firesteel.transport import scratch
from firesteel.transport.environment import rank_environment
from firesteel.transport.library import Library
from firesteel.transport.processes import Child, python_command

ENGINE = "firesteel.executor.service:Service"


class socket_address:
    """The driver's socket in the directory `root`, by a name within the 108 bytes that an address may have."""

    def __init__(self, root: str) -> None:
        self._directory = os.open(root, os.O_PATH)

    def __enter__(self) -> str:
        return f"/proc/self/fd/{self._directory}/driver"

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
    """This program's scratch directory, and the janitor that removes it when the program ends."""

    def __init__(self) -> None:
        self.name = scratch.new_job_name()
        reader, self._lifeline = os.pipe()
        self._janitors = [Child(scratch.janitor_command(self.name), {0: reader})]
        os.close(reader)
        self.root = scratch.make_root(self.name)

    def release(self) -> None:
        os.close(self._lifeline)

    def end(self) -> None:
        self.release()
        for janitor in self._janitors:
            janitor.wait(60)


class Launch:
    """One generation of ranks, on their way up."""

    def __init__(self, job: Job, library: Library, size: int, handler: str) -> None:
        self.size = size
        self.listener = _socket.socket(_socket.AF_UNIX)
        with socket_address(job.root) as address:
            if os.path.exists(address):
                os.unlink(address)
            self.listener.bind(address)
        self.listener.listen()
        self.inherited = dict(os.environ)
        environment = rank_environment(library, one_node=True)
        command = [library.mpiexec(), "-n", str(size)]
        if library.is_open_mpi:
            command += ["--oversubscribe", "--bind-to", "none", *(["--allow-run-as-root"] if os.geteuid() == 0 else [])]
        command += python_command("firesteel.transport.rank", str(size), job.root, handler)
        self.output, writer = os.pipe()
        self.process = Child(command, {1: writer, 2: 2}, environment)
        os.close(writer)
