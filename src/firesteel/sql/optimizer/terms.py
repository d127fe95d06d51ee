"""Taking conditions apart."""

from __future__ import annotations

from collections.abc import Set
from typing import NamedTuple

from firesteel.sql.logical.expressions import Attribute, Call, Expr, Literal, is_call
from firesteel.sql.logical.plans import Join
from firesteel.sql.runtime.batch import calls_user
from firesteel.sql.types import DOUBLE, DecimalType, IntegralType, NumericType

_NEVER_FAIL = {"=", "<", "<=", ">", ">=", "<=>", "in", "and", "or", "not", "isnull", "isnotnull", "when", "coalesce"}
_NEVER_FAIL |= {"field", "like", "contains", "startswith", "endswith", "substring", "year", "month", "upper", "lower"}


class Equality(NamedTuple):
    """Of a value from a join's left input and one from its right."""

    sides: tuple[Expr, Expr]
    matches_nulls: bool


def as_equality(term: Expr, left: Set[Attribute], right: Set[Attribute]) -> Equality | None:
    if is_call(term, "=", "<=>") and term.is_deterministic:
        for one, other in (term.args, term.args[::-1]):
            if one.references and other.references and one.references <= left and other.references <= right:
                return Equality((one, other), is_call(term, "<=>"))
    return None


def as_bound(term: Expr, lower: Set[Attribute], upper: Set[Attribute]) -> tuple[Expr, Expr] | None:
    """A value of the `lower` columns and one of the `upper`, if the term fails where the first is the greater."""
    if is_call(term, "<", "<=", ">", ">=") and not calls_user(term):
        low, high = term.args if is_call(term, "<", "<=") else term.args[::-1]
        if low.references and high.references and low.references <= lower and high.references <= upper:
            return low, high
    return None


def split_join(plan: Join) -> tuple[list[Equality], list[Expr]]:
    """The conditions that can serve as keys, and the others."""
    left, right = (child.columns for child in plan.children)
    found = [(term, as_equality(term, left, right)) for term in plan.conditions]
    return [key for _, key in found if key], [term for term, key in found if not key]


def cannot_fail(expr: Expr) -> bool:
    """Whether it is safe to compute for rows that the query as written would have dropped first."""
    return all(
        isinstance(part, Attribute | Literal) or is_call(part, *_NEVER_FAIL) or _widens(part) for part in expr.walk()
    )


def _widens(expr: Expr) -> bool:
    if not is_call(expr, "cast"):
        return False
    source, target = expr.args[0].type, expr.type
    if isinstance(source, DecimalType) and isinstance(target, DecimalType):
        return target.scale >= source.scale and target.precision - target.scale >= source.precision - source.scale
    if isinstance(source, IntegralType) and isinstance(target, IntegralType):
        return target.bits >= source.bits
    return isinstance(source, NumericType) and target == DOUBLE


def is_null_without(expr: Expr, columns: Set[Attribute]) -> bool:
    """Whether it is null whenever all of these columns are."""
    if isinstance(expr, Attribute):
        return expr in columns
    is_strict = isinstance(expr, Call) and (expr.convention == "strict" or expr.name == "in")
    return is_strict and any(is_null_without(arg, columns) for arg in expr.args)


def rejects_nulls(term: Expr, columns: Set[Attribute]) -> bool:
    """Whether a row in which all of these columns are null must fail the condition."""
    if is_call(term, "and", "or"):
        return (any if is_call(term, "and") else all)(rejects_nulls(arg, columns) for arg in term.args)
    return is_null_without(term.args[0] if is_call(term, "isnotnull") else term, columns)
