"""The functions that exist only over a window.

Each is given a `Stretch`, the slice of its rows that is wanted, the bounds of their frames, and its arguments.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

import numpy as np

from firesteel.columns import Column, concat
from firesteel.columns.column import Array
from firesteel.sql.builtins.access import field_at, struct_of
from firesteel.sql.builtins.casting import converted
from firesteel.sql.builtins.coercion import Mismatch, coerced, expect
from firesteel.sql.builtins.registry import apply, builtin, constant, reduce
from firesteel.sql.logical.expressions import FALSE, Expr, Frame, Reducer, literal
from firesteel.sql.runtime.items import picked
from firesteel.sql.runtime.sliding import present_in
from firesteel.sql.runtime.stretch import Stretch
from firesteel.sql.runtime.values import of_numbers
from firesteel.sql.types import BOOLEAN, DOUBLE, INTEGER, NULL, DataType, NumericType

_SO_FAR = Frame("rows", None, 0)
_ONE, _NULL = literal(1, INTEGER), literal(None, NULL)


def _row_numbers(stretch: Stretch) -> Array:
    return np.subtract(stretch.rows + 1, stretch.partitions[0])


def _ranks(stretch: Stretch) -> Array:
    return np.subtract(stretch.peers[0] + 1, stretch.partitions[0])


def _dense_ranks(stretch: Stretch) -> Array:
    return stretch.dense_ranks


def _sizes(stretch: Stretch) -> Array:
    return np.subtract(stretch.partitions[1], stretch.partitions[0])


def _percent_ranks(stretch: Stretch) -> Array:
    return np.divide(_ranks(stretch) - 1, np.maximum(_sizes(stretch) - 1, 1))


def _shares_so_far(stretch: Stretch) -> Array:
    return np.divide(stretch.peers[1] - stretch.partitions[0], _sizes(stretch))


def _tiles(count: int, stretch: Stretch) -> Array:
    """The first tiles have one row more than the others."""
    before, (least, longer) = _row_numbers(stretch) - 1, np.divmod(_sizes(stretch), count)
    return np.where(before < longer * (least + 1), before // (least + 1), (before - longer) // np.maximum(least, 1)) + 1


def _ranking(name: str, numbers: Callable[[Stretch], Array], kind: DataType, frame: Frame, detail: int = 0) -> Expr:
    reducer = Reducer(name, None, over_window=partial(_numbered, numbers), detail=detail, frame=frame)
    return reduce(reducer, [], kind, nullable=False)


def _numbered(numbers: Callable[[Stretch], Array], stretch: Stretch, rows: slice, *_: Array) -> Column:
    return of_numbers(numbers(stretch)[rows])


builtin("row_number")(lambda: _ranking("row_number", _row_numbers, INTEGER, _SO_FAR))
builtin("rank", shown="RANK()")(lambda: _ranking("rank", _ranks, INTEGER, _SO_FAR))
builtin("dense_rank", shown="DENSE_RANK()")(lambda: _ranking("dense_rank", _dense_ranks, INTEGER, _SO_FAR))
builtin("percent_rank", shown="PERCENT_RANK()")(lambda: _ranking("percent_rank", _percent_ranks, DOUBLE, _SO_FAR))
builtin("cume_dist")(lambda: _ranking("cume_dist", _shares_so_far, DOUBLE, Frame("range", None, 0)))


def _integer(value: Expr, what: str, must_be_positive: bool = True) -> int:
    number: int | None = constant(coerced(value, INTEGER), what)
    if number is None or (must_be_positive and number < 1):
        raise Mismatch(f"{what} must be {'positive' if must_be_positive else 'a number'}, not {number}")
    return number


@builtin("ntile")
def _ntile(tiles: Expr = _ONE) -> Expr:
    count = _integer(tiles, "the number of tiles")
    return _ranking("ntile", partial(_tiles, count), INTEGER, _SO_FAR, count)


def _nth(name: str, args: list[Expr], index: int, ignores_nulls: bool, frame: Frame | None, nullable: bool) -> Expr:
    """The value at `index` in the frame, counted from its end if negative; or else the second argument, if any."""
    kernel = partial(_nth_in_frames, index, args[0].type if ignores_nulls else None)
    reducer = Reducer(name, None, over_window=kernel, detail=(index, ignores_nulls), frame=frame)
    return reduce(reducer, args, args[0].type, nullable)


def _nth_in_frames(
    index: int,
    without_nulls: DataType | None,
    _: Stretch,
    rows: slice,
    starts: Array,
    ends: Array,
    values: Column,
    defaults: Column | None = None,
) -> Column:
    if without_nulls is not None:
        (values,), starts, ends = present_in([values], [without_nulls], starts, ends)
    wanted = (starts if index >= 0 else ends) + index
    missing = (wanted < starts) | (wanted >= ends)
    if defaults is None:
        return picked(values, wanted, missing)
    others = defaults.take(np.flatnonzero(missing) + rows.start)
    return concat([values, others]).take(np.where(missing, values.length - 1 + np.cumsum(missing), wanted))


def _is_set(flag: Expr | None) -> bool:
    return bool(constant(coerced(flag or FALSE, BOOLEAN), "ignoreNulls"))


def _shifted(
    name: str, value: Expr, offset: Expr = _ONE, default: Expr = _NULL, ignores_nulls: Expr | None = None
) -> Expr:
    shift = _integer(offset, "the offset", must_be_positive=False) * (1 if name == "lead" else -1)
    args = [value] if default == _NULL else [value, converted(default, value.type)]
    nullable = default.nullable or any(arg.nullable for arg in args)
    if not (shift and _is_set(ignores_nulls)):
        return _nth(name, args, 0, False, Frame("rows", shift, shift), nullable)
    frame = Frame("rows", 1, None) if shift > 0 else Frame("rows", None, -1)
    return _nth(name, args, shift - (shift > 0), True, frame, nullable)


for _name in ("lag", "lead"):
    builtin(_name, shown=f"{_name}({{}}, {{}}, {{}})")(partial(_shifted, _name))


@builtin("nth_value", shown=lambda value, n, skips="": f"nth_value({value}, {n}){' ignore nulls' * (skips == 'true')}")
def _nth_value(value: Expr, offset: Expr, ignores_nulls: Expr | None = None) -> Expr:
    return _nth("nth_value", [value], _integer(offset, "the offset") - 1, _is_set(ignores_nulls), None, True)


@builtin("counter_diff")
def _counter_diff(value: Expr, start: Expr | None = None) -> Expr:
    """The rise since the last value that wasn't null; but null where the counter fell, or has another start."""
    expect(value, NumericType, "a number")
    start = start or _ONE
    reading = apply("when", apply("isnotnull", value), struct_of([value, start], ["value", "start"]))
    last = _nth("counter_diff", [reading], -2, True, _SO_FAR, True)
    goes_on = apply("and", apply(">=", value, field_at(last, 0)), apply("<=>", start, field_at(last, 1)))
    return apply("when", goes_on, apply("-", value, field_at(last, 0)))
