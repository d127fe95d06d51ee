"""The SQL types of Python's values."""

from __future__ import annotations

import datetime
from decimal import Decimal
from functools import reduce
from typing import Any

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


def type_of(value: Any) -> DataType:
    for base in type(value).__mro__:
        if base in _TYPES:
            return _TYPES[base]
    if isinstance(value, list):
        return ArrayType(reduce(merged, map(type_of, value), NULL))
    if isinstance(value, dict):
        return MapType(*[reduce(merged, map(type_of, part), NULL) for part in (value, value.values())])
    return schema_of_record(value)


def schema_of_record(record: Any) -> StructType:
    if isinstance(record, tuple | list):
        names = getattr(record, "__fields__", None) or getattr(record, "_fields", None)
        pairs = list(zip(names or [f"_{at + 1}" for at in range(len(record))], record, strict=False))
    elif isinstance(record, dict) or hasattr(record, "__dict__"):
        pairs = sorted((record if isinstance(record, dict) else vars(record)).items())
    else:
        raise PySparkTypeError(
            f"[CANNOT_INFER_SCHEMA_FOR_TYPE] A {type(record).__name__} is no row; wrap it in a tuple"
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
