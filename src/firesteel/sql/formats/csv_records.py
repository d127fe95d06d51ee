"""CSV records, wherever they are from, to typed columns and back, and the types that their fields suggest."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from firesteel._ext import separated, vectors
from firesteel.columns import BYTES, STR, Column, NoneColumn, TextColumn, concat
from firesteel.columns.column import Array
from firesteel.errors import InputError
from firesteel.sql import types
from firesteel.sql.formats.format import refuse_types
from firesteel.sql.formats.options import Options
from firesteel.sql.formats.textual import BadRecords, Pieces, Place, Spelling, brief, trimmed, wide_whole_type
from firesteel.sql.runtime import parsing, printing
from firesteel.sql.runtime.printing import texts_of
from firesteel.sql.runtime.values import dense, full, nulled, of_numbers, present
from firesteel.sql.types import NULL, STRING, DataType, DecimalType, StructType

MAX_COLUMNS = 100_000
_ESCAPES = {"\\t": "\t", "\\r": "\r", "\\b": "\b", "\\f": "\f", '\\"': '"', "\\'": "'", "\\\\": "\\", "\\u0000": "\0"}
_REALS = {"nanValue": "NaN", "positiveInf": "Inf", "negativeInf": "-Inf"}
_NUMBERS = [types.IntegerType, types.LongType, DecimalType, types.DoubleType]
_FIRST_FEW = 16


class Dialect:
    """The options that reading and writing share."""

    def __init__(self, options: Options, is_parsing: bool) -> None:
        separator = options.text("sep", "delimiter", default=",")
        self.separator = _ESCAPES.get(separator, separator).encode()
        self.quote, self.escape, self.comment = (
            _character(options, *each) for each in (("quote", '"'), ("escape", ""), ("comment", ""))
        )
        if not self.separator or set(self.separator) & set(b"\r\n" + self.quote):
            raise options.invalid("sep", "some text without quotes or line breaks")
        if options.text("escape") == "":
            self.escape = self.quote
        options.only(charToEscapeQuoteEscaping=self.escape.decode() or "\\")
        self.trims = [options.flag(f"ignore{side}WhiteSpace", not is_parsing) for side in ("Leading", "Trailing")]
        self.null = options.text("nullValue", default="")
        self.empty = options.text("emptyValue", default="" if is_parsing else (self.quote * 2).decode())
        self.spelling = Spelling(options, is_parsing)


def _character(options: Options, name: str, default: str) -> bytes:
    if len(text := options.text(name, default=default)) > 1 or not text.isascii():
        raise options.invalid(name, "one ASCII character")
    return text.encode().strip(b"\0")


class Records:
    """Records that some lines hold, with the fields in some slots."""

    def __init__(self, parser: CsvParser, lines: TextColumn, slots: int, place: Place) -> None:
        self._parser, self._lines, self._place = parser, lines, place
        self.fields = separated.Fields(lines, slots, lines.length)

    def __len__(self) -> int:
        count: int = self.fields.count
        return count

    def texts(self, slot: int) -> TextColumn:
        fields, count = self.fields, len(self)
        starts, ends, styles = fields.starts[slot, :count], fields.ends[slot, :count], fields.styles[slot, :count]
        if not fields.has_escapes or styles.max() < separated.DOUBLED:
            return TextColumn(STR, self._lines.data, starts, ends)
        return TextColumn.of_offsets(STR, *self._parser.tokenizer().unescaped(self._lines.data, starts, ends, styles))

    def whole(self) -> TextColumn:
        lines, first, last = self._lines, self.fields.first_lines[: len(self)], self.fields.last_lines[: len(self)]
        return TextColumn(STR, lines.data, lines.starts[first], lines.ends[last])

    def place(self, row: int) -> str:
        return self._place(int(self.fields.first_lines[row]))


class CsvParser(Dialect):
    """Made on the driver. `default_mode` is "strict" or one of Spark's modes, in lower case."""

    def __init__(self, options: Options, schema: StructType | None = None, default_mode: str = "permissive") -> None:
        super().__init__(options, is_parsing=True)
        self.bad_records = BadRecords(options, schema, default_mode)
        self._reals = {text: plain for name, plain in _REALS.items() if (text := options.text(name))}
        self._prefers_date = options.flag("preferDate", True)
        options.only(unescapedQuoteHandling="STOP_AT_DELIMITER")
        options.allow("maxColumns", "maxCharsPerColumn", "maxMalformedLogPerPartition", "samplingRatio")
        refuse_types(schema or StructType(), "CSV", (types.ArrayType, types.MapType, StructType))

    def tokenizer(self, spanning: int = separated.NEVER, skips_blank_lines: bool = True) -> separated.Tokenizer:
        escape = self.escape
        return separated.Tokenizer(
            self.separator, self.quote, escape, self.comment, *self.trims, spanning, skips_blank_lines
        )

    def first_record(
        self, lines: TextColumn, line: int, stop: int, spanning: int = separated.NEVER, is_final: bool = True
    ) -> tuple[list[str] | None, int]:
        """Its fields, if there is one, and the line after what was read."""
        tokenizer, fields = self.tokenizer(spanning), separated.Fields(lines, 1, 1)
        after = tokenizer.split(fields, line, stop, np.zeros(1, np.int64), is_final, has_any_width=True)
        if not fields.count:
            return None, after
        if (width := int(fields.widths[0])) > MAX_COLUMNS:
            raise InputError(f"A CSV record has {width:,} fields, but at most {MAX_COLUMNS:,} are supported")
        fields = separated.Fields(lines, width, 1)
        after = tokenizer.split(fields, line, stop, np.arange(width), is_final, has_any_width=True)
        bounds = fields.starts[:width, 0], fields.ends[:width, 0], fields.styles[:width, 0]
        return TextColumn.of_offsets(STR, *tokenizer.unescaped(lines.data, *bounds)).to_list(), after

    def records(self, texts: TextColumn, slots: Array, place: Place, skips_blank_lines: bool = True) -> Records:
        """One from each text."""
        records = Records(self, texts, int(slots.max()) + 1, place)
        self.tokenizer(separated.NEVER, skips_blank_lines).split(records.fields, 0, texts.length, slots, True)
        return records

    def parse(self, texts: TextColumn, schema: StructType) -> Column:
        """A struct for each text, as from_csv gives."""
        selection = Selection(self, schema, schema.names)
        records = self.records(texts, selection.slots, lambda row: "from_csv", skips_blank_lines=False)
        return concat(list(selection.rows(records)))

    def nulls(self, records: Records, slot: int) -> tuple[TextColumn, Array]:
        texts = records.texts(slot)
        nulls = texts.starts == texts.ends
        if self.null or self.empty:
            is_empty = nulls & (records.fields.styles[slot, : len(records)] != separated.BARE)
            texts = _replaced(texts, is_empty, self.empty)
            nulls = nulls & ~is_empty | vectors.equal_texts(texts, texts_of([self.null]))
        return texts, nulls

    def values(self, texts: TextColumn, kind: DataType) -> parsing.Parsed:
        if kind in (types.FLOAT, types.DOUBLE):
            for text, plain in self._reals.items():
                texts = _replaced(texts, vectors.equal_texts(texts, texts_of([text])), plain)
        if kind == types.BOOLEAN:
            found = parsing.find_words(texts, [b"false", b"true"])
            return found == 1, found < 0
        values, failed = self.spelling.parse(texts, kind)
        if isinstance(kind, DecimalType) and len(rows := np.flatnonzero(failed & (texts.ends > texts.starts))):
            bare = texts_of([text.replace(",", "") for text in texts.take(rows).to_list()])
            again, failed[rows] = self.spelling.parse(bare, kind)
            values = values.astype(np.result_type(values, again))
            values[rows] = again
        return values, failed

    def widen(self, kinds: list[DataType], records: Records) -> None:
        """Changes each slot's type so that it fits these records too."""
        for slot, kind in enumerate(kinds):
            is_settled = kind == STRING or (
                type(kind) in _NUMBERS
                and not self.empty
                and separated.are_short_numbers(records.texts(slot), kind == types.DOUBLE)
            )
            if not is_settled:
                texts, nulls = self.nulls(records, slot)
                texts = texts.take(np.flatnonzero(~nulls)) if nulls.any() else texts
                kinds[slot] = self.wider(kind, self._type_of(texts, kind)) if texts.length else kind

    def _type_of(self, texts: TextColumn, known: DataType) -> DataType:
        """The first that fits, or one that is no wider than what is `known` already."""
        if known == NULL and texts.length > _FIRST_FEW:
            known = self._type_of(texts.slice(0, _FIRST_FEW), NULL)
        if known == NULL or type(known) in _NUMBERS:
            whole = None if known == types.DOUBLE else self._whole_type(texts)
            if whole or not self.values(texts, types.DOUBLE)[1].any():
                return whole or types.DOUBLE
        if self._prefers_date and known in (NULL, types.DATE) and self.spelling.are_times(texts, types.DATE):
            return types.DATE
        if known in (NULL, types.DATE, types.TIMESTAMP) and self.spelling.are_times(texts, types.TIMESTAMP):
            return types.TIMESTAMP
        is_boolean = known in (NULL, types.BOOLEAN) and not self.values(texts, types.BOOLEAN)[1].any()
        return types.BOOLEAN if is_boolean else STRING

    def _whole_type(self, texts: TextColumn) -> DataType | None:
        # Spark reads " 1" as a double.
        if min(texts.data[texts.starts].min(), texts.data[texts.ends - 1].min()) <= 32:
            return None
        values, failed = parsing.parse_integers(texts)
        if not failed.any():
            return types.INTEGER if values.min() >= -(2**31) and values.max() < 2**31 else types.LONG
        return wide_whole_type(texts.take(np.flatnonzero(failed)))

    def wider(self, first: DataType, second: DataType) -> DataType:
        if first == second or NULL in (first, second):
            return second if first == NULL else first
        if type(first) in _NUMBERS and type(second) in _NUMBERS:
            return max(first, second, key=lambda kind: (_NUMBERS.index(type(kind)), getattr(kind, "precision", 0)))
        is_time = {first, second} == {types.DATE, types.TIMESTAMP} and not self.spelling.patterns
        return types.TIMESTAMP if is_time else STRING


