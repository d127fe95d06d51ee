"""The all-to-all exchange, in rounds in which no rank sends or receives much more than a fixed amount."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from firesteel.columns.column import Array
from firesteel.columns.frozen import Frozen
from firesteel.executor.lockstep import Lockstep
from firesteel.operators.buckets import Run
from firesteel.operators.store import Block, Store

if TYPE_CHECKING:
    from firesteel.transport.comm import Comm

_ROUND_BYTES = 16 << 20

# (task, run, first row): the order in which records are read, whenever they arrive.
Place = tuple[int, int, int]
Message = list[tuple[Place, Frozen, Array]]


class Piece(NamedTuple):
    """A part of a run."""

    place: Place
    block: Block
    offsets: Array

    @property
    def rows(self) -> int:
        return int(self.offsets[-1] - self.offsets[0])

    @property
    def nbytes(self) -> float:
        return self.rows * self.block.row_bytes

    def split(self, rows: int) -> tuple[Piece, Piece]:
        middle = int(self.offsets[0]) + rows
        head = self._replace(offsets=np.minimum(self.offsets, middle))
        return head, Piece((*self.place[:2], middle), self.block, np.maximum(self.offsets, middle))

    def cut_out(self) -> tuple[Place, Frozen, Array]:
        start, stop = int(self.offsets[0]), int(self.offsets[-1])
        return self.place, self.block.frozen.window(start, stop), (self.offsets - start).astype(np.int32)


class _Outbox:
    """The pieces for one rank."""

    def __init__(self) -> None:
        self._pieces: deque[Piece] = deque()
        self.nbytes = 0.0

    def add(self, piece: Piece) -> None:
        self._pieces.append(piece)
        self.nbytes += piece.nbytes

    def take(self, rounds_left: int, slack: float) -> Iterator[Piece]:
        """One round's share, or up to `slack` bytes more if that leaves a piece whole."""
        keep = self.nbytes - self.nbytes / rounds_left
        while self._pieces and (rounds_left == 1 or self.nbytes > keep):
            piece = self._pieces.popleft()
            if rounds_left > 1 and self.nbytes - piece.nbytes < keep - slack:
                rows = int((self.nbytes - keep) / piece.block.row_bytes) + 1
                if rows < piece.rows:
                    piece, rest = piece.split(rows)
                    self._pieces.appendleft(rest)
            self.nbytes -= piece.nbytes
            yield piece


def exchange(
    pieces: list[Piece], spans: Sequence[tuple[int, int]], comm: Comm, lockstep: Lockstep, store: Store
) -> list[Run]:
    """Rank `r` gets buckets `spans[r]` of every rank's pieces. Empties `pieces`, to free each block once it is sent."""
    outboxes, received = _address(pieces, spans, comm.rank)
    pieces.clear()
    cap = min(_ROUND_BYTES, store.room)
    sizes = [outbox.nbytes for outbox in outboxes]
    incoming = comm.alltoall([size or None for size in sizes])
    rounds = 1 + int(max(comm.allgather(max(sum(sizes), sum(filter(None, incoming))) / cap)))

    def pack(rounds_left: int) -> list[Message | None]:
        slack = cap / comm.size
        return [[piece.cut_out() for piece in outbox.take(rounds_left, slack)] or None for outbox in outboxes]

    def unpack(messages: list[Message | None]) -> None:
        for sender, message in enumerate(messages):
            for place, frozen, offsets in message or ():
                # A view of this rank's own block would keep the other ranks' parts alive too.
                own = frozen.map_buffers(np.copy) if sender == comm.rank else frozen
                received.append(Piece(place, store.put(own), offsets))

    for rounds_left in range(rounds, 0, -1):
        lockstep.attempt(unpack, comm.alltoall(lockstep.attempt(pack, rounds_left) or [None] * comm.size))
    received.sort(key=lambda piece: piece.place)
    return [Run(piece.block, piece.offsets) for piece in received]


def _address(pieces: list[Piece], spans: Sequence[tuple[int, int]], rank: int) -> tuple[list[_Outbox], list[Piece]]:
    """An outbox for each rank, and the pieces that can stay just where they are."""
    outboxes, staying = [_Outbox() for _ in spans], []
    lows, highs = np.array(spans).T
    for place, block, offsets in pieces:
        for to in np.flatnonzero(offsets[highs] > offsets[lows]).tolist():
            piece = Piece(place, block, offsets[lows[to] : highs[to] + 1])
            if to == rank and (block.on_disk or 4 * piece.rows >= 3 * block.frozen.rows):
                staying.append(piece)
            else:
                outboxes[to].add(piece)
    return outboxes, staying
