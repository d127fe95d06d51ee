"""NumPy's generators. The older kind runs on the same Mersenne Twister as `random`."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from inspect import signature
from random import Random
from typing import Any

import numpy as np

from firesteel.compiler.arrays.draws import Draws
from firesteel.compiler.dispatch import builtin, number
from firesteel.compiler.ir import F64, I64, PTR, Operand, Reg
from firesteel.compiler.library import chance
from firesteel.compiler.library.arithmetic import as_numpy
from firesteel.compiler.native import NUMPY_PREFIX, capsule_address
from firesteel.compiler.purity.escapes import NUMPY_RANDOM
from firesteel.compiler.sequences import Seq
from firesteel.compiler.tables import function, method
from firesteel.compiler.text.foreign import call_python
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import NONE, Const, Number, Tuple, Unsupported, Value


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


class _Legacy(Draws):
    """A RandomState."""

    def __init__(self, t: Trace, generator: Value) -> None:
        super().__init__(t)
        self._generator = generator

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

    def _exponential(self) -> Reg:
        return -self._t.native("log", F64, -self._unit() + 1.0, pure=True)

    def _up_to(self, most: Reg) -> Reg:
        t, drawn = self._t, self._t.slot(0)
        with t.when(most > 0), t.loop() as done:
            mask = t.op("lshr", t.reg(-1), t.native("llvm.ctlz.i64", I64, most, False))
            drawn.set(chance.twister_of(t, self._generator).words(t, 1)[0] & mask)
            t.jump_if(drawn.get() <= most, done)
        return drawn.get()

    def seed(self, seed: Value) -> Value:
        if seed.kind is not int:
            raise Unsupported("a seed that isn't an int")
        t = self._t
        t.guard(seed.parts[0].below(2**32))
        chance.twister_of(t, self._generator).seed(t, seed.parts[0], "twister.seed_by_word")
        chance.spare_of(t, self._generator).set(chance.NO_SPARE)
        return NONE

    random_sample = Draws.random

    def rand(self, *shape: Value) -> Value:
        return self.random(Tuple(shape) if shape else NONE)

    def randn(self, *shape: Value) -> Value:
        return self.standard_normal(Tuple(shape) if shape else NONE)

    def randint(self, low: Value, high: Value = NONE, size: Value = NONE) -> Value:
        return self._integers(low, high, size)


class _Modern(Draws):
    """A Generator that the function has made itself. CPython seeds it, and NumPy's C functions draw from it."""

    def __init__(self, t: Trace, seed: Value = NONE) -> None:
        super().__init__(t)
        t.impurities += seed is NONE
        if isinstance(seed, Tuple | Seq):
            seed = builtin(t, _packed, seed)
        self._state = number(call_python(t, _state_of, int, call_python(t, _seeded, np.random.Generator, seed))).to(PTR)

    def _draw(self, name: str, returns: str, *arguments: Operand) -> Reg:
        return self._t.native(f"{NUMPY_PREFIX}.random_{name}", returns, self._state, *arguments)

    def _unit(self) -> Reg:
        return self._draw("standard_uniform", F64)

    def _normal(self) -> Reg:
        return self._draw("standard_normal", F64)

    def _exponential(self) -> Reg:
        return self._draw("standard_exponential", F64)

    def _up_to(self, most: Reg) -> Reg:
        return self._draw("bounded_uint64", I64, 0, most, 0, 0)

    def integers(self, low: Value, high: Value = NONE, size: Value = NONE) -> Value:
        found = self._integers(low, high, size)
        return as_numpy(found.reg) if isinstance(found, Number) else found

    def poisson(self, lam: Value | None = None, size: Value = NONE) -> Value:
        mean = self._scale(lam)
        self._t.guard(mean < 1e18)
        return self._many(size, I64, lambda: self._draw("poisson", I64, mean))


def _packed(seeds: Iterable[int]) -> list[str]:
    """The only lists that a kernel can pass to CPython are of text."""
    return [hex(seed) for seed in seeds]


def _seeded(seed: Any) -> np.random.Generator:
    return np.random.default_rng([int(own, 16) for own in seed] if isinstance(seed, list) else seed)


def _state_of(generator: np.random.Generator) -> int:
    return capsule_address(generator.bit_generator.capsule)


@function(np.random.RandomState)
def _own_state(t: Trace, seed: Value) -> Value:
    made = _Legacy(t, chance.Local(t))
    made.seed(seed)
    return made


def _shared_state(t: Trace) -> _Legacy:
    if np.random.get_state(legacy=False)["bit_generator"] != "MT19937":
        raise Unsupported("this random generator")
    t.reads.append((t.step, NUMPY_RANDOM))
    generator = Const(_GENERATOR, (lambda _: _GENERATOR,))
    generator.kind = Random
    return _Legacy(t, generator)


def _method(name: str, t: Trace, generator: Draws, /, *arguments: Value, **keywords: Value) -> Value:
    try:
        signature(draw := getattr(generator, name)).bind(*arguments, **keywords)
    except TypeError:
        raise Unsupported(f"{name}() with these arguments") from None
    drawn: Value = draw(*arguments, **keywords)
    return drawn


def _function(name: str) -> Callable[..., Value]:
    return lambda t, /, *arguments, **keywords: _method(name, t, _shared_state(t), *arguments, **keywords)


_GENERATOR = _AsRandom()

function(np.random.default_rng)(lambda t, seed=NONE: _Modern(t, seed))
for _kind in (_Legacy, _Modern):
    for _name in {*vars(_kind), *vars(Draws)}:
        if not _name.startswith("_"):
            method(_kind, _name)(partial(_method, _name))
            if _kind is _Legacy:
                function(getattr(np.random, _name))(_function(_name))
