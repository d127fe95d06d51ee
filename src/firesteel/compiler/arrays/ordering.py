"""Sorting a vector, and what depends on the order of its elements."""

from __future__ import annotations

from functools import partial

import numpy as np

from firesteel.compiler.arrays.making import as_array, as_vector, empty_of_shape, widest
from firesteel.compiler.arrays.ndarray import Dense, NdArray, formula
from firesteel.compiler.dispatch import builtin, get_item, integer, number
from firesteel.compiler.ir import F64, I1, I64, Reg
from firesteel.compiler.library.arithmetic import as_numpy, is_finite
from firesteel.compiler.library.callables import Callback
from firesteel.compiler.tables import function, method
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import NONE, Const, Number, Unsupported, Value


def _numbers(t: Trace, value: Value) -> NdArray:
    if (vector := as_vector(t, value)).element == I1:
        raise Unsupported("this function of bools")
    return vector


def _typed(t: Trace, items: Value, element: str) -> NdArray:
    return as_array(t, items, Const(float if element == F64 else int))


@function(np.sort)
def _sort(t: Trace, a: Value) -> NdArray:
    vector = _numbers(t, a)
    if vector.element == F64:
        # NumPy's sort isn't stable, which shows only in the order of the two zeros.
        with t.counting(vector.size) as index:
            t.replay_if(vector.at(index).bits().eq(-(2**63)))
    return _typed(t, builtin(t, sorted, vector), vector.element)


@function(np.unique)
def _unique(t: Trace, ar: Value) -> NdArray:
    ordered = _sort(t, ar).dense(t)
    count = t.slot(t.least(ordered.size, 1))
    with t.counting(ordered.size, 1) as index, t.when(ordered.at(index).ne(ordered.at(count.get() - 1))):
        ordered.data.store(ordered.at(index), count.get())
        count.set(count.get() + 1)
    return ordered.part(t.reg(0), (count.get(),))


@function(np.argsort)
@method(np.ndarray, "argsort")
def _argsort(t: Trace, a: Value, *, kind: Value = NONE) -> Value:
    if kind is not NONE and kind.known not in ("stable", "mergesort"):
        raise Unsupported("this kind of sort")
    vector = _numbers(t, a).dense(t)
    ranked = builtin(t, sorted, builtin(t, range, Number(vector.size)), key=Callback(partial(get_item, t, vector)))
    order = _typed(t, ranked, I64)
    if kind is NONE:
        with t.counting(vector.size, 1) as index:
            t.guard(vector.at(order.at(index - 1)) < vector.at(order.at(index)))
    return order


@function(np.median)
def _median(t: Trace, a: Value) -> Value:
    ordered = _sort(t, a)
    count = ordered.size
    t.guard(count > 0)
    low, high = ordered.at((count - 1) >> 1).to(F64), ordered.at(count >> 1).to(F64)
    return as_numpy(t.select((count & 1).eq(1), low, (low + high) / 2.0))


def _quantile(scale: float, t: Trace, a: Value, q: Value) -> Value:
    if q.kind not in (int, float) or (q.kind is int and scale == 1):
        raise Unsupported("this kind of quantile")
    ordered, share = _sort(t, a), number(q).to(F64) / scale
    last = ordered.size - 1
    t.guard((last >= 0) & (share >= 0) & (share <= 1))
    exact = last.to(F64) * share
    index = exact.to(I64)
    low, high, beyond = ordered.at(index), ordered.at(t.least(index + 1, last)), exact - index.to(F64)
    gap = (high - low).to(F64)
    result = t.select(beyond >= 0.5, high.to(F64) - gap * (-beyond + 1.0), low.to(F64) + gap * beyond)
    t.guard(is_finite(t, result))
    return as_numpy(result)


function(np.percentile)(partial(_quantile, 100.0))
function(np.quantile)(partial(_quantile, 1.0))


@function(np.cumsum)
@method(np.ndarray, "cumsum")
def _cumsum(t: Trace, a: Value) -> Value:
    vector = as_vector(t, a)
    element = widest(vector.element, I64)
    total = t.slot(t.reg(-0.0 if element == F64 else 0))

    def running(index: Reg) -> Reg:
        total.set(total.get() + vector.at(index).to(element))
        return total.get()

    made = Dense(t.allocate(vector.size * 8), vector.shape, element, t.site())
    made.fill(t, running)
    return made


@function(np.diff)
def _diff(t: Trace, a: Value) -> Value:
    vector = _numbers(t, a)
    return formula(
        t, (t.most(vector.size - 1, 0),), vector.element, lambda i: vector.at(i + 1) - vector.at(i), [vector, vector]
    )


@function(np.digitize)
def _digitize(t: Trace, x: Value, bins: Value) -> Value:
    edges = _numbers(t, bins)
    if not isinstance(x, Number) or x.reg.type == I1:
        raise Unsupported("digitize() of anything but a number")
    common = widest(edges.element, x.reg.type)
    wanted, passed = x.reg.to(common), t.slot(0)
    t.guard(wanted.eq(wanted) & (edges.size > 0))
    with t.counting(edges.size) as index:
        t.guard(edges.at(t.most(index - 1, 0)) <= edges.at(index))
        passed.set(passed.get() + (edges.at(index).to(common) <= wanted).to(I64))
    return as_numpy(passed.get())


@function(np.bincount)
def _bincount(t: Trace, x: Value, /, *, minlength: Value | None = None) -> Value:
    if (vector := as_vector(t, x).dense(t)).element != I64:
        raise Unsupported("bincount() of anything but ints")
    with t.uncaught():
        least, highest = integer(t, minlength) if minlength else t.reg(0), number(builtin(t, np.max, vector))
    t.guard((number(builtin(t, np.min, vector)) >= 0) & (least >= 0) & (highest < 2**28))
    counts = empty_of_shape(t, Number(t.most(highest + 1, least)), I64)
    counts.fill(t, lambda _: t.reg(0))
    with t.counting(vector.size) as index:
        counts.data.store(counts.at(vector.at(index)) + 1, vector.at(index))
    return counts
