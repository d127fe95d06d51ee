"""PageRank, scaled as GraphX scales it: the ranks sum to the number of vertices or, from a source, to one."""

from __future__ import annotations

import numpy as np

from firesteel._ext import neighbours
from firesteel.columns.column import Array
from firesteel.errors import IllegalArgumentException
from firesteel.graph.topology import Topology


def edge_weights(graph: Topology) -> Array:
    """For each vertex, the share of its rank that goes along each of its edges."""
    return 1 / np.maximum(graph.out_degrees, 1)


def after_rounds(graph: Topology, reset: float, source: int | None, rounds: int) -> Array:
    ranks = _start(graph, source)
    resets, weights = reset * ranks, (1 - reset) * edge_weights(graph)
    for _ in range(rounds):
        ranks *= weights
        graph.predecessors.gather(neighbours.total, ranks, out=ranks)
        ranks += resets
    return _scaled(ranks, source)


def to_tolerance(graph: Topology, reset: float, source: int | None, tolerance: float) -> Array:
    """A vertex passes on what it gained in the last round, unless that is within the tolerance."""
    ranks = _start(graph, source) * (reset if source is None else 1)
    gains, weights = ranks.copy(), (1 - reset) * edge_weights(graph)
    while (passes_on := gains > tolerance).any():
        gains *= passes_on
        gains *= weights
        raised = graph.predecessors.gather(neighbours.total, gains, out=gains)
        raised += ranks
        # A gain that rounding swallows counts as none, so even a tolerance of 0 is reached.
        gains, ranks = np.subtract(raised, ranks, out=ranks), raised
    return _scaled(ranks, source)


def _start(graph: Topology, source: int | None) -> Array:
    ranks = np.zeros(graph.vertex_count)
    ranks[slice(None) if source is None else source] = 1
    return ranks


def _scaled(ranks: Array, source: int | None) -> Array:
    """Makes up for what was lost at vertices with no way out."""
    if not (total := ranks.sum()) and len(ranks):
        raise IllegalArgumentException("With a resetProbability of 0, all rank has drained out of this graph")
    scaled: Array = ranks / total * (len(ranks) if source is None else 1)
    return scaled
