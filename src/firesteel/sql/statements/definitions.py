"""CREATE, ALTER and DROP."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

from firesteel.errors import AnalysisException, NeedsJvm
from firesteel.sql.analysis import build
from firesteel.sql.catalog.namespace import GLOBAL
from firesteel.sql.catalog.warehouse import DatabaseEntry, Entry
from firesteel.sql.logical.plans import Plan
from firesteel.sql.parser.queries import Queries
from firesteel.sql.settings import setting
from firesteel.sql.statements.cursor import Cursor, statement
from firesteel.sql.types import NULL, StructField, StructType

if TYPE_CHECKING:
    from firesteel.sql.catalog.stored import StoredTable

DATABASE = ("DATABASE", "SCHEMA", "NAMESPACE")
# Hive's text has no quoting, and reads a value that doesn't fit its column as null.
_HIVE_TEXT = {"sep": "\x01", "nullValue": "\\N", "quote": "", "mode": "PERMISSIVE"}
_HIVE_FORMATS = {"textfile": "csv", "parquet": "parquet", "orc": "orc", "jsonfile": "json"}
_ALTERATIONS = (
    "ADD COLUMNS",
    "ADD COLUMN",
    "SET TBLPROPERTIES",
    "UNSET TBLPROPERTIES",
    "RECOVER PARTITIONS",
    "ADD",
    "DROP",
)


@statement("CREATE")
def _create(cursor: Cursor) -> None:
    replaces = bool(cursor.accept("OR REPLACE"))
    if temporary := cursor.accept("GLOBAL TEMPORARY", "GLOBAL TEMP", "TEMPORARY", "TEMP"):
        cursor.expect("VIEW")
        return _create_temporary_view(cursor, replaces, temporary.startswith("GLOBAL"))
    kind = cursor.expect("TABLE", "EXTERNAL TABLE", "VIEW", *([] if replaces else DATABASE))
    if_not_exists, name = not replaces and bool(cursor.accept("IF NOT EXISTS")), cursor.name()
    if kind in DATABASE:
        entry = DatabaseEntry(".".join(name), **_clauses(cursor, "COMMENT", "LOCATION", "WITH DBPROPERTIES"))
        cursor.end()
        return cursor.names.create_database(entry, if_not_exists)
    key = database, own_name = cursor.names.lasting_key(name)
    named = Entry(database, own_name)
    table, rows = (_view(cursor, replace(named, kind="VIEW")), None) if kind == "VIEW" else _table(cursor, named)
    if kind == "EXTERNAL TABLE" and not table.location and "path" not in map(str.lower, table.options):
        raise AnalysisException("CREATE EXTERNAL TABLE needs a LOCATION")
    if if_not_exists and cursor.names.find(key):
        return None
    with cursor.names.locked(key) if if_not_exists else nullcontext():
        if if_not_exists and cursor.names.find(key):  # Another job was first.
            return None
        if kind == "VIEW":
            return cursor.names.create_view(table, replaces)
        return cursor.names.create_table(table, rows, replaces)


def _clauses(cursor: Cursor, *allowed: str) -> dict[str, Any]:
    """By the names of the entries' fields."""
    found: dict[str, Any] = {}
    while words := cursor.accept(*allowed):
        is_text = words in ("COMMENT", "LOCATION")
        name = "properties" if words.endswith("PROPERTIES") else words.lower()
        found[name] = cursor.string() if is_text else cursor.properties()
    return found


def _view(cursor: Cursor, entry: Entry) -> Entry:
    columns = cursor.listed(cursor.identifier) if cursor.sees("(") else []
    entry = replace(entry, **_clauses(cursor, "COMMENT", "TBLPROPERTIES"))
    cursor.expect("AS")
    return replace(entry, query=cursor.query_tree()[0], query_database=cursor.names.current, columns=columns)


