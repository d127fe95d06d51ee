"""Columns as text, by the patterns of Java's Formatter (printf) and DecimalFormat."""

from __future__ import annotations

import re
from collections.abc import Sequence
from decimal import ROUND_HALF_EVEN, ROUND_HALF_UP, Context, Decimal
from functools import partial
from typing import Any

import numpy as np

from firesteel._ext import rewriting, searching, slicing
from firesteel.columns import STR, Column, TextColumn
from firesteel.columns.column import Array
from firesteel.errors import IllegalArgumentException, NotSupportedYet
from firesteel.sql.runtime.printing import print_decimals, printed, texts_of
from firesteel.sql.runtime.text import cells
from firesteel.sql.runtime.values import dense, interleaved, nulls_of, numbers, of_numbers, present, truths
from firesteel.sql.types import (
    BOOLEAN,
    DATE,
    DOUBLE,
    FLOAT,
    LONG,
    STRING,
    TIMESTAMP,
    TIMESTAMP_NTZ,
    DataType,
    DecimalType,
    IntegralType,
    NumericType,
)

_SPECIFIER = re.compile(r"(?s)%(?:(\d+)\$)?([-#+ 0,(<]*)(\d*)(?:\.(\d+))?(.?)")
_AFFIX = r"((?:'[^']*'|[^#0,.;'¤‰])*)"
_DECIMAL_PATTERN = re.compile(rf"{_AFFIX}([#,]*[0,]*)(?:(\.)(0*)(#*))?{_AFFIX}")
_EXACT = Context(prec=10_000)


def _run(loop: Any, length: int, *args: Column | Array | str | int) -> TextColumn:
    columns = [
        arg if isinstance(arg, Column) else texts_of([arg]) if isinstance(arg, str) else of_numbers(np.atleast_1d(arg))
        for arg in args
    ]
    return TextColumn(STR, *loop(length, *map(cells, columns)))


def _either(chosen: Array, yes: str, no: str) -> TextColumn:
    return texts_of([no, yes]).take(chosen.astype(np.int64))


def _patched(texts: TextColumn, rows: Array, patches: Sequence[str]) -> TextColumn:
    others = np.delete(np.arange(texts.length), rows)
    patched: TextColumn = dense(
        interleaved([(others, texts.take(others)), (rows, texts_of(patches))], texts.length), STRING
    )
    return patched


def _magnitudes(values: Array, scale: int, places: int, rounding: str, infinity: str) -> TextColumn:
    """Numbers without their signs. Rounding half up sees a double as it prints; half even breaks ties by its bits."""
    if values.dtype.kind != "f" and scale == places == 0 and values.min() > -(2**63):
        return print_decimals(abs(values))
    with np.errstate(all="ignore"):
        scaled = abs(values.astype(np.float64)) * np.float64(10) ** (places - scale)
        is_sure = (abs(scaled % 1 - 0.5) > scaled * 1e-15) & (places <= 18)
    quick = print_decimals(np.rint(np.where(is_sure, scaled, 0)).astype(np.int64), min(places, 18))
    if is_sure.all():
        return quick
    rows, texts, unit = np.flatnonzero(~is_sure), [], Decimal(f"1e-{places}")
    for value in map(abs, values[rows].tolist()):
        number = Decimal(repr(value)).scaleb(-scale, _EXACT)
        if not number.is_finite():
            texts.append("NaN" if number.is_nan() else infinity)
            continue
        if isinstance(value, float) and rounding == ROUND_HALF_EVEN and number.as_tuple().exponent == -places - 1:
            number = Decimal(value)
        texts.append(f"{number.quantize(unit, rounding, _EXACT):f}")
    return _patched(quick, rows, texts)


def _are_negative(values: Array) -> Array:
    result: Array = np.signbit(values) & ~np.isnan(values) if values.dtype.kind == "f" else values < 0
    return result


