"""Operators on numbers. An int that leaves 64 bits is replayed, and so is whatever NumPy would warn about."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from firesteel.compiler.ir import F64, I1, I64, I128, Reg
from firesteel.compiler.tables import method, operator
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import NUMBERS, NUMPY_NUMBERS, UNKNOWN, Dead, Number, Unsupported, Value

MIN_INT, INFINITY = -(2**63), float("inf")
EXACT = 2**53  # ints up to this are floats too

COMPARISONS: dict[str, Callable[[Reg, Reg], Reg]] = {
    "<": Reg.__lt__,
    "<=": Reg.__le__,
    ">": Reg.__gt__,
    ">=": Reg.__ge__,
    "==": Reg.eq,
    "!=": Reg.ne,
}


def real(value: Value) -> Reg:
    if not isinstance(value, Number):
        raise Unsupported(f"{value.kind.__name__} where a number is needed")
    return value.reg.to(F64)


def magnitude(t: Trace, x: Reg) -> Reg:
    return t.native("llvm.fabs.f64", F64, x) if x.type == F64 else t.select(x < 0, -x, x)


def is_finite(t: Trace, x: Reg) -> Reg:
    return magnitude(t, x) < INFINITY


def is_exact(x: Reg) -> Reg:
    return (x + EXACT).below(2 * EXACT + 1)


def checked(t: Trace, opcode: str, a: Reg, b: Reg | int) -> Reg:
    """The "add", "sub" or "mul" of two ints."""
    result, overflowed = t.overflowing(opcode, a, b)
    t.replay_if(overflowed)
    return result


def floor_divide(t: Trace, a: Reg, divisor: Number) -> tuple[Reg, Reg]:
    """Python's divmod of ints."""
    b, fixed = divisor.reg.to(I64), divisor.known
    if fixed is not UNKNOWN and fixed > 0:
        # A negative number is divided as its complement, which rounds down.
        sign = a >> 63
        quotient = sign ^ (
            t.op("udiv", a ^ sign, b) if divisor.is_constant else _by_reciprocal(t, a ^ sign, int(fixed))
        )
        return quotient, a - quotient * b
    t.raise_if(b.eq(0), ZeroDivisionError)
    t.replay_if(a.eq(MIN_INT))
    quotient = a / b
    remainder = a - quotient * b
    overshot = remainder.ne(0) & ((remainder ^ b) < 0)
    return quotient - overshot.to(I64), remainder + t.select(overshot, b, 0)


