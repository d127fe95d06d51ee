"""Calendar arithmetic on arrays of days, or of microseconds, since 1970. An array of one item stands for every row."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from firesteel._ext import civil
from firesteel.columns.column import Array
from firesteel.errors import ArithmeticException
from firesteel.sql.runtime import integers, zones
from firesteel.sql.runtime.casts import truncated
from firesteel.sql.runtime.zones import DAY, HOUR, MINUTE, SECOND
from firesteel.sql.types import INTEGER, LONG, DataType

years: Callable[[Array], Array] = partial(civil.field, int(civil.Field.YEAR))
months: Callable[[Array], Array] = partial(civil.field, int(civil.Field.MONTH))
days_of_month: Callable[[Array], Array] = partial(civil.field, int(civil.Field.DAY_OF_MONTH))
month_numbers: Callable[[Array], Array] = partial(civil.field, int(civil.Field.MONTH_NUMBER))

# What a unit of fixed length counts in microseconds, and any other in months.
FIXED_UNITS = {"microsecond": 1, "millisecond": 1000, "second": SECOND, "minute": MINUTE, "hour": HOUR, "day": DAY}
FIXED_UNITS |= {"dayofyear": DAY, "week": 7 * DAY}
MONTHLY_UNITS = {"month": 1, "quarter": 3, "year": 12}


def fitted(values: Array, kind: DataType = LONG) -> Array:
    if integers.out_of_range(values, kind) is not None:
        raise ArithmeticException("[DATETIME_OVERFLOW] A date, timestamp or interval is out of range")
    return values.astype(np.int64, copy=False)


def plus(left: Array, right: Array) -> Array:
    return fitted(integers.exactly("+", left, right))


def times(values: Array, factor: int) -> Array:
    return fitted(integers.exactly("*", values, integers.one(factor)))


def modulo(values: Array, divisor: int) -> Array:
    """NumPy's // by a scalar is several times faster than its %."""
    return values - values // divisor * divisor


def weekdays(days: Array) -> Array:
    """Monday is 0."""
    return modulo(days + 3, 7)


def thursdays(days: Array) -> Array:
    """A week belongs to the year of its Thursday."""
    result: Array = days - weekdays(days) + 3
    return result


def days_of_year(days: Array) -> Array:
    result: Array = days - period_starts(days, "year") + 1
    return result


def dates(year: Array, month: Array, day: Array) -> tuple[Array, Array]:
    """Also where there is no such date."""
    result: tuple[Array, Array] = civil.dates(*np.broadcast_arrays(year, month, day))
    return result


def months_later(days: Array, counts: Array | int, day: int = 0) -> Array:
    """On `day` of that month, or else the same day. A day that the month lacks becomes its last."""
    return fitted(civil.months_later(*np.broadcast_arrays(days, fitted(np.atleast_1d(counts), INTEGER)), day), INTEGER)


def period_starts(days: Array, unit: str) -> Array:
    if unit == "week":
        return np.subtract(days, weekdays(days))
    return months_later(days, 0 if unit == "month" else -modulo(months(days) - 1, MONTHLY_UNITS[unit]), 1)


def on_local_time(zone: str, moments: Array, change: Callable[[Array], Array]) -> Array:
    """Where the new local time is repeated, the offset stays as it was, if it can."""
    offsets = zones.offsets_at(moments, zone)
    local = change(moments + offsets)
    kept: Array = local - offsets
    if (holds := zones.offsets_at(kept, zone) == offsets).all():
        return kept
    return np.where(holds, kept, zones.to_utc(zone, local))


def shifted(zone: str, moments: Array, month_counts: Array, day_counts: Array, micros: Array) -> Array:
    """Months move the local time, and then days do; microseconds then pass."""

    def months_on(local: Array) -> Array:
        return plus(local, times(months_later(days := local // DAY, month_counts) - days, DAY))

    if month_counts.any():
        moments = on_local_time(zone, moments, months_on)
    if day_counts.any():
        moments = on_local_time(zone, moments, partial(plus, times(day_counts, DAY)))
    return plus(moments, micros)


def add_months(zone: str, moments: Array, counts: Array) -> Array:
    return shifted(zone, moments, counts, integers.one(0), integers.one(0))


def add_duration(zone: str, moments: Array, micros: Array) -> Array:
    days = truncated(micros, DAY)
    return shifted(zone, moments, integers.one(0), days, micros - days * DAY)


def add_units(zone: str, unit: str, moments: Array, counts: Array) -> Array:
    if unit in MONTHLY_UNITS:
        return add_months(zone, moments, times(counts, MONTHLY_UNITS[unit]))
    micros = times(counts, FIXED_UNITS[unit])
    return plus(moments, micros) if FIXED_UNITS[unit] < DAY else add_duration(zone, moments, micros)


def moment_starts(zone: str, moments: Array, unit: str) -> Array:
    if unit in ("day", "week", *MONTHLY_UNITS):
        days = zones.to_local(zone, moments) // DAY
        return zones.to_utc(zone, (days if unit == "day" else period_starts(days, unit)) * DAY)
    return on_local_time(zone, moments, lambda local: local // FIXED_UNITS[unit] * FIXED_UNITS[unit])


def whole_units(unit: str, start: Array, end: Array) -> Array:
    """Between two local times."""
    if unit in FIXED_UNITS:
        return truncated(fitted(integers.exactly("-", end, start)), FIXED_UNITS[unit])
    first, last = start // DAY, end // DAY
    # The last day counts only if it is whole.
    clocks = end - last * DAY - (start - first * DAY)
    last = last - ((last > first) & (clocks < 0)) + ((last < first) & (clocks > 0))
    first, last = (month_numbers(days) * 32 + days_of_month(days) for days in (first, last))
    return truncated(last - first, 32 * MONTHLY_UNITS[unit])


def months_between(zone: str, end: Array, start: Array, is_rounded: Array) -> Array:
    """A part of a month is counted in days of 31."""
    last, first = zones.to_local(zone, end) // DAY, zones.to_local(zone, start) // DAY
    whole, days = month_numbers(last) - month_numbers(first), days_of_month(last) - days_of_month(first)
    is_whole = (days == 0) | (days_of_month(last + 1) == 1) & (days_of_month(first + 1) == 1)
    end, start = end - zones.to_utc(zone, last * DAY), start - zones.to_utc(zone, first * DAY)
    seconds = days * 86400 + end // SECOND - start // SECOND
    exact = whole + seconds / (31 * 86400)
    return np.where(is_whole, whole, np.where(is_rounded, np.floor(exact * 1e8 + 0.5) / 1e8, exact))
