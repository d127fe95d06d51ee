"""A partition on its way through a task."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from firesteel._ext import convert
from firesteel.columns.column import Column, ObjectColumn

BATCH_ROWS = 32_768
BATCH_BYTES = 1 << 20

# Objects are made in small lots, which stay in cache and leave a lazy consumer little to throw away.
_OBJECT_ROWS = 2048


class Stream:
    """Records as batches or one at a time, converted only when the consumer wants the other form. Read it once."""

    __slots__ = ("_items", "is_rows")

    def __init__(self, items: Iterable[Any], is_rows: bool) -> None:
        self._items, self.is_rows = items, is_rows

    @classmethod
    def of_batches(cls, batches: Iterable[Column]) -> Stream:
        return cls(batches, False)

    @classmethod
    def of_rows(cls, rows: Iterable[Any]) -> Stream:
        return cls(rows, True)

    def batches(self) -> Iterator[Column]:
        """Batches, none of them empty. If a row raises, the rows before it come first."""
        return _batched(iter(self._items)) if self.is_rows else filter(None, self._items)

    def rows(self) -> Iterator[Any]:
        if self.is_rows:
            return iter(self._items)
        return chain.from_iterable(lot.to_list() for batch in self._items for lot in sliced(batch, _OBJECT_ROWS))


def sliced(column: Column, rows: int = BATCH_ROWS) -> Iterator[Column]:
    """`column` as views of at most `rows` rows."""
    if 0 < column.length <= rows:
        yield column
        return
    for start in range(0, column.length, rows):
        yield column.slice(start, min(start + rows, column.length))


def _batched(rows: Iterator[Any]) -> Iterator[Column]:
    # Records may be huge, so a batch grows only as far as the ones before it show to be safe.
    size = 8
    while True:
        values, error = convert.fill(rows, size)
        if values:
            batch = ObjectColumn(values)
            fitting = BATCH_BYTES * len(values) // batch.nbytes
            yield batch
        if error is not None:
            raise error
        if len(values) < size:
            return
        size = max(1, min(size * 16, fitting, BATCH_ROWS // 4))
