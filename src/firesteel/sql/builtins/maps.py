"""Maps, which are held as arrays of entries whose keys are distinct and not null."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from firesteel.columns import Column, SeqColumn, StructColumn
from firesteel.errors import AnalysisException, SparkRuntimeException
from firesteel.sql.builtins.access import fields_at, struct_of
from firesteel.sql.builtins.array_values import equality_of, first_places
from firesteel.sql.builtins.arrays import array_of, zipped
from firesteel.sql.builtins.casting import converted
from firesteel.sql.builtins.coercion import Mismatch, coerced, common_type, expect, refuse, unified
from firesteel.sql.builtins.lambdas import (
    Untyped,
    applied,
    element_type,
    higher_order,
    holds_nulls,
    lambda_of,
    transform,
    typed,
    with_entries_changed,
)
from firesteel.sql.builtins.registry import apply, builtin, call
from firesteel.sql.logical.expressions import Expr, Lambda, literal
from firesteel.sql.runtime.adapters import takes_constants
from firesteel.sql.runtime.batch import Batch
from firesteel.sql.runtime.items import Items, at_positions, chained, lengths_of, null_mask, picked
from firesteel.sql.runtime.values import Constant, dense, field_of, full, spread, takes_as_is
from firesteel.sql.settings import setting
from firesteel.sql.types import INTEGER, STRING, ArrayType, DataType, MapType, StructType

_POLICY = "spark.sql.mapKeyDedupPolicy"
_COMMA, _COLON = literal(",", STRING), literal(":", STRING)


def _checked(entries: Expr, kind: MapType, nullable: bool | None = None) -> Expr:
    """Arrays of entries as maps."""
    if isinstance(kind.keyType, MapType):
        raise Mismatch("the key of a map can't be a map")
    last_wins = (setting(_POLICY) or "").upper() == "LAST_WIN"
    return call("map", partial(_as_maps, kind, last_wins), [entries], kind, nullable=nullable, detail=last_wins)


def _as_maps(kind: MapType, last_wins: bool, entries: SeqColumn) -> Column:
    items = Items(entries)
    if (nulls := items.nulls).any():
        rows = np.flatnonzero(items.count(nulls) == 0)
        return spread(_as_maps(kind, last_wins, entries.take(rows)), rows, entries.length)
    pairs = dense(items.values, kind._entry())
    keys, values = pairs.fields
    if null_mask(keys).any():
        raise SparkRuntimeException("[NULL_MAP_KEY] Cannot use null as map key.")
    own_keys = Items(items.replaced(keys))
    earliest = own_keys.find(own_keys, kind.keyType)
    if len(firsts := np.flatnonzero(earliest == np.arange(keys.length))) == keys.length:
        return items.replaced(pairs)
    lasts = np.zeros(keys.length, np.int64)
    np.maximum.at(lasts, earliest, np.arange(keys.length))
    lasts = lasts[firsts]
    if not last_wins:
        (key,) = keys.take(firsts[firsts != lasts][:1]).to_list()
        raise SparkRuntimeException(
            f"[DUPLICATED_MAP_KEY] Duplicate map key {key} was found. To keep the last, set {_POLICY} to LAST_WIN."
        )
    kept = StructColumn([keys.take(firsts), values.take(lasts)], len(firsts))
    return SeqColumn.of_offsets(kept, np.searchsorted(firsts, items.offsets))


@builtin("map_from_entries")
def _map_from_entries(entries: Expr) -> Expr:
    entry = element_type(entries)
    if not isinstance(entry, StructType) or len(entry) != 2:
        raise refuse(entries, "an array of pairs")
    nullable = entries.nullable or holds_nulls(entries)
    return _checked(entries, MapType(entry[0].dataType, entry[1].dataType, entry[1].nullable), nullable)


@builtin("map")
def _map(*args: Expr) -> Expr:
    if len(args) % 2:
        raise AnalysisException(f"[WRONG_NUM_ARGS] map takes keys and values in pairs, not {len(args)} arguments")
    return _map_from_arrays(array_of(*args[::2]), array_of(*args[1::2]))


@builtin("map_from_arrays")
def _map_from_arrays(keys: Expr, values: Expr) -> Expr:
    kind = MapType(element_type(keys), element_type(values), holds_nulls(values))
    return _checked(call("entries", _paired, [keys, values], ArrayType(kind._entry(), False)), kind)


def _paired(keys: SeqColumn, values: SeqColumn) -> Column:
    if (lengths_of(keys) != lengths_of(values)).any():
        raise SparkRuntimeException("The key array and value array of a map must have the same length.")
    return zipped(keys, values)


@builtin("map_concat")
def _map_concat(*maps: Expr) -> Expr:
    if not maps:
        return literal([], MapType(STRING, STRING))
    args = unified(maps)
    kind = expect(args[0], MapType, "maps")
    return _checked(call("entries_concat", chained, args, ArrayType(kind._entry(), False)), kind)


@builtin("str_to_map")
def _str_to_map(text: Expr, between: Expr = _COMMA, within: Expr = _COLON) -> Expr:
    def entry(pair: Expr) -> Expr:
        parts = apply("split", pair, within, literal(2, INTEGER))
        return struct_of([apply("get", parts, literal(at, INTEGER)) for at in range(2)], ["key", "value"])

    return _map_from_entries(transform(apply("split", text, between), lambda kind, _: lambda_of(entry, kind)))


@builtin("map_entries")
def map_entries(entries: Expr) -> Expr:
    return call("map_entries", takes_as_is, [entries], ArrayType(expect(entries, MapType, "a map")._entry(), False))


def _part(field: int, entries: Expr) -> Expr:
    parts = fields_at(map_entries(entries), field)
    return parts.but(type=ArrayType(element_type(parts)))


builtin("map_keys")(partial(_part, 0))
builtin("map_values")(partial(_part, 1))
builtin("transform_values")(partial(with_entries_changed, 1))


@builtin("transform_keys")
def _transform_keys(entries: Expr, function: Untyped) -> Expr:
    changed = with_entries_changed(0, entries, function)
    return _checked(changed, expect(changed, MapType, "a map"))


@builtin("map_contains_key")
def _map_contains_key(entries: Expr, key: Expr) -> Expr:
    return apply("array_contains", _part(0, entries), key)


def _with_keys_as(kind: DataType, entries: Expr) -> Expr:
    old = expect(entries, MapType, "a map")
    return converted(entries, MapType(kind, old.valueType, old.valueContainsNull))


@builtin("map_value")
def _map_value(entries: Expr, key: Expr) -> Expr:
    kind = expect(entries, MapType, "a map")
    key = coerced(key, kind.keyType if STRING in (kind.keyType, key.type) else common_type([kind.keyType, key.type]))
    kernel = takes_constants(partial(_looked_up, equality_of(key.type)))
    return call("map_value", kernel, [_with_keys_as(key.type, entries), key], kind.valueType, nullable=True)


def _looked_up(equals: Lambda, maps: Column, wanted: Column) -> Column:
    own: Any = maps.one if isinstance(maps, Constant) else maps
    keys, values = (own.with_children([field_of(own.items, field)]) for field in range(2))
    if own is not maps:
        keys, values = Constant(keys, maps.length), full(Constant(values, maps.length))
    return at_positions(values, first_places(equals, keys, wanted))


@builtin("map_zip_with")
def _map_zip_with(left: Expr, right: Expr, function: Untyped) -> Expr:
    kinds = [expect(side, MapType, "a map") for side in (left, right)]
    key = common_type([kind.keyType for kind in kinds])
    made = typed(function, key, *[kind.valueType for kind in kinds])
    maps = [_with_keys_as(key, side) for side in (left, right)]
    return higher_order("map_zip_with", partial(_merged, key), maps, [made], MapType(key, made.type, made.nullable))


def _merged(kind: DataType, batch: Batch, left: SeqColumn, right: SeqColumn, function: Lambda) -> Column:
    sides = Items(left), Items(right)
    keys = [side.replaced(field_of(side.values, 0)) for side in sides]
    union = Items(Items(chained(*keys)).distinct(kind)) if batch.length else sides[0]
    values = []
    for side, own in zip(sides, keys, strict=True):
        rows = Items(own).find(union, kind)
        values.append(picked(field_of(side.values, 1), rows, rows < 0))
    results = applied(function, batch, union.owners, union.values, *values)
    return union.replaced(StructColumn([union.values, results], results.length))
