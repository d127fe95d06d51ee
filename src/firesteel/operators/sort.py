"""Sorting pairs by key.

Each task stores sorted runs, and samples its keys. The samples give bounds, which cut every run into buckets
without moving a record. After the exchange each bucket, small enough for the cache, is sorted on its own.
"""

from __future__ import annotations

import heapq
import operator
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from firesteel._ext import arrange, vectors
from firesteel.columns import Column, NoneColumn, NumberColumn, StructColumn, TextColumn, concat, simplified
from firesteel.columns.column import Array
from firesteel.columns.frozen import freeze
from firesteel.columns.moments import plain_ticks
from firesteel.columns.stream import sliced
from firesteel.operators.buckets import CHUNK_BYTES, CHUNK_ROWS, Buckets, gathered, in_runs, spans
from firesteel.operators.keys import paired, unpair
from firesteel.operators.store import Block, Store

# Of very long keys, a task samples fewer.
_LONG_KEY_BYTES, _LONG_KEYS = 1 << 13, 8

# One part of a sort key.
Leaf = Array | TextColumn


def order_of(keys: Column, descending: bool, wanted: int) -> Array:
    """The first `wanted` rows in the order of Python's stable sort."""
    if (leaves := None if isinstance(keys, NoneColumn) else _leaves(simplified(keys))) is not None:
        fields = [_field(leaf) for leaf in leaves if not _is_one_flag(leaf)]
        order: Array = arrange.by_key(fields, keys.length, descending, min(wanted, keys.length))
        return order
    values = keys.to_list()
    # These sort everything if everything is wanted.
    first = heapq.nlargest if descending else heapq.nsmallest
    return np.array(first(wanted, range(len(values)), key=values.__getitem__), np.int64)


def _leaves(keys: Column) -> list[Leaf] | None:
    """The native form of the keys, if they have one."""
    if isinstance(keys, NoneColumn):
        return []
    if isinstance(keys, TextColumn):
        return [keys]
    if isinstance(keys, NumberColumn):
        return None if keys.values.dtype == np.float64 and np.isnan(keys.values).any() else [keys.values]
    if (ticks := plain_ticks(keys)) is not None:
        return [ticks]
    if isinstance(keys, StructColumn) and getattr(keys.type.kind, "__lt__", None) is tuple.__lt__:
        parts = [_leaves(field) for field in keys.fields]
        return None if any(part is None for part in parts) else [leaf for part in parts for leaf in part or ()]
    return None


def _is_one_flag(leaf: Leaf) -> bool:
    """As is the part of a query's key that says which rows are null, when none is."""
    return not isinstance(leaf, TextColumn) and leaf.dtype == bool and bool(leaf.all() or not leaf.any())


def _field(leaf: Leaf) -> Any:
    if isinstance(leaf, TextColumn):
        return arrange.TextField(leaf.data, leaf.starts, leaf.ends)
    return arrange.RealField(leaf) if leaf.dtype == np.float64 else arrange.IntegerField(np.asarray(leaf, np.int64))


def _rows_before(keys: Column, last: Column, descending: bool) -> Array | None:
    """Those that come before the one key in `last`; None if they can't be compared natively."""
    keys, last = simplified(keys), simplified(last)
    leaves, bounds = _leaves(keys), _leaves(last)
    if keys.type != last.type or not leaves or not bounds:
        return None
    before, tied = np.zeros(keys.length, bool), np.ones(keys.length, bool)
    for leaf, bound in zip(leaves, bounds, strict=True):
        values: Array = vectors.compare_texts(leaf, bound) if isinstance(leaf, TextColumn) else leaf
        limit = 0 if isinstance(bound, TextColumn) else bound
        before |= tied & (values > limit if descending else values < limit)
        tied &= values == limit
        if not tied.any():
            break
    return np.flatnonzero(before)


def _sorted(pairs: Column, descending: bool, wanted: int) -> Column:
    keys, values = unpair(pairs)
    return paired(keys, values).take(order_of(keys, descending, wanted))


def top(batches: Iterable[Column], count: int, descending: bool) -> Iterator[Column]:
    """The first `count` pairs in sorted order."""
    best, few = concat([]), max(2 * count, 1 << 12)

    def contenders() -> Iterator[Column]:
        for batch in batches:
            # The first few set a bar for the rest.
            cut = 0 if best.length else min(few, batch.length)
            for keys, values in map(unpair, filter(None, [batch.slice(0, cut), batch.slice(cut, batch.length)])):
                last = unpair(best)[0].slice(count - 1, count) if best.length == count > 0 else None
                rows = None if last is None else _rows_before(keys, last, descending)
                if rows is None or len(rows):
                    yield paired(keys, values) if rows is None else paired(keys, values).take(rows)

    for column in gathered(contenders(), few, max(CHUNK_BYTES, 1000 * count)):
        best = _sorted(concat([best, column]), descending, count).compact()
    return sliced(best)


