"""`hash` and `xxhash64`, with the values that Spark gives."""

from __future__ import annotations

from functools import partial

import numpy as np

from firesteel._ext import hashes
from firesteel.columns import BYTES, PADDING, Column, SeqColumn, TextColumn
from firesteel.columns.column import Array
from firesteel.errors import AnalysisException
from firesteel.sql.builtins.registry import builtin, call
from firesteel.sql.logical.expressions import Expr
from firesteel.sql.runtime.items import owners_in
from firesteel.sql.runtime.text import cells
from firesteel.sql.runtime.values import numbers, of_numbers, of_values, present
from firesteel.sql.types import (
    BINARY,
    BOOLEAN,
    BYTE,
    DATE,
    DOUBLE,
    FLOAT,
    INTEGER,
    LONG,
    SHORT,
    ArrayType,
    DataType,
    DecimalType,
    MapType,
    StructType,
    YearMonthIntervalType,
)

_SEED = 42


def _hash(name: str, algorithm: int, result: DataType, first: Expr, *others: Expr) -> Expr:
    kinds = [arg.type for arg in (first, *others)]
    if any(map(_has_map, kinds)):
        raise AnalysisException(f"[DATATYPE_MISMATCH.HASH_MAP_TYPE] {name} takes no map, as its order means nothing")
    return call(name, partial(_hashes, algorithm, kinds), [first, *others], result, "nulls", nullable=False)


builtin("hash")(partial(_hash, "hash", int(hashes.Algorithm.MURMUR3), INTEGER))
builtin("xxhash64")(partial(_hash, "xxhash64", int(hashes.Algorithm.XXHASH64), LONG))


def _has_map(kind: DataType) -> bool:
    if isinstance(kind, StructType):
        return any(_has_map(field.dataType) for field in kind)
    return _has_map(kind.elementType) if isinstance(kind, ArrayType) else isinstance(kind, MapType)


def _hashes(algorithm: int, kinds: list[DataType], *columns: Column) -> Column:
    states, rows = np.full(columns[0].length, _SEED), np.arange(columns[0].length)
    for column, kind in zip(columns, kinds, strict=True):
        mix(algorithm, states, rows, column, kind)
    return of_numbers(states)


def mix(algorithm: int, states: Array, owners: Array, column: Column, kind: DataType) -> None:
    """Mixes each value that isn't null into the state of the row that owns it. `owners` never descend."""
    rows, values = present(column, kind)
    if not len(owners := owners if rows is None else owners[rows]):
        return
    if isinstance(kind, ArrayType):
        assert isinstance(values, SeqColumn)
        items, offsets = values.flatten()
        mix(algorithm, states, owners[owners_in(np.diff(offsets))], items, kind.elementType)
    elif isinstance(kind, StructType):
        # All the fields of a row's first struct come before those of its second.
        is_followed = np.append(owners[1:] == owners[:-1], False)
        structs = np.flatnonzero(~np.roll(is_followed, 1))
        while len(structs):
            for part, field in zip(values.fields, kind, strict=True):
                mix(algorithm, states, owners[structs], part.take(structs), field.dataType)
            structs = structs[is_followed[structs]] + 1
    elif isinstance(values, TextColumn):
        hashes.mix_texts(algorithm, states, owners, cells(values))
    elif isinstance(kind, DecimalType) and kind.precision > 18:
        mix(algorithm, states, owners, _shortest_bytes(numbers(values)), BINARY)
    else:
        is_narrow = kind in (BOOLEAN, BYTE, SHORT, INTEGER, DATE, FLOAT) or isinstance(kind, YearMonthIntervalType)
        hashes.mix_integers(algorithm, states, owners, _bits(numbers(values), kind), 4 if is_narrow else 8)


def _bits(values: Array, kind: DataType) -> Array:
    if kind in (FLOAT, DOUBLE):
        values = np.where(np.isnan(values), np.nan, values + 0.0)
        values = values.astype(np.float32).view(np.int32) if kind == FLOAT else values.view(np.int64)
    return np.ascontiguousarray(values, np.int64)


def _shortest_bytes(values: Array) -> Column:
    """As Java's BigInteger gives them: big-endian, with just enough for the sign."""
    if values.dtype == object:
        return of_values([n.to_bytes(max(n, ~n).bit_length() // 8 + 1, "big", signed=True) for n in values], BINARY)
    sizes = np.searchsorted(1 << np.arange(7, 63, 8), values ^ values >> 63, "right") + 1
    ends = np.arange(1, len(values) + 1) * 8
    return TextColumn(BYTES, np.pad(values.astype(">i8").view(np.uint8), (0, PADDING)), ends - sizes, ends)
