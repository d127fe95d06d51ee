"""How the public functions make their calls."""

from __future__ import annotations

import builtins
from collections.abc import Callable
from typing import Any

from firesteel.errors import PySparkTypeError
from firesteel.sql.column import Column, as_column, as_value
from firesteel.sql.logical import syntax

ColumnOrName = Column | str


def call(name: str, *args: Any, is_distinct: bool = False) -> Column:
    """A str is a column's name, so wrap one that is a value in `lit`. Any Nones at the end are left out."""
    while args and args[-1] is None:
        args = args[:-1]
    return Column(syntax.Function(name, tuple(map(as_column, args)), is_distinct))


def lit(col: Any) -> Column:
    return Column(as_value(col))


def optional(value: Any) -> Column | None:
    """`lit`, for an argument that may be left out."""
    return None if value is None else lit(value)


def not_for_python(name: str, col: ColumnOrName) -> ColumnOrName:
    """After `import *`, a call that was meant for Python's own function must not give a Column."""
    if hasattr(builtins, name) and not isinstance(col, Column | str):
        raise PySparkTypeError(
            f"[NOT_COLUMN_OR_STR] This is SQL's {name}, which takes a Column or a name, not a {type(col).__name__}. "
            f"If `import *` has hidden Python's, call builtins.{name}."
        )
    return col


def unary(name: str) -> Callable[[ColumnOrName], Column]:
    def function(col: ColumnOrName) -> Column:
        return call(name, not_for_python(name, col))

    function.__name__ = function.__qualname__ = name
    return function
