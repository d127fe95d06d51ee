"""Python's values as stored ones. A typed column is checked and relabelled; others are read value by value."""

from __future__ import annotations

import array
import datetime
import decimal
from collections.abc import Callable, Iterable, Mapping
from enum import Enum, auto
from functools import partial
from typing import Any

import numpy as np

from firesteel.columns import (
    BOOL,
    FLOAT,
    INT,
    NP_BOOL,
    NP_FLOAT,
    NP_INT,
    Column,
    NoneColumn,
    NumberColumn,
    SeqColumn,
    StructColumn,
    TextColumn,
    UnionColumn,
    concat,
    typed,
)
from firesteel.columns.moments import KINDS as MOMENTS
from firesteel.errors import PySparkTypeError, PySparkValueError
from firesteel.sql import types
from firesteel.sql.runtime.python import EPOCH, WIDE
from firesteel.sql.runtime.values import item_type, nulls_of, of_numbers, of_values, scalar_of, spread
from firesteel.sql.types import ArrayType, DataType, DecimalType, IntegralType, MapType, StructType, UserDefinedType

Converter = Callable[[Any], Any]

_MICROSECOND = datetime.timedelta(microseconds=1)
_EPOCH_DAY = EPOCH.toordinal()
_PLAIN = {NP_INT: INT, NP_FLOAT: FLOAT, NP_BOOL: BOOL}


class Accepts(Enum):
    """The values that a type takes. Any other is an error, never a null."""

    # Those of its own class, as under a declared schema.
    OWN = auto()
    # Also an int for a real, as under a schema that was inferred from a few rows.
    NARROWER = auto()
    # Whatever PySpark converts in a UDF's result, even with loss.
    CONVERTIBLE = auto()


def from_python(column: Column, kind: DataType, accepts: Accepts = Accepts.OWN) -> Column:
    column = typed(column)
    if isinstance(column, NoneColumn) or not column.length:
        return NoneColumn(column.length)
    if isinstance(column, UnionColumn):
        return _of_options(column, kind, accepts)
    if isinstance(kind, UserDefinedType):
        return kind.store_column(column)
    if (relabelled := _relabelled(column, kind, accepts)) is not None:
        return relabelled
    return of_values(list(map(storer_for(kind, accepts), column.to_list())), kind)


def _of_options(column: UnionColumn, kind: DataType, accepts: Accepts) -> Column:
    nulls = nulls_of(column)
    rows = None if nulls is None else np.flatnonzero(~nulls)
    there = (column if rows is None else column.take(rows)).compact()
    parts = [from_python(option, kind, accepts) for option in there.options]
    if sum(map(bool, parts)) <= 1:
        return spread(concat(parts), rows, column.length)
    firsts = np.cumsum([0, *map(len, parts)])
    return spread(concat(parts).take(firsts[there.tags] + there.positions), rows, column.length)


def _relabelled(column: Column, kind: DataType, accepts: Accepts) -> Column | None:
    if isinstance(column, NumberColumn):
        return _numbers(column, kind, accepts)
    if isinstance(column, TextColumn):
        return column if column.type is scalar_of(kind) else None
    if isinstance(column, StructColumn) and isinstance(kind, StructType) and column.type.kind not in MOMENTS:
        parts = list(column.fields)
        if not column.type.is_tuple:
            by_name = dict(zip(column.type.names, parts, strict=True))
            parts = [by_name.get(name, NoneColumn(column.length)) for name in kind.names]
        if len(parts) == len(kind):
            fields = [_field(part, field, accepts) for part, field in zip(parts, kind, strict=True)]
            return StructColumn(fields, column.length)
    if isinstance(column, SeqColumn) and isinstance(kind, ArrayType | MapType):
        containers = (dict,) if isinstance(kind, MapType) else (list, tuple, np.ndarray)
        if issubclass(column.type.kind, containers):
            items, offsets = column.flatten()
            return SeqColumn.of_offsets(from_python(items, item_type(kind), accepts), offsets)
    return None


def _field(column: Column, field: types.StructField, accepts: Accepts) -> Column:
    try:
        values = from_python(column, field.dataType, accepts)
    except (PySparkTypeError, PySparkValueError) as error:
        raise type(error)(f"{error}, in the field `{field.name}`") from None
    if not field.nullable and nulls_of(values) is not None:
        raise PySparkValueError(f"[FIELD_NOT_NULLABLE] The field `{field.name}` is not nullable, but a row has None")
    return values


def _numbers(column: NumberColumn, kind: DataType, accepts: Accepts) -> Column | None:
    scalar, values = _PLAIN.get(column.type, column.type), column.values
    widens, coerces = accepts is Accepts.NARROWER, accepts is Accepts.CONVERTIBLE
    if isinstance(kind, IntegralType) and scalar is INT:
        for end in (values.min(), values.max()) if kind.bits < 64 else ():
            _integer(kind, end)
        return NumberColumn(INT, values)
    if kind in (types.FLOAT, types.DOUBLE) and (scalar is FLOAT or coerces or (widens and scalar is INT)):
        with np.errstate(over="ignore"):
            return of_numbers(values.astype(np.float32 if kind == types.FLOAT else np.float64, copy=False))
    if kind == types.BOOLEAN and (scalar is BOOL or coerces):
        return of_numbers(values.astype(bool, copy=False))
    if isinstance(kind, IntegralType) and scalar is FLOAT and coerces and np.abs(values).max() < 2 ** (kind.bits - 1):
        return of_numbers(values.astype(np.int64))
    if kind == types.STRING and scalar is not FLOAT:
        from firesteel.sql.runtime.casts import Cast

        return Cast(types.LONG if scalar is INT else types.BOOLEAN, kind, False, "UTC")(NumberColumn(scalar, values))
    return None


