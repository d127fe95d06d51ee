"""Sorting, and the first few in order. Ties keep the order of the input."""

from __future__ import annotations

from collections.abc import Callable
from operator import itemgetter
from typing import Any, Self

from firesteel.compiler.steps import RowStep
from firesteel.plan.routes import ByRange
from firesteel.plan.steps import Merge, Sort, Top
from firesteel.rdd.layout import Layout
from firesteel.rdd.partitioner import portable_hash
from firesteel.rdd.reshaping import AS_KEYS, VALUES

Function = Callable[[Any], Any]


class Sorting(Layout):
    def sortByKey(
        self, ascending: bool | None = True, numPartitions: int | None = None, keyfunc: Function | None = None
    ) -> Self:
        """Lazy, unlike Spark's: the input is read once, when an action needs it."""
        partitions = self._partitions_after_shuffle(numPartitions)
        # In one partition, Spark lets the records be longer than pairs.
        if keyfunc is not None or partitions == 1:
            return self.sortBy(_of_key(keyfunc), bool(ascending), partitions)
        return self._sort_pairs(not ascending, partitions)

    def sortBy(self, keyfunc: Function, ascending: bool = True, numPartitions: int | None = None) -> Self:
        pairs = self._then(RowStep("keyBy", keyfunc))
        return pairs._sort_pairs(not ascending, self._partitions_after_shuffle(numPartitions))._then(VALUES)

    def _sort_pairs(self, descending: bool, partitions: int) -> Self:
        return self._derive(self._lineage.shuffle(ByRange(descending), partitions).then(Merge(descending)))

    def repartitionAndSortWithinPartitions(
        self,
        numPartitions: int | None = None,
        partitionFunc: Function = portable_hash,
        ascending: bool = True,
        keyfunc: Function | None = None,
    ) -> Self:
        pairs, sort = self.partitionBy(numPartitions, partitionFunc), Sort(not ascending)
        steps = [sort] if keyfunc is None else [RowStep("keyBy", _of_key(keyfunc)), sort, VALUES]
        return pairs._then(*steps, keeps_keys=True)

    def top(self, num: int, key: Function | None = None) -> list[Any]:
        return self._first_in_order(num, key, descending=True)

    def takeOrdered(self, num: int, key: Function | None = None) -> list[Any]:
        if num < 0:
            raise ValueError(f"num must not be negative, but is {num}")
        return self._first_in_order(num, key, descending=False)

    def _first_in_order(self, num: int, key: Function | None, descending: bool) -> list[Any]:
        if num <= 0:
            return []
        pairs = self._run_in_any_partitions(AS_KEYS if key is None else RowStep("keyBy", key), Top(num, descending))
        pairs.sort(key=itemgetter(0), reverse=descending)
        return [pair[key is not None] for pair in pairs[:num]]


def _of_key(keyfunc: Function | None) -> Function:
    return itemgetter(0) if keyfunc is None else lambda pair: keyfunc(pair[0])
