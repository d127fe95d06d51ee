"""Exact arithmetic on arrays of integers: in 64 bits while the results fit, and else on Python's ints."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from firesteel._ext import vectors
from firesteel.columns.column import Array
from firesteel.sql.types import DataType, DecimalType

_OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul}


def exactly(symbol: str, left: Array, right: Array) -> Array:
    result: Any = None
    if left.dtype != object and right.dtype != object:
        result = vectors.exactly(symbol, np.ascontiguousarray(left), np.ascontiguousarray(right))
    return _OPERATORS[symbol](left.astype(object), right.astype(object)) if result is None else result


def one(value: int) -> Array:
    return np.array([value], np.int64 if abs(value) < 2**63 else object)


def divided(dividend: Array, divisor: Array) -> Array:
    """Rounded, with halves away from zero. No divisor may be zero."""
    if any(side.dtype == object or side.min() == -(2**63) for side in (dividend, divisor)):
        dividend, divisor = dividend.astype(object), divisor.astype(object)
    top, bottom = abs(dividend), abs(divisor)
    bottom = bottom[0] if len(bottom) == 1 else bottom  # NumPy divides far faster by a scalar.
    quotient = top // bottom
    rest = top - quotient * bottom
    quotient = quotient + (rest >= bottom - rest).astype(quotient.dtype)
    return np.where((dividend < 0) != (divisor < 0), -quotient, quotient)


def rescaled(values: Array, scale: int, new_scale: int) -> Array:
    if new_scale == scale:
        return values
    factor = one(10 ** abs(new_scale - scale))
    return exactly("*", values, factor) if new_scale > scale else divided(values, factor)


def out_of_range(values: Array, kind: DataType) -> Array | None:
    """Where values don't fit an integer type or a decimal's digits; None if all do."""
    limit = 10**kind.precision if isinstance(kind, DecimalType) else 2 ** (getattr(kind, "bits", 64) - 1)
    least = 1 - limit if isinstance(kind, DecimalType) else -limit
    if (values.dtype != object and limit >= 2**63) or (least <= values.min() and values.max() < limit):
        return None
    outside: Array = (values < least) | (values >= limit)
    return outside.astype(bool)
