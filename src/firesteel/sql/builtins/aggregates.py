"""The everyday aggregates. Each is an expression over a few primitive reducers, which queries then share."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from firesteel.columns import FLOAT, INT, Column
from firesteel.sql.builtins.access import field_at, struct_of
from firesteel.sql.builtins.arithmetic import checked, guarded
from firesteel.sql.builtins.casting import cast
from firesteel.sql.builtins.coercion import coerced, numeric
from firesteel.sql.builtins.comparison import comparable
from firesteel.sql.builtins.registry import apply, builtin, call, constant, reduce
from firesteel.sql.logical.expressions import FALSE, Expr, Reducer, order
from firesteel.sql.runtime import accumulators, integers
from firesteel.sql.runtime.adapters import OnNumbers
from firesteel.sql.runtime.keys import as_key, from_key
from firesteel.sql.runtime.values import scalar_of
from firesteel.sql.types import (
    BOOLEAN,
    BYTE,
    DOUBLE,
    LONG,
    AnsiIntervalType,
    ArrayType,
    AtomicType,
    DataType,
    DecimalType,
    IntegralType,
)

INTEGER_SUM = Reducer("sum", accumulators.IntegerSum)
REAL_SUM = Reducer("real_sum", accumulators.RealSum)
COUNT = Reducer("count", accumulators.Count, INTEGER_SUM)
LEAST = Reducer("min", partial(accumulators.IntegerExtreme, False))
GREATEST = Reducer("max", partial(accumulators.IntegerExtreme, True))
FIRST = Reducer("first", accumulators.Pick)
LAST = Reducer("last", partial(accumulators.Pick, True))
COLLECT = Reducer("collect", accumulators.Collect, Reducer("flatten", partial(accumulators.Collect, True)))


def finished(
    name: str, kernel: Callable[..., Column], state: Expr, result: DataType, detail: Any = None, nullable: bool = True
) -> Expr:
    """The value of a reduction whose state is large. Over a window, the kernel runs before the rows move on."""
    return call("finish", kernel, [state], result, nullable=nullable, detail=(name, detail))


@builtin("count")
def _count(value: Expr, *others: Expr) -> Expr:
    return reduce(COUNT, [value, *others], LONG, nullable=False)


def _sum(is_try: bool, value: Expr) -> Expr:
    kind: DataType = value.type
    if isinstance(kind, DecimalType):
        kind = DecimalType(min(38, kind.precision + 10), kind.scale)
    elif isinstance(kind, IntegralType):
        kind = LONG
    elif not isinstance(kind, AnsiIntervalType):
        return reduce(REAL_SUM, [coerced(value, DOUBLE)], DOUBLE)
    return _in_range("sum", is_try, np.asarray, [reduce(INTEGER_SUM, [value], kind)], kind)


def _in_range(name: str, is_try: bool, kernel: Any, args: list[Expr], kind: DataType) -> Expr:
    if is_try:
        return call(f"try_{name}", OnNumbers(partial(checked, kernel, name, kind, True)), args, kind)
    return guarded(name, kernel, args, kind)


def _mean(is_try: bool, value: Expr) -> Expr:
    kind = value.type
    if isinstance(kind, DecimalType):
        kind = DecimalType(min(38, kind.precision + 4), min(38, kind.scale + 4))
    elif not isinstance(kind, AnsiIntervalType):
        value = numeric(value)
        return apply("/", reduce(REAL_SUM, [cast(value, DOUBLE)], DOUBLE), _count(value))
    quotient = partial(_exact_mean, getattr(kind, "scale", 0) - getattr(value.type, "scale", 0))
    return _in_range("avg", is_try, quotient, [_sum(is_try, value), _count(value)], kind)


def _exact_mean(more_digits: int, sums: Any, counts: Any) -> Any:
    # A count of zero goes with a null sum, but the kernel may see that row too.
    return integers.divided(sums, counts + (counts == 0), integers.one(10**more_digits))


builtin("sum")(partial(_sum, False))
builtin("try_sum")(partial(_sum, True))
builtin("avg", "mean")(partial(_mean, False))
builtin("try_avg")(partial(_mean, True))


def _extreme(greatest: bool, value: Expr) -> Expr:
    (value,) = comparable([value])
    kind = value.type
    if not isinstance(kind, AtomicType) or scalar_of(kind) not in (INT, FLOAT) or getattr(kind, "precision", 0) > 18:
        return extreme_by(greatest, value, value)
    reducer = GREATEST if greatest else LEAST
    if scalar_of(kind) is INT:
        return reduce(reducer, [value], kind)
    ordinal = call("ordinal", partial(as_key, kind=kind), [value], LONG)
    return call("from_ordinal", partial(from_key, kind=kind), [reduce(reducer, [ordinal], LONG)], kind)


def extreme_by(greatest: bool, value: Expr, key: Expr) -> Expr:
    """The value in the row whose key is greatest, or least. Rows with a null key don't count."""
    (key,) = comparable([key])
    parts = [key] if value is key else [key, value]
    candidate = apply("when", apply("isnotnull", key), struct_of(parts, ["key", "value"][: len(parts)]))
    orders = [order(key, descending=not greatest).but(args=())]
    reducer = Reducer("max_by" if greatest else "min_by", partial(accumulators.Pick, True, orders))
    return field_at(reduce(reducer, [candidate], candidate.type), len(parts) - 1)


builtin("min")(partial(_extreme, False))
builtin("max")(partial(_extreme, True))


def _pick(reducer: Reducer, value: Expr, ignores_nulls: Expr | None = None) -> Expr:
    if constant(coerced(ignores_nulls or FALSE, BOOLEAN), "ignoreNulls"):
        return reduce(reducer, [value], value.type)
    # A struct is never null, so a null in it can be told from a part of the group that had no rows.
    boxed = struct_of([value], ["value"])
    return field_at(reduce(reducer, [boxed], boxed.type), 0)


for _reducer, _names in {FIRST: "first first_value any_value", LAST: "last last_value"}.items():
    for _name in _names.split():
        builtin(_name, shown=f"{_name}({{}})")(partial(_pick, _reducer))


@builtin("collect_list", "array_agg", shown="collect_list({})")
def _collect_list(value: Expr) -> Expr:
    return reduce(COLLECT, [value], ArrayType(value.type, False), nullable=False)


# The analysis replaces these with bits of the grouping set's number.
builtin("grouping")(lambda key: call("grouping", None, [key], BYTE, nullable=False))
builtin("grouping_id")(lambda *keys: call("grouping_id", None, keys, LONG, nullable=False))
