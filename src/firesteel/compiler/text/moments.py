"""Datetimes, dates and timedeltas, held as counts of microseconds as in ext/dates.pxd."""

from __future__ import annotations

import builtins
import struct
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, date, datetime, time, timedelta, timezone
from functools import partial
from typing import Any

from firesteel import columns
from firesteel.columns.moments import KINDS, NAIVE, NAMES, zoned
from firesteel.compiler.captures import Path
from firesteel.compiler.dispatch import binary, integer, number
from firesteel.compiler.ir import F64, I64, Reg
from firesteel.compiler.library.arithmetic import checked, magnitude
from firesteel.compiler.readers import STRUCTS, Reader
from firesteel.compiler.tables import attribute, captured, function, method, operator
from firesteel.compiler.text.foreign import call_python
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import NONE, NoneType, Number, Type, Unsupported, Value
from firesteel.compiler.writers import WRITERS, Finish, Output

SECOND = 10**6
MINUTE, HOUR, DAY = 60 * SECOND, 3600 * SECOND, 86400 * SECOND
EPOCH = date(1970, 1, 1).toordinal() * DAY  # days count as in `toordinal`
END = (date.max.toordinal() + 1) * DAY

DATES = (datetime, date)
_MICROSECOND = timedelta(microseconds=1)
_UNITS = {"days": DAY, "seconds": SECOND, "microseconds": 1, "milliseconds": 1000, "minutes": MINUTE, "hours": HOUR}
_UNITS["weeks"] = 7 * DAY
_CLOCK = {"hour": (HOUR, 24), "minute": (MINUTE, 60), "second": (SECOND, 60), "microsecond": (1, SECOND)}
_CALENDAR = {"year": (9, 2**14 - 1), "month": (5, 15), "day": (0, 31)}  # shifts and masks, for dates.day_of


class MomentType(Type):
    layout = (I64, I64)

    def __init__(self, kind: type) -> None:
        self.key = self.shape = self.kind = kind

    def build(self, t: Trace, parts: Iterator[Reg]) -> Moment:
        return Moment(next(parts), self.kind, next(parts))


class Moment(Value):
    def __init__(self, ticks: Reg, kind: builtins.type, zone: Reg | None = None) -> None:
        self.ticks, self.kind = ticks, kind
        self.zone = ticks.code.reg(NAIVE) if zone is None or kind is not datetime else zone

    @property
    def type(self) -> MomentType:
        return MomentType(self.kind)

    @property
    def parts(self) -> Sequence[Reg]:
        return self.ticks, self.zone


