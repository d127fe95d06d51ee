"""Text to values, as CAST reads it. Each gives the stored values, and where it failed; those values are arbitrary."""

from __future__ import annotations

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
from firesteel.sql.runtime.options import rows_by_value
from firesteel.sql.runtime.values import dense, of_values
from firesteel.sql.runtime.zones import DAY, HOUR, MINUTE, SECOND
from firesteel.sql.types import (
    BOOLEAN,
    DATE,
    FLOAT,
    INTEGER,
    LONG,
    STRING,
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
        return parse_intervals(texts, kind)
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
    return _within(kind, *numerals.read_numbers(texts.data, texts.starts, texts.ends, are_reals=False))


def parse_doubles(texts: TextColumn) -> Parsed:
    parsed: Parsed = numerals.read_numbers(texts.data, texts.starts, texts.ends, are_reals=True)
    return parsed


def parse_decimals(texts: TextColumn, kind: DecimalType) -> Parsed:
    values, failures = numerals.read_decimals(texts.data, texts.starts, texts.ends, kind.scale)
    if kind.precision > 18 and len(wide := np.flatnonzero(failures == numerals.TOO_WIDE)):
        values = values.astype(object)
        values[wide] = numerals.read_wide_decimals(texts.data, texts.starts[wide], texts.ends[wide], kind.scale)
        failures[wide] = 0
    return _within(kind, values, failures != 0)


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
    for name, some in rows_by_value(TextColumn(texts.type, texts.data, starts, starts + sizes)):
        try:
            moments[rows[some]] = zones.to_utc(regions.get(name, name), local[rows[some]])
        except DateTimeException:
            failed[rows[some]] = True
    return local if zone is None else moments, failed


def interval_units(kind: AnsiIntervalType) -> tuple[int, ...]:
    """What each of its fields counts, in microseconds or months."""
    units = (DAY, HOUR, MINUTE, SECOND) if isinstance(kind, DayTimeIntervalType) else (12, 1)
    return units[kind.startField : kind.endField + 1]


def interval_separators(kind: AnsiIntervalType) -> str:
    return (" ::" if isinstance(kind, DayTimeIntervalType) else "-")[kind.startField : kind.endField]


def _one_by_one(read: Callable[[str], int | None], texts: TextColumn, dtype: type) -> Parsed:
    values = list(map(read, texts.to_list()))
    return np.array([value or 0 for value in values], dtype), np.array([value is None for value in values], bool)


def parse_intervals(texts: TextColumn, kind: AnsiIntervalType) -> Parsed:
    """Such as `1 02:03`, or `INTERVAL '1 02:03' DAY TO MINUTE`."""
    values, failed = _plain_intervals(texts, kind)
    rows = np.flatnonzero(failed)
    values[rows], failed[rows] = _one_by_one(partial(parse_interval, kind=kind), texts.take(rows), np.int64)
    return values, failed


def _plain_intervals(texts: TextColumn, kind: AnsiIntervalType) -> Parsed:
    units, separators = interval_units(kind), interval_separators(kind).encode()
    parsed = numerals.read_spans(texts.data, texts.starts, texts.ends, units, separators)
    return _within(LONG if isinstance(kind, DayTimeIntervalType) else INTEGER, *parsed)


def parse_interval(text: str, kind: AnsiIntervalType) -> int | None:
    """Such as `INTERVAL '1 02:03' DAY TO MINUTE`, whose fields needn't be those of `kind`."""
    if not (whole := re.fullmatch(r"(?i)\s*INTERVAL\s+([+-]?)'(.*)'\s+(\w+)(?:\s+TO\s+(\w+))?\s*", text)):
        return None
    names = [name.lower() for name in (whole[3], whole[4] or whole[3])]
    if not set(names) <= set(kind._units) or (fields := list(map(kind._units.index, names))) != sorted(fields):
        return None
    (value,), (failed,) = _plain_intervals(dense(of_values([whole[2]], STRING), STRING), type(kind)(*fields))
    sign, size, unit = -1 if (whole[1] == "-") != (value < 0) else 1, abs(int(value)), interval_units(kind)[-1]
    return None if failed else sign * (size - size % unit * (unit != SECOND))