def decimal_format(pattern: str, column: Column, kind: DataType) -> TextColumn:
    if not (match := _DECIMAL_PATTERN.fullmatch(pattern or "#,##0")) or not match[2] + (match[3] or ""):
        raise NotSupportedYet(f"The number pattern {pattern!r} is not supported: use #, 0, a comma, a point and text")
    prefix, whole, point, required, optional, suffix = match.groups("")
    values, scale, length = numbers(column), getattr(kind, "scale", 0), column.length
    if "%" in re.sub("'[^']*'", "", prefix + suffix):
        values, scale = (values * 100, scale) if values.dtype.kind == "f" else (values, scale - 2)
    places = len(required + optional)
    texts = _magnitudes(values, scale, places, ROUND_HALF_EVEN, "∞")
    finite = np.isfinite(values.astype(np.float64))
    least = whole.count("0") or int(not required and bool(whole))
    sizes = (texts.ends - texts.starts) * finite
    if least == 0:
        texts = TextColumn(STR, texts.data, texts.starts + (texts.data[texts.starts] == ord("0")), texts.ends)
    elif least > 1:
        widths = np.where(finite, np.maximum(sizes, least + bool(places) + places), 3)
        texts = _run(partial(rewriting.pad, True), length, texts, widths, _either(finite, "0", ""))
    if optional:
        ends, shortest = texts.ends, texts.ends - len(optional)
        trimmed = _run(partial(slicing.trim, 2), length, texts, "0").ends
        ends = np.where(finite, np.maximum(trimmed, shortest), ends)
        texts = TextColumn(STR, texts.data, texts.starts, ends - (texts.data[ends - 1] == ord(".")))
    if size := "," in whole and len(whole.rpartition(",")[2]):
        texts = _run(partial(rewriting.group_digits, size), length, texts)
    prefix, suffix = (re.sub("'([^']*)'", lambda quoted: quoted[1] or "'", affix) for affix in (prefix, suffix))
    signs = _either(_are_negative(values), f"-{prefix}", prefix)
    texts = _run(rewriting.concat, length, signs, texts, _either(finite, point * (not places) + suffix, suffix))
    nans = np.flatnonzero(values != values)
    return _patched(texts, nans, ["NaN"] * len(nans)) if len(nans) else texts


def formatted(pattern: str, columns: Sequence[Column], kinds: Sequence[DataType], length: int) -> TextColumn:
    parts: list[TextColumn | str] = []
    done, unused, index = 0, 0, -1
    for match in _SPECIFIER.finditer(pattern):
        place, flags, width, precision, conversion = match.groups("")
        parts.append(pattern[done : match.start()])
        done = match.end()
        if conversion in ("%", "n"):
            text = texts_of(["%" if conversion == "%" else "\n"])
        else:
            if place:
                index = int(place) - 1
            elif "<" not in flags:
                index, unused = unused, unused + 1
            if not 0 <= index < len(columns):
                raise IllegalArgumentException(f"In the format {pattern!r}, {match[0]} has no argument")
            text = _Field(flags, int(width or 0), precision, conversion).of(columns[index], kinds[index])
        if width:
            widths = np.maximum(int(width), searching.length(text.length, cells(text)))
            text = _run(partial(rewriting.pad, "-" not in flags), length, text, widths, " ")
        parts.append(text)
    return _run(rewriting.concat, length, *parts, pattern[done:])


