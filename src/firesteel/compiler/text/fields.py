"""The pieces of a split that are only ever picked by number, as in `line.split(",")[3]`.

For text of the usual size they are a mask in registers, and a piece that nobody picks costs nothing.
"""

from __future__ import annotations

import builtins
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from firesteel.compiler.hints import Site
from firesteel.compiler.ir import I64, I128, PTR, Reg
from firesteel.compiler.native import processor
from firesteel.compiler.sequences import Seq, SeqType
from firesteel.compiler.text import views
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import SCALARS, Text, Type, Value

_REACH = 128  # bytes that the mask covers
_MAX_INDEX = 31


class Form(NamedTuple):
    kind: type
    is_spaced: bool  # if so the mask marks where pieces start as well as where they end
    most: int  # as in maxsplit
    walked: Site  # counts as mutated once a piece is asked for by a number that isn't constant


class FieldsType(SeqType):
    def __init__(self, site: Site, form: Form) -> None:
        super().__init__(site, list, form, (PTR, I64, I64, I64, I64, PTR))

    def item_type(self, t: Trace) -> Type:
        return SCALARS[self.form.kind]

    def build(self, t: Trace, parts: Iterator[Reg]) -> Fields:
        return Fields([next(parts) for _ in self.layout], self.form, self.site)


class Fields(Seq):
    """Its parts are the text, the two halves of the mask, the count, and an array of views if the mask won't do."""

    kind: builtins.type = list

    def __init__(self, parts: Sequence[Reg], form: Form, site: Site) -> None:
        self._parts, self.form, self.site = parts, form, site

    @property
    def type(self) -> FieldsType:
        return FieldsType(self.site, self.form)

    @property
    def parts(self) -> Sequence[Reg]:
        return self._parts

    def length(self, t: Trace) -> Reg:
        return self._parts[4]

    def item(self, t: Trace, index: Reg) -> Value:
        data, size, low, high, _, array = self._parts
        if index.literal is None or not 0 <= index.literal <= _MAX_INDEX:
            t.hints.mutate(self.form.walked)  # the next trace makes an array
            return Text(data, size, self.form.kind)

        def from_mask() -> Text:
            number = 2 * index.literal + 1 if self.form.is_spaced else index.literal
            start = _mark(t, low, high, number - 1) + (0 if self.form.is_spaced else 1) if number else t.reg(0)
            stop = size if index.literal == self.form.most else _mark(t, low, high, number)
            return views.part(Text(data, size, self.form.kind), start, stop)

        return t.choose(array.is_null(), from_mask, lambda: SCALARS[self.form.kind].load(t, array + index * 16))


def _mark(t: Trace, low: Reg, high: Reg, number: int) -> Reg:
    """The place of a mask's bit that has `number` others before it."""
    if number > 1 and has_fast_deposit():
        beyond = t.reg(number) - t.native("llvm.ctpop.i64", I64, low)
        word, skipped = t.select(beyond < 0, low, high), t.select(beyond < 0, number, beyond)
        bit = t.native("llvm.x86.bmi.pdep.64", I64, t.reg(1) << (skipped & 63), word)
        return views.lowest_bit(t, bit) + t.select(beyond < 0, 0, 64)
    marks = high.to(I128) << 64 | low.to(I128)
    for _ in range(number):
        marks &= marks - 1
    return t.native("llvm.cttz.i128", I128, marks, False).to(I64)


def has_fast_deposit() -> bool:
    """Whether there is a PDEP instruction, other than the slow one that AMD had until it also had VAES."""
    traits = processor().split()
    return "bmi2" in traits and ("GenuineIntel" in traits or "vaes" in traits)


def split(t: Trace, text: Text, separator: int | None, most: Reg, in_full: Callable[[], tuple[Reg, Reg]]) -> Seq:
    """`text` split at a byte, or at whitespace. `in_full` emits the making of an array of views, and its count."""
    walked = t.site()
    if most.literal is None or t.hints.is_mutated(walked):
        return views.texts(t, *in_full(), text.kind)

    def mask(*ranges: tuple[int, int]) -> Reg:
        halves = [views.bytes_within(t, text.data + at, ranges, 64).to(I128) for at in (0, t.least(text.size, 64))]
        return (halves[1] << 64 | halves[0]) & valid

    is_short = text.size < _REACH
    end = t.select(is_short, t.reg(1, I128) << text.size.to(I128), t.reg(0, I128))
    valid = end - 1
    if separator is None:
        words = valid & ~mask((9, 13), (32, 32))
        marks, is_enough = words ^ words << 1, is_short & mask((28, 31), (128, 255)).eq(0)
    else:
        marks, is_enough = mask((separator, separator)) | end, is_short
    found = t.native("llvm.ctpop.i128", I128, marks).to(I64) >> int(separator is None)
    if most.literal >= 0:
        if separator is not None:
            found += (~is_short).to(I64)
            is_enough = is_short | (found > most)
        found = t.select(found > most, most + 1, found)
    array, count = t.slot(t.reg(0, PTR)), t.slot(found)
    with t.when(~is_enough):
        for slot, value in zip((array, count), in_full(), strict=True):
            slot.set(value)
    parts = [*text.parts, marks.to(I64), (marks >> 64).to(I64), count.get(), array.get()]
    return Fields(parts, Form(text.kind, separator is None, most.literal, walked), t.site()).settled(t)
