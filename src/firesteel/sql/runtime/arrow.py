"""The engine's columns to Arrow's arrays and back. Numbers, and text on its way out, are mostly not copied."""

from __future__ import annotations

from typing import Any

import numpy as np
import pyarrow as pa

from firesteel._ext import convert, wide
from firesteel.columns import BYTES, PADDING, STR, Column, NoneColumn, SeqColumn, StructColumn, TextColumn
from firesteel.columns.column import Array
from firesteel.errors import NotSupportedYet, PySparkValueError
from firesteel.sql import types
from firesteel.sql.runtime.values import Constant, filled, item_type, nulled, numbers, of_numbers, of_values, spread
from firesteel.sql.runtime.wide import items_of, of_items
from firesteel.sql.types import ArrayType, DataType, DecimalType, MapType, NullType, StructField, StructType

_ARROW_TYPES = {
    types.NullType: pa.null(),
    types.BooleanType: pa.bool_(),
    types.ByteType: pa.int8(),
    types.ShortType: pa.int16(),
    types.IntegerType: pa.int32(),
    types.LongType: pa.int64(),
    types.FloatType: pa.float32(),
    types.DoubleType: pa.float64(),
    types.StringType: pa.large_string(),
    types.BinaryType: pa.large_binary(),
    types.DateType: pa.date32(),
    types.TimestampType: pa.timestamp("us", "UTC"),
    types.TimestampNTZType: pa.timestamp("us"),
    types.DayTimeIntervalType: pa.duration("us"),
    types.YearMonthIntervalType: pa.int32(),
}
_SQL_TYPES: dict[int, DataType] = {arrow.id: kind() for kind, arrow in reversed(_ARROW_TYPES.items())} | {
    arrow.id: kind
    for kind, arrows in {
        types.SHORT: [pa.uint8()],
        types.INTEGER: [pa.uint16()],
        types.LONG: [pa.uint32()],
        DecimalType(20): [pa.uint64()],
        types.FLOAT: [pa.float16()],
        types.STRING: [pa.string(), pa.string_view()],
        types.BINARY: [pa.binary(), pa.binary_view(), pa.binary(1)],
        types.DATE: [pa.date64()],
    }.items()
    for arrow in arrows
}
_TEXTS = {
    pa.string().id: (STR, np.int32),
    pa.large_string().id: (STR, np.int64),
    pa.binary().id: (BYTES, np.int32),
    pa.large_binary().id: (BYTES, np.int64),
}
_MICROSECONDS = {"s": 1_000_000, "ms": 1000, "us": 1}


def arrow_type(kind: DataType) -> pa.DataType:
    """Strings and arrays have 64-bit offsets."""
    kind = kind._stored()
    if isinstance(kind, DecimalType):
        return pa.decimal128(kind.precision, kind.scale)
    if isinstance(kind, ArrayType):
        return pa.large_list(pa.field("element", arrow_type(kind.elementType)))
    if isinstance(kind, MapType):
        return pa.map_(arrow_type(kind.keyType), arrow_type(kind.valueType))
    if isinstance(kind, StructType):
        return pa.struct([(field.name, arrow_type(field.dataType)) for field in kind])
    return _ARROW_TYPES[type(kind)]


def sql_type(arrow: pa.DataType) -> DataType:
    if pa.types.is_timestamp(arrow):
        return types.TIMESTAMP if arrow.tz else types.TIMESTAMP_NTZ
    if pa.types.is_decimal(arrow) and 0 <= arrow.scale <= arrow.precision <= 38:
        return DecimalType(arrow.precision, arrow.scale)
    if pa.types.is_dictionary(arrow):
        return sql_type(arrow.value_type)
    if pa.types.is_map(arrow):
        return MapType(sql_type(arrow.key_type), sql_type(arrow.item_type))
    if pa.types.is_struct(arrow):
        return StructType([StructField(field.name, sql_type(field.type), field.nullable) for field in arrow])
    if pa.types.is_list(arrow) or pa.types.is_large_list(arrow) or pa.types.is_fixed_size_list(arrow):
        return ArrayType(sql_type(arrow.value_type))
    if arrow.id not in _SQL_TYPES:
        raise NotSupportedYet(f"Arrow's type {arrow} has no counterpart in Spark SQL; convert the column first")
    return _SQL_TYPES[arrow.id]


def to_arrow(column: Column, kind: DataType) -> Any:
    """An array, or a scalar for a `Constant`."""
    if isinstance(column, Constant):
        return to_arrow(column.one, kind)[0]
    arrow, length, kind = arrow_type(kind), column.length, kind._stored()
    if isinstance(column, NoneColumn) or isinstance(kind, NullType):
        return pa.nulls(length, arrow)
    nulls, values = filled(column, kind)
    valid = None if nulls is None else _bitmap(~nulls)
    if isinstance(values, TextColumn):
        offsets, adjacent = convert.running_offsets(values.starts, values.ends)
        data = values.data[values.starts[0] :] if adjacent and length else values.compact().data
        return pa.Array.from_buffers(arrow, length, [valid, pa.py_buffer(offsets), pa.py_buffer(data)])
    if isinstance(values, SeqColumn):
        items, offsets = values.flatten()
        inner = to_arrow(items, item_type(kind))
        if isinstance(kind, MapType):
            inner = pa.StructArray.from_arrays([inner.field(0), inner.field(1)], fields=list(arrow.field(0).type))
            offsets = offsets.astype(np.int32)
        return pa.Array.from_buffers(arrow, length, [valid, pa.py_buffer(offsets)], children=[inner])
    if isinstance(kind, StructType):
        fields = [to_arrow(part, field.dataType) for part, field in zip(values.fields, kind, strict=True)]
        return pa.Array.from_buffers(arrow, length, [valid], children=fields)
    return pa.Array.from_buffers(arrow, length, [valid, _fixed_width(numbers(values), arrow)])


