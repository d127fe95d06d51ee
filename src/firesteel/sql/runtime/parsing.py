"""Text to values, as CAST reads it. Each gives the stored values, and where it failed; those values are arbitrary."""

from __future__ import annotations

import decimal
import re
import time
from collections.abc import Callable
from functools import partial

import numpy as np

from firesteel._ext import numerals, timetext
from firesteel.columns import TextColumn
from firesteel.columns.column import Array
from firesteel.errors import DateTimeException
from firesteel.sql.runtime import integers, zones
from firesteel.sql.runtime.datetime_patterns import letters_of, reader_of
from firesteel.sql.runtime.durations import parse_duration
from firesteel.sql.runtime.zones import DAY, HOUR, MINUTE, SECOND
from firesteel.sql.types import (
    BOOLEAN,
    DATE,
    FLOAT,
    LONG,
    TIMESTAMP,
    TIMESTAMP_NTZ,
    AnsiIntervalType,
    CalendarIntervalType,
    DataType,
    DayTimeIntervalType,
    DecimalType,
    IntegralType,
)

Parsed = tuple[Array, Array]

_TRUTHS = [b"true", b"false", b"t", b"f", b"yes", b"no", b"y", b"n", b"1", b"0"]
_WIDE = decimal.Context(prec=80, rounding=decimal.ROUND_HALF_UP, Emax=decimal.MAX_EMAX, traps=[])
LAST_DAY = 2**63 // DAY - 2


def parse(
    texts: TextColumn, kind: DataType, zone: str = "UTC", pattern: str | None = None, is_legacy: bool = False
) -> Parsed:
    """For any atomic type but string and binary. Only dates and timestamps use the zone and Java's pattern."""
    if isinstance(kind, IntegralType):
        return parse_integers(texts, kind)
    if isinstance(kind, DecimalType):
        return parse_decimals(texts, kind)
    if isinstance(kind, AnsiIntervalType):
        return _one_by_one(partial(parse_interval, kind=kind), texts, np.int64)
    if isinstance(kind, CalendarIntervalType):
        return _one_by_one(parse_duration, texts, object)
    if kind == BOOLEAN:
        return parse_booleans(texts)
    if kind == DATE:
        return parse_dates(texts, pattern, is_legacy)
    if kind in (TIMESTAMP, TIMESTAMP_NTZ):
        return parse_timestamps(texts, zone if kind == TIMESTAMP else None, pattern, is_legacy)
    values, failed = parse_doubles(texts)
    with np.errstate(over="ignore"):
        return values.astype(np.float32) if kind == FLOAT else values, failed


def parse_integers(texts: TextColumn, kind: DataType = LONG) -> Parsed:
    return _within(kind, *numerals.read_integers(texts.data, texts.starts, texts.ends))


def parse_doubles(texts: TextColumn) -> Parsed:
    parsed: Parsed = numerals.read_doubles(texts.data, texts.starts, texts.ends)
    return parsed


def parse_decimals(texts: TextColumn, kind: DecimalType) -> Parsed:
    values, failures = numerals.read_decimals(texts.data, texts.starts, texts.ends, kind.scale)
    if kind.precision > 18 and len(wide := np.flatnonzero(failures == numerals.TOO_WIDE)):
        values = values.astype(object)
        values[wide] = [_wide_decimal(text, kind.scale) for text in texts.take(wide).to_list()]
        failures[wide] = 0
    return _within(kind, values, failures != 0)


def _wide_decimal(text: str, scale: int) -> int:
    value = _WIDE.create_decimal(text.strip())
    return (
        int(_WIDE.to_integral_value(value.scaleb(scale, _WIDE)))
        if value.is_finite() and value.adjusted() < 39
        else 10**39
    )


def _within(kind: DataType, values: Array, failed: Array) -> Parsed:
    if not len(values) or (outside := integers.out_of_range(values, kind)) is None:
        return values, failed
    return np.where(outside, 0, values), failed | outside


def find_words(texts: TextColumn, words: list[bytes]) -> Array:
    """Which of the lower-case words each text is, whatever its case; -1 if none."""
    found: Array = numerals.find_words(texts.data, texts.starts, texts.ends, words)
    return found


def parse_booleans(texts: TextColumn) -> Parsed:
    found = find_words(texts, _TRUTHS)
    return found & 1 == 0, found < 0