def _create_temporary_view(cursor: Cursor, replaces: bool, is_global: bool) -> None:
    name = cursor.name()
    columns = cursor.listed(cursor.column) if cursor.sees("(") else []
    if cursor.accept("USING"):
        reader = cursor.queries.session.read.format(".".join(cursor.name()))
        reader.options(**_clauses(cursor, "OPTIONS").get("options", {}))
        cursor.end()
        plan = reader.load(schema=_typed(columns) if columns else None)._plan
        return cursor.names.create_temporary_view(name, lambda: plan, replaces, is_global)
    cursor.expect("AS")
    tree, names, database = cursor.query_tree()[1], cursor.names, cursor.names.current

    def lookup(parts: Sequence[str]) -> Plan:
        return names.plan(parts, None if names.key(parts)[0] in ("", GLOBAL) else database)

    queries: Queries = replace(cursor.queries, lookup=lookup)
    renamed = partial(build.alias, qualifier=[], names=[column.name for column in columns])
    names.create_temporary_view(name, lambda: renamed(queries.plan(tree)), replaces, is_global)


def _typed(columns: Sequence[StructField]) -> StructType:
    if untyped := [column.name for column in columns if column.dataType == NULL]:
        raise AnalysisException(f"[PARSE_SYNTAX_ERROR] The column `{untyped[0]}` needs a type")
    return StructType(list(columns))


def _table(cursor: Cursor, entry: Entry) -> tuple[Entry, Plan | None]:
    entry = replace(entry, format=setting("spark.sql.sources.default") or "parquet")
    if cursor.accept("LIKE"):
        like = cursor.names.table(cursor.name()).entry
        entry = replace(like, database=entry.database, name=entry.name, kind="MANAGED", location=None)
    columns = cursor.listed(cursor.column) if cursor.sees("(") and not cursor.sees_query() else []
    entry, partition_columns = with_storage(cursor, entry)
    columns += partition_columns
    rows = cursor.query() if cursor.accept("AS") or cursor.sees_query() else None
    cursor.end()
    if columns and (rows or entry.fields):
        raise AnalysisException("[PARSE_SYNTAX_ERROR] With AS or LIKE, a table can't have a list of columns too")
    return replace(entry, fields=_typed(columns).jsonValue()) if columns else entry, rows


def with_storage(cursor: Cursor, entry: Entry) -> tuple[Entry, list[StructField]]:
    """Reads the clauses that say how a table is kept. Also gives any columns that PARTITIONED BY declares."""
    stored_as, delimiters, keys = None, None, []
    while True:
        entry = replace(entry, **_clauses(cursor, "COMMENT", "LOCATION", "OPTIONS", "TBLPROPERTIES"))
        if cursor.accept("USING"):
            entry = replace(entry, format=".".join(cursor.name()))
        elif cursor.accept("PARTITIONED BY"):
            keys = cursor.listed(cursor.column)
            entry = replace(entry, partitions=[key.name for key in keys])
        elif cursor.accept("CLUSTERED BY"):
            _skip_buckets(cursor)
        elif cursor.accept("STORED AS"):
            stored_as = cursor.expect(*map(str.upper, _HIVE_FORMATS))
        elif cursor.accept("ROW FORMAT"):
            delimiters = _row_format(cursor)
        else:
            break
    if stored_as or delimiters is not None or entry.format.lower() == "hive":
        entry = _as_hive(entry, stored_as, delimiters or {})
    return entry, [key for key in keys if key.dataType != NULL]


def _skip_buckets(cursor: Cursor) -> None:
    """They only tune Spark's joins."""
    cursor.listed(cursor.identifier)
    if cursor.accept("SORTED BY"):
        cursor.listed(lambda: (cursor.identifier(), cursor.accept("ASC", "DESC")))
    cursor.expect("INTO")
    if not cursor.identifier().isdecimal():
        raise AnalysisException("[INVALID_BUCKET_COUNT] INTO takes a number of buckets")
    cursor.expect("BUCKETS")


