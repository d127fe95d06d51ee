"""One generation of ranks, as the driver sees them."""

import os
import select
import socket
import sys
import threading
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from pickle import PickleBuffer

from firesteel import aliases
from firesteel.errors import LaunchError, RanksLost
from firesteel.transport import messages, pulse
from firesteel.transport.comm import SoloComm
from firesteel.transport.host import Host, Surroundings, describe_failure
from firesteel.transport.launcher import DRIVER_SOCKET, Launch
from firesteel.transport.lifelines import Lifelines
from firesteel.transport.messages import Packed, copy, pack, unpack

_KILLED = (9, 11, 128 + 9, 128 + 11)  # How launchers report SIGKILL and SIGSEGV.


class Crew(ABC):
    size: int
    replaceable = False

    @abstractmethod
    def ask(self, request: Packed, each: Sequence[Packed]) -> list[Packed]: ...

    @abstractmethod
    def alive(self) -> bool: ...

    @abstractmethod
    def dismiss(self) -> None: ...

    def disown(self) -> None:  # noqa: B027
        """Let go of the ranks in a forked child."""

    def interrupt(self) -> None:  # noqa: B027
        """End the ranks in the middle of a request, if they are replaceable."""

    def refresh(self) -> None:  # noqa: B027
        """Pass on the environment variables that the driver has set, with the next request."""

    def watch(self, pids: Sequence[int]) -> None:  # noqa: B027
        """Learn the ranks' process ids, to tell later which one died."""


class SoloCrew(Crew):
    """The driver as its own only rank. Messages are still copied, so that nothing is shared by accident."""

    size = 1

    def __init__(self) -> None:
        self._comm = SoloComm()
        self._host = Host(self._comm)

    def ask(self, request: Packed, each: Sequence[Packed]) -> list[Packed]:
        self._comm.counters.clear()
        try:
            return [copy(pack(self._host.serve(unpack(copy(request)), unpack(copy(each[0])) if each else None)))]
        except Exception:
            return [pack(describe_failure())]

    def alive(self) -> bool:
        return True

    def dismiss(self) -> None:
        pass


class RemoteCrew(Crew):
    """MPI ranks behind a socket to rank 0."""

    def __init__(self, size: int, peer: socket.socket | None, inherited: dict[str, str]) -> None:
        self.size = size
        self._peer = peer
        self._variables = inherited
        self._surroundings: Surroundings | None = None
        self._loss: str | None = None
        self._first_lost: int | None = None

    def ask(self, request: Packed, each: Sequence[Packed]) -> list[Packed]:
        if self._loss is None:
            peer = self._connection()
            # Wrapped, since the request may be of a class that ranks find only in the new surroundings.
            common = pack((self._news(), [PickleBuffer(part) for part in request]))
            try:
                messages.send(peer, [common, *each])
                return messages.receive(peer)
            except ConnectionError:
                self._lose(self._diagnose())
            except BaseException:  # Ctrl-C: nothing else is sure to stop the user's function.
                self._lose("the ranks were stopped by an interrupt")
                raise
        raise RanksLost(self._loss, self._first_lost)

    def alive(self) -> bool:
        return self._loss is None and not (self._peer and _readable([self._peer.fileno()], 0))

    def dismiss(self) -> None:
        self._hang_up()

    def disown(self) -> None:
        self._loss = "a forked process can't use its parent's ranks"
        if self._peer:
            self._peer.close()

    def _connection(self) -> socket.socket:
        assert self._peer
        return self._peer

    def _diagnose(self) -> str:
        return "a rank died"

    def _lose(self, reason: str) -> None:
        self._loss = self._loss or reason
        self._hang_up()

    def _hang_up(self) -> None:
        if self._peer:
            with suppress(OSError):
                self._peer.shutdown(socket.SHUT_RDWR)

    def _news(self) -> Surroundings | None:
        """The driver's surroundings, if they have changed. Variables are looked at once for each context."""
        changes: dict[str, str | None] = {}
        if self._surroundings is None:
            before, self._variables = self._variables, dict(os.environ)
            changes = {name: os.environ.get(name) for name, _ in before.items() ^ self._variables.items()}
        now = Surroundings([*map(str, sys.path)], os.getcwd(), {}, aliases.installed())
        last, self._surroundings = self._surroundings, now
        return None if now == last else now._replace(variables=changes)

    def refresh(self) -> None:
        self._surroundings = None


def given_crew(size: int) -> Crew:
    """Ranks that the user's launcher started."""
    peer = socket.socket(fileno=DRIVER_SOCKET)
    peer.set_inheritable(False)
    peer.settimeout(None)
    return RemoteCrew(size, peer, dict(os.environ))


class LaunchedCrew(RemoteCrew):
    """Ranks under a launcher that is the driver's child."""

    replaceable = True

    def __init__(self, launch: Launch) -> None:
        super().__init__(launch.size, None, launch.inherited)
        self._launch = launch
        self._remarks: list[bytes] = []
        self._lifelines = Lifelines()
        self._ended, self._ending = os.pipe()
        self._listener = threading.Thread(target=self._listen, daemon=True, name="firesteel-pulse")
        self._listener.start()

    def _listen(self) -> None:
        pulse.listen(self._launch.output, self.size, self._on_silence, self._on_remark)
        self._hang_up()
        os.close(self._launch.output)
        os.close(self._ending)

    def watch(self, pids: Sequence[int]) -> None:
        if self._launch.one_node:
            self._lifelines.watch(pids)

    def _diagnose(self) -> str:
        if self._loss or not (first := self._lifelines.first_to_die()):
            return "a rank died"
        self._first_lost, pid = first
        return f"rank {self._first_lost} (process {pid}) died"

    def interrupt(self) -> None:
        self._lose("the ranks were stopped to cancel a job")

    def _on_remark(self, line: bytes) -> None:
        if not line.startswith(b"firesteel-"):
            self._remarks.append(line)

    def _on_silence(self, complaint: str) -> None:
        self._lose(complaint)
        with suppress(BrokenPipeError):
            os.write(self._ending, b"!")

    def _connection(self) -> socket.socket:
        if self._peer is None:
            listener = self._launch.listener
            if self._ended in _readable([listener.fileno(), self._ended], None):
                raise self._failure_to_start()
            self._peer = socket.socket(fileno=listener._accept()[0])  # type: ignore[attr-defined]
            self._peer.settimeout(None)
            listener.close()
            if self._loss:  # It came just now, and found no socket to shut.
                self._hang_up()
        return self._peer

    def _failure_to_start(self) -> LaunchError | RanksLost:
        if self._loss:
            return RanksLost(self._loss)
        status = self._launch.process.wait(3)
        self._loss = f"the ranks did not start (the launcher's exit status is {status})"
        if status in _KILLED:
            return RanksLost(self._loss)
        remarks = b"\n".join(self._remarks).decode(errors="replace").strip()
        return LaunchError(f"{self._loss}; `firesteel doctor` may say why\n{remarks}".strip())

    def dismiss(self) -> None:
        if self._loss is None:
            with suppress(LaunchError, RanksLost):
                self._connection()  # Ranks that are killed while MPI starts can leave shared memory behind.
        self._hang_up()
        self._launch.process.stop(patience=0.1 if self._loss else 10)
        self._launch.listener.close()
        if self._peer:
            self._peer.close()
        self._lifelines.close()
        os.close(self._ended)


def _readable(descriptors: Sequence[int], seconds: float | None) -> list[int]:
    poll = select.poll()
    for descriptor in descriptors:
        poll.register(descriptor, select.POLLIN)
    return [descriptor for descriptor, _ in poll.poll(seconds and 1000 * seconds)]
