"""Folding the values of each key, before a shuffle and after it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Protocol

import numpy as np

from firesteel.columns import Column, NoneColumn
from firesteel.columns.column import Array
from firesteel.columns.stream import BATCH_BYTES, BATCH_ROWS, sliced
from firesteel.operators.buckets import gathered
from firesteel.operators.chunks import Input, chunks
from firesteel.operators.keys import KeyTable, paired, unpair
from firesteel.operators.store import Store

# Combining before a shuffle is reviewed after each stretch of this many rows.
_STRETCH = 1 << 17
_MOST_GROUPS = 1 << 20
_USELESS_ABOVE = 0.9


class States(Protocol):
    """One state for each group, as the compiler's `FoldState` holds them."""

    @property
    def nbytes(self) -> int: ...

    def update(self, ids: Array | None, values: Column, groups: int) -> None: ...

    def finish(self) -> Column: ...


class NoStates:
    """For when only the keys matter."""

    nbytes = groups = 0

    def update(self, ids: Array | None, values: Column, groups: int) -> None:
        self.groups = groups

    def finish(self) -> Column:
        return NoneColumn(self.groups)


class Combiner:
    """Serves one stage. Each of its tables starts at the size that the one before reached."""

    def __init__(self, store: Store) -> None:
        self._store, self._last_count = store, 0

    def fully(self, data: Input, begin: Callable[[], States]) -> Iterator[Column]:
        """One pair for each key."""
        for (chunk,) in chunks([data], self._store):
            table, states = KeyTable(min(self._last_count, chunk.length)), begin()
            for batch in chunk.batches():
                _add(batch, table, states)
            yield from self._finish(table, states)

    def partly(self, data: Input, begin: Callable[[], States], values_are_states: bool) -> Iterator[Column]:
        """Fewer pairs, where that comes cheaply."""
        batches = in_stretches(data.batches())
        table, states, rows = KeyTable(self._last_count), begin(), 0
        for batch, ends_stretch in batches:
            _add(batch, table, states)
            rows += batch.length
            if ends_stretch and table.count > _USELESS_ABOVE * rows and rows >= _STRETCH:
                break
            if (ends_stretch and table.count > _MOST_GROUPS) or table.nbytes + states.nbytes > 2 * self._store.room:
                yield from self._finish(table, states)
                table, states, rows = KeyTable(self._last_count // 4), begin(), 0
        yield from self._finish(table, states)
        for batch, _ in batches:
            keys, values = unpair(batch)
            if not values_are_states:
                states = begin()
                states.update(np.arange(batch.length, dtype=np.int32), values, batch.length)
                values = states.finish()
            yield paired(keys, values)

    def _finish(self, table: KeyTable, states: States) -> Iterator[Column]:
        self._last_count = min(table.count, self._store.room // 128)
        if not table.count:
            return
        values, first = states.finish(), 0
        for keys in gathered(table.pieces(), BATCH_ROWS // 2, BATCH_BYTES):
            yield from sliced(paired(keys, values.slice(first, first := first + keys.length)))


def _add(batch: Column, table: KeyTable, states: States) -> None:
    keys, values = unpair(batch)
    states.update(table.add(keys), values, table.count)


def in_stretches(batches: Iterable[Column]) -> Iterator[tuple[Column, bool]]:
    """Cut at fixed rows, each with whether it ends at one, so that no choice depends on where batches end."""
    left = _STRETCH
    for batch in batches:
        while batch.length >= left:
            yield batch.slice(0, left), True
            batch, left = batch.slice(left, batch.length), _STRETCH
        if batch.length:
            yield batch, False
            left -= batch.length


def fold_all(batches: Iterable[Column], states: States) -> Iterator[Column]:
    """One state, or none if there are no records."""
    is_empty = True
    for batch in batches:
        states.update(None, batch, 1)
        is_empty = False
    if not is_empty:
        yield states.finish()
