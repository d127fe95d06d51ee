"""The states of the primitive aggregates, one for each group."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from firesteel._ext import arrange, grouped, wide
from firesteel._ext.moving import pick
from firesteel.columns import Column, NoneColumn, NumberColumn, SeqColumn, TextColumn, concat, simplified
from firesteel.columns.column import Array
from firesteel.operators.sort import order_of
from firesteel.sql.logical.expressions import Order, Reducer
from firesteel.sql.runtime.integers import exactly
from firesteel.sql.runtime.keys import as_key, sort_keys
from firesteel.sql.runtime.values import all_present, field_of, nulled, numbers, of_numbers, spread
from firesteel.sql.runtime.wide import items_of, of_items
from firesteel.sql.types import DataType


class Groups:
    """The int32 group of each row of a batch, of `count` groups so far."""

    def __init__(self, ids: Array, count: int) -> None:
        self.ids, self.count = ids, count
        self._present: dict[tuple[Column, ...], tuple[Groups, list[Any]]] = {}

    def take(self, rows: Array | None) -> Groups:
        if rows is None:
            return self
        return Groups(np.zeros(len(rows), np.int32) if self.count == 1 else pick(self.ids, rows), self.count)

    def present(self, columns: Sequence[Column], kinds: Sequence[DataType]) -> tuple[Groups, list[Any]]:
        """As `all_present`. Aggregates of the same columns share the work."""
        if (key := tuple(columns)) not in self._present:
            rows, values = all_present(columns, kinds)
            if rows is None:
                return self, values
            self._present[key] = self.take(rows), values
        return self._present[key]

    @cached_property
    def sizes(self) -> Array:
        sizes = np.zeros(self.count, np.int64)
        grouped.count(self.ids, sizes)
        return sizes


class Accumulator:
    nbytes = 0

    def update(self, groups: Groups, *columns: Any) -> None:
        """Takes at least one row. The columns are dense if the reducer `skips_nulls`."""
        raise NotImplementedError

    def finish(self, count: int) -> Column:
        """A value for each of `count` groups, some of which may have had no rows."""
        raise NotImplementedError


def feed(
    accumulator: Accumulator, reducer: Reducer, groups: Groups, columns: Sequence[Column], kinds: Sequence[DataType]
) -> None:
    """Updates the reducer's accumulator with the rows that it takes."""
    if reducer.skips_nulls:
        groups, columns = groups.present(columns, kinds)
    if len(groups.ids):
        accumulator.update(groups, *columns)


def folded(reducer: Reducer, groups: Groups, columns: Sequence[Column], kinds: Sequence[DataType]) -> Column:
    """The state of each group, all of whose rows are here."""
    assert reducer.begin
    feed(accumulator := reducer.begin(), reducer, groups, columns, kinds)
    return accumulator.finish(groups.count)


class Arrays(Accumulator):
    """State in arrays that start at zero, and grow with the groups."""

    def __init__(self, *dtypes: Any) -> None:
        self._arrays = [np.zeros(0, dtype) for dtype in dtypes]

    def arrays(self, count: int) -> list[Array]:
        if count > (size := len(self._arrays[0])):
            grown = [np.zeros(max(count, 2 * size), array.dtype) for array in self._arrays]
            for new, old in zip(grown, self._arrays, strict=True):
                new[:size] = old
            self._arrays, self.nbytes = grown, sum([array.nbytes for array in grown])
        return [array[:count] for array in self._arrays]


class Count(Arrays):
    def __init__(self) -> None:
        super().__init__(np.int64)

    def update(self, groups: Groups, *columns: Any) -> None:
        (counts,) = self.arrays(groups.count)
        # With few groups, several counts can share one pass over the rows.
        if 8 * groups.count < len(groups.ids):
            counts += groups.sizes
        else:
            grouped.count(groups.ids, counts)

    def finish(self, count: int) -> Column:
        return of_numbers(self.arrays(count)[0])


class RealSum(Arrays):
    def __init__(self) -> None:
        super().__init__(np.float64, bool)

    def update(self, groups: Groups, *columns: Any) -> None:
        grouped.add_reals(groups.ids, columns[0].values, *self.arrays(groups.count))

    def finish(self, count: int) -> Column:
        sums, seen = self.arrays(count)
        return nulled(of_numbers(sums), ~seen)


