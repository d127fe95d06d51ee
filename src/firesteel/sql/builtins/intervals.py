"""Intervals: their literals, making them, their fields, and arithmetic with them."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from firesteel.columns.column import Array
from firesteel.errors import ArithmeticException, IllegalArgumentException, ParseException
from firesteel.sql.builtins.arithmetic import checked
from firesteel.sql.builtins.casting import cast
from firesteel.sql.builtins.coercion import Mismatch, coerced, numeric, unified, with_text_read
from firesteel.sql.builtins.dates import local_time, moment, zone_of
from firesteel.sql.builtins.registry import apply, builtin, call
from firesteel.sql.builtins.rounding import round_reals
from firesteel.sql.logical.expressions import Expr, Literal, is_call, literal
from firesteel.sql.runtime import calendar, durations, integers
from firesteel.sql.runtime.adapters import OnNumbers
from firesteel.sql.runtime.casts import TIMES, truncated
from firesteel.sql.runtime.parsing import interval_units, parse_interval
from firesteel.sql.runtime.zones import DAY, HOUR, MINUTE, SECOND
from firesteel.sql.settings import is_ansi
from firesteel.sql.types import (
    BYTE,
    DATE,
    DOUBLE,
    INTEGER,
    LONG,
    NULL,
    STRING,
    TIMESTAMP,
    AnsiIntervalType,
    CalendarIntervalType,
    DataType,
    DayTimeIntervalType,
    DecimalType,
    IntegralType,
    YearMonthIntervalType,
)

_MIXED, _DAY_TIME, _YEAR_MONTH = CalendarIntervalType(), DayTimeIntervalType(), YearMonthIntervalType()
_DAYS = DayTimeIntervalType(DayTimeIntervalType.DAY)
_INTERVALS = AnsiIntervalType | CalendarIntervalType
_ZERO = literal(0, INTEGER)
_FIELD_OF = {"week": "day", "millisecond": "second", "microsecond": "second"}
# What each field counts, how many of those the next larger field has, and its type.
_FIELDS: dict[str, tuple[int, int, DataType]] = {
    "year": (12, 0, INTEGER),
    "month": (1, 12, BYTE),
    "day": (DAY, 0, INTEGER),
    "hour": (HOUR, 24, BYTE),
    "minute": (MINUTE, 60, BYTE),
    "second": (1, MINUTE, DecimalType(8, 6)),
}


def interval_literal(text: str) -> Literal:
    """What follows INTERVAL in SQL: `1 day 2 hours`, `'1 day'`, `'3' month` or `'1 02:03' day to minute`."""
    body = re.sub(r"(?i)^\s*interval\b", "", text).replace('"', "'").strip()
    kind: AnsiIntervalType | None = None
    if match := re.fullmatch(r"(?i)[+-]?\s*'.*'\s*(\w+)\s+to\s+(\w+)", body):
        if kind := _spanning([match[1].lower(), match[2].lower()]):
            value = parse_interval(f"INTERVAL {body}", kind)
    elif terms := durations.parse_terms(body.strip("'") if body.endswith("'") else body):
        kind, total = _spanning([_FIELD_OF.get(unit, unit) for unit, _ in terms]), sum(part for _, part in terms)
        value = durations.unpacked(total)[0] or durations.in_microseconds(total)
    if kind is None or value is None or not -(2**63) <= value < 2**63:
        raise ParseException(
            f"[INVALID_INTERVAL_FORMAT] {text} is no interval. Write one such as INTERVAL 2 DAYS 3 HOURS; "
            "years and months can't be mixed with smaller units, so add those apart."
        )
    return literal(value, kind)


def _spanning(units: list[str]) -> AnsiIntervalType | None:
    for kind in DayTimeIntervalType, YearMonthIntervalType:
        if set(units) <= set(kind._units):
            return kind(min(map(kind._units.index, units)), max(map(kind._units.index, units)))
    return None


def _storage(kind: DataType) -> DataType:
    return INTEGER if isinstance(kind, YearMonthIntervalType) or kind == INTEGER else LONG


def _total(units: tuple[int, ...], *counts: Array) -> Array:
    total = integers.one(0)
    for unit, count in zip(units, counts, strict=True):
        total = integers.exactly("+", total, integers.exactly("*", count, integers.one(unit)))
    return total


def _sum_of(name: str, units: tuple[int, ...], counts: Sequence[Expr], kind: DataType, is_try: bool = False) -> Expr:
    """Of each count times its unit. Seconds may have a fraction."""
    kinds = [DecimalType(18, 6) if unit == SECOND else INTEGER for unit in units]
    total = partial(_total, tuple([1 if unit == SECOND else unit for unit in units]))
    kernel = OnNumbers(partial(checked, total, name, _storage(kind), is_try))
    return call(name, kernel, list(map(coerced, counts, kinds)), kind, nullable=is_try or None, detail=(units, is_try))


@builtin("make_dt_interval")
def _make_day_time(days: Expr = _ZERO, hours: Expr = _ZERO, minutes: Expr = _ZERO, seconds: Expr = _ZERO) -> Expr:
    return _sum_of("make_dt_interval", interval_units(_DAY_TIME), [days, hours, minutes, seconds], _DAY_TIME)


@builtin("make_ym_interval")
def _make_year_month(years: Expr = _ZERO, months: Expr = _ZERO) -> Expr:
    return _sum_of("make_ym_interval", interval_units(_YEAR_MONTH), [years, months], _YEAR_MONTH)


def _make_mixed(
    is_try: bool,
    years: Expr = _ZERO,
    months: Expr = _ZERO,
    weeks: Expr = _ZERO,
    days: Expr = _ZERO,
    hours: Expr = _ZERO,
    minutes: Expr = _ZERO,
    seconds: Expr = _ZERO,
) -> Expr:
    is_try = is_try or not is_ansi()
    parts = [
        _sum_of("make_interval", (12, 1), [years, months], INTEGER, is_try),
        _sum_of("make_interval", (7, 1), [weeks, days], INTEGER, is_try),
        _sum_of("make_interval", (HOUR, MINUTE, SECOND), [hours, minutes, seconds], LONG, is_try),
    ]
    return call("interval_of_parts", OnNumbers(partial(_packed, False)), parts, _MIXED)


def _packed(is_try: bool, months: Array, days: Array, micros: Array) -> tuple[Array, Array]:
    failed = ((abs(months) >= 2**31) | (abs(days) >= 2**31) | (abs(micros) > 2**63 - 1)).astype(bool)
    if not is_try and failed.any():
        raise ArithmeticException("[ARITHMETIC_OVERFLOW] An interval is out of range")
    return durations.packed(*[part.astype(object) for part in (months, days, micros)]), failed


def _unpacked(values: Array) -> list[Array]:
    return [part.astype(np.int64) for part in durations.unpacked(values.astype(object))]


builtin("make_interval")(partial(_make_mixed, False))
builtin("try_make_interval")(partial(_make_mixed, True))


def interval_field(source: Expr, name: str) -> Expr | None:
    kind = source.type
    if name not in getattr(kind, "_units", _FIELDS):
        return None
    return call("extract", OnNumbers(partial(_field, name, kind == _MIXED)), [source], _FIELDS[name][2], detail=name)


def _field(name: str, is_mixed: bool, values: Array) -> Array:
    unit, count, _ = _FIELDS[name]
    if is_mixed:
        months, days, micros = _unpacked(values)
        if name == "day":
            return days + truncated(micros, DAY)
        values = months if name in _YEAR_MONTH._units else micros
    return np.fmod(truncated(values, unit), count) if count else truncated(values, unit)


@builtin("time_arithmetic")
def _arithmetic(symbol: str, is_try: bool, left: Expr, right: Expr) -> Expr:
    """+, -, * and / where one side is a date, a timestamp or an interval."""
    if symbol in "+*" and _rank(symbol, left) < _rank(symbol, right):
        left, right = right, left
    if NULL in (left.type, right.type) and symbol in "+-":
        known = right.type if left.type == NULL else left.type
        if symbol == "-" and known in TIMES:
            return literal(None, _DAYS if known == DATE else _DAY_TIME)
        return literal(None, TIMESTAMP if known == DATE else known)
    if symbol in "*/" and isinstance(left.type, _INTERVALS):
        return _scaled(symbol, is_try, left, numeric(right))
    if symbol in "+-" and isinstance(right.type, _INTERVALS):
        if isinstance(left.type, _INTERVALS):
            left, right = unified([left, right])
            kernel: Callable[..., object] = partial(_mixed_sum, symbol, is_try)
            if left.type != _MIXED:
                kernel = partial(checked, partial(integers.exactly, symbol), symbol, _storage(left.type), is_try)
            return call(symbol, OnNumbers(kernel), [left, right], left.type, nullable=is_try or None, detail=is_try)
        return _moved(left, right, 1 if symbol == "+" else -1)
    if (
        symbol in "+-"
        and left.type == DATE
        and (isinstance(right.type, IntegralType) or (symbol, right.type) == ("+", STRING))
    ):
        return apply("date_add" if symbol == "+" else "date_sub", left, right)
    if symbol == "-" and all(arg.type in (*TIMES, STRING) for arg in (left, right)):
        left, right = unified(with_text_read(left, right))
        if left.type == DATE:
            return call("-", OnNumbers(lambda end, start: calendar.times(end - start, DAY)), [left, right], _DAYS)
        kernel = partial(checked, partial(integers.exactly, "-"), "-", LONG, False)
        return call("-", OnNumbers(kernel), [local_time(left), local_time(right)], _DAY_TIME)
    raise Mismatch(f"there is no {left.type._sql()} {symbol} {right.type._sql()}")


def _rank(symbol: str, value: Expr) -> int:
    """The operand of higher rank goes on the left."""
    if isinstance(value.type, _INTERVALS):
        return 2 if symbol == "*" else 0
    return 2 if value.type in TIMES else 1


def _moved(start: Expr, interval: Expr, sign: int) -> Expr:
    kind, name = interval.type, "+" if sign > 0 else "-"
    # A mixed interval is a Python int, so it is better never made.
    steps = interval.args if is_call(interval, "interval_of_parts") else [interval]
    if start.type == DATE and (kind == _DAYS or not isinstance(kind, DayTimeIntervalType)):
        if kind == _MIXED and not is_ansi():
            return cast(_moved(cast(start, TIMESTAMP), interval, sign), DATE)
        return call(name, OnNumbers(partial(_moved_dates, kind, sign)), [start, *steps], DATE)
    zone = zone_of(origin := moment(start))
    moved = call(name, OnNumbers(partial(_moved_moments, kind, sign, zone)), [origin, *steps], origin.type, detail=zone)
    return cast(moved, STRING) if start.type == STRING else moved


def _parts(sign: int, steps: Sequence[Array]) -> list[Array]:
    """Months, days and microseconds, which may have come packed."""
    return [sign * part for part in (_unpacked(*steps) if len(steps) == 1 else steps)]


def _moved_dates(kind: DataType, sign: int, days: Array, *steps: Array) -> Array:
    if kind == _DAYS:
        return calendar.fitted(days + sign * (steps[0] // DAY), INTEGER)
    if kind != _MIXED:
        return calendar.months_later(days, sign * steps[0])
    months, more, micros = _parts(sign, steps)
    if micros.any():
        raise IllegalArgumentException(
            "[INVALID_INTERVAL_WITH_MICROSECONDS_ADDITION] Hours, minutes and seconds can be added only to a timestamp"
        )
    return calendar.fitted(calendar.months_later(days, months) + more, INTEGER)


def _moved_moments(kind: DataType, sign: int, zone: str, moments: Array, *steps: Array) -> Array:
    if kind == _MIXED:
        return calendar.shifted(zone, moments, *_parts(sign, steps))
    add = calendar.add_duration if isinstance(kind, DayTimeIntervalType) else calendar.add_months
    return add(zone, moments, sign * steps[0])


def _scaled(symbol: str, is_try: bool, interval: Expr, factor: Expr) -> Expr:
    kind, scale = type(interval.type)(), getattr(factor.type, "scale", 0)
    kernel: Callable[..., object] = partial(checked, partial(_times, symbol, scale), symbol, _storage(kind), is_try)
    if kind == _MIXED:
        kernel, factor = partial(_mixed_times, symbol, is_try), coerced(factor, DOUBLE)
        factor = apply("nullifzero", factor) if symbol == "/" and not is_ansi() else factor
    return call(symbol, OnNumbers(kernel), [interval, factor], kind, nullable=is_try or None, detail=is_try)


def _times(symbol: str, scale: int, values: Array, factors: Array) -> Array:
    if factors.dtype != np.float64:
        if symbol == "*":
            return integers.rescaled(integers.exactly("*", values, factors), scale, 0)
        return integers.divided(integers.rescaled(values, 0, scale), factors)
    return _whole(round_reals(values * factors if symbol == "*" else values / factors, 0))


def _whole(reals: Array) -> Array:
    """What doesn't fit in 64 bits becomes a wider number, which the caller refuses."""
    fits = abs(reals) < 2.0**63
    return reals.astype(np.int64) if fits.all() else np.where(fits, reals.astype(np.int64).astype(object), 2**64)


def _mixed_sum(symbol: str, is_try: bool, left: Array, right: Array) -> tuple[Array, Array]:
    return _packed(is_try, *map(partial(integers.exactly, symbol), _unpacked(left), _unpacked(right)))


def _mixed_times(symbol: str, is_try: bool, values: Array, factors: Array) -> tuple[Array, Array]:
    months, days, micros = (part * factors if symbol == "*" else part / factors for part in _unpacked(values))
    return _packed(is_try, _whole(months), _whole(days), _whole(np.floor(micros + DAY * np.fmod(days, 1) + 0.5)))
