"""Breadth-first searches, up to 64 at once: each has a bit in every vertex's word."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from firesteel._ext import neighbours
from firesteel.columns.column import Array
from firesteel.graph.topology import Topology

_AT_ONCE = 64


def distances_to(graph: Topology, landmarks: Array) -> Array:
    """By vertex and landmark, the edges on a shortest path, or -1."""
    distances = np.full((graph.vertex_count, len(landmarks)), -1, np.int32)
    for first in range(0, len(landmarks), _AT_ONCE):
        starts = landmarks[first : first + _AT_ONCE, None]
        for hops, (vertices, bits) in enumerate(_waves(graph, list(starts), backwards=True)):
            for search in range(len(starts)):
                distances[vertices[bits & np.uint64(1 << search) != 0], first + search] = hops
    return distances


def places_on_shortest_paths(graph: Topology, starts: Array, goals: Array, most_hops: int) -> Array:
    """Of the shortest paths from any start to any goal: how far along them each vertex is, or -1 if it is on none."""
    hops_from_start, places = np.full((2, graph.vertex_count), -1, np.int32)
    is_goal = np.zeros(graph.vertex_count, bool)
    is_goal[goals] = True
    for length, (vertices, _) in enumerate(islice(_waves(graph, [starts], backwards=False), most_hops + 1)):
        hops_from_start[vertices] = length
        if len(reached := vertices[is_goal[vertices]]):
            way_back = _waves(graph, [reached], backwards=True)
            for place, (passed, _) in zip(range(length, -1, -1), way_back, strict=False):
                places[passed[hops_from_start[passed] == place]] = place
            break
    return places


def _waves(graph: Topology, starts: Sequence[Array], backwards: bool) -> Iterator[tuple[Array, Array]]:
    """Hop by hop, the vertices that are newly reached, and by which searches."""
    seen = np.zeros(graph.vertex_count, np.uint64)
    for search, own in enumerate(starts):
        seen[own] |= np.uint64(1 << search)
    vertices = np.flatnonzero(seen)
    bits = seen[vertices]
    while len(vertices):
        yield vertices, bits
        # A narrow wave follows its own edges. For a wide one, each vertex looks at its neighbours.
        if (graph.in_degrees if backwards else graph.out_degrees)[vertices].sum() <= graph.vertex_count // 4:
            found, carried = (graph.predecessors if backwards else graph.successors).expand(vertices, bits)
            vertices, places = np.unique(found, return_inverse=True)
            np.bitwise_or.at(bits := np.zeros(len(vertices), np.uint64), places, carried)
        else:
            bits = (graph.successors if backwards else graph.predecessors).gather(neighbours.any_bits, seen)
            vertices = np.arange(graph.vertex_count)
        bits &= ~seen[vertices]
        vertices, bits = vertices[bits != 0], bits[bits != 0]
        seen[vertices] |= bits
