"""The random module. Kernels draw exactly the numbers that CPython would, from the same generator.

Only the primitives are here: `uniform`, `choice`, `shuffle` and the like are Python code, which is inlined.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from random import Random
from struct import Struct
from typing import Any

import numpy as np

from firesteel.columns.column import Array
from firesteel.compiler.captures import follow
from firesteel.compiler.containers.objects import member_of_class
from firesteel.compiler.dispatch import binary, builtin, integer, length, python_attribute
from firesteel.compiler.effects import Effect
from firesteel.compiler.ir import F64, I32, I64, VOID, Reg, Slot
from firesteel.compiler.tables import attribute, function, method
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import Const, Number, Static, Unsupported, Value

_WORDS, _OUTPUTS = 624, 640
_STATE = Struct(f"{_WORDS + 1}I")  # the words, and the position in them
NO_SPARE = -1  # as a float, a NaN


class _Twister(Effect):
    """Counts the words drawn, from the start of the generator's block when the kernel was called."""

    is_ordered = True

    def __init__(self, t: Trace, generator: Const) -> None:
        super().__init__(t)
        self._path = generator.path
        self._words = np.empty(_OUTPUTS + _WORDS, np.uint32)
        self._left: tuple[int, ...] = ()  # the state that is in `_words`, if known
        self._address = t.array(lambda: self._words)
        self._block_start = t.slot(0)
        self._block_start_index, _ = t.parameter(I64)
        self._seed, self._seeded_at = Effect(t), Effect(t)  # the latest seed, and the count just after it, or 0
        t.native("twister.temper", VOID, self._address)

    def words(self, t: Trace, count: int) -> list[Reg]:
        """One or two. The word before a block's outputs is the last one of the block before."""
        drawn = self.count.get()
        with t.when(drawn - self._block_start.get() > _WORDS - count, rarely=True):
            t.native("twister.twist", VOID, self._address)
            self._block_start.set(self._block_start.get() + _WORDS)
            t.give(self._block_start_index, self._block_start.get())
        self.count.set(drawn + count)
        first = drawn - self._block_start.get()
        return [self._address.load(I32, first + (_OUTPUTS + offset)).to(I64) for offset in range(count)]

    def seed(self, t: Trace, number: Reg, routine: str = "twister.seed") -> None:
        t.native(routine, VOID, self._address, number)
        # The count leaps, so that a row which is undone falls before the block.
        self._block_start.set(self.count.get() + 1)
        t.give(self._block_start_index, self._block_start.get())
        self.count.set(self._block_start.get() + _WORDS)
        self._seed.count.set(number)
        self._seeded_at.count.set(self.count.get())

    def before(self, arguments: Array, functions: Sequence[Any], rows: int) -> None:
        self._version, state, _ = follow(functions, self._path).getstate()
        if state != self._left:
            _STATE.pack_into(self._words.data, 0, *state)
        self._first, self._left = state[-1], ()
        arguments[self.index], arguments[self._block_start_index] = self._first, 0

    def after(self, arguments: Array, functions: Sequence[Any]) -> None:
        generator, drawn = follow(functions, self._path), int(arguments[self.index])
        position = drawn - int(arguments[self._block_start_index])
        if position >= 0:
            self._words[_WORDS] = position
            self._left = _STATE.unpack_from(self._words.data)
            generator.setstate((self._version, self._left, generator.gauss_next))
            return
        # The state has been twisted past the row that was undone, so the generator makes its own way there.
        if seeded_at := int(arguments[self._seeded_at.index]):
            spare = generator.gauss_next
            generator.seed(int(arguments[self._seed.index]))
            generator.gauss_next = spare
        for start in range(seeded_at or self._first, drawn, 1 << 20):
            generator.getrandbits(32 * min(drawn - start, 1 << 20))


class _Spare(Effect):
    """The bits of the second number that `gauss` made last time."""

    def __init__(self, t: Trace, generator: Const) -> None:
        super().__init__(t)
        self._path = generator.path

    def before(self, arguments: Array, functions: Sequence[Any], rows: int) -> None:
        spare = follow(functions, self._path).gauss_next
        arguments[self.index] = NO_SPARE if spare is None else np.float64(spare).view(np.int64)

    def after(self, arguments: Array, functions: Sequence[Any]) -> None:
        bits = arguments[self.index]
        follow(functions, self._path).gauss_next = None if bits == NO_SPARE else float(bits.view(np.float64))


