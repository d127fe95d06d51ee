"""Functions that take a lambda. Its body is evaluated once for a whole batch, with a row for each item."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from firesteel.columns import Column, SeqColumn, StructColumn
from firesteel.columns.column import Array
from firesteel.errors import SparkRuntimeException
from firesteel.sql.builtins.casting import cast
from firesteel.sql.builtins.coercion import Mismatch, coerced, expect
from firesteel.sql.builtins.registry import builtin, call
from firesteel.sql.logical.expressions import Expr, Lambda, attribute
from firesteel.sql.runtime.batch import Batch, Task
from firesteel.sql.runtime.items import Items, lengths_of, owners_in, side_by_side
from firesteel.sql.runtime.values import (
    all_present,
    field_of,
    filled,
    interleaved,
    nulled,
    nulls_of,
    of_numbers,
    spread,
    truths,
)
from firesteel.sql.types import BOOLEAN, INTEGER, ArrayType, DataType, MapType

# A lambda as a binder gets it: a function of its parameters' types.
Untyped = Callable[..., Lambda]
_VARIABLE = "namedlambdavariable()"


def lambda_of(body: Callable[..., Expr], *kinds: DataType) -> Lambda:
    parameters = tuple([attribute("x", kind) for kind in kinds])
    value = body(*parameters)
    return Lambda(value.type, value.nullable, (value,), parameters)


def typed(function: Untyped, *kinds: DataType, optional: int = 0, result: DataType | None = None) -> Lambda:
    if not callable(function):
        raise Mismatch("it needs a lambda")
    made = function(*kinds)
    if len(made.parameters) < len(kinds) - optional:
        raise Mismatch(f"its lambda needs {len(kinds) - optional} parameters, not {len(made.parameters)}")
    return made if result is None else made.but(type=result, args=(coerced(made.args[0], result),))


def element_type(array: Expr) -> DataType:
    kind: DataType = expect(array, ArrayType, "an array").elementType
    return kind


def holds_nulls(array: Expr) -> bool:
    return not isinstance(array.type, ArrayType) or array.type.containsNull


def applied(function: Any, batch: Batch, rows: Array, *values: Column) -> Column:
    """The lambda's value for each of `values`, which belong to these rows."""
    inner = batch.take(rows)
    for parameter, column in zip(function.parameters, values, strict=False):
        inner.define(parameter, column)
    return inner.values(function.args[0])


def computed(function: Lambda, *values: Column) -> Column:
    """For a lambda that reads nothing but its parameters."""
    columns = dict(zip(function.parameters, values, strict=True))
    return Batch(columns.__getitem__, values[0].length, Task()).values(function.args[0])


def computed_once(part: Expr, whole: Expr) -> Expr:
    """`whole`, with one value of `part` for all its uses."""
    body = lambda_of(lambda value: whole.substitute({part: value}), part.type)
    return call("let", _let, [part, body], whole.type, "lazy", whole.nullable)


def _let(batch: Batch, part: Expr, body: Lambda) -> Column:
    return applied(body, batch, np.arange(batch.length), batch.values(part))


def higher_order(
    name: str, kernel: Any, collections: list[Expr], others: list[Expr], result: DataType, nullable: bool | None = None
) -> Expr:
    """`kernel(batch, *collections, *others)` gets the rows with no null collection, and the others unevaluated."""
    nullable = any(each.nullable for each in collections) if nullable is None else nullable
    return call(name, partial(_where_present, kernel, len(collections)), collections + others, result, "lazy", nullable)


def _where_present(kernel: Any, count: int, batch: Batch, *args: Expr) -> Column:
    rows, values = all_present([batch.values(arg) for arg in args[:count]], [arg.type for arg in args[:count]])
    return spread(kernel(batch.take(rows), *values, *args[count:]), rows, batch.length)


def _of_items(batch: Batch, arrays: SeqColumn, function: Lambda, are_entries: bool = False) -> tuple[Items, Column]:
    items = Items(arrays)
    if are_entries:
        values = [field_of(items.values, 0), field_of(items.values, 1)]
    else:
        values = [items.values, of_numbers(items.positions)] if len(function.parameters) > 1 else [items.values]
    return items, applied(function, batch, items.owners, *values)


@builtin("transform")
def transform(array: Expr, function: Untyped) -> Expr:
    made = typed(function, element_type(array), INTEGER, optional=1)
    return higher_order("transform", _transformed, [array], [made], ArrayType(made.type, made.nullable))


def _transformed(batch: Batch, arrays: SeqColumn, function: Lambda) -> Column:
    items, values = _of_items(batch, arrays, function)
    return items.replaced(values)


@builtin("filter")
def _filter(array: Expr, function: Untyped) -> Expr:
    test = typed(function, element_type(array), INTEGER, optional=1, result=BOOLEAN)
    return higher_order("filter", partial(_filtered, False), [array], [test], array.type)


@builtin("map_filter")
def _map_filter(entries: Expr, function: Untyped) -> Expr:
    kind = expect(entries, MapType, "a map")
    test = typed(function, kind.keyType, kind.valueType, result=BOOLEAN)
    return higher_order("map_filter", partial(_filtered, True), [entries], [test], kind)


def _filtered(are_entries: bool, batch: Batch, arrays: SeqColumn, test: Lambda) -> Column:
    items, passed = _of_items(batch, arrays, test, are_entries)
    return items.only(truths(passed))


