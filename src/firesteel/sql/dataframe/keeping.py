"""Keeping a DataFrame's rows for later queries."""

from __future__ import annotations

from typing import TYPE_CHECKING, Self

from firesteel.rdd.rdd import RDD
from firesteel.rdd.storagelevel import StorageLevel
from firesteel.sql.dataframe.base import DataFrameBase
from firesteel.sql.logical.plans import not_streaming, project
from firesteel.sql.tables.table import Records

if TYPE_CHECKING:
    from firesteel.sql.dataframe import DataFrame


class Keeping(DataFrameBase):
    def cache(self) -> Self:
        return self.persist()

    def persist(self, storageLevel: StorageLevel = StorageLevel.MEMORY_AND_DISK_DESER) -> Self:
        self.sparkSession._caches.add(not_streaming(self._plan), storageLevel)
        return self

    def unpersist(self, blocking: bool = False) -> Self:
        self.sparkSession._caches.remove(self._plan)
        return self

    @property
    def storageLevel(self) -> StorageLevel:
        return self.sparkSession._caches.level_of(self._plan)

    @property
    def is_cached(self) -> bool:
        return self.storageLevel != StorageLevel.NONE

    def checkpoint(self, eager: bool = True) -> DataFrame:
        (rows := self._stored_rdd()).checkpoint()
        return self._continued_from(rows, eager)

    def localCheckpoint(self, eager: bool = True, storageLevel: StorageLevel | None = None) -> DataFrame:
        """Whatever the level, the rows are kept in memory while there is room, and then on disk."""
        (rows := self._stored_rdd()).localCheckpoint()
        return self._continued_from(rows, eager)

    def _continued_from(self, rows: RDD, eager: bool) -> DataFrame:
        scan = Records(self.schema, rows._lineage, "Checkpoint", rows.count() if eager else None).scan()
        return self._derive(project(scan, zip(self._plan.output, scan.made, strict=True)))
