"""Pairing records by position."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import accumulate
from typing import TYPE_CHECKING, Self

from firesteel.plan.lineage import Lineage
from firesteel.plan.steps import Count, MapBatches
from firesteel.rdd.base import RDDBase

if TYPE_CHECKING:
    from firesteel.rdd.reshaping import Batches


class Zipping(RDDBase):
    def zip(self, other: RDDBase) -> Self:
        self._check_same_context(other)
        ours, theirs = self.getNumPartitions(), other.getNumPartitions()
        if ours != theirs:
            raise ValueError(f"Can only zip RDDs with the same number of partitions, not {ours} and {theirs}")
        return self._derive(Lineage([self._lineage.close(), other._lineage.close()], (MapBatches(_zip),)))

    def zipWithIndex(self) -> Self:
        """With more than one partition, this runs a job to count their records."""
        counts = (
            self._run(Count(), partitions=range(self.getNumPartitions() - 1)) if self.getNumPartitions() > 1 else []
        )
        firsts = list(accumulate([count for (count,) in counts], initial=0))
        return self._then(MapBatches(partial(_zip_with_numbers, firsts, 1)))

    def zipWithUniqueId(self) -> Self:
        partitions = self.getNumPartitions()
        return self._then(MapBatches(partial(_zip_with_numbers, range(partitions), partitions)))


def _zip(index: int, lefts: Batches, rights: Batches) -> Batches:
    from firesteel.operators.keys import paired

    left, right = next(lefts, None), next(rights, None)
    while left is not None and right is not None:
        rows = min(left.length, right.length)
        yield paired(left.slice(0, rows), right.slice(0, rows))
        left = left.slice(rows, left.length) or next(lefts, None)
        right = right.slice(rows, right.length) or next(rights, None)
    if left is not None or right is not None:
        raise ValueError(f"Can only zip RDDs whose partitions are equally long, but partitions {index} are not")


def _zip_with_numbers(firsts: Sequence[int], step: int, index: int, batches: Batches) -> Batches:
    import numpy as np

    from firesteel.columns import INT, NumberColumn
    from firesteel.operators.keys import paired

    stop = firsts[index]
    for batch in batches:
        start, stop = stop, stop + step * batch.length
        yield paired(batch, NumberColumn(INT, np.arange(start, stop, step)))