def _bitmap(bits: Array) -> pa.Buffer:
    return pa.py_buffer(np.packbits(bits, bitorder="little"))


def _fixed_width(values: Array, arrow: pa.DataType) -> pa.Buffer:
    if values.dtype == bool:
        return _bitmap(values)
    if values.dtype == object:
        return pa.py_buffer(items_of(values))
    if arrow.byte_width == 16:
        return pa.py_buffer(np.column_stack([values, values >> 63]))
    return pa.py_buffer(np.ascontiguousarray(values, f"{values.dtype.kind}{arrow.byte_width}"))


def from_arrow(array: Any) -> Column:
    """Stored values of the type `sql_type(array.type)`."""
    if isinstance(array, pa.ChunkedArray):
        array = array.chunk(0) if array.num_chunks == 1 else array.combine_chunks()
    if array.null_count == len(array):
        return NoneColumn(len(array)) if len(array) else of_values([], sql_type(array.type))
    nulls = ~_bits(array, 0) if array.null_count else None
    if nulls is not None and pa.types.is_dictionary(array.type):
        rows = np.flatnonzero(~nulls)
        return spread(from_arrow(array.dictionary).take(_items(array.indices)[rows]), rows, len(array))
    return nulled(_values(array, nulls), nulls)


def _bits(array: Any, buffer: int) -> Array:
    first, skipped = divmod(array.offset, 8)
    packed = np.frombuffer(array.buffers()[buffer], np.uint8, offset=first)
    return np.unpackbits(packed, count=skipped + len(array), bitorder="little")[skipped:].view(bool)


def _items(array: Any, dtype: Any = None, more: int = 0) -> Array:
    dtype = np.dtype(dtype or f"i{array.type.byte_width}")
    return np.frombuffer(array.buffers()[1], dtype, len(array) + more, array.offset * dtype.itemsize)


def _values(array: Any, nulls: Array | None) -> Column:
    arrow = array.type
    if arrow.id in _TEXTS:
        scalar, dtype = _TEXTS[arrow.id]
        offsets = _items(array, dtype, 1)
        first, size = int(offsets[0]), int(offsets[-1] - offsets[0])
        data = np.empty(size + PADDING, np.uint8)
        data[:size] = np.frombuffer(array.buffers()[2] or b"", np.uint8, size, first if size else 0)
        return TextColumn.of_offsets(scalar, data, np.subtract(offsets, first, dtype=np.int64))
    if pa.types.is_signed_integer(arrow) or pa.types.is_date32(arrow):
        return of_numbers(_items(array))
    if pa.types.is_floating(arrow):
        return of_numbers(_items(array, f"f{arrow.byte_width}"))
    if pa.types.is_dictionary(arrow):
        return from_arrow(array.dictionary).take(_items(array.indices))
    if pa.types.is_decimal(arrow):
        return _decimals(array)
    if pa.types.is_boolean(arrow):
        return of_numbers(_bits(array, 1))
    if pa.types.is_timestamp(arrow) or pa.types.is_duration(arrow):
        return of_numbers(microseconds(_items(array), arrow.unit, nulls))
    if pa.types.is_struct(arrow):
        return StructColumn([from_arrow(array.field(index)) for index in range(arrow.num_fields)], len(array))
    if pa.types.is_list(arrow) or pa.types.is_large_list(arrow) or pa.types.is_map(arrow):
        offsets = _items(array, np.int64 if pa.types.is_large_list(arrow) else np.int32, 1).astype(np.int64)
        first, last = int(offsets[0]), int(offsets[-1])
        return SeqColumn.of_offsets(from_arrow(array.values.slice(first, last - first)), offsets - first)
    return _values(array.cast(arrow_type(sql_type(arrow))), nulls)


def microseconds(counts: Array, unit: str, nulls: Array | None) -> Array:
    if unit not in _MICROSECONDS:
        return counts // 1000
    if unit != "us" and np.abs(counts if nulls is None else counts[~nulls]).max() >= 2**63 // _MICROSECONDS[unit]:
        raise PySparkValueError("A time is too far from 1970 to be counted in microseconds")
    return counts if unit == "us" else counts * _MICROSECONDS[unit]


def _decimals(array: Any) -> Column:
    width = array.type.byte_width
    if width <= 8:
        return of_numbers(_items(array))
    if width == 16:
        return of_numbers(of_items(_items(array, wide.ITEM)))
    return _decimals(array.cast(pa.decimal128(array.type.precision, array.type.scale)))
