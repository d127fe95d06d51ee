"""The math module, on the C library that CPython itself calls."""

from __future__ import annotations

import math
from collections.abc import Callable

from firesteel._ext.exact import Statistic
from firesteel.compiler.dispatch import binary, builtin, for_each, integer, name_of
from firesteel.compiler.ir import F64, I64, PTR, Reg
from firesteel.compiler.library.arithmetic import INFINITY, MIN_INT, checked, is_finite, magnitude, real, real_power
from firesteel.compiler.library.numeric import truncated
from firesteel.compiler.sequences import List, as_seq
from firesteel.compiler.tables import function
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import SCALARS, Number, Tuple, Unsupported, Value
from firesteel.compiler.variables import Variable

_ONE_ARGUMENT = "acos acosh asin asinh atan atanh cbrt cos cosh erf erfc exp exp2 expm1 log1p sin sinh tan tanh"


def _finite(t: Trace, result: Reg) -> Reg:
    """Errors of domain and range, which CPython raises, show as results that aren't finite."""
    t.guard(is_finite(t, result))
    return result


def _from_c(name: str) -> Callable[..., Reg]:
    return lambda t, x, /: _finite(t, t.native(name, F64, real(x), pure=True))


def _logarithm(t: Trace, name: str, x: Value) -> Reg:
    t.raise_if(real(x) <= 0, ValueError)
    return t.native(name, F64, real(x), pure=True)


def _rounding(name: str) -> Callable[..., Reg]:
    def handler(t: Trace, x: Value, /) -> Reg:
        return x.parts[0].to(I64) if x.kind in (int, bool) else truncated(t, t.native(f"llvm.{name}.f64", F64, real(x)))

    return handler


for _name in _ONE_ARGUMENT.split():
    function(getattr(math, _name))(_from_c(_name))
for _name in ("floor", "ceil"):
    function(getattr(math, _name))(_rounding(_name))

function(math.trunc)(lambda t, x, /: truncated(t, x.reg if x.kind in (int, bool) else real(x)))
function(math.log2)(lambda t, x, /: _logarithm(t, "log2", x))
function(math.log10)(lambda t, x, /: _logarithm(t, "log10", x))
function(math.pow)(lambda t, x, y, /: real_power(t, real(x), Number(real(y))))
function(math.atan2)(lambda t, y, x, /: _finite(t, t.native("atan2", F64, real(y), real(x), pure=True)))
function(math.fmod)(lambda t, x, y, /: _finite(t, t.native("fmod", F64, real(x), real(y), pure=True)))
function(math.hypot)(lambda t, x, y, /: _finite(t, t.native("hypot", F64, real(x), real(y), pure=True)))
function(math.copysign)(lambda t, x, y, /: t.native("llvm.copysign.f64", F64, real(x), real(y)))
function(math.fabs)(lambda t, x, /: magnitude(t, real(x)))
function(math.radians)(lambda t, x, /: real(x) * (math.pi / 180))
function(math.degrees)(lambda t, x, /: real(x) * (180 / math.pi))
function(math.isnan)(lambda t, x, /: real(x).ne(real(x)))
function(math.isinf)(lambda t, x, /: magnitude(t, real(x)).eq(INFINITY))
function(math.isfinite)(lambda t, x, /: is_finite(t, real(x)))


@function(math.sqrt)
def _sqrt(t: Trace, x: Value, /) -> Reg:
    t.raise_if(real(x) < 0, ValueError)
    return t.native("llvm.sqrt.f64", F64, real(x))


@function(math.log)
def _log(t: Trace, x: Value, base: Value | None = None, /) -> Value:
    result = Number(_logarithm(t, "log", x))
    return result if base is None else binary(t, "/", result, Number(_logarithm(t, "log", base)))


@function(math.isqrt)
def _isqrt(t: Trace, value: Value, /) -> Reg:
    n = integer(t, value)
    t.guard(n.below(2**62))
    root = t.native("llvm.sqrt.f64", F64, n.to(F64)).to(I64)
    return root - (root * root > n).to(I64)


