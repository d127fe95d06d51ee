"""Dates and timestamps from text, numbers and the clock, and back; and from one time zone to another."""

from __future__ import annotations

import time
from collections.abc import Callable
from functools import partial

import numpy as np

from firesteel.columns import Column
from firesteel.columns.column import Array
from firesteel.errors import DateTimeException
from firesteel.sql.builtins.casting import cast, converted
from firesteel.sql.builtins.coercion import coerced, expect, numeric
from firesteel.sql.builtins.registry import builtin, call, scalar
from firesteel.sql.logical.expressions import Expr, Literal, literal
from firesteel.sql.runtime import calendar, parsing, printing, zones
from firesteel.sql.runtime.adapters import OnNumbers
from firesteel.sql.runtime.casts import TIMES, truncated
from firesteel.sql.runtime.datetime_patterns import letters_of
from firesteel.sql.runtime.options import ByOption
from firesteel.sql.runtime.values import dense, nulled, numbers, of_numbers
from firesteel.sql.runtime.zones import DAY, HOUR, MINUTE, SECOND, session_zone
from firesteel.sql.settings import is_ansi, setting
from firesteel.sql.types import (
    BOOLEAN,
    DATE,
    INTEGER,
    LONG,
    STRING,
    TIMESTAMP,
    TIMESTAMP_NTZ,
    DataType,
    DecimalType,
    IntegralType,
    NullType,
)

_USUAL_PATTERN = literal("yyyy-MM-dd HH:mm:ss", STRING)


