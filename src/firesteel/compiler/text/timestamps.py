"""Dates and times to and from text, and the `time` and `calendar` modules."""

from __future__ import annotations

import calendar
import locale
import math
import re
import time
from collections.abc import Callable
from datetime import date, datetime
from functools import partial
from typing import Any

from firesteel._ext import dates
from firesteel.compiler.dispatch import builtin, call_method, get_item, integer, number
from firesteel.compiler.ir import I64, Reg
from firesteel.compiler.tables import attribute, function, method
from firesteel.compiler.text import views
from firesteel.compiler.text.foreign import call_python
from firesteel.compiler.text.moments import (
    DATES,
    DAY,
    EPOCH,
    NAIVE,
    SECOND,
    Moment,
    ask,
    field_of,
    from_python,
    from_utc,
)
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import NONE, Const, Number, Static, Text, Tuple, Unsupported, Value


def _is_in_english() -> bool:
    return locale.setlocale(locale.LC_TIME) in ("C", "C.UTF-8")


def _has_only(layout: Value, directives: str) -> bool:
    """Whether a layout is constant, and has no other directives."""
    if not isinstance(layout.known, str) or not re.fullmatch(f"(?:%[{directives}]|[ -$&-~])*", layout.known):
        return False
    return _is_in_english() or not re.search("%[aAbBp]", layout.known)


def _parse(t: Trace, symbol: str, kind: type, otherwise: Callable[[], Value], *operands: Reg) -> Value:
    zone = t.slot(NAIVE)
    ticks = t.native(symbol, I64, *operands, zone.address)
    return t.choose(ticks >= 0, lambda: Moment(ticks, kind, zone.get()), otherwise)


@function(datetime.strptime)
def _strptime(t: Trace, text: Value, layout: Value, /) -> Value:
    in_python = partial(from_python, t, datetime.strptime, datetime, text, layout)
    if text.kind is not str or layout.kind is not str or not (_is_in_english() or _has_only(layout, "YymdHIMSfz")):
        return in_python()

    def refused() -> Value:
        t.raise_if(t.native("dates.is_misfit", I64, *text.parts, *layout.parts, pure=True).ne(0), ValueError)
        return in_python()

    natively = partial(_parse, t, "dates.parse_moment", datetime, refused, *text.parts, *layout.parts)
    return t.choose(_can_parse(t, layout), natively, in_python)


def _can_parse(t: Trace, layout: Value) -> Reg:
    if isinstance(layout.known, str):
        return t.reg(dates.parses(layout.known.encode()))
    return t.native("dates.can_parse", I64, *layout.parts, pure=True).ne(0)


def _from_iso(kind: Any, t: Trace, text: Value, /) -> Value:
    in_python = partial(from_python, t, kind.fromisoformat, kind, text)
    if not isinstance(text, Text) or text.kind is not str:
        return in_python()
    size = text.size if kind is datetime else t.select(text.size.eq(10), text.size, 0)
    return _parse(t, "dates.parse_iso", kind, in_python, text.data, size)


function(datetime.fromisoformat)(partial(_from_iso, datetime))
function(date.fromisoformat)(partial(_from_iso, date))


@method(DATES, "strftime", "__format__")
def _strftime(t: Trace, moment: Moment, layout: Value, /) -> Value:
    if not _has_only(layout, "YymdHIMSfbBaApjwUW"):
        t.guard(layout.parts[-1] > 0 if isinstance(layout, Text) else t.reg(False))  # format(x, "") is str(x)
        return ask(t, moment.kind.strftime, str, moment, layout)  # type: ignore[attr-defined]
    return views.made(t, "dates.print_moment", moment.ticks, *layout.parts)


def _iso(separator: str, t: Trace, moment: Moment) -> Value:
    def printed(layout: str) -> Value:
        return _strftime(t, moment, views.literal(t, layout))

    if moment.kind is date:
        return printed("%Y-%m-%d")
    whole = f"%Y-%m-%d{separator}%H:%M:%S"
    is_plain = field_of("microsecond", t, moment).eq(0) & moment.zone.eq(NAIVE)
    return t.choose(
        is_plain, lambda: printed(whole), lambda: ask(t, datetime.isoformat, str, moment, t.constant(separator))
    )


method(DATES, "isoformat")(partial(_iso, "T"))
method(DATES, "__str__")(partial(_iso, " "))


class Fields(Static):
    """A struct_time or an IsoCalendarDate, whose `fields` can be read. The first also has a `moment`."""

    def __init__(self, fields: dict[str, Callable[[], Reg]], moment: Moment | None = None) -> None:
        self.kind, self.fields, self.moment = Fields, fields, moment


