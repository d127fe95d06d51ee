"""Text files as a table with one column of strings."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from firesteel.columns import Column, Stream, StructColumn
from firesteel.columns.column import Array
from firesteel.errors import AnalysisException
from firesteel.io.line_reader import LineReader
from firesteel.io.listing import Listed
from firesteel.io.splits import Split
from firesteel.sql.formats.format import Reader, Wanted, Writer
from firesteel.sql.formats.options import Options
from firesteel.sql.formats.textual import Pieces, Textual, line_separator, lines_writer
from firesteel.sql.runtime.values import filled
from firesteel.sql.types import STRING, StructField, StructType

if TYPE_CHECKING:
    from firesteel.rdd.context import SparkContext


class Text(Textual):
    name = "text"

    def __init__(self, context: SparkContext, listed: Listed, options: Options) -> None:
        super().__init__(context, listed, options)
        self.is_whole, self._separator = options.flag("wholetext"), line_separator(options)
        if self._separator and self.encoding != "utf-8":
            raise options.invalid("lineSep", "left out for files that aren't UTF-8")

    def schema(self, given: StructType | None) -> StructType:
        return _checked(StructType([StructField("value", STRING)]) if given is None else given)

    def reader(self, wanted: Wanted) -> Reader:
        read: Reader = partial(_lines, self.encoding, self.is_strict)
        if self.is_whole:
            read = partial(_whole_files, self.encoding, self.is_strict)
        elif self._separator:
            read = partial(_delimited, self._separator.encode(), self.is_strict)
        return partial(_as_rows, read, len(wanted.fields))

    @classmethod
    def writer(cls, schema: StructType, options: Options) -> Writer:
        _checked(schema)
        return lines_writer(".txt", options, _pieces)


def _checked(schema: StructType) -> StructType:
    if [field.dataType for field in schema] != [STRING]:
        raise AnalysisException(
            f"[UNSUPPORTED_DATA_TYPE_FOR_DATASOURCE] Text has one string column, not {schema.simpleString()}. "
            "Use csv, or concat_ws."
        )
    return schema


def _as_rows(read: Reader, width: int, splits: Sequence[Split]) -> Iterator[Column]:
    return (StructColumn([texts] * width, texts.length) for texts in read(splits))


def _lines(encoding: str, strict: bool, splits: Sequence[Split]) -> Iterator[Column]:
    return LineReader(encoding, True, strict).read(splits)


def _whole_files(encoding: str, strict: bool, splits: Sequence[Split]) -> Iterator[Column]:
    from firesteel.io.binary import whole_text

    return Stream.of_rows(whole_text(split, encoding, strict) for split in splits).batches()


def _delimited(separator: bytes, strict: bool, splits: Sequence[Split]) -> Iterator[Column]:
    from firesteel.io.decoding import as_text
    from firesteel.io.delimited import read_with_offsets

    for split in splits:
        for offsets, records in read_with_offsets(split, separator):
            yield as_text(records, strict, partial(_place, split, offsets))


def _place(split: Split, offsets: Array, row: int) -> str:
    return f"{split.file}, byte {offsets[row]}"


def _pieces(rows: Column) -> Pieces:
    return [filled(rows.children[0], STRING)[1]]
