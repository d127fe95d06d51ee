"""JSON files: a document a line, or with multiLine a document a file."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce
from typing import TYPE_CHECKING, Any

from firesteel.columns import Column, TextColumn
from firesteel.columns.stream import BATCH_ROWS
from firesteel.io.decoding import place_of
from firesteel.io.line_reader import LineReader
from firesteel.io.listing import Listed
from firesteel.io.splits import Split
from firesteel.sql.formats.format import Reader, Wanted, Writer
from firesteel.sql.formats.json_printer import JsonPrinter
from firesteel.sql.formats.json_records import JsonParser, Rows, wider
from firesteel.sql.formats.options import Options
from firesteel.sql.formats.textual import BATCH_VALUES, Place, Texts, Textual, lines_writer, require_line_breaks
from firesteel.sql.runtime.printing import texts_of
from firesteel.sql.types import STRING, DataType, StructField, StructType

if TYPE_CHECKING:
    from firesteel.rdd.context import SparkContext
    from firesteel.rdd.rdd import RDD


class Json(Textual):
    name = "json"
    row_bytes = 128

    def __init__(self, context: SparkContext, listed: Listed, options: Options, rdd: RDD | None = None) -> None:
        super().__init__(context, listed, options, rdd)
        require_line_breaks(options)
        self.is_whole = options.flag("multiLine")
        self._texts_in = partial(_whole_files if self.is_whole else _lines, self.encoding, self.is_strict)
        # Tutorials pass these to every format; JSON always has names and types.
        options.allow("header", "inferSchema")

    def schema(self, given: StructType | None) -> StructType:
        self._parser = JsonParser(self.options, given, "strict" if self.is_strict else "permissive")
        self.options.refuse_others()
        return super().schema(given)

    def _inferred(self) -> StructType:
        of_texts = partial(_type_in, self._parser)
        kind = reduce(wider, self.each_partition(partial(_after, self._texts_in, of_texts), of_texts))
        schema = self._parser.finished(kind)
        return schema if isinstance(schema, StructType) else StructType()

    def reader(self, wanted: Wanted) -> Reader:
        names = [wanted.schema[field].name for field in wanted.fields]
        return partial(_after, self._texts_in, partial(_typed, self._parser, wanted.schema, names))

    def texts_reader(self, schema: StructType) -> Callable[[Texts], Iterator[Column]]:
        return partial(_typed, self._parser, schema, schema.names)

    @classmethod
    def writer(cls, schema: StructType, options: Options) -> Writer:
        options.allow("header", "inferSchema", "multiLine")
        return lines_writer(".json", options, partial(JsonPrinter(options).pieces, schema))


def _after(
    texts_in: Callable[[Sequence[Split]], Texts], function: Callable[[Texts], Any], splits: Sequence[Split]
) -> Any:
    return function(texts_in(splits))


def _lines(encoding: str, strict: bool, splits: Sequence[Split]) -> Texts:
    return ((block.lines, block.place) for block in LineReader(encoding, True, strict).blocks(splits))


def _whole_files(encoding: str, strict: bool, splits: Sequence[Split]) -> Texts:
    from firesteel.io.binary import whole_text

    for split in splits:
        yield texts_of([whole_text(split, encoding, strict).removeprefix("\ufeff")]), partial(place_of, split.file, 0)


def _batches(parser: JsonParser, source: Texts, size: int = BATCH_ROWS) -> Iterator[tuple[Rows, TextColumn, Place]]:
    for texts, place in source:
        rows = parser.rows(texts)
        for start in range(0, len(rows.owners), size):
            yield rows.some(start, start + size), texts, place


def _typed(parser: JsonParser, schema: StructType, names: Sequence[str], source: Texts) -> Iterator[Column]:
    for rows, texts, place in _batches(parser, source, min(BATCH_ROWS, 1 + BATCH_VALUES // (1 + len(schema)))):
        yield from parser.typed(rows, schema, names, texts, place)


def _type_in(parser: JsonParser, source: Texts) -> DataType:
    kind: DataType = StructType()
    for rows, texts, place in _batches(parser, source):
        if rows.broken.any():
            if parser.bad_records.fails:
                raise parser.error(rows, (), texts, place, int(rows.broken.argmax()))
            if parser.bad_records.mode == "permissive":
                kind = wider(kind, StructType([StructField(parser.bad_records.column, STRING)]))
        kind = wider(kind, parser.type_of(rows.objects.take(~rows.broken)))
    return kind
