"""The statements that change tables' rows, or the session."""

from __future__ import annotations

from firesteel.errors import AnalysisException
from firesteel.sql.catalog.warehouse import Entry
from firesteel.sql.dataframe import DataFrame
from firesteel.sql.statements.cursor import Cursor, statement
from firesteel.sql.statements.definitions import DATABASE, with_storage


@statement("INSERT")
def _insert(cursor: Cursor) -> None:
    overwrite = cursor.expect("INTO", "OVERWRITE") == "OVERWRITE"
    if overwrite and cursor.accept("DIRECTORY", "LOCAL DIRECTORY"):
        return _write_directory(cursor)
    cursor.accept("TABLE")
    name, partition = cursor.name(), cursor.partition()
    names = cursor.listed(cursor.identifier) if cursor.sees("(") and not cursor.sees_query() else []
    by_name, rows = not names and cursor.accept("BY NAME"), cursor.query()
    with cursor.names.changing(name, only_adds=not overwrite) as table:
        table.insert(rows, overwrite, partition, [column.name for column in rows.output] if by_name else names)


def _write_directory(cursor: Cursor) -> None:
    path = cursor.string()
    entry, _ = with_storage(cursor, Entry("", "", format="hive"))
    writer = DataFrame(cursor.queries.session, cursor.query()).write.options(**entry.writing_options)
    writer.save(path, entry.format, "overwrite", list(entry.partitions))


@statement("LOAD DATA")
def _load(cursor: Cursor) -> None:
    """Unlike Hive's, it always copies, and so leaves the original."""
    cursor.expect("LOCAL INPATH", "INPATH")
    source, overwrite = cursor.string(), bool(cursor.accept("OVERWRITE"))
    cursor.expect("INTO TABLE")
    name, partition = cursor.name(), cursor.partition()
    cursor.end()
    with cursor.names.changing(name, only_adds=not overwrite) as table:
        if not table.entry.is_hive:
            raise AnalysisException(
                f"[UNSUPPORTED_FEATURE] LOAD DATA is for Hive's tables; "
                f"create {table.entry} with ROW FORMAT or STORED AS"
            )
        table.load(source, overwrite, partition)


@statement("TRUNCATE TABLE")
def _truncate(cursor: Cursor) -> None:
    name, partition = cursor.name(), cursor.partition()
    cursor.end()
    with cursor.names.changing(name) as table:
        table.delete(partition)


@statement("USE", *[f"USE {word}" for word in DATABASE])
def _use(cursor: Cursor) -> None:
    cursor.catalog.setCurrentDatabase(cursor.last_name())


@statement("CACHE")
def _cache(cursor: Cursor) -> None:
    is_lazy, name = cursor.expect("LAZY TABLE", "TABLE") != "TABLE", cursor.name()
    if cursor.accept("AS") or cursor.sees_query():
        plan = cursor.query()
        cursor.names.create_temporary_view(name, lambda: plan, False, False)
    cursor.end()
    frame = cursor.names.cache(name)
    if not is_lazy:
        frame.count()


@statement("UNCACHE TABLE")
def _uncache(cursor: Cursor) -> None:
    if_exists, name = cursor.accept("IF EXISTS"), cursor.last_name()
    if not if_exists or cursor.names.find(cursor.names.key(name)):
        cursor.catalog.uncacheTable(name)


@statement("CLEAR CACHE")
def _clear_cache(cursor: Cursor) -> None:
    cursor.end()
    cursor.catalog.clearCache()


@statement("REFRESH TABLE", "MSCK REPAIR TABLE", "REPAIR TABLE")
def _refresh(cursor: Cursor) -> None:
    cursor.catalog.refreshTable(cursor.last_name())


@statement("ANALYZE TABLE")
def _analyze(cursor: Cursor) -> None:
    name, _ = cursor.name(), cursor.partition()
    cursor.expect("COMPUTE STATISTICS")
    if cursor.accept("NOSCAN", "FOR ALL COLUMNS", "FOR COLUMNS") == "FOR COLUMNS":
        cursor.separated(cursor.identifier)
    cursor.end()
    cursor.catalog.analyzeTable(name)
