"""What a row does besides computing: writing output, drawing random numbers, adding to accumulators.

All of it is undone when the row is replayed, or when the kernel stops part-way through the row.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from firesteel.columns import BATCH_ROWS
from firesteel.columns.column import Array
from firesteel.compiler.ir import I64, Reg
from firesteel.compiler.trace import Trace


class Effect:
    """A count that rows advance, and that goes back to its value at the start of a row that doesn't finish.

    Make one under `Trace.once`. It belongs to one kernel, whose calls don't overlap.
    """

    is_ordered = False  # whether a row must be replayed before any later row runs

    def __init__(self, t: Trace) -> None:
        self.index, initial = t.parameter(I64)
        self.count = t.slot(initial)
        self.number = len(t.effects)
        t.effects.append(self)

    def interrupt_if(self, t: Trace, condition: Reg) -> None:
        """Stops the kernel before this row, and has `relieve` called."""
        stopping = t.new_block()
        t.jump_if(condition, stopping, rarely=True)
        with t.inside(stopping):
            t.interrupt(self.number)

    def expect(self, records: int) -> None:
        """Called if the next row is a list of this many records, which an interruption would start over."""

    def before(self, arguments: Array, functions: Sequence[Any], rows: int) -> None:
        """Called before the kernel, with the task's own functions and the number of rows to come."""
        arguments[self.index] = 0

    def after(self, arguments: Array, functions: Sequence[Any]) -> None:
        """Called after the kernel, which has left the count in `arguments[self.index]`."""

    def commit(self) -> None:
        """Called once `after` has been, for every Effect."""

    def relieve(self, arguments: Array, rows_done: int) -> bool:
        """Removes the cause of an interruption. If it can't, the row is replayed."""
        return False


class Room(Effect):
    """The number of items in some output arrays, and how many they have room for."""

    def __init__(self, t: Trace, usual: int, most: int) -> None:
        super().__init__(t)
        self._capacity_index, self._limit = t.parameter(I64)
        self._usual, self._most = usual, most
        self.capacity = self.used = 0
        self._least, self._per_row = 0, 1.0

    def claim(self, t: Trace, count: Reg | int = 1) -> Reg:
        """The position of `count` new items."""
        first = self.count.get()
        self.interrupt_if(t, first + count > self._limit)
        self.count.set(first + count)
        return first

    def expect(self, records: int) -> None:
        # Room that isn't written to takes no memory.
        self._least = max(self._least, min(2 * records * max(self._usual // BATCH_ROWS, 1), self._most))

    def before(self, arguments: Array, functions: Sequence[Any], rows: int) -> None:
        super().before(arguments, functions, rows)
        self.capacity = max(min(int(rows * self._per_row) + 64, self._usual), self._least)
        arguments[self._capacity_index] = self.capacity

    def after(self, arguments: Array, functions: Sequence[Any]) -> None:
        self.used = int(arguments[self.index])

    def relieve(self, arguments: Array, rows_done: int) -> bool:
        if rows_done:
            self._per_row = max(self._per_row, 1.5 * self.capacity / rows_done)
        elif self.capacity >= self._most:
            return False
        else:
            self._least = min(self.capacity * 4, self._most)
        return True
