"""Literals: from Python's values, and as they appear in a column's name."""

from __future__ import annotations

from decimal import Decimal
from typing import Any

import numpy as np

from firesteel.errors import PySparkTypeError, PySparkValueError
from firesteel.sql import types
from firesteel.sql.logical.expressions import Expr, Literal, literal
from firesteel.sql.runtime.casts import TIMES, suffix_of
from firesteel.sql.runtime.printing import printed
from firesteel.sql.runtime.storing import storer_for
from firesteel.sql.runtime.values import of_values
from firesteel.sql.runtime.zones import session_zone
from firesteel.sql.tables.inference import type_of
from firesteel.sql.types import INTEGER, TIMESTAMP, ArrayType, DataType, DecimalType

_NUMPY_TYPES: dict[str, DataType] = {
    "b1": types.BOOLEAN,
    "i1": types.BYTE,
    "i2": types.SHORT,
    "i4": types.INTEGER,
    "i8": types.LONG,
    "f4": types.FLOAT,
    "f8": types.DOUBLE,
}


def literal_of(value: Any) -> Literal:
    """A whole number is an int if it fits one, and a decimal has just its own digits."""
    if isinstance(value, np.ndarray) and value.ndim:
        return _of_array(value)
    if isinstance(value, np.generic | np.ndarray):
        plain = (value.astype("M8[us]") if value.dtype.kind == "M" else value).item()
        kind = _NUMPY_TYPES.get(value.dtype.str[1:])
        return literal_of(plain) if kind is None else literal(plain, kind)
    kind = type_of(value)
    if isinstance(value, int) and not isinstance(value, bool) and -(2**31) <= value < 2**31:
        kind = INTEGER
    elif isinstance(value, Decimal):
        if not value.is_finite():
            raise PySparkValueError(f"A decimal in SQL can't be {value}; use a float")
        _, digits, exponent = value.as_tuple()
        scale = max(0, -int(exponent))
        kind = DecimalType(max(len(digits) + max(0, int(exponent)), scale), scale)
    return literal(None if value is None else storer_for(kind)(value), kind)


def _of_array(values: np.ndarray[Any, Any]) -> Literal:
    kind = types.STRING if values.dtype.kind == "U" else _NUMPY_TYPES.get(values.dtype.str[1:])
    if kind is None or values.ndim > 1:
        raise PySparkTypeError(
            f"[UNSUPPORTED_NUMPY_ARRAY_SCALAR] A {values.ndim}-dimensional array of {values.dtype} can't be a literal"
        )
    return literal(values.tolist(), ArrayType(kind))


def shown(expr: Expr) -> str:
    if not isinstance(expr, Literal):
        return repr(expr)
    value, kind = expr.value, expr.type
    if value is None or isinstance(value, str):
        return "NULL" if value is None else value
    if isinstance(value, bytes):
        return f"X'{value.hex().upper()}'"
    if isinstance(kind, ArrayType):
        items = [f"'{item}'" if isinstance(item, str) else _in_array(item, kind.elementType) for item in value]
        return f"ARRAY({', '.join(items)})"
    text: str = printed(of_values([value], kind), kind, session_zone() if kind == TIMESTAMP else "UTC").to_list()[0]
    return f"{kind._sql()} '{text}'" if kind in TIMES else text


def _in_array(value: Any, kind: DataType) -> str:
    return shown(literal(value, kind)) + ("" if value is None else suffix_of(kind))
