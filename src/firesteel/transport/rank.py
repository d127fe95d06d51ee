"""The life of a rank: join MPI, answer the driver until it leaves, exit."""

import faulthandler
import gc
import os
import signal
import socket
import sys
from contextlib import suppress
from typing import TYPE_CHECKING, NoReturn

from firesteel._ext import process
from firesteel.transport import lifelines, messages, pulse, scratch
from firesteel.transport.comm import Abandoned
from firesteel.transport.environment import LAUNCHERS
from firesteel.transport.host import Failure, Host, Open, describe_failure, load_class
from firesteel.transport.launcher import socket_address
from firesteel.transport.messages import Packed, pack, unpack

if TYPE_CHECKING:
    from firesteel.transport.mpi_comm import MpiComm


_FAREWELL = pack(None)


def main(size: str, socket_path: str, preload: str) -> None:
    """Rank 0 reaches the driver at `socket_path` or, under a supervisor, on its standard input."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    if socket_path:
        lifelines.hold()
    else:
        process.die_with_parent()
    reports = os.dup(1)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    gc.disable()  # Imports make no garbage worth looking for.
    pulse.start_beating(reports, next((os.environ[name] for name in LAUNCHERS.values() if name in os.environ), "?"))
    comm = _join(int(size))
    os.write(reports, pulse.JOINED + b"\n")
    driver = _reach_driver(socket_path) if comm.rank == 0 else None
    with suppress(ImportError):  # Opening the handler will report it, if the driver's path doesn't settle it.
        load_class(preload)
    gc.freeze()
    gc.enable()
    try:
        rank = _Rank(comm, driver, reports)
        while rank.relay():
            pass
    except BaseException:  # Out of memory, say. The others may be waiting for us in the middle of a transfer.
        _fail(f"rank {comm.rank} failed:\n{describe_failure().traceback}")
    comm.close()
    process.exit_without_teardown(0)  # The interpreter's takes longer than a small job.


def _join(size: int) -> "MpiComm":
    import mpi4py

    mpi4py.rc.thread_level = "serialized"
    try:
        from firesteel.transport.mpi_comm import MpiComm
    except ImportError as error:  # Debian's MPICH and Cray's have names that mpi4py's wheel does not look for.
        _fail(
            f"mpi4py can't use {os.environ['MPI4PY_LIBMPI']}: {error}. Link that name to the library, in a directory "
            "on LD_LIBRARY_PATH, or run `pip install --force-reinstall --no-binary mpi4py mpi4py`."
        )

    faulthandler.enable()
    comm = MpiComm()
    if comm.size != size:
        # Each process is a world of its own, so the launcher is not the library's. Whoever started us says so.
        comm.close()
        os._exit(1)
    return comm


def _reach_driver(path: str) -> socket.socket:
    if path:
        driver = socket.socket(socket.AF_UNIX)
        try:
            with socket_address(path) as address:
                driver.connect(address)
        except OSError as error:
            _fail(f"rank 0, on {os.uname().nodename}, can't reach the driver: {error.strerror}")
    else:
        driver = socket.socket(fileno=os.dup(0))
        os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    process.exit_when_abandoned(driver.fileno())
    return driver


def _fail(message: str) -> NoReturn:
    print(f"firesteel: {message}", file=sys.stderr, flush=True)
    os._exit(1)


class _Rank:
    def __init__(self, comm: "MpiComm", driver: socket.socket | None, reports: int) -> None:
        self._comm, self._driver, self._reports = comm, driver, reports
        self._host = Host(comm)

    def relay(self) -> bool:
        """Answer one request. False when the driver has left."""
        common, mine = self._comm.start_call(*self._next_request())
        if common == _FAREWELL:
            return False
        process.set_working(True)
        replies = self._comm.finish_call(self._answer(common, mine))
        process.set_working(False)
        if self._driver:
            with suppress(ConnectionError):
                messages.send(self._driver, replies)
        return True

    def _next_request(self) -> tuple[Packed, list[Packed]]:
        if self._driver is None:
            return [], []
        try:
            common, *each = messages.receive(self._driver)
        except ConnectionError:
            return _FAREWELL, []
        return common, each

    def _answer(self, common: Packed, mine: Packed) -> Packed:
        failed = False
        try:
            reply = pack(self._serve(common, mine))
        except Abandoned:
            return pack(Failure(None))
        except BaseException:
            failed, reply = True, pack(describe_failure())
            self._comm.cancel()
        try:
            self._comm.end_handler(failed)
        except Abandoned:
            return reply if failed else pack(Failure(None))
        return reply

    def _serve(self, common: Packed, mine: Packed) -> object:
        surroundings, wrapped = unpack(common)
        if surroundings:
            surroundings.adopt()
        request = unpack(wrapped)
        if isinstance(request, Open) and self._comm.node_rank == 0:
            os.write(self._reports, scratch.announcement(request.root))
        reply = self._host.serve(request, unpack(mine) if mine else None)
        if isinstance(request, Open) and self._host.resources:
            budget = self._host.resources.memory
            process.keep_freed_memory(min(budget // 32, 256 << 20), min(budget // 8, 512 << 20))
        return reply
