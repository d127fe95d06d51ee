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
from firesteel.sql.runtime.items import Items
from firesteel.sql.runtime.values import full, nulled, of_numbers, truths
from firesteel.sql.types import BOOLEAN, LONG, ArrayType, DataType

_X = "namedlambdavariable()"
_ASCENDING = (
    f"lambdafunction((IF((({_X} IS NULL) AND ({_X} IS NULL)), 0, (IF(({_X} IS NULL), 1, (IF(({_X} IS NULL), -1, "
    f"(IF(({_X} < {_X}), -1, (IF(({_X} > {_X}), 1, 0)))))))))), {_X}, {_X})"
)


def _search(name: str, array: Expr, wanted: Expr) -> Expr:
    array, wanted = with_item(array, wanted)
    answer, result = {
        "array_contains": (_contains, BOOLEAN),
        "array_position": (_position, LONG),
        "array_remove": (_without, array.type),
    }[name]
    kernel = partial(_searched, answer, lambda_of(partial(apply, "="), wanted.type, wanted.type))
    nullable = array.nullable or wanted.nullable or (result == BOOLEAN and holds_nulls(array))
    return call(name, takes_constants(kernel), [array, wanted], result, nullable=nullable)


def _searched(answer: Callable[[Items, Array], Column], equals: Lambda, arrays: Column, wanted: Column) -> Column:
    items = Items(full(arrays))
    return answer(items, truths(computed(equals, items.values, wanted.take(items.owners))))


def _contains(items: Items, matches: Array) -> Column:
    found = items.count(matches) > 0
    return nulled(of_numbers(found), ~found & (items.count(items.nulls) > 0))


def _position(items: Items, matches: Array) -> Column:
    first = items.first(matches)
    return of_numbers(np.where(first < 0, 0, first - items.offsets[:-1] + 1))


def _without(items: Items, matches: Array) -> Column:
    return items.only(~matches)


for _name in ("array_contains", "array_position", "array_remove"):
    builtin(_name)(partial(_search, _name))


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
    return call(name, partial(_filtered_by, keeps_shared, kind), args, ArrayType(kind, has_nulls))


def _shared(kind: DataType, left: Items, right: Items) -> Array:
    """Whether each item on the left is in its row on the right."""
    return np.greater_equal(right.find(left, kind), 0)


def _filtered_by(keeps_shared: bool, kind: DataType, left: SeqColumn, right: SeqColumn) -> Column:
    items = Items(left)
    return _distinct(kind, items.only(_shared(kind, items, Items(right)) == keeps_shared))


builtin("array_intersect")(partial(_compared, "array_intersect"))
builtin("array_except")(partial(_compared, "array_except"))


@builtin("arrays_overlap")
def _arrays_overlap(left: Expr, right: Expr) -> Expr:
    args = unified([as_array(left), as_array(right)])
    nullable = left.nullable or right.nullable or holds_nulls(args[0])
    return call("arrays_overlap", partial(_overlap, _item_of(args[0]).type), args, BOOLEAN, nullable=nullable)


def _overlap(kind: DataType, lefts: SeqColumn, rights: SeqColumn) -> Column:
    left, right = Items(lefts), Items(rights)
    found = left.count(_shared(kind, left, right) & ~left.nulls) > 0
    has_nulls = left.count(left.nulls) + right.count(right.nulls) > 0
    return nulled(of_numbers(found), ~found & has_nulls & (left.lengths > 0) & (right.lengths > 0))
