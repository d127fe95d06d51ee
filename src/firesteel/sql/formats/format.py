"""What a table needs of a file format."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from firesteel.errors import AnalysisException
from firesteel.io.codecs import Bytes, codec_of
from firesteel.io.listing import Listed
from firesteel.io.splits import COMPRESSION_RATIO, FileSource, Split
from firesteel.io.stores import File
from firesteel.sql.formats.options import Options
from firesteel.sql.logical.expressions import Attribute, Expr
from firesteel.sql.types import DataType, StructField, StructType

if TYPE_CHECKING:
    from firesteel.columns import Column, Stream
    from firesteel.rdd.context import SparkContext
    from firesteel.sql.tables.table import Range

# Runs on a rank: batches of tuples, with one field for each wanted column.
Reader = Callable[[Sequence[Split]], Iterator["Column"]]


class Wanted(NamedTuple):
    """The `columns` that stand for some `fields` of the files' `schema`. Rows that fail `filters` may be left out."""

    schema: StructType
    fields: tuple[int, ...]
    columns: tuple[Attribute, ...]
    filters: tuple[Expr, ...] = ()


class Writer(NamedTuple):
    """`encode` turns batches of tuples into one file's bytes. A chunk need only last until the next is asked for."""

    suffix: str
    encode: Callable[[Stream], Iterator[Bytes]]


class Format:
    """An instance serves one table's files, and lives on the driver."""

    name: ClassVar[str]
    row_bytes = 64
    # Smaller files are left out.
    least_size = 1

    def __init__(self, context: SparkContext, listed: Listed, options: Options) -> None:
        self.context, self.listed, self.options = context, listed, options

    def schema(self, given: StructType | None) -> StructType:
        """Of the data within the files. Called once, before anything else."""
        if given is None and not self.has_data():
            raise AnalysisException(
                f"[UNABLE_TO_INFER_SCHEMA] There are no {self.name} files in {self.listed.location}. Give a schema, "
                "or, if the files are in directories below, the option recursiveFileLookup=true."
            )
        return self._inferred() if given is None else given

    def has_data(self) -> bool:
        return bool(self.listed.files)

    def _inferred(self) -> StructType:
        raise NotImplementedError

    def reader(self, wanted: Wanted) -> Reader:
        raise NotImplementedError

    def can_split(self, file: File) -> bool:
        return True

    def expansion(self, file: File) -> int:
        return COMPRESSION_RATIO if codec_of(file.path) else 1

    @cached_property
    def rows_per_byte(self) -> float:
        return 1 / self.row_bytes

    def range_of(self, field: StructField) -> Range | None:
        return None

    @classmethod
    def writer(cls, schema: StructType, options: Options) -> Writer:
        raise NotImplementedError


class TableSource(FileSource):
    """Files cut into partitions as their format allows, and read by `reader`."""

    def __init__(self, listed: Listed, file_format: Format, reader: Reader) -> None:
        self._reader, self._format = reader, file_format
        self._rows_per_byte = file_format.rows_per_byte
        super().__init__(listed, 1, file_format.context.defaultParallelism)
        self._rows = [
            round(sum((end - start) * self._expansion(file) for file, start, end in splits) * self._rows_per_byte)
            for splits in self._splits
        ]
        del self._format  # It stays on the driver.

    def read(self, index: int) -> Iterator[Column]:
        return filter(None, self._reader(self._splits[index]))

    def expected_rows(self, index: int) -> int:
        return self._rows[index]

    def _can_split(self, file: File) -> bool:
        return self._format.can_split(file)

    def _expansion(self, file: File) -> int:
        return self._format.expansion(file)


def refuse_types(schema: StructType, format_name: str, refused: tuple[type[DataType], ...]) -> None:
    """At any depth."""
    for field in schema:
        if _has_type(field.dataType, refused):
            raise AnalysisException(
                f"[UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE] {format_name} can't hold the column `{field.name}`, of type "
                f"{field.dataType.simpleString()}. Cast it, or use another format."
            )


def _has_type(kind: DataType, wanted: tuple[type[DataType], ...]) -> bool:
    parts = [field.dataType for field in kind] if isinstance(kind, StructType) else vars(kind).values()
    return isinstance(kind, wanted) or any(isinstance(part, DataType) and _has_type(part, wanted) for part in parts)
