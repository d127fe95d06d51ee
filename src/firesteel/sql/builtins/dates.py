"""The fields of dates and timestamps, and steps through the calendar."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from firesteel.columns import Column, NoneColumn
from firesteel.columns.column import Array
from firesteel.errors import AnalysisException, IllegalArgumentException
from firesteel.sql.builtins.casting import cast, converted
from firesteel.sql.builtins.coercion import coerced, expect
from firesteel.sql.builtins.registry import apply, builtin, call, constant, scalar
from firesteel.sql.logical.expressions import TRUE, Expr, literal
from firesteel.sql.runtime import calendar, printing
from firesteel.sql.runtime.adapters import OnNumbers
from firesteel.sql.runtime.calendar import FIXED_UNITS, MONTHLY_UNITS, fitted, modulo
from firesteel.sql.runtime.options import ByOption
from firesteel.sql.runtime.values import numbers, of_numbers, takes_as_is
from firesteel.sql.runtime.zones import HOUR, MINUTE, SECOND, session_zone
from firesteel.sql.settings import is_ansi
from firesteel.sql.types import (
    BOOLEAN,
    DATE,
    DOUBLE,
    INTEGER,
    LONG,
    STRING,
    TIMESTAMP,
    TIMESTAMP_NTZ,
    AnsiIntervalType,
    CalendarIntervalType,
    DecimalType,
    IntegralType,
    NullType,
    StringType,
)

_WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]
_TRUNCATED_AS = {"yyyy": "year", "yy": "year", "mon": "month", "mm": "month", "dd": "day", "dayofyear": ""}
_FIELDS = {
    alias: names.split()[0]
    for names in [
        "year y years yr yrs",
        "yearofweek",
        "quarter qtr",
        "month mon mons months",
        "weekofyear week w weeks",
        "day d days",
        "dayofweek dow",
        "dayofweek_iso dow_iso",
        "dayofyear doy",
        "hour h hours hr hrs",
        "minute m min mins minutes",
        "second s sec seconds secs",
    ]
    for alias in names.split()
}


def moment(value: Expr) -> Expr:
    """A timestamp of either kind."""
    return value if value.type == TIMESTAMP_NTZ else coerced(value, TIMESTAMP)


def local_time(value: Expr) -> Expr:
    return cast(moment(value), TIMESTAMP_NTZ)


def zone_of(value: Expr) -> str:
    return "UTC" if value.type == TIMESTAMP_NTZ else session_zone()


_OF_DAYS: dict[str, Callable[[Array], Array]] = {
    "year": calendar.years,
    "quarter": lambda days: (calendar.months(days) + 2) // 3,
    "month": calendar.months,
    "day dayofmonth": calendar.days_of_month,
    "dayofyear": calendar.days_of_year,
    "dayofweek": lambda days: calendar.weekdays(days + 1) + 1,
    "weekday": calendar.weekdays,
    "weekofyear": lambda days: (calendar.days_of_year(calendar.thursdays(days)) + 6) // 7,
}
for _names, _function in _OF_DAYS.items():
    scalar(_names, [DATE], INTEGER, OnNumbers(_function))
scalar("dayname", [DATE], STRING, lambda days: printing.print_dates(numbers(days), "E"))
scalar("monthname", [DATE], STRING, lambda days: printing.print_dates(numbers(days), "MMM"))
scalar("unix_date", [DATE], INTEGER, takes_as_is)
scalar("date_from_unix_date", [INTEGER], DATE, takes_as_is)
scalar("last_day", [DATE], DATE, OnNumbers(partial(calendar.months_later, counts=0, day=31)))
scalar("add_months", [DATE, INTEGER], DATE, OnNumbers(calendar.months_later))
scalar("datediff date_diff", [DATE, DATE], INTEGER, OnNumbers(np.subtract))


def _of_clock(name: str, unit: int, count: int, value: Expr) -> Expr:
    return call(name, OnNumbers(lambda local: modulo(local // unit, count)), [local_time(value)], INTEGER)


for _name, _unit, _count in ("hour", HOUR, 24), ("minute", MINUTE, 60), ("second", SECOND, 60):
    builtin(_name)(partial(_of_clock, _name, _unit, _count))


@builtin("date_part")
@builtin("datepart", shown="datepart({} FROM {})")
@builtin("extract", shown="extract({} FROM {})")
def _extract(field: Expr, source: Expr) -> Expr:
    if (text := constant(coerced(field, STRING), "The field to extract")) is None:
        return literal(None, DOUBLE)
    name = _FIELDS.get(text.lower())
    if isinstance(source.type, AnsiIntervalType | CalendarIntervalType):
        from firesteel.sql.builtins.intervals import interval_field

        if name and (value := interval_field(source, name)):
            return value
    elif name == "second":
        return call("seconds", OnNumbers(partial(modulo, divisor=MINUTE)), [local_time(source)], DecimalType(8, 6))
    elif name == "yearofweek":
        return apply("year", call("thursday", OnNumbers(calendar.thursdays), [coerced(source, DATE)], DATE))
    elif name == "dayofweek_iso":
        return apply("+", apply("weekday", source), literal(1, INTEGER))
    elif name:
        return apply(name, source)
    raise AnalysisException(f"[INVALID_EXTRACT_FIELD] A value of type {source.type._sql()} has no field {text!r}")


def _days_later(name: str, function: np.ufunc, start: Expr, days: Expr) -> Expr:
    expect(days, IntegralType | StringType | NullType, "a whole number of days")
    kernel = OnNumbers(lambda starts, counts: fitted(function(starts, counts), INTEGER))
    return call(name, kernel, [coerced(start, DATE), converted(days, INTEGER)], DATE)


builtin("date_add", "dateadd", shown="date_add({}, {})")(partial(_days_later, "date_add", np.add))
builtin("date_sub")(partial(_days_later, "date_sub", np.subtract))


@builtin("months_between")
def _months_between(end: Expr, start: Expr, is_rounded: Expr = TRUE) -> Expr:
    zone, args = session_zone(), [coerced(end, TIMESTAMP), coerced(start, TIMESTAMP), coerced(is_rounded, BOOLEAN)]
    return call("months_between", OnNumbers(partial(calendar.months_between, zone)), args, DOUBLE, detail=zone)


def _next_days(is_try: bool, column: Column, weekday: str) -> Column:
    for index, name in enumerate(_WEEKDAYS):
        if weekday.lower() in (name[:2], name[:3], name):
            days = numbers(column) + 1
            return of_numbers(days + modulo(index - calendar.weekdays(days), 7))
    if is_try:
        return NoneColumn(column.length)
    raise IllegalArgumentException(f"[ILLEGAL_DAY_OF_WEEK] {weekday!r} is no day of the week")


@builtin("next_day")
def _next_day(start: Expr, weekday: Expr) -> Expr:
    args, is_try = [coerced(start, DATE), coerced(weekday, STRING)], not is_ansi()
    return call("next_day", ByOption(partial(_next_days, is_try)), args, DATE, nullable=True, detail=is_try)


def _period_starts(column: Column, unit: str) -> Column:
    if (unit := _TRUNCATED_AS.get(unit.lower(), unit.lower())) not in ("week", *MONTHLY_UNITS):
        return NoneColumn(column.length)
    return of_numbers(calendar.period_starts(numbers(column), unit))


def _moment_starts(zone: str, column: Column, unit: str) -> Column:
    if (unit := _TRUNCATED_AS.get(unit.lower(), unit.lower())) not in FIXED_UNITS | MONTHLY_UNITS:
        return NoneColumn(column.length)
    return of_numbers(calendar.moment_starts(zone, numbers(column), unit))


scalar("trunc", [DATE, STRING], DATE, ByOption(_period_starts), nullable=True)


@builtin("date_trunc")
def _date_trunc(unit: Expr, value: Expr) -> Expr:
    zone, args = session_zone(), [coerced(value, TIMESTAMP), coerced(unit, STRING)]
    return call("date_trunc", ByOption(partial(_moment_starts, zone)), args, TIMESTAMP, nullable=True, detail=zone)


def _unit_of(unit: Expr) -> str:
    name = str(constant(unit, "The unit")).lower()
    if name not in (known := FIXED_UNITS | MONTHLY_UNITS):
        raise IllegalArgumentException(
            f"[INVALID_PARAMETER_VALUE.DATETIME_UNIT] {name!r} is none of {', '.join(known)}"
        )
    return name


@builtin("timestampadd")
def _timestampadd(unit: Expr, quantity: Expr, start: Expr) -> Expr:
    name, start = _unit_of(unit), moment(start)
    zone = zone_of(start)
    kernel = OnNumbers(partial(calendar.add_units, zone, name))
    return call("timestampadd", kernel, [start, coerced(quantity, LONG)], start.type, detail=(name, zone))


@builtin("timestampdiff")
def _timestampdiff(unit: Expr, start: Expr, end: Expr) -> Expr:
    kernel = OnNumbers(partial(calendar.whole_units, name := _unit_of(unit)))
    return call("timestampdiff", kernel, [local_time(start), local_time(end)], LONG, detail=name)
