"""CSV, on the driver: columns' names and types, and the mistakes that a file's first lines give away."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial, reduce
from typing import TYPE_CHECKING

import numpy as np

from firesteel._ext import separated, vectors
from firesteel.columns import Column, TextColumn
from firesteel.columns.column import Array
from firesteel.errors import InputError
from firesteel.io.decoding import place_of
from firesteel.io.listing import Listed
from firesteel.io.splits import Split
from firesteel.io.stores import File
from firesteel.sql import types
from firesteel.sql.formats.csv_files import CsvFiles, Header
from firesteel.sql.formats.csv_records import CsvParser, CsvPrinter, Records, Selection
from firesteel.sql.formats.format import Reader, Wanted, Writer, refuse_types
from firesteel.sql.formats.options import Options
from firesteel.sql.formats.textual import Texts, Textual, brief, lines_writer, require_line_breaks
from firesteel.sql.runtime.printing import texts_of
from firesteel.sql.types import NULL, STRING, DataType, StructField, StructType

if TYPE_CHECKING:
    from firesteel.rdd.context import SparkContext
    from firesteel.rdd.rdd import RDD

_OPENING_RECORDS = 20
_OTHER_SEPARATORS = ";\t|"


class Csv(Textual):
    name = "csv"

    def __init__(self, context: SparkContext, listed: Listed, options: Options, rdd: RDD | None = None) -> None:
        super().__init__(context, listed, options, rdd)
        require_line_breaks(options)
        self._infers = options.flag("inferSchema")
        self._header_line: str | None = None
        self.is_whole = options.flag("multiLine")

    def schema(self, given: StructType | None) -> StructType:
        options = self.options
        self._parser = parser = CsvParser(options, given, "strict" if self.is_strict else "permissive")
        spanning = (
            separated.ALWAYS
            if self.is_whole
            else separated.NEVER
            if options.text("multiLine")
            else separated.IF_IT_FITS
        )
        skipped = options.integer("skipRows", 0) if self.rdd is None else 0
        self._files = CsvFiles(parser, self.encoding, self.is_strict, spanning, skipped, options.flag("header"))
        enforces = options.flag("enforceSchema") if options.text("enforceSchema") else None
        options.refuse_others()

        opening = self._opening(given)
        if self._files.has_header and opening and not enforces:
            self._files = self._files._replace(header=self._header(opening[0], given, enforces is not None))
        if given is not None or not self.has_data():
            return super().schema(given)
        first = opening[0] if opening else []
        names = _column_names(first if self._files.has_header else [""] * len(first), parser.null)
        kinds = self._inferred_types(len(names)) if self._infers and names else [STRING] * len(names)
        return StructType([StructField(name, kind) for name, kind in zip(names, kinds, strict=True)])

    def _opening(self, given: StructType | None) -> list[list[str]]:
        """The first few records."""
        if self.rdd is not None:
            comment = self._parser.comment.decode() or ()
            lines = self.rdd.map(str).filter(lambda line: line.strip() and not line.startswith(comment)).take(1)
            first = self._parser.first_record(texts_of(lines), 0, len(lines))[0]
            self._header_line = lines[0] if lines and self._files.has_header else None
            return [first] if first else []
        for file in self.listed.files:
            if records := self._files.opening(file, _OPENING_RECORDS):
                if self._parser.bad_records.mode == "strict":
                    self._refuse_mistakes(file, list(records), list(records.values()), given)
                return list(records.values())
        return []

    def _header(self, first: list[str], given: StructType | None, must_match: bool) -> Header | None:
        """What the fields of each file are matched with."""
        is_wary = must_match or self._parser.bad_records.mode == "strict"
        if given is None:
            return Header(first, is_wary)
        names = [name for name in given.names if name != self._parser.bad_records.column]
        if must_match or (is_wary and set(map(str.lower, names)) <= set(map(str.lower, first))):
            return Header(names, must_match)
        return Header(first, False) if len(first) == len(names) else None

    def _refuse_mistakes(
        self, file: File, numbers: list[int], opening: list[list[str]], given: StructType | None
    ) -> None:
        place = place_of(file, 0, numbers[0])
        lines = [self._parser.separator.decode().join(record) for record in opening]
        widths = [len(record) for record in opening]
        is_one_column = given is not None and len(given) == 1
        if not self.options.text("sep", "delimiter") and not is_one_column and (widths[0] == 1 or len(set(widths)) > 1):
            for separator in _OTHER_SEPARATORS:
                counts = [line.count(separator) for line in lines]
                if min(counts) and (len(set(counts)) == 1 or (self._files.has_header and widths[0] == 1)):
                    raise InputError(
                        f"{place}: the fields seem to be separated by {separator!r}, not by commas. "
                        f"Pass sep={separator!r}; or, if commas are right, sep=','."
                    )
        if self._files.has_header and not self.options.text("skipRows") and (header := _after_titles(opening)):
            raise InputError(
                f"{place}: {brief(lines[0])} seems to be a title, above the header on line {numbers[header] + 1}. "
                f"Pass skipRows={numbers[header]}; or, if it is the header, skipRows=0."
            )

    def _inferred_types(self, width: int) -> list[DataType]:
        slots = np.arange(width)
        found = self.each_partition(
            partial(_types_in, self._parser, width, self._records_of_splits(slots, width)),
            partial(_types_in, self._parser, width, self._records_of_texts(slots, width)),
        )
        kinds = [reduce(self._parser.wider, column) for column in zip(*found, strict=True)]
        return [STRING if kind == NULL else kind for kind in kinds]

    def _records_of_splits(self, slots: Array, unwanted: int) -> Callable[[Sequence[Split]], Iterator[Records]]:
        return partial(self._files.records, slots=slots, unwanted=unwanted)

    def _records_of_texts(self, slots: Array, unwanted: int) -> Callable[[Texts], Iterator[Records]]:
        if self._header_line is not None and self._files.header is not None:
            names = self._parser.first_record(texts_of([self._header_line]), 0, 1)[0] or []
            slots = np.append(slots, unwanted)[self._files.header.order_of(names, "The RDD's first record")]
        return partial(_records_of_texts, self._parser, self._header_line, slots)

    def reader(self, wanted: Wanted) -> Reader:
        selection = Selection(self._parser, wanted.schema, [wanted.schema[field].name for field in wanted.fields])
        return partial(_rows, selection, self._records_of_splits(selection.slots, len(selection.fields)))

    def texts_reader(self, schema: StructType) -> Callable[[Texts], Iterator[Column]]:
        selection = Selection(self._parser, schema, schema.names)
        return partial(_rows, selection, self._records_of_texts(selection.slots, len(selection.fields)))

    def can_split(self, file: File) -> bool:
        return super().can_split(file) and not self._files.skipped_lines

    @classmethod
    def writer(cls, schema: StructType, options: Options) -> Writer:
        refuse_types(schema, "CSV", (types.ArrayType, types.MapType, StructType))
        printer = CsvPrinter(options, schema)
        options.allow("inferSchema", "multiLine")
        return lines_writer(
            ".csv", options, printer.pieces, printer.header(schema.names) if options.flag("header") else None
        )


def _after_titles(opening: list[list[str]]) -> int:
    """Which record is the header, if those before it have just one thing each to say; else 0."""
    filled = [sum(map(bool, record)) for record in opening]
    header = next((at for at, count in enumerate(filled) if count > 1), 0)
    width = len(opening[header])
    is_wider = width > len(opening[0]) and header + 1 < len(opening) and len(opening[header + 1]) >= width
    is_padded = width > 2 and filled[header] == width and bool(opening[0][0])
    return header if is_wider or is_padded else 0


def _column_names(header: list[str], null: str) -> list[str]:
    counts = Counter(map(str.lower, header))
    return [
        f"_c{at}" if name in ("", null) else f"{name}{at}" if counts[name.lower()] > 1 else name
        for at, name in enumerate(header)
    ]


def _records_of_texts(parser: CsvParser, header: str | None, slots: Array, batches: Texts) -> Iterator[Records]:
    for texts, place in batches:
        if header is not None:  # A header that is left empty is skipped, and the other records keep their numbers.
            is_header = vectors.equal_texts(texts, texts_of([header]))
            texts = TextColumn(texts.type, texts.data, texts.starts, np.where(is_header, texts.starts, texts.ends))
        yield parser.records(texts, slots, place)


def _rows(
    selection: Selection, records_in: Callable[..., Iterator[Records]], source: Iterable[object]
) -> Iterator[Column]:
    for records in records_in(source):
        yield from selection.rows(records)


def _types_in(
    parser: CsvParser, width: int, records_in: Callable[..., Iterator[Records]], source: Iterable[object]
) -> list[DataType]:
    kinds: list[DataType] = [NULL] * width
    for records in filter(None, records_in(source)):
        parser.widen(kinds, records)
    return kinds
