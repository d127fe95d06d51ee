"""Making arrays, and picking and moving their items by position."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np

from firesteel.columns import Column, NumberColumn, SeqColumn, StructColumn, concat
from firesteel.columns.column import Array
from firesteel.errors import ArrayIndexOutOfBoundsException, SparkRuntimeException
from firesteel.sql.builtins.casting import cast
from firesteel.sql.builtins.coercion import coerced, common_type, expect, refuse, unified
from firesteel.sql.builtins.lambdas import element_type, higher_order, holds_nulls, lambda_of, transform
from firesteel.sql.builtins.registry import apply, builtin, call, constant
from firesteel.sql.builtins.strings import joined
from firesteel.sql.logical.expressions import Expr, literal, order
from firesteel.sql.runtime.adapters import takes_constants
from firesteel.sql.runtime.batch import Batch
from firesteel.sql.runtime.items import (
    Items,
    allowed,
    at_positions,
    chained,
    flattened,
    lengths_of,
    of_columns,
    offsets_of,
    owners_in,
    picked,
    positions_in,
    side_by_side,
)
from firesteel.sql.runtime.values import filled, nulled, nulls_of, of_numbers
from firesteel.sql.settings import flag, is_ansi
from firesteel.sql.types import (
    DOUBLE,
    INTEGER,
    LONG,
    NULL,
    STRING,
    ArrayType,
    DataType,
    IntegralType,
    MapType,
    StructField,
    StructType,
)


def as_array(value: Expr) -> Expr:
    """A bare NULL is an array too."""
    if value.type == NULL:
        return cast(value, ArrayType(NULL))
    expect(value, ArrayType, "an array")
    return value


def with_item(array: Expr, item: Expr) -> tuple[Expr, Expr]:
    """Cast so that the item could be in the array."""
    kind = common_type([element_type(array := as_array(array)), item.type])
    if kind == STRING and not is_ansi() and {element_type(array), item.type} - {STRING, NULL}:
        raise refuse(item, "a value of the array's type")
    return cast(array, ArrayType(kind, holds_nulls(array))), cast(item, kind)


def _index(value: Expr) -> Expr:
    return value if isinstance(value.type, IntegralType) else coerced(value, INTEGER)


@builtin("array")
def array_of(*values: Expr) -> Expr:
    items = unified(values)
    kind = ArrayType(items[0].type if items else NULL, any(item.nullable for item in items))
    return call("array", _of_values, items, kind, "lazy", nullable=False)


def _of_values(batch: Batch, *values: Expr) -> Column:
    return of_columns([batch.values(value) for value in values], batch.length)


@builtin("size", "cardinality")
def _size(collection: Expr) -> Expr:
    if is_ansi() or not flag("spark.sql.legacy.sizeOfNull", True):
        return _size_or_null(collection)
    return apply("coalesce", _size_or_null(collection), literal(-1, INTEGER))


@builtin("array_size")
def _size_or_null(collection: Expr) -> Expr:
    return call("size", _sizes, [collection if isinstance(collection.type, MapType) else as_array(collection)], INTEGER)


def _sizes(arrays: SeqColumn) -> Column:
    return of_numbers(lengths_of(arrays))


def _item(name: str, is_one_based: bool, fault: str | None, collection: Expr, key: Expr) -> Expr:
    if isinstance(collection.type, MapType) and name != "get":
        return apply("map_value", collection, key)
    array = as_array(collection)
    fault = fault if is_ansi() else None
    nullable = not fault or array.nullable or key.nullable or holds_nulls(array)
    kernel = partial(_items_at, is_one_based, fault)
    return call(name, kernel, [array, _index(key)], element_type(array), nullable=nullable, detail=bool(fault))


def _items_at(is_one_based: bool, fault: str | None, arrays: SeqColumn, indices: NumberColumn) -> Column:
    lengths = lengths_of(arrays)
    positions = _from_one(indices.values, lengths) if is_one_based else indices.values
    if fault and (outside := (positions < 0) | (positions >= lengths)).any():
        row = outside.argmax()
        raise ArrayIndexOutOfBoundsException(fault.format(indices.values[row], lengths[row]))
    return at_positions(arrays, positions)


def _from_one(indices: Array, lengths: Array) -> Array:
    """As positions from 0. A negative index counts from the end."""
    if not indices.all():
        raise SparkRuntimeException("[INVALID_INDEX_OF_ZERO] The index 0 is invalid: the first is 1, and the last -1")
    return np.where(indices > 0, indices - 1, lengths + indices)


_OUTSIDE = "The index {} is out of bounds. The array has {} elements."
for _name, _is_one_based, _fault in [
    ("subscript", False, f"[INVALID_ARRAY_INDEX] {_OUTSIDE} Use get to have a null instead."),
    ("element_at", True, f"[INVALID_ARRAY_INDEX_IN_ELEMENT_AT] {_OUTSIDE} Use try_element_at to have a null instead."),
    ("get", False, None),
    ("try_element_at", True, None),
]:
    builtin(_name, shown="{}[{}]" if _name == "subscript" else None)(partial(_item, _name, _is_one_based, _fault))


@builtin("slice")
def _slice(array: Expr, start: Expr, length: Expr) -> Expr:
    array = as_array(array)
    return call("slice", _sliced, [array, coerced(start, INTEGER), coerced(length, INTEGER)], array.type)


def _sliced(arrays: SeqColumn, starts: NumberColumn, lengths: NumberColumn) -> Column:
    if lengths.values.min() < 0:
        raise SparkRuntimeException("[INVALID_PARAMETER_VALUE.LENGTH] The length of a slice can't be negative")
    positions = _from_one(starts.values, lengths_of(arrays))
    firsts = np.where(positions < 0, arrays.ends, np.minimum(arrays.starts + positions, arrays.ends))
    return SeqColumn(arrays.items, firsts, np.minimum(firsts + lengths.values, arrays.ends))


@builtin("array_concat")
def array_concat(*arrays: Expr) -> Expr:
    args = unified(list(map(as_array, arrays)))
    return call("array_concat", chained, args, args[0].type)


def _extended(is_at_end: bool, array: Expr, item: Expr) -> Expr:
    array, item = with_item(array, item)
    parts = [array, array_of(item)] if is_at_end else [array_of(item), array]
    return cast(array_concat(*parts), ArrayType(item.type))


builtin("array_append")(partial(_extended, True))
builtin("array_prepend")(partial(_extended, False))


@builtin("array_insert")
def _array_insert(array: Expr, index: Expr, item: Expr) -> Expr:
    array, item = with_item(array, item)
    return call("array_insert", _inserted, [array, coerced(index, INTEGER), array_of(item)], ArrayType(item.type))


def _inserted(arrays: SeqColumn, indices: NumberColumn, boxed: SeqColumn) -> Column:
    """An index past either end pads the array with nulls."""
    old, lengths = Items(arrays), allowed(np.maximum(lengths_of(arrays) + 1, abs(indices.values)))
    owners = owners_in(lengths)
    place = _from_one(indices.values, old.lengths + 1)[owners]
    position = positions_in(lengths) + np.minimum(place, 0)
    is_new, source = position == place, position - (position > place)
    is_padding = ~is_new & ((source < 0) | (source >= old.lengths[owners]))
    rows = np.where(is_new, old.values.length + owners, old.offsets[owners] + source)
    return SeqColumn.of_offsets(picked(concat([old.values, boxed.flatten()[0]]), rows, is_padding), offsets_of(lengths))


@builtin("array_repeat")
def _array_repeat(item: Expr, count: Expr) -> Expr:
    boxed = array_of(item)
    return call("array_repeat", _repeated, [boxed, coerced(count, INTEGER)], boxed.type)


def _repeated(boxed: SeqColumn, counts: NumberColumn) -> Column:
    lengths = allowed(np.maximum(counts.values, 0))
    return SeqColumn.of_offsets(boxed.items.take(np.repeat(boxed.starts, lengths)), offsets_of(lengths))


@builtin("array_reverse")
def _array_reverse(array: Expr) -> Expr:
    return call("array_reverse", _reversed, [array], array.type)


def _reversed(arrays: SeqColumn) -> Column:
    items = Items(arrays)
    return items.replaced(items.values.take(items.offsets[1:][items.owners] - 1 - items.positions))


@builtin("shuffle", shown="shuffle({})")
def _shuffle(array: Expr, seed: Expr | None = None) -> Expr:
    number = np.random.default_rng().integers(2**63) if seed is None else constant(coerced(seed, LONG), "The seed")
    array = as_array(array)
    shuffled = higher_order("shuffle", _Shuffler(int(number) % 2**64), [array], [], array.type)
    return shuffled.but(is_volatile=True, detail=int(number))


class _Shuffler:
    def __init__(self, seed: int) -> None:
        self._seed = seed

    def __call__(self, batch: Batch, arrays: SeqColumn) -> Column:
        if (random := batch.task.state.get(self)) is None:
            random = batch.task.state[self] = np.random.default_rng([self._seed, batch.task.partition])
        items = Items(arrays)
        draws = Items(items.replaced(of_numbers(random.random(items.values.length))))
        return items.replaced(items.values.take(draws.order(order(literal(None, DOUBLE)))))


@builtin("flatten")
def _flatten(arrays: Expr) -> Expr:
    kind = element_type(arrays)
    expect(literal(None, kind), ArrayType, "an array of arrays")
    nullable = arrays.nullable or holds_nulls(arrays)
    return call("flatten", partial(_flattened, kind), [arrays], kind, nullable=nullable)


def _flattened(kind: DataType, arrays: SeqColumn) -> Column:
    outer = Items(arrays)
    nulls, inner = filled(outer.values, kind)
    return nulled(flattened(outer.replaced(inner)), None if nulls is None else outer.count(nulls) > 0)


@builtin("arrays_zip", takes_names=True)
def _arrays_zip(*arrays: Expr, names: Sequence[str | None] = ()) -> Expr:
    labels = [name or str(at) for at, name in enumerate(names or [None] * len(arrays))]
    fields = [StructField(label, element_type(array)) for label, array in zip(labels, arrays, strict=True)]
    kind = ArrayType(StructType(fields), False)
    return call("arrays_zip", zipped, arrays, kind) if arrays else literal([], kind)


def zipped(*arrays: SeqColumn) -> SeqColumn:
    fields, offsets = side_by_side(arrays)
    return SeqColumn.of_offsets(StructColumn(fields, fields[0].length), offsets)


@builtin("array_compact")
def array_compact(array: Expr) -> Expr:
    return call("array_compact", _without_nulls, [array], ArrayType(element_type(array), False))


def _without_nulls(arrays: SeqColumn) -> Column:
    items = Items(arrays)
    return arrays if (nulls := nulls_of(items.values)) is None else items.only(~nulls)


@builtin("array_join")
def _array_join(array: Expr, delimiter: Expr, for_null: Expr | None = None) -> Expr:
    strings = coerced(array, ArrayType(STRING))
    if for_null is not None:
        filler = coerced(for_null, STRING)
        replaced = transform(strings, lambda kind, _: lambda_of(lambda item: apply("coalesce", item, filler), kind))
        strings = apply("when", apply("isnotnull", filler), replaced)
    kernel = takes_constants(partial(joined, STRING, [strings.type]))
    return call("array_join", kernel, [coerced(delimiter, STRING), strings], STRING)
