"""`sequence`, of integers, dates or timestamps."""

from __future__ import annotations

from functools import partial

import numpy as np

from firesteel.columns import Column, NumberColumn, SeqColumn
from firesteel.columns.column import Array
from firesteel.errors import IllegalArgumentException
from firesteel.sql.builtins.casting import cast
from firesteel.sql.builtins.coercion import TIMES, expect, unified
from firesteel.sql.builtins.lambdas import computed, lambda_of
from firesteel.sql.builtins.registry import apply, builtin, call
from firesteel.sql.logical.expressions import Expr, Lambda, literal
from firesteel.sql.runtime.items import Items, allowed, offsets_of, owners_in, positions_in
from firesteel.sql.runtime.values import numbers, of_numbers
from firesteel.sql.types import (
    DATE,
    AnsiIntervalType,
    ArrayType,
    DayTimeIntervalType,
    IntegralType,
    YearMonthIntervalType,
)

_DAY = 86_400_000_000


@builtin("sequence")
def _sequence(start: Expr, stop: Expr, step: Expr | None = None) -> Expr:
    start, stop = unified([start, stop])
    if start.type not in TIMES or (start.type == DATE and step is None):
        args = unified([start, stop] if step is None else [start, stop, step])
        if start.type != DATE:
            expect(args[0], IntegralType, "integers, dates or timestamps")
        return call("sequence", _of_integers, args, ArrayType(args[0].type, False))
    if step is None:
        day = DayTimeIntervalType(0, 0)
        step = apply("if", apply("<=", start, stop), literal(_DAY, day), literal(-_DAY, day))
    kind = expect(step, AnsiIntervalType, "an interval of months, or of days and time, as the step")
    nth = lambda_of(lambda first, offset: cast(apply("+", first, offset), first.type), start.type, kind)
    shortest = 28 * _DAY if isinstance(kind, YearMonthIntervalType) else 1
    kernel = partial(_of_times, nth, _DAY if start.type == DATE else 1, shortest)
    return call("sequence", kernel, [start, stop, step], ArrayType(start.type, False))


def _lengths(starts: Array, stops: Array, steps: Array) -> Array:
    if (wrong := (starts != stops) & (np.sign(steps) != np.where(starts < stops, 1, -1))).any():
        row = wrong.argmax()
        raise IllegalArgumentException(f"Illegal sequence boundaries: {starts[row]} to {stops[row]} by {steps[row]}")
    # A distance may need all 64 bits.
    distances = (np.maximum(starts, stops) - np.minimum(starts, stops)).view(np.uint64)
    return allowed(distances // np.maximum(abs(steps).view(np.uint64), 1)) + 1


def _of_integers(starts: NumberColumn, stops: NumberColumn, given: NumberColumn | None = None) -> Column:
    steps = np.where(starts.values <= stops.values, 1, -1) if given is None else given.values
    lengths = _lengths(starts.values, stops.values, steps)
    values = positions_in(lengths)
    values *= np.repeat(steps, lengths)
    values += np.repeat(starts.values, lengths)
    return SeqColumn.of_offsets(of_numbers(values), offsets_of(lengths))


def _of_times(
    nth: Lambda, unit: int, shortest: int, starts: NumberColumn, stops: NumberColumn, steps: NumberColumn
) -> Column:
    """Months and days vary in length, so it makes enough times, and keeps those within the bounds."""
    lengths = _lengths(starts.values * unit, stops.values * unit, steps.values * shortest) + (steps.values != 0)
    owners = owners_in(lengths)
    times = computed(nth, starts.take(owners), of_numbers(positions_in(lengths) * steps.values[owners]))
    is_within = (numbers(times) - stops.values[owners]) * np.sign(steps.values)[owners] <= 0
    return Items(SeqColumn.of_offsets(times, offsets_of(lengths))).only(is_within)
