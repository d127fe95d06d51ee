"""Operations that match the keys of several RDDs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Self

from firesteel.plan.lineage import Lineage
from firesteel.plan.steps import Combine, FilterByKeys, Group, Join, Step
from firesteel.rdd.base import RDDBase
from firesteel.rdd.layout import shuffled
from firesteel.rdd.partitioner import Partitioner
from firesteel.rdd.reshaping import AS_KEYS, FIRST_TWO, KEYS


class Joins(RDDBase):
    def _match(self, others: Sequence[RDDBase], step: Step, asked: int | None) -> Self:
        """`step` over this RDD and the others, of which only those not yet partitioned alike are shuffled."""
        self._check_same_context(*others)
        sides: list[RDDBase] = [self, *others]
        shared = self.partitioner if all(side.partitioner == self.partitioner for side in others) else None
        usual = shared.numPartitions if shared else sum(side.getNumPartitions() for side in sides)
        partitions = self._partitions_after_shuffle(asked, usual)
        partitioner = shared if shared and shared.numPartitions == partitions else Partitioner(partitions)
        inputs = [
            side._lineage if side.partitioner == partitioner else shuffled(side._lineage.then(FIRST_TWO), partitioner)
            for side in sides
        ]
        return self._derive(Lineage([lineage.close() for lineage in inputs], (step,)), partitioner)

    def join(self, other: RDDBase, numPartitions: int | None = None) -> Self:
        return self._match([other], Join(False, False), numPartitions)

    def leftOuterJoin(self, other: RDDBase, numPartitions: int | None = None) -> Self:
        return self._match([other], Join(True, False), numPartitions)

    def rightOuterJoin(self, other: RDDBase, numPartitions: int | None = None) -> Self:
        return self._match([other], Join(False, True), numPartitions)

    def fullOuterJoin(self, other: RDDBase, numPartitions: int | None = None) -> Self:
        return self._match([other], Join(True, True), numPartitions)

    def cogroup(self, other: RDDBase, numPartitions: int | None = None) -> Self:
        return self._match([other], Group(), numPartitions)

    def groupWith(self, other: RDDBase, *others: RDDBase) -> Self:
        return self._match([other, *others], Group(), None)

    def subtractByKey(self, other: RDDBase, numPartitions: int | None = None) -> Self:
        return self._match([other], FilterByKeys(wanted=False), numPartitions)

    def subtract(self, other: RDDBase, numPartitions: int | None = None) -> Self:
        self._check_same_context(other)
        return self._then(AS_KEYS).subtractByKey(other._then(AS_KEYS), numPartitions)._then(KEYS)

    def intersection(self, other: RDDBase) -> Self:
        self._check_same_context(other)
        common = self._then(AS_KEYS)._match([other._then(AS_KEYS)], FilterByKeys(wanted=True), None)
        return common._then(Combine(None), KEYS)
