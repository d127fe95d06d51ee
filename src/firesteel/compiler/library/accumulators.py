"""Adding to accumulators. A row's terms count only once the row is finished."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from firesteel.columns.column import Array
from firesteel.compiler.effects import Effect
from firesteel.compiler.library.arithmetic import checked
from firesteel.compiler.tables import method, operator
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import INTS, NUMBERS, Const, Unsupported, Value
from firesteel.compiler.writers import Finish, Output
from firesteel.shared.accumulators import Accumulator, AddingAccumulatorParam


class _Counter(Effect):
    """The sum of int terms, whose order doesn't matter."""

    def __init__(self, t: Trace, accumulator: Accumulator) -> None:
        super().__init__(t)
        self._accumulator = accumulator

    def after(self, arguments: Array, functions: Sequence[Any]) -> None:
        if total := int(arguments[self.index]):
            self._accumulator.add(total)


class _Terms(Effect):
    """Any other terms, which are written out and then added in order."""

    is_ordered = True

    def __init__(self, t: Trace, accumulator: Accumulator) -> None:
        self._output = Output(t)
        super().__init__(t)
        self._accumulator = accumulator
        self._finish: Finish | None = None

    def add(self, term: Value) -> None:
        if self._finish is not None:
            raise Unsupported("adding anything but ints to one accumulator in two places")
        self._finish = self._output.append(term)

    def commit(self) -> None:
        if self._finish is not None and self._output.room.used:
            self._accumulator._add_all(self._finish().to_list())


@method(Accumulator, "add")
def _add(t: Trace, target: Const, term: Value) -> None:
    accumulator = target.known
    t.impurities += 1
    adding = type(accumulator.accum_param) is AddingAccumulatorParam
    is_count = adding and type(accumulator.accum_param.zero_value) is int and term.kind in INTS
    effect = t.once((Accumulator, accumulator.aid), lambda: (_Counter if is_count else _Terms)(t, accumulator))
    if isinstance(effect, _Terms):
        effect.add(term)
    elif is_count:
        effect.count.set(checked(t, "add", effect.count.get(), term.parts[0].to("i64")))
    else:
        raise Unsupported("adding both ints and other values to one accumulator")


@operator("+=", Accumulator, (*NUMBERS, str, list, tuple))
def _add_in_place(t: Trace, symbol: str, target: Const, term: Value) -> Value:
    _add(t, target, term)
    return target
