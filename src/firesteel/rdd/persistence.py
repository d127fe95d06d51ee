"""Keeping an RDD's records for later actions."""

from __future__ import annotations

from typing import Self

from firesteel.errors import FiresteelError
from firesteel.plan.nodes import Shuffle
from firesteel.rdd.base import RDDBase
from firesteel.rdd.storagelevel import StorageLevel


class Persistence(RDDBase):
    _level = StorageLevel.NONE

    @property
    def is_cached(self) -> bool:
        return self._level != StorageLevel.NONE

    def getStorageLevel(self) -> StorageLevel:
        return self._level

    def cache(self) -> Self:
        return self.persist()

    def persist(self, storageLevel: StorageLevel = StorageLevel.MEMORY_ONLY) -> Self:
        if self.is_cached and storageLevel != self._level:
            raise FiresteelError(f"This RDD is already persisted as {self._level}; unpersist it first")
        self._level, self._lineage = storageLevel, self._lineage.closed()
        node = self._lineage.close()
        # A shuffle's result is kept anyway.
        if self.is_cached and not isinstance(node, Shuffle):
            node.storage = "disk" if not storageLevel.useMemory else "either" if storageLevel.useDisk else "memory"
        return self

    def cleanShuffleDependencies(self, blocking: bool = False) -> None:
        """Drops the nearest shuffles' results from the ranks. They are computed again if they are needed."""
        inventory, pending, seen = self.ctx._scheduler.inventory, list(self._lineage.inputs), set()
        while pending:
            node = pending.pop()
            if isinstance(node, Shuffle):
                inventory.drop_node(node.id)
            elif node.id not in seen:
                seen.add(node.id)
                pending += node.parents

    def unpersist(self, blocking: bool = False) -> Self:
        if self.is_cached and (node := self._lineage.close()).storage:
            node.storage = None
            self.ctx._scheduler.inventory.drop_node(node.id)
        self._level = StorageLevel.NONE
        return self
