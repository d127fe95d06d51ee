"""Sums, in NumPy's own order; extremes; and products of vectors and matrices."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial, reduce
from operator import add

import numpy as np

from firesteel.compiler.arrays.elementwise import combined, extreme, mapped
from firesteel.compiler.arrays.indexing import Transposed
from firesteel.compiler.arrays.making import as_array, as_vector, widest
from firesteel.compiler.arrays.ndarray import MAX_UNROLLED, Dense, NdArray, common_length, each_index, formula, scratch
from firesteel.compiler.dispatch import builtin, known
from firesteel.compiler.ir import F64, I1, I64, Reg
from firesteel.compiler.library.arithmetic import COMPARISONS, as_numpy, magnitude
from firesteel.compiler.tables import function, method, operator
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import NONE, Dead, Number, Unsupported, Value

_LANES = 8
_MAX_PRODUCT = 1024  # elements; BLAS is quicker for more
_CAST_BUFFER = 8192  # NumPy converts a longer array in pieces, which changes the order of a sum

Reduction = Callable[[Trace, NdArray], Reg]


def _derived(vector: NdArray, element: str, compute: Callable[[Reg], Reg]) -> NdArray:
    """A formula that is used at once."""
    return NdArray(vector.shape, element, lambda index: compute(vector.at(index)), vector.site)


def _pairwise(terms: Sequence[Reg]) -> Reg:
    whole = len(terms) - len(terms) % _LANES
    lanes = [reduce(add, terms[lane:whole:_LANES]) for lane in range(_LANES if whole else 0)]
    while len(lanes) > 1:
        lanes = list(map(add, lanes[::2], lanes[1::2]))
    return reduce(add, [*lanes, *terms[whole:]])


def _folded(t: Trace, vector: NdArray, initial: Reg, step: Callable[[Reg, Reg], Reg]) -> Reg:
    state = t.slot(initial)
    each_index(t, vector.shape, lambda index: state.set(step(state.get(), vector.at(index))))
    return state.get()


def _running_sum(t: Trace, vector: NdArray) -> Reg:
    zero = t.reg(0, widest(vector.element, I64))
    return _folded(t, vector, zero, lambda total, x: total + x.to(zero.type))


def _sum(t: Trace, vector: NdArray) -> Reg:
    count = vector.size
    if vector.element != F64:
        return _running_sum(t, vector)
    if count.literal and count.literal <= MAX_UNROLLED:
        return _pairwise([vector.at(t.reg(index)) for index in range(count.literal)]) + 0.0
    with scratch(t):
        return t.native("summing.pairwise_sum", F64, vector.dense(t).data, count, pure=True) + 0.0


def _mean(t: Trace, vector: NdArray, total: Reduction = _sum) -> Reg:
    t.guard(vector.size > 0)
    if vector.element != F64:
        t.guard(vector.size <= _CAST_BUFFER)
        vector = _derived(vector, F64, lambda x: x.to(F64))
    return total(t, vector) / vector.size.to(F64)


def _variance(t: Trace, vector: NdArray, total: Reduction = _sum, ddof: int = 0) -> Reg:
    mean = _mean(t, vector, total)
    t.guard(vector.size > ddof)
    return total(t, _derived(vector, F64, lambda x: (gap := x.to(F64) - mean) * gap)) / (vector.size - ddof).to(F64)


def _deviation(t: Trace, vector: NdArray, total: Reduction = _sum, ddof: int = 0) -> Reg:
    return t.native("llvm.sqrt.f64", F64, _variance(t, vector, total, ddof))


def _product(t: Trace, vector: NdArray) -> Reg:
    one = t.reg(1, widest(vector.element, I64))
    return _folded(t, vector, one, lambda product, x: product * x.to(one.type))


def _extreme(symbol: str, t: Trace, vector: NdArray) -> Reg:
    t.guard(vector.size > 0)
    return _folded(t, vector, vector.at(t.reg(0)), partial(extreme, t, symbol))


def _position(symbol: str, t: Trace, vector: NdArray) -> Reg:
    t.guard(vector.size > 0)
    common = widest(vector.element, I64)
    best, found = t.slot(vector.at(t.reg(0)).to(common)), t.slot(0)
    with t.counting(vector.size) as index:
        x = vector.at(index).to(common)
        t.guard(x.eq(x))
        is_better = COMPARISONS[symbol](x, best.get())
        best.set(t.select(is_better, x, best.get()))
        found.set(t.select(is_better, index, found.get()))
    return found.get()


def _count(t: Trace, vector: NdArray) -> Reg:
    return _running_sum(t, _derived(vector, I1, lambda x: x.ne(0)))


def _norm(t: Trace, vector: NdArray, total: Reduction = _sum) -> Reg:
    return t.native("llvm.sqrt.f64", F64, total(t, _derived(vector, F64, lambda x: x.to(F64) * x.to(F64))))


def _along(t: Trace, reduction: Reduction, array: NdArray, axis: Value) -> Value:
    which, dimensions = known(axis, "an axis"), len(array.shape)
    if which is not None and (type(which) is not int or not -dimensions <= which < dimensions):
        raise Unsupported("this axis")
    if dimensions == 1:
        return as_numpy(reduction(t, array))
    if which is None:
        return as_numpy(reduction(t, array.dense(t).part(t.reg(0), (array.size,))))
    rows, columns = array.shape
    if which % 2:
        return _each(
            t, rows, lambda row: reduction(t, NdArray((columns,), array.element, partial(array.at, row), array.site))
        )
    # NumPy adds whole rows, one after another, unless there is just one column.
    t.guard(columns > 1)
    down = _DOWN_COLUMNS.get(reduction, reduction)
    return _each(
        t, columns, lambda at: down(t, NdArray((rows,), array.element, lambda row: array.at(row, at), array.site))
    )


def _each(t: Trace, count: Reg, compute: Callable[[Reg], Reg]) -> NdArray:
    """A new vector, whose elements are too dear to compute in more than one place."""
    data, element = t.allocate(count * 8), None
    with t.counting(count) as index:
        data.store(result := compute(index), index)
        element = result.type
    if element is None:
        raise Dead
    return Dense(data, (count,), element, t.site())


def _reducing(reduction: Reduction) -> Callable[..., Value]:
    return lambda t, a, axis=NONE: _along(t, reduction, as_array(t, a), axis)


def _spread(reduction: Callable[..., Reg], t: Trace, a: Value, axis: Value = NONE, *, ddof: Value = NONE) -> Value:
    if ddof is NONE:
        return _along(t, reduction, as_array(t, a), axis)
    if type(lost := known(ddof, "a ddof")) is not int:
        raise Unsupported("this ddof")
    return _along(t, partial(reduction, ddof=lost), as_vector(t, a), axis)


_REDUCTIONS: dict[str, Reduction] = {
    "sum": _sum,
    "mean": _mean,
    "prod": _product,
    "min": partial(_extreme, "<"),
    "max": partial(_extreme, ">"),
    "argmin": partial(_position, "<"),
    "argmax": partial(_position, ">"),
    "any": lambda t, vector: _count(t, vector) > 0,
    "all": lambda t, vector: _count(t, vector).eq(vector.size),
}
_DOWN_COLUMNS: dict[Reduction, Reduction] = {
    _sum: _running_sum,
    **{own: partial(own, total=_running_sum) for own in (_mean, _variance, _deviation, _norm)},
}

for _name, _reduction in _REDUCTIONS.items():
    function(getattr(np, _name))(method(np.ndarray, _name)(_reducing(_reduction)))
function(np.var)(method(np.ndarray, "var")(partial(_spread, _variance)))
function(np.std)(method(np.ndarray, "std")(partial(_spread, _deviation)))
function(np.amin)(_reducing(_REDUCTIONS["min"]))
function(np.amax)(_reducing(_REDUCTIONS["max"]))
# Its class has changed from one NumPy to another.
function(np.count_nonzero)(lambda t, a: Number(_count(t, as_vector(t, a)), type(np.count_nonzero([1]))))


def _range_of(t: Trace, vector: NdArray) -> Reg:
    if vector.element == I1:
        raise Dead
    return _extreme(">", t, vector) - _extreme("<", t, vector)


function(np.ptp)(_reducing(_range_of))


@function(np.average)
def _average(t: Trace, a: Value, axis: Value = NONE, weights: Value = NONE) -> Value:
    if weights is NONE:
        return _along(t, _mean, as_array(t, a), axis)
    vector, shares = as_vector(t, a), as_vector(t, weights)
    if axis is not NONE:
        raise Unsupported("a weighted average along an axis")
    count = common_length(t, vector.size, shares.size)
    total = _sum(t, _derived(shares, F64, lambda x: x.to(F64)))
    t.guard(total.ne(0) & (count <= _CAST_BUFFER))
    products = NdArray((count,), F64, lambda i: vector.at(i).to(F64) * shares.at(i).to(F64), vector.site)
    return as_numpy(_sum(t, products) / total)


@function(np.array_equal)
def _array_equal(t: Trace, first: Value, second: Value, /) -> Value:
    a, b = as_vector(t, first), as_vector(t, second)
    return t.choose(
        a.size.eq(b.size),
        lambda: builtin(t, bool, builtin(t, np.all, combined(t, "==", a, b))),
        partial(t.constant, False),
    )


@function(np.linalg.norm)
def _linalg_norm(t: Trace, x: Value, ord: Value = NONE, axis: Value = NONE) -> Value:
    array, order = as_array(t, x), known(ord, "an order")
    if order is not None and (order not in (1, 2) or (len(array.shape) > 1 and axis is NONE)):
        raise Unsupported("this norm")
    if order == 1:
        return builtin(t, np.sum, mapped(t, lambda own: magnitude(t, own.to(F64)), F64, [array]), axis)
    return _along(t, _norm, array, axis)


@operator("@", np.ndarray, (np.ndarray, list, tuple, Transposed))
@operator("@", (list, tuple, Transposed), np.ndarray)
def _matmul(t: Trace, symbol: str, left: Value, right: Value) -> Value:
    a, b = [own.array if isinstance(own, Transposed) else as_array(t, own) for own in (left, right)]
    element, shared = widest(a.element, b.element), common_length(t, a.shape[-1], b.shape[0])
    if element == I1:
        raise Unsupported("a product of bools")

    def total(*free: Reg) -> Reg:
        before, after = free[: len(a.shape) - 1], free[len(a.shape) - 1 :]
        return _sum(
            t, NdArray((shared,), element, lambda k: a.at(*before, k).to(element) * b.at(k, *after).to(element), a.site)
        )

    outer = (*a.shape[:-1], *b.shape[1:])
    if len(outer) > 1:
        t.guard(outer[0] * outer[1] <= _MAX_PRODUCT)
        return NdArray(outer, element, total, t.site()).dense(t)
    return _each(t, outer[0], total) if outer else as_numpy(total())


function(np.inner, np.vdot)(lambda t, a, b, /: _matmul(t, "@", as_vector(t, a), as_vector(t, b)))
function(np.matmul)(lambda t, a, b, /: _matmul(t, "@", a, b))


@function(np.dot)
@method((np.ndarray, Transposed), "dot")
def _dot(t: Trace, a: Value, b: Value) -> Value:
    return combined(t, "*", a, b) if isinstance(a, Number) or isinstance(b, Number) else _matmul(t, "@", a, b)


@function(np.outer)
def _outer(t: Trace, a: Value, b: Value) -> Value:
    left, right = as_array(t, a), as_array(t, b)
    element = widest(left.element, right.element)
    if element == I1 or len(left.shape + right.shape) > 2:
        raise Unsupported("an outer product of matrices, or of bools")
    shape = left.shape + right.shape
    return formula(t, shape, element, lambda i, j: left.at(i).to(element) * right.at(j).to(element), [left, right])
