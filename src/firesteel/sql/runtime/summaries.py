"""The states of the statistical aggregates. One that `merges` takes the states of parts of a group."""

from __future__ import annotations

from typing import Any

import numpy as np

from firesteel._ext import arrange, statistics
from firesteel.columns import BYTES, Column, SeqColumn, StructColumn, TextColumn, concat
from firesteel.columns.column import PADDING, Array
from firesteel.errors import IllegalArgumentException
from firesteel.operators.keys import KeyTable, paired
from firesteel.operators.sort import order_of
from firesteel.sql.logical.expressions import Order
from firesteel.sql.runtime.accumulators import Accumulator, Arrays, Groups, IntegerSum, Rows
from firesteel.sql.runtime.items import Items, offsets_of, positions_in
from firesteel.sql.runtime.keys import as_key, from_key, sort_keys
from firesteel.sql.runtime.values import dense, field_of, nulled, numbers, of_numbers
from firesteel.sql.types import LONG, DataType


class Folded(Arrays):
    """Numbers, folded by a NumPy function that has an identity."""

    def __init__(self, function: np.ufunc, dtype: type) -> None:
        super().__init__(dtype, bool)
        self._function = function

    def update(self, groups: Groups, *columns: Any) -> None:
        states, seen = self.arrays(groups.count)
        states[groups.ids[~seen[groups.ids]]] = self._function.identity
        seen[groups.ids] = True
        with np.errstate(all="ignore"):
            self._function.at(states, groups.ids, columns[0].values)

    def finish(self, count: int) -> Column:
        states, seen = self.arrays(count)
        return nulled(of_numbers(states), ~seen)


class Table(Accumulator):
    """A row of `width` numbers for each group."""

    def __init__(self, width: int, dtype: type, start: int = 0) -> None:
        self._table: Array = np.zeros((0, width), dtype)
        self._start = start

    def table(self, count: int) -> Array:
        size, width = self._table.shape
        if count > size:
            more = np.full((max(count - size, size), width), self._start, self._table.dtype)
            self._table = np.concatenate([self._table, more])
            self.nbytes = self._table.nbytes
        return self._table[:count]


class Moments(Table):
    """Structs of reals, which the `kernel`, one of `_ext.statistics`, updates."""

    def __init__(self, kernel: str, width: int) -> None:
        super().__init__(width, np.float64)
        self._kernel = getattr(statistics, kernel)

    def update(self, groups: Groups, *columns: Any) -> None:
        if isinstance(columns[0], StructColumn):
            values = [np.column_stack([numbers(dense(field, LONG)) for field in columns[0].fields])]
        else:
            values = [column.values for column in columns]
        self._kernel(groups.ids, *values, self.table(groups.count))

    def finish(self, count: int) -> Column:
        return StructColumn(list(map(of_numbers, self.table(count).T)), count)


class Registers(Table):
    """`width` bytes, folded by `function`. It takes whole sets of them, or the places and values of single bytes."""

    def __init__(self, width: int, function: np.ufunc) -> None:
        super().__init__(width, np.uint8, 255 * (function is np.bitwise_and))
        self._function = function

    def update(self, groups: Groups, *columns: Any) -> None:
        table = self.table(groups.count)
        if isinstance(columns[0], StructColumn):
            places, values = map(numbers, columns[0].fields)
            places = groups.ids * np.int64(table.shape[1]) + places
            self._function.at(table.reshape(-1), places, values.astype(np.uint8))
        else:
            self._function.at(table, groups.ids, as_table(columns[0], table.shape[1]))

    def finish(self, count: int) -> Column:
        table = self.table(count)
        data = np.concatenate([table.ravel(), np.zeros(PADDING, np.uint8)])
        return TextColumn.of_offsets(BYTES, data, np.arange(count + 1) * table.shape[1])


def as_table(values: TextColumn, width: int) -> Array:
    """Binary values, cut or padded with zeros to one width."""
    lengths = np.minimum(values.ends - values.starts, width)
    data = TextColumn(BYTES, values.data, values.starts, values.starts + lengths).compact().data[: lengths.sum()]
    if len(data) == values.length * width:
        return data.reshape(-1, width)
    table = np.zeros((values.length, width), np.uint8)
    table[np.arange(width) < lengths[:, None]] = data
    return table


