"""What CSV, JSON and text share: how times are spelt, what becomes of bad records, and lines in and out."""

from __future__ import annotations

import codecs
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from firesteel._ext import separated
from firesteel.columns import STR, Column, ObjectColumn, Stream, StructColumn, TextColumn, from_list
from firesteel.columns.column import Array
from firesteel.errors import AnalysisException, InputError, OutputError
from firesteel.io.codecs import CODECS, Bytes, Codec, codec_named, codec_of
from firesteel.io.decoding import normal_encoding
from firesteel.io.listing import Listed
from firesteel.io.splits import Split
from firesteel.io.stores import File
from firesteel.io.text import SPLITTABLE_ENCODINGS
from firesteel.plan.steps import MapBatches
from firesteel.sql.formats.format import Format, TableSource, Writer
from firesteel.sql.formats.options import Options
from firesteel.sql.runtime import parsing, printing, zones
from firesteel.sql.runtime.datetime_patterns import program_of
from firesteel.sql.runtime.values import nulled, numbers
from firesteel.sql.settings import setting
from firesteel.sql.types import DATE, STRING, TIMESTAMP, TIMESTAMP_NTZ, DataType, DecimalType, StructType

if TYPE_CHECKING:
    from firesteel.rdd.context import SparkContext
    from firesteel.rdd.rdd import RDD

# Says, for an error, where a row of a batch is from.
Place = Callable[[int], str]
Texts = Iterable[tuple[TextColumn, Place]]
# Pieces that, end to end, make each row's text.
Pieces = list[TextColumn | str]

# Records may have far fewer fields than the schema, so a batch is bounded in values too.
BATCH_VALUES = 1 << 21

_PATTERN_OPTIONS: dict[DataType, str] = {
    DATE: "dateFormat",
    TIMESTAMP: "timestampFormat",
    TIMESTAMP_NTZ: "timestampNTZFormat",
}
_WRITTEN: dict[DataType, str] = {TIMESTAMP: "yyyy-MM-dd'T'HH:mm:ss.SSSXXX", TIMESTAMP_NTZ: "yyyy-MM-dd'T'HH:mm:ss.SSS"}


class Spelling:
    """Atomic values from text and to text, by the options' zone and patterns."""

    def __init__(self, options: Options, is_parsing: bool) -> None:
        self._zone = options.text("timeZone") or zones.session_zone()
        self.patterns = {kind: text for kind, name in _PATTERN_OPTIONS.items() if (text := options.text(name))}
        options.only(locale="en-US")
        zones.rules_of(self._zone)
        for pattern in self.patterns.values():
            program_of(pattern, is_parsing)

    def parse(self, texts: TextColumn, kind: DataType) -> parsing.Parsed:
        values, failed = parsing.parse(texts, kind, self._zone, self.patterns.get(kind))
        if kind in _PATTERN_OPTIONS and kind not in self.patterns:
            # To a cast, a spreadsheet's count of days, such as 43831, is a year.
            short = np.flatnonzero(texts.ends - texts.starts < 8)
            failed[short] |= parsing.parse_integers(texts.take(short))[0] > 9999
        return values, failed

    def print(self, values: Column, kind: DataType) -> TextColumn:
        pattern = self.patterns.get(kind, _WRITTEN.get(kind))
        if pattern is None:
            return printing.printed(values, kind, self._zone, is_shown=True)
        if kind == DATE:
            return printing.print_dates(numbers(values), pattern)
        return printing.print_timestamps(numbers(values), self._zone if kind == TIMESTAMP else "UTC", pattern)

    def are_times(self, texts: TextColumn, kind: DataType) -> bool:
        """For inference, which is warier than a cast: a year alone is no time, nor is a time of day."""
        if kind not in self.patterns:
            sizes = texts.ends - texts.starts
            if not ((sizes == 10 if kind == DATE else sizes > 5).all() and (texts.data[texts.starts + 4] == 45).all()):
                return False
        return not self.parse(texts, kind)[1].any()

    def misfit(self, text: str, name: str, kind: DataType) -> str:
        """Why a value can't be read, and what to do."""
        advice = "Give the column another type."
        if (option := _PATTERN_OPTIONS.get(kind)) is not None:
            example = "dd/MM/yyyy" if kind == DATE else "dd/MM/yyyy HH:mm"
            pattern = self.patterns.get(kind)
            advice = (
                f"It doesn't match {option}={pattern!r}."
                if pattern
                else f"Give its pattern, as in {option}={example!r}."
            )
        return f"{brief(text)} in column {name} is not of type {kind.simpleString()}. {advice}"


