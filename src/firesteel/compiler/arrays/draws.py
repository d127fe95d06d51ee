"""The distributions that all of NumPy's generators have in common, with NumPy's parameters and its very numbers."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from firesteel.compiler.arrays.making import as_vector, empty_of_shape
from firesteel.compiler.dispatch import builtin, call_method, integer, name_of, number
from firesteel.compiler.ir import F64, I64, Reg
from firesteel.compiler.library.arithmetic import as_numpy, checked, is_finite, magnitude, real
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import NONE, REALS, NoneType, Number, Static, Unsupported, Value


class Draws(Static):
    """A generator. Each public method stands for NumPy's of that name."""

    def __init__(self, t: Trace) -> None:
        self._t, self.kind = t, type(self)

    def _unit(self) -> Reg:
        raise NotImplementedError

    def _normal(self) -> Reg:
        raise NotImplementedError

    def _exponential(self) -> Reg:
        raise NotImplementedError

    def _up_to(self, most: Reg) -> Reg:
        raise NotImplementedError

    def _many(self, size: Value, element: str, draw: Callable[[], Reg]) -> Value:
        if size.kind is NoneType:
            return Number(draw())
        made = empty_of_shape(self._t, size, element)
        with self._t.counting(made.size) as index:
            made.data.store(draw(), index)
        return made

    def _real(self, value: Value | None, default: float) -> Reg:
        if value is not None and value.kind not in (*REALS, np.float64, np.int64):
            raise Unsupported(f"a distribution with a parameter of {name_of(value)}")
        return self._t.reg(default) if value is None else real(value)

    def _scale(self, value: Value | None) -> Reg:
        scale = self._real(value, 1.0)
        self._t.guard(scale.bits() >= 0)
        return scale

    def _integers(self, low: Value, high: Value, size: Value) -> Value:
        t = self._t
        with t.uncaught():
            start, stop = (t.reg(0), integer(t, low)) if high is NONE else (integer(t, low), integer(t, high))
        most = checked(t, "sub", stop, start) - 1
        t.guard((stop > start) & most.below(2**32))
        return self._many(size, I64, lambda: start + self._up_to(most))

    def random(self, size: Value = NONE) -> Value:
        return self._many(size, F64, self._unit)

    def uniform(self, low: Value | None = None, high: Value | None = None, size: Value = NONE) -> Value:
        start = self._real(low, 0.0)
        span = self._real(high, 1.0) - start
        self._t.guard(is_finite(self._t, span) & (span.bits() >= 0))
        return self._many(size, F64, lambda: start + span * self._unit())

    def standard_normal(self, size: Value = NONE) -> Value:
        return self._many(size, F64, self._normal)

    def normal(self, loc: Value | None = None, scale: Value | None = None, size: Value = NONE) -> Value:
        mean, deviation = self._real(loc, 0.0), self._scale(scale)
        return self._many(size, F64, lambda: mean + deviation * self._normal())

    def exponential(self, scale: Value | None = None, size: Value = NONE) -> Value:
        mean = self._scale(scale)
        return self._many(size, F64, lambda: mean * self._exponential())

    def choice(self, a: Value, size: Value = NONE, *, p: Value = NONE) -> Value:
        t = self._t
        with t.uncaught():
            options = None if a.kind is int else as_vector(t, a).dense(t)
            count = number(a) if options is None else options.size
            t.guard((count - 1).below(2**32))
            place = (lambda: self._up_to(count - 1)) if p is NONE else self._weighted(p, count)
        if options is None:
            return self._many(size, I64, place)
        found = self._many(size, options.element, lambda: options.at(place()))
        return as_numpy(found.reg) if isinstance(found, Number) else found

    def _weighted(self, p: Value, count: Reg) -> Callable[[], Reg]:
        t = self._t
        chances = as_vector(t, call_method(t, as_vector(t, p), "astype", t.constant(float)))
        sums = as_vector(t, builtin(t, np.cumsum, chances))
        t.guard(sums.size.eq(count))
        total = sums.at(count - 1)
        t.guard((number(builtin(t, np.min, chances)) >= 0.0) & (magnitude(t, total - 1.0) < 1e-9))

        def place() -> Reg:
            drawn, passed = self._unit(), t.slot(0)
            with t.counting(count) as index:
                passed.set(passed.get() + (sums.at(index) / total <= drawn).to(I64))
            return passed.get()

        return place
