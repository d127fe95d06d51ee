"""Aggregates of how values are spread: percentiles, exact and approximate, the mode and histograms."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from firesteel._ext.items import merge_bins
from firesteel.columns import Column, NoneColumn, SeqColumn, StructColumn
from firesteel.columns.column import Array
from firesteel.sql.builtins.aggregates import COLLECT, finished
from firesteel.sql.builtins.casting import cast
from firesteel.sql.builtins.coercion import Mismatch, coerced, numeric, refuse
from firesteel.sql.builtins.comparison import comparable
from firesteel.sql.builtins.registry import builtin, call, constant, reduce
from firesteel.sql.logical.expressions import FALSE, Expr, Literal, Reducer, literal, order
from firesteel.sql.runtime.items import Items, lengths_of, picked
from firesteel.sql.runtime.keys import as_key, from_key
from firesteel.sql.runtime.order_statistics import Ranked
from firesteel.sql.runtime.summaries import Quantiles, Tally
from firesteel.sql.runtime.values import field_of, numbers, of_numbers, scalar_of, spread
from firesteel.sql.types import (
    BOOLEAN,
    DOUBLE,
    INTEGER,
    LONG,
    AnsiIntervalType,
    ArrayType,
    AtomicType,
    DataType,
    StructField,
    StructType,
)

_ONE, _ACCURACY = literal(1, INTEGER), literal(10_000, INTEGER)
# With this many values for each unit of accuracy, even the worst errors of so many doublings are within it.
_DOUBLINGS = 8


def _pairs_of(kind: DataType) -> ArrayType:
    return ArrayType(StructType([StructField("value", kind, False), StructField("weight", LONG, False)]), False)


def _tally(value: Expr, *weight: Expr) -> Expr:
    merge = Reducer("merge_tallies", partial(Tally, value.type, True))
    reducer = Reducer("tally", partial(Tally, value.type, False), merge)
    return reduce(reducer, [value, *weight], _pairs_of(value.type), nullable=False)


def _ordinal(value: Expr) -> Expr:
    return call("ordinal", partial(as_key, kind=value.type), [value], LONG)


def _on_a_line(value: Expr) -> Expr:
    """A number, a time or an interval, whose stored form has 64 bits."""
    if isinstance(value.type, AtomicType) and scalar_of(value.type) is scalar_of(LONG):
        return cast(value, DOUBLE) if getattr(value.type, "precision", 0) > 18 else value
    if value.type == BOOLEAN:
        raise refuse(value, "numbers, times or intervals")
    return numeric(value)


def _at_fractions(name: str, choose: Callable[..., Array], state: Expr, fractions: Expr, kind: DataType) -> Expr:
    is_array = isinstance(fractions.type, ArrayType)
    given = constant(coerced(fractions, ArrayType(DOUBLE) if is_array else DOUBLE), "The percentage")
    wanted = tuple(given or ()) if is_array else (given,)
    if given is None or not all(each is not None and 0 <= each <= 1 for each in wanted):
        raise Mismatch(f"a percentage must be between 0 and 1, not {given}")
    kernel = partial(_quantiles, partial(choose, kind, np.array(wanted)), is_array)
    return finished(name, kernel, state, ArrayType(kind, False) if is_array else kind, wanted)


def _quantiles(choose: Callable[[Ranked], Array], is_array: bool, samples: SeqColumn) -> Column:
    if not len((ranked := Ranked(samples)).rows):
        return NoneColumn(samples.length)
    with np.errstate(all="ignore"):
        table = choose(ranked)
    values = of_numbers(table.ravel())
    result = SeqColumn.of_offsets(values, np.arange(len(table) + 1) * table.shape[1]) if is_array else values
    return spread(result, ranked.rows, samples.length)


def _values(ordinals: Array, kind: DataType) -> Array:
    values: Array = numbers(from_key(of_numbers(ordinals.ravel()), kind))
    return values.reshape(ordinals.shape)


def _interpolated(kind: DataType, fractions: Array, ranked: Ranked) -> Array:
    places = (ranked.sizes[:, None] - 1) * fractions
    below, above = np.floor(places), np.ceil(places)
    low, high = np.hsplit(_values(ranked.at(np.hstack([below, above])), kind), 2)
    between = (above - places) * low + (places - below) * high
    return np.where(low == high, low, between.astype(low.dtype))


def _nearest_rank(kind: DataType, fractions: Array, ranked: Ranked) -> Array:
    return _values(ranked.at(np.maximum(np.ceil(ranked.sizes[:, None] * fractions) - 1, 0)), kind)


def _exact(name: str, choose: Callable[..., Array], value: Expr, fractions: Expr, frequency: Expr = _ONE) -> Expr:
    value = value if isinstance(value.type, AnsiIntervalType) else coerced(value, DOUBLE)
    if isinstance(frequency, Literal) and frequency.value == 1:
        state: Expr = reduce(COLLECT, [_ordinal(value)], ArrayType(LONG, False), nullable=False)
    else:
        state = _tally(_ordinal(value), coerced(frequency, LONG))
    return _at_fractions(name, choose, state, fractions, value.type)


builtin("percentile")(partial(_exact, "percentile", _interpolated))
builtin("percentile_cont")(lambda value, fraction: _exact("percentile", _interpolated, value, fraction))
builtin("percentile_disc")(lambda value, fraction: _exact("percentile_disc", _nearest_rank, value, fraction))
builtin("median")(lambda value: _exact("percentile", _interpolated, value, literal(0.5, DOUBLE)))


def _sample(value: Expr, capacity: int) -> Expr:
    merge = Reducer("merge_samples", partial(Quantiles, capacity, True), detail=capacity)
    reducer = Reducer("sample", partial(Quantiles, capacity, False), merge, detail=capacity)
    return reduce(reducer, [_ordinal(value)], _pairs_of(LONG), nullable=False)


def _at_least(least: int, value: Expr, what: str) -> int:
    number: int | None = constant(coerced(value, LONG), what)
    if number is None or number < least:
        raise Mismatch(f"{what} must be at least {least}, not {number}")
    return number


@builtin("percentile_approx", "approx_percentile")
def _percentile_approx(value: Expr, fractions: Expr, accuracy: Expr = _ACCURACY) -> Expr:
    stored = _on_a_line(value)
    state = _sample(stored, _DOUBLINGS * _at_least(1, accuracy, "the accuracy"))
    result = _at_fractions("percentile_approx", _nearest_rank, state, fractions, stored.type)
    if getattr(value.type, "precision", 0) <= 18:
        return result
    return cast(result, ArrayType(value.type, False) if isinstance(result.type, ArrayType) else value.type)


def _mode_shown(value: str, is_deterministic: str) -> str:
    return f"mode() WITHIN GROUP (ORDER BY {value} DESC)" if is_deterministic == "true" else f"mode({value})"


@builtin("mode", shown=_mode_shown)
def _mode(value: Expr, is_deterministic: Expr = FALSE) -> Expr:
    """Of equally frequent values it is always the least."""
    constant(coerced(is_deterministic, BOOLEAN), "deterministic")
    (value,) = comparable([value])
    return finished("mode", partial(_commonest, value.type), _tally(value), value.type)


def _commonest(kind: DataType, tallies: SeqColumn) -> Column:
    items = Items(tallies)
    if not items.values.length:
        return NoneColumn(items.rows)
    weights, most = numbers(field_of(items.values, 1)), np.zeros(items.rows, np.int64)
    np.maximum.at(most, items.owners, weights)
    tied = Items(items.replaced(field_of(items.values, 0))).only(weights == most[items.owners])
    best = Items(tied).sorted(order(literal(None, kind)))
    return picked(best.items, best.starts, lengths_of(best) == 0)


@builtin("histogram_numeric")
def _histogram_numeric(value: Expr, bins: Expr) -> Expr:
    value, count = _on_a_line(value), _at_least(2, bins, "the number of bins")
    kind = ArrayType(StructType([StructField("x", value.type), StructField("y", DOUBLE)]))
    kernel = partial(_histograms, value.type, count)
    return finished("histogram_numeric", kernel, _sample(value, max(1024, 16 * count)), kind, count)


def _histograms(kind: DataType, count: int, samples: SeqColumn) -> Column:
    if not len((ranked := Ranked(samples)).rows):
        return NoneColumn(samples.length)
    ordinals, weights, offsets = ranked.in_order()
    values = _values(ordinals, kind)
    centres, heights = values.astype(np.float64), weights.astype(np.float64)
    offsets = merge_bins(offsets, centres, heights, count)
    fields = [of_numbers(centres[: offsets[-1]].astype(values.dtype)), of_numbers(heights[: offsets[-1]])]
    return spread(SeqColumn.of_offsets(StructColumn(fields, fields[0].length), offsets), ranked.rows, samples.length)