@builtin("now", "current_timestamp")
def _now() -> Expr:
    """The optimizer reads the clock once for each query, in place of this."""
    return call("now", lambda batch: of_numbers(np.full(batch.length, time.time_ns() // 1000)), [], TIMESTAMP, "lazy")


builtin("current_date", "curdate", shown="current_date()")(lambda: cast(_now(), DATE))
builtin("localtimestamp")(lambda: cast(_now(), TIMESTAMP_NTZ))
builtin("current_timezone")(lambda: literal(session_zone(), STRING))


def _from_text(target: DataType, is_try: bool, value: Expr, pattern: Expr | None = None) -> Expr:
    if pattern is None or value.type in TIMES:
        is_text = (target != TIMESTAMP or value.type == BOOLEAN) and value.type not in TIMES
        return converted(coerced(value, STRING) if is_text else value, target, is_try)
    zone, args = session_zone(), [coerced(value, STRING), pattern := coerced(pattern, STRING)]
    is_try = is_try or not is_ansi()
    ignores_zones = isinstance(pattern, Literal) and not letters_of(pattern.value or "") & set("VzOXxZ")
    kind = TIMESTAMP if target == DATE and not ignores_zones else target
    detail = zone, is_try, str(setting("spark.sql.legacy.timeParserPolicy")).lower() == "legacy"
    kernel = ByOption(partial(_parsed, kind, *detail))
    return cast(call("to_timestamp", kernel, args, kind, nullable=is_try or None, detail=detail), target)


def _parsed(kind: DataType, zone: str, is_try: bool, is_legacy: bool, texts: Column, pattern: str) -> Column:
    values, failed = parsing.parse(dense(texts, STRING), kind, zone, pattern, is_legacy)
    if not is_try and failed.any():
        (text,) = texts.take(np.flatnonzero(failed)[:1]).to_list()
        raise DateTimeException(
            f"[CANNOT_PARSE_TIMESTAMP] Text {text!r} could not be parsed as {pattern!r}. "
            "Use `try_to_timestamp` or `try_to_date` to get NULL instead."
        )
    return nulled(of_numbers(values), failed)


for _name, _kind in {"date": DATE, "timestamp": TIMESTAMP}.items():
    builtin(f"try_to_{_name}")(partial(_from_text, _kind, True))
for _name, _kind in {
    "date": DATE,
    "timestamp": TIMESTAMP,
    "timestamp_ltz": TIMESTAMP,
    "timestamp_ntz": TIMESTAMP_NTZ,
}.items():
    builtin(f"to_{_name}")(partial(_from_text, _kind, False))


@builtin("date_format")
def _date_format(value: Expr, pattern: Expr) -> Expr:
    zone, value = session_zone(), coerced(value, TIMESTAMP)
    kernel = ByOption(lambda moments, text: printing.print_timestamps(numbers(moments), zone, text))
    return call("date_format", kernel, [value, coerced(pattern, STRING)], STRING, detail=zone)


@builtin("from_unixtime")
def _from_unixtime(seconds: Expr, pattern: Expr = _USUAL_PATTERN) -> Expr:
    return _date_format(_from_count("timestamp_seconds", SECOND, coerced(seconds, LONG)), pattern).but(nullable=True)


@builtin("unix_timestamp")
def _unix_timestamp(value: Expr | None = None, pattern: Expr = _USUAL_PATTERN) -> Expr:
    """Unlike a cast, it rounds towards 1970."""
    moment = _from_text(TIMESTAMP, False, value or _now(), pattern)
    return call("unix_timestamp", OnNumbers(partial(truncated, divisor=SECOND)), [moment], LONG)


@builtin("to_unix_timestamp")
def _to_unix_timestamp(value: Expr, pattern: Expr = _USUAL_PATTERN) -> Expr:
    return _unix_timestamp(value, pattern)


def _from_count(name: str, unit: int, count: Expr) -> Expr:
    if unit == SECOND and not isinstance(count.type, IntegralType):
        return converted(numeric(count), TIMESTAMP)
    expect(count, IntegralType | NullType, "a whole number")
    return call(name, OnNumbers(partial(calendar.times, factor=unit)), [count], TIMESTAMP)


def _count_of(unit: int, moments: Array) -> Array:
    return moments // unit


for _name, _unit in {"seconds": SECOND, "millis": 1000, "micros": 1}.items():
    builtin(f"timestamp_{_name}")(partial(_from_count, f"timestamp_{_name}", _unit))
    scalar(f"unix_{_name}", [TIMESTAMP], LONG, OnNumbers(partial(_count_of, _unit)))


def _rezoned(convert: Callable[[str, Array], Array], value: Expr, zone: Expr, result: DataType) -> Expr:
    kernel = ByOption(lambda moments, name: of_numbers(convert(name, numbers(moments))))
    return call(convert.__name__, kernel, [value, coerced(zone, STRING)], result)


@builtin("from_utc_timestamp")
def _from_utc(value: Expr, zone: Expr) -> Expr:
    return _rezoned(zones.to_local, coerced(value, TIMESTAMP), zone, TIMESTAMP)


@builtin("to_utc_timestamp")
def _to_utc(value: Expr, zone: Expr) -> Expr:
    return _rezoned(zones.to_utc, coerced(value, TIMESTAMP), zone, TIMESTAMP)


def _conversion_shown(*args: str) -> str:
    return f"convert_timezone({'current_timezone(), ' * (len(args) == 2)}{', '.join(args)})"


@builtin("convert_timezone", shown=_conversion_shown)
def _convert_timezone(first: Expr, second: Expr, third: Expr | None = None) -> Expr:
    source, target, value = (first, second, third) if third else (literal(session_zone(), STRING), first, second)
    instant = _rezoned(zones.to_utc, coerced(value, TIMESTAMP_NTZ), source, TIMESTAMP)
    return _rezoned(zones.to_local, instant, target, TIMESTAMP_NTZ)


def _made(is_try: bool, *fields: Array) -> tuple[Array, Array]:
    """A date from three fields, or a local time from six."""
    values, failed = calendar.dates(*fields[:3])
    if len(fields) > 3:
        hours, minutes, micros = fields[3:]
        failed = failed | (abs(values) > parsing.LAST_DAY)
        for field, most in (hours, 23), (minutes, 59), (micros, MINUTE):
            failed = failed | (field < 0) | (field > most)
        values = values * DAY + hours * HOUR + minutes * MINUTE + micros.astype(np.int64)
    if not is_try and failed.any():
        parts = [np.broadcast_to(field, len(failed))[failed.argmax()] for field in fields]
        text = "-".join(map(str, parts[:3])) + (
            " {}:{}:{:g}".format(*parts[3:5], parts[5] / SECOND) if parts[3:] else ""
        )
        raise DateTimeException(f"[DATETIME_FIELD_OUT_OF_BOUNDS] There is no such date or time as {text}")
    return values, failed


def _make_local(is_try: bool, year: Expr, month: Expr, day: Expr, hour: Expr, minute: Expr, second: Expr) -> Expr:
    fields = [coerced(field, INTEGER) for field in (year, month, day, hour, minute)]
    fields.append(coerced(second, DecimalType(16, 6)))
    kernel = OnNumbers(partial(_made, is_try := is_try or not is_ansi()))
    return call("make_timestamp", kernel, fields, TIMESTAMP_NTZ, nullable=is_try or None, detail=is_try)


def _make_zoned(
    is_try: bool, year: Expr, month: Expr, day: Expr, hour: Expr, minute: Expr, second: Expr, zone: Expr | None = None
) -> Expr:
    local = _make_local(is_try, year, month, day, hour, minute, second)
    return _rezoned(zones.to_utc, local, zone, TIMESTAMP) if zone else cast(local, TIMESTAMP)


@builtin("make_date")
def _make_date(year: Expr, month: Expr, day: Expr) -> Expr:
    fields, is_try = [coerced(field, INTEGER) for field in (year, month, day)], not is_ansi()
    return call("make_date", OnNumbers(partial(_made, is_try)), fields, DATE, nullable=is_try or None, detail=is_try)


for _prefix in "", "try_":
    builtin(f"{_prefix}make_timestamp", f"{_prefix}make_timestamp_ltz")(partial(_make_zoned, bool(_prefix)))
    builtin(f"{_prefix}make_timestamp_ntz")(partial(_make_local, bool(_prefix)))
