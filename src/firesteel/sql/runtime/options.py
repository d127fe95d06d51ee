"""Kernels whose text arguments, such as a pattern, a unit or a zone, are nearly always the same in every row."""

from __future__ import annotations

from collections.abc import Callable

from firesteel.columns import Column, TextColumn
from firesteel.sql.runtime.parsing import distinct_texts
from firesteel.sql.runtime.values import Constant, full, interleaved


class ByOption:
    """Calls `function(column, option)` once for each value of the option."""

    takes_constants = True

    def __init__(self, function: Callable[[Column, str], Column]) -> None:
        self._function = function

    def __call__(self, column: Column, options: Column) -> Column:
        column = full(column)
        if isinstance(options, Constant):
            return self._function(column, options.one.to_list()[0])
        assert isinstance(options, TextColumn)
        parts = [(rows, self._function(column.take(rows), option)) for option, rows in distinct_texts(options)]
        return interleaved(parts, column.length)