def by_group(ids: Array, values: Column, count: int) -> SeqColumn:
    order, offsets = arrange.by_bucket(ids.astype(np.int32, copy=False), count)
    return SeqColumn.of_offsets(values.take(order), offsets)


def unnested(groups: Groups, arrays: SeqColumn) -> tuple[Array, Column]:
    """The group of each item, and the items."""
    values, offsets = arrays.flatten()
    return np.repeat(groups.ids, np.diff(offsets)), values


class Distinct(Accumulator):
    """An array of each group's distinct values, in the order in which they first come."""

    def __init__(self, kind: DataType, merges: bool) -> None:
        self._kind, self._merges, self._table = kind, merges, KeyTable()

    def update(self, groups: Groups, *columns: Any) -> None:
        self._add(*(unnested(groups, columns[0]) if self._merges else (groups.ids, columns[0])))

    def _add(self, ids: Array, values: Column) -> Array:
        entries = self._table.add(paired(of_numbers(ids), as_key(values, self._kind)))
        self.nbytes = self._table.nbytes
        return entries

    def _entries(self) -> tuple[Array, Column]:
        keys = self._table.keys()
        return numbers(dense(field_of(keys, 0), LONG)), from_key(field_of(keys, 1), self._kind)

    def finish(self, count: int) -> Column:
        return by_group(*self._entries(), count)


class Tally(Distinct):
    """As `Distinct`, but of `(value, total weight)`. A row may have a weight, which is otherwise 1."""

    def __init__(self, kind: DataType, merges: bool) -> None:
        super().__init__(kind, merges)
        self._weights = IntegerSum()

    def update(self, groups: Groups, *columns: Any) -> None:
        ids = groups.ids
        if self._merges:
            ids, pairs = unnested(groups, columns[0])
            columns = field_of(pairs, 0), field_of(pairs, 1)
        if not len(ids):
            return
        weights = columns[1] if len(columns) > 1 else of_numbers(np.ones(len(ids), np.int64))
        if numbers(weights).min() < 0:
            raise IllegalArgumentException("[NEGATIVE_VALUES_IN_FREQUENCY_EXPRESSION] A frequency can't be negative")
        entries = self._add(ids, columns[0])
        self._weights.update(Groups(entries, self._table.count), weights)
        self.nbytes += self._weights.nbytes

    def finish(self, count: int) -> Column:
        ids, values = self._entries()
        return by_group(ids, paired(values, self._weights.finish(len(ids))), count)


class Top(Rows):
    """An array of each group's first few structs, in the order of their first field."""

    def __init__(self, most: int, order: Order, merges: bool) -> None:
        super().__init__()
        self._most, self._order, self._merges = most, order, merges

    def update(self, groups: Groups, *columns: Any) -> None:
        ids, values = unnested(groups, columns[0]) if self._merges else (groups.ids, columns[0])
        self.add(ids, values, groups.count)

    def thin(self, ids: Array, values: Column, count: int) -> Array:
        order = order_of(paired(of_numbers(ids), sort_keys([field_of(values, 0)], [self._order])), False, len(ids))
        kept: Array = order[positions_in(np.bincount(ids)) < self._most]
        return kept

    def finish(self, count: int) -> Column:
        return by_group(*self.rows(count), count)