def _ticks(value: Any) -> int:
    if type(value) is datetime:
        value = value.replace(tzinfo=None)
    return int((value if type(value) is timedelta else value - type(value).min + timedelta(1)) // _MICROSECOND)


def _zone(value: Any) -> int | None:
    """None for a datetime that a Moment can't hold."""
    zone = getattr(value, "tzinfo", None)
    if zone is None:
        return None if getattr(value, "fold", 0) else NAIVE
    if type(zone) is not timezone or value.fold or len(zone.__reduce__()[1]) > 1:  # the last is for one with a name
        return None
    return None if (offset := _ticks(zone.utcoffset(None))) % MINUTE else offset


def rebuilt(kind: type, ticks: int, zone: int) -> Any:
    moment = datetime.min + (ticks - DAY) * _MICROSECOND
    return moment.date() if kind is date else zoned(moment, zone)


def _moment(t: Trace, ticks: Reg, kind: type, zone: Reg | None = None) -> Moment:
    t.guard((ticks + END).below(2 * END) if kind is timedelta else (ticks - DAY).below(END - DAY))
    return Moment(ticks, kind, zone)


@captured(*DATES, timedelta)
def _capture(t: Trace, value: Any, path: Path) -> Value:
    if (zone := _zone(value)) is None or abs(_ticks(value)) >= END:
        raise Unsupported(f"the captured {value!r}")
    return Moment(t.argument(I64, _ticks(value)), type(value), t.reg(zone))


@captured(time)
def _capture_time(t: Trace, value: time, path: Path) -> Value:
    if value.tzinfo is not None or value.fold:
        raise Unsupported(f"the captured {value!r}")
    return Moment(t.argument(I64, _ticks(datetime.combine(date.min, value))), time)


def _write(t: Trace, output: Output, value: Moment, row: Reg) -> Finish:
    if value.kind is time:
        raise Unsupported("a result that is a time of day")
    written = output.numbers(value.ticks if value.kind is timedelta else value.ticks - EPOCH, row)
    zones = output.numbers(value.zone, row)

    def finish() -> columns.Column:
        fields = [columns.NumberColumn(columns.INT, field()) for field in (written, zones)]
        return columns.StructColumn(fields, output.room.used, value.kind, NAMES)

    return finish


def _read(t: Trace, reader: Reader, fields: list[Value]) -> Value:
    assert isinstance(reader.type, columns.Struct)
    kind, (ticks, zone) = reader.type.kind, map(number, fields)
    return Moment(ticks if kind is timedelta else ticks + EPOCH, kind, zone)


STRUCTS.update(dict.fromkeys(KINDS, _read))
WRITERS[Moment] = _write


def _floor(t: Trace, ticks: Reg, unit: int) -> Reg:
    return t.select(ticks < 0, (ticks - (unit - 1)) / unit, ticks / unit)


def remainder(t: Trace, ticks: Reg, unit: int) -> Reg:
    return ticks - _floor(t, ticks, unit) * unit


def _time_of_day(t: Trace, ticks: Reg) -> Moment:
    """It is held as that time on the calendar's first day."""
    return Moment(remainder(t, ticks, DAY) + DAY, time)


def field_of(name: str, t: Trace, moment: Moment) -> Reg:
    if name in _CLOCK:
        unit, count = _CLOCK[name]
        return remainder(t, moment.ticks / unit, count)
    shift, mask = _CALENDAR[name]
    return (t.native("dates.day_of", I64, moment.ticks, pure=True) >> shift) & mask


for _name in (*_CALENDAR, *_CLOCK):
    attribute(DATES if _name in _CALENDAR else (datetime, time), _name)(partial(field_of, _name))
method(DATES, "toordinal")(lambda t, moment: moment.ticks / DAY)
method(DATES, "weekday")(lambda t, moment: remainder(t, moment.ticks / DAY + 6, 7))
method(DATES, "isoweekday")(lambda t, moment: remainder(t, moment.ticks / DAY + 6, 7) + 1)
method(DATES, "__bool__")(lambda t, moment: t.reg(True))
method(datetime, "date")(lambda t, moment: Moment(moment.ticks / DAY * DAY, date))
method(datetime, "time")(lambda t, moment: _time_of_day(t, moment.ticks))
method(timedelta, "__bool__")(lambda t, span: span.ticks.ne(0))
method(timedelta, "__neg__")(lambda t, span: Moment(-span.ticks, timedelta))
method(timedelta, "__abs__")(lambda t, span: Moment(t.most(span.ticks, -span.ticks), timedelta))
method(timedelta, "total_seconds")(lambda t, span: binary(t, "/", Number(span.ticks), t.constant(SECOND)))
attribute(timedelta, "days")(lambda t, span: _floor(t, span.ticks, DAY))
attribute(timedelta, "seconds")(lambda t, span: remainder(t, span.ticks, DAY) / SECOND)
attribute(timedelta, "microseconds")(lambda t, span: remainder(t, span.ticks, SECOND))


def ask(t: Trace, callee: Callable[..., Any], result: type, moment: Moment, *arguments: Value) -> Value:
    """Has CPython call a method."""

    def asked(ticks: int, zone: int, *rest: Any) -> Any:
        return callee(rebuilt(moment.kind, ticks, zone), *rest)

    return call_python(t, asked, result, *map(Number, moment.parts), *arguments)


@method(datetime, "timestamp")
def _timestamp(t: Trace, moment: Moment, /) -> Value:
    def seconds() -> Value:
        return binary(t, "/", Number(moment.ticks - moment.zone - EPOCH), t.constant(SECOND))

    return t.choose(moment.zone.eq(NAIVE), lambda: ask(t, datetime.timestamp, float, moment), seconds)


# Making one


def _from_fields(kind: type, t: Trace, *arguments: Value, **keywords: Value) -> Moment:
    names = [*_CALENDAR, *(_CLOCK if kind is datetime else ())]
    zone = _given_zone(t, keywords.pop("tzinfo")) if kind is datetime and "tzinfo" in keywords else None
    given = dict(zip(names, arguments, strict=False)) | keywords
    if len(given) != len(arguments) + len(keywords) or not set(_CALENDAR) <= set(given) <= set(names):
        raise Unsupported(f"{kind.__name__}() with these arguments")
    fields = {name: integer(t, value) for name, value in given.items()}
    for field in fields.values():
        t.guard((field + 2**30).below(2**31))
    ticks = t.native("dates.day_start", I64, *[fields.pop(name) for name in _CALENDAR], pure=True)
    is_valid = ticks >= 0
    for name, field in fields.items():
        is_valid &= field.below(_CLOCK[name][1])
        ticks += field * _CLOCK[name][0]
    t.raise_if(~is_valid, ValueError)
    return Moment(ticks, kind, zone)


function(datetime)(partial(_from_fields, datetime))
function(date)(partial(_from_fields, date))


@function(time)
def _time(t: Trace, *arguments: Value, **keywords: Value) -> Moment:
    if "tzinfo" in keywords:
        raise Unsupported("a time of day in a zone")
    return _time_of_day(t, _from_fields(datetime, t, *[t.constant(1)] * 3, *arguments, **keywords).ticks)


@function(datetime.combine)
def _combine(t: Trace, day: Value, clock: Value, /) -> Moment:
    if day.kind not in DATES or clock.kind is not time:
        raise Unsupported("combine() with these arguments")
    return Moment(day.parts[0] / DAY * DAY + clock.parts[0] - DAY, datetime)


@method(DATES, "replace")
def _replace(t: Trace, moment: Moment, /, **changes: Value) -> Moment:
    names = [*_CALENDAR, *(_CLOCK if moment.kind is datetime else ())]
    changed = _from_fields(moment.kind, t, **{name: Number(field_of(name, t, moment)) for name in names} | changes)
    return changed if "tzinfo" in changes else Moment(changed.ticks, moment.kind, moment.zone)


def _given_zone(t: Trace, zone: Value) -> Reg:
    if zone.known is not None and zone.known is not UTC:
        raise Unsupported("a time zone other than UTC")
    return t.reg(NAIVE if zone.known is None else 0)


@function(timedelta)
def _span(t: Trace, *arguments: Value, **keywords: Value) -> Moment:
    given = dict(zip(_UNITS, arguments, strict=False)) | keywords
    if any(value.kind is float for value in given.values()):
        return from_python(t, timedelta, timedelta, *arguments, **keywords)
    if len(given) != len(arguments) + len(keywords) or any(
        n not in _UNITS or v.kind is not int for n, v in given.items()
    ):
        raise Unsupported("timedelta() with these arguments")
    ticks = t.reg(0)
    for name, value in given.items():
        limit = END // _UNITS[name]
        t.guard((number(value) + limit).below(2 * limit))
        ticks += number(value) * _UNITS[name]
    return _moment(t, ticks, timedelta)


def from_python(t: Trace, callee: Callable[..., Any], kind: type, /, *arguments: Value, **keywords: Value) -> Moment:
    """Has CPython make one."""

    def packed(*given: Any, **named: Any) -> bytes | None:
        zone = _zone(made := callee(*given, **named))
        return None if zone is None or abs(_ticks(made)) >= END else struct.pack("qq", _ticks(made), zone)

    parts = call_python(t, packed, bytes, *arguments, **keywords).parts[0]
    return Moment(parts.load(), kind, parts.load(I64, 1))


function(date.fromtimestamp)(lambda t, seconds, /: from_python(t, date.fromtimestamp, date, seconds))


@function(datetime.fromtimestamp)
def _from_timestamp(t: Trace, timestamp: Value, tz: Value = NONE) -> Moment:
    if tz is NONE:
        return from_python(t, datetime.fromtimestamp, datetime, timestamp)
    return Moment(from_utc(t, timestamp).ticks, datetime, _given_zone(t, tz))


@function(datetime.utcfromtimestamp)
def from_utc(t: Trace, seconds: Value, /) -> Moment:
    if seconds.kind is float:
        t.guard(magnitude(t, number(seconds)) < 2.0**40)
        whole = t.native("llvm.trunc.f64", F64, number(seconds))
        fraction = t.native("llvm.rint.f64", F64, (number(seconds) - whole) * float(SECOND))
        return _moment(t, whole.to(I64) * SECOND + fraction.to(I64) + EPOCH, datetime)
    t.guard((integer(t, seconds) + 2**40).below(2**41))
    return _moment(t, integer(t, seconds) * SECOND + EPOCH, datetime)


# Arithmetic


def _distance(t: Trace, left: Moment, right: Moment) -> Reg:
    t.guard(left.zone.eq(NAIVE).eq(right.zone.eq(NAIVE)))
    return (left.ticks - left.zone) - (right.ticks - right.zone)


def _compare(t: Trace, symbol: str, left: Moment, right: Moment) -> Value:
    return binary(t, symbol, Number(_distance(t, left, right)), t.constant(0))


def _shift(t: Trace, symbol: str, left: Moment, right: Moment) -> Moment:
    if left.kind is timedelta and right.kind is not timedelta:
        left, right = right, left
    step = _floor(t, right.ticks, DAY) * DAY if left.kind is date else right.ticks
    return _moment(t, left.ticks + step if symbol == "+" else left.ticks - step, left.kind, left.zone)


for _kind in (*DATES, timedelta):
    operator("== < <= > >=", _kind, _kind)(_compare)
    operator("-", _kind, _kind)(lambda t, _, left, right: _moment(t, _distance(t, left, right), timedelta))
operator("== < <= > >=", time, time)(_compare)
operator("+ -", (*DATES, timedelta), timedelta)(_shift)
operator("+", timedelta, DATES)(_shift)
operator("/ //", timedelta, timedelta)(lambda t, symbol, a, b: binary(t, symbol, Number(a.ticks), Number(b.ticks)))
operator("==", KINDS, (NoneType, str))(lambda t, *_: t.reg(False))
operator("==", (NoneType, str), KINDS)(lambda t, *_: t.reg(False))


@operator("*", timedelta, int)
@operator("*", int, timedelta)
def _multiple(t: Trace, symbol: str, left: Value, right: Value) -> Moment:
    return _moment(t, checked(t, "mul", left.parts[0], right.parts[0]), timedelta)


@function(date.fromordinal)
def _from_ordinal(t: Trace, day: Value, /) -> Moment:
    return _moment(t, checked(t, "mul", integer(t, day), DAY), date)
