"""The items of many arrays or maps, end to end, so that one vector operation serves them all."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from firesteel._ext import convert, grouped
from firesteel._ext import items as loops
from firesteel.columns import FLOAT, Column, NoneColumn, NumberColumn, SeqColumn, StructColumn, TextColumn, concat
from firesteel.columns.column import Array
from firesteel.errors import SparkRuntimeException
from firesteel.operators.keys import KeyTable
from firesteel.operators.sort import order_of
from firesteel.sql.logical.expressions import Order
from firesteel.sql.runtime.keys import as_key, ordinals, sort_keys
from firesteel.sql.runtime.text import cells
from firesteel.sql.runtime.values import filled, nulled, nulls_of, of_numbers
from firesteel.sql.types import DataType

# In the arrays that one batch of rows makes.
MOST_ITEMS = 1 << 28
_SHORT = 24  # items in an array


class Items:
    """Row `i` has `values[offsets[i]:offsets[i + 1]]`."""

    def __init__(self, arrays: Column) -> None:
        assert isinstance(arrays, SeqColumn)
        self.values, self.offsets = arrays.flatten()
        self.rows = arrays.length

    @cached_property
    def lengths(self) -> Array:
        return np.diff(self.offsets)

    @cached_property
    def owners(self) -> Array:
        """The row of each item."""
        return owners_in(self.lengths)

    @property
    def positions(self) -> Array:
        """Of each item in its row, from 0."""
        return positions_in(self.lengths)

    @property
    def nulls(self) -> Array:
        return null_mask(self.values)

    def replaced(self, values: Column) -> SeqColumn:
        return SeqColumn.of_offsets(values, self.offsets)

    def only(self, chosen: Array) -> SeqColumn:
        return SeqColumn.of_offsets(self.values.take(np.flatnonzero(chosen)), offsets_of(chosen)[self.offsets])

    def count(self, chosen: Array) -> Array:
        """In each row."""
        return np.diff(offsets_of(chosen)[self.offsets])

    def first(self, chosen: Array) -> Array:
        """The first chosen item of each row, as an index of `values`, or -1."""
        found = np.append(np.flatnonzero(chosen), len(chosen))[offsets_of(chosen)[self.offsets[:-1]]]
        return np.where(found < self.offsets[1:], found, -1)

    def find(self, wanted: Items, kind: DataType) -> Array:
        """For each item of `wanted`, the first equal one in the same row here, as an index of `values`; or -1."""
        if (own := self._short_keys(kind)) and (others := own if wanted is self else wanted._short_keys(kind)):
            found: Array = own.find(others)
            return found
        return _places(keys := self._keys(kind), keys if wanted is self else wanted._keys(kind))

    def distinct(self, kind: DataType) -> SeqColumn:
        return self.only(self.find(self, kind) == np.arange(self.values.length))

    def order(self, order: Order) -> Array:
        """The indices of `values` that sort each row."""
        if not self.values.length:
            return np.zeros(0, np.int64)
        if short := self._short_keys(order.type):
            indices: Array = short.order(order.descending, order.nulls_first)
            return indices
        keys = StructColumn([of_numbers(self.owners), sort_keys([self.values], [order])], self.values.length)
        return order_of(keys, False, keys.length)

    def sorted(self, order: Order) -> SeqColumn:
        return self.replaced(self.values.take(self.order(order)))

    def _keys(self, kind: DataType) -> Column:
        """Equal just for equal items of one row."""
        return StructColumn([of_numbers(self.owners), as_key(self.values, kind)], self.values.length)

    def _short_keys(self, kind: DataType) -> Any:
        """For comparing each pair in a row; None unless the items are atoms, and that is quicker than a table."""
        if np.square(self.lengths).sum() > _SHORT * self.values.length:
            return None
        values = filled(self.values, kind)[1]
        if isinstance(values, TextColumn):
            return loops.Keys(self.offsets, self.nulls, texts=cells(values))
        if not isinstance(values, NumberColumn):
            return None
        integers = ordinals(values.values) if values.type is FLOAT else values.values.astype(np.int64, copy=False)
        return loops.Keys(self.offsets, self.nulls, integers)


def null_mask(column: Column) -> Array:
    nulls = nulls_of(column)
    return np.zeros(column.length, bool) if nulls is None else nulls


def offsets_of(lengths: Array) -> Array:
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets


def lengths_of(arrays: SeqColumn) -> Array:
    return np.subtract(arrays.ends, arrays.starts)


def owners_in(lengths: Array) -> Array:
    """Each row's number, as many times as its length."""
    owners: Array = loops.owners(offsets_of(lengths))
    return owners


