"""SHOW, DESCRIBE and EXPLAIN."""

from __future__ import annotations

from functools import partial

from firesteel.sql.catalog.describing import details
from firesteel.sql.catalog.namespace import CATALOG
from firesteel.sql.catalog.warehouse import Entry
from firesteel.sql.explain import explained
from firesteel.sql.statements.cursor import Cursor, Result, statement
from firesteel.sql.statements.definitions import DATABASE

_DESCRIPTION = "col_name string, data_type string, comment string"


def _pattern(cursor: Cursor) -> str | None:
    pattern = cursor.string() if cursor.accept("LIKE") or cursor.sees_string() else None
    cursor.end()
    return pattern


@statement(*[f"SHOW {word}S" for word in DATABASE])
def _databases(cursor: Cursor) -> Result:
    return Result("namespace string", [[each.name] for each in cursor.catalog.listDatabases(_pattern(cursor))])


@statement("SHOW CATALOGS")
def _catalogs(cursor: Cursor) -> Result:
    return Result("catalog string", [[each.name] for each in cursor.catalog.listCatalogs(_pattern(cursor))])


@statement(*[f"SHOW CURRENT {word}" for word in DATABASE])
def _current(cursor: Cursor) -> Result:
    cursor.end()
    return Result("catalog string, namespace string", [[CATALOG, cursor.names.current]])


def _tables(kind: str, cursor: Cursor) -> Result:
    listing = cursor.catalog.listTables if kind == "table" else cursor.catalog.listViews
    tables = listing(cursor.name() if cursor.accept("IN", "FROM") else None, _pattern(cursor))
    rows = [[table.database or "", table.name, table.isTemporary] for table in tables]
    return Result(f"namespace string, {kind}Name string, isTemporary boolean", rows)


statement("SHOW TABLES")(partial(_tables, "table"))
statement("SHOW VIEWS")(partial(_tables, "view"))


@statement("SHOW COLUMNS IN", "SHOW COLUMNS FROM")
def _columns(cursor: Cursor) -> Result:
    name, database = cursor.name(), cursor.identifier() if cursor.accept("IN", "FROM") else None
    cursor.end()
    return Result("col_name string", [[column.name] for column in cursor.catalog.listColumns(name, database)])


@statement("SHOW PARTITIONS")
def _partitions(cursor: Cursor) -> Result:
    return Result("partition string", cursor.catalog.listPartitions(cursor.last_name()))


@statement("SHOW TBLPROPERTIES")
def _properties(cursor: Cursor) -> Result:
    return Result("key string, value string", sorted(cursor.catalog.getTableProperties(cursor.last_name()).items()))


@statement("SHOW CREATE TABLE")
def _definition(cursor: Cursor) -> Result:
    return Result("createtab_stmt string", [[cursor.catalog.getCreateTableString(cursor.last_name())]])


@statement("SHOW FUNCTIONS")
def _functions(cursor: Cursor) -> Result:
    return Result("function string", [[each.name] for each in cursor.catalog.listFunctions(None, _pattern(cursor))])


@statement("DESCRIBE", "DESC")
def _describe(cursor: Cursor) -> Result:
    if cursor.accept(*DATABASE):
        cursor.accept("EXTENDED")
        found = cursor.catalog.getDatabase(cursor.last_name())
        labels = "Catalog Name", "Namespace Name", "Comment", "Location"
        values = CATALOG, found.name, found.description, found.locationUri
        return Result("info_name string, info_value string", list(zip(labels, values, strict=True)))
    if not cursor.accept("TABLE") and (cursor.accept("QUERY") or cursor.sees_query()):
        return Result(_DESCRIPTION, [[c.name, c.type.simpleString(), None] for c in cursor.query().output])
    is_extended, name = cursor.accept("EXTENDED", "FORMATTED"), cursor.last_name()
    columns = cursor.catalog.listColumns(name)
    rows = [[column.name, column.dataType, column.description] for column in columns]
    if keys := [row for row, column in zip(rows, columns, strict=True) if column.isPartition]:
        rows += [["# Partition Information", "", ""], ["# col_name", "data_type", "comment"], *keys]
    if is_extended and isinstance(entry := cursor.names.find(cursor.names.key(name)), Entry):
        rows += [["", "", ""], ["# Detailed Table Information", "", ""]]
        rows += [[*pair, ""] for pair in details(entry, cursor.names.warehouse.directory(entry)).items()]
    return Result(_DESCRIPTION, rows)


@statement("EXPLAIN")
def _explain(cursor: Cursor) -> Result:
    mode = (cursor.accept("EXTENDED", "FORMATTED", "COST", "CODEGEN") or "simple").lower()
    plan = cursor.query() if cursor.sees_query() else cursor.fail("a query")
    return Result("plan string", [[explained(plan, cursor.queries.session.sparkContext, mode)]])
