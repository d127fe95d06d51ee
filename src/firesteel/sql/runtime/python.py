"""Python's values to stored ones and back. As in PySpark, a timestamp is a naive datetime in the local time zone."""

from __future__ import annotations

import datetime
import decimal
from collections.abc import Callable
from functools import partial
from typing import Any

from firesteel.columns import Column, ObjectColumn, SeqColumn, StructColumn
from firesteel.errors import PySparkTypeError, PySparkValueError
from firesteel.records import Row, named_row
from firesteel.sql import types
from firesteel.sql.runtime.values import item_type, present, spread
from firesteel.sql.types import ArrayType, DataType, DecimalType, IntegralType, MapType, StructType

Converter = Callable[[Any], Any]

_EPOCH = datetime.datetime(1970, 1, 1)
_MICROSECOND = datetime.timedelta(microseconds=1)
_WIDE = decimal.Context(prec=80, rounding=decimal.ROUND_HALF_UP)


def _same(value: Any) -> Any:
    return value


def _or_none(convert: Converter) -> Converter:
    return convert if convert is _same else lambda value: None if value is None else convert(value)


def _load_timestamp(micros: int) -> datetime.datetime:
    return datetime.datetime.fromtimestamp(micros // 1_000_000).replace(microsecond=micros % 1_000_000)


_LOADERS: dict[type, Converter] = {
    types.DateType: lambda days: datetime.date.fromordinal(days + _EPOCH.toordinal()),
    types.TimestampType: _load_timestamp,
    types.TimestampNTZType: lambda micros: _EPOCH + micros * _MICROSECOND,
    types.DayTimeIntervalType: _MICROSECOND.__mul__,
}


def loader_for(kind: DataType) -> Converter:
    """From a stored value, which isn't None, to the one that users see."""
    if isinstance(kind, DecimalType):
        return lambda unscaled: decimal.Decimal(unscaled).scaleb(-kind.scale, _WIDE)
    if isinstance(kind, StructType):
        names, loaders = kind.names, [_or_none(loader_for(field.dataType)) for field in kind]
        return lambda values: named_row(names, [load(value) for load, value in zip(loaders, values, strict=True)])
    if isinstance(kind, ArrayType | MapType):
        load, container = _or_none(loader_for(item_type(kind))), dict if isinstance(kind, MapType) else list
        return lambda items: container(map(load, items))
    return _LOADERS.get(type(kind), _same)


def to_python(column: Column, kind: DataType) -> Column:
    """The column whose records are what users see. It stays typed, but for dates, times and decimals."""
    if not column.length or (load := loader_for(kind)) is _same:
        return column
    rows, values = present(column, kind)
    if not values.length:
        return column
    if isinstance(kind, StructType):
        fields = [to_python(part, field.dataType) for part, field in zip(values.fields, kind, strict=True)]
        values = StructColumn(fields, values.length, Row, tuple(kind.names))
    elif isinstance(values, SeqColumn):
        items, offsets = values.flatten()
        items = to_python(items, item_type(kind))
        if isinstance(kind, MapType) and isinstance(items, StructColumn):
            items = StructColumn(items.fields, items.length)
        values = SeqColumn.of_offsets(items, offsets, dict if isinstance(kind, MapType) else list)
    else:
        values = ObjectColumn(list(map(load, values.to_list())), opaque=True)
    return spread(values, rows, column.length)


def _refusal(value: Any, kind: DataType) -> Exception:
    return PySparkTypeError(f"[FIELD_DATA_TYPE_UNACCEPTABLE] {kind} can't hold {value!r}, a {type(value).__name__}")


def _store_integer(kind: IntegralType, value: Any) -> int:
    if not -(2 ** (kind.bits - 1)) <= value < 2 ** (kind.bits - 1):
        raise PySparkValueError(f"[VALUE_OUT_OF_BOUNDS] {value} doesn't fit in {kind}")
    return int(value)


def _store_decimal(kind: DecimalType, value: decimal.Decimal) -> int:
    unscaled = value.scaleb(kind.scale, _WIDE).to_integral_value(decimal.ROUND_HALF_UP)
    if not unscaled.is_finite() or unscaled.copy_abs() >= 10**kind.precision:
        raise PySparkValueError(f"[NUMERIC_VALUE_OUT_OF_RANGE] {value} doesn't fit in {kind}")
    return int(unscaled)


def _store_timestamp(value: datetime.datetime) -> int:
    return int(value.replace(microsecond=0).timestamp()) * 1_000_000 + value.microsecond


def _store_float(value: float) -> float:
    import numpy as np

    return float(np.float32(value))


_STORERS: dict[type, tuple[Any, Converter]] = {
    types.NullType: ((), _same),
    types.BooleanType: (bool, _same),
    types.DoubleType: (float, float),
    types.FloatType: (float, _store_float),
    types.StringType: (object, lambda value: str(value).lower() if isinstance(value, bool) else str(value)),
    types.BinaryType: (bytes | bytearray, bytes),
    types.DateType: (datetime.date, lambda value: value.toordinal() - _EPOCH.toordinal()),
    types.TimestampType: (datetime.datetime, _store_timestamp),
    types.TimestampNTZType: (datetime.datetime, lambda value: (value.replace(tzinfo=None) - _EPOCH) // _MICROSECOND),
    types.DayTimeIntervalType: (datetime.timedelta, lambda value: value // _MICROSECOND),
    types.YearMonthIntervalType: (int, _same),
}


def storer_for(kind: DataType) -> Converter:
    """From a user's value, which may be None, to the stored one. A value of the wrong class is an error."""
    classes: Any
    if isinstance(kind, StructType):
        classes, convert = object, partial(_store_struct, kind.names, [storer_for(field.dataType) for field in kind])
    elif isinstance(kind, ArrayType):
        store = storer_for(kind.elementType)
        classes, convert = list | tuple, lambda items: list(map(store, items))
    elif isinstance(kind, MapType):
        key, item = storer_for(kind.keyType), storer_for(kind.valueType)
        classes, convert = dict, lambda pairs: [(key(name), item(value)) for name, value in pairs.items()]
    elif isinstance(kind, IntegralType):
        classes, convert = int, partial(_store_integer, kind)
    elif isinstance(kind, DecimalType):
        classes, convert = decimal.Decimal, partial(_store_decimal, kind)
    else:
        classes, convert = _STORERS[type(kind)]

    def checked(value: Any) -> Any:
        if value is None:
            return None
        if not isinstance(value, classes):
            raise _refusal(value, kind)
        return convert(value)

    return checked


def _store_struct(names: list[str], storers: list[Converter], record: Any) -> tuple[Any, ...]:
    values = (
        record
        if isinstance(record, tuple | list)
        else list(map((record if isinstance(record, dict) else vars(record)).get, names))
    )
    if len(values) != len(names):
        raise PySparkValueError(
            f"[FIELD_STRUCT_LENGTH_MISMATCH] {record!r} doesn't have the {len(names)} fields {names}"
        )
    return tuple([store(value) for store, value in zip(storers, values, strict=True)])
