"""`spark.catalog`: a thin front over the session's `Namespace`."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import unquote

from firesteel.errors import AnalysisException
from firesteel.sql.builtins import registry
from firesteel.sql.catalog.namespace import CATALOG, GLOBAL, Key, Name, Namespace, View, parts_of
from firesteel.sql.catalog.warehouse import DatabaseEntry, Entry
from firesteel.sql.dataframe import DataFrame
from firesteel.sql.logical.plans import Plan, Scan
from firesteel.sql.settings import setting
from firesteel.sql.tables import table as tables
from firesteel.sql.types import StructType

if TYPE_CHECKING:
    from firesteel.sql.session import SparkSession


class CatalogMetadata(NamedTuple):
    name: str
    description: str | None


class Database(NamedTuple):
    name: str
    catalog: str | None
    description: str | None
    locationUri: str


class Table(NamedTuple):
    name: str
    catalog: str | None
    namespace: list[str] | None
    description: str | None
    tableType: str
    isTemporary: bool

    @property
    def database(self) -> str | None:
        return self.namespace[0] if self.namespace else None


class Column(NamedTuple):
    name: str
    description: str | None
    dataType: str
    nullable: bool
    isPartition: bool
    isBucket: bool
    isCluster: bool


class Function(NamedTuple):
    name: str
    catalog: str | None
    namespace: list[str] | None
    description: str | None
    className: str | None
    isTemporary: bool


class TablePartition(NamedTuple):
    partition: str


def matches(name: str, pattern: str | None) -> bool:
    """In a pattern, `*` is any text and `|` separates choices."""
    choices = [".*".join(map(re.escape, choice.split("*"))) for choice in (pattern or "*").strip().split("|")]
    return re.fullmatch("|".join(choices), name, re.IGNORECASE) is not None


class Catalog:
    def __init__(self, sparkSession: SparkSession) -> None:
        self._session, self._names = sparkSession, Namespace(sparkSession)

    def register_view(self, name: str, plan: Plan, replace: bool, is_global: bool) -> None:
        self._names.create_temporary_view(name, lambda: plan, replace, is_global)

    def table_plan(self, name: Name) -> Plan:
        return self._names.plan(name)

    def save_table(
        self,
        df: DataFrame,
        name: str,
        format: str | None,
        mode: str,
        partition_by: Sequence[str] | None,
        options: Mapping[str, Any],
    ) -> None:
        """An append goes by the columns' names, and keeps the table's own format."""
        key, mode = self._names.lasting_key(name), mode.lower()
        entry = _entry(key, format, options, partitions=partition_by or ())
        if not (mode == "append" and self._names.find(key)):
            with self._names.locked(key):
                exists = self._names.find(key) is not None
                if exists and mode == "ignore":
                    return
                if mode != "append" or not (exists or "path" in map(str.lower, options)):
                    return self._names.create_table(entry, df._plan, replaces=mode == "overwrite")
                if not exists:  # The files that are at the path stay.
                    self._names.create_table(dataclasses.replace(entry, fields=df.schema.jsonValue()))
        with self._names.changing(key, only_adds=True) as table:
            old = table.entry
            if partition_by and list(map(str.lower, partition_by)) != list(map(str.lower, old.partitions)):
                raise AnalysisException(f"{old} is partitioned by {list(old.partitions)}, not by {list(partition_by)}")
            if len(df.columns) != len(old.schema):
                raise AnalysisException(f"[INSERT_COLUMN_ARITY_MISMATCH] {old} has the columns {old.schema.names}")
            given = {option: value for option, value in options.items() if option.lower() != "path"}
            table.insert(df._plan, False, {}, df.columns, **given)

    def insert_into(self, df: DataFrame, name: str, overwrite: bool, **options: Any) -> None:
        """By the columns' positions."""
        with self._names.changing(name, only_adds=not overwrite) as table:
            table.insert(df._plan, overwrite, {}, **options)

    def currentCatalog(self) -> str:
        return CATALOG

    def setCurrentCatalog(self, catalogName: str) -> None:
        if catalogName.lower() != CATALOG:
            raise AnalysisException(f"[CATALOG_NOT_FOUND] The only catalog is {CATALOG}, not {catalogName}")

    def listCatalogs(self, pattern: str | None = None) -> list[CatalogMetadata]:
        return [CatalogMetadata(CATALOG, None)] * matches(CATALOG, pattern)

    def currentDatabase(self) -> str:
        return self._names.current

    def setCurrentDatabase(self, dbName: Name) -> None:
        self._names.current = self._names.database(dbName).name

    def listDatabases(self, pattern: str | None = None) -> list[Database]:
        return [
            self.getDatabase(each.name) for each in self._names.warehouse.databases() if matches(each.name, pattern)
        ]

    def getDatabase(self, dbName: Name) -> Database:
        entry = self._names.database(dbName)
        return Database(entry.name, CATALOG, entry.comment or "", self._names.warehouse.directory(entry))

    def databaseExists(self, dbName: str) -> bool:
        return self._names.find_database(dbName) is not None

    def createDatabase(
        self, dbName: str, ifNotExists: bool = False, properties: Mapping[str, str] | None = None
    ) -> None:
        self._names.create_database(DatabaseEntry(dbName, properties=properties or {}), ifNotExists)

    def dropDatabase(self, dbName: str, ifExists: bool = False, cascade: bool = False) -> None:
        self._names.drop_database(dbName, ifExists, cascade)

    def listTables(self, dbName: Name | None = None, pattern: str | None = None) -> list[Table]:
        """With the session's temporary views."""
        if dbName and [part.lower() for part in parts_of(dbName)] == [GLOBAL]:
            keys = [(GLOBAL, name) for name in sorted(self._names.views[GLOBAL])]
        else:
            keys = [(t.database, t.name) for t in self._names.warehouse.tables(self._names.database(dbName).name)]
        keys += [("", name) for name in sorted(self._names.views[""])]
        return [self._table(key) for key in keys if matches(key[1], pattern)]

    def listViews(self, dbName: Name | None = None, pattern: str | None = None) -> list[Table]:
        return [table for table in self.listTables(dbName, pattern) if table.tableType in ("VIEW", "TEMPORARY")]

    def _table(self, key: Key) -> Table:
        if isinstance(found := self._names.get(key), View):
            return Table(found.name, None, [key[0]] * bool(key[0]), None, "TEMPORARY", True)
        return Table(found.name, CATALOG, [found.database], found.comment, found.kind, False)

    def getTable(self, tableName: str) -> Table:
        return self._table(self._names.key(tableName))

    def tableExists(self, tableName: str, dbName: str | None = None) -> bool:
        return self._names.find(self._names.key([dbName, tableName] if dbName else tableName)) is not None

    def getTableProperties(self, tableName: Name) -> dict[str, str]:
        return dict(getattr(self._names.get(self._names.key(tableName)), "properties", {}))

    def getCreateTableString(self, tableName: Name, asSerde: bool = False) -> str:
        from firesteel.sql.catalog.describing import create_statement

        if asSerde or isinstance(found := self._names.get(self._names.key(tableName)), View):
            raise AnalysisException(
                "[UNSUPPORTED_FEATURE] There is no CREATE statement AS SERDE, or of a temporary view"
            )
        return create_statement(found)

    def listColumns(self, tableName: Name, dbName: str | None = None) -> list[Column]:
        name = [dbName, *parts_of(tableName)] if dbName else tableName
        columns = self._names.plan(name).output
        partitions = getattr(self._names.find(self._names.key(name)), "partitions", ())
        return [
            Column(
                c.name,
                (c.metadata or {}).get("comment"),
                c.type.simpleString(),
                c.nullable,
                c.name in partitions,
                False,
                False,
            )
            for c in columns
        ]

    def listPartitions(self, tableName: Name) -> list[TablePartition]:
        if not (table := self._names.table(tableName)).entry.partitions:
            raise AnalysisException(f"[INVALID_PARTITION_OPERATION] {table.entry} is not partitioned")
        return list(map(TablePartition, table.partitions()))

    def createTable(
        self,
        tableName: str,
        path: str | None = None,
        source: str | None = None,
        schema: StructType | None = None,
        description: str | None = None,
        **options: Any,
    ) -> DataFrame:
        key, fields = self._names.lasting_key(tableName), None if schema is None else schema.jsonValue()
        self._names.create_table(_entry(key, source, options, fields=fields, location=path, comment=description))
        return DataFrame(self._session, self._names.plan(key))

    createExternalTable = createTable

    def dropTable(self, tableName: str, ifExists: bool = False, purge: bool = False) -> None:
        """There is no trash, so a managed table's files are always purged."""
        self._names.drop(tableName, ifExists, is_view=False)

    def dropView(self, viewName: str, ifExists: bool = False) -> None:
        self._names.drop(viewName, ifExists, is_view=True)

    def truncateTable(self, tableName: str) -> None:
        with self._names.changing(tableName) as table:
            table.delete({})

    def dropTempView(self, viewName: str) -> bool:
        return self._drop_temporary("", viewName)

    def dropGlobalTempView(self, viewName: str) -> bool:
        return self._drop_temporary(GLOBAL, viewName)

    def _drop_temporary(self, database: str, name: str) -> bool:
        self._names.uncache((database, name.lower()))
        return self._names.views[database].pop(name.lower(), None) is not None

    def listFunctions(self, dbName: str | None = None, pattern: str | None = None) -> list[Function]:
        self._names.database(dbName)
        names = sorted({*registry.every_name(), *self._session._routines})
        return [self.getFunction(name) for name in names if matches(name, pattern)]

    def functionExists(self, functionName: str, dbName: str | None = None) -> bool:
        return functionName.lower() in self._session._routines or registry.find(functionName) is not None

    def getFunction(self, functionName: str) -> Function:
        name = functionName if functionName.lower() in self._session._routines else registry.lookup(functionName).name
        return Function(name, None, None, None, None, True)

    def registerFunction(self, name: str, f: Any, returnType: Any = None) -> Any:
        return self._session.udf.register(name, f, returnType)

    def cacheTable(self, tableName: str, storageLevel: Any = None) -> None:
        self._names.cache(tableName, storageLevel)

    def uncacheTable(self, tableName: Name) -> None:
        DataFrame(self._session, self._names.plan(tableName).child).unpersist()
        self._names.uncache(self._names.key(tableName))

    def isCached(self, tableName: str) -> bool:
        return DataFrame(self._session, self._names.plan(tableName).child).is_cached

    def clearCache(self) -> None:
        self._names.cached.clear()
        self._session._caches.clear()

    def refreshTable(self, tableName: Name) -> None:
        for node in self._names.plan(tableName).walk():
            if isinstance(node, Scan):
                node.table.refresh()

    # Partitions and sizes are found by listing a table's files, so there is nothing else to bring up to date.
    recoverPartitions = refreshTable

    def analyzeTable(self, tableName: Name, noScan: bool = False) -> None:
        self.refreshTable(tableName)

    def refreshByPath(self, path: str) -> None:
        prefix = f"{self._names.absolute(path).rstrip('/')}/"
        for database in self._names.warehouse.databases():
            for entry in self._names.warehouse.tables(database.name):
                if entry.kind != "VIEW" and f"{self._names.warehouse.directory(entry)}/".startswith(prefix):
                    self.refreshTable([entry.database, entry.name])

        def refreshed_if_within(table: tables.Table) -> bool:
            if is_within := any(f"{self._names.absolute(unquote(url))}/".startswith(prefix) for url in table.files()):
                table.refresh()
            return is_within

        self._names.session._caches.refresh(refreshed_if_within)


def _entry(key: Key, format: str | None, options: Mapping[str, Any], **others: Any) -> Entry:
    texts = {name: str(value).lower() if isinstance(value, bool) else str(value) for name, value in options.items()}
    return Entry(*key, format=format or setting("spark.sql.sources.default") or "parquet", options=texts, **others)
