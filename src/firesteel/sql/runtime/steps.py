"""The steps that queries lower to. Each is built on the driver, and called on a rank once a stage."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from firesteel.columns import BATCH_ROWS, Column, NoneColumn, ObjectColumn, StructColumn, concat
from firesteel.columns.column import Array
from firesteel.columns.stream import sliced
from firesteel.errors import SparkRuntimeException
from firesteel.operators.aggregate import Combiner
from firesteel.operators.keys import paired
from firesteel.sql.logical.expressions import Call, Expr, Reducer
from firesteel.sql.runtime.accumulators import Groups, feed
from firesteel.sql.runtime.batch import Batch, Layout, Task, exprs_in, may_grow, paths_in
from firesteel.sql.runtime.values import field_of, filled, nulled, truths
from firesteel.sql.types import DataType

if TYPE_CHECKING:
    from firesteel.executor.program import Setting

Runner = Callable[..., Iterable[Column]]

# Below this many rows a batch costs more in Python than in its kernels, so neighbours are joined.
_FEW_ROWS = 4096
_BATCH_BYTES, _FIRST_ROWS = 16 << 20, 128
# What one batch's states may take, however small the budget.
_LEAST_STATE_BYTES = 64 << 20


class Calculate:
    """Filters records that have `layout`, and makes others, of the values of `results`."""

    def __init__(self, layout: Layout, conditions: Sequence[Expr], results: Layout) -> None:
        self._paths, self._conditions, self.results = paths_in(layout), conditions, results
        self._most_rows = max(1, _BATCH_BYTES // (8 * sum(isinstance(expr, Call) for expr in exprs_in(results)) + 1))
        self._may_grow = may_grow(exprs_in(results))

    def __call__(self, setting: Setting) -> Runner:
        stage: dict[Any, Any] = {}
        return lambda index, data: _joined(self._run(data.batches(), Task(index, setting, stage)))

    def _run(self, inputs: Iterable[Column], task: Task) -> Iterator[Column]:
        # A value may be of any size, so a batch grows only as far as those before it show to be safe.
        rows = min(self._most_rows, _FIRST_ROWS) if self._may_grow else self._most_rows
        for records in inputs:
            while records.length:
                some, records = _split(records, rows)
                nbytes = 1
                if (batch := Batch.of_records(some, self._paths, task).where(self._conditions)).length:
                    for made in self.make(batch):
                        nbytes += made.nbytes if self._may_grow else 0
                        yield made
                if self._may_grow:
                    rows = max(1, min(self._most_rows, 32 * rows, _BATCH_BYTES * max(1, batch.length) // nbytes))

    def make(self, batch: Batch) -> Iterator[Column]:
        yield batch.records(self.results)


def _split(records: Column, rows: int) -> tuple[Column, Column]:
    if records.length <= rows:
        return records, NoneColumn(0)
    return records.slice(0, rows), records.slice(rows, records.length)


def _joined(batches: Iterable[Column]) -> Iterator[Column]:
    held: list[Column] = []
    rows, nbytes, wanted = 0, 0, 1
    for batch in batches:
        if batch.length >= _FEW_ROWS and not held:
            yield batch
            continue
        # The first rows go at once, for a consumer that wants only a few.
        rows, nbytes = rows + batch.length, nbytes + batch.nbytes
        if rows < wanted and nbytes < _BATCH_BYTES // 16 and len(held) < 64:
            held.append(batch.compact())
        else:
            yield concat([*held, batch])
            held, rows, nbytes, wanted = [], 0, 0, min(2 * _FEW_ROWS, 8 * rows)
    if held:
        yield concat(held)


class CalculateEach(Calculate):
    """`results` has several layouts, and each row gives a record in each."""

    def make(self, batch: Batch) -> Iterator[Column]:
        return map(batch.records, self.results)


class CalculateInTurn(Calculate):
    """As `CalculateEach`, but a row's records stay together."""

    def make(self, batch: Batch) -> Iterator[Column]:
        count = len(self.results)
        step = max(1, BATCH_ROWS // count)
        forms = [batch.records(layout) for layout in self.results]
        for first in range(0, batch.length, step):
            rows = min(step, batch.length - first)
            order = np.arange(rows * count).reshape(count, rows).T.ravel()
            yield concat([form.slice(first, first + rows) for form in forms]).take(order)


class Unnest(Calculate):
    """Gives `(values of results, struct)` for each struct of an array."""

    def __init__(
        self, layout: Layout, conditions: Sequence[Expr], results: Layout, array: Expr, is_outer: bool
    ) -> None:
        super().__init__(layout, conditions, results)
        self._array, self._is_outer = array, is_outer

    def make(self, batch: Batch) -> Iterator[Column]:
        arrays = filled(batch.values(self._array), self._array.type)[1]
        items, offsets = arrays.flatten()
        lengths = np.diff(offsets)
        if self._is_outer and not lengths.all():
            is_missing = np.repeat(lengths == 0, lengths := np.maximum(lengths, 1))
            places = np.maximum(np.cumsum(~is_missing) - 1, 0)
            items = nulled(items.take(places), is_missing) if items.length else NoneColumn(batch.length)
        owners, records = np.repeat(np.arange(batch.length), lengths), batch.records(self.results)
        for first, part in zip(range(0, items.length, BATCH_ROWS), sliced(items), strict=True):
            yield paired(records.take(owners[first : first + part.length]), part)


class Fold:
    """A reducer, and where in a record's values to find its arguments and, if it has one, its filter."""

    def __init__(self, reducer: Reducer, fields: Sequence[int], types: Sequence[DataType], is_filtered: bool) -> None:
        self.reducer, self.is_filtered = reducer, is_filtered
        self.fields, self.types = fields, types[: len(types) - is_filtered]


class States:
    """The accumulators of all of a query's aggregates, as the shared `Combiner` wants them."""

    def __init__(self, folds: Sequence[Fold], most_bytes: float = float("inf")) -> None:
        self._folds, self._most_bytes, self._count = folds, most_bytes, 0
        self._accumulators = [fold.reducer.begin() for fold in folds if fold.reducer.begin]

    @property
    def nbytes(self) -> int:
        return sum([accumulator.nbytes for accumulator in self._accumulators])

    def update(self, ids: Array | None, values: Column, groups: int) -> None:
        self._count = groups
        everyone = Groups(np.zeros(values.length, np.int32) if ids is None else ids, groups)
        for fold, accumulator in zip(self._folds, self._accumulators, strict=True):
            members, columns = everyone, [field_of(values, field) for field in fold.fields]
            if fold.is_filtered:
                passed = np.flatnonzero(truths(columns.pop()))
                members, columns = members.take(passed), [column.take(passed) for column in columns]
            feed(accumulator, fold.reducer, members, columns, fold.types)
        # The combiner divides groups until they fit, so only a few huge ones get this far.
        if self.nbytes > self._most_bytes:
            raise SparkRuntimeException(
                f"An aggregate that keeps a group's values, such as collect_list or median, needs over "
                f"{self._most_bytes / 2**20:,.0f} MB. Raise --memory, or use "
                "percentile_approx or approx_count_distinct."
            )

    def finish(self) -> Column:
        return StructColumn([accumulator.finish(self._count) for accumulator in self._accumulators], self._count)


class Accumulate:
    """Folds `(key, values)` into `(key, states)`. Without keys, a partition gives one record, even if it is empty."""

    def __init__(self, folds: Sequence[Fold], has_keys: bool, partly: bool) -> None:
        self._folds, self._has_keys, self._partly = folds, has_keys, partly

    def __call__(self, setting: Setting) -> Runner:
        combiner, begin = (
            Combiner(setting.store),
            partial(States, self._folds, max(4 * setting.store.room, _LEAST_STATE_BYTES)),
        )
        if not self._has_keys:
            return lambda _, data: _whole(data.batches(), begin())
        if self._partly:
            return lambda _, data: combiner.partly(data, begin, values_are_states=not self._folds)
        return lambda _, data: combiner.fully(data, begin)


def _whole(pairs: Iterable[Column], states: States) -> Iterator[Column]:
    states.update(None, NoneColumn(0), 1)
    for batch in pairs:
        states.update(None, field_of(batch, 1), 1)
    yield paired(NoneColumn(1), states.finish())


def skip(count: int, _index: int, batches: Iterable[Column]) -> Iterator[Column]:
    for batch in batches:
        skipped = min(count, batch.length)
        count -= skipped
        yield batch.slice(skipped, batch.length)


def measure(_setting: Setting) -> Runner:
    """Of a stored partition, its rows and bytes."""
    return lambda _, stored: [ObjectColumn([(stored.length, stored.nbytes)])]


def unchanged(_index: int, batches: Iterable[Column]) -> Iterable[Column]:
    return batches
