"""What a session's names of tables stand for, and the operations that create and drop them."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, NamedTuple
from weakref import WeakKeyDictionary

from firesteel.errors import AnalysisException
from firesteel.io.stores import locate
from firesteel.sql.analysis import build
from firesteel.sql.analysis.scope import enclosing
from firesteel.sql.catalog.warehouse import DEFAULT, DatabaseEntry, Entry, Warehouse
from firesteel.sql.dataframe import DataFrame
from firesteel.sql.logical.expressions import schema_of
from firesteel.sql.logical.plans import Plan
from firesteel.sql.logical.syntax import split_name
from firesteel.sql.settings import WAREHOUSE, in_view_mode, is_ansi
from firesteel.sql.types import StructType

if TYPE_CHECKING:
    from firesteel.sql.catalog.stored import StoredTable
    from firesteel.sql.session import SparkSession

CATALOG, GLOBAL = "spark_catalog", "global_temp"
_FILE_FORMATS = ("csv", "json", "orc", "parquet", "text")

# With dots and backticks, or already in parts.
Name = str | Sequence[str]
# A database and a name, in lower case. A session's own temporary views are in the database "".
Key = tuple[str, str]


class View(NamedTuple):
    """A temporary one. If it was written in SQL, `plan` looks up its tables afresh each time."""

    name: str
    plan: Callable[[], Plan]
    is_ansi: bool


class Cache(NamedTuple):
    frame: DataFrame
    sources: set[Key]


_global_views: WeakKeyDictionary[object, dict[str, View]] = WeakKeyDictionary()


def parts_of(name: Name) -> Sequence[str]:
    return split_name(name) if isinstance(name, str) else name


class Namespace:
    def __init__(self, session: SparkSession) -> None:
        self.session, self.current = session, DEFAULT
        self.views: dict[str, dict[str, View]] = {"": {}, GLOBAL: _global_views.setdefault(session.sparkContext, {})}
        self.cached: dict[Key, Cache] = {}
        self._looked_up: set[Key] = set()
        self._resolving: list[Key] = []

    @cached_property
    def warehouse(self) -> Warehouse:
        return Warehouse(self.session.conf.get("spark.sql.warehouse.dir", None) or WAREHOUSE)

    def lasting_key(self, name: Name, database: str | None = None) -> Key:
        parts = [part.lower() for part in parts_of(name)]
        parts = parts[1:] if len(parts) == 3 and parts[0] == CATALOG else parts
        if len(parts) > 2:
            raise AnalysisException(f"[REQUIRES_SINGLE_PART_NAMESPACE] {'.'.join(parts)} isn't `database.table`")
        return parts[0] if len(parts) == 2 else database or self.current, parts[-1]

    def key(self, name: Name) -> Key:
        """A temporary view hides a table of the same name."""
        parts = parts_of(name)
        return (
            ("", parts[0].lower())
            if len(parts) == 1 and parts[0].lower() in self.views[""]
            else self.lasting_key(parts)
        )

    def find(self, key: Key) -> View | Entry | None:
        return self.views[key[0]].get(key[1]) if key[0] in self.views else self.warehouse.table(*key)

    def get(self, key: Key) -> View | Entry:
        if (found := self.find(key)) is None:
            from difflib import get_close_matches

            tables = self.warehouse.tables(key[0]) if self.warehouse.database(key[0]) else []
            near = get_close_matches(key[1], [*self.views.get(key[0], self.views[""]), *[t.name for t in tables]])
            hint = f" Did you mean {' or '.join(near)}?" if near else ""
            raise AnalysisException(f"[TABLE_OR_VIEW_NOT_FOUND] {key[0]} has no table or view named `{key[1]}`.{hint}")
        return found

    def find_database(self, name: Name) -> DatabaseEntry | None:
        return self.warehouse.database(".".join(parts_of(name)).lower().removeprefix(f"{CATALOG}."))

    def database(self, name: Name | None) -> DatabaseEntry:
        if (found := self.find_database(name := name or [self.current])) is None:
            raise AnalysisException(f"[SCHEMA_NOT_FOUND] There is no database named `{'.'.join(parts_of(name))}`")
        return found

    def plan(self, name: Name, view_database: str | None = None) -> Plan:
        """Within a lasting view, names are those of its database, and temporary views are out of sight."""
        parts = parts_of(name)
        key = self.key(parts) if view_database is None else self.lasting_key(parts, view_database)
        if len(parts) == 2 and key[0] in _FILE_FORMATS and not self.find(key):
            return build.alias(self.session.read.load(parts[1], key[0])._plan, [])
        self._looked_up |= self.cached[key].sources if key in self.cached else {key}
        plan = self.cached[key].frame._plan if key in self.cached else self._plan_of(key)
        return build.alias(plan, [CATALOG, key[0], parts[-1]] if key[0] else parts)

    def _plan_of(self, key: Key) -> Plan:
        found = self.get(key)
        if isinstance(found, Entry) and found.kind != "VIEW":
            return self._stored(found).scan()
        with self._inside_view(key), in_view_mode(found.is_ansi):
            return found.plan() if isinstance(found, View) else self._view_plan(found)

    @contextmanager
    def _inside_view(self, key: Key) -> Iterator[None]:
        if key in self._resolving:
            raise AnalysisException(f"[RECURSIVE_VIEW] The view `{key[1]}` can't be defined in terms of itself")
        self._resolving.append(key)
        token = enclosing.set(None)
        try:
            yield
        finally:
            enclosing.reset(token)
            self._resolving.pop()

    def _view_plan(self, view: Entry, lookup: Callable[[Name], Plan] | None = None) -> Plan:
        from firesteel.sql.parser.dialect import tokens_of, tree_of
        from firesteel.sql.parser.queries import Queries

        queries = Queries(self.session, lookup or partial(self.plan, view_database=view.query_database))
        return build.alias(queries.plan(tree_of(view.query, tokens_of(view.query), is_query=True)), [], view.columns)

    def _stored(self, entry: Entry) -> StoredTable:
        from firesteel.sql.catalog.stored import StoredTable

        return StoredTable(self.session, entry, self.warehouse.directory(entry))

    def table(self, name: Name) -> StoredTable:
        found = self.get(self.key(name))
        if isinstance(found, View) or found.kind == "VIEW":
            raise AnalysisException(f"[EXPECT_TABLE_NOT_VIEW] `{found.name}` is a view, but this needs a table")
        return self._stored(found)

    @contextmanager
    def locked(self, key: Key, is_shared: bool = False) -> Iterator[None]:
        """Held while a table changes. The query that changes it sees what other jobs have written until then."""
        from firesteel.sql.catalog.stored import StoredTable

        with self.warehouse.locked(self.database([key[0]]).name, key[1], is_shared):
            StoredTable.changes += 1
            yield

    @contextmanager
    def changing(self, name: Name, only_adds: bool = False) -> Iterator[StoredTable]:
        """A table, locked. Jobs that only add rows may do so at the same time."""
        entry = self.table(name).entry
        with self.locked(key := (entry.database, entry.name), only_adds):
            yield self.table(key)

    def absolute(self, location: str) -> str:
        store, path = locate(location, self.session.sparkContext._hadoop_settings())
        if not path:
            raise AnalysisException("[INVALID_EMPTY_LOCATION] A location can't be empty")
        return store.prefix + store.absolute(path)

    def create_database(self, entry: DatabaseEntry, if_not_exists: bool) -> None:
        entry = replace(entry, name=entry.name.lower(), location=entry.location and self.absolute(entry.location))
        if not self.warehouse.database(entry.name) and entry.name != GLOBAL:
            self.warehouse.save(entry)
        elif not if_not_exists:
            raise AnalysisException(f"[SCHEMA_ALREADY_EXISTS] There is already a database named `{entry.name}`")

    def drop_database(self, name: Name, if_exists: bool, cascade: bool) -> None:
        if if_exists and not self.find_database(name):
            return
        if (entry := self.database(name)).name == DEFAULT:
            raise AnalysisException("[UNSUPPORTED_FEATURE.DROP_DATABASE] The default database can't be dropped")
        if (tables := self.warehouse.tables(entry.name)) and not cascade:
            raise AnalysisException(f"[SCHEMA_NOT_EMPTY] `{entry.name}` has tables; to drop them too, add CASCADE")
        for table in tables:
            self.drop([table.database, table.name], False, table.kind == "VIEW")
        self.warehouse.forget(entry)

    def create_temporary_view(self, name: Name, plan: Callable[[], Plan], replaces: bool, is_global: bool) -> None:
        if len(parts := parts_of(name)) > 1 or not parts[0]:
            raise AnalysisException(f"[TEMP_VIEW_NAME_TOO_MANY_NAME_PARTS] `{'.'.join(parts)}` must be one plain name")
        key = GLOBAL * is_global, parts[0].lower()
        if self.find(key) and not replaces:
            raise AnalysisException(f"[TEMP_TABLE_OR_VIEW_ALREADY_EXISTS] There is already a view named `{parts[0]}`")
        with self._inside_view(key):
            plan()
        self.uncache(key)
        self.views[key[0]][key[1]] = View(parts[0], plan, is_ansi())

    def create_view(self, view: Entry, replaces: bool) -> None:
        key = view.database, view.name

        def lasting(name: Name) -> Plan:
            if self.key(name)[0] in self.views:
                raise AnalysisException(f"[INVALID_TEMP_OBJ_REFERENCE] The lasting view {view} uses a temporary one")
            return self.plan(name)

        with self._inside_view(key):
            schema = schema_of(self._view_plan(view, lasting).output)
        with self.locked(key):
            if (old := self.warehouse.table(*key)) and not (replaces and old.kind == "VIEW"):
                raise _already_exists(old)
            self.warehouse.save(replace(view, fields=schema.jsonValue(), is_ansi=is_ansi()))
        self.uncache(key)

    def create_table(self, entry: Entry, rows: Plan | None = None, replaces: bool = False) -> None:
        """Its columns are the entry's, or the rows', or those of the files at its location."""
        with self.locked(key := (entry.database, entry.name)):
            self._create_table(entry, self.warehouse.table(*key), rows, replaces)
        self.uncache(key)

    def _create_table(self, entry: Entry, old: Entry | None, rows: Plan | None, replaces: bool) -> None:
        from firesteel.sql.formats import format_named

        if old and not (replaces and old.kind != "VIEW"):
            raise _already_exists(old)
        options = {key: value for key, value in entry.options.items() if key.lower() != "path"}
        path = next((value for key, value in entry.options.items() if key not in options), entry.location)
        entry = replace(entry, format=format_named(entry.format).name, options=options)
        entry = entry if path is None else replace(entry, kind="EXTERNAL", location=self.absolute(path))
        table = self._stored(self.with_columns(entry, rows))
        is_own = old is not None and old.kind == "MANAGED" and self.warehouse.directory(old) == table.directory
        if not (is_own or (replaces and path)) and (rows or path is None) and table.is_occupied():
            raise AnalysisException(
                f"[LOCATION_ALREADY_EXISTS] {table.directory} has files, so it can't hold the new table {entry}. "
                "Remove them, or make a table of them with CREATE TABLE ... LOCATION."
            )
        if rows:
            table.insert(rows, True, {}, [column.name for column in rows.output], partitionOverwriteMode="static")
        self.warehouse.save(table.entry)
        if old and old.kind == "MANAGED":
            holds_new_rows = (rows or path) and f"{table.directory}/".startswith(f"{self.warehouse.directory(old)}/")
            if not holds_new_rows:
                self._stored(old).delete({})

    def with_columns(self, entry: Entry, rows: Plan | None = None) -> Entry:
        """With its partition columns last."""
        from firesteel.sql.tables.files import FileTable, refuse_duplicates

        schema, partitions = schema_of(rows.output) if rows else entry.schema, entry.partitions
        if not len(schema) and entry.location:
            found = FileTable(self.session.sparkContext, entry.format, [entry.location], None, entry.options)
            schema, partitions = found.schema, partitions or found._partition_schema.names
        refuse_duplicates(schema.names)
        fields = {field.name.lower(): field for field in schema.toNullable()}
        last = [fields.pop(name.lower(), None) for name in partitions]
        if not fields or None in last:
            raise AnalysisException(
                f"[INVALID_TABLE_SCHEMA] {entry} needs the columns that it is partitioned by, and at least one other"
            )
        ordered = StructType([*fields.values(), *filter(None, last)])
        return replace(entry, fields=ordered.jsonValue(), partitions=ordered.names[len(fields) :])

    def drop(self, name: Name, if_exists: bool, is_view: bool) -> None:
        key = self.key(name)
        if if_exists and not self.find(key):
            return
        if isinstance(self.get(key), View):
            del self.views[key[0]][key[1]]
        else:
            self._drop_lasting(key, is_view)
        self.uncache(key)

    def _drop_lasting(self, key: Key, is_view: bool) -> None:
        with self.locked(key):
            if (found := self.warehouse.table(*key)) is None:  # Another job was first.
                return
            if is_view != (found.kind == "VIEW"):
                right = "TABLE" if is_view else "VIEW"
                raise AnalysisException(f"[WRONG_COMMAND_FOR_OBJECT_TYPE] Use DROP {right} for {found}")
            self.warehouse.forget(found)
            if found.kind == "MANAGED":
                self._stored(found).delete({})

    def rename(self, name: Name, new_name: Name) -> None:
        key = self.key(name)
        if isinstance(found := self.get(key), View):
            self.create_temporary_view(parts_of(new_name)[-1:], found.plan, False, key[0] == GLOBAL)
            return self.drop(name, False, True)
        new_key = self.lasting_key(new_name, found.database)
        if new_key[0] != found.database:
            raise AnalysisException(f"[UNSUPPORTED_FEATURE] {found} can't be moved to another database")
        # In one order, so that two renamings can't wait for each other.
        with self.locked(min(key, new_key)), self.locked(max(key, new_key)):
            found = self.get(key)
            assert isinstance(found, Entry)
            renamed = self._stored(replace(found, name=new_key[1]))
            if self.find(new_key) or (found.kind == "MANAGED" and renamed.exists()):
                raise _already_exists(renamed.entry)
            self.warehouse.save(renamed.entry)
            if found.kind == "MANAGED":
                self._stored(found).move_to(renamed)
            self.warehouse.forget(found)
        self.uncache(key)

    def cache(self, name: Name, level: Any = None) -> DataFrame:
        if (key := self.key(name)) not in self.cached:
            self._looked_up = set()
            frame = DataFrame(self.session, self._plan_of(key))
            self.cached[key] = Cache(frame, {key, *self._looked_up})
        frame = self.cached[key].frame
        return frame.cache() if level is None else frame.persist(level)

    def uncache(self, key: Key) -> None:
        """Also the views that are built on it."""
        for stale in [other for other, cache in self.cached.items() if key in cache.sources]:
            self.cached.pop(stale).frame.unpersist()


def _already_exists(entry: Entry) -> AnalysisException:
    return AnalysisException(f"[TABLE_OR_VIEW_ALREADY_EXISTS] There is already a table or a view named {entry}")
