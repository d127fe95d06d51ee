"""What a rank does with the driver's requests, whether it is an MPI process or the driver itself."""

import os
import sys
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from firesteel import aliases
from firesteel.errors import LaunchError
from firesteel.transport import scratch
from firesteel.transport.comm import Comm
from firesteel.transport.resources import Resources, memory_per_rank


class Surroundings(NamedTuple):
    """What ranks copy from the driver, so that modules and files are found alike. `variables` has only changes."""

    path: list[str]
    directory: str
    variables: dict[str, str | None]
    aliased: bool

    def adopt(self) -> None:
        sys.path[:] = self.path
        for name, value in self.variables.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
        with suppress(OSError):  # The directory may be on the driver's node only.
            os.chdir(self.directory)
        if self.aliased:
            aliases.install()


class Open(NamedTuple):
    """Make a handler. The reply is the rank's node, process id and memory."""

    handler: str
    memory: int | None
    root: str
    cluster: int
    generation: int


class Call(NamedTuple):
    common: object


class Close(NamedTuple):
    pass


class Failure(NamedTuple):
    """The reply of a rank whose handler raised, or was abandoned because another's did."""

    traceback: str | None


def load_class(name: str) -> Any:
    module, _, attribute = name.partition(":")
    return getattr(import_module(module), attribute)


def describe_failure() -> Failure:
    import traceback

    if isinstance(error := sys.exception(), LaunchError):
        return Failure(str(error))
    return Failure(traceback.format_exc())


def _remove(directory: Path) -> None:
    try:
        directory.rmdir()  # Usually enough, and shutil takes a while to import.
    except OSError:
        import shutil

        shutil.rmtree(directory, ignore_errors=True)


class Host:
    def __init__(self, comm: Comm) -> None:
        self._comm = comm
        self._handler: Any = None
        self.resources: Resources | None = None

    def serve(self, request: Open | Call | Close, mine: object) -> object:
        try:
            match request:
                case Call(common):
                    return self._handler(common, mine)
                case Open():
                    return self._open(request)
                case Close():
                    self._close()
                    return None
        finally:
            sys.stdout.flush()

    def _open(self, request: Open) -> tuple[str, int, int, Path]:
        comm, node = self._comm, os.uname().nodename
        memory = request.memory or min(
            filter(None, comm.allgather(None if comm.node_rank else memory_per_rank(comm.node_size)))
        )
        scratch.make_root(request.root)
        # The node's name keeps nodes apart when scratch is on a shared file system.
        node_scratch = Path(request.root, f"{node}-{request.cluster}")
        own = node_scratch / f"rank-{request.generation}-{comm.rank}"
        own.mkdir(parents=True)
        if comm.node_rank == 0 and request.generation:
            for directory in node_scratch.glob("rank-*-*"):
                if not directory.name.startswith(f"rank-{request.generation}-"):
                    _remove(directory)
        self.resources = Resources(memory, own, node_scratch)
        self._handler = load_class(request.handler)(comm, self.resources)
        return node, os.getpid(), memory, node_scratch

    def _close(self) -> None:
        handler, resources, self._handler, self.resources = self._handler, self.resources, None, None
        if handler is not None:
            handler.close()
        if resources:
            _remove(resources.scratch)
        self._comm.node_barrier()
        if resources and self._comm.node_rank == 0:
            _remove(resources.node_scratch)
