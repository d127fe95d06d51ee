"""Tumbling and sliding windows of time, and buckets."""

from __future__ import annotations

from functools import partial

import numpy as np

from firesteel.columns import Column, SeqColumn, StructColumn
from firesteel.columns.column import Array
from firesteel.errors import AnalysisException
from firesteel.sql.builtins.access import field_at
from firesteel.sql.builtins.casting import cast
from firesteel.sql.builtins.coercion import coerced, expect, refuse
from firesteel.sql.builtins.dates import moment, zone_of
from firesteel.sql.builtins.registry import apply, builtin, call, constant
from firesteel.sql.logical.expressions import Explode, Expr, literal
from firesteel.sql.runtime import calendar, durations, zones
from firesteel.sql.runtime.adapters import OnNumbers
from firesteel.sql.runtime.values import numbers, of_numbers
from firesteel.sql.types import (
    STRING,
    TIMESTAMP_NTZ,
    AnsiIntervalType,
    ArrayType,
    CalendarIntervalType,
    DayTimeIntervalType,
    IntegralType,
    StructField,
    StructType,
)

_MOST_OVERLAPS = 10_000


def _microseconds(duration: Expr) -> int:
    value = constant(duration, "The duration of a window")
    if isinstance(duration.type, IntegralType | DayTimeIntervalType) and value is not None:
        return int(value)
    if (
        duration.type != STRING
        or (mixed := durations.parse_duration(value or "")) is None
        or durations.unpacked(mixed)[0]
    ):
        raise AnalysisException(
            f"[CANNOT_PARSE_INTERVAL] {duration} is no duration for a window. Give one such as '10 minutes', "
            "in weeks or smaller units."
        )
    return durations.in_microseconds(mixed)


@builtin("window", shown="window")
def _window(time: Expr, duration: Expr, slide: Expr | None = None, start: Expr | None = None) -> Expr:
    """A row for each window that holds the time, and so none for a null."""
    time = _window_time(time) if isinstance(time.type, StructType) else moment(time)
    size, step, offset = _microseconds(duration), _microseconds(slide or duration), _microseconds(start) if start else 0
    if not abs(offset) < step <= size <= step * _MOST_OVERLAPS:
        raise AnalysisException(
            "[DATATYPE_MISMATCH.PARAMETER_CONSTRAINT_VIOLATION] A window needs abs(startTime) < slideDuration <= "
            f"windowDuration, and at most {_MOST_OVERLAPS} windows may overlap"
        )
    kind = StructType([StructField("start", time.type), StructField("end", time.type)])
    rows = ArrayType(StructType([StructField("window", kind, False)]), False)
    windows = call("window", partial(_windows, size, step, offset), [time], rows, detail=(size, step, offset))
    return Explode(kind, False, (windows,), False)


def _windows(size: int, step: int, offset: int, times: Column) -> Column:
    moments = numbers(times)
    starts, offsets = (moments - offset) // step * step + offset, np.arange(times.length + 1)
    if size > step:
        counts = -((moments - starts - size) // step)
        np.cumsum(counts, out=offsets[1:])
        starts = np.repeat(starts + offsets[:-1] * step, counts) - np.arange(offsets[-1]) * step
    window = StructColumn([of_numbers(starts), of_numbers(starts + size)], len(starts))
    return SeqColumn.of_offsets(StructColumn([window], len(starts)), offsets)


@builtin("session_window", shown="session_window")
def _session_window(time: Expr, gap: Expr) -> Expr:
    """Each row's own span, unless it is null or empty. A grouping joins those that touch."""
    time = _window_time(time) if isinstance(time.type, StructType) else moment(time)
    if gap.type == STRING:
        gap = cast(gap, CalendarIntervalType())
    expect(gap, CalendarIntervalType | AnsiIntervalType, "a duration such as '5 minutes'")
    kind = StructType([StructField("start", time.type), StructField("end", time.type)])
    rows = ArrayType(StructType([StructField("_session_span", kind, False)]), False)
    return Explode(kind, False, (call("session_window", _spans, [time, apply("+", time, gap)], rows),), False)


def _spans(starts: Column, ends: Column) -> Column:
    lasts = numbers(ends) > numbers(starts)
    spans = StructColumn([starts, ends], starts.length).take(np.flatnonzero(lasts))
    return SeqColumn.of_offsets(StructColumn([spans], spans.length), np.append(0, np.cumsum(lasts)))


@builtin("window_time")
def _window_time(window: Expr) -> Expr:
    if expect(window, StructType, "a window").names != ["start", "end"]:
        raise refuse(window, "a window")
    end = moment(field_at(window, 1))
    return call("window_time", OnNumbers(lambda ends: ends - 1), [end], end.type)


def _bucket_shown(size: str, time: str, origin: str = "TIMESTAMP '1970-01-01 00:00:00'") -> str:
    return f"time_bucket({size}, {time}, {origin})"


@builtin("time_bucket", shown=_bucket_shown)
def _time_bucket(size: Expr, time: Expr, origin: Expr | None = None) -> Expr:
    is_fixed = isinstance(expect(size, AnsiIntervalType, "an interval"), DayTimeIntervalType)
    time, step = moment(time), constant(size, "The size of a bucket")
    first = constant(coerced(origin, time.type) if origin else cast(literal(0, TIMESTAMP_NTZ), time.type), "The origin")
    if step is None or first is None:
        return literal(None, time.type)
    if step <= 0:
        raise AnalysisException(
            f"[DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE] The size of a bucket must be positive, not {size}"
        )
    detail = is_fixed, step, first, zone_of(time)
    return call("time_bucket", OnNumbers(partial(_buckets, *detail)), [time], time.type, detail=detail)


def _buckets(is_fixed: bool, step: int, first: int, zone: str, moments: Array) -> Array:
    origin = np.array([first])
    if is_fixed and step < zones.DAY:
        return (moments - first) // step * step + first
    local, start = zones.to_local(zone, moments), zones.to_local(zone, origin)
    apart = (
        local - start
        if is_fixed
        else calendar.month_numbers(local // zones.DAY) - calendar.month_numbers(start // zones.DAY)
    )
    add = partial(calendar.add_duration if is_fixed else calendar.add_months, zone, origin)
    starts = add(passed := apart // step * step)
    return np.where(starts <= moments, starts, add(passed - step))