def parse_dates(texts: TextColumn, pattern: str | None = None, is_legacy: bool = False) -> Parsed:
    program = reader_of(pattern, is_legacy)
    days, _, _, failed = timetext.read_times(texts.data, texts.starts, texts.ends, program, True)
    return days, failed


def parse_timestamps(
    texts: TextColumn, zone: str | None, pattern: str | None = None, is_legacy: bool = False
) -> Parsed:
    """`zone` is for texts that name none. With None, the result is the local time, whatever zone is named."""
    program = reader_of(pattern, is_legacy)
    days, times, own, failed = timetext.read_times(texts.data, texts.starts, texts.ends, program)
    if len(days) and max(days.max(), -days.min()) > LAST_DAY:
        if zone is not None:
            days[days == timetext.UNDATED] = zones.to_local(zone, np.array([time.time_ns() // 1000])) // DAY
        failed |= abs(days) > LAST_DAY
    local = days * DAY + times
    moments = zones.to_utc(zone or "UTC", local)
    if (own == timetext.UNZONED).all():
        return moments, failed
    moments = np.where(own < timetext.UNZONED, local - own * SECOND, moments)
    rows = np.flatnonzero(own >= timetext.NAMED)
    regions = zones.ABBREVIATED if "z" in letters_of(pattern or "") else {}
    starts, sizes = np.divmod(own[rows] - timetext.NAMED, 64)
    for name, some in distinct_texts(TextColumn(texts.type, texts.data, starts, starts + sizes)):
        try:
            moments[rows[some]] = zones.to_utc(regions.get(name, name), local[rows[some]])
        except DateTimeException:
            failed[rows[some]] = True
    return local if zone is None else moments, failed


def distinct_texts(texts: TextColumn) -> list[tuple[str, Array]]:
    """Each text, and the rows that have it."""
    codes: dict[str, int] = {}
    found = np.array([codes.setdefault(text, len(codes)) for text in texts.to_list()], np.int64)
    groups = np.split(np.argsort(found, kind="stable"), np.cumsum(np.bincount(found))[:-1])
    return list(zip(codes, groups, strict=False))


def interval_units(kind: AnsiIntervalType) -> tuple[int, ...]:
    """What each of its fields counts, in microseconds or months."""
    units = (DAY, HOUR, MINUTE, SECOND) if isinstance(kind, DayTimeIntervalType) else (12, 1)
    return units[kind.startField : kind.endField + 1]


def interval_separators(kind: AnsiIntervalType) -> str:
    return (" ::" if isinstance(kind, DayTimeIntervalType) else "-")[kind.startField : kind.endField]


def _one_by_one(read: Callable[[str], int | None], texts: TextColumn, dtype: type) -> Parsed:
    values = list(map(read, texts.to_list()))
    return np.array([value or 0 for value in values], dtype), np.array([value is None for value in values], bool)


def parse_interval(text: str, kind: AnsiIntervalType) -> int | None:
    """Such as `1 02:03`, or `INTERVAL '1 02:03' DAY TO MINUTE`."""
    sign, units = 1, interval_units(kind)
    if whole := re.fullmatch(r"\s*INTERVAL\s+([+-]?)'(.*)'\s+(\w+)(?:\s+TO\s+(\w+))?\s*", text, re.IGNORECASE):
        names = [name.lower() for name in (whole[3], whole[4] or whole[3])]
        if not set(names) <= set(kind._units) or (fields := list(map(kind._units.index, names))) != sorted(fields):
            return None
        if (value := parse_interval(whole[2], type(kind)(*fields))) is None:
            return None
        sign, value = -1 if (whole[1] == "-") != (value < 0) else 1, abs(value)
        return sign * (value - value % units[-1] * (units[-1] != SECOND))
    rest = "".join(rf"{separator}(\d\d?)" for separator in interval_separators(kind))
    fraction = r"(?:\.(\d{1,9}))?" if units[-1] == SECOND else "()"
    if not (match := re.fullmatch(rf"\s*([+-]?)(\d{{1,19}}){rest}{fraction}\s*", text, re.ASCII)):
        return None
    parts = [int(part) * unit for part, unit in zip(match.groups()[1:], units, strict=False)]
    value = sum(parts) + int((match.groups()[-1] or "").ljust(6, "0")[:6])
    limit = 2**63 if isinstance(kind, DayTimeIntervalType) else 2**31
    if value >= limit or any(part >= unit for part, unit in zip(parts[1:], units, strict=False)):
        return None
    return -value if match[1] == "-" else value
