"""Whether any row of a part of a file may pass a condition, going by what the file says of its columns."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from firesteel.sql.builtins.comparison import MIRRORED
from firesteel.sql.logical.expressions import Attribute, Call, Expr, Literal, is_call
from firesteel.sql.types import IntegralType


class Statistics(NamedTuple):
    """Bounds, in stored form but with text as bytes, on the values that are neither null nor NaN; None if unknown."""

    least: Any = None
    greatest: Any = None
    may_have_nulls: bool = True
    may_have_values: bool = True


def may_pass(condition: Expr, statistics_of: Callable[[Attribute], Statistics]) -> bool:
    if not isinstance(condition, Call) or not condition.args:
        return True
    name, args = condition.name, condition.args
    if name in ("and", "or"):
        return (all if name == "and" else any)(may_pass(arg, statistics_of) for arg in args)
    if name in MIRRORED and isinstance(args[0], Literal):
        name, args = MIRRORED[name], args[::-1]
    if (column := _column_in(args[0])) is None:
        return True
    if name in ("isnull", "isnotnull"):
        known = statistics_of(column)
        return known.may_have_nulls if name == "isnull" else known.may_have_values
    if name == "in":
        known = statistics_of(column)
        return any(_may_compare(known, "=", value) for value in condition.detail.values)
    if name in MIRRORED and isinstance(args[1], Literal):
        return _may_compare(statistics_of(column), name, args[1].value)
    return True


def _column_in(expr: Expr) -> Attribute | None:
    """Sees through a cast that changes no stored value."""
    if is_call(expr, "cast") and isinstance(expr.type, IntegralType):
        own = expr.args[0].type
        expr = expr.args[0] if isinstance(own, IntegralType) and own.bits <= expr.type.bits else expr
    return expr if isinstance(expr, Attribute) else None


def _may_compare(known: Statistics, symbol: str, value: Any) -> bool:
    if value is None or not known.may_have_values:
        return False
    least, greatest = known.least, known.greatest
    # NaN is greater than any number, and the bounds don't tell whether there is one.
    if least is None or (isinstance(value, float) and (value != value or symbol[0] == ">")):
        return True
    value = value.encode() if isinstance(value, str) else value
    outcomes = {"<": least < value, "<=": least <= value, ">": greatest > value, ">=": greatest >= value}
    return bool(outcomes.get(symbol, least <= value <= greatest))
