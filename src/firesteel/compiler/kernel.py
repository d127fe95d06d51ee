"""A finished trace, as something to call."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np

from firesteel._ext.arena import ArenaOwner
from firesteel._ext.moving import address_of
from firesteel.columns.column import Array
from firesteel.compiler import instructions, library, native  # noqa: F401  (the first two fill the tables)
from firesteel.compiler.ir import I64, PTR, Block, Reg
from firesteel.compiler.purity import Footprint
from firesteel.compiler.trace import TooComplex, Trace, settle
from firesteel.compiler.values import Dead


class Refused(Exception):
    """One of the functions can't be compiled."""

    def __init__(self, step: int, reason: str) -> None:
        self.step, self.reason = step, reason


@contextmanager
def _refusing(step: Callable[[], int]) -> Iterator[None]:
    try:
        yield
    except (TooComplex, RecursionError) as error:
        raise Refused(step(), str(error)) from None
    except Refused:
        raise
    except Exception as error:
        # A fault of ours costs the user speed, and not the job.
        if os.environ.get("FIRESTEEL_DEBUG_COMPILER"):
            raise
        raise Refused(step(), f"an error in the compiler: {error!r}") from None


def traced(emit: Callable[[Trace], Any]) -> Any:
    """What `emit` gives on a trace whose types have settled. Raises Refused if there is no such trace."""
    last: list[Trace] = []

    def attempt(t: Trace) -> Any:
        last[:] = [t]
        return emit(t)

    with _refusing(lambda: last[0].step):
        return settle(attempt)


def refuse_unless(t: Trace, is_viable: bool, furthest: int) -> None:
    """Gives up on the function that stops every row, or every row that enters one of its loops."""
    if t.doomed or not is_viable:
        step = min(t.doomed, default=furthest)
        raise Refused(step, next((why for at, why in t.gaps if at == step), "it raises on records of this type"))


def refuse_changing_captures(t: Trace, own: Sequence[Any], others: Sequence[Any]) -> None:
    """Gives up on a function that reads something which code that runs in CPython might change."""
    interpreted = [*others, *[own[step] for step in {step for step, _ in t.gaps}]]
    changing = Footprint(*interpreted).changes if t.reads else set()
    if readers := [step for step, read in t.reads if read in changing]:
        raise Refused(min(readers), "it reads a captured value that another part of the stage may change")


@contextmanager
def surviving(t: Trace) -> Iterator[None]:
    """Ends a path that dies inside it, without ending the trace."""
    try:
        yield
    except Dead as end:
        t.note(end)
        t.block = t.new_block()


class RowLoop:
    """The loop over the rows `start` to `stop` of a batch, with the Effects of an unfinished row undone.

    The kernel returns the first row that it hasn't dealt with.
    """

    def __init__(self, t: Trace) -> None:
        self.t = t
        self._start_index, start = t.parameter(I64)
        self._stop_index, self.stop = t.parameter(I64)
        self._status_index, _ = t.parameter(I64)
        self._position, self._finished = t.slot(start), t.new_block()
        self._head = t.start()
        self.row = self._position.get()
        t.jump_if(self.row >= self.stop, self._finished)
        self._row_start = t.start()
        t.start()
        self._saved: list[Reg] = []

    def next_row(self) -> None:
        self._position.set(self.row + 1)
        self.t.jump(self._head)

    def roll_back(self) -> None:
        for effect, count in zip(self.t.effects, self._saved, strict=True):
            effect.count.set(count)

    def leave(self) -> None:
        """Ends the call after this row."""
        self._position.set(self.row + 1)
        self.t.jump(self._finished)

    def close(self, frees_rows: bool) -> Block:
        """Finishes the loop once its body is written, and gives the last block, for more results to be added."""
        t = self.t
        with t.inside(self._row_start):
            self._saved = [effect.count.get() for effect in t.effects]
            if frees_rows and t.arena_index is not None:
                for field in (0, 1):
                    t.arena.store(t.arena.load(PTR, field + 2), field)
                for address in t.remembered:
                    address.set(0)
        with t.inside(t.interrupted):
            self.roll_back()
            t.jump(self._finished)
        with t.inside(self._finished):
            for effect in t.effects:
                t.give(effect.index, effect.count.get())
            t.give(self._status_index, t.status.get())
            self._finished.end = f"ret i64 {self._position.get()}"
        return self._finished

    def load(self) -> None:
        """Makes the kernel ready to call, or raises Refused."""
        with _refusing(lambda: self.t.step):
            self.arguments: Array = np.array(self.t.arguments, np.int64)
            self._entry = partial(native.load(self.t), self.arguments.ctypes.data)

    def relieve(self, status: int, rows_done: int) -> bool:
        """Removes the cause of an interruption, if that can be done."""
        return self.t.effects[status].relieve(self.arguments, rows_done)

    def call(self, start: int, stop: int, functions: Sequence[Any], arena: ArenaOwner) -> tuple[int, int]:
        """Runs the kernel. Gives the row that it stopped at, and the status: -1 unless it was interrupted."""
        t, arguments = self.t, self.arguments
        arguments[self._start_index], arguments[self._stop_index] = start, stop
        if t.arena_index is not None:
            arguments[t.arena_index] = arena.address
        for effect in t.effects:
            effect.before(arguments, functions, stop - start)
        arrays = [fetch() for _, fetch in t.bindings]
        for (index, _), array in zip(t.bindings, arrays, strict=True):
            arguments[index] = address_of(array)
        reached = self._entry()
        for effect in t.effects:
            effect.after(arguments, functions)
        for effect in t.effects:
            effect.commit()
        return reached, int(arguments[self._status_index])
