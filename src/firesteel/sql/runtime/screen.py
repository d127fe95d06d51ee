"""Lets a scan leave out a batch in which no row passes, before it has decoded the columns that the filter ignores."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from firesteel.columns import Column
from firesteel.sql.logical.expressions import Attribute, Expr, references_of
from firesteel.sql.runtime.batch import VALUE_ERRORS, Batch, Task, calls_user


class Screen:
    """Serves a stage. Rows that pass are tested again later, so each time that some do, it rests for longer."""

    def __init__(self, filters: Sequence[Expr], columns: Sequence[Attribute]) -> None:
        filters = [each for each in filters if not calls_user(each)]
        self._filters = filters if references_of(filters) < set(columns) else []
        self._task, self._rest, self._resting = Task(), 1, 0

    def rejects(self, fetch: Callable[[Attribute], Column], length: int) -> bool:
        self._resting -= 1
        if self._resting >= 0 or not self._filters:
            return False
        try:
            is_empty = not Batch(fetch, length, self._task).where(self._filters).length
        except VALUE_ERRORS:
            is_empty = False  # The filter itself will raise it, if the query gets that far.
        self._rest, self._resting = (1, 0) if is_empty else (4 * self._rest, self._rest - 1)
        return is_empty
