"""A reducer as kernels over an array of states: one to load them from a column, one to update, one to export."""

from __future__ import annotations

import operator
from collections import Counter, defaultdict
from types import FunctionType
from typing import Any

import numpy as np

from firesteel import columns
from firesteel._ext.arena import ArenaOwner
from firesteel.columns import Column
from firesteel.columns.column import Array
from firesteel.columns.types import DTYPES
from firesteel.compiler.bytecode import operations
from firesteel.compiler.captures import capture, step_function
from firesteel.compiler.dispatch import call
from firesteel.compiler.effects import Effect
from firesteel.compiler.ir import I32, I64, PTR, Reg
from firesteel.compiler.kernel import Refused, RowLoop, refuse_changing_captures, refuse_unless, surviving, traced
from firesteel.compiler.purity.objects import has_repeats
from firesteel.compiler.readers import COLUMN_TYPES, Reader
from firesteel.compiler.steps import FromZero
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import ScalarType, Tuple, TupleType, Type, Unsupported, Value
from firesteel.compiler.variables import Place
from firesteel.compiler.writers import Output

_PREFETCH_ROWS = 16


class _Groups(Effect):
    """How many groups have a state."""

    known = 0

    def before(self, arguments: Array, functions: Any, rows: int) -> None:
        arguments[self.index] = self.known

    def after(self, arguments: Array, functions: Any) -> None:
        self.known = int(arguments[self.index])


class FoldKernel:
    """Raises Refused unless the functions compile for `values`, and for first states of type `loaded` if given."""

    def __init__(
        self, function: Any, start: Any, values: columns.Type, loaded: columns.Type | None, is_grouped: bool
    ) -> None:
        self._functions, self._loaded, self.key = [function, start], loaded, (values, is_grouped)
        self._ids = self._states = np.empty(0, np.int64)
        traced(self._emit)
        refuse_changing_captures(self._update.t, self._functions, [])
        self.words = self.state.size // 8
        self.is_flat = PTR not in self.state.layout  # so the array holds all there is to the states
        self._update.load()
        if loaded is not None:
            self._load.load()
        if self._plain(np.empty((0, self.words), np.int64)) is None:
            self._export.load()

    def _emit(self, t: Trace) -> None:
        self._site = t.hints.site("state")
        if self._loaded is not None:
            self._emit_load(Trace(t.hints), self._loaded)
        self._emit_update(t)
        self._emit_export(Trace(t.hints))

    def _loop(self, t: Trace, name: str) -> tuple[RowLoop, Reg]:
        """A loop that stops at the first row that fails, and the address of the states."""
        loop, t.where = RowLoop(t), name
        t.replay_at(t.interrupted)
        return loop, t.array(lambda: self._states)

    def _admit(self, t: Trace, value: Value) -> Type:
        """Lets the state be `value`, and gives its type."""
        self.state = t.hints.widen(t, self._site, value.type.durable(t))
        return self.state

    def _emit_load(self, t: Trace, type: columns.Type) -> None:
        self._load, states = self._loop(t, "load")
        self._snapshot = Reader.of(t, "snapshot", type)
        try:
            value = self._snapshot.read(t, self._load.row)
            state = self._admit(t, value)
        except Unsupported as error:
            raise Refused(0, str(error)) from None
        state.store(t, states + self._load.row * state.size, value)
        self._load.next_row()
        self._load.close(frees_rows=False)

    def _emit_update(self, t: Trace) -> None:
        type, is_grouped = self.key
        self._source = Reader.of(t, "input", type)
        self._groups = groups = t.once("groups", lambda: _Groups(t))
        before_loop = t.start()
        t.start()
        loop, states = self._loop(t, "update")
        self._update = loop
        group = t.array(lambda: self._ids).load(I32, loop.row).to(I64) if is_grouped else t.reg(0)
        value, folding, finished = self._source.read(t, loop.row), t.new_block(), 0
        t.jump_if(group < groups.count.get(), folding)
        with surviving(t):
            first = self._first_state(t, value)
            state = self._admit(t, first)
            # With one group the state stays in registers while the kernel runs.
            place = _Cell(t, state, states, group) if is_grouped else Place(t, state)
            place.set(first)
            groups.count.set(group + 1)
            loop.next_row()
            finished, t.block = 1, folding
            if is_grouped:
                ahead = t.array(lambda: self._ids).load(I32, t.least(loop.row + _PREFETCH_ROWS, loop.stop - 1))
                t.prefetch(states + ahead.to(I64) * state.size)
            old = place.get()
            t.spare = old if _uses_state_once(self._functions[0]) else None
            result = call(t, step_function(t, self._functions, 0), old, value)
            if self._admit(t, result) == state:
                place.set(result)
            loop.next_row()
            finished = 2
        refuse_unless(t, finished == 2, t.step)
        if len(t.effects) > 1:
            raise Refused(0, "a reducer that draws random numbers or adds to an accumulator")
        last = loop.close(frees_rows=False)
        if not is_grouped:
            with t.inside(before_loop):
                _copy_parts(states, place, loading=True)
            with t.inside(last):
                _copy_parts(states, place, loading=False)

    def _first_state(self, t: Trace, value: Value) -> Value:
        start = self._functions[1]
        if isinstance(start, FromZero):
            t.step = 1
            if has_repeats(start.zero):
                raise Unsupported("a zero value that holds one container twice")
            return call(t, capture(t, start.function, ()), _fresh(t, start.zero), value)
        return value if start is None else call(t, step_function(t, self._functions, 1), value)

    def _emit_export(self, t: Trace) -> None:
        self._export, states = self._loop(t, "export")
        self._output = Output(t)
        with surviving(t):
            self._finish = self._output.append(self.state.load(t, states + self._export.row * self.state.size))
            self._export.next_row()
        refuse_unless(t, not t.gaps, 0)
        self._export.close(frees_rows=False)

    def load(self, snapshot: Column, states: Array, arena: ArenaOwner) -> bool:
        """Sets the first states from a column. False if there isn't room."""
        self._states = states
        self._snapshot.point_at(snapshot)
        return self._load.call(0, snapshot.length, (), arena)[0] == snapshot.length

    def update(
        self, ids: Array | None, values: Column, rows: range, states: Array, groups: int, arena: ArenaOwner
    ) -> tuple[int, int]:
        """Folds in `rows` up to the first that fails. Gives that row, and how many groups then have a state."""
        self._states, self._ids, self._groups.known = states, self._ids if ids is None else ids, groups
        self._source.point_at(values)
        return self._update.call(rows.start, rows.stop, (), arena)[0], self._groups.known

    def _plain(self, states: Array) -> Column | None:
        return _plain_column(self.state, states, iter(range(self.words)))

    def export(self, states: Array, groups: int, arena: ArenaOwner) -> Column:
        if (plain := self._plain(states[:groups])) is not None:
            return plain
        self._states, parts, start = states, [], 0
        while start < groups:
            reached, status = self._export.call(start, groups, (), arena)
            parts.append(self._finish())
            if reached < groups and (status < 0 or not self._export.relieve(status, reached - start)):
                raise MemoryError("The state of one key is too large")
            start = reached
        return columns.concat(parts)


