"""The functions that need `over`."""

from __future__ import annotations

from typing import Any

from firesteel.sql.column import Column
from firesteel.sql.functions.calling import ColumnOrName, call, optional

__all__ = [
    "counter_diff", "cume_dist", "dense_rank", "lag", "lead", "nth_value", "ntile", "percent_rank", "rank",
    "row_number",
]  # fmt: skip


def row_number() -> Column:
    return call("row_number")


def rank() -> Column:
    return call("rank")


def dense_rank() -> Column:
    return call("dense_rank")


def percent_rank() -> Column:
    return call("percent_rank")


def cume_dist() -> Column:
    return call("cume_dist")


def ntile(n: int) -> Column:
    return call("ntile", n)


def lag(col: ColumnOrName, offset: int = 1, default: Any = None) -> Column:
    return call("lag", col, offset, optional(default))


def lead(col: ColumnOrName, offset: int = 1, default: Any = None) -> Column:
    return call("lead", col, offset, optional(default))


def nth_value(col: ColumnOrName, offset: int, ignoreNulls: bool | None = False) -> Column:
    return call("nth_value", col, offset, ignoreNulls)


def counter_diff(value: ColumnOrName, startTime: ColumnOrName | None = None) -> Column:
    """Unlike Spark's, it accepts a negative counter, and takes a start that goes back as a reset."""
    return call("counter_diff", value, startTime)
