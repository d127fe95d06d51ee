"""Computes window functions by sorting the rows.

Small partitions are taken many at a time. A large one is stored, which gives its size and its totals, and is then read
in pieces, keeping only the rows that frames still need.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from firesteel.columns import Column, StructColumn, concat
from firesteel.columns.column import Array
from firesteel.columns.frozen import freeze
from firesteel.columns.stream import sliced
from firesteel.errors import SparkRuntimeException
from firesteel.operators.chunks import Input, chunks, fits
from firesteel.operators.keys import paired
from firesteel.operators.sort import order_of, sort
from firesteel.operators.store import Block, Store
from firesteel.sql.logical.expressions import Frame, Reducer
from firesteel.sql.runtime.accumulators import Groups, feed
from firesteel.sql.runtime.batch import Batch, Layout, Task, paths_in
from firesteel.sql.runtime.sliding import KEEPS_ROWS, Slider
from firesteel.sql.runtime.steps import Runner
from firesteel.sql.runtime.stretch import Place, Stretch, changes
from firesteel.sql.runtime.values import field_of, present, spread
from firesteel.sql.types import DataType

if TYPE_CHECKING:
    from firesteel.executor.program import Setting

PIECE_ROWS = 1 << 15
_SHORT_FRAME = 16
# A stretch may take this many times an operator's share of memory.
_ROOMS = 4
# What a row takes, beyond its stored size, while it is sorted in memory.
_SORTING_BYTES = 64


class Function(NamedTuple):
    """Its arguments are `fields` of a record's inputs, and the field `limits` serves `Stretch.frames`."""

    reducer: Reducer
    frame: Frame
    fields: tuple[int, ...]
    kinds: tuple[DataType, ...]
    limits: int
    state: DataType

    @property
    def is_whole(self) -> bool:
        return self.frame.start is None and self.frame.end is None

    @property
    def is_short(self) -> bool:
        unit, start, end = self.frame
        return unit == "rows" and isinstance(start, int) and isinstance(end, int) and end - start < _SHORT_FRAME

    def arguments(self, records: Column) -> list[Column]:
        return [_input(records, field) for field in self.fields]


def _input(records: Column, field: int) -> Column:
    return field_of(field_of(field_of(records, 1), 1), field)


class OverWindows:
    """Turns `(partition's key, values of given)` into `(columns, results)`.

    On the way, rows have the layout of `records`, which is `(keys, (columns, inputs))`. See `Stretch` for the keys.
    """

    def __init__(self, has_keys: bool, given: Layout, records: Layout, functions: Sequence[Function]) -> None:
        self._has_keys, self._paths = has_keys, paths_in((None, given))
        self._records, self._functions = records, functions

    def __call__(self, setting: Setting) -> Runner:
        stage: dict[Any, Any] = {}
        return lambda index, data: self._run(data, Task(index, setting, stage), setting.store)

    def _run(self, data: Input, task: Task, store: Store) -> Iterator[Column]:
        for part in _parts(self._sorted(data, task, store), store):
            runs = [_Run(function, store) for function in self._functions]
            if isinstance(part, Column):
                stretch = Stretch(field_of(part, 0))
                frames = [run.frames(stretch, part) for run in runs]
                yield from _results(runs, stretch, part, frames, slice(0, part.length))
            else:
                yield from _in_pieces(runs, part, store)

    def _sorted(self, data: Input, task: Task, store: Store) -> Iterator[Column]:
        """Partitions needn't be in order among themselves, so they are sorted in chunks that fit the cache."""

        def records(pairs: Column) -> Column:
            return Batch.of_records(pairs, self._paths, task).records(self._records)

        if not self._has_keys:
            batches = map(records, data.batches())
            yield from sort(batches, False, store) if any(self._records[0]) else batches
            return
        for (chunk,) in chunks([data], store):
            if not fits([chunk], store) and chunk.nbytes + _SORTING_BYTES * chunk.length > 2 * store.room:
                yield from sort(map(records, chunk.batches()), False, store)
            elif chunk.length:
                whole = records(chunk.column())
                yield whole.take(order_of(field_of(whole, 0), False, whole.length))


def _parts(batches: Iterable[Column], store: Store) -> Iterator[Column | list[Block]]:
    """Columns of whole partitions, or the blocks of one large partition, cut at the same rows whatever the batches."""
    blocks: list[Block] = []
    pending, rest = iter(batches), concat([])
    while True:
        held, rows = [rest], rest.length
        while rows <= PIECE_ROWS and (batch := next(pending, None)):
            held.append(batch)
            rows += batch.length
        if not (rest := concat(held)).length:
            return
        # What is left always begins with a row of the partition that the blocks belong to.
        keys = field_of(field_of(rest.slice(0, min(rows, PIECE_ROWS + 1)), 0), 0)
        ends = [*(np.flatnonzero(changes(keys)) + 1).tolist(), *[rows] * (rows <= PIECE_ROWS)]
        cut = PIECE_ROWS if not ends else ends[0] if blocks else ends[-1]
        part, rest = rest.slice(0, cut), rest.slice(cut, rows)
        if ends and not blocks:
            yield part
            continue
        blocks.append(store.put(freeze(part)))
        if ends:
            yield blocks
            blocks = []


