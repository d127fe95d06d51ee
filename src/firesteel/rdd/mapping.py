"""Transformations that apply a user's function within each partition."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from operator import itemgetter
from typing import TYPE_CHECKING, Any, Self

from firesteel.compiler.steps import Kind, RowStep
from firesteel.plan.steps import MapBatches, WithIndex
from firesteel.rdd.barrier import RDDBarrier
from firesteel.rdd.base import RDDBase

if TYPE_CHECKING:
    from firesteel.rdd.reshaping import Batches

Function = Callable[[Any], Any]


class Mapping(RDDBase):
    def _apply(self, kind: Kind, function: Function, keeps_keys: bool) -> Self:
        return self._then(RowStep(kind, function), keeps_keys=keeps_keys)

    def map(self, f: Function, preservesPartitioning: bool = False) -> Self:
        return self._apply("map", f, preservesPartitioning)

    def flatMap(self, f: Function, preservesPartitioning: bool = False) -> Self:
        return self._apply("flatMap", f, preservesPartitioning)

    def filter(self, f: Function) -> Self:
        return self._apply("filter", f, True)

    def mapValues(self, f: Function) -> Self:
        return self._apply("mapValues", f, True)

    def flatMapValues(self, f: Function) -> Self:
        return self._apply("flatMapValues", f, True)

    def keyBy(self, f: Function) -> Self:
        return self._apply("keyBy", f, False)

    def keys(self) -> Self:
        return self.map(itemgetter(0))

    def values(self) -> Self:
        return self.map(itemgetter(1))

    def mapPartitions(self, f: Callable[[Iterator[Any]], Iterable[Any]], preservesPartitioning: bool = False) -> Self:
        return self._apply("mapPartitions", f, preservesPartitioning)

    def mapPartitionsWithIndex(
        self, f: Callable[[int, Iterator[Any]], Iterable[Any]], preservesPartitioning: bool = False
    ) -> Self:
        return self._then(WithIndex(f), keeps_keys=preservesPartitioning)

    mapPartitionsWithSplit = mapPartitionsWithIndex

    def glom(self) -> Self:
        return self.mapPartitionsWithIndex(_glom)

    def pipe(self, command: str, env: dict[str, str] | None = None, checkCode: bool = False) -> Self:
        """As in Spark, the command runs with no shell, and `env` is its whole environment."""
        return self._then(MapBatches(partial(_pipe, command, env or {}, checkCode)))

    def barrier(self) -> RDDBarrier[Self]:
        return RDDBarrier(self)


def _pipe(command: str, variables: dict[str, str], checks_code: bool, _index: int, batches: Batches) -> Batches:
    from firesteel.rdd.piping import pipe

    return pipe(command, variables, checks_code, batches)


def _glom(_index: int, records: Iterator[Any]) -> list[list[Any]]:
    return [list(records)]
