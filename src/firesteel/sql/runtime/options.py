"""Kernels whose last argument, such as a pattern, a unit or a zone, is nearly always the same in every row."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from firesteel.columns import Column
from firesteel.columns.column import Array
from firesteel.sql.runtime.values import Constant, full, interleaved


class ByOption:
    """Calls `function(*columns, option)` once for each value of the option. Where that is null, so is the result."""

    takes_constants = True

    def __init__(self, function: Callable[..., Column]) -> None:
        self._function = function

    def __call__(self, *columns: Column) -> Column:
        *values, options = columns
        if isinstance(options, Constant):
            return self._function(*map(full, values), options.one.to_list()[0])
        parts = [
            (rows, self._function(*[full(column.take(rows)) for column in values], option))
            for option, rows in rows_by_value(options)
            if option is not None
        ]
        return interleaved(parts, options.length)


def rows_by_value(column: Column) -> list[tuple[Any, Array]]:
    """Each value, and the rows that have it."""
    codes: dict[Any, int] = {}
    found = np.array([codes.setdefault(value, len(codes)) for value in column.to_list()], np.int64)
    groups = np.split(np.argsort(found, kind="stable"), np.cumsum(np.bincount(found))[:-1])
    return list(zip(codes, groups, strict=False))
