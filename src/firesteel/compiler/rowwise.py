"""Whether a function of an iterator treats each record by itself, so that a partition can be cut anywhere."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from firesteel import columns
from firesteel.compiler.bytecode import BasicBlock
from firesteel.compiler.calls import CapturedCell, Cell, Generator
from firesteel.compiler.captures import step_function
from firesteel.compiler.dispatch import call
from firesteel.compiler.frames import Frame, Function
from firesteel.compiler.ir import Block
from firesteel.compiler.kernel import Refused, surviving, traced
from firesteel.compiler.library.iteration import Mapped
from firesteel.compiler.purity import Footprint
from firesteel.compiler.readers import Reader
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import UNKNOWN, Const, Iter, Number, Static, Text, Tuple, Value

_IDLE = {"push_null", "pop_top", "load_const", "return_value", "jump", "stopiteration_error", "reraise"}


def is_rowwise(function: Any, type: columns.Type) -> bool:
    """True only for `map`, `filter` and generators with one plain loop over the records, nested in any way."""

    def emit(t: Trace) -> bool:
        t.fixes_captures = True  # so that `if index == 0: next(records)` counts against one partition alone
        t.source = Reader.of(t, "input", type)
        source = _Source(t.source, Footprint(function).mutates)
        with surviving(t):
            result = call(t, step_function(t, [function], 0), source)
            if isinstance(result, Iter) and source.passes_on(t, result) and not t.gaps:
                t.each(result, lambda _: None)
                return source.verdicts == [True]
        return False

    try:
        return bool(traced(emit))
    except Refused:
        return False


class _Source(Iter):
    """The records. When one is taken, the generators that wait for it are all in `t.scopes`."""

    def __init__(self, reader: Reader, mutates: bool) -> None:
        self._reader, self._mutates = reader, mutates
        self.verdicts: list[bool] = []

    def next(self, t: Trace, done: Block) -> Value:
        is_quiet = not (t.effects or t.impurities or t.gaps)
        self.verdicts.append(is_quiet and all(self._only_loops(t, frame) for frame in t.scopes))
        return self._reader.read(t, t.reg(0))

    def passes_on(self, t: Trace, items: Value) -> bool:
        if isinstance(items, Mapped):
            return self._is_stateless(t, items.action) and self.passes_on(t, items.source)
        return items is self or isinstance(items, Generator)

    def _only_loops(self, t: Trace, frame: Any) -> bool:
        assert isinstance(frame, Frame)
        head = frame.block
        if frame.on_yield is None or [op.name for op in head.ops] != ["for_iter"] or len(frame.stack) != 1:
            return False
        if not (_is_plain_loop(head, frame.blocks) and self.passes_on(t, frame.stack[0])):
            return False
        assigned = _first_assigned(frame.blocks[head.following or 0])
        return all(self._is_stateless(t, value) for name, value in frame.locals.items() if name not in assigned)

    def _is_stateless(self, t: Trace, value: Value) -> bool:
        if isinstance(value, Number | Text | Const | CapturedCell) or value.known is not UNKNOWN:
            return True
        if isinstance(value, Cell):
            return value.is_final and self._is_stateless(t, value.get(t))
        if isinstance(value, Function | Tuple):
            parts = value.items if isinstance(value, Tuple) else [*value.cells, *value.defaults]
            return all(self._is_stateless(t, part) for part in parts)
        return not isinstance(value, Static) and not self._mutates


def _first_assigned(block: BasicBlock) -> set[str]:
    """The cells that `block` assigns before it reads them."""
    first = {op.argument: op.name for op in reversed(block.ops) if op.name.endswith(("_deref", "_fast"))}
    return {name for name, use in first.items() if use == "store_deref"}


def _is_plain_loop(head: BasicBlock, blocks: dict[int, BasicBlock]) -> bool:
    """Whether the loop carries no local, holds every `yield`, runs to its end, and has nothing after it."""

    def operations(starts: Iterable[int]) -> set[str]:
        reached, pending = set(), list(starts)
        while pending:
            if (start := pending.pop()) not in reached:
                reached.add(start)
                pending += blocks[start].successors
        return {op.name for start in reached for op in blocks[start].ops}

    inside = {block.start for block in head.loop_body}
    escapes = {start for block in head.loop_body - {head} for start in block.successors} - inside
    outside = {op.name for block in blocks.values() if block.start not in inside for op in block.ops}
    return (
        head.loop_stores is not None
        and not head.live & head.loop_stores
        and not {"yield_value", "yield_from"} & outside
        and "return_value" not in operations(escapes)
        and operations([head.ops[0].argument[0]]) <= _IDLE
    )
