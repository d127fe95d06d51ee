"""Naive datetimes, dates and timedeltas, each held as a count of microseconds."""

from __future__ import annotations

import builtins
import locale
import re
from collections.abc import Callable, Iterator, Sequence
from datetime import date, datetime, timedelta
from functools import partial
from typing import Any

from firesteel import columns
from firesteel.compiler.dispatch import binary, integer, number
from firesteel.compiler.ir import I64, Reg
from firesteel.compiler.tables import attribute, captured, function, method, operator
from firesteel.compiler.text import views
from firesteel.compiler.text.foreign import call_python
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import Number, Text, Type, Unsupported, Value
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
    layout = (I64,)

    def __init__(self, kind: type) -> None:
        self.key = self.shape = self.kind = kind

    def build(self, t: Trace, parts: Iterator[Reg]) -> Moment:
        return Moment(next(parts), self.kind)


class Moment(Value):
    def __init__(self, ticks: Reg, kind: builtins.type = datetime) -> None:
        self.ticks, self.kind = ticks, kind

    @property
    def type(self) -> MomentType:
        return MomentType(self.kind)

    @property
    def parts(self) -> Sequence[Reg]:
        return (self.ticks,)


def _ticks(value: Any) -> int:
    return int((value if type(value) is timedelta else value - type(value).min + timedelta(1)) // _MICROSECOND)


def _datetime(ticks: int) -> datetime:
    return datetime.min + (ticks - DAY) * _MICROSECOND


def _moment(t: Trace, ticks: Reg, kind: type) -> Moment:
    t.guard((ticks + END).below(2 * END) if kind is timedelta else (ticks - DAY).below(END - DAY))
    return Moment(ticks, kind)


@captured(*DATES, timedelta)
def _capture(t: Trace, value: Any, path: tuple[Any, ...]) -> Value:
    if getattr(value, "tzinfo", None) or getattr(value, "fold", 0) or abs(_ticks(value)) >= END:
        raise Unsupported(f"the captured {value!r}")
    return Moment(t.argument(I64, _ticks(value)), type(value))


def _write(t: Trace, output: Output, value: Moment, row: Reg) -> Finish:
    written = output.numbers(value.ticks if value.kind is timedelta else value.ticks - EPOCH, row)

    def finish() -> columns.Column:
        ticks = written().view("timedelta64[us]" if value.kind is timedelta else "datetime64[us]")
        return columns.from_list((ticks.astype("datetime64[D]") if value.kind is date else ticks).tolist())

    return finish


WRITERS[Moment] = _write


def _floor(t: Trace, ticks: Reg, unit: int) -> Reg:
    return t.select(ticks < 0, (ticks - (unit - 1)) / unit, ticks / unit)


def _remainder(t: Trace, ticks: Reg, unit: int) -> Reg:
    return ticks - _floor(t, ticks, unit) * unit


def _field(name: str, t: Trace, moment: Moment) -> Reg:
    if name in _CLOCK:
        unit, count = _CLOCK[name]
        return _remainder(t, moment.ticks / unit, count)
    shift, mask = _CALENDAR[name]
    return (t.native("dates.day_of", I64, moment.ticks, pure=True) >> shift) & mask


for _name in (*_CALENDAR, *_CLOCK):
    attribute(DATES if _name in _CALENDAR else datetime, _name)(partial(_field, _name))
method(DATES, "toordinal")(lambda t, moment: moment.ticks / DAY)
method(DATES, "weekday")(lambda t, moment: _remainder(t, moment.ticks / DAY + 6, 7))
method(DATES, "isoweekday")(lambda t, moment: _remainder(t, moment.ticks / DAY + 6, 7) + 1)
method(DATES, "__bool__")(lambda t, moment: t.reg(True))
method(datetime, "date")(lambda t, moment: Moment(moment.ticks / DAY * DAY, date))
method(datetime, "timestamp")(lambda t, moment: _ask(t, datetime.timestamp, float, moment))
method(timedelta, "__bool__")(lambda t, span: span.ticks.ne(0))
method(timedelta, "__neg__")(lambda t, span: Moment(-span.ticks, timedelta))
method(timedelta, "__abs__")(lambda t, span: Moment(t.most(span.ticks, -span.ticks), timedelta))
method(timedelta, "total_seconds")(lambda t, span: binary(t, "/", Number(span.ticks), t.constant(SECOND)))
attribute(timedelta, "days")(lambda t, span: _floor(t, span.ticks, DAY))
attribute(timedelta, "seconds")(lambda t, span: _remainder(t, span.ticks, DAY) / SECOND)
attribute(timedelta, "microseconds")(lambda t, span: _remainder(t, span.ticks, SECOND))


def _ask(t: Trace, callee: Callable[..., Any], result: type, moment: Moment, *arguments: Value) -> Value:
    """Has CPython call a method."""
    rebuild = _datetime if moment.kind is datetime else lambda ticks: _datetime(ticks).date()
    return call_python(t, lambda ticks, *rest: callee(rebuild(ticks), *rest), result, Number(moment.ticks), *arguments)


# Making one


def _from_fields(kind: type, t: Trace, *arguments: Value, **keywords: Value) -> Moment:
    names = [*_CALENDAR, *(_CLOCK if kind is datetime else ())]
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
    return Moment(ticks, kind)


function(datetime)(partial(_from_fields, datetime))
function(date)(partial(_from_fields, date))


@method(DATES, "replace")
def _replace(t: Trace, moment: Moment, /, **changes: Value) -> Moment:
    names = [*_CALENDAR, *(_CLOCK if moment.kind is datetime else ())]
    return _from_fields(moment.kind, t, **{name: Number(_field(name, t, moment)) for name in names} | changes)


@function(timedelta)
def _span(t: Trace, *arguments: Value, **keywords: Value) -> Moment:
    given = dict(zip(_UNITS, arguments, strict=False)) | keywords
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


def _from_python(t: Trace, callee: Callable[..., Any], kind: type, *arguments: Value) -> Moment:
    """Has CPython make one. A datetime with a zone, or in a repeated hour, replays."""

    def ticks(*given: Any) -> int | None:
        made = callee(*given)
        return None if getattr(made, "tzinfo", None) or getattr(made, "fold", 0) else _ticks(made)

    return Moment(number(call_python(t, ticks, int, *arguments)), kind)


function(datetime.fromtimestamp)(lambda t, seconds: _from_python(t, datetime.fromtimestamp, datetime, seconds))
function(date.fromtimestamp)(lambda t, seconds: _from_python(t, date.fromtimestamp, date, seconds))


@function(datetime.utcfromtimestamp)
def _from_utc(t: Trace, seconds: Value, /) -> Moment:
    if seconds.kind is not int:
        return _from_python(t, datetime.utcfromtimestamp, datetime, seconds)
    t.guard((number(seconds) + 2**40).below(2**41))
    return _moment(t, number(seconds) * SECOND + EPOCH, datetime)


# Text


def _directives(layout: Value, allowed: str) -> list[str] | None:
    """The directives of a layout, if ext/dates.pyx knows them all."""
    if not isinstance(layout.known, str) or not re.fullmatch(f"(?:%[{allowed}]|[ -$&-~])*", layout.known):
        return None
    found = re.findall("%(.)", layout.known)
    return None if set(found) & set("aAbBp") and locale.setlocale(locale.LC_TIME) != "C" else found


def _parse(t: Trace, text: Value, layout: Value, otherwise: Callable[[], Value], kind: type = datetime) -> Value:
    ticks = t.native("dates.parse_moment", I64, *text.parts, *layout.parts, pure=True)
    return t.choose(ticks >= 0, lambda: Moment(ticks, kind), otherwise)


@function(datetime.strptime)
def _strptime(t: Trace, text: Value, layout: Value, /) -> Value:
    if isinstance(layout.known, str) and "%z" in layout.known:
        return call_python(t, datetime.strptime, datetime, text, layout)
    in_python = partial(_from_python, t, datetime.strptime, datetime, text, layout)
    found = _directives(layout, "YymdHIMSfbBaAp")
    if text.kind is not str or found is None:
        return in_python()
    # Where two directives set one field, strptime has rules of its own.
    fields = [{"y": "Y", "b": "m", "B": "m", "I": "H"}.get(directive, directive) for directive in found]
    return _parse(t, text, layout, in_python) if len(set(fields)) == len(fields) else in_python()


def _from_iso(kind: Any, t: Trace, text: Value, /) -> Value:
    in_python = partial(_from_python, t, kind.fromisoformat, kind, text)
    if not isinstance(text, Text) or text.kind is not str:
        return in_python()
    # At full length every field has all its digits.
    spaced = (text.data + 10).load("i8").eq(ord(" "))
    layouts = ["%Y-%m-%d", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S"]
    which = t.select(text.size.eq(19) & (kind is datetime), spaced.to(I64) + 1, 0)
    layout = t.cases(which, [partial(views.literal, t, layout) for layout in layouts])
    return t.choose(text.size.eq(10) | (which > 0), lambda: _parse(t, text, layout, in_python, kind), in_python)


function(datetime.fromisoformat)(partial(_from_iso, datetime))
function(date.fromisoformat)(partial(_from_iso, date))


@method(DATES, "strftime", "__format__")
def _strftime(t: Trace, moment: Moment, layout: Value, /) -> Value:
    if _directives(layout, "YymdHIMSfbBaApjw") is None:
        t.guard(layout.parts[-1] > 0 if isinstance(layout, Text) else t.reg(False))  # format(x, "") is str(x)
        return _ask(t, moment.kind.strftime, str, moment, layout)  # type: ignore[attr-defined]
    return views.made(t, "dates.print_moment", moment.ticks, *layout.parts)


def _iso(separator: str, t: Trace, moment: Moment) -> Value:
    def printed(layout: str) -> Value:
        return _strftime(t, moment, views.literal(t, layout))

    if moment.kind is date:
        return printed("%Y-%m-%d")
    whole = f"%Y-%m-%d{separator}%H:%M:%S"
    return t.choose(_field("microsecond", t, moment).eq(0), lambda: printed(whole), lambda: printed(whole + ".%f"))


method(DATES, "isoformat")(partial(_iso, "T"))
method(DATES, "__str__")(partial(_iso, " "))


# Arithmetic


def _on_ticks(t: Trace, symbol: str, left: Moment, right: Moment) -> Value:
    return binary(t, symbol, Number(left.ticks), Number(right.ticks))


def _shift(t: Trace, symbol: str, left: Moment, right: Moment) -> Moment:
    if left.kind is timedelta and right.kind is not timedelta:
        left, right = right, left
    step = _floor(t, right.ticks, DAY) * DAY if left.kind is date else right.ticks
    return _moment(t, left.ticks + step if symbol == "+" else left.ticks - step, left.kind)


for _kind in (*DATES, timedelta):
    operator("== < <= > >=", _kind, _kind)(_on_ticks)
    operator("-", _kind, _kind)(lambda t, _, left, right: _moment(t, left.ticks - right.ticks, timedelta))
operator("+ -", (*DATES, timedelta), timedelta)(_shift)
operator("+", timedelta, DATES)(_shift)
operator("/ //", timedelta, timedelta)(_on_ticks)
