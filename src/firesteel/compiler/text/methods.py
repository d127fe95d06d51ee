"""The methods of str and bytes. Those with no native form here are in `foreign`."""

from __future__ import annotations

import codecs
from functools import partial
from typing import Any

from firesteel.compiler.containers.mappings import Record
from firesteel.compiler.dispatch import builtin, call_method, for_each, integer, known, truth
from firesteel.compiler.ir import I8, I64, PTR, Reg
from firesteel.compiler.sequences import Literal, as_seq
from firesteel.compiler.tables import function, method
from firesteel.compiler.text import fields, views
from firesteel.compiler.text.foreign import call_python
from firesteel.compiler.text.operators import TEXT, window
from firesteel.compiler.text.views import alike, content_of, made
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import NONE, UNKNOWN, Const, Text, Tuple, Unsupported, Value

_LEFT, _RIGHT = 1, 2  # as in ext/text.pxd
_DELETED = 0xFF  # as in ext/building.pxd


def _entries(kinds: Any, handler: Any, **variants: Any) -> None:
    """Adds `handler(variant, t, self, ...)` under each name."""
    for name, variant in variants.items():
        method(kinds, name)(partial(handler, variant))


def _count(t: Trace, value: Value | None, default: int = -1) -> Reg:
    return t.reg(default) if value is None else integer(t, value)


def _as_str(t: Trace, text: Text, *, has_spaces: bool = False) -> None:
    """Replays bytes on which the runtime, which knows only str, would act differently."""
    if text.kind is bytes:
        t.guard(t.native("text.text_is_plain" if has_spaces else "text.text_is_ascii", I64, *text.parts).ne(0))


# Case and classes


def _convert(name: str, t: Trace, text: Text) -> Value:
    def in_full() -> Text:
        _as_str(t, text)
        return made(t, f"casing.text_{name}", *text.parts, kind=text.kind)

    if name not in ("lower", "upper"):
        return in_full()
    flipped, is_ascii = views.with_case_flipped(t, text, ord("A" if name == "lower" else "a"))
    return t.choose(is_ascii, lambda: flipped, in_full)


_UPPER, _LOWER, _DIGITS = (65, 90), (97, 122), (48, 57)
# The ASCII characters of which a text must consist.
_CLASSES = {"isalpha": [_UPPER, _LOWER], "isalnum": [_UPPER, _LOWER, _DIGITS]}
_CLASSES |= {name: [_DIGITS] for name in ("isdigit", "isdecimal", "isnumeric")}


def _test(name: str, t: Trace, text: Text) -> Reg:
    def first_in(*ranges: tuple[int, int]) -> Reg:
        return views.lowest_bit(t, views.bytes_within(t, text.data, ranges, views.SHORT))

    passes, is_settled = t.slot(False), views.is_short_ascii(t, text)
    if name in _CLASSES or (name == "isspace" and text.kind is str):
        members = views.bytes_within(t, text.data, _CLASSES.get(name, [(9, 13), (28, 32)]), views.SHORT)
        passes.set((text.size - 1).below(views.lowest_bit(t, ~members)))
    elif name in ("islower", "isupper"):
        wanted, other = (_LOWER, _UPPER) if name == "islower" else (_UPPER, _LOWER)
        passes.set((first_in(wanted) < text.size) & (first_in(other) >= text.size))
    else:
        is_settled = t.reg(False)
    with t.when(~is_settled):
        _as_str(t, text, has_spaces=name == "isspace")
        passes.set(t.native(f"casing.text_{name}", I64, *text.parts).ne(0))
    return passes.get()


for _name in ("lower", "upper", "title", "capitalize", "casefold"):
    method(TEXT if hasattr(bytes, _name) else str, _name)(partial(_convert, _name))
for _name in "isalpha isalnum isdecimal isdigit isnumeric isspace isprintable islower isupper istitle".split():  # noqa: SIM905
    method(TEXT if hasattr(bytes, _name) else str, _name)(partial(_test, _name))
method(TEXT, "isascii")(lambda t, text: t.native("text.text_is_ascii", I64, *text.parts, pure=True).ne(0))


# Searching


def _region(t: Trace, text: Text, sub: Text, start: Value, stop: Value) -> Text:
    if start is not NONE or stop is not NONE:
        t.guard(sub.size > 0)  # empty text is found in an empty region, but not in one that ends before it starts
    return window(t, text, start, stop)


def _offset_of(t: Trace, text: Text, sub: Text, side: int) -> Reg:
    if side == _LEFT:
        return views.find(t, text, sub)
    return t.native("text.text_rfind", I64, *text.parts, *sub.parts, pure=True)