def _integer(kind: IntegralType, value: Any) -> int:
    if isinstance(value, bool):
        raise ValueError
    if not -(2 ** (kind.bits - 1)) <= (whole := int(value)) < 2 ** (kind.bits - 1):
        raise PySparkValueError(f"[VALUE_OUT_OF_BOUNDS] {value} doesn't fit in {kind}")
    return whole


def _decimal(kind: DecimalType, value: decimal.Decimal) -> int:
    unscaled = value.scaleb(kind.scale, WIDE).to_integral_value(decimal.ROUND_HALF_UP)
    if not unscaled.is_finite() or unscaled.copy_abs() >= 10**kind.precision:
        raise PySparkValueError(f"[NUMERIC_VALUE_OUT_OF_RANGE] {value} doesn't fit in {kind}")
    return int(unscaled)


def _timestamp(value: datetime.datetime) -> int:
    return int(value.replace(microsecond=0).timestamp()) * 1_000_000 + value.microsecond


def _text(value: Any) -> str:
    if type(value).__module__ == "firesteel.sql.column":
        raise PySparkTypeError(f"{value!r} is no value. A UDF must use plain Python, not pyspark.sql.functions.")
    return str(value).lower() if isinstance(value, bool | np.bool_) else str(value)


# The classes that a type takes, the others that it takes if they are to be converted, and the conversion.
_NUMBERS = (int, float, np.number, decimal.Decimal, str)
_STORERS: dict[type, tuple[Any, Any, Converter]] = {
    types.NullType: ((), (), bool),
    types.BooleanType: (bool | np.bool_, (int, float, np.number), bool),
    types.DoubleType: (float | np.floating, _NUMBERS, float),
    types.FloatType: (float | np.floating, _NUMBERS, lambda value: float(np.float32(value))),
    types.StringType: (object, (), _text),
    types.BinaryType: (bytes | bytearray, (), bytes),
    types.DateType: (datetime.date, (), lambda value: value.toordinal() - _EPOCH_DAY),
    types.TimestampType: (datetime.datetime, (), _timestamp),
    types.TimestampNTZType: (datetime.datetime, (), lambda value: (value.replace(tzinfo=None) - EPOCH) // _MICROSECOND),
    types.DayTimeIntervalType: (datetime.timedelta, (), lambda value: value // _MICROSECOND),
    types.YearMonthIntervalType: (int, (), int),
}


def storer_for(kind: DataType, accepts: Accepts = Accepts.OWN) -> Converter:
    """From one value, which may be None, to the stored one."""
    own, others, convert = _rule_for(kind, accepts)
    narrower = (int, np.integer) if kind in (types.FLOAT, types.DOUBLE) else ()
    classes = own, {Accepts.OWN: (), Accepts.NARROWER: narrower, Accepts.CONVERTIBLE: others}[accepts]

    def checked(value: Any) -> Any:
        if value is None:
            return None
        if isinstance(value, classes):
            try:
                return convert(value)
            except (ValueError, OverflowError) as error:
                if isinstance(error, PySparkValueError):
                    raise
        raise PySparkTypeError(f"[FIELD_DATA_TYPE_UNACCEPTABLE] {kind} can't hold {value!r}, a {type(value).__name__}")

    return checked


def _rule_for(kind: DataType, accepts: Accepts) -> tuple[Any, Any, Converter]:
    if isinstance(kind, UserDefinedType):
        store = storer_for(kind.sqlType(), Accepts.CONVERTIBLE)
        return object, (), lambda value: store(kind.serialize(value))
    if isinstance(kind, StructType):
        return object, (), partial(_struct, kind, [storer_for(field.dataType, accepts) for field in kind])
    if isinstance(kind, ArrayType):
        store = storer_for(kind.elementType, accepts)
        return list | tuple | array.array | np.ndarray, (set, frozenset), lambda items: list(map(store, items))
    if isinstance(kind, MapType):
        store = storer_for(kind._entry(), accepts)
        return Mapping, (), lambda pairs: list(map(store, pairs.items()))
    if isinstance(kind, IntegralType):
        return int | np.integer, _NUMBERS, partial(_integer, kind)
    if isinstance(kind, DecimalType):
        return decimal.Decimal, (), partial(_decimal, kind)
    return _STORERS[type(kind)]


def _struct(kind: StructType, storers: Iterable[Converter], record: Any) -> tuple[Any, ...]:
    if isinstance(record, tuple | list):
        values = record
    elif isinstance(record, dict) or hasattr(record, "__dict__"):
        values = list(map((record if isinstance(record, dict) else vars(record)).get, kind.names))
    else:
        raise ValueError
    if len(values) != len(kind):
        raise PySparkValueError(f"[FIELD_STRUCT_LENGTH_MISMATCH] {record!r} doesn't have the fields {kind.names}")
    if missing := [
        field.name for field, value in zip(kind, values, strict=True) if value is None and not field.nullable
    ]:
        raise PySparkValueError(f"[FIELD_NOT_NULLABLE] The field `{missing[0]}` is not nullable, but is None")
    return tuple([store(value) for store, value in zip(storers, values, strict=True)])