class _Cell(Place):
    """A state in the array."""

    def __init__(self, t: Trace, type: Type, states: Reg, group: Reg) -> None:
        self.t, self.type, self._states, self._group = t, type, states, group

    def get(self) -> Value:
        return self.type.load(self.t, self._states + self._group * self.type.size)

    def set(self, value: Value) -> None:
        self.type.store(self.t, self._states + self._group * self.type.size, value)


def _copy_parts(states: Reg, place: Place, loading: bool) -> None:
    for at, slot in enumerate(place.slots):
        if loading:
            slot.set((states + 8 * at).load(slot.type))
        else:
            (states + 8 * at).store(slot.get())


def _uses_state_once(reducer: Any) -> bool:
    """Whether the state is only the left operand or the receiver, as in `a | b` and `a.union(b)`."""
    if not isinstance(reducer, FunctionType):
        return any(reducer is plain for plain in (operator.add, operator.or_, set.union))
    code = reducer.__code__
    if not code.co_argcount or code.co_cellvars:
        return False
    first, *rest = operations(code)
    is_state = [op.argument == code.co_varnames[0] for op in (first, *rest)]
    is_expression = not any(op.name in ("store_fast", "copy", "swap") for op in rest)
    return first.name == "load_fast" and is_state[0] and sum(is_state) == 1 and is_expression


def _fresh(t: Trace, zero: Any) -> Value:
    """A deep copy of `zero`."""
    if type(zero) is tuple:
        return Tuple([_fresh(t, item) for item in zero])
    if type(zero) in (list, set, dict, Counter) and not zero:
        return call(t, capture(t, type(zero), ()))
    if type(zero) is defaultdict and not zero:
        return call(t, capture(t, defaultdict, ()), capture(t, zero.default_factory, ()))
    if isinstance(zero, int | float | str | None):
        return capture(t, zero, ())
    from firesteel.compiler.containers.instances import is_rebuildable, rebuilt

    if is_rebuildable(zero) and not hasattr(zero, "__deepcopy__"):
        return rebuilt(t, type(zero), {name: _fresh(t, own) for name, own in vars(zero).items()})
    column = columns.from_list([zero])
    reader = Reader.of(t, ("zero", id(zero)), column.type)
    reader.point_at(column)
    return reader.read(t, t.reg(0))


def _plain_column(state: Type, states: Array, words: Any) -> Column | None:
    """The states as a column, with no kernel, if they are only numbers and tuples."""
    if isinstance(state, TupleType) and issubclass(state.kind, tuple):
        fields = [_plain_column(field, states, words) for field in state.fields]
        found = [field for field in fields if field is not None]
        return columns.StructColumn(found, len(states), state.kind, state.names) if len(found) == len(fields) else None
    if not isinstance(state, ScalarType) or PTR in state.layout:
        return None
    type, word = COLUMN_TYPES[state.kind], states[:, next(words)]
    values = (word & 1).astype(bool) if DTYPES[type] == "bool" else word.copy().view(DTYPES[type])
    return columns.NumberColumn(type, values)
