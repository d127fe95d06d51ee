"""An array is `Dense`, in memory, or a formula for its elements, which whatever consumes it evaluates in one loop.

A formula is used only while neither it nor what it reads is ever changed. Views share the site of their base.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from operator import mul
from typing import Any, cast

import numpy as np

from firesteel import columns
from firesteel.compiler.captures import Path
from firesteel.compiler.hints import Site
from firesteel.compiler.ir import F64, I1, I64, PTR, Reg
from firesteel.compiler.library.arithmetic import as_numpy
from firesteel.compiler.readers import SEQS, View
from firesteel.compiler.sequences import Seq, SeqType
from firesteel.compiler.tables import captured
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import SCALARS, Const, Type, Unsupported, Value
from firesteel.compiler.writers import WRITERS, Finish, Output, write_items

# A kernel specialises on a length up to this, where it can be known, and unrolls the loops over it.
MAX_UNROLLED = 32
_MAX_COST = 16

CLASSES = {F64: np.float64, I64: np.int64, I1: np.bool_}
ELEMENTS = {np.dtype(kind): element for element, kind in CLASSES.items()}

Shape = tuple[Reg, ...]


class NdArrayType(SeqType):
    """`lengths` has None for an axis whose length varies."""

    def __init__(self, site: Site, element: str, lengths: tuple[int | None, ...]) -> None:
        super().__init__(site, np.ndarray, (element, lengths), (PTR, *[I64] * len(lengths)))
        self.element, self.lengths, self.shape = element, lengths, (np.ndarray, element, len(lengths))

    def item_type(self, t: Trace) -> Type:
        rest = self.lengths[1:]
        return NdArrayType(self.site, self.element, rest) if rest else SCALARS[CLASSES[self.element]]

    def build(self, t: Trace, parts: Iterator[Reg]) -> Dense:
        data, shape = next(parts), [(next(parts), fixed) for fixed in self.lengths]
        lengths = [varying if fixed is None else t.reg(fixed) for varying, fixed in shape]
        return Dense(data, tuple(lengths), self.element, self.site)

    def join(self, t: Trace, other: Any) -> Type:
        t.hints.link(t, self.site, other.site)
        lengths = [own if own == theirs else None for own, theirs in zip(self.lengths, other.lengths, strict=True)]
        return NdArrayType(self.site, self.element, tuple(lengths))

    def durable(self, t: Trace) -> Type:
        return self


class NdArray(Seq):
    """`at(*indices)` emits the computing of an element, of the machine type `element`, in `cost` operations."""

    kind = np.ndarray

    def __init__(self, shape: Shape, element: str, at: Callable[..., Reg], site: Site, cost: int = 1) -> None:
        self.shape, self.element, self.at, self.site, self.cost = shape, element, at, site, cost

    @property
    def type(self) -> NdArrayType:
        return NdArrayType(self.site, self.element, tuple([length.literal for length in self.shape]))

    @property
    def parts(self) -> Sequence[Reg]:
        return self.dense(cast(Trace, self.shape[0].code)).parts

    @property
    def size(self) -> Reg:
        return reduce(mul, self.shape)

    def length(self, t: Trace) -> Reg:
        return self.shape[0]

    def item(self, t: Trace, index: Reg) -> Value:
        if len(self.shape) == 1:
            return as_numpy(self.at(index))
        return NdArray(self.shape[1:], self.element, lambda column: self.at(index, column), self.site, self.cost)

    def dense(self, t: Trace) -> Dense:
        return self.copy(t, self.site)

    def copy(self, t: Trace, site: Site) -> Dense:
        made = Dense(t.allocate(self.size * width(self.element)), self.shape, self.element, site)
        made.fill(t, self.at)
        return made


class Dense(NdArray):
    """Elements in C order at `data`. `origin` is where they lie in a column, if they do."""

    def __init__(self, data: Reg, shape: Shape, element: str, site: Site, origin: View | None = None) -> None:
        super().__init__(shape, element, lambda *indices: data.load(element, self.offset(*indices)), site)
        self.data, self.origin = data, origin

    @property
    def parts(self) -> Sequence[Reg]:
        return self.data, *self.shape

    def extent(self, t: Trace) -> tuple[Reg, Reg]:
        return self.data, self.size * width(self.element)

    def offset(self, *indices: Reg) -> Reg:
        return indices[0] if len(indices) == 1 else indices[0] * self.shape[1] + indices[1]

    def part(self, first: Reg, shape: Shape) -> Dense:
        """A view that starts at element `first`."""
        return Dense(self.data + first * width(self.element), shape, self.element, self.site)

    def item(self, t: Trace, index: Reg) -> Value:
        return self.part(index * self.shape[1], self.shape[1:]) if self.shape[1:] else super().item(t, index)

    def dense(self, t: Trace) -> Dense:
        return self

    def fill(self, t: Trace, at: Callable[..., Reg]) -> None:
        each_index(t, self.shape, lambda *indices: self.data.store(at(*indices), self.offset(*indices)))


def width(element: str) -> int:
    return 1 if element == I1 else 8


def each_index(t: Trace, shape: Shape, body: Callable[..., object]) -> None:
    if len(shape) > 1:
        with t.counting(shape[0]) as row:
            each_index(t, shape[1:], lambda column: body(row, column))
    elif shape[0].literal is not None and shape[0].literal <= MAX_UNROLLED // 4:
        for index in range(shape[0].literal):
            body(t.reg(index))
    else:
        with t.counting(shape[0]) as column:
            body(column)


def formula(
    t: Trace, shape: Shape, element: str, at: Callable[..., Reg], sources: Sequence[Value] = (), is_cheap: bool = True
) -> NdArray:
    """A new array, whose `at` reads `sources`. It is computed at once unless it `is_cheap` and can't fail."""
    arrays = [source for source in sources if isinstance(source, Seq)]
    cost = 1 + sum([array.cost for array in arrays if isinstance(array, NdArray)])
    made = NdArray(shape, element, at, t.site(), cost)
    may_change = any(t.hints.is_mutated(array.site) for array in [made, *arrays])
    return made if is_cheap and cost <= _MAX_COST and not may_change else made.dense(t)


