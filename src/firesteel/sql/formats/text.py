"""Text files as a table with one column of strings."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from firesteel.columns import Column, StructColumn
from firesteel.io.codecs import codec_of
from firesteel.io.listing import Listed
from firesteel.io.splits import Split
from firesteel.io.stores import File
from firesteel.sql.formats.format import Format, Reader, Wanted
from firesteel.sql.formats.options import Options
from firesteel.sql.types import STRING, StructField, StructType

if TYPE_CHECKING:
    from firesteel.rdd.context import SparkContext


class Text(Format):
    name = "text"

    def __init__(self, context: SparkContext, listed: Listed, options: Options) -> None:
        super().__init__(context, listed, options)

    def schema(self, given: StructType | None) -> StructType:
        return given or StructType([StructField("value", STRING)])

    def can_split(self, file: File) -> bool:
        return not codec_of(file.path)

    def reader(self, wanted: Wanted) -> Reader:
        return partial(_read, self.context._is_strict, len(wanted.fields))


def _read(strict: bool, width: int, splits: Sequence[Split]) -> Iterator[Column]:
    from firesteel.io.line_reader import LineReader

    return (StructColumn([lines] * width, lines.length) for lines in LineReader("utf-8", True, strict).read(splits))
