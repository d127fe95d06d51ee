"""GraphFrames' public class: a thin front that checks arguments, and turns arrays over the vertices into columns."""

from __future__ import annotations

import math
from collections.abc import Iterable
from functools import cached_property
from typing import Any, NoReturn, Self

import numpy as np

from firesteel.columns import Column as Values
from firesteel.columns import SeqColumn
from firesteel.columns.column import Array
from firesteel.errors import IllegalArgumentException, NotSupportedYet
from firesteel.graph import components, motifs, ranking, searching
from firesteel.graph.arguments import at_least, between
from firesteel.graph.lib.aggregate_messages import MESSAGE, expression, messages
from firesteel.graph.lib.pregel import Pregel
from firesteel.graph.numbering import Numbering
from firesteel.graph.topology import Topology
from firesteel.graph.triangles import triangles
from firesteel.operators.keys import paired
from firesteel.rdd.storagelevel import StorageLevel
from firesteel.sql import Column, DataFrame
from firesteel.sql import functions as F
from firesteel.sql.runtime.values import of_numbers
from firesteel.sql.types import DOUBLE, INTEGER, LONG, DataType, MapType

# Of one entry in a vertex's distances or ranks, with the copies made on the way.
_BYTES_AN_ENTRY = 48


class GraphFrame:
    """Vertices with an `id`, and edges from `src` to `dst`. They are read, checked and numbered once, at first need."""

    def __init__(self, v: DataFrame, e: DataFrame) -> None:
        for frame, described, required in (v, "vertices", ["id"]), (e, "edges", ["src", "dst"]):
            if not isinstance(frame, DataFrame):
                raise TypeError(f"The {described} must be a DataFrame, not a {type(frame).__name__}")
            for column in required:
                if column not in frame.columns:
                    raise IllegalArgumentException(
                        f"The {described} need a column {column!r}, and have {frame.columns}"
                    )
        self._vertices, self._edges = v, e

    @property
    def vertices(self) -> DataFrame:
        return self._vertices

    @property
    def edges(self) -> DataFrame:
        return self._edges

    def __repr__(self) -> str:
        v, e = (", ".join(map(": ".join, frame.dtypes)) for frame in (self.vertices, self.edges))
        return f"GraphFrame(v:[{v}], e:[{e}])"

    def cache(self) -> Self:
        self.vertices.cache()
        self.edges.cache()
        return self

    def persist(self, storageLevel: StorageLevel = StorageLevel.MEMORY_ONLY) -> Self:
        self.vertices.persist(storageLevel)
        self.edges.persist(storageLevel)
        return self

    def unpersist(self, blocking: bool = False) -> Self:
        self.vertices.unpersist(blocking)
        self.edges.unpersist(blocking)
        vars(self).pop("_topology", None)
        return self

    @property
    def degrees(self) -> DataFrame:
        return self._degrees("degree", self._topology.in_degrees + self._topology.out_degrees)

    @property
    def inDegrees(self) -> DataFrame:
        return self._degrees("inDegree", self._topology.in_degrees)

    @property
    def outDegrees(self) -> DataFrame:
        return self._degrees("outDegree", self._topology.out_degrees)

    @property
    def triplets(self) -> DataFrame:
        return motifs.triplets(self._checked().vertices, self.edges)

    @property
    def pregel(self) -> Pregel:
        return Pregel(self)

    def find(self, pattern: str) -> DataFrame:
        return motifs.find(pattern, self._checked().vertices, self.edges)

    def filterVertices(self, condition: Column | str) -> GraphFrame:
        """Keeps the edges that have both ends among the vertices that are left."""
        vertices, edges = self.vertices.where(condition), self.edges
        ids = vertices.select(F.col("id").alias("_vertex_id"))
        for end in "src", "dst":
            edges = edges.join(ids, F.col(end) == F.col("_vertex_id"), "left_semi")
        return GraphFrame(vertices, edges)

    def filterEdges(self, condition: Column | str) -> GraphFrame:
        return GraphFrame(self.vertices, self.edges.where(condition))

    def dropIsolatedVertices(self) -> GraphFrame:
        degrees = of_numbers(self._topology.in_degrees + self._topology.out_degrees)
        return GraphFrame(self.vertices.where(self._numbering.value(degrees, LONG, self.vertices) > 0), self.edges)

    def aggregateMessages(
        self, aggCol: Column | str, sendToSrc: Column | str | None = None, sendToDst: Column | str | None = None
    ) -> DataFrame:
        sent = [(end, expression(sent)) for end, sent in (("src", sendToSrc), ("dst", sendToDst)) if sent is not None]
        if not sent:
            raise IllegalArgumentException("aggregateMessages needs sendToSrc, sendToDst or both")
        return messages(self.triplets, sent, MESSAGE).groupBy("id").agg(expression(aggCol))

    def pageRank(
        self, resetProbability: float = 0.15, sourceId: Any = None, maxIter: int | None = None, tol: float | None = None
    ) -> GraphFrame:
        reset = between(0, 1, resetProbability, "resetProbability")
        if (maxIter is None) == (tol is None):
            raise IllegalArgumentException("pageRank needs exactly one of maxIter and tol")
        if tol is not None and not reset:
            raise IllegalArgumentException("With a resetProbability of 0, pageRank needs maxIter in place of tol")
        source = None if sourceId is None else self._numbering.numbers_of([sourceId], "sourceId")[0]
        if tol is None:
            ranks = ranking.after_rounds(self._topology, reset, source, at_least(1, maxIter, "maxIter"))
        else:
            ranks = ranking.to_tolerance(self._topology, reset, source, between(0, math.inf, tol, "tol"))
        return self._weighted(self._vertices_with("pagerank", of_numbers(ranks), DOUBLE))

    def parallelPersonalizedPageRank(
        self, resetProbability: float = 0.15, sourceIds: Iterable[Any] | None = None, maxIter: int | None = None
    ) -> GraphFrame:
        """`pageranks` is a vector with an item for each source."""
        from firesteel.ml.linalg import VECTOR, columns

        reset, rounds = between(0, 1, resetProbability, "resetProbability"), at_least(1, maxIter, "maxIter")
        if sourceIds is None or not len(sources := self._numbering.numbers_of(sourceIds, "sourceIds")):
            raise IllegalArgumentException("parallelPersonalizedPageRank needs some sourceIds")
        self._numbering.require_room(_BYTES_AN_ENTRY * len(sources))
        ranks = np.column_stack([ranking.after_rounds(self._topology, reset, source, rounds) for source in sources])
        return self._weighted(self._vertices_with("pageranks", columns.from_matrix(ranks), VECTOR))

    def connectedComponents(
        self, algorithm: str = "graphframes", checkpointInterval: int = 0, broadcastThreshold: int = -1
    ) -> DataFrame:
        """Both algorithms have the same result, which needs no checkpoints and no joins here."""
        if algorithm not in ("graphframes", "graphx"):
            raise IllegalArgumentException(f"algorithm must be 'graphframes' or 'graphx', not {algorithm!r}")
        if checkpointInterval > 0:
            raise NotSupportedYet("connectedComponents has no iterations to checkpoint: leave checkpointInterval out")
        if broadcastThreshold != -1:
            raise NotSupportedYet("connectedComponents has no joins to broadcast: leave broadcastThreshold out")
        return self._labelled("component", components.connected(self._topology))

    def stronglyConnectedComponents(self, maxIter: int) -> DataFrame:
        """Warns if `maxIter` rounds were too few."""
        rounds = at_least(1, maxIter, "maxIter")
        return self._labelled("component", components.strongly_connected(self._topology, rounds))

    def labelPropagation(self, maxIter: int) -> DataFrame:
        rounds = at_least(1, maxIter, "maxIter")
        return self._labelled("label", components.communities(self._topology, rounds))

    def triangleCount(self) -> DataFrame:
        counted = self._vertices_with("count", of_numbers(triangles(self._topology)), LONG)
        return counted.select(
            "count", *[counted[place] for place, name in enumerate(counted.columns) if name != "count"]
        )

    def shortestPaths(self, landmarks: Iterable[Any]) -> DataFrame:
        """`distances` maps each landmark that a vertex can reach to the number of edges on the way."""
        numbering = self._numbering
        goals = np.unique(numbering.numbers_of(landmarks, "landmarks"))
        numbering.require_room(_BYTES_AN_ENTRY * len(goals))
        distances = searching.distances_to(self._topology, goals)
        is_reached = distances >= 0
        entries = paired(numbering.ids.column.take(goals[is_reached.nonzero()[1]]), of_numbers(distances[is_reached]))
        maps = SeqColumn.of_offsets(entries, np.concatenate([[0], is_reached.sum(axis=1).cumsum()]))
        return self._vertices_with("distances", maps, MapType(self.vertices.schema["id"].dataType, INTEGER, False))

    def bfs(
        self,
        fromExpr: Column | str,
        toExpr: Column | str,
        edgeFilter: Column | str | None = None,
        maxPathLength: int = 10,
    ) -> DataFrame:
        """Every shortest path from the one set of vertices to the other, as `from`, `e0`, `v1`, `e1` ... `to`."""
        most_hops, numbering = at_least(0, maxPathLength, "maxPathLength"), self._numbering
        edges = self.edges if edgeFilter is None else self.edges.where(edgeFilter)
        topology = self._topology if edgeFilter is None else Topology(numbering, edges)
        starts, goals = (numbering.numbers_in(self.vertices.where(condition)) for condition in (fromExpr, toExpr))
        places = searching.places_on_shortest_paths(topology, starts, goals, most_hops)
        if places.max(initial=-1) < 0:
            return self.vertices.limit(0)
        return motifs.paths(self.vertices, edges, numbering, places)

    def svdPlusPlus(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise NotSupportedYet("GraphFrame.svdPlusPlus is not supported")

    def powerIterationClustering(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise NotSupportedYet("GraphFrame.powerIterationClustering is not supported")

    @cached_property
    def _topology(self) -> Topology:
        return Topology(Numbering(self.vertices), self.edges)

    @property
    def _numbering(self) -> Numbering:
        return self._topology.numbering

    def _checked(self) -> Self:
        """Joins would pass over a dangling edge, or double a repeated vertex's, in silence."""
        _ = self._topology
        return self

    def _vertices_with(self, name: str, values: Values, kind: DataType) -> DataFrame:
        return self.vertices.withColumn(name, self._numbering.value(values, kind, self.vertices))

    def _labelled(self, name: str, vertices: Array) -> DataFrame:
        return self._vertices_with(name, self._numbering.labels(vertices), LONG)

    def _degrees(self, name: str, degrees: Array) -> DataFrame:
        return self._vertices_with(name, of_numbers(degrees), INTEGER).select("id", name).where(F.col(name) > 0)

    def _weighted(self, vertices: DataFrame) -> GraphFrame:
        weight = self._numbering.value(of_numbers(ranking.edge_weights(self._topology)), DOUBLE, self.edges, "src")
        ranked = GraphFrame(vertices, self.edges.withColumn("weight", weight))
        ranked._topology = self._topology
        return ranked
