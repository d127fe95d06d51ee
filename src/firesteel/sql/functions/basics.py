"""Columns, literals, orderings, conditions and checked arithmetic."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from firesteel.sql.column import Column, as_column, checked
from firesteel.sql.functions.calling import ColumnOrName, call, lit, unary
from firesteel.sql.logical import syntax

if TYPE_CHECKING:
    from firesteel.sql.dataframe import DataFrame

__all__ = [
    "asc", "asc_nulls_first", "asc_nulls_last", "broadcast", "call_function", "call_udf", "coalesce", "col",
    "column", "current_catalog", "current_database", "current_schema",
    "desc", "desc_nulls_first", "desc_nulls_last", "equal_null", "expr", "ifnull", "isnotnull",
    "isnull", "lit", "nullif", "nullifzero", "nvl", "nvl2", "try_add", "try_divide",
    "try_mod", "try_multiply", "try_subtract", "when", "zeroifnull",
]  # fmt: skip


def col(col: str) -> Column:
    return Column(as_column(col))


column = col
isnull, isnotnull, nullifzero, zeroifnull = map(unary, ["isnull", "isnotnull", "nullifzero", "zeroifnull"])


def _ordering(name: str) -> Callable[[ColumnOrName], Column]:
    return lambda col: getattr(Column(as_column(col)), name)()


def _of_two(name: str) -> Callable[[ColumnOrName, ColumnOrName], Column]:
    return lambda col1, col2: call(name, col1, col2)


def _arithmetic(name: str) -> Callable[[ColumnOrName, ColumnOrName], Column]:
    return lambda left, right: call(name, left, right)


asc, asc_nulls_first, asc_nulls_last = map(_ordering, ["asc", "asc_nulls_first", "asc_nulls_last"])
desc, desc_nulls_first, desc_nulls_last = map(_ordering, ["desc", "desc_nulls_first", "desc_nulls_last"])
equal_null, ifnull, nullif, nvl = map(_of_two, ["equal_null", "ifnull", "nullif", "nvl"])
try_add, try_subtract, try_multiply = map(_arithmetic, ["try_add", "try_subtract", "try_multiply"])
try_divide, try_mod = map(_arithmetic, ["try_divide", "try_mod"])


def when(condition: Column, value: Any) -> Column:
    return call("when", Column(checked(condition, "condition")), lit(value))


def coalesce(*cols: ColumnOrName) -> Column:
    return call("coalesce", *cols)


def nvl2(col1: ColumnOrName, col2: ColumnOrName, col3: ColumnOrName) -> Column:
    return call("nvl2", col1, col2, col3)


def expr(str: str) -> Column:
    from firesteel.sql.parser import parse_expression

    return Column(parse_expression(str))


def current_catalog() -> Column:
    return call("current_catalog")


def current_database() -> Column:
    return call("current_database")


current_schema = current_database


def broadcast(df: DataFrame) -> DataFrame:
    return df.hint("broadcast")


def call_function(funcName: str, *cols: ColumnOrName) -> Column:
    return Column(syntax.Function(funcName, tuple(map(as_column, cols))))


def call_udf(udfName: str, *cols: ColumnOrName) -> Column:
    return call_function(udfName, *cols)
