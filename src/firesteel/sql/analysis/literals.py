"""Literals: from Python's values, and as they appear in a column's name."""

from __future__ import annotations

from decimal import Decimal
from typing import Any

from firesteel.sql.logical.expressions import Expr, Literal, literal
from firesteel.sql.runtime.python import loader_for, storer_for
from firesteel.sql.tables.inference import type_of
from firesteel.sql.types import DATE, INTEGER, TIMESTAMP, TIMESTAMP_NTZ, DecimalType


def literal_of(value: Any) -> Literal:
    """A whole number is an int if it fits one, and a decimal has just its own digits."""
    kind = type_of(value)
    if type(value) is int and -(2**31) <= value < 2**31:
        kind = INTEGER
    elif isinstance(value, Decimal):
        _, digits, exponent = value.as_tuple()
        scale = max(0, -int(exponent))
        kind = DecimalType(max(len(digits) + max(0, int(exponent)), scale), scale)
    return literal(None if value is None else storer_for(kind)(value), kind)


def shown(expr: Expr) -> str:
    if not isinstance(expr, Literal):
        return repr(expr)
    if expr.value is None or isinstance(expr.value, bool):
        return "NULL" if expr.value is None else str(expr.value).lower()
    if isinstance(expr.value, bytes):
        return f"X'{expr.value.hex().upper()}'"
    value = loader_for(expr.type)(expr.value)
    return f"{expr.type._sql()} '{value}'" if expr.type in (DATE, TIMESTAMP, TIMESTAMP_NTZ) else str(value)