class _Field:
    def __init__(self, flags: str, width: int, precision: str, conversion: str) -> None:
        self.flags, self.width, self.precision = flags, width, int(precision) if precision else None
        self.conversion, self.is_upper = conversion.lower(), conversion.isupper()
        if self.conversion in ("a", "h", "t"):
            raise NotSupportedYet(f"The conversion %{conversion} is not supported")
        if not conversion or conversion not in "sSbBcCdoxXfeEgG":
            raise IllegalArgumentException(f"%{conversion} is no conversion; write %% for a percent sign")

    def of(self, column: Column, kind: DataType) -> TextColumn:
        # Spark shows Java the numbers that stand for times.
        kind = LONG if kind in (DATE, TIMESTAMP, TIMESTAMP_NTZ) else kind
        nulls, length = nulls_of(column), column.length
        if self.conversion == "b":
            there = np.ones(length, bool) if nulls is None else ~nulls
            texts = self._cut(_either(truths(column) if kind == BOOLEAN else there, "true", "false"))
        else:
            rows, values = present(column, kind)
            texts = self._of_dense(values, kind) if values.length else texts_of([])
            if rows is not None:
                missing = np.delete(np.arange(length), rows)
                fillers = texts_of(["null"[: self.precision]]).take(np.zeros(len(missing), np.int64))
                texts = dense(interleaved([(rows, texts), (missing, fillers)], length), STRING)
        return _run(partial(rewriting.change_case, True), length, texts) if self.is_upper else texts

    def _cut(self, texts: TextColumn) -> TextColumn:
        return texts if self.precision is None else _run(slicing.substring, texts.length, texts, 1, self.precision)

    def _of_dense(self, column: Column, kind: DataType) -> TextColumn:
        if self.conversion == "s":
            return self._cut(printed(column, kind))
        is_real = kind in (FLOAT, DOUBLE) or isinstance(kind, DecimalType)
        if not (is_real if self.conversion in "feg" else isinstance(kind, IntegralType)):
            raise IllegalArgumentException(f"%{self.conversion} can't format a value of type {kind._sql()}")
        assert isinstance(kind, NumericType)
        values, length = numbers(column), column.length
        if self.conversion == "c":
            return texts_of(list(map(chr, values.tolist())))
        negative = _are_negative(values) & (self.conversion not in "ox")
        digits = self._digits(values, kind)
        if "," in self.flags:
            digits = _run(partial(rewriting.group_digits, 3), length, digits)
        plus = "+" if "+" in self.flags else " " * (" " in self.flags)
        plus += {"x": "0x", "o": "0"}.get(self.conversion, "") * ("#" in self.flags)
        opening, closing = "()" if "(" in self.flags else ("-", "")
        signs, ends = _either(negative, opening, plus), _either(negative, closing, "")
        reals = values.astype(np.float64)
        signs.ends = np.where(np.isnan(reals), signs.starts, signs.ends)
        if "0" in self.flags:
            room = self.width - (signs.ends - signs.starts) - (ends.ends - ends.starts)
            widths = np.maximum(room * np.isfinite(reals), digits.ends - digits.starts)
            digits = _run(partial(rewriting.pad, True), length, digits, widths, "0")
        return _run(rewriting.concat, length, signs, digits, ends)

    def _digits(self, values: Array, kind: DataType) -> TextColumn:
        places, scale = 6 if self.precision is None else self.precision, getattr(kind, "scale", 0)
        if isinstance(kind, IntegralType) and self.conversion != "d":
            return texts_of([format(value % 2**kind.bits, self.conversion) for value in values.tolist()])
        if self.conversion in "df":
            return _magnitudes(values, scale, places * (self.conversion == "f"), ROUND_HALF_UP, "Infinity")
        exact = [Decimal(repr(abs(value))).scaleb(-scale, _EXACT) for value in values.tolist()]
        return texts_of([_scientific(number, places, self.conversion == "g") for number in exact])


def _scientific(number: Decimal, places: int, is_general: bool) -> str:
    if not number.is_finite():
        return str(number)
    places = max(places - 1, 0) if is_general else places
    number = Context(places + 1, ROUND_HALF_UP).plus(number)
    exponent = number.adjusted() if number else 0
    if is_general and -4 <= exponent <= places:
        return f"{number:.{places - exponent}f}"
    return f"{number.scaleb(-exponent, _EXACT):.{places}f}e{exponent:+03}"