def _replaced(texts: TextColumn, where: Array, text: str) -> TextColumn:
    if not where.any():
        return texts
    both: TextColumn = dense(concat([texts, texts_of([text])]), STRING)
    return both.take(np.where(where, texts.length, np.arange(texts.length)))


class Selection:
    """Some columns of a schema. `slots` tells, for each field of a record, where the tokenizer is to put it."""

    def __init__(self, parser: CsvParser, schema: StructType, names: Sequence[str]) -> None:
        self._parser, self._names = parser, names
        stored = [field for field in schema if field.name != parser.bad_records.column]
        needs_all = parser.bad_records.needs_all_columns(names)
        self.fields = [field for field in stored if needs_all or field.name in names]
        slots = {field.name: slot for slot, field in enumerate(self.fields)}
        self.slots = np.array([slots.get(field.name, len(slots)) for field in stored] or [0], np.int64)

    def rows(self, records: Records) -> Iterator[Column]:
        if not len(records):
            return
        policy = self._parser.bad_records
        counted = (
            separated.SURPLUS | separated.UNCLOSED
            if policy.mode == "strict"
            else separated.TOO_FEW | separated.TOO_MANY
        )
        bad = (records.fields.faults[: len(records)] & counted).astype(bool)
        columns, misfits = {}, {}
        for slot, field in enumerate(self.fields):
            columns[field.name], failed = self._column(records, slot, field.dataType)
            if failed is not None:
                bad |= failed
                misfits[slot] = failed
        yield from policy.settled(columns, self._names, bad, records.whole, partial(self._error, records, misfits))

    def _column(self, records: Records, slot: int, kind: DataType) -> tuple[Column, Array | None]:
        texts, nulls = self._parser.nulls(records, slot)
        if kind in (STRING, types.BINARY):
            return nulled(
                TextColumn(STR if kind == STRING else BYTES, texts.data, texts.starts, texts.ends), nulls
            ), None
        if kind == NULL:
            return NoneColumn(texts.length), None
        values, failed = self._parser.values(texts, kind)
        if not (missing := failed | nulls).any():
            return of_numbers(values), None
        # A field that is only blanks or quotes has no value to lose.
        starts, ends = trimmed(texts.take(rows := np.flatnonzero(failed & ~nulls)))
        failed = np.zeros(texts.length, bool)
        failed[rows] = starts < ends
        return nulled(of_numbers(values), missing), failed if failed.any() else None

    def _error(self, records: Records, misfits: dict[int, Array], row: int) -> InputError:
        fault, width = records.fields.faults[row], records.fields.widths[row]
        if fault & separated.UNCLOSED:
            cause = (
                "a quoted field is not closed where it should be. If quotes mean nothing in this file, pass quote=''."
            )
        elif width != len(self.slots) and (
            fault & separated.SURPLUS or not any(each[row] for each in misfits.values())
        ):
            text = brief(records.whole().slice(row, row + 1).to_list()[0])
            cause = f"the record {text} has {width} fields, not {len(self.slots)}. Check sep=, quote= and the schema."
        else:
            slot = next(slot for slot, failed in misfits.items() if failed[row])
            field, (text,) = self.fields[slot], records.texts(slot).slice(row, row + 1).to_list()
            cause = self._parser.spelling.misfit(text, field.name, field.dataType)
            if text.lower() == field.name.lower():
                cause += " If this is the header, pass header=True."
            elif not any(map(str.isdigit, text)):
                cause += f" If it stands for a missing value, pass nullValue={brief(text)}."
        return self._parser.bad_records.error(records.place(row), cause)


