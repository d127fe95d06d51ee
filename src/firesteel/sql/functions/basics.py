"""Columns, literals, orderings and conditions."""

from __future__ import annotations

from typing import Any

from firesteel.sql.column import Column, as_column
from firesteel.sql.functions.calling import ColumnOrName, call, lit, unary

__all__ = [
    "asc", "avg", "coalesce", "col", "column", "count", "desc", "isnull", "lit", "max", "min", "sum", "when",
]  # fmt: skip


def col(col: str) -> Column:
    return Column(as_column(col))


column = col
isnull, count, sum, avg, min, max = map(unary, ["isnull", "count", "sum", "avg", "min", "max"])


def asc(col: ColumnOrName) -> Column:
    return Column(as_column(col)).asc()


def desc(col: ColumnOrName) -> Column:
    return Column(as_column(col)).desc()


def when(condition: Column, value: Any) -> Column:
    return call("when", condition, lit(value))


def coalesce(*cols: ColumnOrName) -> Column:
    return call("coalesce", *cols)
