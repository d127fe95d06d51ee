"""Consecutive row steps fused into one kernel: a batch in, batches out, with CPython taking the rows it can't."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from copy import copy
from functools import partial
from typing import Any

import numpy as np

from firesteel import columns
from firesteel._ext.arena import ArenaOwner
from firesteel.columns import BATCH_ROWS, Column, SeqColumn, concat, simplified
from firesteel.columns.column import Array
from firesteel.columns.stream import sliced
from firesteel.compiler.captures import step_function
from firesteel.compiler.dispatch import call, for_each, get_item, truth
from firesteel.compiler.garbage import Collector
from firesteel.compiler.ir import I64
from firesteel.compiler.kernel import Refused, RowLoop, refuse_changing_captures, refuse_unless, surviving, traced
from firesteel.compiler.partitions import OnList
from firesteel.compiler.readers import Reader
from firesteel.compiler.report import Report
from firesteel.compiler.steps import RowStep, interpret
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import NONE, Tuple, Value
from firesteel.compiler.writers import Finish, Output
from firesteel.compiler.yielded import Yielded

# The most that replayed rows may yield before it is passed on, without waiting to be merged with other rows.
_MAX_MERGED = 1 << 16
_SAMPLED, _LONG_ROW = 512, 256
# A kernel that guessed types from a sample guesses again once this many rows, and this share, have been replayed.
_MAX_MISSES, _MAX_MISSED_SHARE = 256, 0.01
_MAX_GUESSES, _MISSES_SAMPLED = 4, 64


class RowKernel:
    """Raises Refused, unless all of `steps` compile for records of the type of `sample`.

    If its output `is_counted` and no more, each record of it is None.
    """

    def __init__(
        self, steps: Sequence[RowStep], sample: Column, neighbours: Sequence[Any], room: int, is_counted: bool = False
    ) -> None:
        self.steps, self._type, self._neighbours, self._is_counted = steps, sample.type, neighbours, is_counted
        self._sample: Column | None = sample
        self._sampled: list[Any] = []  # the records that types were guessed from, if any were
        self._guesses = 1
        self._arena = ArenaOwner(room)  # a row whose temporaries take more is replayed
        self._takes_lots = isinstance(steps[0].function, OnList)
        self._build()
        self._sample = None

    def _build(self) -> None:
        traced(self._emit)
        refuse_changing_captures(self._loop.t, [step.function for step in self.steps], self._neighbours)
        self._loop.load()
        self._missed: list[Any] = []
        self.count_afresh()

    def count_afresh(self) -> None:
        self.rows = 0
        self.replays = [0] * len(self.steps)  # by the step at which the row left the kernel

    def respecialised(self) -> RowKernel:
        """A kernel that also expects the rows that were replayed, if they were many and that may help; or this one."""
        if not self._missed or sum(self.replays) < max(_MAX_MISSES, _MAX_MISSED_SHARE * self.rows):
            return self
        wider = copy(self)
        wider._sampled, wider._guesses = self._missed + self._sampled, self._guesses + 1
        self._sampled, self._missed = [], []
        with suppress(Refused):
            wider._build()
            return wider
        return self

    def reason_for_replays(self) -> str:
        step = self.replays.index(max(self.replays))
        return next((why for at, why in self._loop.t.gaps if at == step), "too many rows had to be replayed")

    def _first_records(self) -> list[Any]:
        if self._sample is not None and not self._sampled:
            self._sampled = self._sample.slice(0, min(self._sample.length, _SAMPLED)).to_list()
        return self._sampled

    def _emit(self, t: Trace) -> None:
        self._finish: Finish | None = None
        self._furthest = 0
        self._log = np.empty((0, 3), np.int64)
        self._source = t.source = Reader.of(t, "input", self._type)
        t.sample = self._first_records
        self._output = Output(t)
        log, logged = t.array(lambda: self._log), t.slot(0)
        self._logged_index, _ = t.parameter(I64)
        self._loop = loop = RowLoop(t)
        self._exits = [t.new_block() for _ in self.steps]
        t.replay_at(self._exits[0])
        t.collector = collector = Collector(t) if self._takes_lots else None
        with surviving(t):
            self._emit_steps(t, 0, self._source.read(t, loop.row))
            if t.waiting:
                t.guard(t.waiting.get().eq(0))
            loop.next_row()
        t.collector = None
        refuse_unless(t, self._finish is not None, self._furthest)
        with t.inside(loop.close(frees_rows=True)):
            t.give(self._logged_index, logged.get())
        replay, cause = t.new_block(), t.slot(I64)
        for step, block in enumerate(self._exits):
            with t.inside(block):
                cause.set(step)
                t.jump(replay)
        with t.inside(replay):
            loop.roll_back()
            for field, value in enumerate([loop.row, self._output.room.count.get(), cause.get()]):
                log.store(value, logged.get() * 3 + field)
            logged.set(logged.get() + 1)
            loop.leave() if any(effect.is_ordered for effect in t.effects) else loop.next_row()
        if collector:
            collector.finish()

    def _emit_steps(self, t: Trace, index: int, record: Value) -> None:
        t.step = min(index, len(self.steps) - 1)
        self._furthest = max(self._furthest, t.step)
        if index == len(self.steps):
            self._finish = self._output.append(NONE if self._is_counted else record)
            return
        t.replay_at(self._exits[index])
        t.where = ("step", index)
        kind = self.steps[index].kind
        apply = partial(call, t, step_function(t, [step.function for step in self.steps], index))
        onward = partial(self._emit_steps, t, index + 1)
        if kind == "map":
            onward(apply(record))
        elif kind == "filter":
            with t.when(truth(t, apply(record))):
                onward(record)
        elif kind == "keyBy":
            onward(Tuple([apply(record), record]))
        elif kind == "flatMap":
            _expand(t, apply(record), onward)
        else:
            key, result = get_item(t, record, t.constant(0)), apply(get_item(t, record, t.constant(1)))
            if kind == "mapValues":
                onward(Tuple([key, result]))
            else:
                _expand(t, result, lambda item: onward(Tuple([key, item])))

    def run(self, batch: Column, steps: Sequence[RowStep], report: Report) -> Iterator[Column]:
        """The output for `batch`, lazily. `steps` are the task's own."""
        functions, loop, start = [step.function for step in steps], self._loop, 0
        assert self._finish is not None
        if self._takes_lots and isinstance(batch, SeqColumn) and (size := batch.ends[0] - batch.starts[0]) > _LONG_ROW:
            for effect in loop.t.effects:
                effect.expect(int(size))
        while start < batch.length:
            self._source.point_at(batch)
            if len(self._log) < batch.length:
                self._log = np.empty((batch.length, 3), np.int64)
            reached, status = loop.call(start, batch.length, functions, self._arena)
            output = simplified(self._finish()) if self._output.room.used else columns.NoneColumn(0)
            log = self._log[: loop.arguments[self._logged_index]].copy()
            if status >= 0 and not loop.relieve(status, reached - start):
                log = np.vstack([log, [reached, output.length, 0]])
                reached += 1
            self._count(batch, range(start, reached), log, report)
            if len(log):
                missed = batch.take(log[:, 0].copy())
                self._remember(missed)
                yield from _with_replays(output, missed.to_list(), log[:, 1], steps)
            else:
                yield from sliced(output, 2 * BATCH_ROWS)
            start = reached

    def _remember(self, missed: Column) -> None:
        if self._sampled and self._guesses < _MAX_GUESSES and len(self._missed) < _MISSES_SAMPLED:
            self._missed += missed.take(np.arange(0, missed.length, 1 + missed.length // _MISSES_SAMPLED)).to_list()

    def _count(self, batch: Any, rows: range, log: Array, report: Report) -> None:
        """Counts records, of which a row may be a whole list."""
        sizes = batch.ends - batch.starts if self._takes_lots else None
        records, replayed = len(rows) if sizes is None else int(sizes[rows.start : rows.stop].sum()), 0
        if len(log):
            for step, count in enumerate(np.bincount(log[:, 2], None if sizes is None else sizes[log[:, 0]])):
                self.replays[step] += int(count)
                replayed += int(count)
        self.rows += records
        report.compiled_rows += records - replayed
        report.replayed_rows += replayed


def _expand(t: Trace, items: Value, onward: Callable[[Value], object]) -> None:
    outer, t.yielded = t.yielded, t.yielded or Yielded(t)
    try:
        for_each(t, items, onward)
    finally:
        t.yielded = outer


def _with_replays(output: Column, records: list[Any], positions: Array, steps: Sequence[RowStep]) -> Iterator[Column]:
    """`output`, with what CPython makes of each record inserted at its position."""
    values: list[Any] = []
    places: list[int] = []
    sent = 0

    def merged(stop: int) -> Column:
        nonlocal sent
        native, first = output.slice(sent, stop), sent
        order = np.insert(
            np.arange(stop - first), np.array(places, np.int64) - first, np.arange(len(values)) + stop - first
        )
        whole = concat([native, columns.from_list(values.copy())]).take(order) if values else native
        sent = stop
        values.clear()
        places.clear()
        return whole

    position = 0

    def source() -> Iterator[Any]:
        nonlocal position
        for record, position in zip(records, positions.tolist(), strict=True):  # noqa: B007
            yield record

    try:
        for value in interpret(steps, source()):
            values.append(value)
            places.append(position)
            if len(values) >= _MAX_MERGED:
                yield merged(position)
    except Exception:
        yield merged(position)
        raise
    yield merged(output.length)
