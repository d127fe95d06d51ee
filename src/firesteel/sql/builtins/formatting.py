"""Values printed, or read, by a format."""

from __future__ import annotations

from functools import partial
from typing import Any

from firesteel.columns import Column, NoneColumn
from firesteel.errors import AnalysisException
from firesteel.sql.builtins.coercion import TIMES, coerced, expect
from firesteel.sql.builtins.registry import apply, builtin, call, constant
from firesteel.sql.logical.expressions import Expr, literal
from firesteel.sql.runtime.java_formats import decimal_format, formatted
from firesteel.sql.runtime.number_pictures import Picture
from firesteel.sql.runtime.options import ByOption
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


@builtin("format_string", "printf")
def _format_string(format: Expr, *args: Expr) -> Expr:
    kinds = [expect(arg, AtomicType | NullType, "values that are no arrays, maps or structs") for arg in args]
    kernel, format = ByOption(partial(_formatted, kinds)), coerced(format, STRING)
    # The format is also given as a column, as there may be no other to tell the number of rows.
    return call("format_string", kernel, [format, *args, format], STRING, "nulls", format.nullable)


def _formatted(kinds: list[DataType], formats: Column, *args: Any) -> Column:
    return formatted(args[-1], args[:-1], kinds, formats.length)


@builtin("format_number")
def _format_number(value: Expr, format: Expr) -> Expr:
    """The format is a number of decimal places, or a pattern."""
    kind = expect(value, NumericType | NullType, "a number")
    args = [value, format if format.type == STRING else coerced(format, INTEGER)]
    return call("format_number", ByOption(partial(_numbers, kind)), args, STRING, nullable=True)


def _numbers(kind: DataType, values: Column, format: str | int) -> Column:
    if isinstance(format, str):
        return decimal_format(format, values, kind)
    if format < 0:
        return NoneColumn(values.length)
    return decimal_format(f"#,##0.{'0' * min(format, _MOST_PLACES)}".rstrip("."), values, kind)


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
    kernel = partial(Picture(text).print, getattr(value.type, "scale", 0))
    return call("to_char", kernel, [value], STRING, detail=text)


def _to_number(is_try: bool, value: Expr, format: Expr) -> Expr:
    if (text := constant(coerced(format, STRING), "to_number's format")) is None:
        return literal(None, DecimalType())
    picture = Picture(text)
    kernel, nullable = partial(picture.parse, is_try), is_try or value.nullable
    return call("to_number", kernel, [coerced(value, STRING)], picture.type, nullable=nullable, detail=(text, is_try))


builtin("to_number")(partial(_to_number, False))
builtin("try_to_number")(partial(_to_number, True))