def _find(how: tuple[int, bool], t: Trace, text: Text, sub: Value, start: Value = NONE, stop: Value = NONE, /) -> Reg:
    side, raises = how
    sub = alike(text, sub)
    region = _region(t, text, sub, start, stop)
    at = _offset_of(t, region, sub, side)
    if raises:
        t.raise_if(at < 0, ValueError)
    index = t.slot(-1)
    with t.when(at >= 0):
        index.set(views.length(t, views.part(text, 0, region.data - text.data + at)))
    return index.get()


_entries(TEXT, _find, find=(_LEFT, False), rfind=(_RIGHT, False), index=(_LEFT, True), rindex=(_RIGHT, True))


@method(TEXT, "count")
def _occurrences(t: Trace, text: Text, sub: Value, start: Value = NONE, stop: Value = NONE, /) -> Reg:
    sub = alike(text, sub)
    if text.kind is bytes:
        t.guard(sub.size > 0)
    return t.native("text.text_count", I64, *_region(t, text, sub, start, stop).parts, *sub.parts, pure=True)


def _has_affix(side: int, t: Trace, text: Text, affix: Value, start: Value = NONE, stop: Value = NONE, /) -> Reg:
    if affix.kind is tuple and (options := as_seq(t, affix)):
        found = t.slot(False)

        def consider(option: Value) -> None:
            found.set(found.get() | _has_affix(side, t, text, alike(text, option), start, stop))

        if isinstance(options, Literal):
            for option in options.items:
                consider(option)
        else:
            t.each(options.iterate(t), consider)
        return found.get()
    affix = alike(text, affix)
    text = _region(t, text, affix, start, stop)
    data = text.data if side == _LEFT else text.data + t.most(text.size - affix.size, 0)
    return views.starts_at(t, data, text.size >= affix.size, affix)


def _without_affix(side: int, t: Trace, text: Text, affix: Value, /) -> Text:
    affix = alike(text, affix)
    cut = t.select(_has_affix(side, t, text, affix), affix.size, 0)
    return views.part(text, cut, text.size) if side == _LEFT else views.part(text, 0, text.size - cut)


_entries(TEXT, _has_affix, startswith=_LEFT, endswith=_RIGHT)
_entries(TEXT, _without_affix, removeprefix=_LEFT, removesuffix=_RIGHT)


# Cutting


def _strip(sides: int, t: Trace, text: Text, chars: Value = NONE, /) -> Value:
    def stripped() -> Text:
        _as_str(t, text, has_spaces=chars is NONE)
        size = t.slot(I64)
        if chars is NONE:
            data = t.native("text.text_strip", PTR, *text.parts, sides, size.address)
        else:
            data = t.native("text.text_strip_chars", PTR, *text.parts, *alike(text, chars).parts, sides, size.address)
        return Text(data, size.get(), text.kind)

    # Most text has nothing to strip, which its first and last bytes show.
    is_bare = t.reg(True)
    for side, at in (_LEFT, t.reg(0)), (_RIGHT, t.most(text.size - 1, 0)):
        if sides & side and chars is NONE:
            is_bare &= (text.data.load(I8, at).to(I64) - 33).below(95)
        elif sides & side:
            data, size = alike(text, chars).parts
            is_bare &= views.lowest_bit(t, views.bytes_equal(t, data, text.data.load(I8, at))) >= size
    return t.choose(is_bare, lambda: text, stripped)


_entries(TEXT, _strip, strip=_LEFT | _RIGHT, lstrip=_LEFT, rstrip=_RIGHT)


def _split(name: str, t: Trace, text: Text, /, sep: Value = NONE, maxsplit: Value | None = None) -> Value:
    most, content = _count(t, maxsplit), content_of(sep)
    byte = content[0] if content and len(content) == 1 and sep.kind is text.kind else None

    def in_full() -> tuple[Reg, Reg]:
        if sep is NONE:
            _as_str(t, text, has_spaces=True)
            return views.allocated(t, f"splitting.{name}_whitespace", *text.parts, most)
        if name == "split" and byte is not None:
            return views.allocated(t, "splitting.split_byte", *text.parts, byte, most)
        return views.allocated(t, f"splitting.{name}_text", *text.parts, *alike(text, sep).parts, most)

    if name == "split" and (sep is NONE or byte is not None):
        return fields.split(t, text, byte, most, in_full)
    return views.texts(t, *in_full(), text.kind)


_entries(TEXT, _split, split="split", rsplit="rsplit")


@method(str, "splitlines")
def _lines(t: Trace, text: Text, /, keepends: Value | None = None) -> Value:
    return views.texts(t, *views.allocated(t, "splitting.split_lines", *text.parts, _count(t, keepends, 0)))