def wide_whole_type(texts: TextColumn) -> DataType | None:
    """A decimal, if these are all integers, and too wide for a bigint."""
    sizes = texts.ends - texts.starts
    if sizes.min() < 19 or sizes.max() > 39:
        return None
    digits = [text[text[0] in "+-" :] for text in texts.to_list()]
    precision = max(len(text.lstrip("0")) for text in digits)
    return (
        DecimalType(precision)
        if precision <= 38 and all(text.isascii() and text.isdigit() for text in digits)
        else None
    )


def trimmed(texts: TextColumn, left: bool = True, right: bool = True) -> tuple[Array, Array]:
    """Their starts and ends, without spaces and control characters."""
    bounds: tuple[Array, Array] = separated.trimmed(texts, left, right)
    return bounds


def brief(text: str) -> str:
    return repr(text) if len(text) <= 60 else f"{text[:60]!r}..."


class BadRecords:
    """`mode` is one of Spark's, or "strict": fail, but only where Spark would lose or garble something."""

    def __init__(self, options: Options, schema: StructType | None, default_mode: str) -> None:
        named = options.text("columnNameOfCorruptRecord")
        self.column = named or setting("spark.sql.columnNameOfCorruptRecord") or "_corrupt_record"
        is_kept = schema is not None and self.column in schema.names
        if schema is not None and is_kept and schema[self.column].dataType != STRING:
            raise AnalysisException(f"[INVALID_CORRUPT_RECORD_TYPE] The column {self.column} must be a string")
        self.mode = "permissive" if named or is_kept else default_mode
        if options.text("mode"):
            self.mode = options.choice("mode", ("permissive", "dropmalformed", "failfast"), "")
        self.fails = self.mode in ("strict", "failfast")

    def needs_all_columns(self, names: Sequence[str]) -> bool:
        """Whether the fate of a row depends even on the columns that aren't among those wanted."""
        return self.mode in ("dropmalformed", "failfast") or self.column in names

    def error(self, place: str, cause: str) -> InputError:
        leniency = "mode='PERMISSIVE' reads what it can of such records, and mode='DROPMALFORMED' skips them."
        return InputError(f"[MALFORMED_RECORD_IN_PARSING] {place}: {cause} {leniency}")

    def settled(
        self,
        columns: dict[str, Column],
        names: Sequence[str],
        bad: Array,
        records: Callable[[], TextColumn],
        error: Callable[[int], Exception],
    ) -> Iterator[Column]:
        """The named columns' rows. Those before an error come first, since a limit may need no more."""
        if self.column in names:
            columns = columns | {self.column: nulled(records(), ~bad)}
        rows = StructColumn([columns[name] for name in names], len(bad))
        if self.mode == "permissive" or not bad.any():
            yield rows
        elif self.mode == "dropmalformed":
            yield rows.take(np.flatnonzero(~bad))
        else:
            yield rows.slice(0, first := int(bad.argmax()))
            raise error(first)


