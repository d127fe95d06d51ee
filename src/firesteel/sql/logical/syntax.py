"""Expressions as the user wrote them, with `Column`s or in SQL, before any name is looked up."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from typing import Literal as OneOf

from firesteel.errors import AnalysisException
from firesteel.sql.logical.expressions import Attribute, Expr, Frame
from firesteel.sql.types import DataType

if TYPE_CHECKING:
    from firesteel.sql.builtins.registry import Builtin
    from firesteel.sql.logical.plans import Plan

_PART = r"`((?:[^`]|``)*)`|([^.`]*)"


@dataclass(frozen=True)
class Name:
    """`column`, `table.column` or `column.field`. If it `is_outer`, it may belong to an enclosing query."""

    parts: tuple[str, ...]
    is_outer: bool = False


@dataclass(frozen=True)
class Star:
    """Every column, or those of a table or a struct, but for `without`; or those whose names match `pattern`.

    `df["*"]` gives its `columns` outright.
    """

    parts: tuple[str, ...] = ()
    without: tuple[Name, ...] = ()
    pattern: str | None = None
    columns: tuple[Bound, ...] | None = None


@dataclass(frozen=True)
class Bound:
    """`df["x"]`: a column of one DataFrame, which a self-join must tell from its twin."""

    column: Attribute
    plan: Plan
    is_outer: bool = False


@dataclass(frozen=True)
class Known:
    """A literal, or any other expression that needs no resolving."""

    expr: Expr


@dataclass(frozen=True)
class Function:
    """A call of a built-in function or an operator, by name, or of a user's function."""

    target: str | Builtin
    args: tuple[Syntax, ...] = ()
    is_distinct: bool = False
    where: Syntax | None = None


@dataclass(frozen=True)
class Cast:
    child: Syntax
    type: DataType
    is_try: bool = False


@dataclass(frozen=True)
class Alias:
    """It has several names only if its child gives several columns."""

    child: Syntax
    names: tuple[str, ...]
    metadata: Mapping[str, Any] | None = None


@dataclass(frozen=True)
class Ordering:
    child: Syntax
    descending: bool = False
    nulls_first: bool | None = None


@dataclass(frozen=True)
class Windowed:
    """A column's name says `2 PRECEDING` if it `is_sql`, and else `-2 FOLLOWING`."""

    child: Syntax
    partition: tuple[Syntax, ...] = ()
    orders: tuple[Syntax, ...] = ()
    frame: Frame | None = None
    is_sql: bool = False


@dataclass(frozen=True)
class Lambda:
    parameters: tuple[str, ...]
    body: Syntax


@dataclass(frozen=True)
class Query:
    """A subquery. `build` is called while the scope around it is `analysis.scope.enclosing`."""

    kind: OneOf["scalar", "exists", "in"]
    build: Callable[[], Plan]
    values: tuple[Syntax, ...] = ()


Syntax = Name | Star | Bound | Known | Function | Cast | Alias | Ordering | Windowed | Lambda | Query


def split_name(text: str) -> tuple[str, ...]:
    """At dots, other than those between backticks."""
    if "`" not in text:
        return tuple(text.split("."))
    if not re.fullmatch(rf"(?:{_PART})(?:\.(?:{_PART}))*", text):
        raise AnalysisException(
            f"[INVALID_ATTRIBUTE_NAME_SYNTAX] Backticks must enclose whole parts of the name {text}"
        )
    return tuple([quoted.replace("``", "`") or plain for quoted, plain in re.findall(rf"(?:^|\.)(?:{_PART})", text)])


def column_named(text: str) -> Name | Star:
    parts = split_name(text)
    return Star(parts[:-1]) if text == "*" or text.endswith(".*") else Name(parts)