def _row_format(cursor: Cursor) -> dict[str, str]:
    """As the options of CSV."""
    if cursor.accept("SERDE"):
        raise NeedsJvm(f"The SerDe {cursor.string()} needs a JVM; use ROW FORMAT DELIMITED, or USING csv or json")
    cursor.expect("DELIMITED")
    options, names = {}, {"FIELDS TERMINATED BY": "sep", "NULL DEFINED AS": "nullValue", "LINES TERMINATED BY": ""}
    while words := cursor.accept(*names):
        options[names[words]] = cursor.string()
    if options.pop("", "\n") != "\n":
        raise AnalysisException(r"[UNSUPPORTED_FEATURE] LINES TERMINATED BY takes only '\n'")
    return options


def _as_hive(entry: Entry, stored_as: str | None, delimiters: dict[str, str]) -> Entry:
    options = {name.lower(): value for name, value in entry.options.items()}
    name = options.pop("fileformat", stored_as or "textfile").lower()
    if name not in _HIVE_FORMATS or (delimiters and name != "textfile"):
        raise AnalysisException(f"[UNSUPPORTED_FEATURE] A Hive table can't be stored as {name} in this way")
    entry = replace(entry, format=_HIVE_FORMATS[name], options=options, is_hive=True)
    if name != "textfile":
        return entry
    delimiters |= {"sep": options.pop("fielddelim")} if "fielddelim" in options else {}
    return _with_header(replace(entry, options=options | _HIVE_TEXT | delimiters))


def _with_header(entry: Entry) -> Entry:
    skipped = entry.properties.get("skip.header.line.count", "0")
    if skipped not in ("0", "1") or "skip.footer.line.count" in entry.properties:
        raise AnalysisException("[UNSUPPORTED_FEATURE] A table can skip one header line at most, and no footer")
    return replace(entry, options={**entry.options, "header": str(skipped == "1").lower()})


@statement("DROP")
def _drop(cursor: Cursor) -> None:
    kind, if_exists, name = cursor.expect("TABLE", "VIEW", *DATABASE), bool(cursor.accept("IF EXISTS")), cursor.name()
    last = cursor.accept("CASCADE", "RESTRICT") if kind in DATABASE else cursor.accept("PURGE")
    cursor.end()
    if kind in DATABASE:
        cursor.names.drop_database(name, if_exists, last == "CASCADE")
    else:
        cursor.names.drop(name, if_exists, kind == "VIEW")


@statement("ALTER TABLE", "ALTER VIEW")
def _alter(cursor: Cursor) -> None:
    name = cursor.name()
    if cursor.accept("RENAME TO"):
        return cursor.names.rename(name, cursor.last_name())
    with cursor.names.changing(name) as table:
        _alter_table(cursor, table)


def _properties_after(cursor: Cursor, action: str, old: Mapping[str, str]) -> dict[str, str]:
    if action == "SET TBLPROPERTIES":
        return {**old, **cursor.properties()}
    cursor.accept("IF EXISTS")
    unwanted = cursor.listed(cursor.string)
    return {key: value for key, value in old.items() if key not in unwanted}


def _alter_table(cursor: Cursor, table: StoredTable) -> None:
    action, entry = cursor.expect(*_ALTERATIONS), table.entry
    if action == "DROP":
        if_exists, partition = cursor.accept("IF EXISTS"), cursor.partition() or cursor.fail("PARTITION")
        cursor.end()
        return table.delete(partition, must_exist=not if_exists)
    if action == "ADD":
        # A partition is part of the table as soon as its directory has files.
        cursor.accept("IF NOT EXISTS")
        table.partition_directory(cursor.partition() or cursor.fail("PARTITION"))
    elif action.endswith("TBLPROPERTIES"):
        entry = replace(entry, properties=_properties_after(cursor, action, entry.properties))
        entry = _with_header(entry) if entry.is_hive and entry.format == "csv" else entry
    elif action != "RECOVER PARTITIONS":
        added = _typed(cursor.listed(cursor.column) if cursor.sees("(") else cursor.separated(cursor.column))
        entry = cursor.names.with_columns(replace(entry, fields=StructType([*entry.schema, *added]).jsonValue()))
    cursor.end()
    cursor.names.warehouse.save(entry)
    cursor.names.uncache((entry.database, entry.name))
    table.refresh()
