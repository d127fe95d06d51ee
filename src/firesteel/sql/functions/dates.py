"""Dates, timestamps and intervals."""

from __future__ import annotations

from collections.abc import Callable

from firesteel.errors import NotSupportedYet, PySparkTypeError
from firesteel.sql.column import Column
from firesteel.sql.functions.calling import ColumnOrName, call, lit, optional, unary

__all__ = [
    "add_months", "convert_timezone", "curdate", "current_date", "current_timestamp", "current_timezone", "date_add",
    "date_diff", "date_format", "date_from_unix_date", "date_part", "date_sub", "date_trunc", "dateadd", "datediff",
    "datepart", "day", "dayname", "dayofmonth", "dayofweek", "dayofyear", "extract", "from_unixtime",
    "from_utc_timestamp", "hour", "last_day", "localtimestamp", "make_date", "make_dt_interval", "make_interval",
    "make_timestamp", "make_timestamp_ltz", "make_timestamp_ntz", "make_ym_interval", "minute", "month", "monthname",
    "months_between", "next_day", "now", "quarter", "second", "session_window", "time_bucket", "timestamp_add",
    "timestamp_diff", "timestamp_micros", "timestamp_millis", "timestamp_seconds", "to_date", "to_timestamp",
    "to_timestamp_ltz", "to_timestamp_ntz", "to_unix_timestamp", "to_utc_timestamp", "trunc", "try_make_interval",
    "try_make_timestamp", "try_make_timestamp_ltz", "try_make_timestamp_ntz", "try_to_date", "try_to_timestamp",
    "unix_date", "unix_micros", "unix_millis", "unix_seconds", "unix_timestamp", "weekday", "weekofyear", "window",
    "window_time", "year",
]  # fmt: skip

Count = ColumnOrName | int
Part = ColumnOrName | None

_USUAL_PATTERN = "yyyy-MM-dd HH:mm:ss"

year, quarter, month, day, hour, minute, second = map(
    unary, ["year", "quarter", "month", "day", "hour", "minute", "second"]
)
dayofmonth, dayofweek, dayofyear, weekday = map(unary, ["dayofmonth", "dayofweek", "dayofyear", "weekday"])
weekofyear, dayname, monthname, unix_date = map(unary, ["weekofyear", "dayname", "monthname", "unix_date"])
unix_seconds, unix_millis, unix_micros = map(unary, ["unix_seconds", "unix_millis", "unix_micros"])
timestamp_seconds, timestamp_millis = map(unary, ["timestamp_seconds", "timestamp_millis"])
timestamp_micros = unary("timestamp_micros")


def _of_nothing(name: str) -> Callable[[], Column]:
    return lambda: call(name)


def _of_field(name: str) -> Callable[[Column, ColumnOrName], Column]:
    return lambda field, source: call(name, field, source)


def _of_days(name: str) -> Callable[[ColumnOrName, Count], Column]:
    return lambda start, days: call(name, start, days)


def _of_ends(name: str) -> Callable[[ColumnOrName, ColumnOrName], Column]:
    return lambda end, start: call(name, end, start)


def _of_pattern(name: str) -> Callable[..., Column]:
    return lambda col, format=None: call(name, col, optional(format))


def _of_pattern_column(name: str) -> Callable[..., Column]:
    return lambda timestamp, format=None: call(name, timestamp, format)


def _of_zone(name: str) -> Callable[[ColumnOrName, Column | str], Column]:
    return lambda timestamp, tz: call(name, timestamp, lit(tz))


def _of_counts(name: str, *counts: Part) -> Column:
    return call(name, *[0 if count is None else count for count in counts])


def _making_interval(name: str) -> Callable[..., Column]:
    return lambda years=None, months=None, weeks=None, days=None, hours=None, mins=None, secs=None: _of_counts(
        name, years, months, weeks, days, hours, mins, secs
    )


def _making_timestamp(name: str) -> Callable[..., Column]:
    def function(
        years: Part = None,
        months: Part = None,
        days: Part = None,
        hours: Part = None,
        mins: Part = None,
        secs: Part = None,
        timezone: Part = None,
        date: Part = None,
        time: Part = None,
    ) -> Column:
        if date is not None or time is not None:
            raise NotSupportedYet(f"{name} with date= and time= needs the TIME type, which is not supported")
        if any(field is None for field in (years, months, days, hours, mins, secs)):
            raise PySparkTypeError(f"{name} needs years, months, days, hours, mins and secs")
        return call(name, years, months, days, hours, mins, secs, timezone)

    return function