def mutable(t: Trace, array: NdArray) -> Dense:
    """Call this before changing an array. If it isn't dense the trace is stale."""
    t.hints.mutate(array.site)
    return t.changing(array.dense(t))


def common_length(t: Trace, first: Reg, second: Reg) -> Reg:
    if first is not second:
        t.guard(first.eq(second))
    return first if second.literal is None else second


@contextmanager
def scratch(t: Trace) -> Iterator[None]:
    """Frees what is allocated inside it."""
    position = [t.arena.load(PTR, field) for field in (0, 1)]
    yield
    for field, saved in enumerate(position):
        t.arena.store(saved, field)


@captured(np.ndarray)
def _captured(t: Trace, value: Any, path: Path) -> Value:
    # The order in which NumPy sums a matrix depends on its layout.
    if value.dtype not in ELEMENTS or not (value.ndim == 1 or (value.ndim == 2 and value.flags.c_contiguous)):
        return Const(value, path)
    site = t.hints.site(id(value))
    if t.hints.is_mutated(site):
        raise Unsupported("changing a captured array")
    t.reads.append((t.step, id(value)))
    t.kept.append(elements := np.ascontiguousarray(value))
    shape = [t.reg(length) if length <= MAX_UNROLLED else t.argument(I64, length) for length in value.shape]
    return Dense(t.argument(PTR, elements.ctypes.data), tuple(shape), ELEMENTS[value.dtype], site)


def _read(t: Trace, view: View) -> Value:
    numbers, first = view.items, view.start
    shape: Shape = (view.count,)
    if numbers.children:
        first, length = numbers.bounds(t, first)
        numbers, shape = numbers.children[0], (view.count, length)
    element = F64 if numbers.type is columns.NP_FLOAT else I64
    array = Dense(numbers.address(t, "values") + first * 8, shape, element, view.site, view)
    if not t.hints.is_mutated(view.site):
        return array
    if view.items.is_captured:
        raise Unsupported("changing a captured array")
    return array.copy(t, view.site)


def _write(t: Trace, output: Output, array: NdArray, row: Reg) -> Finish:
    if array.element == I1:
        raise Unsupported("a result that is an array of bools")
    if isinstance(array, Dense) and array.origin is not None:
        return output.write(array.origin, row)
    if len(array.shape) > 1:
        t.guard(array.size > 0)
        return write_items(t, output, array.iterate(t), row, np.ndarray)
    inner, (count,) = output.nested(), array.shape
    first, (address, elements) = inner.room.claim(t, count), inner.array(CLASSES[array.element])
    Dense(address + first * 8, array.shape, array.element, array.site).fill(t, array.at)
    starts, ends = output.numbers(first, row), output.numbers(first + count, row)
    type = columns.NP_FLOAT if array.element == F64 else columns.NP_INT
    return lambda: columns.SeqColumn(columns.NumberColumn(type, elements()), starts(), ends(), np.ndarray)


SEQS[np.ndarray] = _read
WRITERS[NdArray] = _write


def element_of(dtype: Value) -> str:
    """The machine type that a `dtype` argument asks for."""
    name = dtype.known
    try:
        return ELEMENTS[np.dtype(name if isinstance(name, type | str | np.dtype) else object)]
    except (KeyError, TypeError):
        raise Unsupported("a dtype other than float64, int64 or bool") from None
