"""Reducers: one state for each group, into which the group's values are folded in order."""

from __future__ import annotations

from collections.abc import Callable
from time import thread_time
from typing import TYPE_CHECKING, Any

import numpy as np

from firesteel._ext import rows
from firesteel.columns import Column, ObjectColumn, Type, from_list, simplified, typed
from firesteel.columns.column import Array
from firesteel.compiler.policy import compile_mode, label, reason_to_interpret, stopwatch
from firesteel.compiler.report import Report
from firesteel.compiler.steps import FromZero

if TYPE_CHECKING:
    from firesteel.compiler.foldkernel import FoldKernel
    from firesteel.compiler.states import NativeStates

Reducer = Callable[[Any, Any], Any]
Start = Callable[[Any], Any] | None

_MAX_KERNELS = 12
# Changing the form of the states costs time for each of them, so only this many changes may come after few rows.
_MAX_CONVERSIONS = 6


class Fold:
    """Built once a stage, on a copy of the functions that nothing calls. `mode` overrides FIRESTEEL_COMPILE.

    A group's state begins as its first value, or as `start` of that value.
    """

    def __init__(self, function: Reducer, start: Start, report: Report, mode: str | None = None) -> None:
        self.function, self.start, self.report, self.mode = function, start, report, compile_mode(mode)
        self.rows_seen = 0
        self._kernels: dict[tuple[Type, Type | None, bool], FoldKernel | None] = {}
        named = [function, start.function if isinstance(start, FromZero) else start]
        self._labels = [label(own) for own in named if own is not None]
        self.spent = stopwatch(named)

    def begin(self, function: Reducer, start: Start, expected_rows: int) -> FoldState:
        """Empty states. A task may begin many times, each with its own copy of the functions."""
        return FoldState(self, function, start, expected_rows)

    def is_worth_compiling(self, expected_rows: int) -> bool:
        reason = reason_to_interpret(self.mode, max(expected_rows, self.rows_seen), self.spent)
        for name in self._labels if reason else ():
            self.report.functions.setdefault(name, str(reason))
        return reason is None

    def kernel(self, values: Type, loaded: Type | None, is_grouped: bool) -> FoldKernel | None:
        from firesteel.compiler.foldkernel import FoldKernel
        from firesteel.compiler.kernel import Refused

        key = values, loaded, is_grouped
        if key not in self._kernels and len(self._kernels) < _MAX_KERNELS:
            try:
                self._kernels[key], outcome = FoldKernel(self.function, self.start, *key), "compiled"
            except Refused as refusal:
                self._kernels[key], outcome = None, refusal.reason
            self.report.functions.update(dict.fromkeys(self._labels, outcome))
        return self._kernels.get(key)

    @property
    def is_hopeless(self) -> bool:
        return bool(self._kernels) and not any(self._kernels.values())


class FoldState:
    """The states are native for as long as kernels can update them, and Python objects otherwise."""

    def __init__(self, fold: Fold, function: Reducer, start: Start, expected_rows: int) -> None:
        self._fold, self._function, self._start, self._expected_rows = fold, function, start, expected_rows
        self._objects: list[Any] = []
        self._native: NativeStates | None = None
        self._conversions = self._rows_in_form = 0

    def update(self, ids: Array | None, values: Column, groups: int) -> None:
        """`ids` are int32, new ones in increasing order and below `groups`. None means one group."""
        fold, done = self._fold, 0
        fold.rows_seen += values.length
        may_convert = self._conversions < _MAX_CONVERSIONS and not fold.is_hopeless
        if values.length and (self._native or (may_convert and fold.is_worth_compiling(self._expected_rows))):
            done = self._update_natively(ids, typed(values), groups)
            fold.report.compiled_rows += done
        self._rows_in_form += values.length
        if done < values.length:
            if self._native:
                self._objects, self._native = self._native.export().to_list(), None
            began, rest = thread_time(), values.slice(done, values.length).to_list()
            fold.report.interpreted_rows += len(rest)
            rows.fold(self._function, self._start, self._objects, None if ids is None else ids[done:], rest)
            fold.spent.seconds += thread_time() - began

    def _update_natively(self, ids: Array | None, values: Column, groups: int) -> int:
        """Gives the number of rows that were folded in."""
        key, done = (values.type, ids is not None), 0
        if self._native is None or self._native.kernel.key != key:
            self._conversions += self._rows_in_form <= groups
            self._rows_in_form = 0
            if self._conversions >= _MAX_CONVERSIONS or not self._rebuild(*key):
                return 0
        assert self._native is not None
        if ids is not None:
            ids = np.array(ids, np.int32, copy=None if self._native.kernel.is_flat else True, order="C")
        while done < values.length:
            done, failed = self._native.update(ids, values, done, groups)
            if failed or (self._native.is_wasteful and not self._rebuild(*key)):
                break
        return done

    def _rebuild(self, values: Type, is_grouped: bool) -> bool:
        """Moves the states, by way of a column, to a kernel for such values. This leaves their garbage behind."""
        from firesteel.compiler.states import NativeStates

        snapshot = self._native.export() if self._native else from_list(self._objects)
        kernel = self._fold.kernel(values, snapshot.type if snapshot else None, is_grouped)
        if kernel is None or not (native := NativeStates(kernel, snapshot)).is_loaded:
            self._conversions = _MAX_CONVERSIONS
            return False
        self._native, self._objects = native, []
        return True

    @property
    def nbytes(self) -> int:
        return self._native.nbytes if self._native else ObjectColumn(self._objects).nbytes

    def finish(self) -> Column:
        return simplified(self._native.export()) if self._native else ObjectColumn(self._objects)