class IntegerSum(Arrays):
    """Exact, whatever the size. Wide terms are summed apart, and what overflows is carried in Python's ints."""

    def __init__(self) -> None:
        super().__init__(np.int64, bool)
        self._carried: dict[int, int] = {}
        self._wide: Arrays | None = None

    def update(self, groups: Groups, *columns: Any) -> None:
        sums, seen = self.arrays(groups.count)
        if isinstance(columns[0], NumberColumn):
            grouped.add_integers(groups.ids, columns[0].values, sums, seen, self._carried)
            return
        seen[groups.ids] = True
        self._wide = self._wide or Arrays(wide.ITEM)
        try:
            wide.add(groups.ids, items_of(numbers(columns[0])), *self._wide.arrays(groups.count), self._carried)
        except OverflowError:  # The sums of parts may be of any size.
            for group, value in zip(groups.ids.tolist(), columns[0].to_list(), strict=True):
                self._carried[group] = self._carried.get(group, 0) + value

    def finish(self, count: int) -> Column:
        sums, seen = self.arrays(count)
        if self._wide:
            sums = exactly("+", sums, of_items(*self._wide.arrays(count)))
        if self._carried:
            sums = sums.astype(object)
            sums[list(self._carried)] += np.array(list(self._carried.values()), object)
        return nulled(of_numbers(sums), ~seen)


class IntegerExtreme(Arrays):
    def __init__(self, greatest: bool) -> None:
        super().__init__(np.int64, bool)
        self._greatest = greatest

    def update(self, groups: Groups, *columns: Any) -> None:
        grouped.keep_extreme(groups.ids, columns[0].values, *self.arrays(groups.count), self._greatest)

    def finish(self, count: int) -> Column:
        values, seen = self.arrays(count)
        return nulled(of_numbers(values), ~seen)


class Rows(Accumulator):
    """State that is a list of rows, each with its group, which `thin` shortens from time to time."""

    def __init__(self) -> None:
        self._ids: list[Array] = [np.zeros(0, np.int32)]
        self._values: list[Column] = []
        self._rows = self._thinned = 0

    def add(self, ids: Array, values: Column, count: int) -> None:
        self._ids.append(ids)
        self._values.append(values.compact())
        self._rows, self.nbytes = self._rows + len(ids), self.nbytes + ids.nbytes + values.nbytes
        if self._rows > 2 * self._thinned + 4096:
            self.rows(count)

    def thin(self, ids: Array, values: Column, count: int) -> Array | None:
        """The rows that still matter, or None for all."""
        return None

    def rows(self, count: int) -> tuple[Array, Column]:
        ids, values = np.concatenate(self._ids), concat(self._values)
        if len(ids) and (kept := self.thin(ids, values, count)) is not None:
            ids, values = ids[kept], values.take(kept).compact()
        self._ids, self._values, self.nbytes = [ids], [values], ids.nbytes + values.nbytes
        self._rows = self._thinned = len(ids)
        return ids, values


class Pick(Rows):
    """The value of each group's first row, or last. With `orders`, values are structs that start with the keys."""

    def __init__(self, last: bool = False, orders: Sequence[Order] = ()) -> None:
        super().__init__()
        self._last, self._orders = last, orders

    def update(self, groups: Groups, *columns: Any) -> None:
        rows = self.thin(groups.ids, columns[0], groups.count)
        self.add(groups.ids[rows], columns[0].take(rows), groups.count)

    def preference(self, values: Column) -> Array:
        """The rows, from the one that would be picked first."""
        if self._orders:
            keys = sort_keys([field_of(values, index) for index in range(len(self._orders))], self._orders)
            order = order_of(keys, False, keys.length)
        else:
            order = np.arange(values.length)
        return order[::-1] if self._last else order

    def thin(self, ids: Array, values: Column, count: int) -> Array:
        rows: Array
        # Sorting pays only if there are about as many groups as rows, or the keys have no simpler form.
        if len(self._orders) == 1 and self._last and count <= 4 * len(ids):
            (by,), keys = self._orders, simplified(field_of(values, 0))
            if isinstance(keys, TextColumn):
                rows = grouped.extreme_text_rows(ids, count, keys, not by.descending)
                return rows
            if isinstance(keys, NumberColumn):
                integers = np.asarray(numbers(as_key(keys, by.type)), np.int64)
                rows = grouped.extreme_rows(ids, count, ~integers if by.descending else integers)
                return rows
        order = self.preference(values)
        rows = order[grouped.first_rows(ids[order], count)]
        return rows

    def finish(self, count: int) -> Column:
        ids, values = self.rows(count)
        order = np.argsort(ids)
        return spread(values.take(order), ids[order], count) if len(ids) else NoneColumn(count)


class Collect(Rows):
    """An array of each group's values, in the order of the input. If it `flattens`, the values are such arrays."""

    def __init__(self, flattens: bool = False) -> None:
        super().__init__()
        self._flattens = flattens

    def update(self, groups: Groups, *columns: Any) -> None:
        ids, values = groups.ids, columns[0]
        if self._flattens:
            values, offsets = values.flatten()
            ids = np.repeat(ids, np.diff(offsets))
        self.add(ids, values, groups.count)

    def finish(self, count: int) -> Column:
        ids, values = self.rows(count)
        order, offsets = arrange.by_bucket(ids, count)
        return SeqColumn.of_offsets(values.take(order), offsets)