class Sampler:
    """Every `stride`th key of one task. The stride grows to keep them few."""

    def __init__(self, least: int) -> None:
        self.keys: list[Any] = []
        self.stride = 1
        self._least, self._rows = least, 0

    def add(self, keys: Column) -> None:
        first, self._rows = self._rows, self._rows + keys.length
        if keys.nbytes > _LONG_KEY_BYTES * keys.length:
            self._least = min(self._least, _LONG_KEYS)
        while self._rows > 3 * self._least * self.stride:
            self.keys, self.stride = self.keys[::3], 3 * self.stride
        self.keys += keys.take(np.arange(-first % self.stride, keys.length, self.stride)).to_list()


def sorted_runs(batches: Iterable[Column], descending: bool, sampler: Sampler, store: Store) -> Iterator[Block]:
    for column in in_runs(batches, store):
        sampler.add(unpair(column)[0])
        yield store.put(freeze(_sorted(column, descending, column.length)))


def bounds_of(samples: Sequence[tuple[list[Any], int]], buckets: int, descending: bool) -> list[Any]:
    """The last key of each bucket but the last, from each task's sampled keys and stride."""
    weighted = [(key, stride) for keys, stride in samples for key in keys]
    if not weighted:
        return []
    weighted.sort(key=operator.itemgetter(0), reverse=descending)
    reached = np.cumsum([stride for _, stride in weighted])
    shares = -(-np.arange(1, buckets) * reached[-1] // buckets)
    return [weighted[at][0] for at in np.searchsorted(reached, shares).tolist()]


def numbered_bounds(samples: Sequence[tuple[list[Any], int]], partitions: int, fan: int) -> list[Any]:
    """As `bounds_of`, for keys that start with their partition's index."""
    own: list[list[tuple[list[Any], int]]] = [[] for _ in range(partitions)]
    for keys, stride in samples:
        for key in keys:
            own[key[0]].append(([key], stride))
    bounds = []
    for partition, sampled in enumerate(own):
        last = (partition + 1,)  # Shorter than any key, so before all of the next partition's.
        bounds += [*(bounds_of(sampled, fan, False) or [last] * (fan - 1)), last]
    return bounds[:-1]


def cut_at(block: Block, bounds: list[Any], descending: bool) -> Array:
    """The offsets of a sorted run's buckets: a binary search for all the bounds at once, in Python's own order."""
    rows = block.frozen.rows
    keys = block.frozen.children[0].window(0, rows).thaw()
    is_past = operator.gt if descending else operator.lt
    low, high = np.zeros(len(bounds), np.int64), np.full(len(bounds), rows)
    for _ in range(rows.bit_length() if bounds else 0):
        middle = np.minimum((low + high) // 2, rows - 1)
        past = np.fromiter(map(is_past, bounds, keys.take(middle).to_list()), bool, len(bounds))
        low, high = np.where(past, low, middle + 1), np.where(past, middle, high)
    # Keys with no total order, such as NaN, must not make buckets overlap.
    return np.maximum.accumulate(np.concatenate([[0], low, [rows]]))


def merge(data: Buckets, descending: bool, store: Store) -> Iterator[Column]:
    """One partition in order, from buckets of sorted runs."""
    for low, high in spans(*data.sizes(), CHUNK_ROWS, min(CHUNK_BYTES, store.room)):
        pending = [(data.part(low, high).merged(), False)]
        while pending:
            part, is_in_order = pending.pop()
            if is_in_order or len(part.blocks) <= 1:
                yield from part.batches()
            elif part.nbytes <= 2 * store.room:
                yield from sliced(_sorted(part.column(), descending, part.length), 8192)
            else:
                thirds = _around_a_pivot(part, descending)
                pending += [(thirds.part(third, third + 1), third == 1) for third in (2, 1, 0)]


def sort(batches: Iterable[Column], descending: bool, store: Store) -> Iterator[Column]:
    """Pairs in order, with no exchange."""
    return merge(Buckets.of_blocks(list(sorted_runs(batches, descending, Sampler(1), store))), descending, store)


def _around_a_pivot(data: Buckets, descending: bool) -> Buckets:
    """Three buckets: the keys before a middling one, those equal to it, and those after."""

    def key(block: Block, row: int) -> Any:
        return block.frozen.children[0].window(row, row + 1).thaw().to_list()[0]

    def first_where(test: Any, block: Block, start: int, stop: int) -> int:
        return bisect_left(range(stop), True, start, key=lambda row: bool(test(key(block, row))))

    longest, start, stop = max(data.ranges(), key=lambda run: run[2] - run[1])
    pivot = key(longest, (start + stop) // 2)
    is_before = operator.gt if descending else operator.lt
    offsets = []
    for block, start, stop in data.ranges():
        equal = first_where(lambda other: not is_before(other, pivot), block, start, stop)
        offsets.append((start, equal, first_where(lambda other: is_before(pivot, other), block, equal, stop), stop))
    return Buckets(data.blocks, np.array(offsets))
