"""The values at given ranks in many arrays of integers."""

from __future__ import annotations

import numpy as np

from firesteel._ext import statistics
from firesteel.columns import SeqColumn, StructColumn
from firesteel.columns.column import Array
from firesteel.operators.keys import paired
from firesteel.operators.sort import order_of
from firesteel.sql.runtime.items import Items, lengths_of, offsets_of
from firesteel.sql.runtime.values import field_of, numbers, of_numbers

# Arrays may share their items, as a window's frames do. Above this many uses of each, they are not read one by one.
_MOST_USES = 48


class Ranked:
    """Arrays of integers, or of `(integer, weight)`. `rows` are those that aren't empty, and `sizes` their weights."""

    def __init__(self, arrays: SeqColumn) -> None:
        self._is_weighted = isinstance(arrays.items, StructColumn)
        sizes = lengths_of(arrays)
        if self._is_weighted and arrays.items.length:
            reached = offsets_of(numbers(field_of(arrays.items, 1)))
            sizes = reached[arrays.ends] - reached[arrays.starts]
        self.rows = np.flatnonzero(sizes)
        self.sizes, self._arrays = sizes[self.rows], arrays.take(self.rows)

    def in_order(self) -> tuple[Array, Array, Array]:
        """The sorted values, their weights, and the offsets of the rows."""
        items = Items(self._arrays)
        pairs = items.values
        if not self._is_weighted:
            pairs = paired(pairs, of_numbers(np.ones(pairs.length, np.int64)))
        order = order_of(paired(of_numbers(items.owners), field_of(pairs, 0)), False, pairs.length)
        return numbers(field_of(pairs, 0))[order], numbers(field_of(pairs, 1))[order], items.offsets

    def at(self, ranks: Array) -> Array:
        """`ranks`, which count from 0, has a line for each of `rows`."""
        arrays, ranks = self._arrays, ranks.astype(np.int64)
        if self._is_weighted:
            values, weights, offsets = self.in_order()
            reached = offsets_of(weights)
            return np.take(values, np.searchsorted(reached, reached[offsets[:-1], None] + ranks, "right") - 1)
        is_shared = self.sizes.sum() > _MOST_USES * arrays.items.length
        select = _by_wavelets if is_shared else statistics.select
        chosen: Array = select(numbers(arrays.items), arrays.starts, arrays.ends, ranks)
        return chosen


def _by_wavelets(values: Array, starts: Array, ends: Array, ranks: Array) -> Array:
    """A wavelet matrix, built and searched a level at a time: each settles one more bit of every answer."""
    distinct, codes = np.unique(values, return_inverse=True)
    low, high = starts[:, None], ends[:, None]
    answers = np.zeros(ranks.shape, np.int64)
    for bit in reversed(range(len(distinct).bit_length())):
        is_clear = codes >> bit & 1 == 0
        clear = offsets_of(is_clear)
        before, within = clear[low], clear[high] - clear[low]
        is_set = ranks >= within
        low, high = (
            np.where(is_set, clear[-1] + low - before, before),
            np.where(is_set, clear[-1] + high - before - within, before + within),
        )
        ranks, answers = ranks - within * is_set, 2 * answers + is_set
        codes = np.concatenate([codes[is_clear], codes[~is_clear]])
    return np.take(distinct, answers)