class Textual(Format):
    """Files of text, or else the strings of an RDD."""

    least_size = 0

    def __init__(self, context: SparkContext, listed: Listed, options: Options, rdd: RDD | None = None) -> None:
        super().__init__(context, listed, options)
        self.rdd, self.is_strict = rdd, context._is_strict
        self.encoding = _encoding(options, context._encoding(None))
        self.is_whole = False
        options.allow("compression")  # A file's name tells it.

    def has_data(self) -> bool:
        return self.rdd is not None or super().has_data()

    def can_split(self, file: File) -> bool:
        return not (self.is_whole or codec_of(file.path)) and self.encoding.startswith(SPLITTABLE_ENCODINGS)

    def texts_reader(self, schema: StructType) -> Callable[[Texts], Iterator[Column]]:
        """As `reader`, for the RDD."""
        raise NotImplementedError

    def each_partition(self, of_splits: Callable[[Sequence[Split]], Any], of_texts: Callable[[Any], Any]) -> list[Any]:
        """Runs a job that sums up each partition of the input."""
        if self.rdd is None:
            summaries = self.context._scan(TableSource(self.listed, self, partial(_as_batch, of_splits)))
        else:
            summaries = self.rdd._then(MapBatches(partial(on_texts, partial(_as_batch, of_texts))))
        return summaries.collect()


def _as_batch(function: Callable[[Any], Any], argument: Any) -> Iterator[Column]:
    yield ObjectColumn([function(argument)], opaque=True)


def on_texts(function: Callable[[Texts], Iterator[Column]], index: int, batches: Iterable[Column]) -> Iterator[Column]:
    """A step that gives an RDD's records, as strings, to a function."""

    def texts() -> Iterator[tuple[TextColumn, Place]]:
        done = 0
        for batch in batches:
            if not (isinstance(batch, TextColumn) and batch.type is STR):
                batch = from_list([each.decode() if isinstance(each, bytes) else str(each) for each in batch.to_list()])
            assert isinstance(batch, TextColumn)
            yield batch, partial(_place_in_rdd, index, done)
            done += batch.length

    return filter(None, function(texts()))


def _place_in_rdd(partition: int, before: int, row: int) -> str:
    return f"Record {before + row + 1} of the RDD's partition {partition}"


def _encoding(options: Options, default: str) -> str:
    try:
        return normal_encoding(options.text("encoding", "charset", default=default))
    except LookupError:
        raise options.invalid("encoding", "the name of an encoding, such as latin-1") from None


def line_separator(options: Options) -> str | None:
    if (separator := options.text("lineSep")) == "":
        raise options.invalid("lineSep", "some text")
    return separator


def require_line_breaks(options: Options) -> None:
    if line_separator(options) not in (None, "\n", "\r\n", "\r"):
        raise options.invalid("lineSep", "a line break; for other separators, use read.text(path, lineSep=...).rdd")


class _Lines(NamedTuple):
    pieces_of: Callable[[Column], Pieces]
    header: str | None
    separator: str
    encoding: str
    codec: Codec | None

    def encode(self, stream: Stream) -> Iterator[Bytes]:
        chunks = self._chunks(stream) if self.encoding == "utf-8" else self._transcoded(self._chunks(stream))
        return self.codec.format.encode(chunks) if self.codec else chunks

    def _chunks(self, stream: Stream) -> Iterator[Bytes]:
        if self.header is not None:
            yield (self.header + self.separator).encode()
        for batch in stream.batches():
            lines = printing.joined([*self.pieces_of(batch), self.separator], batch.length)
            yield lines.data[lines.starts[0] : lines.ends[-1]].data

    def _transcoded(self, chunks: Iterator[Bytes]) -> Iterator[Bytes]:
        encoder = codecs.getincrementalencoder(self.encoding)()
        for chunk in chunks:
            try:
                yield encoder.encode(str(chunk, "utf-8"))
            except UnicodeEncodeError as error:
                raise OutputError(f"The encoding {self.encoding} has no {error.object[error.start]!r}") from None


def lines_writer(
    suffix: str, options: Options, pieces_of: Callable[[Column], Pieces], header: str | None = None
) -> Writer:
    name = options.text("compression", "codec", default="none")
    try:
        is_plain = name.lower() in ("none", "uncompressed")
        codec = None if is_plain else codec_named(name if "." in name else name.lower())
    except ValueError:
        raise options.invalid("compression", f"none, or one of {', '.join(each.name for each in CODECS)}") from None
    lines = _Lines(pieces_of, header, line_separator(options) or "\n", _encoding(options, "utf-8"), codec)
    return Writer(suffix + (codec.suffix if codec else ""), lines.encode)