def _in_pieces(runs: Sequence[_Run], blocks: list[Block], store: Store) -> Iterator[Column]:
    for run in runs:
        run.prepare(_thawed(blocks))
    place, done = Place(sum(block.frozen.rows for block in blocks)), 0
    pieces, records = _thawed(blocks), concat([])
    while place.rows + done < place.size:
        # While rows have to stay, the stretch doubles, so that the work stays linear.
        records = concat([records, *islice(pieces, 1 + records.length // PIECE_ROWS)])
        _check_size(store, records)
        stretch = Stretch(field_of(records, 0), place)
        frames = [run.frames(stretch, records) for run in runs]
        if place.rows + records.length == place.size:
            yield from _results(runs, stretch, records, frames, slice(done, records.length))
            return
        # A frame that reaches the last row may go on in the next piece.
        ready = min(records.length - 1, *[int(np.searchsorted(ends, records.length)) for _, ends in frames])
        if ready > done:
            yield from _results(runs, stretch, records, frames, slice(done, ready))
            needs = [run.first_needed(int(starts[ready])) for run, (starts, _) in zip(runs, frames, strict=True)]
            first = min(ready, *needs)
            for run in runs:
                run.drop(first)
            records, place, done = records.slice(first, records.length), stretch.place_of(first), ready - first


def _thawed(blocks: Iterable[Block]) -> Iterator[Column]:
    return (block.frozen.window(0, block.frozen.rows).thaw() for block in blocks)


def _results(
    runs: Sequence[_Run], stretch: Stretch, records: Column, frames: Sequence[tuple[Array, Array]], rows: slice
) -> Iterator[Column]:
    results = [run.values(stretch, records, rows, *frame) for run, frame in zip(runs, frames, strict=True)]
    columns = field_of(field_of(records, 1), 0).slice(rows.start, rows.stop)
    return sliced(paired(columns, StructColumn(results, columns.length)))


def _check_size(store: Store, column: Column) -> None:
    if (column.length > 2 * PIECE_ROWS and column.nbytes > _ROOMS * store.room) or column.footprint > 16 * store.room:
        raise SparkRuntimeException(
            f"A window function needs more than {_ROOMS * store.room >> 20:,} MB of one partition in memory at once. "
            "Partition the window more finely, shorten its frame, or raise --memory."
        )


class _Run:
    """A function on its way through some small partitions, or a large one."""

    def __init__(self, function: Function, store: Store) -> None:
        self._function, self._reducer = function, function.reducer
        self._slider = Slider(function.reducer, function.kinds, function.state, lambda made: _check_size(store, made))
        # The result for a whole partition; or the state of the rows up to `_covered`, if the frame only grows.
        self._total: Column | None = None
        self._state: Column | None = None
        self._covered = 0
        self._carries = False

    def prepare(self, pieces: Iterable[Column]) -> None:
        """For a large partition."""
        function, begin = self._function, self._reducer.begin
        if begin and function.is_whole:
            accumulator = begin()
            for piece in pieces:
                groups = Groups(np.zeros(piece.length, np.int32), 1)
                feed(accumulator, self._reducer, groups, function.arguments(piece), function.kinds)
            self._total = self._finished(accumulator.finish(1))
        self._carries = bool(begin) and function.frame.start is None and self._reducer.name not in KEEPS_ROWS

    def frames(self, stretch: Stretch, records: Column) -> tuple[Array, Array]:
        if self._total is not None:
            return stretch.rows, stretch.rows
        starts, ends = stretch.frames(self._function.frame, _input(records, self._function.limits))
        return starts if self._function.fields else stretch.rows, ends

    def first_needed(self, next_start: int) -> int:
        return self._covered if self._carries and self._total is None else next_start

    def drop(self, rows: int) -> None:
        self._covered -= rows

    def values(self, stretch: Stretch, records: Column, rows: slice, starts: Array, ends: Array) -> Column:
        starts, ends, columns = starts[rows], ends[rows], self._function.arguments(records)
        if self._total is not None:
            return self._total.take(np.zeros(len(starts), np.int32))
        if self._reducer.over_window:
            result: Column = self._reducer.over_window(stretch, rows, starts, ends, *columns)
            return result
        is_new = np.append(True, (starts[1:] != starts[:-1]) | (ends[1:] != ends[:-1]))
        if is_new.all():
            return self._finished(self._states(columns, starts, ends))
        return self._finished(self._states(columns, starts[is_new], ends[is_new])).take(np.cumsum(is_new) - 1)

    def _states(self, columns: Sequence[Column], starts: Array, ends: Array) -> Column:
        if self._state is None:
            states = self._slider.states(columns, starts, ends, self._function.is_whole or self._function.is_short)
        else:
            fresh = self._slider.singly([column.slice(self._covered, column.length) for column in columns])
            seeded = concat([self._state, fresh])
            states = self._slider.merging().states([seeded], np.zeros_like(starts), ends - self._covered + 1)
        if self._carries:
            self._state, self._covered = states.slice(len(ends) - 1, len(ends)).compact(), int(ends[-1])
        return states

    def _finished(self, states: Column) -> Column:
        if self._reducer.finish is None:
            return states
        rows, values = present(states, self._function.state)
        return spread(self._reducer.finish(values), rows, states.length)
