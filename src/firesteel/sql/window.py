"""`Window`, which starts the description of a window, and `WindowSpec`, which holds it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from operator import index
from typing import Any, Literal

from firesteel.sql.column import as_columns
from firesteel.sql.logical.expressions import Frame
from firesteel.sql.logical.syntax import Syntax

__all__ = ["Window", "WindowSpec"]

_FARTHEST = 2**63 - 1


@dataclass(frozen=True, eq=False)
class WindowSpec:
    _partition: tuple[Syntax, ...] = ()
    _orders: tuple[Syntax, ...] = ()
    _frame: Frame | None = None

    def partitionBy(self, *cols: Any) -> WindowSpec:
        return replace(self, _partition=tuple(as_columns(cols)))

    def orderBy(self, *cols: Any) -> WindowSpec:
        return replace(self, _orders=tuple(as_columns(cols)))

    def rowsBetween(self, start: int, end: int) -> WindowSpec:
        return self._between("rows", start, end)

    def rangeBetween(self, start: int, end: int) -> WindowSpec:
        return self._between("range", start, end)

    def _between(self, unit: Literal["rows", "range"], start: int, end: int) -> WindowSpec:
        frame = Frame(unit, None if start <= -_FARTHEST else index(start), None if end >= _FARTHEST else index(end))
        return replace(self, _frame=frame)


class Window:
    unboundedPreceding, unboundedFollowing, currentRow = -_FARTHEST - 1, _FARTHEST, 0

    partitionBy = WindowSpec().partitionBy
    orderBy = WindowSpec().orderBy
    rowsBetween = WindowSpec().rowsBetween
    rangeBetween = WindowSpec().rangeBetween
