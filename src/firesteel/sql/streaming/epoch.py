"""What a query's operators know of the batch that is running, and what they count for its progress report."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from firesteel.columns import Column
from firesteel.rdd.context import SparkContext
from firesteel.shared.accumulators import Accumulator, AccumulatorParam
from firesteel.sql.builtins.registry import call
from firesteel.sql.logical.expressions import TRUE, Expr
from firesteel.sql.runtime.batch import Batch
from firesteel.sql.runtime.values import numbers, of_numbers, present, truths
from firesteel.sql.types import BOOLEAN


class Epoch(NamedTuple):
    """Times are in microseconds. Rows up to `previous_watermark` are late, and state up to `watermark` is finished."""

    number: int = -1
    time: int = 0
    watermark: int | None = None
    previous_watermark: int | None = None


class Summary(NamedTuple):
    """Of some rows, and perhaps of their times."""

    rows: int = 0
    total: float = 0.0
    least: int = 2**63
    greatest: int = -(2**63)

    def joined(self, other: Summary) -> Summary:
        return Summary(
            self.rows + other.rows,
            self.total + other.total,
            min(self.least, other.least),
            max(self.greatest, other.greatest),
        )


class _Summaries(AccumulatorParam):
    def zero(self, value: Any) -> dict[Any, Summary]:
        return {}

    def addInPlace(self, value1: dict[Any, Summary], value2: dict[Any, Summary]) -> dict[Any, Summary]:
        return value1 | {key: value1.get(key, Summary()).joined(summary) for key, summary in value2.items()}


class Tally:
    """Summaries by key, which tasks add to."""

    def __init__(self) -> None:
        self._summaries = Accumulator({}, _Summaries())

    def add(self, key: Any, summary: Summary) -> None:
        self._summaries.add({key: summary})

    def __getitem__(self, key: Any) -> Summary:
        summary: Summary = self._summaries.value.get(key, Summary())
        return summary

    def clear(self) -> None:
        self._summaries.value = {}

    def count_rows(self, key: Any, _index: int, batches: Iterable[Column]) -> Iterator[Column]:
        for batch in batches:
            self.add(key, Summary(batch.length))
            yield batch

    def noting(self, key: Any, time: Expr) -> Expr:
        """A condition that every row passes."""
        return call("note_times", _Noting(self, key), [time], BOOLEAN, "lazy", detail=key, is_volatile=True)

    def counting_failures(self, key: Any, condition: Expr) -> Expr:
        return call("count_failures", _Failures(self, key), [condition], BOOLEAN, "nulls", detail=key, is_volatile=True)


@dataclass(frozen=True, eq=False)
class _Noting:
    tally: Tally
    key: Any

    def __call__(self, batch: Batch, time: Expr) -> Column:
        if (values := present(batch.values(time), time.type)[1]).length:
            times = numbers(values)
            self.tally.add(self.key, Summary(len(times), times.sum(dtype=float), int(times.min()), int(times.max())))
        return batch.evaluate(TRUE)


@dataclass(frozen=True, eq=False)
class _Failures:
    tally: Tally
    key: Any

    def __call__(self, column: Column) -> Column:
        if failed := column.length - int(np.count_nonzero(passed := truths(column))):
            self.tally.add(self.key, Summary(failed))
        return of_numbers(passed)


class Run:
    """What the operators of one run of a query share. It stays on the driver."""

    # Where this batch's state is to be written, but for the ends of the files' names.
    state_prefix: str

    def __init__(self, context: SparkContext, is_durable: bool) -> None:
        self.context, self.is_durable = context, is_durable
        self.epoch, self.tally = Epoch(), Tally()
        self.observed: dict[str, Any] = {}