@attribute(Fields, "__getattr__")
def _named_field(t: Trace, owner: Fields, name: str) -> Reg:
    if name not in owner.fields:
        raise Unsupported(f"the field {name}")
    return owner.fields[name]()


@method(Fields, "__getitem__")
def _numbered_field(t: Trace, owner: Fields, key: Value) -> Value:
    values = Tuple([Number(field()) for field in owner.fields.values()])
    if owner.moment is not None and not (key.kind is int and key.known in range(len(values.items))):
        raise Unsupported("this part of a struct_time")
    return get_item(t, values, key)


@method(Fields, "__iter__")
def _all_fields(t: Trace, owner: Fields) -> Value:
    return call_method(t, _numbered_field(t, owner, Tuple([NONE] * 3, slice)), "__iter__")


def _day_of_year(t: Trace, moment: Moment) -> Reg:
    return (moment.ticks - t.native("dates.day_start", I64, field_of("year", t, moment), 1, 1, pure=True)) / DAY + 1


def _weekday(t: Trace, moment: Moment) -> Reg:
    return number(call_method(t, moment, "weekday"))


@method(DATES, "isocalendar")
def _iso_calendar(t: Trace, moment: Moment, /) -> Fields:
    weekday = _weekday(t, moment)
    thursday = Moment(moment.ticks - (weekday - 3) * DAY, date)  # a week belongs to the year that its Thursday is in
    year, week = field_of("year", t, thursday), (_day_of_year(t, thursday) + 6) / 7
    return Fields({"year": lambda: year, "week": lambda: week, "weekday": lambda: weekday + 1})


@method(DATES, "timetuple")
def _time_tuple(t: Trace, moment: Moment, /) -> Fields:
    names = {"year": "year", "mon": "month", "mday": "day", "hour": "hour", "min": "minute", "sec": "second"}
    fields = {f"tm_{short}": partial(field_of, name, t, moment) for short, name in names.items()}
    return Fields(
        {**fields, "tm_wday": partial(_weekday, t, moment), "tm_yday": partial(_day_of_year, t, moment)}, moment
    )


def _moment_of(fields: Value) -> Moment:
    if not isinstance(fields, Fields) or fields.moment is None:
        raise Unsupported("a time that isn't a struct_time")
    return fields.moment


@function(time.strptime)
def _parse_time(t: Trace, text: Value, layout: Value, /) -> Fields:
    # Replaying all else spares leap seconds, and weekdays that contradict their dates, which only `time` keeps.
    if text.kind is not str or not _has_only(layout, "YymdHIMSbBp") or not _can_parse(t, layout).literal:
        raise Unsupported("time.strptime() with this layout")
    ticks = t.native("dates.parse_moment", I64, *text.parts, *layout.parts, t.stack(8))
    t.guard(ticks >= 0)
    return _time_tuple(t, Moment(ticks, datetime))


@function(time.gmtime)
def _utc_time(t: Trace, seconds: Value, /) -> Fields:
    whole = integer(t, builtin(t, math.floor, seconds))
    return _time_tuple(t, Moment(from_utc(t, Number(whole)).ticks, datetime, t.reg(0)))


@function(time.strftime)
def _print_time(t: Trace, layout: Value, fields: Value, /) -> Value:
    if not _has_only(layout, "YymdHIMSbBaApjwUW"):
        raise Unsupported("time.strftime() with this layout")
    return _strftime(t, _moment_of(fields), layout)


@function(time.mktime)
def _local_seconds(t: Trace, fields: Value, /) -> Value:
    t.guard(_moment_of(fields).zone.eq(NAIVE))
    return ask(t, lambda moment: time.mktime(moment.timetuple()), float, _moment_of(fields))


function(calendar.timegm)(lambda t, fields, /: _moment_of(fields).ticks / SECOND - EPOCH // SECOND)


@method((type(calendar.day_name), type(calendar.month_name)), "__getitem__")
def _calendar_name(t: Trace, names: Const, index: Value) -> Value:
    return get_item(t, t.constant(tuple(names.known)), Number(integer(t, index)))


def _read_clock(clock: Callable[[], Any], kind: type, t: Trace) -> Value:
    """A row that is replayed reads the clock again, which nobody can tell."""
    t.impurities += 1
    return call_python(t, clock, float) if kind is float else from_python(t, clock, kind)


_CLOCKS: dict[Callable[[], Any], type] = {datetime.now: datetime, datetime.today: datetime, date.today: date}
_CLOCKS |= dict.fromkeys([time.time, time.perf_counter, time.monotonic, time.process_time], float)
for _clock, _kind in _CLOCKS.items():
    function(_clock)(partial(_read_clock, _clock, _kind))
