"""Counting triangles. Each edge points to its end of greater degree, which leaves even a hub few neighbours."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial
from operator import add

import numpy as np

from firesteel._ext import arrange, neighbours
from firesteel.columns import Column, ObjectColumn
from firesteel.columns.column import Array
from firesteel.graph.adjacency import Adjacency, Rows
from firesteel.graph.topology import Topology
from firesteel.plan.lineage import Lineage
from firesteel.plan.routes import Whole
from firesteel.plan.steps import MapBatches
from firesteel.shared.broadcast import Broadcast


def triangles(graph: Topology) -> Array:
    """How many each vertex is in. Every rank stores a copy of the rows, and reads them a partition at a time."""
    context = graph.edges.ctx
    pairing = partial(_uphill, context.broadcast(graph.in_degrees + graph.out_degrees))
    uphill = Adjacency(graph.edges, graph.vertex_count, graph.edge_count, pairing, distinct=True)
    rows = uphill.rows._lineage
    step = MapBatches(partial(_count, graph.vertex_count, uphill.partitions))
    counts = Lineage([rows.close(), rows.shuffle(Whole(everywhere=True), 1).close()], (step,), shared_side=1)
    return graph.merged(counts, add)


def _uphill(degrees: Broadcast, sources: Array, destinations: Array) -> tuple[Array, Array]:
    is_proper = sources != destinations
    low, high = np.minimum(sources, destinations)[is_proper], np.maximum(sources, destinations)[is_proper]
    turns = degrees.value[low] > degrees.value[high]
    return np.where(turns, high, low), np.where(turns, low, high)


def _count(
    vertices: int, partitions: int, index: int, own: Iterable[Column], every: Iterable[Column]
) -> Iterator[Column]:
    (rows,) = Rows.all_in(own)
    order, bounds = arrange.by_bucket(rows.neighbours % np.int32(partitions), partitions)
    firsts = np.repeat(np.arange(len(rows.offsets) - 1, dtype=np.int32), np.diff(rows.offsets))
    marks, counts = np.zeros(vertices, np.uint8), np.zeros(vertices, np.int64)
    for other_index, other in enumerate(Rows.all_in(every)):
        edges = order[bounds[other_index] : bounds[other_index + 1]]
        neighbours.count_triangles(
            *rows, index, *other, partitions, firsts[edges], rows.neighbours[edges], marks, counts
        )
    yield ObjectColumn([counts], opaque=True)