@function(math.gcd)
def _gcd(t: Trace, first: Value, second: Value, /) -> Reg:
    x, y = integer(t, first), integer(t, second)
    t.replay_if(x.eq(MIN_INT) | y.eq(MIN_INT))
    a, b = t.slot(magnitude(t, x)), t.slot(magnitude(t, y))
    with t.loop() as done:
        t.jump_if(b.get().eq(0), done)
        remainder = t.op("urem", a.get(), b.get())
        a.set(b.get())
        b.set(remainder)
    return a.get()


@function(math.lcm)
def _lcm(t: Trace, first: Value, second: Value, /) -> Reg:
    x, y = integer(t, first), integer(t, second)
    return checked(t, "mul", magnitude(t, x) / t.most(_gcd(t, first, second), 1), magnitude(t, y))


def exactly(t: Trace, which: Statistic, data: Value) -> Value:
    """A statistic of ints and floats, which is an int if they all are and it is whole."""
    terms, has_float, is_whole = List.empty(t), t.slot(False), t.slot(I64)

    def add(term: Value) -> Value:
        if term.kind not in (int, float) and which != Statistic.SUM:
            raise Unsupported(f"statistics of {name_of(term)}")
        if term.kind is int:
            t.guard(magnitude(t, real(term)) < 2.0**53)
        else:
            has_float.set(True)
        return Number(real(term))

    t.hints.widen(t, terms.site, SCALARS[float])
    with t.uncaught():
        for_each(t, data, lambda term: terms.append(t, t.split(add, term)))
    found = t.native(
        "exact.exact_statistic", F64, terms.header.load(PTR), terms.length(t), int(which), is_whole.address
    )
    t.guard(found.eq(found))
    items = as_seq(t, data)
    if which in (Statistic.SUM, Statistic.STDEV, Statistic.PSTDEV) or (
        items and items.type.item_type(t) is SCALARS[float]
    ):
        return Number(found)
    is_int = ~has_float.get() & is_whole.get().ne(0)
    t.replay_if(is_int & (magnitude(t, found) >= 2.0**53))
    return t.choose(is_int, lambda: Number(found.to(I64)), lambda: Number(found))


function(math.fsum)(lambda t, items, /: exactly(t, Statistic.SUM, items))


@function(math.factorial)
def _factorial(t: Trace, value: Value, /) -> Reg:
    n, product = integer(t, value), t.slot(1)
    t.guard(n >= 0)
    with t.counting(n) as factor:
        product.set(checked(t, "mul", product.get(), factor + 1))
    return product.get()


@function(math.prod)
def _prod(t: Trace, items: Value, /, *, start: Value | None = None) -> Value:
    product = Variable(t, start or t.constant(1))
    for_each(t, items, lambda item: product.set(binary(t, "*", product.get(), item)))
    return product.get()


@function(math.dist)
def _dist(t: Trace, p: Value, q: Value, /) -> Reg:
    total = t.slot(0.0)

    def add(pair: Value) -> None:
        assert isinstance(pair, Tuple)
        difference = t.split(lambda a, b: Number(real(a) - real(b)), *pair.items).parts[0]
        t.replay_if(difference.ne(0) & (magnitude(t, difference) < 1e-140))  # its square would lose bits
        total.set(total.get() + difference * difference)

    for_each(t, builtin(t, zip, p, q, strict=t.constant(True)), add)
    return _finite(t, t.native("llvm.sqrt.f64", F64, total.get()))


@function(math.comb)
def _comb(t: Trace, whole: Value, chosen: Value, /) -> Reg:
    n, k = integer(t, whole), integer(t, chosen)
    t.raise_if((n < 0) | (k < 0), ValueError)
    ways = t.slot((k <= n).to(I64))
    with t.counting(t.least(k, n - k)) as index:
        ways.set(checked(t, "mul", ways.get(), n - index) / (index + 1))
    return ways.get()


@function(math.isclose)
def _isclose(t: Trace, a: Value, b: Value, *, rel_tol: Value | None = None, abs_tol: Value | None = None) -> Reg:
    x, y = _finite(t, real(a)), _finite(t, real(b))
    relative, absolute = real(rel_tol or t.constant(1e-9)), real(abs_tol or t.constant(0.0))
    t.guard((relative >= 0) & (absolute >= 0))
    gap = magnitude(t, y - x)
    return x.eq(y) | (gap <= magnitude(t, relative * y)) | (gap <= magnitude(t, relative * x)) | (gap <= absolute)
