"""numpy.random's own functions. They run on the same Mersenne Twister as `random`, and give NumPy's very numbers."""

from __future__ import annotations

from collections.abc import Callable
from random import Random
from typing import Any

import numpy as np

from firesteel.compiler.arrays.making import empty_of_shape
from firesteel.compiler.dispatch import integer, name_of
from firesteel.compiler.ir import F64, I64, Reg
from firesteel.compiler.library import chance
from firesteel.compiler.library.arithmetic import checked, is_finite, real
from firesteel.compiler.purity.escapes import NUMPY_RANDOM
from firesteel.compiler.tables import function
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import NONE, REALS, Const, NoneType, Number, Tuple, Unsupported, Value


class _AsRandom:
    """NumPy's global generator, with what kernels need of a `random.Random`."""

    def getstate(self) -> tuple[int, tuple[int, ...], float | None]:
        whole: Any = np.random.get_state(legacy=False)
        return (
            0,
            (*whole["state"]["key"].tolist(), whole["state"]["pos"]),
            whole["gauss"] if whole["has_gauss"] else None,
        )

    def setstate(self, state: tuple[int, tuple[int, ...], float | None]) -> None:
        _, (*words, position), spare = state
        np.random.set_state(("MT19937", np.array(words, np.uint32), position, spare is not None, spare or 0.0))

    @property
    def gauss_next(self) -> float | None:
        return self.getstate()[2]

    @gauss_next.setter
    def gauss_next(self, spare: float | None) -> None:
        self.setstate((*self.getstate()[:2], spare))

    def getrandbits(self, count: int) -> None:
        np.random.bytes(count // 8)

    def seed(self, number: int) -> None:
        np.random.seed(number)


class _Draws:
    """A method for each of the functions, with its parameters."""

    def __init__(self, t: Trace) -> None:
        if np.random.get_state(legacy=False)["bit_generator"] != "MT19937":
            raise Unsupported("this random generator")
        t.reads.append((t.step, NUMPY_RANDOM))
        self._t = t
        self._generator = Const(_GENERATOR, (lambda _: _GENERATOR,))
        self._generator.kind = Random

    def _many(self, size: Value, element: str, draw: Callable[[], Reg]) -> Value:
        if size.kind is NoneType:
            return Number(draw())
        made = empty_of_shape(self._t, size, element)
        with self._t.counting(made.size) as index:
            made.data.store(draw(), index)
        return made

    def _real(self, value: Value | None, default: float) -> Reg:
        if value is not None and value.kind not in (*REALS, np.float64):
            raise Unsupported(f"a distribution with a parameter of {name_of(value)}")
        return self._t.reg(default) if value is None else real(value)

    def _unit(self) -> Reg:
        return chance.unit(self._t, self._generator)

    def _normal(self) -> Reg:
        """Marsaglia's polar method, which makes two at a time."""
        t, spare = self._t, chance.spare_of(self._t, self._generator)
        found = t.slot(spare.get().bits())
        is_needed = spare.get().eq(chance.NO_SPARE)
        spare.set(chance.NO_SPARE)
        with t.when(is_needed):
            with t.loop() as done:
                x, y = self._unit() * 2.0 - 1.0, self._unit() * 2.0 - 1.0
                square = x * x + y * y
                t.jump_if((square < 1.0) & square.ne(0), done)
            factor = t.native("llvm.sqrt.f64", F64, t.native("log", F64, square, pure=True) * -2.0 / square)
            spare.set((factor * x).bits())
            found.set(factor * y)
        return found.get()

    def seed(self, seed: Value) -> Value:
        if seed.kind is not int:
            raise Unsupported("a seed that isn't an int")
        t = self._t
        t.guard(seed.parts[0].below(2**32))
        chance.twister_of(t, self._generator).seed(t, seed.parts[0], "twister.seed_by_word")
        chance.spare_of(t, self._generator).set(chance.NO_SPARE)
        return NONE

    def random_sample(self, size: Value = NONE) -> Value:
        return self._many(size, F64, self._unit)

    random = random_sample

    def rand(self, *shape: Value) -> Value:
        return self.random_sample(Tuple(shape) if shape else NONE)

    def uniform(self, low: Value | None = None, high: Value | None = None, size: Value = NONE) -> Value:
        start = self._real(low, 0.0)
        span = self._real(high, 1.0) - start
        self._t.guard(is_finite(self._t, span))
        return self._many(size, F64, lambda: start + span * self._unit())

    def standard_normal(self, size: Value = NONE) -> Value:
        return self._many(size, F64, self._normal)

    def randn(self, *shape: Value) -> Value:
        return self.standard_normal(Tuple(shape) if shape else NONE)

    def normal(self, loc: Value | None = None, scale: Value | None = None, size: Value = NONE) -> Value:
        mean, deviation = self._real(loc, 0.0), self._real(scale, 1.0)
        self._t.guard(deviation.bits() >= 0)
        return self._many(size, F64, lambda: mean + deviation * self._normal())

    def randint(self, low: Value, high: Value = NONE, size: Value = NONE) -> Value:
        t = self._t
        with t.uncaught():
            start, stop = (t.reg(0), integer(t, low)) if high is NONE else (integer(t, low), integer(t, high))
        most = checked(t, "sub", stop, start) - 1
        t.guard(most.below(2**32))

        def draw() -> Reg:
            drawn = t.slot(0)
            with t.when(most > 0), t.loop() as done:
                mask = t.op("lshr", t.reg(-1), t.native("llvm.ctlz.i64", I64, most, False))
                drawn.set(chance.twister_of(t, self._generator).words(t, 1)[0] & mask)
                t.jump_if(drawn.get() <= most, done)
            return start + drawn.get()

        return self._many(size, I64, draw)


_GENERATOR = _AsRandom()


def _entry(name: str) -> Callable[..., Value]:
    return lambda t, *arguments, **keywords: getattr(_Draws(t), name)(*arguments, **keywords)


for _name in vars(_Draws):
    if not _name.startswith("_"):
        function(getattr(np.random, _name))(_entry(_name))
