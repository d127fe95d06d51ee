"""Columns as text, by the patterns of Java's Formatter (printf) and DecimalFormat."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from firesteel._ext import formatting, rewriting, searching, slicing
from firesteel.columns import STR, Column, TextColumn, concat
from firesteel.columns.column import Array
from firesteel.errors import IllegalArgumentException, NotSupportedYet
from firesteel.sql.runtime.printing import either, print_decimals, print_reals, printed, texts_of, with_nulls
from firesteel.sql.runtime.text import cells, strings
from firesteel.sql.runtime.values import dense, nulls_of, numbers, present, truths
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


def _patched(texts: TextColumn, rows: Array, patches: Column) -> TextColumn:
    positions = np.arange(texts.length)
    positions[rows] = texts.length + np.arange(len(rows))
    patched: TextColumn = dense(concat([texts, patches]), STRING).take(positions)
    return patched


def _laid_out(loop: Any, values: Array, scale: int, infinity: str) -> TextColumn:
    """By a loop that takes finite numbers as they print."""
    if values.dtype.kind != "f":
        return strings(loop, len(values), print_decimals(values, scale))
    rows = np.flatnonzero(~np.isfinite(values))
    texts = strings(loop, len(values), print_reals(np.nan_to_num(values, posinf=0, neginf=0)))
    return _patched(texts, rows, either(np.isnan(values[rows]), "NaN", infinity)) if len(rows) else texts


def _magnitudes(values: Array, scale: int, places: int, is_half_even: bool, infinity: str) -> TextColumn:
    """Numbers without their signs. Rounding half up sees a double as it prints; half even breaks ties by its bits."""
    if values.dtype.kind != "f" and scale == places == 0 and values.min() > -(2**63):
        return print_decimals(abs(values))
    with np.errstate(all="ignore"):
        scaled = abs(values.astype(np.float64)) * np.float64(10) ** (places - scale)
        is_sure = (0.5 - abs(scaled - np.rint(scaled)) > scaled * 1e-15) & (places <= 18)
    quick = print_decimals(np.rint(np.where(is_sure, scaled, 0)).astype(np.int64), min(places, 18))
    if is_sure.all():
        return quick
    others = values[rows := np.flatnonzero(~is_sure)]
    loop = partial(formatting.fixed, places, -scale, is_half_even, others if values.dtype.kind == "f" else None)
    return _patched(quick, rows, _laid_out(loop, others, 0, infinity))


def _are_negative(values: Array) -> Array:
    result: Array = np.signbit(values) & ~np.isnan(values) if values.dtype.kind == "f" else values < 0
    return result


def decimal_format(pattern: str, column: Column, kind: DataType) -> TextColumn:
    if not (match := _DECIMAL_PATTERN.fullmatch(pattern or "#,##0")) or not match[2] + (match[3] or ""):
        raise NotSupportedYet(f"The number pattern {pattern!r} is not supported: use #, 0, a comma, a point and text")
    prefix, whole, point, required, optional, suffix = match.groups("")
    values, scale, length = numbers(column), getattr(kind, "scale", 0), column.length
    if "%" in re.sub("'[^']*'", "", prefix + suffix):
        with np.errstate(over="ignore"):
            values, scale = (values * 100, scale) if values.dtype.kind == "f" else (values, scale - 2)
    places = len(required + optional)
    texts = _magnitudes(values, scale, places, True, "∞")
    finite = np.isfinite(values.astype(np.float64))
    least = whole.count("0") or int(not required and bool(whole))
    sizes = (texts.ends - texts.starts) * finite
    if least == 0:
        texts = TextColumn(STR, texts.data, texts.starts + (texts.data[texts.starts] == ord("0")), texts.ends)
    elif least > 1:
        widths = np.where(finite, np.maximum(sizes, least + bool(places) + places), 3)
        texts = strings(partial(rewriting.pad, True), length, texts, widths, either(finite, "0", ""))
    if optional:
        ends, shortest = texts.ends, texts.ends - len(optional)
        trimmed = strings(partial(slicing.trim, 2), length, texts, "0").ends
        ends = np.where(finite, np.maximum(trimmed, shortest), ends)
        texts = TextColumn(STR, texts.data, texts.starts, ends - (texts.data[ends - 1] == ord(".")))
    if size := "," in whole and len(whole.rpartition(",")[2]):
        texts = strings(partial(formatting.group_digits, size), length, texts)
    prefix, suffix = (re.sub("'([^']*)'", lambda quoted: quoted[1] or "'", affix) for affix in (prefix, suffix))
    signs = either(_are_negative(values), f"-{prefix}", prefix)
    texts = strings(rewriting.concat, length, signs, texts, either(finite, point * (not places) + suffix, suffix))
    nans = np.flatnonzero(values != values)
    return _patched(texts, nans, texts_of(["NaN"] * len(nans))) if len(nans) else texts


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
            text = strings(partial(rewriting.pad, "-" not in flags), length, text, widths, " ")
        parts.append(text)
    return strings(rewriting.concat, length, *parts, pattern[done:])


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
            texts = self._cut(either(truths(column) if kind == BOOLEAN else there, "true", "false"))
        else:
            rows, values = present(column, kind)
            texts = self._of_dense(values, kind) if values.length else texts_of([])
            texts = with_nulls(texts, rows, length, "null"[: self.precision])
        return strings(partial(rewriting.change_case, True), length, texts) if self.is_upper else texts

    def _cut(self, texts: TextColumn) -> TextColumn:
        return texts if self.precision is None else strings(slicing.substring, texts.length, texts, 1, self.precision)

    def _of_dense(self, column: Column, kind: DataType) -> TextColumn:
        if self.conversion == "s":
            return self._cut(printed(column, kind))
        is_real = kind in (FLOAT, DOUBLE) or isinstance(kind, DecimalType)
        if not (is_real if self.conversion in "feg" else isinstance(kind, IntegralType)):
            raise IllegalArgumentException(f"%{self.conversion} can't format a value of type {kind._sql()}")
        assert isinstance(kind, NumericType)
        values, length = numbers(column), column.length
        if self.conversion == "c":
            if ((values < 0) | (values > 0x10FFFF) | (values >> 11 == 0xD800 >> 11)).any():
                raise IllegalArgumentException("%c was given a number that is no character's code")
            return strings(rewriting.of_codes, length, values)
        negative = _are_negative(values) & (self.conversion not in "ox")
        digits = self._digits(values, kind)
        if "," in self.flags:
            digits = strings(partial(formatting.group_digits, 3), length, digits)
        plus = "+" if "+" in self.flags else " " * (" " in self.flags)
        plus += {"x": "0x", "o": "0"}.get(self.conversion, "") * ("#" in self.flags)
        opening, closing = "()" if "(" in self.flags else ("-", "")
        signs, ends = either(negative, opening, plus), either(negative, closing, "")
        reals = values.astype(np.float64)
        signs.ends = np.where(np.isnan(reals), signs.starts, signs.ends)
        if "0" in self.flags:
            room = self.width - (signs.ends - signs.starts) - (ends.ends - ends.starts)
            widths = np.maximum(room * np.isfinite(reals), digits.ends - digits.starts)
            digits = strings(partial(rewriting.pad, True), length, digits, widths, "0")
        return strings(rewriting.concat, length, signs, digits, ends)

    def _digits(self, values: Array, kind: DataType) -> TextColumn:
        places, scale = 6 if self.precision is None else self.precision, getattr(kind, "scale", 0)
        if isinstance(kind, IntegralType) and self.conversion != "d":
            unsigned = values & (1 << kind.bits) - 1 if kind.bits < 64 else values
            digits = strings(partial(formatting.in_base, 8 if self.conversion == "o" else 16), len(values), unsigned)
            return strings(partial(rewriting.change_case, False), len(values), digits)
        if self.conversion in "df":
            return _magnitudes(values, scale, places * (self.conversion == "f"), False, "Infinity")
        is_general = self.conversion == "g"
        loop = partial(formatting.scientific, max(places - is_general, 0), is_general)
        return _laid_out(loop, values, scale, "Infinity")
