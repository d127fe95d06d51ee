"""Values as text: str(), repr(), format(), f-strings, `%` and `str.format`."""

from __future__ import annotations

import re
import string
from _string import formatter_field_name_split  # type: ignore[import-not-found]
from collections.abc import Callable
from functools import partial
from itertools import count
from typing import Any

import numpy as np

from firesteel.compiler import tables
from firesteel.compiler.containers.mappings import Mapping
from firesteel.compiler.dispatch import (
    builtin,
    call_method,
    find_method,
    for_each,
    get_attribute,
    get_item,
    known,
    length,
    name_of,
)
from firesteel.compiler.ir import F64, I64
from firesteel.compiler.sequences import Literal, Seq, as_seq
from firesteel.compiler.tables import function, method
from firesteel.compiler.text.foreign import call_python
from firesteel.compiler.text.methods import pad
from firesteel.compiler.text.views import Builder, concatenate, literal, made, part
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import NUMBERS, REALS, NoneType, Number, Text, Tuple, Unsupported, Value

# The forms of a format specification, and of a % conversion, that are native.
_SPEC = re.compile(
    r"(?:(?P<fill>[ -~])?(?P<align>[<>^]))?(?P<zero>0)?(?P<width>\d{0,4})(?:\.(?P<digits>\d\d?))?(?P<style>[sdef]?)",
    re.A,
)
_CONVERSION = re.compile(r"%(?:\((?P<key>\w+)\))?(?P<flags>[-+ #0]*)(?P<size>\d*(?:\.\d+)?)(?P<style>.?)", re.A | re.S)


def _text(value: Value) -> Text:
    assert isinstance(value, Text)
    return value


@function(str)
def _str(t: Trace, value: Value | None = None, /, *encoding: Value, **options: Value) -> Value:
    if value is None:
        if options:
            raise Unsupported("str() with these arguments")
        return literal(t, "")
    if value.kind is bytes and (encoding or options):
        return call_method(t, value, "decode", *encoding, **options)
    if encoding or options:
        raise Unsupported("str() with these arguments")
    if value.kind is str:
        return value
    if isinstance(value, Number):
        return _repr(t, _plain(value))
    return call_method(t, value, "__str__") if find_method(value, "__str__") else _repr(t, value)


def _plain(number: Number) -> Number:
    """NumPy's scalars print as Python's do, other than by repr()."""
    return Number(number.reg)


@function(repr)
def _repr(t: Trace, value: Value, /) -> Value:
    if value.kind is NoneType:
        return literal(t, "None")
    if isinstance(value, Number) and value.kind is bool:
        return t.choose(value.reg, lambda: literal(t, "True"), lambda: literal(t, "False"))
    if isinstance(value, Number) and value.kind in (int, float):
        return made(t, f"building.print_{value.kind.__name__}", value.reg)
    if isinstance(value, Text):
        return quoted(t, value, "b'" if value.kind is bytes else "'", lambda: call_python(t, repr, str, value))
    if value.kind in (list, dict):
        return listed(t, value, partial(builtin, t, repr))
    if value.kind is tuple:
        inner = listed(t, value, partial(builtin, t, repr))
        ending = t.choose(length(t, value).eq(1), lambda: literal(t, ",)"), lambda: literal(t, ")"))
        return concatenate(t, [literal(t, "("), part(inner, 1, inner.size - 1), _text(ending)])
    if find_method(value, "__repr__"):
        return call_method(t, value, "__repr__")
    raise Unsupported(f"{name_of(value)} as text")


def listed(
    t: Trace,
    items: Value,
    show: Callable[[Value], Value],
    show_key: Callable[[Value], Value] | None = None,
    separators: tuple[str, str] = (", ", ": "),
) -> Text:
    """A sequence in square brackets, or a dict in braces."""
    comma, colon = [literal(t, separator) for separator in separators]
    opening, closing = [literal(t, bracket) for bracket in ("{}" if isinstance(items, Mapping) else "[]")]
    builder = Builder(t)
    builder.add(opening)
    if isinstance(items, Mapping):
        items.each(t, lambda key, item: builder.add(t.split(show_key or show, key), colon, t.split(show, item), comma))
    elif isinstance(fixed := as_seq(t, items), Literal):
        for item in fixed.items:
            builder.add(t.split(show, item), comma)
    else:
        for_each(t, items, lambda item: builder.add(t.split(show, item), comma))
    whole = builder.text()
    return concatenate(t, [part(whole, 0, t.most(whole.size - comma.size, 1)), closing])


def quoted(t: Trace, text: Text, opening: str, escaped: Callable[[], Value]) -> Value:
    """`text` in quotes, or `escaped()` if that may not be enough."""
    is_bare = t.native("text.text_needs_no_escape", I64, *text.parts, ord(opening[-1]), pure=True).ne(0)
    return t.choose(is_bare, lambda: concatenate(t, [literal(t, opening), text, literal(t, opening[-1])]), escaped)


function(ascii)(lambda t, value, /: call_python(t, ascii, str, value))


