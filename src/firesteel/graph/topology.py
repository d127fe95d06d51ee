"""A graph as the algorithms see it: checked, numbered, and with no attributes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from operator import add
from typing import Any

import numpy as np

from firesteel.columns import Column, ObjectColumn
from firesteel.columns.column import Array
from firesteel.errors import AnalysisException
from firesteel.graph.adjacency import Adjacency, ends_in, pairs_of
from firesteel.graph.numbering import Numbering, kind_of
from firesteel.plan.lineage import Lineage
from firesteel.plan.routes import Whole
from firesteel.plan.steps import MapBatches
from firesteel.rdd.rdd import RDD
from firesteel.shared.broadcast import Broadcast
from firesteel.sql import DataFrame

_ENDS = ("src", "dst")


class Topology:
    """`edges` are pairs of numbers. They and the adjacencies are stored lineage, which a lost rank computes again."""

    def __init__(self, numbering: Numbering, edges: DataFrame) -> None:
        for end in _ENDS:
            if (kind := kind_of(edges, end)) != numbering.kind:
                kinds = f"holds {kind.simpleString()}s, but the vertices' 'id' holds {numbering.kind.simpleString()}s"
                raise AnalysisException(f"The edges' column {end!r} {kinds}; cast one of them")
        self.numbering, self.vertex_count, context = numbering, numbering.count, numbering.context
        numbered = edges.select(*_ENDS)._stored_rows().then(MapBatches(partial(_number, numbering.shared)))
        # Some tasks fill an array of all the vertices, so there are no more tasks than needed.
        partitions = max(1, min(numbered.partitions, context.defaultParallelism))
        self.edges = RDD(context, numbered.shuffle(Whole(), partitions))
        self.edge_count = self.edges.count()

    @cached_property
    def predecessors(self) -> Adjacency:
        return Adjacency(self.edges, self.vertex_count, self.edge_count, _backwards)

    @cached_property
    def successors(self) -> Adjacency:
        return Adjacency(self.edges, self.vertex_count, self.edge_count, _forwards)

    @cached_property
    def neighbours(self) -> Adjacency:
        return Adjacency(self.edges, self.vertex_count, 2 * self.edge_count, _both_ways)

    @cached_property
    def out_degrees(self) -> Array:
        return self._degrees(0)

    @cached_property
    def in_degrees(self) -> Array:
        return self._degrees(1)

    def _degrees(self, end: int) -> Array:
        return self.merged(self.edges._lineage.then(MapBatches(partial(_count_ends, end, self.vertex_count))), add)

    def merged(self, arrays: Lineage, merge: Callable[[Array, Array], Array]) -> Array:
        """Of an array from each partition. The ranks merge them, and the driver gets one."""
        result: Array = self.edges.ctx._scheduler.merge(arrays.close(), merge)[0]
        return result


def _number(ids: Broadcast, _: int, batches: Iterable[Any]) -> Iterator[Column]:
    for batch in filter(len, batches):
        ends = zip(batch.fields, _ENDS, strict=True)
        yield pairs_of(*[ids.value.numbers(column, f"The edges' column {end!r}") for column, end in ends])


def _count_ends(end: int, vertices: int, _: int, batches: Iterable[Column]) -> Iterator[Column]:
    counts = np.zeros(vertices, np.int64)
    for ends in ends_in(batches):
        np.add.at(counts, ends[end], 1)
    yield ObjectColumn([counts], opaque=True)


def _forwards(sources: Array, destinations: Array) -> tuple[Array, Array]:
    return sources, destinations


def _backwards(sources: Array, destinations: Array) -> tuple[Array, Array]:
    return destinations, sources


def _both_ways(sources: Array, destinations: Array) -> tuple[Array, Array]:
    return np.concatenate([sources, destinations]), np.concatenate([destinations, sources])
