"""Sorted rows, and where among them each one's window partition, peers and frame lie."""

from __future__ import annotations

import operator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from firesteel._ext import sliding, vectors
from firesteel.columns import Column, NumberColumn, StructColumn, TextColumn
from firesteel.columns.column import Array
from firesteel.sql.logical.expressions import Frame
from firesteel.sql.runtime.values import field_of, numbers


def changes(keys: Column) -> Array:
    """Whether each sort key but the first differs from the one before."""
    count = keys.length - 1
    if isinstance(keys, StructColumn):
        return np.logical_or.reduce([np.zeros(count, bool), *map(changes, keys.fields)])
    if isinstance(keys, NumberColumn):
        return np.not_equal(keys.values[1:], keys.values[:-1])
    if isinstance(keys, TextColumn) and count:
        return np.logical_not(vectors.equal_texts(keys.slice(1, count + 1), keys.slice(0, count)))
    values = keys.to_list()
    return np.fromiter(map(operator.ne, values[1:], values), bool, count)


class Place(NamedTuple):
    """Of a stretch within one partition of `size` rows: the rows, its first row's peers and the ranks before it."""

    size: int
    rows: int = 0
    peers: int = 0
    ranks: int = 0


class Stretch:
    """Whole partitions, or the part of one at `place`, whose bounds may then lie outside.

    Keys are `(partition's sort key, order's sort key)`. Each array has an item for each row.
    """

    def __init__(self, keys: Column, place: Place | None = None) -> None:
        self._keys, self._place, self.length = keys, place, keys.length
        self.rows = np.arange(keys.length)

    @cached_property
    def _begins_partition(self) -> Array:
        return changes(field_of(self._keys, 0))

    @cached_property
    def _begins_peers(self) -> Array:
        return np.logical_or(self._begins_partition, changes(field_of(self._keys, 1)))

    def _runs(self, begins: Array, first: int, last: int) -> tuple[Array, Array]:
        edges = np.concatenate([[0], np.flatnonzero(begins) + 1, [self.length]])
        sizes = np.diff(edges)
        edges[0], edges[-1] = first, last
        return np.repeat(edges[:-1], sizes), np.repeat(edges[1:], sizes)

    @cached_property
    def partitions(self) -> tuple[Array, Array]:
        size, before, _, _ = self._place or Place(self.length)
        return self._runs(self._begins_partition, -before, size - before)

    @cached_property
    def peers(self) -> tuple[Array, Array]:
        return self._runs(self._begins_peers, -self._place.peers if self._place else 0, self.length)

    @cached_property
    def dense_ranks(self) -> Array:
        ranks = np.concatenate([[0], np.cumsum(self._begins_peers)])
        return np.subtract(ranks + 1, -self._place.ranks if self._place else ranks[self.partitions[0]])

    def place_of(self, row: int) -> Place:
        assert self._place
        peers, ranks = row - int(self.peers[0][row]), int(self.dense_ranks[row]) - 1
        return Place(self._place.size, self._place.rows + row, peers, ranks)

    def frames(self, frame: Frame, limits: Column) -> tuple[Array, Array]:
        """Cut to the stretch. For a range with offsets, `limits` has sort keys: the row's, its start's, its end's."""
        firsts, lasts = np.maximum(self.partitions[0], 0), np.minimum(self.partitions[1], self.length)

        def bound(offset: Any, is_end: bool) -> Array:
            if offset is None:
                return lasts if is_end else firsts
            if frame.unit == "rows":
                return np.clip(self.rows + (max(-self.length - 1, min(offset, self.length)) + is_end), firsts, lasts)
            if offset == 0:
                return np.maximum(self.peers[is_end], 0)
            own, wanted = field_of(limits, 0), field_of(limits, 1 + is_end)
            keys, bounds = _as_int64(field_of(own, 1), field_of(wanted, 1))
            found: Array = sliding.reaching(
                firsts, lasts, numbers(field_of(own, 0)).view(np.uint8), keys, bounds, is_end
            )
            return found

        starts = bound(frame.start, False)
        return starts, np.maximum(starts, bound(frame.end, True))


def _as_int64(*columns: Column) -> list[Array]:
    """In the same order, even if they are wide decimals."""
    if all(isinstance(column, NumberColumn) for column in columns):
        return list(map(numbers, columns))
    _, ranks = np.unique(np.array([column.to_list() for column in columns], object).ravel(), return_inverse=True)
    return np.split(ranks, len(columns))