class Local(Static):
    """A generator that the function has made itself. It ends with the row, so nothing need be undone."""

    def __init__(self, t: Trace) -> None:
        self.kind, self._address = Random, t.allocate(4 * (_OUTPUTS + _WORDS))
        self._position, self.spare = t.slot(I64), t.slot(I64)

    def seed(self, t: Trace, number: Reg, routine: str = "twister.seed") -> None:
        t.native(routine, VOID, self._address, number)
        self._position.set(_WORDS)

    def words(self, t: Trace, count: int) -> list[Reg]:
        with t.when(self._position.get() > _WORDS - count, rarely=True):
            t.native("twister.twist", VOID, self._address)
            self._position.set(self._position.get() - _WORDS)
        first = self._position.get()
        self._position.set(first + count)
        return [self._address.load(I32, first + (_OUTPUTS + offset)).to(I64) for offset in range(count)]


@function(Random)
def _own_generator(t: Trace, seed: Value, /) -> Value:
    made = Local(t)
    _seed(t, made, seed)
    return made


@attribute(Random, "__getattr__")
def _member(t: Trace, generator: Value, name: str) -> Value:
    return (
        python_attribute(t, generator, name)
        if isinstance(generator, Const)
        else member_of_class(t, generator, Random, name)
    )


def twister_of(t: Trace, generator: Value) -> Local | _Twister:
    if isinstance(generator, Local):
        return generator
    if not isinstance(generator, Const) or generator.kind is not Random or not generator.path:
        raise Unsupported("this random generator")
    t.reads.append((t.step, id(generator.known)))
    return t.once((_Twister, id(generator.known)), lambda: _Twister(t, generator))


def _words(t: Trace, generator: Value, count: int) -> list[Reg]:
    return twister_of(t, generator).words(t, count)


def spare_of(t: Trace, generator: Value) -> Slot:
    if isinstance(generator, Local):
        return generator.spare
    assert isinstance(generator, Const)
    return t.once((_Spare, id(generator.known)), lambda: _Spare(t, generator)).count


@function(Random.seed)
def _seed(t: Trace, generator: Value, a: Value) -> None:
    if a.kind is not int:
        raise Unsupported("a seed that isn't an int")
    twister_of(t, generator).seed(t, integer(t, builtin(t, abs, a)))
    spare_of(t, generator).set(NO_SPARE)


@method(Random, "random")
def unit(t: Trace, generator: Value) -> Reg:
    high, low = _words(t, generator, 2)
    return (high >> 5 << 26 | low >> 6).to(F64) * 2.0**-53


def _bits(t: Trace, generator: Value, count: Reg) -> Reg:
    t.guard((count - 1).below(63))
    first = _words(t, generator, 1)[0]
    return t.choose(
        count <= 32,
        lambda: Number(first >> (-count + 32)),
        lambda: Number((_words(t, generator, 1)[0] >> (-count + 64)) << 32 | first),
    ).parts[0]


method(Random, "getrandbits")(lambda t, generator, count, /: _bits(t, generator, integer(t, count)))


def _below(t: Trace, generator: Value, limit: Reg) -> Reg:
    t.guard(limit > 0)
    count, drawn = -t.native("llvm.ctlz.i64", I64, limit, False) + 64, t.slot(I64)
    with t.loop() as done:
        drawn.set(_bits(t, generator, count))
        t.jump_if(drawn.get() < limit, done)
    return drawn.get()


@function(Random.randrange)
def _randrange(t: Trace, generator: Value, *bounds: Value) -> Reg:
    if any(bound.kind is not int for bound in bounds):
        raise Unsupported("randrange() of anything but ints")
    numbers = builtin(t, range, *bounds)
    start, _, step = numbers.parts
    return start + _below(t, generator, length(t, numbers)) * step


@function(Random.gauss)
def _gauss(t: Trace, generator: Value, mu: Value | None = None, sigma: Value | None = None) -> Value:
    spare = spare_of(t, generator)

    def draw() -> Value:
        angle = unit(t, generator) * math.tau
        radius = t.native("llvm.sqrt.f64", F64, t.native("log", F64, -unit(t, generator) + 1, pure=True) * -2)
        spare.set((t.native("sin", F64, angle, pure=True) * radius).bits())
        return Number(t.native("cos", F64, angle, pure=True) * radius)

    def reuse() -> Value:
        bits = spare.get()
        spare.set(NO_SPARE)
        return Number(bits.bits())

    normal = t.choose(spare.get().eq(NO_SPARE), draw, reuse)
    return binary(t, "+", mu or t.constant(0.0), binary(t, "*", normal, sigma or t.constant(1.0)))
