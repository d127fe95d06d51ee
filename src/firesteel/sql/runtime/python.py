"""Stored values as Python's. As in PySpark, a timestamp is a naive datetime in the local time zone."""

from __future__ import annotations

import datetime
import decimal
from collections.abc import Callable
from itertools import repeat
from typing import Any

import numpy as np

from firesteel.columns import Column, ObjectColumn, SeqColumn, StructColumn, moments
from firesteel.errors import DateTimeException, PySparkNotImplementedError
from firesteel.records import Row
from firesteel.sql import types
from firesteel.sql.runtime.values import item_type, numbers, of_numbers, present, spread
from firesteel.sql.types import ArrayType, DataType, DecimalType, MapType, StructType, UserDefinedType

EPOCH = datetime.datetime(1970, 1, 1)
WIDE = decimal.Context(prec=80, rounding=decimal.ROUND_HALF_UP)


def to_python(column: Column, kind: DataType) -> Column:
    """The column whose records are what users see. It stays typed, but for decimals."""
    if not isinstance(kind, StructType | ArrayType | MapType | UserDefinedType) and type(kind) not in _LOADERS:
        return column
    rows, values = present(column, kind)
    if not values.length:
        return column
    if isinstance(kind, UserDefinedType):
        values = kind.load_column(values)
    elif isinstance(kind, StructType):
        fields = [to_python(part, field.dataType) for part, field in zip(values.fields, kind, strict=True)]
        values = StructColumn(fields, values.length, Row, tuple(kind.names))
    elif isinstance(values, SeqColumn):
        items, offsets = values.flatten()
        items = to_python(items, item_type(kind))
        if isinstance(kind, MapType) and isinstance(items, StructColumn):
            items = StructColumn(items.fields, items.length)
        values = SeqColumn.of_offsets(items, offsets, dict if isinstance(kind, MapType) else list)
    else:
        values = _LOADERS[type(kind)](numbers(values), kind)
    return spread(values, rows, column.length)


def _moments(counts: Any, unit: str) -> Column:
    times = counts.view(f"M8[{unit}]")
    # NumPy gives an int for what Python's classes can't hold.
    if outside := [end for end in (times.min(), times.max()) if not isinstance(end.item(), datetime.date)]:
        raise DateTimeException(f"Python's dates can't hold {outside[0]}; cast the column to a string")
    fields = [times.astype("M8[us]").view(np.int64), np.full(len(times), moments.NAIVE)]
    kind = datetime.date if unit == "D" else datetime.datetime
    return StructColumn(list(map(of_numbers, fields)), len(times), kind, moments.NAMES)


def _decimals(unscaled: Any, kind: DecimalType) -> Column:
    return ObjectColumn(list(map(WIDE.scaleb, unscaled.tolist(), repeat(decimal.Decimal(-kind.scale)))), opaque=True)


def _local_moments(micros: Any, _kind: DataType) -> Column:
    from firesteel.sql.runtime.zones import system_zone, to_local

    return _moments(to_local(system_zone(), micros), "us")


def _no_such_class(_values: Any, _kind: DataType) -> Column:
    raise PySparkNotImplementedError("[NOT_IMPLEMENTED] Cast an interval of months and days to a string to see it")


_LOADERS: dict[type, Callable[[Any, Any], Column]] = {
    DecimalType: _decimals,
    types.CalendarIntervalType: _no_such_class,
    types.DateType: lambda days, _: _moments(days, "D"),
    types.TimestampType: _local_moments,
    types.TimestampNTZType: lambda micros, _: _moments(micros, "us"),
    types.DayTimeIntervalType: lambda micros, _: ObjectColumn(micros.view("m8[us]").tolist(), opaque=True),
}
