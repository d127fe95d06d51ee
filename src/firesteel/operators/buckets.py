"""Stored records, divided into buckets: the form of every shuffle, spill and cached partition."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from firesteel._ext import arrange
from firesteel.columns import BATCH_ROWS, Column, Stream, concat, typed
from firesteel.columns.column import Array
from firesteel.columns.frozen import freeze, thaw_ranges
from firesteel.columns.stream import BATCH_BYTES, sliced
from firesteel.operators.store import Block, Narrowed, Store

# An operator works on about this many rows at once, which keeps its table in the processor's cache.
CHUNK_ROWS = 1 << 17
CHUNK_BYTES = 8 << 20
# A run is long, so that each of its buckets is worth fetching.
RUN_ROWS = 1 << 18
RUN_BYTES = 16 << 20


class Run(NamedTuple):
    """Bucket `b` is rows `offsets[b]` to `offsets[b + 1]` of the block."""

    block: Block
    offsets: Array


class Buckets:
    """Runs with the same buckets. Records come bucket by bucket and, within one, in the order of the runs."""

    def __init__(self, blocks: Sequence[Block], offsets: Array) -> None:
        self.blocks, self.offsets, self.count = blocks, offsets, offsets.shape[1] - 1
        rows = offsets[:, -1] - offsets[:, 0]
        if not rows.all():
            used = np.flatnonzero(rows)
            self.blocks, self.offsets, rows = [blocks[run] for run in used.tolist()], offsets[used], rows[used]
        self._row_bytes = np.array([block.row_bytes for block in self.blocks])
        self.length, self.nbytes = int(rows.sum()), int(rows @ self._row_bytes)

    @classmethod
    def of_runs(cls, runs: Iterable[Run], count: int) -> Buckets:
        runs = list(runs)
        offsets = np.array([run.offsets for run in runs], np.int64).reshape(len(runs), count + 1)
        return cls([run.block for run in runs], offsets)

    @classmethod
    def of_blocks(cls, blocks: Sequence[Block]) -> Buckets:
        """One bucket."""
        return cls(blocks, np.array([(0, block.frozen.rows) for block in blocks], np.int64).reshape(-1, 2))

    def part(self, low: int, high: int) -> Buckets:
        return self if high - low == self.count else Buckets(self.blocks, self.offsets[:, low : high + 1])

    def only_fields(self, fields: Sequence[int]) -> Buckets:
        """Of records that are tuples. The other fields are never read."""
        return Buckets([Narrowed(block, fields) for block in self.blocks], self.offsets)

    def merged(self) -> Buckets:
        """One bucket, run by run."""
        return Buckets(self.blocks, self.offsets[:, [0, -1]])

    def sizes(self) -> tuple[Array, Array]:
        """Each bucket's rows and bytes."""
        rows = np.diff(self.offsets)
        return rows.sum(axis=0), self._row_bytes @ rows

    def ranges(self) -> Iterator[tuple[Block, int, int]]:
        return zip(self.blocks, self.offsets[:, 0].tolist(), self.offsets[:, -1].tolist(), strict=True)

    def column(self) -> Column:
        """All the records at once."""
        if not self.length:
            return concat([])
        by_run = _thawed(self.ranges())
        if self.count == 1 or len(self.blocks) == 1:
            return by_run
        lengths = self.offsets[:, -1] - self.offsets[:, 0]
        offsets = (self.offsets + (np.cumsum(lengths) - self.offsets[:, -1])[:, None]).T
        return by_run.take_ranges(offsets[:-1].ravel(), offsets[1:].ravel())

    def batches(self) -> Iterator[Column]:
        if self.count == 1:
            yield from self.run_by_run()
            return
        for low, high in spans(*self.sizes(), CHUNK_ROWS, CHUNK_BYTES):
            part = self.part(low, high)
            yield from part.run_by_run() if part.count == 1 else sliced(part.column())

    def rows(self) -> Iterator[Any]:
        return Stream.of_batches(self.batches()).rows()

    def run_by_run(self, most_rows: int = BATCH_ROWS, most_bytes: int = 2 * BATCH_BYTES) -> Iterator[Column]:
        pending: list[tuple[Block, int, int]] = []
        share = 0.0
        for block, start, stop in self.ranges():
            most = max(1, int(min(most_rows, most_bytes / max(1.0, block.row_bytes))))
            for first in range(start, stop, most):
                last = min(stop, first + most)
                pending.append((block, first, last))
                if (share := share + (last - first) / most) >= 0.5:
                    yield _thawed(pending)
                    pending, share = [], 0.0
        if pending:
            yield _thawed(pending)


