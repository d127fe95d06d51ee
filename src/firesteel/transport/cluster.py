"""The driver's handle on the ranks."""

import itertools
import os
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from firesteel.errors import EngineError, LaunchError, RanksLost
from firesteel.transport import job, pulse
from firesteel.transport.host import Call, Close, Failure, Open
from firesteel.transport.messages import pack, unpack

if TYPE_CHECKING:
    from pathlib import Path

_numbers = itertools.count()


def start_cluster(handler: str, ranks: int | None = None, memory: int | None = None) -> "Cluster":
    """Make `handler`, a "module:Class", on every rank, as `Class(comm, resources)`.

    `ranks` and `memory` (bytes a rank) count only where the command line, a launcher or an allocation gives none.
    With 0 ranks, the handler runs in this process.
    """
    return Cluster(handler, ranks, int(os.environ.get("FIRESTEEL_MEMORY") or 0) or memory)


class Cluster:
    size: int
    memory: int
    """Bytes for each rank."""
    nodes: list[str]
    """The host name of each rank."""
    pids: list[int]
    node_scratch: "Path"
    """Of rank 0's node, which is the driver's."""

    def __init__(self, handler: str, ranks: int | None, memory: int | None) -> None:
        self.generation = 0
        self._handler, self._ranks, self._memory = handler, ranks, memory
        self._number = next(_numbers)
        self._lock = threading.RLock()
        self._closed = False
        self._root = job.current().root()
        try:
            self._open()
        except RanksLost:
            if not self.can_restart:
                raise
            self.restart()  # There is no handle yet for the caller to do it with.

    @property
    def can_restart(self) -> bool:
        return self._crew.replaceable

    def call(self, common: object, each: Sequence[object] | None = None) -> list[Any]:
        """Run `handler(common, each[rank])` on every rank, and return the replies by rank.

        An interrupt ends the ranks, so the call after it raises RanksLost.
        """
        if each is not None and len(each) != self.size:
            raise ValueError(f"there are {self.size} ranks, but {len(each)} arguments for them")
        if self._closed:
            raise ValueError("the cluster is closed")
        return self._ask(Call(common), each or ())

    def interrupt(self) -> None:
        """From another thread, end the ranks if they can be replaced. The call in progress raises RanksLost."""
        self._crew.interrupt()

    def restart(self) -> None:
        """Replace the ranks with new ones, which may be fewer. They find `node_scratch` as it was left."""
        with self._lock:
            if not self.can_restart:
                raise LaunchError("only ranks that Firesteel launched can be restarted")
            job.dismiss(self._crew)
            job.current().drop_lost_nodes(patience=pulse.silence_limit() / 2)
            self.generation += 1
            self._open()

    def close(self) -> None:
        """Close the handlers and remove the scratch files. The ranks stay, for the next cluster."""
        with self._lock:
            if self._closed:
                return
            self._closed = True
            try:
                with suppress(RanksLost):
                    self._ask(Close(), ())
            finally:
                job.keep(self._crew)

    def _open(self) -> None:
        self._crew = job.hire(self._ranks, self._handler)
        self.size = self._crew.size
        self._crew.refresh()
        try:
            replies = self._ask(Open(self._handler, self._memory, self._root, self._number, self.generation), ())
        except EngineError:
            self.close()
            raise
        self.nodes, self.pids, (self.memory, *_), (self.node_scratch, *_) = map(list, zip(*replies, strict=True))
        self._crew.watch(self.pids)

    def _ask(self, request: Open | Call | Close, each: Sequence[object]) -> list[Any]:
        with self._lock:
            replies = [unpack(reply) for reply in self._crew.ask(pack(request), [pack(mine) for mine in each])]
        failures = {rank: reply.traceback for rank, reply in enumerate(replies) if isinstance(reply, Failure)}
        for rank, traceback in failures.items():
            if traceback:
                raise EngineError(f"rank {rank} failed:\n{traceback}")
        if failures:
            raise EngineError("the ranks did not all make the same collective calls")
        return replies
