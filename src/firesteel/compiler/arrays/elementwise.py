"""Operators and ufuncs, on arrays and on scalars. NumPy's warnings about an array's elements aren't issued."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, reduce

import numpy as np

from firesteel.compiler.arrays.making import as_array, widest
from firesteel.compiler.arrays.ndarray import Dense, NdArray, Shape, common_length, formula, mutable, width
from firesteel.compiler.dispatch import builtin, known
from firesteel.compiler.ir import F64, I1, I64, Reg
from firesteel.compiler.library.arithmetic import (
    COMPARISONS,
    INFINITY,
    as_numpy,
    floor_divide,
    is_finite,
    magnitude,
    real_divmod,
)
from firesteel.compiler.tables import function, method, operator
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import NONE, NUMBERS, Dead, Number, Unsupported, Value

Operand = NdArray | Number
_LIKE_ARRAYS = (np.ndarray, list, tuple, *NUMBERS)


def operand(t: Trace, value: Value) -> Operand:
    return value if isinstance(value, Number) else as_array(t, value)


def _element(value: Operand) -> str:
    return value.reg.type if isinstance(value, Number) else value.element


def _broadcast(t: Trace, first: Shape, second: Shape) -> Shape:
    """An axis of length 1 is stretched only if that length is fixed. Otherwise the row is replayed."""
    first, second = sorted([first, second], key=len)
    extra = len(second) - len(first)
    shared = [
        b if a.literal == 1 else a if b.literal == 1 else common_length(t, a, b)
        for a, b in zip(first, second[extra:], strict=True)
    ]
    return (*second[:extra], *shared)


def _at(value: Operand, indices: Sequence[Reg]) -> Reg:
    if isinstance(value, Number):
        return value.reg
    own = zip(value.shape, indices[-len(value.shape) :], strict=True)
    return value.at(*[length.code.reg(0) if length.literal == 1 else index for length, index in own])


def mapped(
    t: Trace, compute: Callable[..., Reg], element: str, operands: Sequence[Operand], is_cheap: bool = True
) -> Value:
    """`compute` of the elements of `operands`, broadcast together. It gives registers of type `element`."""
    shapes = [own.shape for own in operands if isinstance(own, NdArray)]
    if not shapes:
        return as_numpy(compute(*[_at(own, ()) for own in operands]))
    shape = reduce(partial(_broadcast, t), shapes)
    return formula(t, shape, element, lambda *at: compute(*[_at(own, at) for own in operands]), operands, is_cheap)


def _finite(t: Trace, x: Reg) -> Reg:
    t.guard(is_finite(t, x))
    return x


def _divided(t: Trace, part: int, a: Reg, b: Reg) -> Reg:
    t.guard(b.ne(0))
    return (real_divmod(t, a, b) if a.type == F64 else floor_divide(t, a, Number(b)))[part]


def _operation(t: Trace, symbol: str, left: Operand, right: Operand) -> tuple[Callable[[Reg, Reg], Reg], str, bool]:
    """How to compute an element, its type, and whether that is cheap and can't fail."""
    common = widest(_element(left), _element(right))
    if symbol in COMPARISONS:
        common = widest(common, I64)
        return lambda a, b: COMPARISONS[symbol](a.to(common), b.to(common)), I1, True
    if symbol == "/":
        return lambda a, b: a.to(F64) / b.to(F64), F64, True
    if symbol in "&|^" and common != F64:
        opcode = {"&": "and", "|": "or", "^": "xor"}[symbol]
        return lambda a, b: t.op(opcode, a.to(common), b.to(common)), common, True
    if common == I1 or symbol in "&|^":
        raise Unsupported(f"{symbol} on arrays of this dtype")
    if symbol in ("//", "%"):
        return lambda a, b: _divided(t, symbol == "%", a.to(common), b.to(common)), common, False
    if symbol == "**":
        return _power(t, common, _element(left), right)
    apply = {"+": Reg.__add__, "-": Reg.__sub__, "*": Reg.__mul__}[symbol]
    return lambda a, b: apply(a.to(common), b.to(common)), common, True


