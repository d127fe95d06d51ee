"""+, -, *, /, % and div, which fail on overflow and on division by zero, and their `try_` forms, which give null.

With ANSI mode off, integers wrap around, and the other faults give null.
"""

from __future__ import annotations

import operator
from functools import partial
from typing import Any

import numpy as np

from firesteel.columns.column import Array
from firesteel.errors import ArithmeticException
from firesteel.sql.builtins.casting import cast, converted
from firesteel.sql.builtins.coercion import coerced, decimal_operand, numeric, refuse, unified
from firesteel.sql.builtins.registry import apply, builtin, call
from firesteel.sql.logical.expressions import Expr, literal
from firesteel.sql.runtime import integers
from firesteel.sql.runtime.adapters import OnNumbers
from firesteel.sql.settings import is_ansi
from firesteel.sql.types import (
    DOUBLE,
    FLOAT,
    INTEGER,
    LONG,
    NULL,
    STRING,
    AnsiIntervalType,
    CalendarIntervalType,
    DataType,
    DecimalType,
    IntegralType,
    NumericType,
)

_NAMES = {"+": "add", "-": "subtract", "*": "multiply", "/": "divide", "%": "mod"}
_ON_REALS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "%": np.fmod}


def arithmetic(symbol: str, is_try: bool, left: Expr, right: Expr) -> Expr:
    if not all(isinstance(arg.type, NumericType) or arg.type in (STRING, NULL) for arg in (left, right)):
        return apply("time_arithmetic", symbol, is_try, left, right)
    if STRING in (left.type, right.type) and not is_ansi():
        left, right = numeric(left), numeric(right)
    kinds = {type(left.type), type(right.type)}
    kernel: Any = partial(_on_integers, symbol)
    if DecimalType in kinds and all(issubclass(kind, DecimalType | IntegralType) for kind in kinds):
        left, right = decimal_operand(left), decimal_operand(right)
        result: DataType = _decimal_result(symbol, left.type, right.type)
        kernel = partial(_on_decimals, symbol, [getattr(kind, "scale", 0) for kind in (left.type, right.type, result)])
    else:
        left, right = (
            (coerced(arg, DOUBLE) for arg in (left, right)) if symbol == "/" else map(numeric, unified([left, right]))
        )
        result = left.type
        if not isinstance(result, IntegralType):
            kernel = _ON_REALS[symbol]
    if is_try:
        kernel = OnNumbers(partial(checked, kernel, symbol, result, True))
        return call(f"try_{_NAMES[symbol]}", kernel, [left, right], result, nullable=True)
    if symbol in "+-*" and isinstance(result, IntegralType) and not is_ansi():
        kernel = _ON_REALS[symbol]  # NumPy's integers wrap too, so the exact result needn't be made.
    return guarded(symbol, kernel, [left, right], result, nullable=symbol in "/%" or None)


def guarded(
    name: str, kernel: Any, args: list[Expr], kind: DataType, nullable: bool | None = None, detail: Any = None
) -> Expr:
    """A call of an exact kernel, in which overflow and division by zero do as `spark.sql.ansi.enabled` says."""
    if is_ansi() or isinstance(kind, AnsiIntervalType):
        return call(
            name, OnNumbers(partial(checked, kernel, name, kind, False)), args, kind, "strict", nullable, detail
        )
    if isinstance(kind, IntegralType):
        kernel = partial(_wrapping, kernel, kind)
    elif isinstance(kind, DecimalType) and nullable is None:
        nullable = True
    kernel = OnNumbers(partial(checked, kernel, name, kind, True))
    return call(name, kernel, args, kind, nullable=nullable, detail=("legacy", detail))


def _wrapping(kernel: Any, kind: DataType, *operands: Array) -> Array:
    return integers.wrapped(kernel(*operands), kind)


def _decimal_result(symbol: str, left: Any, right: Any) -> DecimalType:
    wholes = left.precision - left.scale, right.precision - right.scale
    if symbol == "*":
        whole, scale = sum(wholes) + 1, left.scale + right.scale
    elif symbol == "/":
        whole, scale = wholes[0] + right.scale, max(6, left.scale + right.precision + 1)
    else:
        whole, scale = min(wholes) if symbol == "%" else max(wholes) + 1, max(left.scale, right.scale)
    if whole + scale > 38:
        return DecimalType(38, max(38 - whole, min(scale, 6)))
    return DecimalType(max(1, whole + scale), scale)


def _on_integers(symbol: str, left: Array, right: Array) -> Array:
    if symbol != "%":
        return integers.exactly(symbol, left, right)
    if object in (left.dtype, right.dtype):
        return np.where(left < 0, -(abs(left) % abs(right)), abs(left) % abs(right))
    if len(right) == 1 and right[0] > 0 and left.min() >= 0:
        return left - left // right[0] * right[0]
    return np.fmod(left, right)


