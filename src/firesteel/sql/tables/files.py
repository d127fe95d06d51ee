"""A table of files in any format."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property, partial
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np

from firesteel.columns import Column, StructColumn
from firesteel.errors import AnalysisException, FiresteelError, InputError
from firesteel.io.listing import Listed
from firesteel.io.splits import Split
from firesteel.io.stores import File
from firesteel.plan.steps import MapBatches
from firesteel.sql.builtins.casting import cast
from firesteel.sql.formats import format_named
from firesteel.sql.formats.format import Reader, TableSource, Wanted
from firesteel.sql.formats.options import Options
from firesteel.sql.logical.expressions import Attribute, Expr, attribute
from firesteel.sql.logical.plans import Scan
from firesteel.sql.lowering.flow import Flow
from firesteel.sql.runtime.batch import Batch, Task, calls_user, paths_in
from firesteel.sql.runtime.values import of_values
from firesteel.sql.settings import flag
from firesteel.sql.tables.directories import Directories, directory_of, type_of_values, url_of
from firesteel.sql.tables.table import Range, Records, Table
from firesteel.sql.types import STRING, StructField, StructType

if TYPE_CHECKING:
    from firesteel.rdd.context import SparkContext
    from firesteel.rdd.rdd import RDD


class FileTable(Table):
    """Its columns are those within the files, and then those that the directories' names give."""

    names_files = True

    def __init__(
        self,
        context: SparkContext,
        format_name: str,
        paths: Sequence[str],
        schema: StructType | None,
        given_options: Mapping[str, Any],
    ) -> None:
        kind = format_named(format_name)
        options = Options(given_options, f"reading {kind.name}")
        options.only(ignoreCorruptFiles="false", ignoreMissingFiles="false")
        self._context = context
        self._with_schema = partial(FileTable, context, format_name, paths, given_options=dict(given_options))
        self._directories = Directories(paths, options, context._hadoop_settings(), kind.least_size)
        self._listed = Listed(", ".join(paths), self._directories.files)
        self._format = kind(context, self._listed, options)

        schema = None if schema is None else schema.toNullable()
        self._partition_schema = self._partition_fields(schema or StructType())
        self._file_schema = self._format.schema(None if schema is None else self._without_partitions(schema))
        options.refuse_others()
        self._inner = [at for at, field in enumerate(self._file_schema) if not self._is_partition(field)]
        self.schema = StructType([*[self._file_schema[at] for at in self._inner], *self._partition_schema])
        refuse_duplicates(self.schema.names)

    def _is_partition(self, field: StructField) -> bool:
        return field.name.lower() in map(str.lower, self._directories.columns)

    def _without_partitions(self, schema: StructType) -> StructType:
        return StructType([field for field in schema if not self._is_partition(field)])

    def _partition_fields(self, given: StructType) -> StructType:
        infers = flag("spark.sql.sources.partitionColumnTypeInference.enabled", True)
        declared, schema = {field.name.lower(): field for field in given}, StructType()
        for at, name in enumerate(self._directories.columns):
            texts = {text for values in self._directories.values.values() if (text := values[at]) is not None}
            schema.add(declared.get(name.lower()) or StructField(name, type_of_values(texts) if infers else STRING))
        return schema

    @cached_property
    def _partition_values(self) -> StructColumn:
        """A row for each directory."""
        rows, fields = list(self._directories.values.values()), []
        for at, field in enumerate(self._partition_schema):
            text, batch = attribute(field.name, STRING), Batch(NotImplemented, len(rows), Task())
            batch.define(text, of_values([row[at] for row in rows], STRING))
            try:
                fields.append(
                    batch.values(cast(text, field.dataType)) if any(row[at] for row in rows) else batch.values(text)
                )
            except FiresteelError as error:
                raise InputError(f"A directory {field.name}=... of {self._listed.location}: {error}") from None
        return StructColumn(fields, len(rows))

    def expected_rows(self) -> int:
        nbytes = sum(file.size * self._format.expansion(file) for file in self._listed.files)
        return round(nbytes * self._format.rows_per_byte)

    def range_of(self, field: int) -> Range | None:
        return self._format.range_of(self.schema[field]) if field < len(self._inner) else None

    def read(self, scan: Scan) -> Flow:
        columns, width = dict(zip(scan.fields, scan.made, strict=True)), len(self._inner)
        inner = {self._inner[field]: column for field, column in columns.items() if field < width}
        outer = {field - width: column for field, column in columns.items() if field >= width}
        filters = tuple([each for each in scan.filters if each.references <= set(inner.values())])
        reader = self._format.reader(Wanted(self._file_schema, tuple(inner), tuple(inner.values()), filters))
        listed = self._listed
        if outer:
            key_of, values, keys = directory_of, self._partition_values, list(self._directories.values)
            if len(self.schema) in columns:
                places = {directory: row for row, directory in enumerate(keys)}
                values = values.take(np.array([places[directory_of(file)] for file in listed.files], np.int64))
                key_of, keys = url_of, list(map(url_of, listed.files))
                values = StructColumn([*values.fields, of_values(keys, STRING)], len(keys))
            values = StructColumn([values.fields[at] for at in outer], values.length)
            kept = {keys[row]: row for row in _passing(values, tuple(outer.values()), scan.filters)}
            listed = Listed(listed.location, [file for file in listed.files if key_of(file) in kept])
            reader = partial(_with_values, reader, values, key_of, kept)
        source = TableSource(listed, self._format, reader)
        return Flow(self._context._scan(source)._lineage, (*inner.values(), *outer.values()))

    def describe(self) -> str:
        return f"{self._format.name} {self._listed.location}"

    def refresh(self) -> None:
        """Lists its files again. Its columns stay as they are."""
        self.__dict__ = vars(self._with_schema(self.schema))

    def files(self) -> Sequence[str]:
        return list(map(url_of, self._listed.files))