def _power(t: Trace, common: str, base: str, exponent: Operand) -> tuple[Callable[[Reg, Reg], Reg], str, bool]:
    fixed = exponent.known if exponent.kind in (int, float) else None
    if base == I1:
        raise Unsupported("a power of an array of bools")
    if fixed == 2 or (common == I64 and fixed in (1, 3, 4)):
        return lambda a, _: reduce(Reg.__mul__, [a.to(common)] * int(fixed)), common, True
    if common == I64:
        raise Unsupported("this power of an array of ints")
    if fixed == 0.5:
        return lambda a, _: t.native("llvm.sqrt.f64", F64, a.to(F64)), F64, True
    return lambda a, b: _finite(t, t.native("pow", F64, a.to(F64), b.to(F64), pure=True)), F64, False


@operator("+ - * / // % ** & | ^ < <= > >= == !=", np.ndarray, _LIKE_ARRAYS)
@operator("+ - * / // % ** & | ^ < <= > >= == !=", _LIKE_ARRAYS, np.ndarray)
def combined(t: Trace, symbol: str, left: Value, right: Value) -> Value:
    a, b = operand(t, left), operand(t, right)
    compute, element, is_cheap = _operation(t, symbol, a, b)
    return mapped(t, compute, element, [a, b], is_cheap)


@operator("+= -= *= /= //= %= **= &= |= ^=", np.ndarray, _LIKE_ARRAYS)
def _in_place(t: Trace, symbol: str, left: NdArray, right: Value) -> Value:
    target, source = mutable(t, left), operand(t, right)
    compute, element, _ = _operation(t, symbol[:-1], target, source)
    if element != target.element:
        raise Dead
    assign(t, target, source, compute)
    return left


# A list takes an array's elements, and doesn't become an array.
operator("+=", list, np.ndarray)(lambda t, symbol, items, array: (items.mutable(t).extend(t, array), items)[1])


def assign(t: Trace, target: Dense, source: Operand, compute: Callable[[Reg, Reg], Reg]) -> None:
    """Sets each element of `target` to `compute` of itself and its counterpart in `source`."""
    if isinstance(source, NdArray):
        if len(source.shape) > len(target.shape):
            raise Dead
        for own, theirs in zip(reversed(target.shape), reversed(source.shape), strict=False):
            if theirs.literal != 1:
                common_length(t, own, theirs)
    if isinstance(source, Dense):
        gap = source.data - target.data
        t.guard((gap >= target.size * width(target.element)) | (-gap >= source.size * width(source.element)))
    target.fill(t, lambda *at: compute(target.at(*at), _at(source, at)))


def _ufunc(symbol: str) -> Callable[..., Value]:
    return lambda t, a, b, /: combined(t, symbol, a, b)


_OPERATORS = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/", "mod": "%", "power": "**"}
for _name, _symbol in _OPERATORS.items():
    function(getattr(np, _name))(_ufunc(_symbol))


def _unary(
    compute: Callable[[Trace, Reg], Reg], result: str | None = None, is_cheap: bool = True
) -> Callable[..., Value]:
    """`result` is the type of the elements, if not the operand's own."""

    def handler(t: Trace, value: Value, /) -> Value:
        source = operand(t, value)
        if _element(source) == I1:
            raise Unsupported("this function of bools")
        return mapped(t, partial(compute, t), result or _element(source), [source], is_cheap)

    return handler


def _from_c(name: str) -> Callable[..., Value]:
    return _unary(lambda t, x: _finite(t, t.native(name, F64, x.to(F64), pure=True)), F64, is_cheap=False)


def _rounding(name: str) -> Callable[..., Value]:
    def compute(t: Trace, x: Reg) -> Reg:
        if x.type != F64:
            raise Unsupported(f"numpy.{name} of ints")
        return t.native(f"llvm.{name}.f64", F64, x)

    return _unary(compute, is_cheap=False)


for _name in "exp exp2 expm1 log log2 log10 log1p sin cos tan sinh cosh tanh arcsin arccos arctan".split():  # noqa: SIM905
    function(getattr(np, _name))(_from_c(_name.replace("arc", "a")))
