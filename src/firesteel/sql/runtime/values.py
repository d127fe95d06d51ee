"""How SQL values are held in the engine's own columns, and how nulls are taken out of them and put back.

| Type | Stored value | Column |
|---|---|---|
| boolean | bool | NumberColumn(BOOL) |
| every integer | int | NumberColumn(INT) |
| float, double | float | NumberColumn(FLOAT) |
| decimal | int, unscaled | NumberColumn(INT), or ObjectColumn (best, a WideColumn) past 64 bits |
| date; timestamp | int: days, or microseconds, since 1970 | NumberColumn(INT) |
| interval | int: microseconds, or months | NumberColumn(INT) |
| string, binary | str, bytes | TextColumn |
| array; map | list; list of (key, value) | SeqColumn |
| struct | tuple | StructColumn |

A column with nulls is a UnionColumn that has a NoneColumn among its options (best, a NullableColumn), or just a
NoneColumn; so may be the items and fields within one. A column is *dense* if it has the class in the table, which
`present` gives.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from itertools import chain
from typing import Any

import numpy as np

from firesteel._ext import convert
from firesteel._ext.moving import placed
from firesteel.columns import (
    BOOL,
    BYTES,
    FLOAT,
    INT,
    STR,
    Column,
    NoneColumn,
    NullableColumn,
    NumberColumn,
    ObjectColumn,
    Scalar,
    SeqColumn,
    StructColumn,
    TextColumn,
    UnionColumn,
    concat,
)
from firesteel.columns.column import Array
from firesteel.columns.types import DTYPES
from firesteel.errors import PySparkValueError
from firesteel.sql import types
from firesteel.sql.runtime.wide import Wide, WideColumn
from firesteel.sql.types import ArrayType, DataType, MapType, NullType, StructType

_SCALARS: dict[type, Scalar] = {
    types.BooleanType: BOOL,
    types.FloatType: FLOAT,
    types.DoubleType: FLOAT,
    types.StringType: STR,
    types.BinaryType: BYTES,
}
_BY_KIND = {"b": BOOL, "i": INT, "u": INT, "f": FLOAT}


class Constant(Column):
    """One value, which isn't null, in every row. Only kernels that say `takes_constants` are given one."""

    __slots__ = ("one",)

    def __init__(self, one: Column, length: int) -> None:
        self.one, self.type, self.length = one, one.type, length

    @property
    def nbytes(self) -> int:
        return self.one.nbytes * self.length

    def slice(self, start: int, stop: int) -> Constant:
        return Constant(self.one, stop - start)

    def take(self, indices: Array) -> Constant:
        return Constant(self.one, len(indices))

    def to_list(self) -> list[Any]:
        return full(self).to_list()


def full(column: Column) -> Column:
    """The same values, in a column that isn't a `Constant`."""
    return column.one.take(np.zeros(column.length, np.int32)) if isinstance(column, Constant) else column


def scalar_of(kind: DataType) -> Scalar:
    """The engine's type for an atomic SQL type."""
    return _SCALARS.get(type(kind._stored()), INT)


def item_type(kind: DataType) -> DataType:
    """Of an array or a map."""
    if isinstance(kind, MapType):
        return kind._entry()
    assert isinstance(kind, ArrayType)
    return kind.elementType


def numbers(column: Column) -> Any:
    """A dense column's array. A constant's has one item, which NumPy broadcasts, and wide decimals are objects."""
    own: Any = column.one if isinstance(column, Constant) else column
    if isinstance(own, NumberColumn):
        return own.values
    return own.numbers if isinstance(own, WideColumn) else np.fromiter(own.values, object, own.length)


def of_numbers(values: Array | Wide) -> Column:
    """A dense column of any NumPy numbers, or of Python's ints."""
    if isinstance(values, Wide):
        return WideColumn(values)
    if values.dtype == object:
        return _integers(values.tolist())
    scalar = _BY_KIND[values.dtype.kind]
    return NumberColumn(scalar, np.ascontiguousarray(values, DTYPES[scalar]))


def _integers(values: list[int]) -> Column:
    array = convert.ints(values)
    return ObjectColumn(values, opaque=True) if array is None else NumberColumn(INT, array)


