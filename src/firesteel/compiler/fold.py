"""Reducers: one state for each group, into which the group's values are folded in order."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from firesteel._ext import rows
from firesteel.columns import Column, ObjectColumn
from firesteel.columns.column import Array
from firesteel.compiler.report import Report

Reducer = Callable[[Any, Any], Any]
Start = Callable[[Any], Any] | None


class Fold:
    """Built once a stage, on a copy of the functions that nothing calls.

    A group's state begins as its first value, or as `start` of that value.
    """

    def __init__(self, function: Reducer, start: Start, report: Report, mode: str | None = None) -> None:
        self.function, self.start, self.report, self.mode = function, start, report, mode

    def begin(self, function: Reducer, start: Start, expected_rows: int) -> FoldState:
        """Empty states. A task may begin many times, each with its own copy of the functions."""
        return FoldState(function, start)


class FoldState:
    def __init__(self, function: Reducer, start: Start) -> None:
        self._function, self._start = function, start
        self._states: list[Any] = []

    def update(self, ids: Array | None, values: Column, groups: int) -> None:
        """`ids` are int32, new ones in increasing order and below `groups`. None means one group."""
        rows.fold(self._function, self._start, self._states, ids, values.to_list())

    @property
    def nbytes(self) -> int:
        return ObjectColumn(self._states).nbytes

    def finish(self) -> Column:
        return ObjectColumn(self._states)
