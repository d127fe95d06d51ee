"""A reducer's state for each of many frames, whose bounds never go back, with work linear in the rows."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from firesteel._ext import convert, sliding
from firesteel.columns import Column, NoneColumn, NumberColumn, SeqColumn, concat
from firesteel.columns.column import Array
from firesteel.operators.keys import paired
from firesteel.sql.logical.expressions import Reducer
from firesteel.sql.runtime.accumulators import Groups, Pick, folded
from firesteel.sql.runtime.items import first_occurrences, offsets_of, picked
from firesteel.sql.runtime.keys import as_key
from firesteel.sql.runtime.values import all_present, interleaved, nulled, numbers, of_numbers
from firesteel.sql.types import DataType


def present_in(
    columns: Sequence[Column], kinds: Sequence[DataType], starts: Array, ends: Array
) -> tuple[list[Any], Array, Array]:
    """The rows without nulls, and the same frames among those."""
    rows, values = all_present(columns, kinds)
    if rows is None:
        return values, starts, ends
    is_present = np.zeros(columns[0].length, bool)
    is_present[rows] = True
    before = offsets_of(is_present)
    return values, before[starts], before[ends]


def _counts(starts: Array, ends: Array, *_: Column) -> Column:
    return of_numbers(ends - starts)


def _integer_sums(starts: Array, ends: Array, column: Column) -> Column:
    values = numbers(column)
    # The running total may wrap around, as long as no frame's sum does.
    if max(-int(values.min(initial=0)), int(values.max(initial=0))) * int((ends - starts).max()) >= 2**63:
        values = values.astype(object)
    totals = np.cumsum(np.concatenate([np.zeros(1, values.dtype), values]))
    return nulled(of_numbers(totals[ends] - totals[starts]), starts == ends)


def _real_sums(starts: Array, ends: Array, column: NumberColumn) -> Column:
    return nulled(of_numbers(sliding.fold["double"](column.values, starts, ends, 0.0)), starts == ends)


def _extremes(flip: int, starts: Array, ends: Array, column: NumberColumn) -> Column:
    least = sliding.fold["int64_t"](column.values ^ flip, starts, ends, 2**63 - 1)
    return nulled(of_numbers(least ^ flip), starts == ends)


def _preferred(pick: Pick, starts: Array, ends: Array, column: Column) -> Column:
    if not column.length:
        return NoneColumn(len(starts))
    order, ranks = pick.preference(column), np.empty(column.length, np.int64)
    ranks[order] = np.arange(column.length)
    return picked(column, order[sliding.fold["int64_t"](ranks, starts, ends, column.length - 1)], starts == ends)


def _views(starts: Array, ends: Array, column: Column) -> Column:
    return SeqColumn(column, starts, ends)


# By the reducer's name. A sample of a frame is the whole of it, which costs nothing here.
_DIRECT: dict[str, Callable[..., Column]] = {
    "count": _counts,
    "sum": _integer_sums,
    "real_sum": _real_sums,
    "min": partial(_extremes, 0),
    "max": partial(_extremes, -1),
    "collect": _views,
    "sample": _views,
}
# Their states here refer to the rows, which must therefore stay.
KEEPS_ROWS = frozenset(["collect", "sample", "distinct"])


class Slider:
    """Frames that `are_short`, or that don't overlap, are folded one by one. `check` sees each column of states."""

    def __init__(
        self, reducer: Reducer, kinds: Sequence[DataType], state: DataType, check: Callable[[Column], None]
    ) -> None:
        self._reducer, self._kinds, self._state, self._check = reducer, kinds, state, check

    def merging(self) -> Slider:
        """One that takes this one's states."""
        return Slider(self._reducer.merge or self._reducer, [self._state], self._state, self._check)

    def states(self, columns: Sequence[Column], starts: Array, ends: Array, are_short: bool = False) -> Column:
        if self._reducer.skips_nulls:
            columns, starts, ends = present_in(columns, self._kinds, starts, ends)
        if direct := _DIRECT.get(self._reducer.name):
            return direct(starts, ends, *columns)
        if self._reducer.begin and isinstance(pick := self._reducer.begin(), Pick):
            return _preferred(pick, starts, ends, *columns)
        if are_short:
            rows = convert.expand_ranges(starts, ends)
            owners = np.repeat(np.arange(len(starts)), ends - starts)
            return self.fold(owners, len(starts), [column.take(rows) for column in columns])
        pivots = sliding.pivots(starts, ends)
        if self._reducer.name == "distinct" and (starts == pivots).all():
            return self._growing_sets(columns[0], starts, ends)
        return self.merging()._by_scans(self.singly(columns), starts, pivots, ends)

    def fold(self, owners: Array, count: int, columns: Sequence[Column]) -> Column:
        states = folded(self._reducer, Groups(owners.astype(np.int32), count), columns, self._kinds)
        self._check(states)
        return states

    def singly(self, columns: Sequence[Column]) -> Column:
        """The state of each row alone."""
        return self.fold(np.arange(columns[0].length), columns[0].length, columns)

    def _growing_sets(self, values: Column, starts: Array, ends: Array) -> Column:
        blocks = np.searchsorted(starts, np.arange(values.length), "right")
        are_new = first_occurrences(paired(of_numbers(blocks), as_key(values, self._kinds[0])))
        before = offsets_of(are_new)
        return SeqColumn(values.take(np.flatnonzero(are_new)), before[starts], before[ends])

    def _by_scans(self, states: Column, starts: Array, pivots: Array, ends: Array) -> Column:
        rows, edges = np.arange(states.length), np.unique(np.concatenate([[0, states.length], pivots]))
        sizes = np.diff(edges)
        with_tail, with_head = np.flatnonzero(starts < pivots), np.flatnonzero(pivots < ends)
        parts = []
        if len(with_tail):
            from_end = np.repeat(edges[1:], sizes) - 1 - rows
            tails = self._scan(states.take(rows[::-1].copy()), from_end[::-1], is_backwards=True)
            parts.append(tails.take(states.length - 1 - starts[with_tail]))
        if len(with_head):
            heads = self._scan(states, rows - np.repeat(edges[:-1], sizes), is_backwards=False)
            parts.append(heads.take(ends[with_head] - 1))
        return self.fold(np.concatenate([with_tail, with_head]), len(starts), [concat(parts)])

    def _scan(self, states: Column, positions: Array, is_backwards: bool) -> Column:
        """Each state merged with those before it in its block: pairs first, then a scan of the pairs, then the rest."""

        def merged(earlier: Column, later: Column) -> Column:
            both = concat([later, earlier] if is_backwards else [earlier, later])
            return self.fold(np.tile(np.arange(later.length), 2), later.length, [both])

        is_odd = positions & 1 == 1
        if not len(odd := np.flatnonzero(is_odd)):
            return states
        pairs = self._scan(merged(states.take(odd - 1), states.take(odd)), positions[odd] >> 1, is_backwards)
        firsts, even = np.flatnonzero(positions == 0), np.flatnonzero(~is_odd & (positions > 0))
        parts = [(firsts, states.take(firsts)), (odd, pairs)]
        if len(even):
            parts.append((even, merged(pairs.take(offsets_of(is_odd)[even] - 1), states.take(even))))
        return interleaved(parts, states.length)
