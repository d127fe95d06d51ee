"""Aggregating and grouping by key."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Self

from firesteel.compiler.steps import FromZero, RowStep
from firesteel.plan.steps import Combine, Group, Reducer
from firesteel.rdd.base import RDDBase
from firesteel.rdd.layout import shuffled
from firesteel.rdd.partitioner import Partitioner, portable_hash
from firesteel.rdd.reshaping import AS_KEYS, KEYS

Function = Callable[[Any], Any]


class ByKey(RDDBase):
    def _combine(
        self, start: Function | None, add: Reducer | None, merge: Reducer | None, asked: int | None, place: Function
    ) -> Self:
        partitioner = Partitioner(self._partitions_after_shuffle(asked), place)
        if partitioner == self.partitioner:
            return self._then(Combine(add, start), keeps_keys=True)
        combined = self._lineage.then(Combine(add, start, partly=True))
        return self._derive(shuffled(combined, partitioner).then(Combine(merge)), partitioner)

    def combineByKey(
        self,
        createCombiner: Function,
        mergeValue: Reducer,
        mergeCombiners: Reducer,
        numPartitions: int | None = None,
        partitionFunc: Function = portable_hash,
    ) -> Self:
        return self._combine(createCombiner, mergeValue, mergeCombiners, numPartitions, partitionFunc)

    def reduceByKey(
        self, func: Reducer, numPartitions: int | None = None, partitionFunc: Function = portable_hash
    ) -> Self:
        return self._combine(None, func, func, numPartitions, partitionFunc)

    def aggregateByKey(
        self,
        zeroValue: Any,
        seqFunc: Reducer,
        combFunc: Reducer,
        numPartitions: int | None = None,
        partitionFunc: Function = portable_hash,
    ) -> Self:
        return self._combine(FromZero(zeroValue, seqFunc), seqFunc, combFunc, numPartitions, partitionFunc)

    def foldByKey(
        self, zeroValue: Any, func: Reducer, numPartitions: int | None = None, partitionFunc: Function = portable_hash
    ) -> Self:
        return self.aggregateByKey(zeroValue, func, func, numPartitions, partitionFunc)

    def groupByKey(self, numPartitions: int | None = None, partitionFunc: Function = portable_hash) -> Self:
        """A group that is too large for memory is read from disk each time it is iterated."""
        partitioner = Partitioner(self._partitions_after_shuffle(numPartitions), partitionFunc)
        pairs = self._lineage if partitioner == self.partitioner else shuffled(self._lineage, partitioner)
        return self._derive(pairs.then(Group()), partitioner)

    def groupBy(self, f: Function, numPartitions: int | None = None, partitionFunc: Function = portable_hash) -> Self:
        return self._then(RowStep("keyBy", f)).groupByKey(numPartitions, partitionFunc)

    def distinct(self, numPartitions: int | None = None) -> Self:
        return self._then(AS_KEYS)._combine(None, None, None, numPartitions, portable_hash)._then(KEYS)