def _thawed(ranges: Iterable[tuple[Block, int, int]]) -> Column:
    return thaw_ranges([(block.frozen, start, stop) for block, start, stop in ranges])


def spans(rows: Array, nbytes: Array, most_rows: int, most_bytes: int) -> Iterator[tuple[int, int]]:
    """Ranges of buckets that stay within the limits, or hold one bucket. Empty ones are left out."""
    low, held_rows, held_bytes = 0, 0, 0.0
    for bucket, (more_rows, more_bytes) in enumerate(zip(rows.tolist(), nbytes.tolist(), strict=True)):
        if not held_rows:
            low = bucket
        elif held_rows + more_rows > most_rows or held_bytes + more_bytes > most_bytes:
            yield low, bucket
            low, held_rows, held_bytes = bucket, 0, 0.0
        held_rows, held_bytes = held_rows + more_rows, held_bytes + more_bytes
    if held_rows:
        yield low, len(rows)


def retained(batch: Column) -> tuple[Column, int]:
    """A batch in a form fit to be held, and its size. A few short views could keep a large buffer alive."""
    batch = typed(batch)
    nbytes = batch.nbytes
    return batch.compact() if batch.footprint > 4 * nbytes + 4096 else batch, nbytes


def gathered(batches: Iterable[Column], most_rows: int, most_bytes: int) -> Iterator[Column]:
    """The batches, joined until they reach one of the limits."""
    held: list[Column] = []
    rows = nbytes = 0
    for batch, size in map(retained, batches):
        held.append(batch)
        rows, nbytes = rows + batch.length, nbytes + size
        if rows >= most_rows or nbytes >= most_bytes:
            joined, held, rows, nbytes = concat(held), [], 0, 0
            yield joined
    if held:
        yield concat(held)


def in_runs(batches: Iterable[Column], store: Store) -> Iterator[Column]:
    return gathered(batches, RUN_ROWS, min(RUN_BYTES, store.room))


def scatter(
    batches: Iterable[Column], route: Callable[[Column], tuple[Array, Column]], count: int, store: Store
) -> Iterator[Run]:
    """Store records in `count` buckets. `route` gives a column's int32 buckets, and the records to keep."""
    for column in in_runs(batches, store):
        buckets, records = route(column)
        places, offsets = arrange.by_bucket(buckets, count, as_places=True)
        yield Run(store.put(freeze(records, offsets, places if count > 1 else None)), offsets)


def blocks_of(batches: Iterable[Column], store: Store, on_disk: bool = False) -> list[Block]:
    """Store records in their order."""
    columns = gathered(batches, BATCH_ROWS // 2, min(BATCH_BYTES // 2, store.room))
    return [store.put(freeze(column), on_disk) for column in columns]


def stored_blocks(data: Stream | Buckets) -> Sequence[Block] | None:
    """The blocks that hold just these records, in order, if there are such. They can be passed on unopened."""
    if not isinstance(data, Buckets) or data.count > 1:
        return None
    return data.blocks if all(stop - start == block.frozen.rows for block, start, stop in data.ranges()) else None


def keep(batches: Iterable[Column], store: Store, on_disk: bool = False) -> Buckets:
    return Buckets.of_blocks(blocks_of(batches, store, on_disk))
