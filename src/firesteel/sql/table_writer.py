"""`df.writeTo`: another spelling of `saveAsTable` and `insertInto`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NoReturn, Self

from firesteel.errors import NotSupportedYet
from firesteel.sql.column import Column, as_columns
from firesteel.sql.logical import syntax

if TYPE_CHECKING:
    from firesteel.sql.dataframe import DataFrame


class DataFrameWriterV2:
    def __init__(self, df: DataFrame, table: str) -> None:
        self._frame, self._table, self._writer = df, table, df.write

    def using(self, provider: str) -> Self:
        self._writer.format(provider)
        return self

    def option(self, key: str, value: Any) -> Self:
        return self.options(**{key: value})

    def options(self, **options: Any) -> Self:
        self._writer.options(**options)
        return self

    def partitionedBy(self, col: Column | str, *cols: Column | str) -> Self:
        names = [key.parts[-1] for key in as_columns([col, *cols]) if isinstance(key, syntax.Name)]
        if len(names) <= len(cols):
            raise NotSupportedYet("partitionedBy takes only the names of columns; compute the key with withColumn")
        self._writer.partitionBy(names)
        return self

    def create(self) -> None:
        self._writer.saveAsTable(self._table, mode="error")

    def createOrReplace(self) -> None:
        self._writer.saveAsTable(self._table, mode="overwrite")

    def replace(self) -> None:
        self._frame.sparkSession.catalog.getTable(self._table)
        self.createOrReplace()

    def append(self) -> None:
        self._frame.sparkSession.catalog.getTable(self._table)
        self._writer.saveAsTable(self._table, mode="append")

    def overwrite(self, condition: Column) -> NoReturn:
        raise NotSupportedYet("Files can't be overwritten by a condition; use INSERT OVERWRITE with PARTITION")

    def overwritePartitions(self) -> NoReturn:
        raise NotSupportedYet("Use insertInto with overwrite=True, and the option partitionOverwriteMode='dynamic'")

    def tableProperty(self, property: str, value: str) -> NoReturn:
        raise NotSupportedYet("tableProperty is not supported; use ALTER TABLE ... SET TBLPROPERTIES")
