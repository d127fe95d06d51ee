"""Actions that bring records, or what they add up to, to the driver."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Iterator
from copy import deepcopy
from itertools import chain
from typing import Any

from firesteel.compiler.steps import FromZero, RowStep
from firesteel.plan.steps import Count, FoldAll, Reducer, Take
from firesteel.rdd.base import RDDBase


class Actions(RDDBase):
    def collect(self) -> list[Any]:
        return list(chain.from_iterable(self._run()))

    def toLocalIterator(self, prefetchPartitions: bool = False) -> Iterator[Any]:
        """Holds one partition at a time."""
        lineage = self._lineage.closed()
        return chain.from_iterable(
            self.ctx._scheduler.run(lineage.close(), [index])[0] for index in range(lineage.partitions)
        )

    def count(self) -> int:
        return sum(self._run_in_any_partitions(Count()))

    def take(self, num: int) -> list[Any]:
        records: list[Any] = []
        scanned, total = 0, self.getNumPartitions()
        while len(records) < num and scanned < total:
            # As many more partitions as the yield so far suggests, but at most four times as many.
            needed = int(1.5 * num * scanned / len(records)) - scanned if records else 4 * scanned
            partitions = range(scanned, min(total, scanned + max(1, min(needed, 4 * scanned))))
            records += chain.from_iterable(self._run(Take(num - len(records)), partitions=partitions))
            scanned = partitions.stop
        return records[:num]

    def first(self) -> Any:
        for record in self.take(1):
            return record
        raise ValueError("RDD is empty")

    def isEmpty(self) -> bool:
        return not self.take(1)

    def foreach(self, f: Callable[[Any], object]) -> None:
        self._run(RowStep("map", f), Count())

    def reduce(self, f: Reducer) -> Any:
        if partial_results := self._run_in_any_partitions(FoldAll(f)):
            return functools.reduce(f, partial_results)
        raise ValueError("Can not reduce() empty RDD")

    def aggregate(self, zeroValue: Any, seqOp: Reducer, combOp: Reducer) -> Any:
        partitions = self._run(FoldAll(seqOp, FromZero(zeroValue, seqOp)))
        states = [records[0] if records else deepcopy(zeroValue) for records in partitions]
        return functools.reduce(combOp, states, deepcopy(zeroValue))

    def fold(self, zeroValue: Any, op: Reducer) -> Any:
        return self.aggregate(zeroValue, op, op)

    def sum(self) -> Any:
        partial_sums = self._run_in_any_partitions(FoldAll(operator.add, FromZero(0, operator.add)))
        return functools.reduce(operator.add, partial_sums, 0)