def positions_in(lengths: Array) -> Array:
    """0 up to each length, end to end."""
    positions: Array = convert.expand_ranges(np.zeros(len(lengths), np.int64), np.asarray(lengths, np.int64))
    return positions


def allowed(lengths: Array) -> Array:
    """The lengths of arrays that are about to be made."""
    if lengths.sum(dtype=np.float64) > MOST_ITEMS:
        raise SparkRuntimeException(
            f"[COLLECTION_SIZE_LIMIT_EXCEEDED] The arrays of a batch of rows may have {MOST_ITEMS:,} items at most"
        )
    return lengths.astype(np.int64, copy=False)


def picked(values: Column, rows: Array, missing: Array) -> Column:
    """The values at `rows`, but null where they are `missing`."""
    if missing.all():
        return NoneColumn(len(rows))
    return nulled(values.take(np.where(missing, 0, rows)), missing)


def at_positions(arrays: SeqColumn, positions: Array) -> Column:
    """An item of each array, or null if it has none there."""
    return picked(arrays.items, arrays.starts + positions, (positions < 0) | (positions >= lengths_of(arrays)))


def of_columns(columns: Sequence[Column], rows: int) -> SeqColumn:
    """Arrays with an item from each column."""
    order = np.arange(rows * len(columns)).reshape(len(columns), rows).T.ravel()
    return SeqColumn.of_offsets(concat(columns).take(order), np.arange(rows + 1) * len(columns))


def flattened(arrays: SeqColumn) -> SeqColumn:
    """Of arrays of arrays, none of which is null."""
    inner: Any
    inner, offsets = arrays.flatten()
    if not inner.length:
        return SeqColumn.of_offsets(NoneColumn(0), offsets)
    values, inner_offsets = inner.flatten()
    return SeqColumn.of_offsets(values, inner_offsets[offsets])


def chained(*arrays: SeqColumn) -> SeqColumn:
    """The arrays of each row, end to end."""
    return flattened(of_columns(arrays, arrays[0].length))


def side_by_side(arrays: Sequence[SeqColumn]) -> tuple[list[Column], Array]:
    """The items of each, with nulls to make a row's arrays equally long, and the offsets of the rows."""
    lengths = np.maximum.reduce([lengths_of(each) for each in arrays])
    if all((lengths_of(each) == lengths).all() for each in arrays):
        return [each.flatten()[0] for each in arrays], offsets_of(lengths)
    owners, positions = owners_in(lengths), positions_in(lengths)
    return [at_positions(each.take(owners), positions) for each in arrays], offsets_of(lengths)


def numbering(keys: Column) -> tuple[KeyTable, Array]:
    """A table of just these keys, and their ids."""
    table = KeyTable(min(keys.length, 1 << 22), keeps_keys=False)
    return table, table.add(keys)


def places_in(values: Column, wanted: Column, kind: DataType) -> Array:
    """Where each of `wanted` first is among `values`, or -1."""
    return _places(as_key(values, kind), as_key(wanted, kind))


def _places(keys: Column, wanted: Column) -> Array:
    table, ids = numbering(keys)
    firsts: Array = np.append(grouped.first_rows(ids, table.count), -1)
    return firsts.take(ids if wanted is keys else table.find(wanted))


def first_occurrences(keys: Column) -> Array:
    """Whether each key differs from all before it."""
    table, ids = numbering(keys)
    are_first = np.zeros(keys.length, bool)
    are_first[grouped.first_rows(ids, table.count)] = True
    return are_first
