"""Values as columns. What was only passed on from the input is not copied."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from firesteel import columns
from firesteel._ext.moving import address_of
from firesteel.columns import BATCH_ROWS, PADDING, Column
from firesteel.columns.column import Array
from firesteel.columns.stream import BATCH_BYTES
from firesteel.columns.types import DTYPES
from firesteel.compiler.dispatch import for_each, name_of
from firesteel.compiler.effects import Effect, Room
from firesteel.compiler.ir import I8, I64, PTR, Reg
from firesteel.compiler.readers import COLUMN_TYPES, Opaque, Reader, View
from firesteel.compiler.sequences import Seq
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import NoneType, Number, Text, Tuple, Union, Unsupported, Value

# Gives the column that the kernel's last call wrote.
Finish = Callable[[], Column]

_MAX_DEPTH = 12
_SHORT_TEXT = 32


class Output:
    """Arrays of one length, which grow a row at a time."""

    def __init__(self, t: Trace, usual: int = BATCH_ROWS, depth: int = 0) -> None:
        if depth > _MAX_DEPTH:
            raise Unsupported("a result that is nested too deeply")
        self.t, self.depth = t, depth
        self.room = t.once(object(), lambda: Room(t, usual, 1 << 24 if t.source else 1 << 36))

    def nested(self) -> Output:
        return Output(self.t, 8 * BATCH_ROWS, self.depth + 1)

    def array(self, dtype: Any) -> tuple[Reg, Callable[[], Array]]:
        """The address of a new array, and a function that gives the part that was written."""
        return _fresh_array(self.t, self.room, dtype)

    def append(self, value: Value) -> Finish:
        """Emits the writing of a row. An Output is appended to in one place."""
        return self.write(value, self.room.claim(self.t))

    def write(self, value: Value, row: Reg) -> Finish:
        if self.t.yielded:
            self.t.yielded.add(self.t, value)
        writer = next(filter(None, map(WRITERS.get, type(value).__mro__)), None)
        if writer is not None:
            return writer(self.t, self, value, row)
        if value.kind is NoneType:
            return lambda: columns.NoneColumn(self.room.used)
        raise Unsupported(f"a result of type {name_of(value)}")

    def numbers(self, value: Reg, row: Reg, dtype: Any = np.int64) -> Callable[[], Array]:
        address, written = self.array(dtype)
        address.store(value, row)
        return written


def _fresh_array(t: Trace, room: Room, dtype: Any, padding: int = 0) -> tuple[Reg, Callable[[], Array]]:
    latest = [np.empty(0, dtype)]

    def allocate() -> Array:
        latest[0] = np.empty(room.capacity + padding, dtype)
        return latest[0]

    def written() -> Array:
        # Whoever keeps a few rows shouldn't keep all the room that was made for them.
        used = latest[0][: room.used + padding]
        return used.copy() if room.used < room.capacity // 4 else used

    return t.array(allocate), written


def _number(t: Trace, output: Output, value: Number, row: Reg) -> Finish:
    type = COLUMN_TYPES[value.kind]
    written = output.numbers(value.reg, row, DTYPES[type])
    return lambda: columns.NumberColumn(type, written())


def _tuple(t: Trace, output: Output, value: Tuple, row: Reg) -> Finish:
    if not issubclass(value.kind, tuple | dict):
        raise Unsupported(f"a result of type {name_of(value)}")
    fields = [output.write(item, row) for item in value.items]
    return lambda: columns.StructColumn([field() for field in fields], output.room.used, value.kind, value.names)


def _require_current(t: Trace, reader: Reader) -> None:
    if t.source is None and not reader.is_captured:
        raise Unsupported("a state that refers to its batch")


def _opaque(t: Trace, output: Output, value: Opaque, row: Reg) -> Finish:
    _require_current(t, value.reader)
    rows = output.numbers(value.row, row)
    return lambda: value.reader.column.take(rows())


def _view(t: Trace, output: Output, value: View, row: Reg) -> Finish:
    _require_current(t, value.items)
    starts, ends = output.numbers(value.start, row), output.numbers(value.start + value.count, row)
    return lambda: columns.SeqColumn(value.items.column, starts(), ends(), value.kind)


def write_items(t: Trace, output: Output, items: Value, row: Reg, kind: type) -> Finish:
    """Writes what the iterable `items` yields, as a Seq column of this kind."""
    inner = output.nested()
    starts = output.numbers(inner.room.count.get(), row)
    finishes: list[Finish] = [lambda: columns.NoneColumn(0)]
    for_each(t, items, lambda item: finishes.append(inner.append(item)))
    ends = output.numbers(inner.room.count.get(), row)
    return lambda: columns.SeqColumn(finishes[-1](), starts(), ends(), kind)


def _seq(t: Trace, output: Output, value: Seq, row: Reg) -> Finish:
    return write_items(t, output, value.iterate(t), row, value.kind)


def _union(t: Trace, output: Output, value: Union, row: Reg) -> Finish:
    tags, (address, positions) = output.numbers(value.tag, row, np.uint8), output.array(np.int64)
    finishes: list[Finish] = [lambda: columns.NoneColumn(0)] * len(value.options)
    for tag, option in enumerate(value.options):
        with t.when(value.tag.eq(t.reg(tag, I8))):
            inner = output.nested()
            address.store(inner.room.count.get(), row)
            finishes[tag] = inner.append(option)
    return lambda: columns.UnionColumn(tags(), positions(), [finish() for finish in finishes])


class _Home(Effect):
    """The input column of which some output text is views, until a value turns up that lies elsewhere."""

    def __init__(self, t: Trace) -> None:
        super().__init__(t)
        self.candidates = [r for r in t.source.family() if r.type in (columns.STR, columns.BYTES)] if t.source else []
        self.reader: Reader | None = None
        self.is_copying = not self.candidates
        self._base_index, self.base = t.parameter(PTR)
        self._size_index, self.size = t.parameter(I64)
        self.stray_index, _ = t.parameter(I64)

    def expect(self, records: int) -> None:
        self.reader, self.is_copying = None, True

    def before(self, arguments: Array, functions: Sequence[Any], rows: int) -> None:
        data = self.reader.column.data if self.reader else None
        arguments[self._base_index] = 0 if data is None else address_of(data)
        arguments[self._size_index] = -1 if self.is_copying else 0 if data is None else len(data)

    def relieve(self, arguments: Array, rows_done: int) -> bool:
        stray = int(arguments[self.stray_index])
        holders = [r for r in self.candidates if 0 <= stray - address_of(r.column.data) < len(r.column.data)]
        self.reader = holders[0] if holders and self.reader is None else None
        self.is_copying = self.reader is None
        return True


def _text(t: Trace, output: Output, value: Text, row: Reg) -> Finish:
    home = t.once(object(), lambda: _Home(t))
    room = t.once(object(), lambda: Room(t, 2 * BATCH_BYTES, 1 << 31 if t.source else 1 << 40))
    buffer, copied = _fresh_array(t, room, np.uint8, PADDING)

    def copy() -> Value:
        start = room.claim(t, value.size)
        t.copy(buffer + start, value.data, _SHORT_TEXT)
        with t.when(value.size > _SHORT_TEXT):
            t.copy(buffer + start, value.data, value.size)
        return Number(start)

    def view() -> Value:
        start = value.data - home.base
        with t.when(~start.below(home.size), rarely=True):
            t.give(home.stray_index, value.data)
            home.interrupt_if(t, t.reg(True))
        return Number(start)

    start = t.choose(home.size < 0, copy, view).parts[0]
    starts, ends = output.numbers(start, row), output.numbers(start + value.size, row)
    type = COLUMN_TYPES[value.kind]
    return lambda: columns.TextColumn(type, home.reader.column.data if home.reader else copied(), starts(), ends())


# By class of Value: `writer(t, output, value, row)` emits the writing of `value` and gives a Finish.
WRITERS: dict[type, Callable[[Trace, Output, Any, Reg], Finish]] = {
    Number: _number,
    Text: _text,
    Tuple: _tuple,
    Union: _union,
    Opaque: _opaque,
    View: _view,
    Seq: _seq,
}