curdate, current_date, current_timezone = map(_of_nothing, ["curdate", "current_date", "current_timezone"])
now, current_timestamp, localtimestamp = map(_of_nothing, ["now", "current_timestamp", "localtimestamp"])
extract, date_part, datepart = map(_of_field, ["extract", "date_part", "datepart"])
date_add, dateadd, date_sub = map(_of_days, ["date_add", "dateadd", "date_sub"])
datediff, date_diff = map(_of_ends, ["datediff", "date_diff"])
to_date, try_to_date, to_timestamp = map(_of_pattern, ["to_date", "try_to_date", "to_timestamp"])
to_timestamp_ltz, to_timestamp_ntz = map(_of_pattern_column, ["to_timestamp_ltz", "to_timestamp_ntz"])
to_unix_timestamp = _of_pattern_column("to_unix_timestamp")
from_utc_timestamp, to_utc_timestamp = map(_of_zone, ["from_utc_timestamp", "to_utc_timestamp"])
make_interval, try_make_interval = map(_making_interval, ["make_interval", "try_make_interval"])
make_timestamp, try_make_timestamp = map(_making_timestamp, ["make_timestamp", "try_make_timestamp"])
make_timestamp_ltz, try_make_timestamp_ltz = map(_making_timestamp, ["make_timestamp_ltz", "try_make_timestamp_ltz"])
make_timestamp_ntz, try_make_timestamp_ntz = map(_making_timestamp, ["make_timestamp_ntz", "try_make_timestamp_ntz"])


def try_to_timestamp(col: ColumnOrName, format: Part = None) -> Column:
    return call("try_to_timestamp", col, format)


def date_format(date: ColumnOrName, format: str) -> Column:
    return call("date_format", date, lit(format))


def from_unixtime(timestamp: ColumnOrName, format: str = _USUAL_PATTERN) -> Column:
    return call("from_unixtime", timestamp, lit(format))


def unix_timestamp(timestamp: Part = None, format: str = _USUAL_PATTERN) -> Column:
    return call("unix_timestamp", current_timestamp() if timestamp is None else timestamp, lit(format))


def date_from_unix_date(days: ColumnOrName) -> Column:
    return call("date_from_unix_date", days)


def make_date(year: ColumnOrName, month: ColumnOrName, day: ColumnOrName) -> Column:
    return call("make_date", year, month, day)


def make_dt_interval(days: Part = None, hours: Part = None, mins: Part = None, secs: Part = None) -> Column:
    return _of_counts("make_dt_interval", days, hours, mins, secs)


def make_ym_interval(years: Part = None, months: Part = None) -> Column:
    return _of_counts("make_ym_interval", years, months)


def add_months(start: ColumnOrName, months: Count) -> Column:
    return call("add_months", start, months)


def months_between(date1: ColumnOrName, date2: ColumnOrName, roundOff: bool = True) -> Column:
    return call("months_between", date1, date2, roundOff)


def last_day(date: ColumnOrName) -> Column:
    return call("last_day", date)


def next_day(date: ColumnOrName, dayOfWeek: str) -> Column:
    return call("next_day", date, lit(dayOfWeek))


def trunc(date: ColumnOrName, format: str) -> Column:
    return call("trunc", date, lit(format))


def date_trunc(format: str, timestamp: ColumnOrName) -> Column:
    return call("date_trunc", lit(format), timestamp)


def timestamp_add(unit: str, quantity: ColumnOrName, ts: ColumnOrName) -> Column:
    return call("timestampadd", lit(unit), quantity, ts)


def timestamp_diff(unit: str, start: ColumnOrName, end: ColumnOrName) -> Column:
    return call("timestampdiff", lit(unit), start, end)


def convert_timezone(sourceTz: Column | None, targetTz: Column, sourceTs: ColumnOrName) -> Column:
    return call("convert_timezone", current_timezone() if sourceTz is None else sourceTz, targetTz, sourceTs)


def window(
    timeColumn: ColumnOrName, windowDuration: str, slideDuration: str | None = None, startTime: str | None = None
) -> Column:
    return call("window", timeColumn, lit(windowDuration), lit(slideDuration or windowDuration), optional(startTime))


def session_window(timeColumn: ColumnOrName, gapDuration: Column | str) -> Column:
    return call("session_window", timeColumn, lit(gapDuration))


def window_time(windowColumn: ColumnOrName) -> Column:
    return call("window_time", windowColumn)


def time_bucket(bucket_size: Column, ts: ColumnOrName, origin: Column | None = None) -> Column:
    return call("time_bucket", bucket_size, ts, origin)
