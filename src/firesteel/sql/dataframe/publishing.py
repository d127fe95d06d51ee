"""Giving a DataFrame a name in SQL, or writing it to files."""

from __future__ import annotations

from typing import TYPE_CHECKING

from firesteel.sql.dataframe.base import DataFrameBase

if TYPE_CHECKING:
    from firesteel.sql.readwriter import DataFrameWriter
    from firesteel.sql.table_writer import DataFrameWriterV2


class Publishing(DataFrameBase):
    @property
    def write(self) -> DataFrameWriter:
        from firesteel.sql.readwriter import DataFrameWriter

        return DataFrameWriter(self._frame)

    def writeTo(self, table: str) -> DataFrameWriterV2:
        from firesteel.sql.table_writer import DataFrameWriterV2

        return DataFrameWriterV2(self._frame, table)

    def createTempView(self, name: str) -> None:
        self.sparkSession.catalog.register_view(name, self._plan, replace=False, is_global=False)

    def createOrReplaceTempView(self, name: str) -> None:
        self.sparkSession.catalog.register_view(name, self._plan, replace=True, is_global=False)

    registerTempTable = createOrReplaceTempView

    def createGlobalTempView(self, name: str) -> None:
        self.sparkSession.catalog.register_view(name, self._plan, replace=False, is_global=True)

    def createOrReplaceGlobalTempView(self, name: str) -> None:
        self.sparkSession.catalog.register_view(name, self._plan, replace=True, is_global=True)
