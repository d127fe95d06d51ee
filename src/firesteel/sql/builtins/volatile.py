"""Functions of where a row is rather than of what it holds, and those that tell of the query or stop it."""

from __future__ import annotations

import secrets
import string
from collections.abc import Callable
from functools import partial
from itertools import count
from typing import Any

import numpy as np

from firesteel._ext import hashes, xorshift
from firesteel.columns import PADDING, STR, Column, TextColumn
from firesteel.columns.column import Array
from firesteel.errors import AnalysisException, SparkRuntimeException
from firesteel.rdd.context_base import ContextBase
from firesteel.sql.builtins.casting import cast
from firesteel.sql.builtins.coercion import coerced, common_type, expect, numeric
from firesteel.sql.builtins.registry import apply, builtin, call, constant
from firesteel.sql.logical.expressions import Expr, literal
from firesteel.sql.runtime.batch import Batch
from firesteel.sql.runtime.values import of_numbers
from firesteel.sql.types import BOOLEAN, DOUBLE, FLOAT, INTEGER, LONG, NULL, STRING, DataType, IntegralType, NullType

_uses = count()
_ARRAY_SEED = 0x3C074A61
_ALPHABET = np.frombuffer((string.digits + string.ascii_letters).encode(), np.uint8)


def _stateful(name: str, kernel: Callable[[int, Batch], Column], kind: DataType) -> Expr:
    """Each use has a key of its own in the task's state, so that it goes on from one batch to the next."""
    key = next(_uses)
    return call(name, partial(kernel, key), [], kind, "lazy", nullable=False, detail=key, is_volatile=True)


def _murmur(word: int, seed: int) -> int:
    state = np.array([seed])
    hashes.mix_integers(hashes.Algorithm.MURMUR3, state, np.arange(1), np.array([word]), 8)
    return int(state[0]) % 2**32


def _xorshift_for(seed: int) -> xorshift.Generator:
    """Seeded as Spark's XORShiftRandom is."""
    word = int.from_bytes((seed % 2**64).to_bytes(8, "big"), "little", signed=True)
    low = _murmur(word, _ARRAY_SEED)
    return xorshift.Generator(_murmur(word, low) << 32 | low)


def _generator(start: Callable[[int], Any], seed: int, key: int, batch: Batch) -> Any:
    state = batch.task.state
    if ("rand", key) not in state:
        state["rand", key] = start(seed + batch.task.partition)
    return state["rand", key]


def _draw(method: str, seed: int, key: int, batch: Batch) -> Column:
    return of_numbers(getattr(_generator(_xorshift_for, seed, key, batch), method)(batch.length))


def _seed_of(name: str, seed: Expr | None) -> int:
    if seed is None:
        return secrets.randbits(63)
    expect(seed, IntegralType | NullType, "a whole number as its seed")
    return constant(seed, f"The seed of {name}") or 0


def _random(name: str, method: str, seed: Expr | None = None) -> Expr:
    return _stateful(name, partial(_draw, method, _seed_of(name, seed)), DOUBLE)


builtin("rand", "random")(partial(_random, "rand", "uniform"))
builtin("randn")(partial(_random, "randn", "normal"))


@builtin("uniform")
def _uniform(low: Expr, high: Expr, seed: Expr | None = None) -> Expr:
    kinds = [numeric(bound).type for bound in (low, high)]
    kind = FLOAT if FLOAT in kinds and DOUBLE not in kinds else common_type(kinds)
    low, high = (literal(constant(cast(bound, DOUBLE), "A bound of uniform"), DOUBLE) for bound in (low, high))
    value = apply("+", low, apply("*", apply("-", high, low), _random("rand", "uniform", seed)))
    return cast(value, kind).but(nullable=low.nullable or high.nullable)


def _rows_as_text(characters: Array) -> Column:
    data = np.append(characters, np.zeros(PADDING, np.uint8))
    return TextColumn.of_offsets(STR, data, np.arange(len(characters) + 1) * characters.shape[1])


def _draw_strings(size: int, seed: int, key: int, batch: Batch) -> Column:
    draws = _generator(_xorshift_for, seed, key, batch).integers(batch.length * size)
    return _rows_as_text(_ALPHABET[abs(np.fmod(draws, len(_ALPHABET)))].reshape(batch.length, size))


@builtin("randstr")
def _randstr(length: Expr, seed: Expr | None = None) -> Expr:
    if (size := constant(coerced(length, INTEGER), "The length of randstr") or 0) < 0:
        raise AnalysisException(f"[DATATYPE_MISMATCH.VALUE_OUT_OF_RANGE] randstr can't make {size} characters")
    return _stateful("randstr", partial(_draw_strings, size, _seed_of("randstr", seed)), STRING)


def _twister_for(seed: int) -> np.random.RandomState:
    return np.random.RandomState(divmod(seed % 2**64, 2**32))


def _draw_uuids(seed: int, key: int, batch: Batch) -> Column:
    words = _generator(_twister_for, seed, key, batch).randint(2**32, size=(batch.length, 4), dtype=np.uint32)
    octets = words.astype(">u4").view(np.uint8)
    digits = np.stack([octets >> 4, octets & 15], axis=2).reshape(batch.length, 32)
    digits[:, 12], digits[:, 16] = 4, digits[:, 16] & 3 | 8  # the version and the variant
    return _rows_as_text(np.insert(_ALPHABET[digits], [8, 12, 16, 20], ord("-"), axis=1))


@builtin("uuid", shown="uuid()")
def _uuid(seed: Expr | None = None) -> Expr:
    return _stateful("uuid", partial(_draw_uuids, _seed_of("uuid", seed)), STRING)


def _next_ids(key: int, batch: Batch) -> Column:
    first = batch.task.state.get(("id", key), batch.task.partition << 33)
    batch.task.state["id", key] = first + batch.length
    return of_numbers(np.arange(first, first + batch.length))


@builtin("monotonically_increasing_id")
def _increasing_id() -> Expr:
    return _stateful("monotonically_increasing_id", _next_ids, LONG)


@builtin("spark_partition_id", shown="SPARK_PARTITION_ID()")
def _partition_id() -> Expr:
    return _stateful(
        "spark_partition_id", lambda _, batch: of_numbers(np.full(batch.length, batch.task.partition)), INTEGER
    )


@builtin("input_file_name")
def _input_file_name() -> Expr:
    """The optimizer puts a column in its place, if the rows come from files."""
    return _stateful("input_file_name", lambda _, batch: batch.values(literal("", STRING)), STRING)


@builtin("typeof")
def _typeof(value: Expr) -> Expr:
    return literal(value.type.simpleString(), STRING)


@builtin("version")
def _version() -> Expr:
    return literal(getattr(ContextBase._active_spark_context, "version", None), STRING)


@builtin("raise_error", shown="raise_error(USER_RAISED_EXCEPTION, map(errorMessage, {}))")
def _raise_error(message: Expr) -> Expr:
    return call("raise_error", _raise, [coerced(message, STRING)], NULL, "nulls", nullable=True)


def _raise(messages: Column) -> Column:
    raise SparkRuntimeException(f"[USER_RAISED_EXCEPTION] {messages.slice(0, 1).to_list()[0]}")


def _assertion_shown(test: str, message: str | None = None) -> str:
    return f"assert_true({test}, {f'{test!r} is not true!' if message is None else message})"


@builtin("assert_true", shown=_assertion_shown)
def _assert_true(test: Expr, message: Expr | None = None) -> Expr:
    failure = _raise_error(message or literal(f"'{test}' is not true!", STRING))
    return apply("when", coerced(test, BOOLEAN), literal(None, NULL), failure)
