"""Actions that bring records, or what they add up to, to the driver."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Iterable, Iterator
from copy import deepcopy
from itertools import chain
from typing import Any

from firesteel.compiler.steps import FromZero, RowStep
from firesteel.plan.routes import Whole
from firesteel.plan.steps import Count, FoldAll, Reducer, Take, WithIndex
from firesteel.rdd.base import RDDBase, positive

# The driver merges this many results sooner than another stage would.
_LEAST_FAN = 16


class Actions(RDDBase):
    def collect(self) -> list[Any]:
        return list(chain.from_iterable(self._run()))

    def collectWithJobGroup(self, groupId: str, description: str, interruptOnCancel: bool = False) -> list[Any]:
        self.ctx.setJobGroup(groupId, description, interruptOnCancel)
        return self.collect()

    def toLocalIterator(self, prefetchPartitions: bool = False) -> Iterator[Any]:
        """Holds one partition at a time."""
        lineage = self._lineage.closed()
        return chain.from_iterable(
            self.ctx._scheduler.iterate(lineage.close(), index) for index in range(lineage.partitions)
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

    def foreachPartition(self, f: Callable[[Iterator[Any]], object]) -> None:
        self._run(WithIndex(functools.partial(_visit, f)), Count())

    def reduce(self, f: Reducer) -> Any:
        if partial_results := self._run_in_any_partitions(FoldAll(f)):
            return functools.reduce(f, partial_results)
        raise ValueError("Can not reduce() empty RDD")

    def aggregate(self, zeroValue: Any, seqOp: Reducer, combOp: Reducer) -> Any:
        partitions = self._run(FoldAll(seqOp, FromZero(zeroValue, seqOp)))
        states = [records[0] if records else deepcopy(zeroValue) for records in partitions]
        return functools.reduce(combOp, states, deepcopy(zeroValue))

    def treeReduce(self, f: Reducer, depth: int = 2) -> Any:
        if partial_results := self._then(FoldAll(f))._in_a_tree(f, depth):
            return functools.reduce(f, partial_results)
        raise ValueError("Can not reduce() empty RDD")

    def treeAggregate(self, zeroValue: Any, seqOp: Reducer, combOp: Reducer, depth: int = 2) -> Any:
        or_zero = WithIndex(functools.partial(_or_else, zeroValue))
        states = self._then(FoldAll(seqOp, FromZero(zeroValue, seqOp)), or_zero)._in_a_tree(combOp, depth)
        return functools.reduce(combOp, states) if states else zeroValue

    def _in_a_tree(self, f: Reducer, depth: int) -> list[Any]:
        """The records, after the ranks have merged neighbouring partitions in up to `depth - 1` rounds."""
        lineage = self._lineage
        fan = max(_LEAST_FAN, math.ceil(lineage.partitions ** (1 / positive(depth, "depth"))))
        while lineage.partitions > fan:
            lineage = lineage.shuffle(Whole(), -(-lineage.partitions // fan)).then(FoldAll(f))
        return self._derive(lineage).collect()

    def fold(self, zeroValue: Any, op: Reducer) -> Any:
        return self.aggregate(zeroValue, op, op)

    def sum(self) -> Any:
        partial_sums = self._run_in_any_partitions(FoldAll(operator.add, FromZero(0, operator.add)))
        return functools.reduce(operator.add, partial_sums, 0)


def _visit(f: Callable[[Iterator[Any]], object], _index: int, records: Iterator[Any]) -> Iterable[Any]:
    # A generator function does its work only when it is iterated.
    return result if isinstance(result := f(records), Iterator) else ()


def _or_else(zero: Any, _index: int, records: Iterator[Any]) -> list[Any]:
    return list(records) or [zero]
