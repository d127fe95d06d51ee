"""What is known of databases, tables and views between runs: a small JSON file for each, in `.catalog/`."""

from __future__ import annotations

import fcntl
import json
import os
import re
import sys
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeVar

from firesteel.errors import AnalysisException, InputError, NotSupportedYet, OutputError
from firesteel.io.stores import LOCAL, locate
from firesteel.sql.types import StructType

DEFAULT = "default"
_VERSION = 1
_NAME = re.compile(r"\w{1,128}", re.ASCII)
_held_locks: ContextVar[tuple[Path, ...]] = ContextVar("held_locks", default=())


@dataclass(frozen=True)
class DatabaseEntry:
    name: str
    comment: str | None = None
    location: str | None = None
    properties: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Entry:
    """A table or a view. The `partitions` are its last columns. Only an external table has a `location`."""

    database: str
    name: str
    kind: Literal["MANAGED", "EXTERNAL", "VIEW"] = "MANAGED"
    fields: Mapping[str, Any] | None = None
    format: str = "parquet"
    options: Mapping[str, str] = field(default_factory=dict)
    partitions: Sequence[str] = ()
    location: str | None = None
    is_hive: bool = False
    comment: str | None = None
    properties: Mapping[str, str] = field(default_factory=dict)
    # Of a view: its text, the database that was current when that was written, and any names for its columns.
    query: str = ""
    query_database: str = DEFAULT
    columns: Sequence[str] = ()
    is_ansi: bool = True

    @property
    def schema(self) -> StructType:
        return StructType.fromJson(dict(self.fields)) if self.fields else StructType()

    @property
    def writing_options(self) -> dict[str, str]:
        """Without the one that says how to read malformed records."""
        return {name: value for name, value in self.options.items() if name.lower() != "mode"}

    def __str__(self) -> str:
        return f"{self.database}.{self.name}"


Record = TypeVar("Record", DatabaseEntry, Entry)


class Warehouse:
    """Names are in lower case. Nothing is written until something is created."""

    def __init__(self, location: str) -> None:
        store, path = locate(location, {})
        if store is not LOCAL:
            raise NotSupportedYet(
                f"spark.sql.warehouse.dir must be a mounted directory, not {location}; a table's LOCATION may be remote"
            )
        self.root = LOCAL.absolute(path)
        # No table can have this name.
        self._catalog = Path(self.root, ".catalog")

    def _path(self, *names: str) -> Path:
        return self._catalog.joinpath(*map(_checked, names)).with_suffix(".json")

    def _path_of(self, entry: DatabaseEntry | Entry) -> Path:
        return self._path(entry.database, entry.name) if isinstance(entry, Entry) else self._path(entry.name)

    def _read(self, kind: type[Record], *names: str) -> Record | None:
        if not all(map(_NAME.fullmatch, names)):
            return None
        path = self._path(*names)
        try:
            values = json.loads(path.read_bytes())
            if (version := values.pop("version")) != _VERSION:
                raise InputError(f"{path} has format version {version}, but this release reads only {_VERSION}")
            # The names are the file's own, so that its contents can't point at another directory.
            return kind(**values | dict(zip(("name", "database"), reversed(names), strict=False)))
        except FileNotFoundError:
            return None
        except (OSError, ValueError, TypeError, KeyError, AttributeError) as error:
            raise InputError(f"The catalog's file {path} can't be read: {error!r}") from None

    def database(self, name: str) -> DatabaseEntry | None:
        return DatabaseEntry(DEFAULT, "default database") if name == DEFAULT else self._read(DatabaseEntry, name)

    def table(self, database: str, name: str) -> Entry | None:
        return self._read(Entry, database, name)

    def databases(self) -> list[DatabaseEntry]:
        names = sorted({DEFAULT, *[path.stem for path in self._catalog.glob("*.json")]})
        return list(filter(None, map(self.database, names)))

    def tables(self, database: str) -> list[Entry]:
        names = sorted(path.stem for path in self._path(database).with_suffix("").glob("*.json"))
        return list(filter(None, [self.table(database, name) for name in names]))

    def save(self, entry: DatabaseEntry | Entry) -> None:
        path = self._path_of(entry)
        staged = path.with_suffix(f".{uuid.uuid4().hex}")
        with self._reporting():
            path.parent.mkdir(parents=True, exist_ok=True)
            with LOCAL.create(str(staged)) as file:
                file.write(json.dumps({"version": _VERSION} | asdict(entry), indent=1).encode())
                LOCAL.sync(file)
            os.replace(staged, path)

    @contextmanager
    def locked(self, database: str, name: str, is_shared: bool = False) -> Iterator[None]:
        """Waits for the other programs and threads that are changing a table. The lock ends with its process."""
        # The file is never removed, or a waiter would lock one that nobody else can find.
        path, kind = self._path(database, name).with_suffix(".lock"), fcntl.LOCK_SH if is_shared else fcntl.LOCK_EX
        with ExitStack() as stack:
            if path not in _held_locks.get():
                with self._reporting():
                    path.parent.mkdir(parents=True, exist_ok=True)
                    lock = stack.enter_context(path.open("a+b"))
                    try:
                        fcntl.flock(lock, kind | fcntl.LOCK_NB)
                    except BlockingIOError:
                        print(f"firesteel: waiting for another job that is changing {database}.{name}", file=sys.stderr)
                        fcntl.flock(lock, kind)
                stack.callback(_held_locks.reset, _held_locks.set((*_held_locks.get(), path)))
            yield

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise OutputError(f"Can't write the catalog in {self.root} (spark.sql.warehouse.dir): {error}") from None

    def forget(self, entry: DatabaseEntry | Entry) -> None:
        self._path_of(entry).unlink(missing_ok=True)

    def directory(self, entry: DatabaseEntry | Entry) -> str:
        """Where its data is, as a URL."""
        name = _checked(entry.name)
        if entry.location:
            return entry.location
        if isinstance(entry, Entry):
            return f"{self.directory(self.database(entry.database) or DatabaseEntry(entry.database))}/{name}"
        return LOCAL.prefix + self.root + f"/{name}.db" * (name != DEFAULT)


def _checked(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise AnalysisException(
            f"[INVALID_SCHEMA_OR_RELATION_NAME] `{name}` can't name a table or a database: "
            "use up to 128 letters, digits and underscores"
        )
    return name
