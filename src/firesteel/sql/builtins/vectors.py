"""Arrays of floats as vectors. One that holds a null is taken as null."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from firesteel.columns import Column, NumberColumn, SeqColumn
from firesteel.columns.column import Array
from firesteel.errors import IllegalArgumentException
from firesteel.sql.builtins.casting import cast
from firesteel.sql.builtins.coercion import coerced
from firesteel.sql.builtins.registry import apply, builtin, call, reduce
from firesteel.sql.logical.expressions import Expr, Reducer, literal
from firesteel.sql.runtime.items import Items
from firesteel.sql.runtime.summaries import VectorSum, check_dimensions
from firesteel.sql.runtime.values import dense, filled, nulled, of_numbers
from firesteel.sql.types import DOUBLE, FLOAT, ArrayType

_VECTOR, _EUCLIDEAN = ArrayType(FLOAT), literal(2.0, FLOAT)
_SUM = Reducer("vector_sum", VectorSum)


def _vector(value: Expr) -> Expr:
    return call("vector", _whole, [coerced(value, _VECTOR)], ArrayType(FLOAT, False), nullable=True)


def _whole(arrays: SeqColumn) -> Column:
    items = Items(arrays)
    nulls, values = filled(items.values, FLOAT)
    return nulled(items.replaced(values), None if nulls is None else items.count(nulls) > 0)


def _reals(items: Items) -> Array:
    values: Array = dense(items.values, FLOAT).values
    return values


def _sums(items: Items, terms: Array) -> Array:
    return np.bincount(items.owners, terms, items.rows)


def _floats(values: Array) -> Column:
    return of_numbers(values.astype(np.float32))


def _inner_product(items: Items, left: Array, right: Array) -> Column:
    return _floats(_sums(items, left * right))


def _l2_distance(items: Items, left: Array, right: Array) -> Column:
    return _floats(np.sqrt(_sums(items, (left - right) ** 2)))


def _cosine_similarity(items: Items, left: Array, right: Array) -> Column:
    norms = np.sqrt(_sums(items, left * left) * _sums(items, right * right))
    return nulled(_floats(_sums(items, left * right) / np.where(norms, norms, 1)), norms == 0)


def _measured(measure: Callable[..., Column], lefts: SeqColumn, rights: SeqColumn) -> Column:
    left, right = Items(lefts), Items(rights)
    check_dimensions(left.lengths, right.lengths)
    with np.errstate(all="ignore"):
        return measure(left, _reals(left), _reals(right))


def _of_two(measure: Callable[..., Column], left: Expr, right: Expr) -> Expr:
    return call(f"vector{measure.__name__}", partial(_measured, measure), [_vector(left), _vector(right)], FLOAT)


for _measure in (_inner_product, _l2_distance, _cosine_similarity):
    builtin(f"vector{_measure.__name__}")(partial(_of_two, _measure))


def _norms(items: Items, degrees: Array) -> Array:
    if not np.isin(degrees, [1, 2, np.inf]).all():
        raise IllegalArgumentException("[INVALID_VECTOR_NORM_DEGREE] The degree of a norm must be 1, 2 or infinity")
    sizes, greatest = abs(_reals(items)), np.zeros(items.rows)
    np.maximum.at(greatest, items.owners, sizes)
    return np.select([degrees == 1, degrees == 2], [_sums(items, sizes), np.sqrt(_sums(items, sizes**2))], greatest)


def _norm(vectors: SeqColumn, degrees: NumberColumn) -> Column:
    return _floats(_norms(Items(vectors), degrees.values))


def _divided(vectors: SeqColumn, divisors: NumberColumn) -> Column:
    items = Items(vectors)
    with np.errstate(all="ignore"):
        quotients = items.replaced(_floats(_reals(items) / divisors.values[items.owners]))
    return nulled(quotients, (divisors.values == 0) & (items.lengths > 0))


@builtin("vector_norm")
def _vector_norm(vector: Expr, degree: Expr = _EUCLIDEAN) -> Expr:
    return call("vector_norm", _norm, [_vector(vector), coerced(degree, FLOAT)], FLOAT)


@builtin("vector_normalize")
def _vector_normalize(vector: Expr, degree: Expr = _EUCLIDEAN) -> Expr:
    return call("vector_divide", _divided, [_vector(vector), _vector_norm(vector, degree)], _VECTOR)


def _sum_over(vector: Expr, divisor: Expr) -> Expr:
    sums = reduce(_SUM, [_vector(vector)], ArrayType(DOUBLE, False))
    return call("vector_divide", _divided, [sums, cast(divisor, DOUBLE)], ArrayType(FLOAT, False))


builtin("vector_sum")(lambda vector: _sum_over(vector, literal(1.0, DOUBLE)))
builtin("vector_avg")(lambda vector: _sum_over(vector, apply("count", _vector(vector))))
