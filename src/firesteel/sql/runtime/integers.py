"""Exact arithmetic on arrays of integers: in 64 bits while the results fit, then in 128, and else as Python's ints."""

from __future__ import annotations

import operator
from contextlib import suppress

import numpy as np

from firesteel._ext import vectors, wide
from firesteel.columns.column import Array
from firesteel.sql.runtime.wide import items_of, of_items
from firesteel.sql.types import DataType, DecimalType

_OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul}


def exactly(symbol: str, left: Array, right: Array) -> Array:
    result: Array | None = None
    if left.dtype != object and right.dtype != object:
        result = vectors.exactly(symbol, np.ascontiguousarray(left), np.ascontiguousarray(right))
    try:
        result = of_items(wide.exactly(symbol, items_of(left), items_of(right))) if result is None else result
    except OverflowError:
        result = _OPERATORS[symbol](left.astype(object), right.astype(object))
    return result


def one(value: int) -> Array:
    return np.array([value], np.int64 if abs(value) < 2**63 else object)


def divided(dividend: Array, divisor: Array, factor: Array | None = None) -> Array:
    """`dividend * factor / divisor`, rounded with halves away from zero. No divisor may be zero."""
    factor = one(1) if factor is None else factor
    with suppress(OverflowError):
        result: Array = of_items(wide.fractions(items_of(dividend), items_of(factor), items_of(divisor)))
        return result
    top, bottom = dividend.astype(object) * factor.astype(object), divisor.astype(object)
    quotient = (2 * abs(top) + abs(bottom)) // (2 * abs(bottom))
    return np.where((top < 0) != (bottom < 0), -quotient, quotient)


def rescaled(values: Array, scale: int, new_scale: int) -> Array:
    if new_scale == scale:
        return values
    factor = one(10 ** abs(new_scale - scale))
    return exactly("*", values, factor) if new_scale > scale else divided(values, factor)


def wrapped(values: Array, kind: DataType) -> Array:
    """Only as many of the low bits as an integer type has."""
    if values.dtype == object:
        values = (values & one(2**64 - 1)).astype(np.uint64)
    return values.astype(f"i{getattr(kind, 'bits', 64) // 8}", copy=False).astype(np.int64, copy=False)


def out_of_range(values: Array, kind: DataType) -> Array | None:
    """Where values don't fit an integer type or a decimal's digits; None if all do."""
    limit = 10**kind.precision if isinstance(kind, DecimalType) else 2 ** (getattr(kind, "bits", 64) - 1)
    least = 1 - limit if isinstance(kind, DecimalType) else -limit
    if (values.dtype != object and limit >= 2**63) or (least <= values.min() and values.max() < limit):
        return None
    outside: Array = (values < least) | (values >= limit)
    return outside.astype(bool)
