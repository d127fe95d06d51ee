"""round, bround, floor and ceil. A double is rounded as the decimal that it is printed as."""

from __future__ import annotations

import decimal
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_EVEN, ROUND_HALF_UP
from functools import partial

import numpy as np

from firesteel.columns.column import Array
from firesteel.errors import ArithmeticException
from firesteel.sql.builtins.arithmetic import checked, guarded
from firesteel.sql.builtins.casting import as_decimal, converted
from firesteel.sql.builtins.coercion import coerced, numeric
from firesteel.sql.builtins.registry import builtin, call, constant
from firesteel.sql.logical.expressions import Expr, literal
from firesteel.sql.runtime import integers, parsing, printing
from firesteel.sql.runtime.adapters import OnNumbers
from firesteel.sql.runtime.casts import as_doubles, saturated
from firesteel.sql.settings import is_ansi
from firesteel.sql.types import DOUBLE, FLOAT, INTEGER, LONG, DataType, DecimalType, IntegralType

_ZERO = literal(0, INTEGER)
_AS_DECIMALS: dict[DataType, DecimalType] = {FLOAT: DecimalType(14, 7), DOUBLE: DecimalType(30, 15)}
# No double or decimal has digits further than this from the point.
_FURTHEST = 400


def _round(name: str, mode: str, value: Expr, places: Expr = _ZERO) -> Expr:
    value, scale = numeric(value), constant(coerced(places, INTEGER), f"The scale of {name}")
    if scale is None:
        return literal(None, _round(name, mode, value).type)
    kind, scale = value.type, max(-_FURTHEST, min(scale, _FURTHEST))
    if isinstance(kind, DecimalType):
        whole, kept = max(kind.precision - kind.scale, -scale) + 1, max(0, min(scale, kind.scale))
        kind = DecimalType(min(whole + kept, 38), kept)
    if kind in _AS_DECIMALS:
        kernel = partial(round_reals, scale=scale, mode=mode)
    else:
        kernel = partial(_round_unscaled, getattr(value.type, "scale", 0), scale=scale, mode=mode)
    if isinstance(kind, DecimalType):  # Its overflow is an error even with ANSI mode off.
        strict = OnNumbers(partial(checked, kernel, name, kind, False))
        return call(name, strict, [value], kind, nullable=True, detail=scale)
    return guarded(name, kernel, [value], kind, nullable=True, detail=scale)


def _round_unscaled(old_scale: int, values: Array, scale: int, mode: str) -> Array:
    if scale >= old_scale:
        return values
    unit = 10 ** (old_scale - scale)
    if mode == ROUND_HALF_UP:
        return integers.rescaled(integers.divided(values, integers.one(unit)), min(scale, 0), 0)
    values = values if unit < 2**62 else values.astype(object)
    below = values // unit
    rest = values - below * unit
    if mode in (ROUND_FLOOR, ROUND_CEILING):
        goes_up = (rest != 0) & (mode == ROUND_CEILING)
    else:
        goes_up = (rest > unit // 2) | (rest == unit // 2) & (below & 1 == 1)
    return integers.rescaled(below + goes_up.astype(np.int64), min(scale, 0), 0)


def round_reals(values: Array, scale: int, mode: str = ROUND_HALF_UP) -> Array:
    if abs(scale) > 22:
        return _through_decimals(values, scale, mode)
    unit, size = float(10 ** abs(scale)), abs(values)
    shift, unshift = (np.multiply, np.divide) if scale >= 0 else (np.divide, np.multiply)
    below = np.floor(shift(size, unit))
    # A double is printed as the half exactly when it is the double nearest to the half.
    half = unshift(below + 0.5, unit)
    goes_up = size >= half if mode == ROUND_HALF_UP else (size > half) | (size == half) & (below % 2 == 1)
    result: Array = np.copysign(unshift(below + goes_up, unit), values) + 0.0
    if len(long := np.flatnonzero(below >= 1e14)):
        result[long] = values[long]
        long = long[below[long] < 1e17]
        result[long] = _through_decimals(values[long], scale, mode)
    return result


def _through_decimals(values: Array, scale: int, mode: str) -> Array:
    if mode == ROUND_HALF_UP and 0 <= scale <= 22 and len(values):
        return as_doubles(parsing.parse_decimals(printing.print_reals(values), DecimalType(38, scale))[0], scale)
    context, unit = decimal.Context(2 * _FURTHEST, mode), decimal.Decimal(f"1e{-scale}")
    exact = [decimal.Decimal(repr(value)) for value in values.tolist()]
    return np.array([context.quantize(value, unit) if value.is_finite() else value for value in exact], float) + 0.0


def _to_whole(name: str, mode: str, value: Expr, places: Expr | None = None) -> Expr:
    value = numeric(value)
    if places is not None:
        return _round(name, mode, converted(value, _AS_DECIMALS.get(value.type) or as_decimal(value.type)), places)
    if isinstance(value.type, DecimalType):
        return _round(name, mode, value) if value.type.scale else value
    kernel = np.asarray if isinstance(value.type, IntegralType) else partial(_whole_of_reals, mode, is_ansi())
    return call(name, OnNumbers(kernel), [value], LONG, nullable=True, detail=is_ansi())


def _whole_of_reals(mode: str, may_fail: bool, values: Array) -> Array:
    """As in Java, NaN becomes zero."""
    whole: Array = np.floor(values) if mode == ROUND_FLOOR else np.ceil(values)
    if not -(2.0**63) <= whole.min() <= whole.max() < 2.0**63:
        if may_fail and len(outside := values[(whole < -(2.0**63)) | (whole >= 2.0**63)]):
            raise ArithmeticException(f"[ARITHMETIC_OVERFLOW] {outside[0]} doesn't round to a BIGINT")
        return saturated(whole, 64)
    return whole.astype(np.int64)


def _shown(name: str, *args: str) -> str:
    return f"{name.upper() if len(args) == 1 else name}({', '.join(args)})"


builtin("round")(partial(_round, "round", ROUND_HALF_UP))
builtin("bround")(partial(_round, "bround", ROUND_HALF_EVEN))
builtin("floor", shown=partial(_shown, "floor"))(partial(_to_whole, "floor", ROUND_FLOOR))
builtin("ceil", shown=partial(_shown, "ceil"))(partial(_to_whole, "ceil", ROUND_CEILING))
builtin("ceiling")(partial(_to_whole, "ceil", ROUND_CEILING))
