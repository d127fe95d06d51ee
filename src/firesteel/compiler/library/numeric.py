"""Builtins and methods on numbers."""

from __future__ import annotations

import numpy as np

from firesteel.compiler.dispatch import binary, call_method, integer, known, truth
from firesteel.compiler.ir import F64, I64, Reg
from firesteel.compiler.library.arithmetic import as_numpy, checked, floor_divide, is_finite, magnitude, real
from firesteel.compiler.tables import attribute, function, method
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import INTS, NONE, NUMBERS, NUMPY_NUMBERS, Number, Tuple, Unsupported, Value

_MAX_EXACT_DIGITS = 22


def truncated(t: Trace, x: Reg) -> Reg:
    """`int(x)`."""
    if x.type != F64:
        return x.to(I64)
    t.guard(magnitude(t, x) < 2.0**63)
    return x.to(I64)


method(NUMBERS, "__int__")(lambda t, x: truncated(t, x.reg))
method(NUMBERS, "__float__")(lambda t, x: real(x))
method(NUMPY_NUMBERS, "item")(lambda t, x: x.reg)
method(float, "is_integer")(lambda t, x: is_finite(t, x.reg) & t.native("llvm.floor.f64", F64, x.reg).eq(x.reg))
method(INTS, "bit_count")(lambda t, x: t.native("llvm.ctpop.i64", I64, magnitude(t, x.reg.to(I64))))
method(INTS, "bit_length")(lambda t, x: -t.native("llvm.ctlz.i64", I64, magnitude(t, x.reg.to(I64)), False) + 64)
attribute((int, float), "real")(lambda t, x: x)

function(abs)(lambda t, x, /: call_method(t, x, "__abs__"))
function(divmod)(lambda t, a, b, /: Tuple([binary(t, "//", a, b), binary(t, "%", a, b)]))


@function(int)
def _int(t: Trace, value: Value | None = None, /, *base: Value, **named: Value) -> Value:
    return t.constant(0) if value is None else call_method(t, value, "__int__", *base, **named)


@function(float)
def _float(t: Trace, value: Value | None = None, /) -> Value:
    return t.constant(0.0) if value is None else call_method(t, value, "__float__")


@function(bool, splits=False)
def _bool(t: Trace, value: Value = NONE, /) -> Reg:
    return truth(t, value)


@function(pow)
def _pow(t: Trace, base: Value, exp: Value, mod: Value = NONE) -> Value | Reg:
    if mod is NONE:
        return binary(t, "**", base, exp)
    if not {base.kind, exp.kind, mod.kind} <= {*INTS}:
        raise Unsupported("pow() with a modulus, on these types")
    modulus, left = Number(integer(t, mod)), t.slot(integer(t, exp))
    t.guard((modulus.reg > 0) & (left.get() >= 0))
    result, factor = (t.slot(floor_divide(t, x, modulus)[1]) for x in (t.reg(1), integer(t, base)))

    def times(a: Reg, b: Reg) -> Reg:
        return t.op("urem", checked(t, "mul", a, b), modulus.reg)

    with t.loop() as done:
        t.jump_if(left.get().eq(0), done)
        with t.when((left.get() & 1).ne(0)):
            result.set(times(result.get(), factor.get()))
        factor.set(times(factor.get(), factor.get()))
        left.set(left.get() >> 1)
    return result.get()


def _nearest(t: Trace, x: Reg) -> Reg:
    return t.native("llvm.rint.f64", F64, x)


@function(round)
def _round(t: Trace, number: Value, ndigits: Value = NONE) -> Value | Reg:
    if not isinstance(number, Number) or number.kind is np.bool_:
        raise Unsupported(f"round() of {number.kind.__name__}")
    x = number.reg
    if ndigits is NONE:
        return truncated(t, _nearest(t, x) if x.type == F64 else x)
    digits = known(ndigits, "a number of digits")
    if type(digits) is not int or abs(digits) > _MAX_EXACT_DIGITS:
        raise Unsupported("round() to this many digits")
    if x.type != F64 and digits >= 0:
        return number if number.kind is np.int64 else x.to(I64)
    if number.kind in INTS and digits > -18:
        return _round_int(t, x.to(I64), 10**-digits)
    if x.type != F64:
        raise Unsupported("round() to this many digits")
    scale = float(10 ** abs(digits))
    scaled = x * scale if digits >= 0 else x / scale
    whole = _nearest(t, scaled)
    t.guard(magnitude(t, scaled) < 2.0**51)
    if number.kind is float:
        # CPython rounds the exact value, so a tie that only scaling made is broken by the error in the scaling.
        error = t.native("llvm.fma.f64", F64, *((x, scale, -scaled) if digits >= 0 else (-scaled, scale, x)))
        beyond = t.native("llvm.copysign.f64", F64, scaled + t.native("llvm.copysign.f64", F64, 0.5, error), x)
        whole = t.select(magnitude(t, scaled - whole).eq(0.5) & error.ne(0), beyond, whole)
    result = whole / scale if digits >= 0 else whole * scale
    return result if number.kind is float else as_numpy(result)


def _round_int(t: Trace, x: Reg, unit: int) -> Reg:
    quotient, remainder = floor_divide(t, x, Number(t.reg(unit)))
    return checked(t, "mul", quotient + (remainder * 2 + (quotient & 1) > unit).to(I64), unit)
