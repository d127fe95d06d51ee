"""The less usual aggregates: of booleans and bits, products, sets, joined text, and values chosen by a key."""

from __future__ import annotations

from functools import partial

import numpy as np

from firesteel.columns import Column, SeqColumn
from firesteel.sql.builtins.access import fields_at, struct_of
from firesteel.sql.builtins.aggregates import extreme_by, finished
from firesteel.sql.builtins.arrays import array_compact
from firesteel.sql.builtins.casting import cast
from firesteel.sql.builtins.coercion import Mismatch, coerced, expect
from firesteel.sql.builtins.comparison import comparable
from firesteel.sql.builtins.lambdas import element_type
from firesteel.sql.builtins.registry import apply, builtin, call, constant, reduce
from firesteel.sql.builtins.strings import joined
from firesteel.sql.logical.expressions import Expr, Reducer, literal, order
from firesteel.sql.runtime.adapters import OnNumbers
from firesteel.sql.runtime.items import lengths_of
from firesteel.sql.runtime.summaries import Distinct, Folded, Top
from firesteel.sql.runtime.values import Constant, nulled, of_values
from firesteel.sql.types import BINARY, BOOLEAN, DOUBLE, INTEGER, LONG, NULL, STRING, ArrayType, DataType, IntegralType

_MOST_BEST = 100_000
_NULL = literal(None, NULL)


@builtin("count_if")
def _count_if(test: Expr) -> Expr:
    return apply("count", apply("when", coerced(test, BOOLEAN), literal(1, INTEGER)))


def _of_truths(extreme: str, test: Expr) -> Expr:
    bit = call("bit", OnNumbers(partial(np.asarray, dtype=np.int64)), [coerced(test, BOOLEAN)], LONG)
    return apply("=", apply(extreme, bit), literal(1, LONG))


builtin("bool_and", "every")(partial(_of_truths, "min"))
builtin("bool_or", "any", "some")(partial(_of_truths, "max"))


def _of_bits(function: np.ufunc, value: Expr) -> Expr:
    kind = expect(value, IntegralType, "integers")
    return reduce(Reducer(function.__name__, partial(Folded, function, np.int64)), [value], kind)


builtin("bit_and")(partial(_of_bits, np.bitwise_and))
builtin("bit_or")(partial(_of_bits, np.bitwise_or))
builtin("bit_xor")(partial(_of_bits, np.bitwise_xor))


@builtin("product")
def _product(value: Expr) -> Expr:
    return reduce(Reducer("product", partial(Folded, np.multiply, np.float64)), [coerced(value, DOUBLE)], DOUBLE)


def _best(greatest: bool, value: Expr, key: Expr, count: Expr | None = None) -> Expr:
    if count is None:
        return extreme_by(greatest, value, key)
    most = constant(coerced(count, INTEGER), "The number of values")
    if most is None or not 1 <= most <= _MOST_BEST:
        raise Mismatch(f"the number of values must be from 1 to {_MOST_BEST:,}, not {most}")
    (key,) = comparable([key])
    candidate = apply("when", apply("isnotnull", key), struct_of([key, value], ["key", "value"]))
    begin = partial(Top, most, order(key, greatest).but(args=()))
    merge = Reducer("merge_tops", partial(begin, True), detail=(most, greatest))
    reducer = Reducer("top", partial(begin, False), merge, detail=(most, greatest))
    best = reduce(reducer, [candidate], ArrayType(candidate.type), nullable=False)
    return fields_at(finished("null_if_empty", _null_if_empty, best, best.type), 1)


def _null_if_empty(arrays: SeqColumn) -> Column:
    return nulled(arrays, lengths_of(arrays) == 0)


builtin("max_by")(partial(_best, True))
builtin("min_by")(partial(_best, False))


def _union(kind: DataType) -> Reducer:
    comparable([literal(None, kind)])
    return Reducer("union", partial(Distinct, kind, True))


@builtin("collect_set")
def _collect_set(value: Expr) -> Expr:
    reducer = Reducer("distinct", partial(Distinct, value.type, False), _union(value.type))
    return reduce(reducer, [value], ArrayType(value.type, False), nullable=False)


@builtin("collect_union")
def _collect_union(array: Expr) -> Expr:
    present = array_compact(array)
    return reduce(_union(element_type(array)), [present], present.type, nullable=False)


@builtin("listagg", "string_agg")
def _listagg(value: Expr, delimiter: Expr = _NULL) -> Expr:
    return _listed(apply("collect_list", coerced(value, BINARY if value.type == BINARY else STRING)), delimiter)


@builtin("listagg_of")
def _listed(parts: Expr, delimiter: Expr = _NULL) -> Expr:
    """The last step of `listagg`, which WITHIN GROUP takes after it has sorted the parts."""
    kind = BINARY if element_type(parts) == BINARY else STRING
    between = constant(coerced(delimiter, kind), "The delimiter") or (b"" if kind == BINARY else "")
    parts = cast(parts, ArrayType(kind))
    return finished("listagg", partial(_joined, kind, between), parts, kind, between)


def _joined(kind: DataType, between: str | bytes, arrays: SeqColumn) -> Column:
    delimiter = Constant(of_values([between], kind), arrays.length)
    return nulled(joined(kind, [ArrayType(kind)], delimiter, arrays), lengths_of(arrays) == 0)
