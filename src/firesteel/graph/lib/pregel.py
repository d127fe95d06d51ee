"""Rounds of messages, written as column expressions."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

from firesteel.errors import IllegalArgumentException
from firesteel.graph.arguments import at_least
from firesteel.graph.lib.aggregate_messages import expression, messages
from firesteel.graph.motifs import triplets
from firesteel.sql import Column, DataFrame
from firesteel.sql import functions as F

if TYPE_CHECKING:
    from firesteel.graph.frame import GraphFrame

_MESSAGE, _ACTIVE, _RECEIVER = "_pregel_msg_", "_pregel_is_active", "_pregel_receiver"


class Pregel:
    """The vertices are stored after every round, so checkpoints are off unless an interval is set."""

    def __init__(self, graph: GraphFrame) -> None:
        self._graph, self._rounds, self._checkpoint_interval = graph, 10, 0
        self._initial: dict[str, Column] = {_ACTIVE: F.lit(True)}
        self._updated: dict[str, Column] = {_ACTIVE: F.lit(True)}
        self._sent: list[tuple[str, Column]] = []
        self._aggregate: Column | None = None
        self._stops_in_silence = self._stops_if_inactive = self._skips_inactive = False

    def setMaxIter(self, value: int) -> Self:
        self._rounds = at_least(0, value, "maxIter")
        return self

    def setCheckpointInterval(self, value: int) -> Self:
        self._checkpoint_interval = at_least(0, value, "checkpointInterval")
        return self

    def setEarlyStopping(self, value: bool) -> Self:
        """Stop at a round in which every message is null."""
        self._stops_in_silence = value
        return self

    def setStopIfAllNonActiveVertices(self, value: bool) -> Self:
        self._stops_if_inactive = value
        return self

    def setSkipMessagesFromNonActiveVertices(self, value: bool) -> Self:
        """Send nothing along an edge neither of whose ends is active."""
        self._skips_inactive = value
        return self

    def setInitialActiveVertexExpression(self, value: Column | str) -> Self:
        self._initial[_ACTIVE] = expression(value)
        return self

    def setUpdateActiveVertexExpression(self, value: Column | str) -> Self:
        self._updated[_ACTIVE] = expression(value)
        return self

    def withVertexColumn(self, colName: str, initialExpr: Column | str, updateAfterAggMsgsExpr: Column | str) -> Self:
        if colName.lower() in ("id", _MESSAGE, _ACTIVE, _RECEIVER):
            raise IllegalArgumentException(f"Pregel can't update the column {colName!r}")
        self._initial[colName], self._updated[colName] = expression(initialExpr), expression(updateAfterAggMsgsExpr)
        return self

    def sendMsgToSrc(self, msgExpr: Column | str) -> Self:
        self._sent.append(("src", expression(msgExpr)))
        return self

    def sendMsgToDst(self, msgExpr: Column | str) -> Self:
        self._sent.append(("dst", expression(msgExpr)))
        return self

    def aggMsgs(self, aggExpr: Column | str) -> Self:
        self._aggregate = expression(aggExpr)
        return self

    def run(self) -> DataFrame:
        if not self._sent or self._aggregate is None or len(self._initial) == 1:
            raise IllegalArgumentException("Pregel needs withVertexColumn, sendMsgToSrc or sendMsgToDst, and aggMsgs")
        graph = self._graph._checked()
        edges = graph.edges if graph.edges.is_cached else graph.edges.localCheckpoint()
        vertices = graph.vertices.withColumns(self._initial).localCheckpoint()
        for round in range(1, self._rounds + 1):
            received = self._received(vertices, edges, self._aggregate)
            if self._stops_in_silence and (received := received.localCheckpoint()).isEmpty():
                break
            joined = vertices.join(received, F.col("id") == F.col(_RECEIVER), "left")
            vertices = joined.withColumns(self._updated).drop(_RECEIVER, _MESSAGE)
            is_due = self._checkpoint_interval and round % self._checkpoint_interval == 0
            vertices = vertices.checkpoint() if is_due else vertices.localCheckpoint()
            if self._stops_if_inactive and vertices.where(_ACTIVE).isEmpty():
                break
        return vertices.drop(_ACTIVE)

    def _received(self, vertices: DataFrame, edges: DataFrame, aggregate: Column) -> DataFrame:
        senders = triplets(vertices, edges)
        if self._skips_inactive:
            senders = senders.where(self.src(_ACTIVE) | self.dst(_ACTIVE))
        sent = messages(senders, self._sent, _MESSAGE).where(self.msg().isNotNull())
        return sent.groupBy("id").agg(aggregate).toDF(_RECEIVER, _MESSAGE)

    @staticmethod
    def msg() -> Column:
        return F.col(_MESSAGE)

    @staticmethod
    def src(colName: str) -> Column:
        return F.col(f"src.{colName}")

    @staticmethod
    def dst(colName: str) -> Column:
        return F.col(f"dst.{colName}")

    @staticmethod
    def edge(colName: str) -> Column:
        return F.col(f"edge.{colName}")
