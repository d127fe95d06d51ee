"""Functions that measure, search, cut and join strings. Some take binary values too, and count their bytes."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from firesteel._ext import distances, rewriting, searching, slicing
from firesteel._ext.cells import Ints
from firesteel.columns import Column, TextColumn
from firesteel.columns.column import Array
from firesteel.errors import AnalysisException, ArrayIndexOutOfBoundsException
from firesteel.sql.builtins.coercion import coerced
from firesteel.sql.builtins.registry import apply, builtin, call, constant, scalar
from firesteel.sql.logical.expressions import Call, Expr, literal
from firesteel.sql.runtime.adapters import OnNumbers, takes_constants
from firesteel.sql.runtime.items import offsets_of
from firesteel.sql.runtime.text import OnText, cells
from firesteel.sql.runtime.values import Constant, filled, nulled, nulls_of, of_numbers, present, scalar_of
from firesteel.sql.settings import is_ansi
from firesteel.sql.types import BINARY, BOOLEAN, DOUBLE, INTEGER, LONG, NULL, STRING, ArrayType, DataType

STRINGS = ArrayType(STRING, containsNull=False)
EMPTY, SPACE, ZERO, ONE = literal("", STRING), literal(" ", STRING), literal(0, INTEGER), literal(1, INTEGER)
_ALL, _OWN_LENGTH = literal(2**31 - 1, INTEGER), literal(-1, INTEGER)


def on_text(name: str, loop: Any, result: DataType, args: Sequence[Expr], parameters: Sequence[DataType]) -> Call:
    return call(name, OnText(loop), list(map(coerced, args, parameters)), result)


def _kind(*args: Expr) -> DataType:
    """Binary if all the arguments are; else they are all made strings."""
    return BINARY if {arg.type for arg in args} - {NULL} == {BINARY} else STRING


scalar("upper ucase", [STRING], STRING, OnText(partial(rewriting.change_case, True)))
scalar("lower lcase", [STRING], STRING, OnText(partial(rewriting.change_case, False)))
scalar("initcap", [STRING], STRING, OnText(rewriting.initcap))
scalar("soundex", [STRING], STRING, OnText(rewriting.soundex))
scalar("ascii", [STRING], INTEGER, OnText(searching.first_code))
scalar("repeat", [STRING, INTEGER], STRING, OnText(rewriting.repeat))
scalar("translate", [STRING, STRING, STRING], STRING, OnText(rewriting.translate))
scalar("find_in_set", [STRING, STRING], INTEGER, OnText(searching.find_in_set))
scalar("split_part", [STRING, STRING, INTEGER], STRING, OnText(slicing.split_part))
scalar("substring_index", [STRING, STRING, INTEGER], STRING, OnText(slicing.substring_index))
scalar("jaro_winkler_similarity", [STRING, STRING], DOUBLE, OnText(distances.jaro_winkler))
builtin("space")(lambda count: apply("repeat", SPACE, count))


@builtin("chr", "char")
def _chr(code: Expr) -> Expr:
    low_byte = call("low_byte", OnNumbers(_low_bytes), [coerced(code, LONG)], LONG)
    return call("chr", OnText(rewriting.of_codes), [low_byte], STRING)


def _low_bytes(codes: Array) -> Array:
    return np.where(codes < 0, codes, codes & 0xFF)


@builtin("length", "len", "char_length", "character_length")
def _length(value: Expr) -> Expr:
    return on_text("length", searching.length, INTEGER, [value], [_kind(value)])


def _size(name: str, unit: int, value: Expr) -> Expr:
    return call(name, partial(_sizes, unit), [coerced(value, _kind(value))], INTEGER)


def _sizes(unit: int, values: TextColumn) -> Column:
    return of_numbers((values.ends - values.starts) * unit)


builtin("octet_length")(partial(_size, "octet_length", 1))
builtin("bit_length")(partial(_size, "bit_length", 8))


def _has(name: str, loop: Any, value: Expr, part: Expr) -> Expr:
    return on_text(name, loop, BOOLEAN, [value, part], [_kind(value, part)] * 2)


builtin("contains")(partial(_has, "contains", searching.contains))
builtin("startswith")(partial(_has, "startswith", searching.starts_with))
builtin("endswith")(partial(_has, "endswith", searching.ends_with))


def _instr_shown(*args: str) -> str:
    return f"instr({', '.join([*args, '1'] if len(args) == 3 else args)})"


@builtin("instr", shown=_instr_shown)
def _instr(value: Expr, part: Expr, start: Expr | None = None, occurrence: Expr | None = None) -> Expr:
    args = [value, part, start or ONE, occurrence or ONE]
    return on_text("instr", searching.locate, INTEGER, args, [STRING, STRING, INTEGER, INTEGER])


@builtin("locate", "position")
def _locate(part: Expr, value: Expr, start: Expr = ONE) -> Expr:
    if start == ONE:
        return _instr(value, part)
    start = coerced(start, INTEGER)
    found = apply("*", _instr(value, part, start), apply("when", apply(">", start, ZERO), ONE, ZERO))
    return apply("when", apply("isnull", start), ZERO, found)


@builtin("substring", "substr")
def _substring(value: Expr, position: Expr, length: Expr = _ALL) -> Expr:
    kind = _kind(value)
    return on_text("substring", slicing.substring, kind, [value, position, length], [kind, INTEGER, INTEGER])


@builtin("left")
def _left(value: Expr, length: Expr) -> Expr:
    return _substring(value, ONE, length)


@builtin("right")
def _right(value: Expr, length: Expr) -> Expr:
    start = call("right_start", OnNumbers(_start_of_last), [coerced(length, INTEGER)], INTEGER)
    return _substring(coerced(value, STRING), start)


def _start_of_last(lengths: Array) -> Array:
    return np.where(lengths > 0, -lengths, 2**31 - 1)


@builtin("overlay")
def _overlay(value: Expr, insert: Expr, position: Expr, length: Expr = _OWN_LENGTH) -> Expr:
    kind = _kind(value, insert)
    value, insert, position, length = map(coerced, [value, insert, position, length], [kind, kind, INTEGER, INTEGER])
    rest = apply("+", position, apply("when", apply("<", length, ZERO), _length(insert), length))
    return _concat(_left(value, apply("-", position, ONE)), insert, _substring(value, rest))


def _trimmed(name: str, sides: int, value: Expr, characters: Expr | None = None) -> Expr:
    return on_text(name, partial(slicing.trim, sides), STRING, [value, characters or SPACE], [STRING, STRING])


def _trim(name: str, sides: int, first: Expr, second: Expr | None = None) -> Expr:
    """With two arguments, the characters come first."""
    return _trimmed(name, sides, first) if second is None else _trimmed(name, sides, second, first)


def _trim_shown(name: str, word: str, first: str, second: str | None = None) -> str:
    return f"{name}({first})" if second is None else f"TRIM({word} {first} FROM {second})"


for _name, _word, _sides in [("ltrim", "LEADING", 1), ("rtrim", "TRAILING", 2), ("trim", "BOTH", 3)]:
    builtin(_name, shown=partial(_trim_shown, _name, _word))(partial(_trim, _name, _sides))
builtin("btrim")(partial(_trimmed, "trim", 3))


def _pad(name: str, value: Expr, width: Expr, pad: Expr = SPACE) -> Expr:
    pad = literal(b"\0", BINARY) if pad is SPACE and value.type == BINARY else pad
    kind = _kind(value, pad)
    return on_text(name, partial(rewriting.pad, name == "lpad"), kind, [value, width, pad], [kind, INTEGER, kind])


builtin("lpad")(partial(_pad, "lpad"))
builtin("rpad")(partial(_pad, "rpad"))


@builtin("replace")
def _replace(value: Expr, old: Expr, new: Expr = EMPTY) -> Expr:
    return on_text("replace", rewriting.replace, STRING, [value, old, new], [STRING] * 3)


@builtin("levenshtein")
def _levenshtein(left: Expr, right: Expr, threshold: Expr | None = None) -> Expr:
    distance = on_text("levenshtein", distances.levenshtein, INTEGER, [left, right], [STRING, STRING])
    if threshold is None:
        return distance
    return call("within", OnNumbers(_within), [distance, coerced(threshold, INTEGER)], INTEGER)


def _within(distance: Array, threshold: Array) -> Array:
    return np.where(distance <= threshold, distance, -1)


@builtin("collation")
def _collation(value: Expr) -> Expr:
    coerced(value, STRING)
    return literal("SYSTEM.BUILTIN.UTF8_BINARY", STRING)


@builtin("quote")
def _quote(value: Expr) -> Expr:
    mark = literal("'", STRING)
    return _concat(mark, _replace(value, mark, literal("\\'", STRING)), mark)


_UPPER, _LOWER, _DIGIT, _KEPT = (literal(mask, STRING) for mask in ("X", "x", "n", None))


@builtin("mask")
def _mask(value: Expr, upper: Expr = _UPPER, lower: Expr = _LOWER, digit: Expr = _DIGIT, other: Expr = _KEPT) -> Expr:
    masks = [constant(coerced(arg, STRING), "A mask") for arg in (upper, lower, digit, other)]
    if any(mask is not None and len(mask) != 1 for mask in masks):
        raise AnalysisException("[DATATYPE_MISMATCH.INPUT_SIZE_NOT_ONE] Each mask must be one character, or null")
    codes = tuple(-1 if mask is None else ord(mask) for mask in masks)
    return call("mask", OnText(partial(rewriting.mask, codes)), [coerced(value, STRING)], STRING, detail=codes)


@builtin("reverse")
def _reverse(value: Expr) -> Expr:
    if isinstance(value.type, ArrayType):
        return apply("array_reverse", value)
    return on_text("reverse", rewriting.reverse, _kind(value), [value], [_kind(value)])


@builtin("concat")
def _concat(*parts: Expr) -> Expr:
    if any(isinstance(part.type, ArrayType) for part in parts):
        return apply("array_concat", *parts)
    kind = _kind(*parts)
    return on_text("concat", rewriting.concat, kind, parts, [kind] * len(parts)) if parts else EMPTY


@builtin("concat_ws")
def _concat_ws(separator: Expr, *parts: Expr) -> Expr:
    args = [coerced(part, ArrayType(STRING) if isinstance(part.type, ArrayType) else STRING) for part in parts]
    kernel = takes_constants(partial(joined, STRING, [arg.type for arg in args]))
    return call("concat_ws", kernel, [coerced(separator, STRING), *args], STRING, "nulls", separator.nullable)


def joined(result: DataType, kinds: list[DataType], separator: Column, *parts: Column) -> Column:
    """Each row's texts, alone or in arrays, with the separator between those that aren't null."""
    nulls, separators = (None, separator) if isinstance(separator, Constant) else filled(separator, result)
    buffers = rewriting.join(separator.length, cells(separators), list(map(_items, parts, kinds)))
    return nulled(TextColumn(scalar_of(result), *buffers), nulls)


def _items(part: Column, kind: DataType) -> Any:
    part = part.one if isinstance(part, Constant) else part
    if isinstance(kind, ArrayType):
        arrays = filled(part, kind)[1]
        part, starts, ends = arrays.items, arrays.starts, arrays.ends
    else:
        bounds = np.arange(part.length + 1)
        starts, ends = bounds[:-1], bounds[1:]
    if (nulls := nulls_of(part)) is not None:
        before = offsets_of(~nulls)
        starts, ends = before[starts], before[ends]
    return rewriting.Items(cells(present(part, STRING)[1]), Ints(starts), Ints(ends))


@builtin("elt")
def _elt(place: Expr, first: Expr, *others: Expr) -> Expr:
    choices = [coerced(choice, _kind(first, *others)) for choice in (first, *others)]
    place = coerced(place, INTEGER)
    if is_ansi():
        kernel = OnNumbers(partial(_checked_places, len(choices)))
        place = call("elt_place", kernel, [place], INTEGER, detail=len(choices))
    branches = [(apply("=", place, literal(at, INTEGER)), choice) for at, choice in enumerate(choices, 1)]
    return apply("when", *[arg for branch in branches for arg in branch])


def _checked_places(count: int, places: Array) -> Array:
    if len(wrong := places[(places < 1) | (places > count)]):
        raise ArrayIndexOutOfBoundsException(f"[INVALID_ARRAY_INDEX] elt has {count} choices, so none is {wrong[0]}")
    return places