def _on_decimals(symbol: str, scales: list[int], left: Array, right: Array) -> Array:
    left_scale, right_scale, scale = scales
    if symbol == "*" and scale < left_scale + right_scale:
        return integers.divided(left, integers.one(10 ** (left_scale + right_scale - scale)), right)
    if symbol == "*":
        return integers.rescaled(integers.exactly("*", left, right), left_scale + right_scale, scale)
    if symbol == "/":
        wanted = max(left_scale, scale + right_scale)
        divisor = integers.rescaled(right, right_scale, wanted - scale)
        return integers.divided(left, divisor, integers.one(10 ** (wanted - left_scale)))
    both = max(left_scale, right_scale)
    left, right = integers.rescaled(left, left_scale, both), integers.rescaled(right, right_scale, both)
    return integers.rescaled(_on_integers(symbol, left, right), both, scale)


def checked(kernel: Any, symbol: str, kind: DataType, is_try: bool, *operands: Array) -> tuple[Array, Array | None]:
    """Runs a kernel for `OnNumbers`, and deals with a last operand of zero in a division, and with overflow."""
    nulls = None
    if symbol in ("/", "%", "div") and not operands[-1].all():
        if not is_try:
            condition, safe = ("REMAINDER_BY_ZERO", "try_mod") if symbol == "%" else ("DIVIDE_BY_ZERO", "try_divide")
            raise ArithmeticException(f"[{condition}] Division by zero. Use {safe} to get NULL instead.")
        nulls = (operands[-1] == 0).astype(bool)
        operands = (*operands[:-1], np.where(nulls, 1, operands[-1]))
    values = kernel(*operands)
    if values.dtype == np.float64:
        return values.astype(np.float32) if kind == FLOAT else values, nulls
    if (outside := integers.out_of_range(values, kind)) is None:
        return values, nulls
    if not is_try:
        condition = "NUMERIC_VALUE_OUT_OF_RANGE" if isinstance(kind, DecimalType) else "ARITHMETIC_OVERFLOW"
        raise ArithmeticException(
            f"[{condition}] The result of {symbol} overflows {kind._sql()}. "
            "Cast to a wider type first, or use a try_ function to get NULL instead."
        )
    return np.where(outside, 0, values), outside if nulls is None else outside | nulls


for _symbol, _name in _NAMES.items():
    builtin(_symbol, shown=f"({{}} {_symbol} {{}})")(partial(arithmetic, _symbol, False))
    builtin(f"try_{_name}")(partial(arithmetic, _symbol, True))
builtin("mod")(partial(arithmetic, "%", False))


@builtin("div", shown="({} div {})")
def _div(left: Expr, right: Expr) -> Expr:
    left, right = unified([left, right])
    if not isinstance(left.type, IntegralType | DecimalType | AnsiIntervalType):
        raise refuse(left, "integers, decimals or intervals")
    return guarded("div", _whole_quotient, [left, right], LONG, nullable=True)


def _whole_quotient(left: Array, right: Array) -> Array:
    whole = integers.exactly("-", left, _on_integers("%", left, right))
    return whole.astype(object) // right if (right == -1).any() else whole // right


@builtin("pmod")
def _pmod(left: Expr, right: Expr) -> Expr:
    rest = apply("%", left, right)
    if isinstance(rest.type, IntegralType):
        return call("pmod", OnNumbers(_made_positive), [rest, converted(right, rest.type)], rest.type)
    wrapped = cast(apply("%", apply("+", rest, right), right), rest.type)
    return apply("when", apply("<", rest, literal(0, INTEGER)), wrapped, rest)


def _made_positive(rests: Array, divisors: Array) -> Array:
    return np.where((rests < 0) & (divisors > 0), rests + divisors, rests)


def _signed(name: str, kernel: Any, value: Expr) -> Expr:
    if isinstance(value.type, CalendarIntervalType) and name != "abs":
        return call(name, OnNumbers(kernel), [value], value.type)
    value = value if isinstance(value.type, AnsiIntervalType) else numeric(value)
    return guarded(name, kernel, [value], value.type, nullable=value.nullable)


def _negated(values: Array) -> Array:
    return -values if values.dtype == np.float64 else integers.exactly("-", integers.one(0), values)


def _absolute(values: Array) -> Array:
    return abs(values.astype(object) if values.dtype == np.int64 and values.min() == -(2**63) else values)


builtin("negate", shown="(- {})")(partial(_signed, "negative", _negated))
builtin("negative")(partial(_signed, "negative", _negated))
builtin("abs")(partial(_signed, "abs", _absolute))
builtin("positive", shown="(+ {})")(partial(_signed, "positive", np.asarray))
