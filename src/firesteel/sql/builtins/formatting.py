"""Values printed, or read, by a format."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np

from firesteel.columns import Column
from firesteel.columns.column import Array
from firesteel.errors import AnalysisException
from firesteel.sql.builtins.coercion import TIMES, coerced, expect
from firesteel.sql.builtins.registry import apply, builtin, call, constant
from firesteel.sql.logical.expressions import Expr, literal
from firesteel.sql.runtime.adapters import OnRows, takes_constants
from firesteel.sql.runtime.java_formats import decimal_format, formatted
from firesteel.sql.runtime.number_pictures import Picture
from firesteel.sql.runtime.values import Constant, full, interleaved
from firesteel.sql.types import (
    BINARY,
    DOUBLE,
    FLOAT,
    INTEGER,
    NULL,
    STRING,
    AtomicType,
    DataType,
    DecimalType,
    IntegralType,
    NullType,
    NumericType,
)

_MOST_PLACES = 340  # as in Java
_AS_DECIMAL: dict[DataType, DecimalType] = {FLOAT: DecimalType(14, 7), DOUBLE: DecimalType(30, 15)}


def by_value(formats: Column) -> Iterator[tuple[str | int, Array]]:
    """Each value but null, and its rows."""
    if isinstance(formats, Constant):
        yield formats.one.to_list()[0], np.arange(formats.length)
        return
    rows: dict[str | int | None, list[int]] = {}
    for row, format in enumerate(formats.to_list()):
        rows.setdefault(format, []).append(row)
    yield from [(format, np.array(some)) for format, some in rows.items() if format is not None]


@builtin("format_string", "printf")
def _format_string(format: Expr, *args: Expr) -> Expr:
    kinds = [expect(arg, AtomicType | NullType, "values that are no arrays, maps or structs") for arg in args]
    kernel = takes_constants(partial(_formatted, kinds))
    return call("format_string", kernel, [coerced(format, STRING), *args], STRING, "nulls", format.nullable)


def _formatted(kinds: list[DataType], formats: Column, *columns: Column) -> Column:
    parts = [
        (rows, formatted(str(format), [full(column.take(rows)) for column in columns], kinds, len(rows)))
        for format, rows in by_value(formats)
    ]
    return interleaved(parts, formats.length)


@builtin("format_number")
def _format_number(value: Expr, format: Expr) -> Expr:
    """The format is a number of decimal places, or a pattern."""
    kind = expect(value, NumericType | NullType, "a number")
    args = [value, format if format.type == STRING else coerced(format, INTEGER)]
    return call("format_number", takes_constants(partial(_numbers, kind)), args, STRING, nullable=True)


def _numbers(kind: DataType, values: Column, formats: Column) -> Column:
    parts = []
    for format, rows in by_value(formats):
        if isinstance(format, str) or format >= 0:
            pattern = format if isinstance(format, str) else f"#,##0.{'0' * min(format, _MOST_PLACES)}".rstrip(".")
            parts.append((rows, decimal_format(pattern, full(values.take(rows)), kind)))
    return interleaved(parts, values.length)


@builtin("to_char", "to_varchar")
def _to_char(value: Expr, format: Expr) -> Expr:
    if value.type in TIMES:
        return apply("date_format", value, format)
    if (text := constant(coerced(format, STRING), "to_char's format")) is None or value.type == NULL:
        return literal(None, STRING)
    if value.type == BINARY:
        if text.lower() not in ("hex", "base64", "utf-8"):
            raise AnalysisException(f"[INVALID_PARAMETER_VALUE.BINARY_FORMAT] {text!r} is not hex, base64 or utf-8")
        return apply("decode", value, format) if text.lower() == "utf-8" else apply(text.lower(), value)
    if not isinstance(value.type, IntegralType | DecimalType):
        value = coerced(value, _AS_DECIMAL.get(value.type, DecimalType(38, 18)))
    kernel = OnRows(partial(Picture(text).print, getattr(value.type, "scale", 0)))
    return call("to_char", kernel, [value], STRING, detail=text)


def _to_number(is_try: bool, value: Expr, format: Expr) -> Expr:
    if (text := constant(coerced(format, STRING), "to_number's format")) is None:
        return literal(None, DecimalType())
    picture = Picture(text)
    kernel, nullable = OnRows(partial(picture.parse, is_try)), is_try or value.nullable
    return call("to_number", kernel, [coerced(value, STRING)], picture.type, nullable=nullable, detail=(text, is_try))


builtin("to_number")(partial(_to_number, False))
builtin("try_to_number")(partial(_to_number, True))
