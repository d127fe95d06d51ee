"""CAST and TRY_CAST."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from firesteel.columns.column import Array
from firesteel.errors import AnalysisException, ArithmeticException
from firesteel.sql.builtins.registry import call
from firesteel.sql.logical.expressions import Expr, Literal, literal
from firesteel.sql.runtime import integers
from firesteel.sql.runtime.adapters import OnNumbers
from firesteel.sql.runtime.values import takes_as_is
from firesteel.sql.types import FLOAT, NULL, DataType, DecimalType, IntegralType, NumericType


def cast(value: Expr, target: DataType, is_try: bool = False) -> Expr:
    source = value.type
    if source == target:
        return value
    if isinstance(value, Literal) and value.value is None:
        return literal(None, target)
    if source == NULL or source._as_nullable() == target._as_nullable():
        return call("cast", takes_as_is, [value], target, "nulls")
    if isinstance(source, NumericType) and isinstance(target, NumericType):
        kernel = OnNumbers(partial(_number_to_number, source, target, is_try))
        return call("try_cast" if is_try else "cast", kernel, [value], target, nullable=value.nullable or is_try)
    raise AnalysisException(f"[DATATYPE_MISMATCH] Cannot cast {source._sql()} to {target._sql()}")


def _number_to_number(source: Any, target: Any, is_try: bool, values: Array) -> Any:
    scale, new_scale = getattr(source, "scale", 0), getattr(target, "scale", 0)
    if not isinstance(target, IntegralType | DecimalType):
        reals = (values / 10**scale if scale else values).astype(np.float64)
        return reals.astype(np.float32) if target == FLOAT else reals
    if values.dtype == np.float64:
        raise AnalysisException("Casts from floats are not written yet")
    if isinstance(target, IntegralType) and scale:
        values = np.sign(values) * (abs(values) // integers.one(10**scale))
    else:
        values = integers.rescaled(values, scale, new_scale)
    if (outside := integers.out_of_range(values, target)) is None:
        return values
    if not is_try:
        raise ArithmeticException(f"[CAST_OVERFLOW] A {source._sql()} doesn't fit in {target._sql()}; see try_cast")
    return np.where(outside, 0, values), outside
