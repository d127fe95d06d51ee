"""The bits of integers, and their digits in other bases."""

from __future__ import annotations

from functools import partial

import numpy as np

from firesteel._ext import formatting
from firesteel.columns.column import Array
from firesteel.errors import IllegalArgumentException
from firesteel.sql.builtins.casting import cast, converted
from firesteel.sql.builtins.coercion import coerced, expect, unified
from firesteel.sql.builtins.registry import apply, builtin, call, scalar
from firesteel.sql.logical.expressions import Expr
from firesteel.sql.runtime.adapters import OnNumbers
from firesteel.sql.runtime.text import Fallible, OnText
from firesteel.sql.settings import is_ansi
from firesteel.sql.types import BOOLEAN, BYTE, INTEGER, LONG, NULL, STRING, IntegralType


def _integer(value: Expr) -> tuple[Expr, int]:
    """Also how many bits it has."""
    value = converted(value, INTEGER) if value.type in (NULL, STRING) else value
    return value, expect(value, IntegralType, "an integer").bits


def _bitwise(symbol: str, function: np.ufunc, left: Expr, right: Expr) -> Expr:
    args = [_integer(arg)[0] for arg in unified([left, right])]
    return call(symbol, OnNumbers(function), args, args[0].type)


for _symbol, _function in {"&": np.bitwise_and, "|": np.bitwise_or, "^": np.bitwise_xor}.items():
    builtin(_symbol, shown=f"({{}} {_symbol} {{}})")(partial(_bitwise, _symbol, _function))


@builtin("~", shown="~{}")
def _not(value: Expr) -> Expr:
    value, _ = _integer(value)
    return call("~", OnNumbers(np.invert), [value], value.type)


def _shift(name: str, function: np.ufunc, sign: str, value: Expr, count: Expr) -> Expr:
    value = value if value.type == LONG else coerced(value, INTEGER)
    kernel = partial(_shifted, function, sign, _integer(value)[1] // 8)
    return call(name, OnNumbers(kernel), [value, coerced(count, INTEGER)], value.type)


def _shifted(function: np.ufunc, sign: str, size: int, values: Array, counts: Array) -> Array:
    result: Array = function(values.astype(f"{sign}{size}"), (counts & 8 * size - 1).astype(f"{sign}{size}"))
    return result.view(f"i{size}")


for _name, _symbol, _direction, _sign in [
    ("shiftleft", "<<", np.left_shift, "u"),
    ("shiftright", ">>", np.right_shift, "i"),
    ("shiftrightunsigned", ">>>", np.right_shift, "u"),
]:
    builtin(_name)(partial(_shift, _name, _direction, _sign))
    builtin(_symbol, shown=f"({{}} {_symbol} {{}})")(partial(_shift, _name, _direction, _sign))


@builtin("bit_count")
def _bit_count(value: Expr) -> Expr:
    """As in Spark, a negative number has the bits of a BIGINT, whatever its type."""
    value, _ = _integer(cast(value, BYTE) if value.type == BOOLEAN else value)
    return call("bit_count", OnNumbers(lambda values: np.bitwise_count(values.view(np.uint64))), [value], INTEGER)


@builtin("bit_get", "getbit")
def _bit_get(value: Expr, position: Expr) -> Expr:
    value, bits = _integer(value)
    return call("bit_get", OnNumbers(partial(_bits_at, bits)), [value, coerced(position, INTEGER)], BYTE)


def _bits_at(bits: int, values: Array, positions: Array) -> Array:
    if len(outside := positions[(positions < 0) | (positions >= bits)]):
        raise IllegalArgumentException(
            f"[INVALID_PARAMETER_VALUE.BIT_POSITION_RANGE] A bit's position must be in [0, {bits}), not {outside[0]}"
        )
    result: Array = values >> positions & 1
    return result


@builtin("conv")
def _conv(text: Expr, base: Expr, new_base: Expr) -> Expr:
    args = [apply("trim", text), coerced(base, INTEGER), coerced(new_base, INTEGER)]
    kernel = Fallible(partial(formatting.rebased, is_ansi()), STRING)
    return call("conv", kernel, args, STRING, nullable=True, detail=is_ansi())


scalar("bin", [LONG], STRING, OnText(partial(formatting.in_base, 2)))
