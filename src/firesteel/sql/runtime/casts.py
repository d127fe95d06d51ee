"""The kernels of CAST. A converter maps a dense column to a column, which is null where a TRY_CAST fails."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from firesteel.columns import BYTES, Column, SeqColumn, StructColumn, TextColumn
from firesteel.columns.column import Array
from firesteel.errors import (
    ArithmeticException,
    DateTimeException,
    IllegalArgumentException,
    NumberFormatException,
    SparkRuntimeException,
)
from firesteel.sql.runtime import integers, parsing, printing, zones
from firesteel.sql.runtime.values import item_type, nulled, nulls_of, numbers, of_numbers, present, spread
from firesteel.sql.runtime.zones import DAY, SECOND
from firesteel.sql.types import (
    BINARY,
    BOOLEAN,
    DATE,
    DOUBLE,
    FLOAT,
    INTEGER,
    LONG,
    NULL,
    STRING,
    TIMESTAMP,
    TIMESTAMP_NTZ,
    AnsiIntervalType,
    DataType,
    DecimalType,
    MapType,
    NumericType,
    StructType,
    YearMonthIntervalType,
)

Converted = tuple[Array, Array | None]

TIMES = (DATE, TIMESTAMP_NTZ, TIMESTAMP)
_SUFFIXES = {"tinyint": "Y", "smallint": "S", "bigint": "L", "double": "D"}
_SECONDS = DecimalType(38, 6)
_NUMBER = r"\s*[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?\s*"
_ADVICE = "Use `try_cast` to get NULL instead."


@dataclass(frozen=True)
class Cast:
    source: DataType
    target: DataType
    is_try: bool
    zone: str

    def __call__(self, column: Column) -> Column:
        source, target = self.source, self.target
        if source in (target, NULL) or not column.length:
            return column
        if target == STRING:
            return printing.printed(column, source, self.zone)
        if isinstance(source, StructType) and isinstance(target, StructType):
            parts = zip(column.children, source, target, strict=True)
            return StructColumn(
                [self._inner(part, old.dataType, new.dataType) for part, old, new in parts], len(column)
            )
        if isinstance(column, SeqColumn):
            return self._sequences(column)
        if isinstance(column, TextColumn) and target == BINARY:
            return TextColumn(BYTES, column.data, column.starts, column.ends)
        with np.errstate(all="ignore"):
            values, failed = self._parse(column) if isinstance(column, TextColumn) else self._convert(numbers(column))
        if failed is None or not failed.any():
            return of_numbers(values)
        if not self.is_try:
            refused = failed
            if source in (FLOAT, DOUBLE) and isinstance(target, DecimalType):
                refused = failed & np.isfinite(numbers(column))
            if refused.any():
                raise self._error(column.take(np.flatnonzero(refused)[:1]))
        return nulled(of_numbers(np.where(failed, values.dtype.type(0), values)), failed)

    def _inner(self, column: Column, source: DataType, target: DataType) -> Column:
        rows, values = present(column, source)
        return spread(replace(self, source=source, target=target)(values), rows, len(column)) if len(values) else column

    def _sequences(self, column: SeqColumn) -> Column:
        items, offsets = column.flatten()
        items = self._inner(items, item_type(self.source), item_type(self.target))
        result = SeqColumn.of_offsets(items, offsets)
        if isinstance(self.target, MapType) and len(items) and (lost := nulls_of(items.children[0])) is not None:
            return nulled(result, np.diff(np.append(0, np.cumsum(lost))[offsets]) > 0)
        return result

    def _parse(self, texts: TextColumn) -> Converted:
        return parsing.parse(texts, self.target, self.zone)

    def _convert(self, values: Array) -> Converted:
        source, target = self.source, self.target
        if target == BOOLEAN:
            return (values != 0).astype(bool), None
        if source == BOOLEAN:
            return convert_numbers(values.astype(np.int64), INTEGER, target)
        if source in TIMES and target in TIMES:
            return convert_times(values, source, target, self.zone)
        if source == TIMESTAMP:
            if isinstance(target, DecimalType):
                return convert_numbers(values, _SECONDS, target)
            if target in (FLOAT, DOUBLE):
                return convert_numbers(values / SECOND, DOUBLE, target)
            return convert_numbers(values // SECOND, LONG, target)
        if target == TIMESTAMP:
            if source in (FLOAT, DOUBLE):
                return convert_numbers(values * SECOND, DOUBLE, LONG)
            return convert_numbers(integers.exactly("*", values, integers.one(SECOND)), source, LONG)
        if isinstance(target, AnsiIntervalType):
            return self._to_interval(values, target)
        if isinstance(source, AnsiIntervalType):
            if (unit := parsing.interval_units(source)[-1]) == SECOND:
                return convert_numbers(values, _SECONDS, target)
            return convert_numbers(truncated(values, unit), LONG, target)
        return convert_numbers(values, source, target)

    def _to_interval(self, values: Array, target: AnsiIntervalType) -> Converted:
        unit = parsing.interval_units(target)[-1]
        if isinstance(self.source, AnsiIntervalType):
            return values if unit == SECOND else truncated(values, unit) * unit, None
        scale = getattr(self.source, "scale", 0)
        values = integers.rescaled(integers.exactly("*", values, integers.one(unit)), scale, 0)
        return values, integers.out_of_range(values, INTEGER if isinstance(target, YearMonthIntervalType) else LONG)

    def _error(self, one: Column) -> Exception:
        source, target = self.source, self.target
        text = printing.printed(one, source, self.zone).to_list()[0]
        if isinstance(target, DecimalType) and (source != STRING or re.fullmatch(_NUMBER, text)):
            return ArithmeticException(
                f"[NUMERIC_VALUE_OUT_OF_RANGE.WITH_SUGGESTION] {text} cannot be represented as "
                f"Decimal({target.precision}, {target.scale}). {_ADVICE}"
            )
        text = f"'{text}'" if source == STRING else text + suffix_of(source) * text[-1].isdigit()
        start = f'The value {text} of the type "{source._sql()}" cannot be cast to "{target._sql()}"'
        if source != STRING:
            return ArithmeticException(f"[CAST_OVERFLOW] {start} due to an overflow. {_ADVICE}")
        if isinstance(target, AnsiIntervalType):
            return IllegalArgumentException(f"[INVALID_INTERVAL_FORMAT] {start} because it is malformed. {_ADVICE}")
        error: Callable[[str], Exception] = DateTimeException if target in TIMES else SparkRuntimeException
        error = NumberFormatException if isinstance(target, NumericType) else error
        return error(f"[CAST_INVALID_INPUT] {start} because it is malformed. {_ADVICE}")


def suffix_of(kind: DataType) -> str:
    """What follows a number in SQL to give it that type."""
    return "BD" if isinstance(kind, DecimalType) else _SUFFIXES.get(kind.simpleString(), "")


def truncated(values: Array, divisor: int) -> Array:
    """The quotient, rounded towards zero."""
    by: Any = divisor if divisor < 2**63 else integers.one(divisor)
    quotient = values // by
    result: Array = quotient + ((values < 0) & (quotient * by != values)).astype(quotient.dtype)
    return result


def saturated(reals: Array, bits: int) -> Array:
    """As Java converts to an integer: rounded towards zero, kept within its range, and zero for NaN."""
    limit = 2 ** (bits - 1)
    if not len(reals) or -limit <= reals.min() <= reals.max() < limit:
        return reals.astype(np.int64)
    return np.select([reals >= limit, reals <= -limit, np.isnan(reals)], [limit - 1, -limit, 0], reals.astype(np.int64))


def convert_numbers(values: Array, source: DataType, target: DataType) -> Converted:
    scale = getattr(source, "scale", 0)
    if target in (FLOAT, DOUBLE):
        reals = as_doubles(values, scale)
        return reals.astype(np.float32) if target == FLOAT else reals, None
    if source in (FLOAT, DOUBLE):
        if isinstance(target, DecimalType):
            return _reals_to_decimals(values, target)
        limit, whole = 2.0 ** (getattr(target, "bits", 64) - 1), np.trunc(values)
        # Java's conversion saturates, so 2**63 itself is let through as the largest long.
        failed = ~((whole >= -limit) & (whole <= limit - 1))
        return np.where(whole == 2.0**63, 2**63 - 1, whole.astype(np.int64)), failed
    if isinstance(target, DecimalType):
        values = integers.rescaled(values, scale, target.scale)
    elif scale:
        values = truncated(values, 10**scale)
    return values, integers.out_of_range(values, target)


def as_doubles(unscaled: Array, scale: int) -> Array:
    """The nearest doubles."""
    if not scale:
        return unscaled.astype(np.float64, copy=False)
    if scale > 22 or max(unscaled.max(), -unscaled.min()) > 2**53:
        if unscaled.dtype != object:
            return parsing.parse_doubles(printing.print_decimals(unscaled, scale))[0]
        return (unscaled / 10**scale).astype(np.float64)
    return (unscaled / float(10**scale)).astype(np.float64, copy=False)


def _reals_to_decimals(values: Array, target: DecimalType) -> Converted:
    """Java rounds the digits that it would print, so they are printed wherever the product is too near a half."""
    scaled = values * 10.0**target.scale
    nearest = np.rint(scaled)
    result, failed = nearest.astype(np.int64), abs(nearest) >= 10.0**target.precision
    if len(rows := np.flatnonzero(~(0.5 - abs(scaled - nearest) > abs(scaled) * 1e-15))):
        exact, failed[rows] = parsing.parse_decimals(printing.print_reals(values[rows]), target)
        result = result.astype(exact.dtype, copy=False)
        result[rows] = exact
    return result, failed


def convert_times(values: Array, source: DataType, target: DataType, zone: str) -> Converted:
    failed = abs(values) > parsing.LAST_DAY if source == DATE else None
    local = values * DAY if source == DATE else zones.to_local(zone, values) if source == TIMESTAMP else values
    return local // DAY if target == DATE else zones.to_utc(zone, local) if target == TIMESTAMP else local, failed
