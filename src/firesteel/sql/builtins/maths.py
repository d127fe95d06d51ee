"""Functions of real numbers, and the least and greatest of any values."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial, reduce

import numpy as np

from firesteel.columns import Column, NumberColumn
from firesteel.columns.column import Array
from firesteel.errors import AnalysisException
from firesteel.sql.builtins.coercion import coerced, refuse, unified
from firesteel.sql.builtins.comparison import comparable
from firesteel.sql.builtins.registry import apply, builtin, call, scalar
from firesteel.sql.logical.expressions import FALSE, Attribute, Expr, attribute, literal
from firesteel.sql.runtime.adapters import OnNumbers
from firesteel.sql.runtime.batch import Batch
from firesteel.sql.runtime.values import interleaved, of_numbers, truths
from firesteel.sql.types import BOOLEAN, DOUBLE, FLOAT, INTEGER, LONG, STRING, AnsiIntervalType

Reals = Callable[[Array], Array]

_FACTORIALS = np.array([math.factorial(number) for number in range(21)])


def _reciprocal(function: Reals, x: Array) -> Array:
    return 1 / function(x)


def _logarithm(function: Reals, bound: float, x: Array) -> tuple[Array, Array]:
    return function(x), x <= bound


def _power(base: Array, exponent: Array) -> Array:
    result: Array = np.power(base, exponent)
    # C makes these 1, and Java does not.
    return (
        result if np.isfinite(exponent).all() else np.where((abs(base) == 1) & ~np.isfinite(exponent), np.nan, result)
    )


_UNARY = {
    "sqrt": np.sqrt,
    "cbrt": np.cbrt,
    "exp": np.exp,
    "expm1": np.expm1,
    "log10": partial(_logarithm, np.log10, 0),
    "log2": partial(_logarithm, np.log2, 0),
    "log1p": partial(_logarithm, np.log1p, -1),
    "sin": np.sin,
    "cos": np.cos,
    "tan": np.tan,
    "csc": partial(_reciprocal, np.sin),
    "sec": partial(_reciprocal, np.cos),
    "cot": partial(_reciprocal, np.tan),
    "asin": np.arcsin,
    "acos": np.arccos,
    "atan": np.arctan,
    "sinh": np.sinh,
    "cosh": np.cosh,
    "tanh": np.tanh,
    "asinh": np.arcsinh,
    "acosh": np.arccosh,
    "atanh": lambda x: 0.5 * (np.log1p(x) - np.log1p(-x)),
    "degrees": np.degrees,
    "radians": np.radians,
}
for _name, _function in _UNARY.items():
    scalar(_name, [DOUBLE], DOUBLE, OnNumbers(_function), f"{_name.upper()}({{}})", nullable=True)
scalar("ln", [DOUBLE], DOUBLE, OnNumbers(partial(_logarithm, np.log, 0)), nullable=True)
scalar("rint", [DOUBLE], DOUBLE, OnNumbers(np.rint), nullable=True)
scalar("pow", [DOUBLE, DOUBLE], DOUBLE, OnNumbers(_power))
scalar("power", [DOUBLE, DOUBLE], DOUBLE, OnNumbers(_power), "POWER({}, {})")
scalar("atan2", [DOUBLE, DOUBLE], DOUBLE, OnNumbers(lambda y, x: np.arctan2(y + 0.0, x + 0.0)), "ATAN2({}, {})")
scalar("hypot", [DOUBLE, DOUBLE], DOUBLE, OnNumbers(np.hypot), "HYPOT({}, {})")
scalar("factorial", [INTEGER], LONG, OnNumbers(lambda n: (_FACTORIALS[n % 21], (n < 0) | (n > 20))), nullable=True)
builtin("e", shown="E()")(lambda: literal(math.e, DOUBLE))
builtin("pi", shown="PI()")(lambda: literal(math.pi, DOUBLE))


@builtin("log", shown=lambda *args: f"LOG({'E(), ' * (len(args) == 1)}{', '.join(args)})")
def _log(first: Expr, second: Expr | None = None) -> Expr:
    if second is None:
        return apply("ln", first)
    kernel = OnNumbers(lambda base, x: (np.log(x) / np.log(base), (base <= 0) | (x <= 0)))
    return call("log", kernel, [coerced(first, DOUBLE), coerced(second, DOUBLE)], DOUBLE, nullable=True)


@builtin("sign")
@builtin("signum", shown="SIGNUM({})")
def _signum(value: Expr) -> Expr:
    value = value if isinstance(value.type, AnsiIntervalType) else coerced(value, DOUBLE)
    kernel = OnNumbers(lambda x: np.copysign(np.sign(x), x))
    return call("signum", kernel, [value], DOUBLE, nullable=True)


def _real(value: Expr) -> Expr:
    return value if value.type == FLOAT else coerced(value, DOUBLE)


@builtin("isnan")
def _isnan(value: Expr) -> Expr:
    test = call("isnan", OnNumbers(np.isnan), [_real(value)], BOOLEAN)
    return apply("coalesce", test, FALSE)


@builtin("nanvl")
def _nanvl(value: Expr, otherwise: Expr) -> Expr:
    value, otherwise = unified([_real(value), _real(otherwise)])
    return apply("when", _isnan(value), otherwise, value)


@builtin("width_bucket")
def _width_bucket(value: Expr, low: Expr, high: Expr, count: Expr) -> Expr:
    reals = [value, low, high]
    reals = unified(reals) if isinstance(value.type, AnsiIntervalType) else [coerced(arg, DOUBLE) for arg in reals]
    return call("width_bucket", OnNumbers(_buckets), [*reals, coerced(count, LONG)], LONG, nullable=True)


def _buckets(value: Array, low: Array, high: Array, count: Array) -> tuple[Array, Array]:
    nulls = (
        (count <= 0) | (count == 2**63 - 1) | np.isnan(value) | (low == high) | ~np.isfinite(low) | ~np.isfinite(high)
    )
    sign = np.where(low < high, 1.0, -1.0)
    value, low, high = value * sign, low * sign, high * sign
    inside = (count * (value - low) / (high - low)).astype(np.int64) + 1
    return np.where(value < low, 0, np.where(value >= high, count + 1, inside)), nulls


def _extreme(name: str, *args: Expr) -> Expr:
    if len(args) < 2:
        raise AnalysisException(f"[WRONG_NUM_ARGS] {name} takes 2 or more arguments, not {len(args)}")
    if len({arg.type == STRING for arg in args if arg.type.typeName() != "void"}) > 1:
        raise refuse(next(arg for arg in args if arg.type == STRING), "values of one type")
    values = comparable(unified(args))
    best, other = (attribute(part, values[0].type) for part in ("best", "other"))
    wins = apply("or", apply("isnull", best), apply(">" if name == "greatest" else "<", other, best))
    kernel = partial(_extremes, np.maximum if name == "greatest" else np.fmin, best, other, wins)
    return call(name, kernel, values, best.type, "lazy", all(arg.nullable for arg in args))


def _extremes(on_numbers: np.ufunc, best: Attribute, other: Attribute, wins: Expr, batch: Batch, *args: Expr) -> Column:
    def better(first: Column, second: Column) -> Column:
        if isinstance(first, NumberColumn) and isinstance(second, NumberColumn):
            return of_numbers(on_numbers(first.values, second.values))
        pair = Batch({best: first, other: second}.__getitem__, batch.length, batch.task)
        won = truths(pair.evaluate(wins))
        rows = np.flatnonzero(~won), np.flatnonzero(won)
        return interleaved([(rows[0], first.take(rows[0])), (rows[1], second.take(rows[1]))], batch.length)

    return reduce(better, map(batch.values, args))


builtin("greatest")(partial(_extreme, "greatest"))
builtin("least")(partial(_extreme, "least"))