def _by_reciprocal(t: Trace, a: Reg, divisor: int) -> Reg:
    """Divides a 63-bit number by multiplying (Granlund and Montgomery), with the divisor still an argument."""
    shift = (divisor - 1).bit_length()
    reciprocal = -(-(1 << 63 + shift) // divisor)
    high = t.op("lshr", (a << 1).to(I128) * t.argument(I64, reciprocal - 2**64).to(I128), 64).to(I64)
    return t.op("lshr", high, t.argument(I64, shift))


def real_divmod(t: Trace, a: Reg, b: Reg) -> tuple[Reg, Reg]:
    """Python's divmod of floats."""
    t.raise_if(b.eq(0), ZeroDivisionError)
    remainder = t.native("fmod", F64, a, b, pure=True)
    overshot = remainder.ne(0) & (b < 0).ne(remainder < 0)
    exact = (a - remainder) / b
    exact = t.select(overshot, exact - 1, exact)
    floor = t.native("llvm.floor.f64", F64, exact)
    quotient = t.select(exact - floor > 0.5, floor + 1, floor)
    return (
        t.select(exact.ne(0), quotient, t.native("llvm.copysign.f64", F64, 0.0, a / b)),
        t.select(
            remainder.ne(0), t.select(overshot, remainder + b, remainder), t.native("llvm.copysign.f64", F64, 0.0, b)
        ),
    )


def real_power(t: Trace, a: Reg, exponent: Number) -> Reg:
    result = (
        a * a if exponent.is_constant and exponent.known == 2 else t.native("pow", F64, a, real(exponent), pure=True)
    )
    # Overflow, a zero to a negative power and a complex result all give something that isn't finite.
    t.guard(is_finite(t, result))
    return result


def _int_power(t: Trace, a: Reg, exponent: Number) -> Value:
    def repeated() -> Value:
        if exponent.is_constant and 1 <= exponent.known <= 4:
            product = a
            for _ in range(exponent.known - 1):
                product = checked(t, "mul", product, a)
            return Number(product)
        result, base, left = t.slot(1), t.slot(a), t.slot(exponent.reg.to(I64))
        with t.loop() as done:
            result.set(checked(t, "mul", result.get(), t.select((left.get() & 1).ne(0), base.get(), 1)))
            left.set(left.get() >> 1)
            t.jump_if(left.get().eq(0), done)
            base.set(checked(t, "mul", base.get(), base.get()))
        return Number(result.get())

    is_negative = exponent.reg.to(I64) < 0 if exponent.known is UNKNOWN else t.reg(bool(exponent.known < 0))
    return t.choose(is_negative, lambda: Number(real_power(t, a.to(F64), exponent)), repeated)


def _ints(t: Trace, symbol: str, left: Number, right: Number) -> Value | Reg:
    a, b = left.reg.to(I64), right.reg.to(I64)
    match symbol:
        case "+" | "-" | "*":
            return checked(t, {"+": "add", "-": "sub", "*": "mul"}[symbol], a, b)
        case "//" | "%":
            return floor_divide(t, a, right)[symbol == "%"]
        case "/":
            t.raise_if(b.eq(0), ZeroDivisionError)
            t.guard(is_exact(a) & is_exact(b))
            return a.to(F64) / b.to(F64)
        case "**":
            return _int_power(t, a, right)
        case "<<":
            t.guard(b.below(64))
            t.guard(((a << b) >> b).eq(a))
            return a << b
        case ">>":
            t.raise_if(b < 0, ValueError)
            return a >> t.least(b, 63)
    opcode = {"&": "and", "|": "or", "^": "xor"}[symbol]
    return t.op(opcode, left.reg, right.reg) if left.reg.type == right.reg.type else t.op(opcode, a, b)


def _reals(t: Trace, symbol: str, left: Number, right: Number) -> Reg:
    a, b = real(left), real(right)
    match symbol:
        case "+" | "-" | "*":
            return t.op({"+": "fadd", "-": "fsub", "*": "fmul"}[symbol], a, b)
        case "/":
            t.raise_if(b.eq(0), ZeroDivisionError)
            return a / b
        case "//" | "%":
            return real_divmod(t, a, b)[symbol == "%"]
        case "**":
            return real_power(t, a, right)
    raise Dead


def as_numpy(reg: Reg) -> Number:
    return Number(reg, {I1: np.bool_, I64: np.int64, F64: np.float64}[reg.type])


def _numpy(t: Trace, symbol: str, left: Number, right: Number) -> Value:
    types = {left.reg.type, right.reg.type}
    if types == {I1} and symbol not in "&|^":
        raise Unsupported(f"{symbol} on NumPy's bools")
    if symbol in ("/", "//", "%"):
        t.guard(real(right).ne(0))
    if F64 in types or symbol == "/":
        result = _reals(t, symbol, left, right)
        t.guard(is_finite(t, result))
        return as_numpy(result)
    if symbol in ("**", ">>"):
        t.guard(right.reg.to(I64) >= 0)
    if symbol == "**" and right.known is UNKNOWN:
        raise Unsupported("a NumPy int to a power that varies")
    exact = _ints(t, symbol, left, right)
    return as_numpy(exact if isinstance(exact, Reg) else exact.parts[0])


@operator("+ - * / // % ** << >> & | ^", NUMBERS, NUMBERS)
def _arithmetic(t: Trace, symbol: str, left: Number, right: Number) -> Value | Reg:
    if left.kind in NUMPY_NUMBERS or right.kind in NUMPY_NUMBERS:
        return _numpy(t, symbol, left, right)
    return (_reals if float in (left.kind, right.kind) else _ints)(t, symbol, left, right)


@operator("< <= > >= == !=", NUMBERS, NUMBERS)
def _comparison(t: Trace, symbol: str, left: Number, right: Number) -> Value:
    type = F64 if F64 in (left.reg.type, right.reg.type) else I64
    for side in (left, right):
        if type == F64 and side.reg.type == I64:
            t.guard(is_exact(side.reg))
    result = COMPARISONS[symbol](left.reg.to(type), right.reg.to(type))
    return Number(result, np.bool_ if left.kind in NUMPY_NUMBERS or right.kind in NUMPY_NUMBERS else bool)


def _unary(name: str, operation: Callable[[Trace, Reg], Reg]) -> None:
    @method((int, bool, float, np.int64, np.float64), name)
    def handler(t: Trace, value: Number) -> Value:
        if value.reg.type == F64:
            if name == "__invert__":
                raise Dead
            return Number(operation(t, value.reg), value.kind)
        t.replay_if(value.reg.to(I64).eq(MIN_INT))
        return Number(operation(t, value.reg.to(I64)), int if value.kind is bool else value.kind)


_unary("__neg__", lambda t, x: -x)
_unary("__pos__", lambda t, x: x)
_unary("__invert__", lambda t, x: ~x)
_unary("__abs__", magnitude)