class CsvPrinter(Dialect):
    """Made on the driver. Unlike Spark's, it doubles quotes, as RFC 4180 does, unless `escape` is given."""

    def __init__(self, options: Options, schema: StructType) -> None:
        super().__init__(options, is_parsing=False)
        self._kinds = [field.dataType for field in schema]
        self._quotes_all = options.flag("quoteAll")
        self._specials = b"\r\n" + self.separator[:1] + self.comment + self.quote * options.flag("escapeQuotes", True)
        self._quotes_numbers = self._quotes_all or any(chr(byte).isalnum() or byte in b".+-" for byte in self._specials)

    def header(self, names: Sequence[str]) -> str:
        return self.separator.decode().join(self._quoted(texts_of(names)).to_list())

    def pieces(self, rows: Column) -> Pieces:
        pieces: Pieces = []
        for column, kind in zip(rows.children, self._kinds, strict=True):
            pieces += [self.separator.decode(), self._field(column, kind)]
        return pieces[1:]

    def print(self, rows: Column) -> TextColumn:
        """Dense structs, as to_csv gives them."""
        return printing.joined(self.pieces(rows), rows.length)

    def _field(self, column: Column, kind: DataType) -> TextColumn:
        rows, values = present(full(column), kind)
        texts = self.spelling.print(values, kind) if values.length else texts_of([])
        if self._quotes_numbers or not isinstance(kind, types.NumericType):
            texts = self._quoted(texts)
        if kind == STRING:
            texts = _replaced(texts, texts.starts == texts.ends, self.empty)
        if rows is None:
            return texts
        # A line with nothing on it would be skipped when it is read.
        is_alone = len(self._kinds) == 1 and not self.null
        null = texts_of([(self.quote * 2).decode()]) if is_alone else self._quoted(texts_of([self.null]))
        return printing.with_nulls(texts, rows, column.length, null.to_list()[0])

    def _quoted(self, texts: TextColumn) -> TextColumn:
        texts = TextColumn(STR, texts.data, *trimmed(texts, *self.trims))
        escape = self.escape or self.quote
        found = self.quote and separated.quoted(texts, self._specials, self.quote[0], escape[0], self._quotes_all)
        return TextColumn.of_offsets(STR, *found) if found else texts