def of_values(values: list[Any], kind: DataType) -> Column:
    """A column of stored values, which must be of the right classes, or None."""
    there, kind = [value for value in values if value is not None], kind._stored()
    if len(there) < len(values):
        rows = np.flatnonzero([value is not None for value in values])
        return spread(of_values(there, kind), rows, len(values))
    if isinstance(kind, NullType):
        return NoneColumn(0)
    if isinstance(kind, StructType):
        fields = [of_values([row[at] for row in values], field.dataType) for at, field in enumerate(kind)]
        return StructColumn(fields, len(values))
    if isinstance(kind, ArrayType | MapType):
        items = of_values(list(chain.from_iterable(values)), item_type(kind))
        return SeqColumn.of_offsets(items, convert.offsets_of(values))
    scalar = scalar_of(kind)
    if scalar is INT:
        return _integers(values)
    if scalar in DTYPES:
        return NumberColumn(scalar, np.array(values, DTYPES[scalar]))
    if (buffers := convert.texts(values, scalar is STR)) is None:
        raise PySparkValueError("A string has half of a surrogate pair, which UTF-8 can't hold")
    return TextColumn.of_offsets(scalar, *buffers)


def nulls_of(column: Column) -> Array | None:
    """Whether each row is null; None if none can be."""
    if isinstance(column, NoneColumn):
        return np.ones(column.length, bool)
    for tag, option in enumerate(column.options if isinstance(column, UnionColumn) else ()):
        if isinstance(option, NoneColumn):
            nulls: Array = column.tags == tag  # type: ignore[attr-defined]
            return nulls if nulls.any() else None
    return None


def dense(column: Column, kind: DataType) -> Any:
    """For a column none of whose rows is null."""
    if not isinstance(column, UnionColumn | NoneColumn):
        return column
    if isinstance(column, NullableColumn):
        return column.values
    if not column.length:
        return of_values([], kind)
    assert isinstance(column, UnionColumn)
    options = [option for option in column.options if not isinstance(option, NoneColumn)]
    return options[0].take(column.positions) if len(options) == 1 else _integers(column.to_list())


def present(column: Column, kind: DataType) -> tuple[Array | None, Any]:
    """The rows that aren't null, or None for all, and their values as a dense column."""
    if (nulls := nulls_of(column)) is None:
        return None, dense(column, kind)
    rows = np.flatnonzero(~nulls)
    return rows, _dense_at(column, rows, kind)


def _dense_at(column: Column, rows: Array | None, kind: DataType) -> Any:
    column = column.values if isinstance(column, NullableColumn) else column
    return dense(column if rows is None else column.take(rows), kind)


def any_null(columns: Sequence[Column]) -> Array | None:
    """Whether each row has a null in some column; None if none has."""
    masks = [nulls for nulls in map(nulls_of, columns) if nulls is not None]
    return reduce(np.logical_or, masks) if masks else None


def all_present(columns: Sequence[Column], kinds: Sequence[DataType]) -> tuple[Array | None, list[Any]]:
    """The rows in which no column is null, or None for all, and their dense values."""
    rows = None if (nulls := any_null(columns)) is None else np.flatnonzero(~nulls)
    return rows, [_dense_at(column, rows, kind) for column, kind in zip(columns, kinds, strict=True)]


def spread(values: Column, rows: Array | None, length: int) -> Column:
    """The inverse of `present`: `values` at `rows`, and nulls in the other rows."""
    if rows is None or len(rows) == length:
        return values
    if not len(rows) or isinstance(values, NoneColumn):
        return NoneColumn(length)
    if isinstance(values := full(values), NumberColumn | TextColumn):
        return NullableColumn.of_rows(values, rows, length)
    if isinstance(values, NullableColumn):
        return nulled(spread(values.values, rows, length), placed(values.nulls, rows, length, True))
    positions = np.zeros(length, np.int64)
    if isinstance(values, UnionColumn):
        positions[rows] = np.arange(1, len(rows) + 1)
        return concat([NoneColumn(1), values]).take(positions)
    tags = np.ones(length, np.uint8)
    tags[rows], positions[rows] = 0, np.arange(len(rows))
    return UnionColumn(tags, positions, [values, NoneColumn(1)])


