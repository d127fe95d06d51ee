"""The files of a table in the catalog: reading them, and changing them."""

from __future__ import annotations

import shutil
import uuid
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, ClassVar

from firesteel.errors import AnalysisException, PathNotFound
from firesteel.io.listing import list_files
from firesteel.io.stores import locate
from firesteel.sql import types
from firesteel.sql.builtins.casting import cast
from firesteel.sql.catalog.warehouse import Entry
from firesteel.sql.dataframe import DataFrame
from firesteel.sql.formats.options import Options
from firesteel.sql.logical import plans
from firesteel.sql.logical.expressions import Expr, attribute, literal
from firesteel.sql.logical.plans import Plan, Scan
from firesteel.sql.lowering.flow import Flow
from firesteel.sql.runtime.batch import value_of
from firesteel.sql.tables.directories import Directories, directory_name
from firesteel.sql.tables.files import FileTable
from firesteel.sql.tables.local import of_stored_rows
from firesteel.sql.tables.table import Range, Table
from firesteel.sql.types import DataType, StructField

if TYPE_CHECKING:
    from firesteel.sql.session import SparkSession

# As in PARTITION (year = 2024, month): a column's value, or None if the rows give it.
Partition = Mapping[str, Expr | None]


class StoredTable(Table):
    """Its files are listed again after any table has changed, so that an older DataFrame sees the new rows."""

    changes: ClassVar[int] = 0

    def __init__(self, session: SparkSession, entry: Entry, directory: str) -> None:
        self.entry, self.schema, self.directory = entry, entry.schema, directory
        self._session, self._settings = session, session.sparkContext._hadoop_settings()
        self._listed: tuple[int, Table] | None = None

    def _current(self) -> Table:
        if self._listed is None or self._listed[0] != self.changes:
            context, entry = self._session.sparkContext, self.entry
            table = None
            if entry.kind == "EXTERNAL" or self._found().files:
                with suppress(PathNotFound):
                    table = FileTable(context, entry.format, [self.directory], self.schema, entry.options)
            self._listed = self.changes, table or of_stored_rows(context, [], self.schema)
        return self._listed[1]

    def _found(self) -> Directories:
        return Directories(
            [self.directory] * self.exists(), Options({}, "listing a table"), self._settings, least_size=1
        )

    def _position(self, field: int) -> int:
        return [name.lower() for name in self._current().schema.names].index(self.schema[field].name.lower())

    def expected_rows(self) -> int:
        return self._current().expected_rows()

    def range_of(self, field: int) -> Range | None:
        return self._current().range_of(self._position(field))

    def read(self, scan: Scan) -> Flow:
        return self._current().read(scan.but(fields=tuple(map(self._position, scan.fields))))

    def describe(self) -> str:
        return f"{self.entry.format} {self.entry}"

    def files(self) -> Sequence[str]:
        return self._current().files()

    def refresh(self) -> None:
        """Forgets the lists of its files, and the rows that caches hold of them."""
        StoredTable.changes += 1
        self._session._caches.refresh(
            lambda table: isinstance(table, StoredTable) and table.directory == self.directory
        )

    def exists(self) -> bool:
        store, path = locate(self.directory, self._settings)
        return store.find(path) is not None

    def is_occupied(self) -> bool:
        store, path = locate(self.directory, self._settings)
        return (found := store.find(path)) is not None and not (found.is_directory and not store.names(path))

    def partitions(self) -> list[str]:
        found = self._found()
        return sorted("/".join(map(directory_name, found.columns, values)) for values in found.values.values())

    def insert(
        self, rows: Plan, overwrite: bool, partition: Partition, names: Sequence[str] = (), **options: str
    ) -> None:
        """The rows' columns are the `names`, or else all that `partition` has no value for."""
        directory, fixed = self.partition_directory(partition)
        fields = [field for field in self.schema if field.name not in fixed]
        writer = DataFrame(self._session, self.conformed(rows, fields, names)).write
        varying = self.entry.partitions[len(fixed) :]
        # Hive replaces only the partitions that it has rows for.
        options = {"partitionOverwriteMode": "dynamic"} | options if self.entry.is_hive and varying else options
        writer.format(self.entry.format).options(**self.entry.writing_options).options(**options).partitionBy(*varying)
        writer.mode("overwrite" if overwrite else "append").save(directory)
        self.refresh()

    def conformed(self, rows: Plan, fields: Sequence[StructField], names: Sequence[str]) -> Plan:
        """The rows as these of its fields. Their columns are the `names`, or else the fields in order."""
        given = [name.lower() for name in names or [field.name for field in fields]]
        if len(given) != len(rows.output):
            raise AnalysisException(
                f"[INSERT_COLUMN_ARITY_MISMATCH] {self.entry} takes the columns {', '.join(given)}, "
                f"but the rows have {len(rows.output)}"
            )
        values: dict[str, Expr] = dict(zip(given, rows.output, strict=True))
        if len(values) < len(given) or values.keys() - {field.name.lower() for field in fields}:
            raise AnalysisException(
                f"[INCOMPATIBLE_DATA_FOR_TABLE] {', '.join(given)} must be different columns of {self.entry}, "
                f"which takes {', '.join(field.name for field in fields)}"
            )
        definitions = [
            (attribute(field.name, field.dataType), self._assigned(values.get(field.name.lower()), field))
            for field in fields
        ]
        return plans.project(rows, definitions)

    def _assigned(self, value: Expr | None, field: StructField) -> Expr:
        if value is not None and not _is_assignable(value.type, field.dataType):
            raise AnalysisException(
                f"[INCOMPATIBLE_DATA_FOR_TABLE.CANNOT_SAFELY_CAST] The column `{field.name}` of {self.entry} is "
                f"{field.dataType._sql()}, and can't take a {value.type._sql()} without a CAST"
            )
        return cast(value or literal(None, types.NULL), field.dataType)

    def partition_directory(self, partition: Partition) -> tuple[str, Sequence[str]]:
        """Also the columns whose values it fixes."""
        names = self.entry.partitions
        fixed = names[: sum(value is not None for value in partition.values())]
        if partition.keys() - set(map(str.lower, names)) or not all(partition.get(name.lower()) for name in fixed):
            raise AnalysisException(
                f"[INVALID_PARTITION_SPEC] {self.entry} is partitioned by ({', '.join(names)}). "
                "PARTITION takes only those, and has values for the first ones."
            )
        values = [
            cast(partition[name.lower()] or literal(None, types.NULL), self.schema[name].dataType) for name in fixed
        ]
        texts = [value_of(cast(value, types.STRING)) for value in values]
        return "/".join([self.directory, *map(directory_name, fixed, texts)]), fixed

    def load(self, source: str, overwrite: bool, partition: Partition) -> None:
        """Copies files in as they are. Any old ones go only once all the new ones are there."""
        directory, fixed = self.partition_directory(partition)
        if len(fixed) < len(self.entry.partitions):
            raise AnalysisException(f"LOAD DATA needs a PARTITION with values for {', '.join(self.entry.partitions)}")
        files, (store, path) = list_files(source, self._settings), locate(directory, self._settings)
        store.make_directories(path)
        old, targets = store.children(path) if overwrite else [], {}
        for file in files:
            name = f"part-{uuid.uuid4().hex}-{file.name}"
            with file.store.open(file.path) as original, store.create(f"{path}/.{name}") as copy:
                shutil.copyfileobj(original, copy)
                store.sync(copy)
            targets[f"{path}/.{name}"] = f"{path}/{name}"
        store.move(targets)
        if old:
            store.make_directories(doomed := f"{path}/.replaced-{uuid.uuid4().hex}")
            store.move({file.path: f"{doomed}/{file.name}" for file in old})
            store.remove_tree(doomed)
        self.refresh()

    def delete(self, partition: Partition, must_exist: bool = False) -> None:
        directory, fixed = self.partition_directory(partition)
        if len(fixed) < len(partition):
            raise AnalysisException("[INVALID_PARTITION_SPEC] Each column of the PARTITION needs a value")
        if self.entry.kind != "MANAGED":
            raise AnalysisException(f"[UNSUPPORTED_FEATURE] {self.entry} is external, so its files are not deleted")
        store, path = locate(directory, self._settings)
        if must_exist and not store.find(path):
            raise AnalysisException(f"[PARTITIONS_NOT_FOUND] {self.entry} has no partition {directory}")
        store.remove_tree(path)
        self.refresh()

    def move_to(self, other: StoredTable) -> None:
        store, path = locate(self.directory, self._settings)
        if other.directory != self.directory and self.exists():
            store.move({path: locate(other.directory, self._settings)[1]})
        self.refresh()


def _is_assignable(source: DataType, target: DataType) -> bool:
    """By ANSI's rules for storing a value."""
    match source, target:
        case types.ArrayType(), types.ArrayType():
            return _is_assignable(source.elementType, target.elementType)
        case types.MapType(), types.MapType():
            return _is_assignable(source.keyType, target.keyType) and _is_assignable(source.valueType, target.valueType)
        case types.StructType(), types.StructType():
            pairs = zip(source, target, strict=False)
            return len(source) == len(target) and all(_is_assignable(a.dataType, b.dataType) for a, b in pairs)
        case (
            (types.NullType(), _)
            | (types.AtomicType(), types.StringType())
            | (types.NumericType(), types.NumericType())
        ):
            return True
    return type(source) is type(target) or {source, target} <= {types.DATE, types.TIMESTAMP, types.TIMESTAMP_NTZ}
