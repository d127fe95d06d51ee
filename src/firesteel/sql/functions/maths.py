"""Arithmetic, real functions, rounding, bits and random numbers."""

from __future__ import annotations

import secrets
from collections.abc import Callable

from firesteel.errors import PySparkValueError
from firesteel.sql.column import Column
from firesteel.sql.functions.calling import ColumnOrName, call, lit, not_for_python, optional, unary

__all__ = [
    "abs", "acos", "acosh", "asin", "asinh", "assert_true", "atan", "atan2", "atanh", "bin", "bit_count", "bit_get",
    "bitwiseNOT", "bitwise_not", "bround", "cbrt", "ceil", "ceiling", "conv", "cos", "cosh", "cot", "csc", "degrees",
    "e", "exp", "expm1", "factorial", "floor", "getbit", "greatest", "hypot", "input_file_name", "isnan", "least", "ln",
    "log", "log1p", "log2", "log10", "monotonically_increasing_id", "nanvl", "negate", "negative", "pi", "pmod",
    "positive", "pow", "power", "radians", "raise_error", "rand", "randn", "random", "randstr", "rint", "round", "sec",
    "shiftLeft", "shiftRight", "shiftRightUnsigned", "shiftleft", "shiftright", "shiftrightunsigned", "sign", "signum",
    "sin", "sinh", "spark_partition_id", "sqrt", "tan", "tanh", "toDegrees", "toRadians", "try_add", "try_divide",
    "try_mod", "try_multiply", "try_subtract", "typeof", "uniform", "uuid", "version", "width_bucket",
]  # fmt: skip

Operand = ColumnOrName | float

sqrt, cbrt, exp, expm1, ln, log10, log2, log1p = map(
    unary, ["sqrt", "cbrt", "exp", "expm1", "ln", "log10", "log2", "log1p"]
)
sin, cos, tan, csc, sec, cot = map(unary, ["sin", "cos", "tan", "csc", "sec", "cot"])
asin, acos, atan, degrees, radians = map(unary, ["asin", "acos", "atan", "degrees", "radians"])
sinh, cosh, tanh, asinh, acosh, atanh = map(unary, ["sinh", "cosh", "tanh", "asinh", "acosh", "atanh"])
abs, negative, positive, sign, signum, rint = map(unary, ["abs", "negative", "positive", "sign", "signum", "rint"])
factorial, isnan, bin, bit_count, bitwise_not = map(unary, ["factorial", "isnan", "bin", "bit_count", "~"])
typeof = unary("typeof")
negate, toDegrees, toRadians, bitwiseNOT = negative, degrees, radians, bitwise_not


def _of_two(name: str) -> Callable[[Operand, Operand], Column]:
    return lambda col1, col2: call(name, col1, col2)


def _of_sides(name: str) -> Callable[[ColumnOrName, ColumnOrName], Column]:
    return lambda left, right: call(name, left, right)


def _rounding(name: str) -> Callable[..., Column]:
    return lambda col, scale=None: call(name, not_for_python(name, col), scale)


def _shift(name: str) -> Callable[[ColumnOrName, int], Column]:
    return lambda col, numBits: call(name, col, numBits)


def _seed(seed: Column | int | None) -> Column:
    """Chosen now, so that one Column gives the same numbers wherever it is used."""
    return lit(secrets.randbits(63) if seed is None else seed)


pow, atan2, hypot, nanvl = map(_of_two, ["power", "atan2", "hypot", "nanvl"])
try_add, try_subtract, try_multiply = map(_of_sides, ["try_add", "try_subtract", "try_multiply"])
try_divide, try_mod = map(_of_sides, ["try_divide", "try_mod"])
round, bround, floor, ceil, ceiling = map(_rounding, ["round", "bround", "floor", "ceil", "ceiling"])
shiftleft, shiftright, shiftrightunsigned = map(_shift, ["shiftleft", "shiftright", "shiftrightunsigned"])
power, shiftLeft, shiftRight, shiftRightUnsigned = pow, shiftleft, shiftright, shiftrightunsigned


def e() -> Column:
    return call("e")


def pi() -> Column:
    return call("pi")


def log(arg1: Operand, arg2: ColumnOrName | None = None) -> Column:
    return call("ln", arg1) if arg2 is None else call("log", arg1, arg2)


def pmod(dividend: Operand, divisor: Operand) -> Column:
    return call("pmod", dividend, divisor)


def width_bucket(v: ColumnOrName, min: ColumnOrName, max: ColumnOrName, numBucket: ColumnOrName | int) -> Column:
    return call("width_bucket", v, min, max, numBucket)


def _extreme(name: str, cols: tuple[ColumnOrName, ...]) -> Column:
    if len(cols) < 2:
        raise PySparkValueError(f"[WRONG_NUM_COLUMNS] {name} takes at least two columns")
    return call(name, *cols)


def greatest(*cols: ColumnOrName) -> Column:
    return _extreme("greatest", cols)


def least(*cols: ColumnOrName) -> Column:
    return _extreme("least", cols)


def conv(col: ColumnOrName, fromBase: int, toBase: int) -> Column:
    return call("conv", col, fromBase, toBase)


def bit_get(col: ColumnOrName, pos: ColumnOrName) -> Column:
    return call("bit_get", col, pos)


def getbit(col: ColumnOrName, pos: ColumnOrName) -> Column:
    return call("getbit", col, pos)


def rand(seed: int | None = None) -> Column:
    return call("rand", _seed(seed))


random = rand


def randstr(length: Column | int, seed: Column | int | None = None) -> Column:
    return call("randstr", length, _seed(seed))


def uuid(seed: Column | int | None = None) -> Column:
    return call("uuid", _seed(seed))


def randn(seed: int | None = None) -> Column:
    return call("randn", _seed(seed))


def uniform(min: Column | float, max: Column | float, seed: Column | int | None = None) -> Column:
    return call("uniform", lit(min), lit(max), _seed(seed))


def monotonically_increasing_id() -> Column:
    return call("monotonically_increasing_id")


def input_file_name() -> Column:
    return call("input_file_name")


def spark_partition_id() -> Column:
    return call("spark_partition_id")


def version() -> Column:
    return call("version")


def assert_true(col: ColumnOrName, errMsg: Column | str | None = None) -> Column:
    return call("assert_true", col, optional(errMsg))


def raise_error(errMsg: Column | str) -> Column:
    return call("raise_error", lit(errMsg))
