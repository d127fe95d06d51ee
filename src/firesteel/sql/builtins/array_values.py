"""Functions of arrays that compare their items: searching, sorting and the operations of sets."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from firesteel.columns import Column, SeqColumn
from firesteel.columns.column import Array
from firesteel.sql.builtins.arrays import array_concat, as_array, with_item
from firesteel.sql.builtins.coercion import coerced, unified
from firesteel.sql.builtins.comparison import comparable
from firesteel.sql.builtins.lambdas import Untyped, computed, element_type, holds_nulls, lambda_of, sorted_by
from firesteel.sql.builtins.registry import apply, builtin, call, constant
from firesteel.sql.logical.expressions import TRUE, Expr, Lambda, Order, Reduce, attribute_for, literal, order
from firesteel.sql.runtime.accumulators import Groups, folded
from firesteel.sql.runtime.adapters import takes_constants
from firesteel.sql.runtime.items import Items, lengths_of, places_in
from firesteel.sql.runtime.values import Constant, dense, full, nulled, nulls_of, of_numbers, truths
from firesteel.sql.types import BOOLEAN, LONG, ArrayType, DataType

_X = "namedlambdavariable()"
_ASCENDING = (
    f"lambdafunction((IF((({_X} IS NULL) AND ({_X} IS NULL)), 0, (IF(({_X} IS NULL), 1, (IF(({_X} IS NULL), -1, "
    f"(IF(({_X} < {_X}), -1, (IF(({_X} > {_X}), 1, 0)))))))))), {_X}, {_X})"
)


def _search(name: str, answer: Callable[..., Column], result: DataType | None, array: Expr, wanted: Expr) -> Expr:
    array, wanted = with_item(array, wanted)
    nullable = array.nullable or wanted.nullable or (result == BOOLEAN and holds_nulls(array))
    kernel = takes_constants(partial(answer, equality_of(wanted.type)))
    return call(name, kernel, [array, wanted], result or array.type, nullable=nullable)


def equality_of(kind: DataType) -> Lambda:
    return lambda_of(partial(apply, "="), kind, kind)


def _matches(equals: Lambda, items: Items, wanted: Column) -> Array:
    return truths(computed(equals, items.values, wanted.take(items.owners)))


def first_places(equals: Lambda, arrays: Column, wanted: Column) -> Array:
    """Where each row's array first has the value, counting from 0; or -1."""
    if isinstance(arrays, Constant):
        return places_in(Items(arrays.one).values, full(wanted), equals.parameters[0].type)
    items = Items(arrays)
    first = items.first(_matches(equals, items, wanted))
    return np.where(first < 0, -1, first - items.offsets[:-1])


def _have_nulls(arrays: Column) -> Array:
    """Of a constant, just one answer."""
    items = Items(arrays.one if isinstance(arrays, Constant) else arrays)
    return np.zeros(1, bool) if (nulls := nulls_of(items.values)) is None else items.count(nulls) > 0


def _contains(equals: Lambda, arrays: Column, wanted: Column) -> Column:
    found = first_places(equals, arrays, wanted) >= 0
    return nulled(of_numbers(found), ~found & _have_nulls(arrays))


def _position(equals: Lambda, arrays: Column, wanted: Column) -> Column:
    return of_numbers(first_places(equals, arrays, wanted) + 1)


def _without(equals: Lambda, arrays: Column, wanted: Column) -> Column:
    items = Items(full(arrays))
    return items.only(~_matches(equals, items, wanted))


builtin("array_contains")(partial(_search, "array_contains", _contains, BOOLEAN))
builtin("array_position")(partial(_search, "array_position", _position, LONG))
builtin("array_remove")(partial(_search, "array_remove", _without, None))


def _item_of(array: Expr) -> Expr:
    """A stand-in for an item, which must have an order."""
    return comparable([literal(None, element_type(array))])[0]


def _sorted(array: Expr, descending: bool, nulls_first: bool) -> Expr:
    direction = order(_item_of(array), descending, nulls_first).but(args=())
    return call("sort_array", partial(_in_order, direction), [array], array.type, detail=direction)


