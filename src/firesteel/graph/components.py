"""Dividing the vertices into groups. Each function gives, for each vertex, a vertex that stands for its group."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np

from firesteel._ext import forests, neighbours
from firesteel.columns import Column, ObjectColumn
from firesteel.columns.column import Array
from firesteel.graph.adjacency import Adjacency, ends_in
from firesteel.graph.topology import Topology
from firesteel.plan.steps import MapBatches

# What `neighbours.least` gives for no values.
_NONE = np.iinfo(np.int32).max


def connected(graph: Topology) -> Array:
    """One stage: each partition reduces its edges to a forest, and the forests are merged pairwise."""
    return graph.merged(graph.edges._lineage.then(MapBatches(partial(_forest, graph.vertex_count))), _united)


def _forest(vertices: int, _: int, batches: Iterable[Column]) -> Iterator[Column]:
    parents = np.arange(vertices, dtype=np.int32)
    for ends in ends_in(batches):
        forests.unite(parents, *ends)
    forests.flatten(parents)
    yield ObjectColumn([parents], opaque=True)


def _united(roots: Array, other_roots: Array) -> Array:
    parents, differing = roots.copy(), np.flatnonzero(roots != other_roots)
    forests.unite(parents, differing, other_roots[differing].astype(np.int64))
    forests.flatten(parents)
    return parents


def strongly_connected(graph: Topology, rounds: int) -> Array:
    """A round colours each vertex by the least that reaches it. Those that reach their colour are its component."""
    components = np.arange(graph.vertex_count, dtype=np.int32)
    is_open = _trimmed(graph, np.ones(graph.vertex_count, bool))
    for _ in range(rounds):
        if not is_open.any():
            break
        colours = _colours(graph, is_open)
        is_found = _reaching_their_colour(graph, colours)
        components[is_found] = colours[is_found]
        is_open = _trimmed(graph, is_open & ~is_found)
    if is_open.any():
        left = f"{is_open.sum():,} vertices undecided; each is given as a component of its own"
        warnings.warn(f"stronglyConnectedComponents(maxIter={rounds}) left {left}", RuntimeWarning, stacklevel=3)
    return components


def _trimmed(graph: Topology, is_open: Array) -> Array:
    """Without the vertices that have no way in or no way out, and so are alone."""

    def has_open(adjacency: Adjacency) -> Array:
        found: Array = adjacency.gather(neighbours.least, (~is_open).astype(np.int32)) == 0
        return found

    while count := is_open.sum():
        is_open = is_open & has_open(graph.predecessors)
        is_open = is_open & has_open(graph.successors)
        if is_open.sum() == count:
            break
    return is_open


def _colours(graph: Topology, is_open: Array) -> Array:
    vertices = np.flatnonzero(is_open)
    colours = np.full(graph.vertex_count, _NONE, np.int32)
    colours[vertices] = vertices
    while True:
        own = colours[vertices]
        colours[vertices] = np.minimum(own, graph.predecessors.gather(neighbours.least, colours)[vertices])
        # What reaches a vertex's colour reaches the vertex, which shortens long paths.
        colours[vertices] = colours[colours[vertices]]
        if np.array_equal(colours[vertices], own):
            return colours


def _reaching_their_colour(graph: Topology, colours: Array) -> Array:
    is_found: Array = colours == np.arange(graph.vertex_count)
    while True:
        # No successor's colour is greater than a vertex's own, so the greatest tells whether any is equal.
        greatest = -graph.successors.gather(neighbours.least, np.where(is_found, -colours, _NONE))
        if not (is_new := (greatest == colours) & ~is_found).any():
            return is_found
        is_found |= is_new


def communities(graph: Topology, rounds: int) -> Array:
    """Label propagation. All vertices change at once, and a tie goes to the least label."""
    labels = np.arange(graph.vertex_count, dtype=np.int32)
    for _ in range(rounds):
        commonest = graph.neighbours.gather(neighbours.commonest, labels)
        last, labels = labels, np.where(commonest < 0, labels, commonest)
        if np.array_equal(last, labels):
            break
    return labels