for _name in ("floor", "ceil", "rint", "trunc"):
    function(getattr(np, _name))(_rounding(_name))

function(np.sqrt)(_unary(lambda t, x: t.native("llvm.sqrt.f64", F64, x.to(F64)), F64))
function(np.square)(_unary(lambda t, x: x * x))
function(np.radians, np.deg2rad)(_unary(lambda t, x: x.to(F64) * (np.pi / 180), F64))
function(np.degrees, np.rad2deg)(_unary(lambda t, x: x.to(F64) * (180 / np.pi), F64))
function(np.sign)(_unary(lambda t, x: t.select(x > 0, 1, t.select(x < 0, -1, t.select(x.eq(0), 0, x)))))
function(np.isnan)(_unary(lambda t, x: x.ne(x), I1))
function(np.isinf)(_unary(lambda t, x: magnitude(t, x.to(F64)).eq(INFINITY), I1))
function(np.isfinite)(_unary(lambda t, x: is_finite(t, x.to(F64)), I1))
function(np.abs)(method(np.ndarray, "__abs__")(_unary(magnitude)))
function(np.negative)(method(np.ndarray, "__neg__")(_unary(lambda t, x: -x)))


@method(np.ndarray, "__invert__")
def _invert(t: Trace, array: NdArray) -> Value:
    if array.element == F64:
        raise Dead
    return mapped(t, Reg.__invert__, array.element, [array])


@function(np.arctan2)
def _arctan2(t: Trace, y: Value, x: Value, /) -> Value:
    operands = [operand(t, y), operand(t, x)]
    if I1 in map(_element, operands):
        raise Unsupported("this function of bools")
    return mapped(t, lambda a, b: t.native("atan2", F64, a.to(F64), b.to(F64), pure=True), F64, operands, False)


@function(np.round)
@method(np.ndarray, "round")
def _round(t: Trace, a: Value, decimals: Value = NONE) -> Value:
    source, digits = operand(t, a), 0 if decimals is NONE else known(decimals, "a number of digits")
    if _element(source) != F64 or type(digits) is not int or not 0 <= digits <= 22:
        raise Unsupported("numpy.round with these arguments")
    scale = float(10**digits)
    return mapped(t, lambda x: _finite(t, t.native("llvm.rint.f64", F64, x * scale)) / scale, F64, [source], False)


def extreme(t: Trace, symbol: str, a: Reg, b: Reg) -> Reg:
    """The lesser or the greater. Which NaN, or which of two zeros, NumPy gives depends on the processor."""
    if a.type == F64:
        t.guard((a < b) | (a > b) | (a.bits().eq(b.bits())))
    return t.select(COMPARISONS[symbol](a.to(widest(a.type, I64)), b.to(widest(a.type, I64))), a, b)


def _bounded(symbol: str, t: Trace, first: Value, second: Value, /) -> Value:
    operands = [operand(t, first), operand(t, second)]
    common = widest(*map(_element, operands))
    return mapped(t, lambda a, b: extreme(t, symbol, a.to(common), b.to(common)), common, operands, False)


function(np.minimum)(partial(_bounded, "<"))
function(np.maximum)(partial(_bounded, ">"))


@function(np.clip)
@method(np.ndarray, "clip")
def _clip(t: Trace, a: Value, low: Value, high: Value, /) -> Value:
    if low is NONE and high is NONE:
        raise Unsupported("clipping with no bounds")
    raised = a if low is NONE else _bounded(">", t, a, low)
    return raised if high is NONE else _bounded("<", t, raised, high)


@function(np.where)
def _where(t: Trace, condition: Value, /, *choices: Value) -> Value:
    if len(choices) != 2:
        return builtin(t, np.nonzero, condition, *choices)
    operands = [as_array(t, condition), *[operand(t, choice) for choice in choices]]
    common = widest(*map(_element, operands[1:]))
    return mapped(t, lambda test, a, b: t.select(test.ne(0), a.to(common), b.to(common)), common, operands)
