"""Cutting an RDD's lineage short by storing its records."""

from __future__ import annotations

from firesteel.errors import FiresteelError
from firesteel.plan.lineage import Lineage
from firesteel.plan.nodes import Checkpoint, Shuffle, moved
from firesteel.rdd.base import RDDBase
from firesteel.rdd.reshaping import CONCATENATE


class Checkpointing(RDDBase):
    is_checkpointed = False
    _checkpoint: Checkpoint | Shuffle | None = None

    def checkpoint(self) -> None:
        """The next action that needs the records saves them. Unlike Spark, it computes them only once."""
        if (directory := self.ctx.getCheckpointDir()) is None:
            raise FiresteelError("Checkpoint directory has not been set in the SparkContext; call setCheckpointDir")
        self.is_checkpointed = True
        if self._checkpoint is None:
            self._continue_from(Checkpoint(self._lineage.close(), f"{directory.removeprefix('file:')}/rdd-{self._id}"))

    def localCheckpoint(self) -> None:
        """Keeps the records on the ranks. Unlike in Spark, they are computed again if a rank is lost."""
        if not self.isCheckpointed() and not self.isLocallyCheckpointed():
            node = self._checkpoint.parents[0] if self._checkpoint else self._lineage.close()
            self._continue_from(moved(node))

    def _continue_from(self, node: Checkpoint | Shuffle) -> None:
        # The step gives `persist` a node of its own to mark.
        self._checkpoint, self._lineage = node, Lineage([node], (CONCATENATE,) if isinstance(node, Checkpoint) else ())

    def isCheckpointed(self) -> bool:
        return self._checkpoint is not None and self._checkpoint.rows is not None

    def isLocallyCheckpointed(self) -> bool:
        return isinstance(self._checkpoint, Shuffle)

    def getCheckpointFile(self) -> str | None:
        node = self._checkpoint
        return f"file:{node.directory}" if isinstance(node, Checkpoint) and self.isCheckpointed() else None
