"""What every family of RDD operations builds on."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any, NoReturn, Self

from firesteel.errors import FiresteelError
from firesteel.plan.lineage import Lineage
from firesteel.plan.steps import Step
from firesteel.rdd.partitioner import Partitioner

if TYPE_CHECKING:
    from firesteel.rdd.context import SparkContext


class RDDBase:
    def __init__(self, context: SparkContext, lineage: Lineage, partitioner: Partitioner | None = None) -> None:
        self.ctx, self._lineage, self.partitioner = context, lineage, partitioner
        self._id = context._next_rdd_id()

    @property
    def context(self) -> SparkContext:
        return self.ctx

    def id(self) -> int:
        return self._id

    def getNumPartitions(self) -> int:
        return self._lineage.partitions

    def __reduce__(self) -> NoReturn:
        raise FiresteelError("an RDD can be used only on the driver; collect or broadcast its records, or join with it")

    def _derive(self, lineage: Lineage, partitioner: Partitioner | None = None) -> Self:
        return type(self)(self.ctx, lineage, partitioner)

    def _then(self, *steps: Step, keeps_keys: bool = False) -> Self:
        return self._derive(self._lineage.then(*steps), self.partitioner if keeps_keys else None)

    def _run(self, *steps: Step, partitions: Sequence[int] | None = None) -> list[list[Any]]:
        """The records of each partition, after `steps`."""
        return self.ctx._scheduler.run(self._lineage.then(*steps).close(), partitions)

    def _run_in_any_partitions(self, *steps: Step) -> list[Any]:
        """The records after `steps`, for an action whose answer doesn't depend on how they are divided."""
        return list(chain.from_iterable(self.ctx._scheduler.run(self._lineage.then(*steps).close(), None, True)))

    def _partitions_after_shuffle(self, asked: int | None, otherwise: int | None = None) -> int:
        if asked is not None:
            return positive(asked, "numPartitions")
        return self.ctx._conf._count("spark.default.parallelism") or max(1, otherwise or self.getNumPartitions())

    def _check_same_context(self, *others: RDDBase) -> None:
        for other in others:
            if not isinstance(other, RDDBase):
                raise TypeError(f"Expected an RDD, not a {type(other).__name__}")
            if other.ctx is not self.ctx:
                raise FiresteelError("These RDDs belong to different SparkContexts")


def positive(number: int, name: str) -> int:
    if operator.index(number) < 1:
        raise ValueError(f"{name} must be at least 1, not {number}")
    return operator.index(number)
