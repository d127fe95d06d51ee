"""Stages whose tasks all run at once, and can talk through `BarrierTaskContext`."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, Generic, TypeVar

from firesteel.plan.steps import WithIndex
from firesteel.rdd.base import RDDBase

R = TypeVar("R", bound=RDDBase)


class RDDBarrier(Generic[R]):
    """Needs a rank for each partition. A task that fails is not retried."""

    def __init__(self, rdd: R) -> None:
        self.rdd = rdd

    def mapPartitions(self, f: Callable[[Iterator[Any]], Iterable[Any]], preservesPartitioning: bool = False) -> R:
        return self.mapPartitionsWithIndex(partial(_without_index, f), preservesPartitioning)

    def mapPartitionsWithIndex(
        self, f: Callable[[int, Iterator[Any]], Iterable[Any]], preservesPartitioning: bool = False
    ) -> R:
        return self.rdd._then(WithIndex(f, is_barrier=True), keeps_keys=preservesPartitioning)


def _without_index(f: Callable[[Iterator[Any]], Iterable[Any]], _index: int, records: Iterator[Any]) -> Iterable[Any]:
    return f(records)