class Quantiles(Accumulator):
    """A sample of each group's integers, as `(value, weight)`, in the manner of Manku, Rajagopalan and Lindsay.

    When a group has more than `capacity` values of one weight, every other one in order goes on with twice the weight.
    So it keeps O(capacity * log n) values, and each doubling moves a rank by n / capacity at most.
    """

    def __init__(self, capacity: int, merges: bool) -> None:
        self._capacity, self._merges = capacity, merges
        # For each weight, the parts of (ids, values), and how many rows were left when it was last halved.
        self._levels: dict[int, list[tuple[Array, Array]]] = {}
        self._left: dict[int, int] = {}
        self._turns: dict[int, int] = {}

    def update(self, groups: Groups, *columns: Any) -> None:
        if not self._merges:
            self._add(1, groups.ids, columns[0].values.copy())
            return
        ids, pairs = unnested(groups, columns[0])
        if len(ids):
            values, weights = numbers(field_of(pairs, 0)), numbers(field_of(pairs, 1))
            for weight in np.unique(weights).tolist():
                self._add(weight, ids[weights == weight], values[weights == weight])

    def _add(self, weight: int, ids: Array, values: Array) -> None:
        parts = self._levels.setdefault(weight, [])
        parts.append((ids, values))
        self.nbytes += 12 * len(ids)
        if sum([len(part) for part, _ in parts]) > 2 * self._left.get(weight, 0) + self._capacity:
            self._halve(weight, *map(np.concatenate, zip(*parts, strict=True)))

    def _halve(self, weight: int, ids: Array, values: Array) -> None:
        sizes = np.bincount(ids)
        is_crowded = (sizes > self._capacity)[ids]
        rows = np.flatnonzero(is_crowded)
        rows = rows[order_of(paired(of_numbers(ids[rows]), of_numbers(values[rows])), False, len(rows))]
        sizes = sizes[sizes > self._capacity]
        # Of an odd number, the last stays. The two halves take turns, so that their errors tend to cancel.
        is_crowded[rows[offsets_of(sizes)[1:][sizes % 2 == 1] - 1]] = False
        turn = self._turns[weight] = 1 - self._turns.get(weight, 0)
        promoted = rows[is_crowded[rows]][turn::2]
        self._levels[weight] = [(ids[~is_crowded], values[~is_crowded])]
        self._left[weight] = len(ids) - 2 * len(promoted)
        self.nbytes -= 24 * len(promoted)
        if len(promoted):
            self._add(2 * weight, ids[promoted], values[promoted])

    def finish(self, count: int) -> Column:
        parts = [(weight, *part) for weight, level in self._levels.items() for part in level]
        ids = np.concatenate([np.zeros(0, np.int32), *[ids for _, ids, _ in parts]])
        pairs = [paired(of_numbers(values), of_numbers(np.full(len(values), weight))) for weight, _, values in parts]
        return by_group(ids, concat(pairs), count)


class VectorSum(Accumulator):
    """Sums of arrays of reals, item by item. A group's arrays must be equally long."""

    def __init__(self) -> None:
        self._lengths, self._starts, self._sums = np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0)
        self._used = 0

    def _grow(self, count: int) -> None:
        if (more := count - len(self._lengths)) > 0:
            self._lengths = np.pad(self._lengths, (0, max(more, count // 2)), constant_values=-1)
            self._starts = np.pad(self._starts, (0, max(more, count // 2)))

    def update(self, groups: Groups, *columns: Any) -> None:
        self._grow(groups.count)
        items, ids = Items(columns[0]), groups.ids
        fresh = np.flatnonzero(self._lengths[ids] < 0)
        new, rows = np.unique(ids[fresh], return_index=True)
        self._lengths[new] = items.lengths[fresh[rows]]
        check_dimensions(self._lengths[ids], items.lengths)
        offsets = self._used + offsets_of(self._lengths[new])
        self._starts[new], self._used = offsets[:-1], int(offsets[-1])
        if self._used > len(self._sums):
            self._sums = np.pad(self._sums, (0, self._used))
        places = self._starts[ids][items.owners] + items.positions
        np.add.at(self._sums, places, numbers(dense(items.values, LONG)))
        self.nbytes = self._sums.nbytes + 2 * self._starts.nbytes

    def finish(self, count: int) -> Column:
        self._grow(count)
        starts, lengths = self._starts[:count], self._lengths[:count]
        return nulled(SeqColumn(of_numbers(self._sums), starts, starts + np.maximum(lengths, 0)), lengths < 0)


def check_dimensions(left: Array, right: Array) -> None:
    if (differ := left != right).any():
        row = differ.argmax()
        raise IllegalArgumentException(
            f"[VECTOR_DIMENSION_MISMATCH] Vectors must have the same dimension, but got {left[row]} and {right[row]}"
        )
