"""SQL values as keys for the shared operators, which know only Python's equality and order."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from firesteel._ext import vectors
from firesteel.columns import BYTES, PADDING, Column, NumberColumn, ObjectColumn, SeqColumn, StructColumn, TextColumn
from firesteel.columns.column import Array
from firesteel.sql.logical.expressions import Order
from firesteel.sql.runtime.values import (
    field_of,
    filled,
    item_type,
    numbers,
    of_numbers,
    of_values,
    present,
    spread,
)
from firesteel.sql.types import (
    STRING,
    ArrayType,
    BinaryType,
    DataType,
    DoubleType,
    FloatType,
    IntegralType,
    MapType,
    NullType,
    StructType,
)

_NOT_SIGN = np.int64(2**63 - 1)


def ordinals(reals: Array) -> Array:
    """Integers in the order of the floats, in which -0.0 is 0.0, and NaN is one value, the greatest."""
    bits: Array = vectors.ordinals(np.ascontiguousarray(reals, np.float64))
    return bits


def _flip(bits: Array) -> Array:
    return bits ^ (bits >> 63 & _NOT_SIGN)


def rough_order(values: Column) -> Array | None:
    """For a dense column, int64s that never contradict its order, though they may tie; None if it has no such form."""
    if isinstance(values, NumberColumn):
        return ordinals(values.values) if values.values.dtype == float else np.asarray(values.values, np.int64)
    return vectors.heads(values) if isinstance(values, TextColumn) else None


def is_own_key(kind: DataType) -> bool:
    return not isinstance(kind._stored(), FloatType | DoubleType | ArrayType | MapType | StructType)


def as_key(column: Column, kind: DataType) -> Column:
    """A column whose values are hashable, and equal just where SQL groups them together."""
    return _converted(column, kind, True)


def from_key(column: Column, kind: DataType) -> Column:
    """The inverse of `as_key`."""
    return _converted(column, kind, False)


def _converted(column: Column, kind: DataType, to_key: bool) -> Column:
    if is_own_key(kind) or not column.length:
        return column
    kind = kind._stored()
    rows, values = present(column, kind)
    if not values.length:
        return column
    if isinstance(kind, StructType):
        fields = [_converted(part, field.dataType, to_key) for part, field in zip(values.fields, kind, strict=True)]
        values = StructColumn(fields, values.length)
    elif isinstance(values, SeqColumn):
        items, offsets = values.flatten()
        values = SeqColumn.of_offsets(_converted(items, item_type(kind), to_key), offsets, tuple if to_key else list)
    else:
        values = of_numbers(ordinals(values.values) if to_key else _flip(values.values).view(np.float64))
    return spread(values, rows, column.length)


def as_keys(columns: Sequence[Column], kinds: Sequence[DataType]) -> Column:
    """One key for several columns."""
    keys = list(map(as_key, columns, kinds))
    return keys[0] if len(keys) == 1 else StructColumn(keys, keys[0].length)


def sort_keys(columns: Sequence[Column], orders: Sequence[Order]) -> Column:
    """Tuples whose ascending order, in Python and in the native sort, is the one asked for."""
    fields = []
    for column, order in zip(columns, orders, strict=True):
        fields += _sort_fields(column, order.type, order.descending, order.nulls_first)
    return StructColumn(fields, columns[0].length)


def _sort_fields(column: Column, kind: DataType, descending: bool, nulls_first: bool) -> list[Column]:
    kind = kind._stored()
    if isinstance(kind, NullType):
        return []
    nulls, values = filled(column, kind)
    nulls = np.zeros(column.length, bool) if nulls is None else nulls
    fields = [of_numbers(~nulls if nulls_first else nulls)]
    if isinstance(kind, StructType):
        for index, field in enumerate(kind):
            fields += _sort_fields(field_of(values, index), field.dataType, descending, not descending)
        return fields
    if isinstance(values, SeqColumn):
        return [*fields, _sequence_keys(values, item_type(kind), descending)]
    if isinstance(values, TextColumn):
        if descending and isinstance(kind, BinaryType):
            values = of_values([value.hex() for value in values.to_list()], STRING)
        return [*fields, TextColumn.of_offsets(BYTES, *vectors.reverse_order(values)) if descending else values]
    keys = ordinals(values.values) if isinstance(kind, FloatType | DoubleType) else numbers(values)
    return [*fields, of_numbers(~keys if descending else keys)]


def _sequence_keys(values: SeqColumn, item: DataType, descending: bool) -> Column:
    items, offsets = values.flatten()
    keys = StructColumn(_sort_fields(items, item, descending, not descending), items.length)
    # An array comes before those that it begins or, with a 2 after its last item, after them.
    if isinstance(item, FloatType | DoubleType | IntegralType):
        return _packed_keys(numbers(keys.fields[0]), numbers(keys.fields[1]), offsets, descending)
    last: list[Any] = [(2,)] * descending
    return ObjectColumn([row + last for row in SeqColumn.of_offsets(keys, offsets).to_list()], opaque=True)


def _packed_keys(flags: Array, keys: Array, offsets: Array, descending: bool) -> Column:
    """Bytes in the same order: for each item its flag, and then its key, unsigned and big-endian."""
    data = np.zeros((size := 9 * len(keys)) + PADDING, np.uint8)
    items = data[:size].view("u1, >i8")
    items["f0"], items["f1"] = flags, keys ^ ~_NOT_SIGN
    if descending:
        return TextColumn.of_offsets(BYTES, np.insert(data, 9 * offsets[1:], 2), 9 * offsets + np.arange(len(offsets)))
    return TextColumn.of_offsets(BYTES, data, 9 * offsets)