def table_of_texts(rdd: RDD, format_name: str, schema: StructType | None, given_options: Mapping[str, Any]) -> Table:
    """Of an RDD of CSV or JSON records."""
    from firesteel.sql.formats.textual import Textual, on_texts

    kind = format_named(format_name)
    assert issubclass(kind, Textual)
    reader = kind(rdd.ctx, Listed("the RDD", []), Options(given_options, f"reading {kind.name} from an RDD"), rdd)
    schema = reader.schema(None if schema is None else schema.toNullable())
    rows = rdd._lineage.then(MapBatches(partial(on_texts, reader.texts_reader(schema))))
    return Records(schema, rows, f"{kind.name} RDD")


def refuse_duplicates(names: Sequence[str]) -> None:
    seen = set()
    for name in names:
        if name.lower() in seen:
            raise AnalysisException(f"[COLUMN_ALREADY_EXISTS] Files can't have two columns called `{name}`; rename one")
        seen.add(name.lower())


def _passing(values: Column, columns: tuple[Attribute, ...], filters: Sequence[Expr]) -> Sequence[int]:
    """The directories that the filters don't rule out. Users' functions run only on the ranks."""
    usable = [
        each for each in filters if each.references <= set(columns) and each.is_deterministic and not calls_user(each)
    ]
    try:
        rows = Batch.of_records(values, paths_in(columns), Task()).passing(usable)
    except FiresteelError:
        rows = None  # It is an error only if some row gets that far.
    return range(values.length) if rows is None else rows.tolist()


def _with_values(
    reader: Reader, values: StructColumn, key_of: Callable[[File], str], rows: dict[str, int], splits: Sequence[Split]
) -> Iterator[Column]:
    """Adds to each file's columns those of its row among the `values`."""
    for key, some in groupby(splits, lambda split: key_of(split.file)):
        for batch in reader(list(some)):
            repeated = values.take(np.full(batch.length, rows[key]))
            yield StructColumn([*batch.children, *repeated.fields], batch.length)
