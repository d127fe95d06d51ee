"""What a table needs of a file format."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from firesteel.errors import AnalysisException
from firesteel.io.codecs import Bytes, codec_of
from firesteel.io.listing import Listed
from firesteel.io.splits import COMPRESSION_RATIO, Split
from firesteel.io.stores import File
from firesteel.sql.formats.options import Options
from firesteel.sql.logical.expressions import Attribute, Expr
from firesteel.sql.types import StructField, StructType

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

    def __init__(self, context: SparkContext, listed: Listed, options: Options) -> None:
        self.context, self.listed = context, listed

    def schema(self, given: StructType | None) -> StructType:
        """Of the data within the files. Called once, before anything else."""
        if given is None and not self.listed.files:
            raise AnalysisException(
                f"[UNABLE_TO_INFER_SCHEMA] There are no {self.name} files in {self.listed.location}. Give a schema, "
                "or, if the files are in directories below, the option recursiveFileLookup=true."
            )
        return self._inferred() if given is None else given

    def _inferred(self) -> StructType:
        raise NotImplementedError

    def reader(self, wanted: Wanted) -> Reader:
        raise NotImplementedError

    def can_split(self, file: File) -> bool:
        return True

    def expansion(self, file: File) -> int:
        return COMPRESSION_RATIO if codec_of(file.path) else 1

    def rows_per_byte(self) -> float:
        return 1 / self.row_bytes

    def range_of(self, field: StructField) -> Range | None:
        return None

    @classmethod
    def writer(cls, schema: StructType, options: Options) -> Writer:
        raise NotImplementedError
