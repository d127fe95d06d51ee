"""When a query wants only the first few rows of each window, drops most of the others before they are shuffled."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from firesteel._ext import grouped
from firesteel.columns import Column, NoneColumn, NumberColumn
from firesteel.columns.column import Array
from firesteel.columns.stream import sliced
from firesteel.operators.aggregate import in_stretches
from firesteel.operators.keys import KeyTable, paired
from firesteel.sql.logical.expressions import Order
from firesteel.sql.runtime.keys import rough_order
from firesteel.sql.runtime.steps import Runner
from firesteel.sql.runtime.values import filled, of_numbers

if TYPE_CHECKING:
    from firesteel.executor.program import Setting

_FIRST, _LAST = np.iinfo(np.int64).min, np.iinfo(np.int64).max
_USELESS_ABOVE = 0.9


def places(order: Order, column: Column) -> Column:
    """Integers that never contradict the order; nulls, if the values have no such form."""
    nulls, dense = filled(column, order.type)
    if (values := rough_order(dense)) is None:
        return NoneColumn(column.length)
    values = ~values if order.descending else values
    return of_numbers(values if nulls is None else np.where(nulls, _FIRST if order.nulls_first else _LAST, values))


def leaders(count: int, setting: Setting) -> Runner:
    """Turns `(key, values, place)` into `(key, values)`, without rows that `count` of their key come before."""
    return lambda _, data: _leading(data.batches(), count, setting.store.room)


def _leading(batches: Iterable[Column], count: int, room: int) -> Iterator[Column]:
    bars, seen, kept = _Bars(count), 0, 0
    most_rows = max(1024, room // (8 * count))  # Each may need a heap.
    pending = in_stretches(part for batch in batches for part in sliced(batch, most_rows))
    for batch, ends_stretch in pending:
        bars.add(batch)
        seen += batch.length
        if ends_stretch or bars.held_bytes > room:
            for pairs in bars.release():
                kept += pairs.length
                yield pairs
        if (ends_stretch and kept > _USELESS_ABOVE * seen) or bars.nbytes > room:
            break
    yield from bars.release()
    yield from (paired(*batch.children[:2]) for batch, _ in pending)


class _Bars:
    """For each key, a heap of its `count` best places. Rows are held for a stretch, as later ones may beat them."""

    def __init__(self, count: int) -> None:
        self._table, self._heaps = KeyTable(keeps_keys=False), np.full((0, count), _LAST)
        self._held: list[tuple[Column, Array, Array]] = []
        self.held_bytes = 0

    @property
    def nbytes(self) -> int:
        return self._table.nbytes + self._heaps.nbytes

    def add(self, batch: Column) -> None:
        keys, values, own = batch.children
        ids = self._table.add(keys)
        if (more := self._table.count - len(self._heaps)) > 0:
            fresh = np.full((max(more, len(self._heaps)), self._heaps.shape[1]), _LAST)
            self._heaps = np.concatenate([self._heaps, fresh])
        if isinstance(own, NumberColumn):
            grouped.keep_least(ids, own.values, self._heaps)
        own_places = own.values if isinstance(own, NumberColumn) else np.full(batch.length, _FIRST)
        rows = self._passing(ids, own_places)
        self._held.append((pairs := paired(keys, values).take(rows).compact(), ids[rows], own_places[rows]))
        self.held_bytes += pairs.nbytes

    def release(self) -> Iterator[Column]:
        held, self._held, self.held_bytes = self._held, [], 0
        return (pairs.take(self._passing(ids, own_places)) for pairs, ids, own_places in held)

    def _passing(self, ids: Array, own_places: Array) -> Array:
        return np.flatnonzero(own_places <= self._heaps[:, 0][ids])