def _in_order(direction: Order, arrays: SeqColumn) -> Column:
    return Items(arrays).sorted(direction)


@builtin("sort_array")
def _sort_array(array: Expr, ascending: Expr = TRUE) -> Expr:
    is_ascending = bool(constant(coerced(ascending, BOOLEAN), "The direction"))
    return _sorted(as_array(array), not is_ascending, is_ascending)


@builtin("array_sort", shown=lambda array, comparator=_ASCENDING: f"array_sort({array}, {comparator})")
def _array_sort(array: Expr, comparator: Untyped | None = None) -> Expr:
    return _sorted(as_array(array), False, False) if comparator is None else sorted_by(array, comparator)


def _extreme(aggregate: str, array: Expr) -> Expr:
    """The aggregate, with each array as a group."""
    whole = lambda_of(partial(apply, aggregate), element_type(array := as_array(array)))
    (reduction,) = [part for part in whole.walk() if isinstance(part, Reduce)]
    state = attribute_for(reduction)
    finish = whole.but(args=(whole.args[0].substitute({reduction: state}),), parameters=(state,))
    kernel = partial(_aggregated, whole.but(args=reduction.args), reduction, finish)
    return call(f"array_{aggregate}", kernel, [array], whole.type, nullable=True)


def _aggregated(prepare: Lambda, reduction: Reduce, finish: Lambda, arrays: SeqColumn) -> Column:
    items = Items(arrays)
    groups, values = Groups(items.owners.astype(np.int32), items.rows), computed(prepare, items.values)
    return computed(finish, folded(reduction.reducer, groups, [values], [reduction.args[0].type]))


builtin("array_min")(partial(_extreme, "min"))
builtin("array_max")(partial(_extreme, "max"))


@builtin("array_distinct")
def _array_distinct(array: Expr) -> Expr:
    array = as_array(array)
    return call("array_distinct", partial(_distinct, _item_of(array).type), [array], array.type)


def _distinct(kind: DataType, arrays: SeqColumn) -> Column:
    return Items(arrays).distinct(kind)


@builtin("array_union")
def _array_union(left: Expr, right: Expr) -> Expr:
    return _array_distinct(array_concat(left, right))


def _compared(name: str, left: Expr, right: Expr) -> Expr:
    keeps_shared = name == "array_intersect"
    has_nulls = holds_nulls(left) and (holds_nulls(right) or not keeps_shared)
    args = unified([as_array(left), as_array(right)])
    kind = _item_of(args[0]).type
    return call(name, takes_constants(partial(_filtered_by, keeps_shared, kind)), args, ArrayType(kind, has_nulls))


def _shared(kind: DataType, left: Items, right: Column) -> Array:
    """Whether each item on the left is in its row on the right."""
    if isinstance(right, Constant):
        return places_in(Items(right.one).values, left.values, kind) >= 0
    return Items(right).find(left, kind) >= 0


def _filtered_by(keeps_shared: bool, kind: DataType, left: Column, right: Column) -> Column:
    items = Items(full(left))
    return _distinct(kind, items.only(_shared(kind, items, right) == keeps_shared))


builtin("array_intersect")(partial(_compared, "array_intersect"))
builtin("array_except")(partial(_compared, "array_except"))


@builtin("arrays_overlap")
def _arrays_overlap(left: Expr, right: Expr) -> Expr:
    args = unified([as_array(left), as_array(right)])
    nullable = left.nullable or right.nullable or holds_nulls(args[0])
    kernel = takes_constants(partial(_overlap, _item_of(args[0]).type))
    return call("arrays_overlap", kernel, args, BOOLEAN, nullable=nullable)


def _overlap(kind: DataType, lefts: Column, rights: Column) -> Column:
    lefts, rights = (rights, lefts) if isinstance(lefts, Constant) else (lefts, rights)
    left = Items(lefts)
    found = left.count(_shared(kind, left, rights) & ~left.nulls) > 0
    have_items = (left.lengths > 0) & (lengths_of(dense(full(rights), ArrayType(kind))) > 0)
    return nulled(of_numbers(found), ~found & have_items & (_have_nulls(lefts) | _have_nulls(rights)))
