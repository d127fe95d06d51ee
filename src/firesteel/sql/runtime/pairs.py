"""The part of a join's condition that its keys don't settle."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from firesteel.columns import Column
from firesteel.columns.column import Array
from firesteel.operators.spans import Spans
from firesteel.sql.logical.expressions import Attribute, Expr
from firesteel.sql.runtime.batch import VALUE_ERRORS, Batch, Task, paths_in
from firesteel.sql.runtime.keys import rough_order
from firesteel.sql.runtime.values import field_of, filled

if TYPE_CHECKING:
    from firesteel.executor.program import Setting

_ENDLESS = np.iinfo(np.int64)


class Spanned(NamedTuple):
    """A side of a join. The conditions fail where `start`, if there is one, is above the other side's `end`."""

    columns: tuple[Attribute, ...]
    start: Expr | None
    end: Expr | None


class PairTest:
    """Built on a rank, once a stage."""

    def __init__(self, left: Spanned, right: Spanned, conditions: Sequence[Expr], setting: Setting) -> None:
        self._sides, self._conditions, self._task = (left, right), conditions, Task(setting=setting)
        self._paths = paths_in((left.columns, right.columns))

    def passing(self, lefts: Column, left_rows: Array, rights: Column, right_rows: Array) -> Array | None:
        def fetch(column: Attribute) -> Column:
            side, field = self._paths[column]
            return field_of(rights, field).take(right_rows) if side else field_of(lefts, field).take(left_rows)

        return Batch(fetch, len(left_rows), self._task).passing(self._conditions)

    def spans(self, values: Column, is_left: bool) -> Spans | None:
        columns, start, end = self._sides[not is_left]
        if start is None and end is None:
            return None
        batch = Batch.of_records(values, paths_in(columns), self._task)
        return _places(batch, start, _ENDLESS.min), _places(batch, end, _ENDLESS.max)


def _places(batch: Batch, bound: Expr | None, endless: int) -> Array:
    """A null matches nothing, so it may be anywhere."""
    try:
        places = None if bound is None else rough_order(filled(batch.evaluate(bound), bound.type)[1])
    except VALUE_ERRORS:
        places = None  # It is an error only if some pair gets that far.
    return np.full(batch.length, endless) if places is None else places