def _partition(side: int, t: Trace, text: Text, sep: Value, /) -> Tuple:
    sep = alike(text, sep)
    t.raise_if(sep.size.eq(0), ValueError)
    at = _offset_of(t, text, sep, side)
    start = t.select(at >= 0, at, text.size if side == _LEFT else t.reg(0))
    stop = start + t.select(at >= 0, sep.size, 0)
    return Tuple([views.part(text, 0, start), views.part(text, start, stop), views.part(text, stop, text.size)])


_entries(TEXT, _partition, partition=_LEFT, rpartition=_RIGHT)


# Building


@method(TEXT, "join")
def _join(t: Trace, sep: Text, items: Value, /) -> Text:
    fixed = as_seq(t, items)
    if isinstance(fixed, Literal) and all(item.kind is sep.kind for item in fixed.items):
        return views.concatenate(t, [alike(sep, piece) for item in fixed.items for piece in (sep, item)][1:], sep.kind)
    builder = views.Builder(t, sep.kind)
    for_each(t, items, lambda item: builder.add(item, sep))
    whole = builder.text()
    return views.part(whole, 0, t.most(whole.size - sep.size, 0))


@method(TEXT, "replace")
def _replace(t: Trace, text: Text, old: Value, new: Value, count: Value | None = None, /) -> Text:
    operands = [*text.parts, *alike(text, old).parts, *alike(text, new).parts, _count(t, count)]
    return made(t, "building.text_replace", *operands, kind=text.kind)


def pad(align: str, t: Trace, text: Text, width: Reg, fill: int) -> Text:
    return made(t, "building.text_pad", *text.parts, width, fill, ord(align))


def _justify(align: str, t: Trace, text: Text, width: Value, fill: Value | None = None, /) -> Value:
    content = b" " if fill is None else content_of(alike(text, fill))
    if content is None or len(content) != 1:
        return call_python(t, str.ljust if align == "<" else str.rjust, str, text, width, fill or NONE)
    return pad(align, t, text, integer(t, width), content[0])


_entries(str, _justify, ljust="<", rjust=">")
method(str, "zfill")(lambda t, text, width, /: pad("=", t, text, integer(t, width), ord("0")))


class Translation(dict[int, Any]):
    """The class of a table that `str.maketrans` made in compiled code, with which nothing else can be done."""


@function(str.maketrans)
def _make_translation(t: Trace, *arguments: Value) -> Value:
    given = [
        {key: known(own, "a translation table") for key, own in argument.values.items()}
        if isinstance(argument, Record)
        else known(argument, "a translation table")
        for argument in arguments
    ]
    try:
        table = Translation(str.maketrans(*given))
    except (TypeError, ValueError):
        raise Unsupported("str.maketrans() with these arguments") from None
    return Const(t.hints.cache.setdefault(("translation", repr(table)), table))


def _looked_up(text: str, table: dict[int, Any]) -> str:
    images = (table.get(ord(own), own) for own in text)
    return "".join(chr(image) if isinstance(image, int) else image for image in images if image is not None)


@method(str, "translate")
def _translate(t: Trace, text: Text, table: Value, /) -> Value:
    if table.known is UNKNOWN and table.kind is dict:
        with t.uncaught():
            return builtin(t, _looked_up, text, table)
    if type(mapping := known(table, "a translation table")) not in (dict, Translation):
        raise Unsupported("a translation table that isn't a dict")
    t.reads.append((t.step, id(mapping)))

    def in_python() -> Value:
        return call_python(t, str.translate, str, text, Const(mapping))

    try:
        images = [chr(code).translate(mapping) for code in range(128)]
    except (TypeError, ValueError):
        return in_python()
    if not all(len(image) <= 1 and image.isascii() for image in images):
        return in_python()
    entries = t.data(bytes([ord(image) if image else _DELETED for image in images]))
    is_enough = t.reg(True)
    if not all(type(code) is int and code < 128 for code in mapping):
        is_enough = truth(t, call_method(t, text, "isascii"))
    return t.choose(is_enough, lambda: made(t, "building.text_translate", *text.parts, entries), in_python)


def _recode(result: type, t: Trace, text: Text, /, encoding: Value | None = None, errors: Value | None = None) -> Value:
    options = {name: value for name, value in [("encoding", encoding), ("errors", errors)] if value is not None}
    same = Text(text.data, text.size, result)

    def in_python() -> Value:
        return call_python(t, str.encode if result is bytes else bytes.decode, result, text, **options)

    try:
        codec = codecs.lookup("utf-8" if encoding is None else encoding.known).name
        codecs.lookup_error("strict" if errors is None else errors.known)
    except (LookupError, TypeError, ValueError):
        return in_python()
    if codec == "utf-8" and result is bytes:
        return same
    if codec not in ("utf-8", "ascii", "iso8859-1"):
        return in_python()
    return t.choose(truth(t, call_method(t, text, "isascii")), lambda: same, in_python)


_entries(str, _recode, encode=bytes)
_entries(bytes, _recode, decode=str)