@function(format)
def _format(t: Trace, value: Value, spec: Value | None = None, /) -> Value:
    if spec is None or spec.known == "":
        return _str(t, value)
    if (value.kind, "__format__") in tables.METHODS:
        return call_method(t, value, "__format__", spec)
    if isinstance(value, Number) and value.kind is not np.bool_:
        value = _plain(value)
    parsed = _SPEC.fullmatch(spec.known) if isinstance(spec.known, str) else None
    if parsed is None or (text := _unpadded(t, value, parsed["style"], parsed["digits"])) is None:
        return call_python(t, format, str, value, spec)
    if not parsed["width"]:
        return text
    align = parsed["align"] or ("<" if value.kind is str else "=" if parsed["zero"] else ">")
    return pad(align, t, text, t.reg(int(parsed["width"])), ord(parsed["fill"] or parsed["zero"] or " "))


def _unpadded(t: Trace, value: Value, style: str, digits: str | None) -> Text | None:
    if isinstance(value, Number) and value.kind in REALS:
        if style in ("e", "f"):
            return made(t, "building.print_rounded", value.reg.to(F64), ord(style), int(digits or 6))
        if digits is None and value.kind is not float and style in ("", "d"):
            return made(t, "building.print_int", value.reg.to(I64))
        if digits is None and style == "":
            return made(t, "building.print_float", value.reg)
    return _text(value) if value.kind is str and digits is None and style in ("", "s") else None


@method(str, "format", splits=False)
def _format_fields(t: Trace, template: Text, /, *arguments: Value, **keywords: Value) -> Text:
    try:
        fields = list(string.Formatter().parse(known(template, "a format string")))
    except ValueError:
        raise Unsupported("a malformed format string") from None
    given: dict[Any, Value] = {**dict(enumerate(arguments)), **keywords}
    pieces, positions, numbering = [], count(), set()
    for before, field, spec, conversion in fields:
        pieces.append(literal(t, before))
        if field is None:
            continue
        try:
            name, steps = formatter_field_name_split(field)
            steps = list(steps)
        except ValueError:
            raise Unsupported("a malformed format string") from None
        if name == "" or isinstance(name, int):
            numbering.add(name == "")
        value = given.get(next(positions) if name == "" else name)
        if value is None or len(numbering) > 1 or "{" in (spec or "") or conversion not in (None, "s", "r", "a"):
            raise Unsupported("this format string")
        for is_attribute, key in steps:
            value = get_attribute(t, value, key) if is_attribute else get_item(t, value, t.constant(key))
        if conversion:
            value = builtin(t, {"s": str, "r": repr, "a": ascii}[conversion], value)
        pieces.append(_text(builtin(t, format, value, literal(t, spec or ""))))
    return concatenate(t, pieces)


def interpolate(t: Trace, _: str, template: Text, operand: Value) -> Text:
    """template % operand"""
    source = known(template, "a format string")
    conversions = list(_CONVERSION.finditer(source))
    wanted = [conversion for conversion in conversions if conversion[0] != "%%"]
    if any(conversion["key"] for conversion in wanted):
        if not all(conversion["key"] for conversion in wanted) or operand.kind is not dict:
            raise Unsupported("this format string")
        values = [get_item(t, operand, literal(t, conversion["key"])) for conversion in wanted]
    elif isinstance(operand, Seq) and operand.kind is tuple:
        t.guard(operand.length(t).eq(len(wanted)))
        values = [operand.item(t, t.reg(index)) for index in range(len(wanted))]
    else:
        values = list(operand.items) if isinstance(operand, Tuple) and issubclass(operand.kind, tuple) else [operand]
    if len(values) != len(wanted):
        raise Unsupported("a format string with the wrong number of values")
    pieces, at = [], 0
    for conversion in conversions:
        pieces.append(literal(t, source[at : conversion.start()]))
        at = conversion.end()
        if conversion[0] == "%%":
            pieces.append(literal(t, "%"))
        else:
            pieces.append(_text(t.split(partial(_convert, t, conversion), values.pop(0))))
    return concatenate(t, [*pieces, literal(t, source[at:])])


def _convert(t: Trace, conversion: re.Match[str], value: Value) -> Value:
    flags, size, style = conversion["flags"], conversion["size"], conversion["style"]
    if style in ("s", "r"):
        value, style, flags = builtin(t, str if style == "s" else repr, value), "s", "-" * ("-" in flags)
    elif isinstance(value, Number) and value.kind is not np.bool_:
        value = builtin(t, int, value) if style in ("d", "i") else _plain(value)
    elif style not in tuple("diouxXeEfFgGc"):
        raise Unsupported("this format string")
    is_native = style == "s" or (isinstance(value, Number) and style in tuple("ef" if "." in size else "dief"))
    if is_native and flags in ("", "-", "0"):
        spec = {"": ">", "-": "<", "0": "0"}[flags] + size + style.replace("i", "d")
        return _format(t, value, literal(t, spec))
    if style in ("*", "%", "l", "h", "L"):
        raise Unsupported("this format string")
    return call_python(t, f"%{flags}{size}{style}".__mod__, str, value)


tables.operator("%", str, (*NUMBERS, str, bytes, NoneType, tuple, list, dict))(interpolate)