def _quantifier(name: str, array: Expr, function: Untyped) -> Expr:
    test = typed(function, element_type(array), result=BOOLEAN)
    kernel = partial(_quantified, name == "exists")
    return higher_order(name, kernel, [array], [test], BOOLEAN, array.nullable or test.nullable)


def _quantified(decisive: bool, batch: Batch, arrays: SeqColumn, test: Lambda) -> Column:
    items, answers = _of_items(batch, arrays, test)
    nulls, values = filled(answers, BOOLEAN)
    decides = values.values == decisive
    is_decided = items.count(decides if nulls is None else decides & ~nulls) > 0
    return nulled(of_numbers(is_decided == decisive), None if nulls is None else ~is_decided & (items.count(nulls) > 0))


builtin("exists")(partial(_quantifier, "exists"))
builtin("forall")(partial(_quantifier, "forall"))


def _fold_shown(name: str, array: str, zero: str, merge: str, finish: str = "") -> str:
    return f"{name}({array}, {zero}, {merge}, {finish or f'lambdafunction({_VARIABLE}, {_VARIABLE})'})"


@builtin("aggregate", shown=partial(_fold_shown, "aggregate"))
@builtin("reduce", shown=partial(_fold_shown, "reduce"))
def _aggregate(array: Expr, zero: Expr, merge: Untyped, finish: Untyped | None = None) -> Expr:
    kind = zero.type._as_nullable()
    step = typed(merge, kind, element_type(array))
    if step.type._as_nullable() != kind:
        raise Mismatch(f"its lambda must give {kind._sql()}, as the start is, not {step.type._sql()}")
    last = typed(finish or partial(lambda_of, lambda state: state), kind)
    return higher_order("aggregate", _folded, [array], [cast(zero, kind), step, last], last.type, True)


def _folded(batch: Batch, arrays: SeqColumn, zero: Expr, step: Lambda, finish: Lambda) -> Column:
    """One position at a time, in all the arrays that are long enough."""
    rows, states, lengths = np.arange(batch.length), batch.values(zero), lengths_of(arrays)
    done = []
    for position in range(lengths.max(initial=0)):
        if (ended := lengths[rows] == position).any():
            done.append((rows[ended], states.take(np.flatnonzero(ended))))
            rows, states = rows[~ended], states.take(np.flatnonzero(~ended))
        states = applied(step, batch, rows, states, arrays.items.take(arrays.starts[rows] + position))
    return applied(finish, batch, np.arange(batch.length), interleaved([*done, (rows, states)], batch.length))


@builtin("zip_with")
def _zip_with(left: Expr, right: Expr, function: Untyped) -> Expr:
    made = typed(function, element_type(left), element_type(right))
    return higher_order("zip_with", _zipped, [left, right], [made], ArrayType(made.type, made.nullable))


def _zipped(batch: Batch, left: SeqColumn, right: SeqColumn, function: Lambda) -> Column:
    values, offsets = side_by_side([left, right])
    owners = owners_in(np.diff(offsets))
    return SeqColumn.of_offsets(applied(function, batch, owners, *values), offsets)


def with_entries_changed(field: int, entries: Expr, function: Untyped) -> Expr:
    """A map with new keys, which are not yet checked, or new values."""
    kind = expect(entries, MapType, "a map")
    made = typed(function, kind.keyType, kind.valueType)
    key, value = (kind.keyType, made.type) if field else (made.type, kind.valueType)
    result = MapType(key, value, made.nullable if field else kind.valueContainsNull)
    name = "transform_values" if field else "transform_keys"
    return higher_order(name, partial(_entries_changed, field), [entries], [made], result)


def _entries_changed(field: int, batch: Batch, maps: SeqColumn, function: Lambda) -> Column:
    items, values = _of_items(batch, maps, function, are_entries=True)
    fields = [values if at == field else field_of(items.values, at) for at in range(2)]
    return items.replaced(StructColumn(fields, values.length))


def sorted_by(array: Expr, comparator: Untyped) -> Expr:
    kind = element_type(array)
    compare = typed(comparator, kind, kind, result=INTEGER)
    return higher_order("array_sort", _merge_sorted, [array], [compare], array.type)


def _merge_sorted(batch: Batch, arrays: SeqColumn, compare: Lambda) -> Column:
    """To merge two runs, each item of the second finds its place in the first, all by binary search at once."""
    items = Items(arrays)
    values, positions, width = items.values, items.positions, 1
    while width < items.lengths.max(initial=0):
        seconds = np.flatnonzero(positions & width)
        middles = seconds - positions[seconds] % width
        low, high = middles - width, middles.copy()
        while len(searching := np.flatnonzero(low < high)):
            probes, rows = (low[searching] + high[searching]) // 2, seconds[searching]
            signs = applied(compare, batch, items.owners[rows], values.take(rows), values.take(probes))
            if nulls_of(signs) is not None:
                raise SparkRuntimeException("[COMPARATOR_RETURNS_NULL] The comparator of array_sort gave a null")
            is_before = filled(signs, INTEGER)[1].values < 0
            high[searching[is_before]], low[searching[~is_before]] = probes[is_before], probes[~is_before] + 1
        # An item goes just ahead of the one at its place, but never out of its own array.
        places = 2 * np.arange(values.length) + 1
        places[seconds] = 2 * low
        values, width = values.take(np.argsort(places, kind="stable")), 2 * width
    return items.replaced(values)
