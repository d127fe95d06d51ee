"""The life of a rank: join MPI, answer the driver until it leaves, exit."""

import faulthandler
import gc
import os
import socket
import sys
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple, NoReturn

from firesteel import aliases
from firesteel._ext import process
from firesteel.errors import LaunchError
from firesteel.transport import messages, pulse
from firesteel.transport.comm import Abandoned
from firesteel.transport.host import Failure, Host, Open, describe_failure, load_class
from firesteel.transport.launcher import socket_address
from firesteel.transport.messages import Packed, pack, unpack

if TYPE_CHECKING:
    from firesteel.transport.mpi_comm import MpiComm


class Surroundings(NamedTuple):
    """What ranks copy from the driver, so that the user's modules and files are found alike."""

    path: list[str]
    directory: str
    variables: dict[str, str]
    aliased: bool

    def adopt(self) -> None:
        sys.path[:] = self.path
        os.environ.update(self.variables)
        with suppress(OSError):  # The directory may be on the driver's node only.
            os.chdir(self.directory)
        if self.aliased:
            aliases.install()


def main(size: str, root: str, preload: str) -> NoReturn:
    """A rank that the driver launched."""
    heartbeats = os.dup(1)
    comm = join(int(size))
    pulse.start_beating(heartbeats, comm.rank)
    driver = None
    if comm.rank == 0:
        driver = socket.socket(socket.AF_UNIX)
        try:
            with socket_address(root) as address:
                driver.connect(address)
        except OSError as error:
            fail(f"rank 0, on {os.uname().nodename}, can't reach the driver: {error.strerror}")
    serve(comm, driver, preload)
    leave(0)


def join(size: int) -> "MpiComm":
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    gc.disable()  # Imports make no garbage worth looking for.
    import mpi4py

    mpi4py.rc.thread_level = "serialized"
    from mpi4py import MPI

    from firesteel.transport.mpi_comm import MpiComm

    if MPI.COMM_WORLD.size != size:
        from firesteel.transport.library import find_library

        library = find_library()
        assert library
        fail(f"the launcher started {size} processes, but MPI joined {MPI.COMM_WORLD.size}. {library.advice(size)}")
    faulthandler.enable()
    return MpiComm()


def fail(message: str) -> NoReturn:
    print(f"firesteel: {message}", file=sys.stderr, flush=True)
    os._exit(1)


def leave(status: int) -> NoReturn:
    """Skips the interpreter's teardown, which takes longer than a small job."""
    from mpi4py import MPI

    sys.stderr.flush()
    MPI.Finalize()
    os._exit(status)


def serve(comm: "MpiComm", driver: socket.socket | None, preload: str) -> None:
    """Only rank 0 has a `driver`."""
    with suppress(ImportError):  # Opening the handler will report it, if the driver's path doesn't settle it.
        load_class(preload)
    gc.freeze()
    gc.enable()
    if driver:
        process.exit_when_abandoned(driver.fileno())
    host = Host(comm)
    try:
        while _relay(comm, host, driver):
            pass
    except BaseException:  # Out of memory, say. The others may be waiting for us in the middle of a transfer.
        fail(f"rank {comm.rank} failed:\n{describe_failure().traceback}")
    comm.close()


def _relay(comm: "MpiComm", host: Host, driver: socket.socket | None) -> bool:
    """Answer one request. False when the driver has left."""
    request: list[Packed] = [[]]
    if driver:
        try:
            request = messages.receive(driver)
        except ConnectionError:
            request = [pack(None)]
    common, mine = comm.start_call(request[0], request[1:])
    del request
    if common == _FAREWELL:
        return False
    process.set_working(True)
    replies = comm.finish_call(_answer(comm, host, common, mine))
    process.set_working(False)
    if driver:
        with suppress(ConnectionError):
            messages.send(driver, replies)
    return True


_FAREWELL = pack(None)


def _answer(comm: "MpiComm", host: Host, common: Packed, mine: Packed) -> Packed:
    failed = False
    try:
        surroundings, wrapped = unpack(common)
        if surroundings:
            surroundings.adopt()
        request = unpack(wrapped)
        reply = pack(host.serve(request, unpack(mine) if mine else None))
        if isinstance(request, Open) and host.resources:
            budget = host.resources.memory
            process.keep_freed_memory(min(budget // 32, 256 << 20), min(budget // 8, 512 << 20))
    except Abandoned:
        return pack(Failure(None))
    except LaunchError as error:
        failed, reply = True, pack(Failure(str(error)))
    except BaseException:
        failed, reply = True, pack(describe_failure())
    if failed:
        comm.cancel()
    try:
        comm.end_handler(failed)
    except Abandoned:
        return reply if failed else pack(Failure(None))
    return reply