def nulled(values: Column, nulls: Array | None) -> Column:
    """`values`, but null where `nulls` is true."""
    if nulls is None or not nulls.any():
        return values
    if isinstance(values := full(values), NumberColumn | TextColumn):
        return NullableColumn(values, nulls)
    if isinstance(values, NullableColumn):
        return NullableColumn(values.values, nulls | values.nulls)
    if isinstance(values, UnionColumn | NoneColumn):
        rows = np.flatnonzero(~nulls)
        return spread(values.take(rows), rows, values.length)
    return UnionColumn(nulls.view(np.uint8), np.arange(values.length) * ~nulls, [values, NoneColumn(1)])


def filled(column: Column, kind: DataType) -> tuple[Array | None, Any]:
    """The inverse of `nulled`: the nulls, and a dense column with a zero or an empty value in their place."""
    if (nulls := nulls_of(column)) is None:
        return None, dense(full(column), kind)
    if isinstance(kind, NullType):
        return nulls, column
    if isinstance(column, NullableColumn):
        return nulls, _zeroed(column.values, nulls)
    rows = np.flatnonzero(~nulls)
    values = dense(column.take(rows), kind)
    if isinstance(values, NumberColumn | TextColumn):
        return nulls, NullableColumn.of_rows(values, rows, len(nulls)).values
    if isinstance(values, SeqColumn):
        return nulls, SeqColumn(values.items, _at(values.starts, rows, len(nulls)), _at(values.ends, rows, len(nulls)))
    if isinstance(values, StructColumn):
        return nulls, StructColumn([spread(field, rows, len(nulls)) for field in values.fields], len(nulls))
    return nulls, ObjectColumn(_at(numbers(values), rows, len(nulls)).tolist(), opaque=True)


def _zeroed(values: Any, nulls: Array) -> Column:
    if isinstance(values, TextColumn):
        return TextColumn(values.type, values.data, values.starts * ~nulls, values.ends * ~nulls)
    own = values.values
    return NumberColumn(
        values.type, own & ~nulls if own.dtype == bool else (own.view(np.int64) * ~nulls).view(own.dtype)
    )


def _at(values: Array, rows: Array, length: int) -> Array:
    result = np.zeros(length, values.dtype)
    result[rows] = values
    return result


def field_of(structs: Column, index: int) -> Column:
    """A field of structs that may be null, with no copying."""
    if isinstance(structs, StructColumn):
        return structs.fields[index]
    if not isinstance(structs, UnionColumn):
        return structs
    options = [field_of(option, index) for option in structs.options]
    if not any(isinstance(option, UnionColumn) for option in options) and len({o.type for o in options}) == len(
        options
    ):
        return structs.with_children(options)
    rows, values = present(structs, StructType())
    return spread(values.fields[index], rows, structs.length) if values.length else NoneColumn(structs.length)


def truths(column: Column) -> Array:
    """Where a boolean column is true, as opposed to false or null."""
    result: Array = filled(column, types.BOOLEAN)[1].values
    return result


def interleaved(parts: Sequence[tuple[Array, Column]], length: int) -> Column:
    """Each part's values at its rows, and nulls in the rows that no part has."""
    parts = [(rows, values) for rows, values in parts if len(rows) and not isinstance(values, NoneColumn)]
    if len(parts) <= 1:
        return spread(parts[0][1], parts[0][0], length) if parts else NoneColumn(length)
    has_gaps = sum([len(rows) for rows, _ in parts]) < length
    owns = [values.one if isinstance(values, Constant) else values for _, values in parts]
    joined = concat(owns)
    positions, first = np.full(length, -1), 0
    for (rows, values), own in zip(parts, owns, strict=True):
        positions[rows] = first if own is not values else np.arange(first, first + own.length)
        first += own.length
    return nulled(joined.take(np.maximum(positions, 0)), positions < 0) if has_gaps else joined.take(positions)


def takes_as_is(column: Column) -> Column:
    """The kernel of a function that changes only the type."""
    return column
