"""Counting distinct values in a fixed number of bytes: HyperLogLog, and bitmaps."""

from __future__ import annotations

import math
from functools import partial

import numpy as np

from firesteel.columns import Column, NumberColumn, TextColumn
from firesteel.columns.column import Array
from firesteel.errors import ArrayIndexOutOfBoundsException
from firesteel.operators.keys import paired
from firesteel.sql.builtins.aggregates import finished
from firesteel.sql.builtins.coercion import Mismatch, coerced
from firesteel.sql.builtins.registry import apply, builtin, call, constant, reduce, scalar
from firesteel.sql.logical.expressions import Expr, Reducer
from firesteel.sql.runtime.adapters import OnNumbers
from firesteel.sql.runtime.summaries import Registers, as_table
from firesteel.sql.runtime.values import of_numbers
from firesteel.sql.types import BINARY, DOUBLE, LONG, StructField, StructType

_BYTE_AT = StructType([StructField("place", LONG, False), StructField("value", LONG, False)])
_BITMAP_BYTES = 4096
_BITMAP_BITS = 8 * _BITMAP_BYTES


def _registers(name: str, width: int, function: np.ufunc, value: Expr) -> Expr:
    return reduce(Reducer(name, partial(Registers, width, function), detail=width), [value], BINARY, nullable=False)


@builtin("approx_count_distinct", shown="approx_count_distinct({})")
def _approx_count_distinct(value: Expr, error: Expr | None = None) -> Expr:
    deviation = 0.05 if error is None else constant(coerced(error, DOUBLE), "The relative standard deviation")
    if deviation is None or not 0.001 <= deviation <= 0.39:
        raise Mismatch(f"the relative standard deviation must be between 0.001 and 0.39, not {deviation}")
    bits = math.ceil(2 * math.log2(1.106 / deviation))
    hashed = apply("when", apply("isnotnull", value), apply("xxhash64", value))
    observed = call("leading_zeros", partial(_observed, bits), [hashed], _BYTE_AT, detail=bits)
    state = _registers("hyperloglog", 1 << bits, np.maximum, observed)
    return finished("approx_count_distinct", partial(_estimates, 1 << bits), state, LONG, nullable=False)


def _observed(bits: int, hashes: NumberColumn) -> Column:
    """A hash's first bits choose a register, and it gets the place of the first 1 in the next 52."""
    unsigned = hashes.values.view(np.uint64)
    _, length = np.frexp((unsigned << bits >> 12).view(np.int64))
    return paired(of_numbers((unsigned >> 64 - bits).view(np.int64)), of_numbers(53 - length))


def _estimates(width: int, states: TextColumn) -> Column:
    table = as_table(states, width)
    sums = np.concatenate(
        [np.exp2(-part.astype(np.float64)).sum(1) for part in np.array_split(table, table.size // 2**20 + 1)]
    )
    raw, empty = 0.7213 / (1 + 1.079 / width) * width**2 / sums, (table == 0).sum(1)
    by_occupancy = width * np.log(width / np.maximum(empty, 1))
    return of_numbers(np.rint(np.where((empty > 0) & (raw <= 2.5 * width), by_occupancy, raw)).astype(np.int64))


def _bit_positions(values: Array) -> Array:
    return np.where(values > 0, values - 1, -values) % _BITMAP_BITS


def _bucket_numbers(values: Array) -> Array:
    return (values - 1) // _BITMAP_BITS + 1


def _bits_set(bitmaps: TextColumn) -> Column:
    packed = bitmaps.compact()
    # A row's sum runs up to the next row's start. The padding is there for the last row's end.
    sums = np.add.reduceat(np.bitwise_count(packed.data), np.append(packed.starts, packed.ends[-1]), dtype=np.int64)
    return of_numbers(sums[:-1] * (packed.ends > packed.starts))


scalar("bitmap_bit_position", [LONG], LONG, OnNumbers(_bit_positions))
scalar("bitmap_bucket_number", [LONG], LONG, OnNumbers(_bucket_numbers))
scalar("bitmap_count", [BINARY], LONG, _bits_set)


@builtin("bitmap_construct_agg")
def _bitmap_construct_agg(position: Expr) -> Expr:
    bit = call("bit_at", _as_bytes, [coerced(position, LONG)], _BYTE_AT)
    return _registers("bitmap_or", _BITMAP_BYTES, np.bitwise_or, bit)


def _as_bytes(positions: NumberColumn) -> Column:
    if positions.values.min() < 0 or positions.values.max() >= _BITMAP_BITS:
        raise ArrayIndexOutOfBoundsException(f"[INVALID_BITMAP_POSITION] A bitmap has bits 0 to {_BITMAP_BITS - 1}")
    return paired(of_numbers(positions.values >> 3), of_numbers(1 << (positions.values & 7)))


def _combined(name: str, function: np.ufunc, bitmap: Expr) -> Expr:
    return _registers(name, _BITMAP_BYTES, function, coerced(bitmap, BINARY))


builtin("bitmap_or_agg")(partial(_combined, "bitmap_or", np.bitwise_or))
builtin("bitmap_and_agg")(partial(_combined, "bitmap_and", np.bitwise_and))
