"""Records on their way to the driver, which fetches them a bounded amount at a time."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from itertools import pairwise

from firesteel._ext import convert
from firesteel.columns import OBJECT, ObjectColumn, Stream
from firesteel.columns.frozen import Frozen, dump_records, freeze
from firesteel.operators.buckets import Buckets, stored_blocks
from firesteel.operators.store import Block, Store
from firesteel.plan.stage import Lot

_REPLY_BYTES = 32 << 20
# A result this small goes as plain pickles, which spare the driver the import of NumPy.
_SMALL_BYTES = 8 << 20
# The same for records with objects in them, which are dearer to pickle again.
_FEW_OBJECTS_BYTES = 1 << 20
_SAMPLED = 16

# A task's records, and the memory that they would take on the driver.
_Kept = tuple[list[Block], int]


class Results:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._blocks: deque[tuple[int, Block]] = deque()
        self._latest: _Kept = [], 0
        self.driver_bytes = 0

    def __bool__(self) -> bool:
        return bool(self._blocks)

    def write(self, task: int, data: Stream | Buckets) -> None:
        """Keeps nothing of a task that fails."""
        if stored := stored_blocks(data):
            first = stored[0].frozen
            records = first.window(0, min(first.rows, _SAMPLED)).thaw().to_list()
            row_bytes = convert.estimate_size(records) // len(records)
            self.adopt(task, (list(stored), sum([max(b.nbytes, row_bytes * b.frozen.rows) for b in stored])))
            return
        blocks, nbytes = [], 0
        for batch in data.batches():
            if isinstance(batch, ObjectColumn):
                batch = ObjectColumn(batch.values, opaque=True)
                nbytes += batch.nbytes
            else:
                sample = batch.slice(0, min(batch.length, 4))
                nbytes += batch.nbytes + (convert.estimate_size(sample.to_list()) - sample.nbytes) * batch.length // 4
            blocks.append(self._store.put(freeze(batch)))
        self.adopt(task, (blocks, nbytes))

    def kept(self, task: int) -> tuple[_Kept, int]:
        return self._latest, sum([block.nbytes for block in self._latest[0]])

    def adopt(self, task: int, kept: _Kept) -> None:
        self._latest = blocks, nbytes = kept
        self._blocks += [(task, block) for block in blocks]
        self.driver_bytes += nbytes

    def next_lots(self) -> list[Lot]:
        lots: list[Lot] = []
        nbytes = 0
        while self._blocks and nbytes < min(_REPLY_BYTES, self._store.room):
            task, block = self._blocks.popleft()
            lots += [(task, lot) for lot in self._lots_of(block.frozen.window(0, block.frozen.rows))]
            nbytes += block.nbytes
        return lots

    def _lots_of(self, frozen: Frozen) -> Iterator[bytes | Frozen]:
        if frozen.type is OBJECT:
            _, offsets, pickles = frozen.arrays
            yield from (pickles[low:high].tobytes() for low, high in pairwise(offsets.tolist()))
        else:
            is_small = self.driver_bytes < (_FEW_OBJECTS_BYTES if frozen.has_objects else _SMALL_BYTES)
            yield dump_records(frozen.thaw().to_list()) if is_small else frozen
