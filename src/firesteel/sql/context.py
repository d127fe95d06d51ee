"""`SQLContext`, the entry point of programs written before `SparkSession`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

from firesteel.rdd.context import SparkContext
from firesteel.sql.session import SparkSession

if TYPE_CHECKING:
    from firesteel.sql.dataframe import DataFrame

# Its methods that have become those of a session, of its catalog, and so on.
_MOVED = {
    **{name: ("", name) for name in ("createDataFrame", "range", "read", "sql", "table", "udf", "udtf")},
    **{name: ("catalog", name) for name in ("cacheTable", "clearCache", "uncacheTable")},
    "createExternalTable": ("catalog", "createTable"),
    "dropTempTable": ("catalog", "dropTempView"),
    "getConf": ("conf", "get"),
    "setConf": ("conf", "set"),
    "registerFunction": ("udf", "register"),
}


class SQLContext:
    def __init__(self, sparkContext: SparkContext, sparkSession: SparkSession | None = None) -> None:
        self._sc = sparkContext
        self.sparkSession = sparkSession or SparkSession.getActiveSession() or SparkSession(sparkContext)

    @classmethod
    def getOrCreate(cls, sc: SparkContext) -> Self:
        return cls(sc)

    def newSession(self) -> Self:
        return type(self)(self._sc, self.sparkSession.newSession())

    def registerDataFrameAsTable(self, df: DataFrame, tableName: str) -> None:
        df.createOrReplaceTempView(tableName)

    def tableNames(self, dbName: str | None = None) -> list[str]:
        return [table.name for table in self.sparkSession.catalog.listTables(dbName)]

    def tables(self, dbName: str | None = None) -> DataFrame:
        return self.sparkSession.sql("SHOW TABLES" + (f" IN `{dbName.replace('`', '``')}`" if dbName else ""))

    def __getattr__(self, name: str) -> Any:
        if name not in _MOVED:
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        owner, member = _MOVED[name]
        return getattr(getattr(self.sparkSession, owner) if owner else self.sparkSession, member)


HiveContext = SQLContext
