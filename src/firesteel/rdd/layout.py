"""Transformations that change which partitions records are in."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, Self

from firesteel.compiler.steps import RowStep
from firesteel.plan.lineage import Lineage
from firesteel.plan.nodes import Cartesian, Node, Union
from firesteel.plan.routes import ByHash, ByNumber, RoundRobin, Whole
from firesteel.rdd.base import RDDBase, positive
from firesteel.rdd.partitioner import Partitioner, portable_hash
from firesteel.rdd.reshaping import CONCATENATE


class Layout(RDDBase):
    def partitionBy(self, numPartitions: int | None, partitionFunc: Callable[[Any], int] = portable_hash) -> Self:
        partitioner = Partitioner(self._partitions_after_shuffle(numPartitions), partitionFunc)
        if partitioner == self.partitioner:
            return self
        return self._derive(shuffled(self._lineage, partitioner, keeps_order=True), partitioner)

    def repartition(self, numPartitions: int) -> Self:
        return self.coalesce(numPartitions, shuffle=True)

    def coalesce(self, numPartitions: int, shuffle: bool = False) -> Self:
        """Unlike in Spark, the steps before it keep their own parallelism."""
        partitions = positive(numPartitions, "numPartitions")
        if shuffle:
            return self._derive(self._lineage.shuffle(RoundRobin(), partitions))
        if partitions >= self.getNumPartitions():
            return self._derive(self._lineage.closed())
        return self._derive(self._lineage.shuffle(Whole(), partitions))

    def union(self, other: RDDBase) -> Self:
        return self._union([other])

    def __add__(self, other: RDDBase) -> Self:
        return self.union(other)

    def _union(self, others: Sequence[RDDBase]) -> Self:
        self._check_same_context(*others)
        nodes = [self._lineage.close(), *[other._lineage.close() for other in others]]
        if self.partitioner and all(other.partitioner == self.partitioner for other in others):
            return self._derive(Lineage(nodes, (CONCATENATE,)), self.partitioner)
        return self._derive(Lineage([Union([member for node in nodes for member in _members(node)])]))

    def cartesian(self, other: RDDBase) -> Self:
        """Every rank gets a copy of `other`, so let that be the smaller."""
        self._check_same_context(other)
        return self._derive(Lineage([Cartesian(self._lineage.close(), other._lineage.close())]))


def _members(node: Node) -> Sequence[Node]:
    return node.parents if isinstance(node, Union) and not node.storage and len(node.parents) < 256 else [node]


def shuffled(pairs: Lineage, partitioner: Partitioner, keeps_order: bool = False) -> Lineage:
    partitions, function = partitioner
    if function is portable_hash:
        return pairs.shuffle(ByHash(keeps_order), partitions)

    def place(pair: Any) -> tuple[int, Any]:
        key, value = pair
        return function(key) % partitions, (key, value)

    return pairs.then(RowStep("map", place)).shuffle(ByNumber(), partitions)
