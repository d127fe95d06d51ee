"""Hashes, checksums and digests, with the values that Spark gives."""

from __future__ import annotations

import hashlib
import hmac
import zlib
from functools import partial

import numpy as np

from firesteel._ext import hashes
from firesteel.columns import Column, SeqColumn, TextColumn
from firesteel.columns.column import Array
from firesteel.errors import AnalysisException, SparkRuntimeException
from firesteel.sql.builtins.coercion import coerced
from firesteel.sql.builtins.registry import apply, builtin, call, scalar
from firesteel.sql.logical.expressions import Expr, literal
from firesteel.sql.runtime.adapters import OnRows
from firesteel.sql.runtime.text import OnText, cells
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
    STRING,
    ArrayType,
    DataType,
    DecimalType,
    MapType,
    StructType,
    YearMonthIntervalType,
)

_SEED = 42
_HMAC_DIGESTS = ("md5", "sha1", "sha224", "sha256", "sha384", "sha512")
_SHA256 = literal("SHA-256", STRING)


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
        mix(algorithm, states, np.repeat(owners, np.diff(offsets)), items, kind.elementType)
    elif isinstance(kind, StructType):
        # All the fields of a row's first struct come before those of its second.
        turns = np.arange(len(owners)) - np.searchsorted(owners, owners)
        for structs in np.split(np.argsort(turns, kind="stable"), np.cumsum(np.bincount(turns))[:-1]):
            for part, field in zip(values.fields, kind, strict=True):
                mix(algorithm, states, owners[structs], part.take(structs), field.dataType)
    elif isinstance(values, TextColumn):
        hashes.mix_texts(algorithm, states, owners, cells(values))
    elif isinstance(kind, DecimalType) and kind.precision > 18:
        octets = [n.to_bytes(max(n, ~n).bit_length() // 8 + 1, "big", signed=True) for n in values.to_list()]
        mix(algorithm, states, owners, of_values(octets, BINARY), BINARY)
    else:
        is_narrow = kind in (BOOLEAN, BYTE, SHORT, INTEGER, DATE, FLOAT) or isinstance(kind, YearMonthIntervalType)
        hashes.mix_integers(algorithm, states, owners, _bits(numbers(values), kind), 4 if is_narrow else 8)


def _bits(values: Array, kind: DataType) -> Array:
    if kind in (FLOAT, DOUBLE):
        values = np.where(np.isnan(values), np.nan, values + 0.0)
        values = values.astype(np.float32).view(np.int32) if kind == FLOAT else values.view(np.int64)
    return np.ascontiguousarray(values, np.int64)


def _digests(algorithm: str, values: Column) -> Column:
    digest = getattr(hashlib, algorithm)
    return of_values([digest(value, usedforsecurity=False).hexdigest() for value in values.to_list()], STRING)


scalar("sha1 sha", [BINARY], STRING, partial(_digests, "sha1"))
scalar("crc32", [BINARY], LONG, OnRows(zlib.crc32))


@builtin("md5")
def _md5(value: Expr) -> Expr:
    digest = call("md5", OnText(hashes.md5), [coerced(value, BINARY)], BINARY)
    return apply("lower", apply("hex", digest))


@builtin("sha2")
def _sha2(value: Expr, bits: Expr) -> Expr:
    """Null for any other number of bits."""
    value, bits, branches = coerced(value, BINARY), coerced(bits, INTEGER), []
    for size, algorithm in {256: "sha256", 0: "sha256", 224: "sha224", 384: "sha384", 512: "sha512"}.items():
        digest = call(algorithm, partial(_digests, algorithm), [value], STRING)
        branches += [apply("=", bits, literal(size, INTEGER)), digest]
    return apply("when", *branches)


@builtin("hmac")
def _hmac(key: Expr, message: Expr, algorithm: Expr = _SHA256) -> Expr:
    args = [coerced(key, BINARY), coerced(message, BINARY), coerced(algorithm, STRING)]
    return call("hmac", OnRows(_authenticated), args, BINARY)


def _authenticated(key: bytes, message: bytes, algorithm: str) -> bytes:
    if (digest := algorithm.lower().replace("-", "")) not in _HMAC_DIGESTS:
        known = ", ".join(_HMAC_DIGESTS)
        raise SparkRuntimeException(f"[INVALID_PARAMETER_VALUE.HMAC_ALGORITHM] {algorithm!r} is none of {known}")
    if not key:
        raise SparkRuntimeException("[INVALID_PARAMETER_VALUE.HMAC_CRYPTO_ERROR] The key is empty")
    return hmac.digest(key, message, digest)
