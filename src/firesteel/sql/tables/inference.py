"""The SQL types of Python's values."""

from __future__ import annotations

import array
import datetime
from decimal import Decimal
from functools import reduce
from typing import Any

import numpy as np

from firesteel.columns import (
    Column,
    NoneColumn,
    NumberColumn,
    ObjectColumn,
    SeqColumn,
    StructColumn,
    TextColumn,
    UnionColumn,
    typed,
)
from firesteel.errors import PySparkTypeError
from firesteel.sql import types
from firesteel.sql.types import NULL, STRING, ArrayType, AtomicType, DataType, MapType, StructField, StructType

_TYPES: dict[type, DataType] = {
    type(None): NULL,
    bool: types.BOOLEAN,
    int: types.LONG,
    float: types.DOUBLE,
    str: STRING,
    bytes: types.BINARY,
    bytearray: types.BINARY,
    Decimal: types.DecimalType(38, 18),
    datetime.datetime: types.TIMESTAMP,
    datetime.date: types.DATE,
    datetime.timedelta: types.DayTimeIntervalType(),
}
_DTYPES: dict[str, DataType] = {
    "b1": types.BOOLEAN,
    "i1": types.BYTE,
    **dict.fromkeys(["i2", "u1"], types.SHORT),
    **dict.fromkeys(["i4", "u2"], types.INTEGER),
    **dict.fromkeys(["i8", "u4"], types.LONG),
    "f4": types.FLOAT,
    "f8": types.DOUBLE,
    "U": STRING,
}


def type_of(value: Any) -> DataType:
    if hasattr(value, "__UDT__"):
        return types.as_type(value.__UDT__)
    if isinstance(value, np.ndarray | array.array):
        return ArrayType(type_of_dtype(np.asarray(value).dtype), containsNull=False)
    if isinstance(value, np.number | np.bool_):
        return type_of_dtype(value.dtype)
    for base in type(value).__mro__:
        if base in _TYPES:
            return _TYPES[base]
    if isinstance(value, list):
        return ArrayType(reduce(merged, map(type_of, value), NULL))
    if isinstance(value, dict):
        keys, items = (reduce(merged, map(type_of, part), NULL) for part in (value, value.values()))
        return MapType(keys, items)
    if not isinstance(value, tuple) and not hasattr(value, "__dict__"):
        raise PySparkTypeError(f"[UNSUPPORTED_DATA_TYPE] No SQL type here holds {value!r}, a {type(value).__name__}")
    return schema_of_record(value)


def type_of_dtype(dtype: np.dtype[Any]) -> DataType:
    if (name := "U" if dtype.kind == "U" else dtype.str[1:]) not in _DTYPES:
        raise PySparkTypeError(f"[UNSUPPORTED_NUMPY_ARRAY_SCALAR] NumPy's {dtype} has no counterpart in Spark SQL")
    return _DTYPES[name]


def schema_of_records(records: Column) -> StructType:
    """The schema that fits them all. Typed records need only a look at one of each shape."""
    records = typed(records)
    examples = _examples(records) if isinstance(records, StructColumn) else records.to_list()
    schema: StructType = reduce(merged, map(schema_of_record, examples))
    return schema


def _examples(column: Column) -> list[Any]:
    """Some values that between them show all of the column's types."""
    if isinstance(column, UnionColumn):
        return [example for option in column.used_options() for example in _examples(option)]
    if isinstance(column, StructColumn) and column.length and column.fields:
        fields = list(map(_examples, column.fields))
        count = max(map(len, fields))
        padded = [ObjectColumn(values + [None] * (count - len(values))) for values in fields]
        return StructColumn(padded, count, column.type.kind, column.type.names).to_list()
    if isinstance(column, NumberColumn | TextColumn | NoneColumn):
        return column.slice(0, min(1, column.length)).to_list()
    if isinstance(column, SeqColumn) and column.type.kind is list and column.length:
        return [_examples(column.flatten()[0])]
    values = column.to_list()
    by_class = dict(zip(map(type, values), values, strict=True))
    return list(by_class.values()) if by_class.keys() <= _TYPES.keys() else values


def schema_of_record(record: Any) -> StructType:
    if isinstance(record, tuple | list):
        names = getattr(record, "__fields__", None) or getattr(record, "_fields", None)
        pairs = list(zip(names or [f"_{at + 1}" for at in range(len(record))], record, strict=False))
    elif isinstance(record, dict) or hasattr(record, "__dict__"):
        pairs = sorted((record if isinstance(record, dict) else vars(record)).items())
    else:
        raise PySparkTypeError(
            f"[CANNOT_INFER_SCHEMA_FOR_TYPE] A bare {type(record).__name__} is no row; wrap it in a tuple"
        )
    return StructType([StructField(name, type_of(value)) for name, value in pairs])


def merged(first: Any, second: Any) -> Any:
    if first == second or NULL in (first, second):
        return second if first == NULL else first
    if STRING in (first, second) and isinstance(first, AtomicType) and isinstance(second, AtomicType):
        return STRING
    if type(first) is not type(second):
        raise PySparkTypeError(f"[CANNOT_MERGE_TYPE] A column can't hold both {first} and {second}; give a schema")
    if isinstance(first, ArrayType):
        return ArrayType(merged(first.elementType, second.elementType))
    if isinstance(first, MapType):
        return MapType(merged(first.keyType, second.keyType), merged(first.valueType, second.valueType))
    fields = {field.name: field.dataType for field in first}
    fields |= {field.name: merged(fields.get(field.name, NULL), field.dataType) for field in second}
    return StructType([StructField(name, kind) for name, kind in fields.items()])
