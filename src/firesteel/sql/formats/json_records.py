"""JSON documents, wherever they are from, to typed columns, and the types that they suggest."""

from __future__ import annotations

from binascii import a2b_base64
from collections.abc import Iterator, Sequence
from decimal import Decimal
from functools import partial, reduce
from typing import NamedTuple

import numpy as np

from firesteel._ext import documents
from firesteel._ext.documents import Values
from firesteel._ext.tape import Kind
from firesteel.columns import STR, Column, NoneColumn, SeqColumn, StructColumn, TextColumn, concat
from firesteel.columns.column import Array
from firesteel.errors import AnalysisException, InputError
from firesteel.sql import types
from firesteel.sql.formats.json_syntax import Syntax
from firesteel.sql.formats.options import Options
from firesteel.sql.formats.textual import BadRecords, Place, Spelling, brief, trimmed, wide_whole_type
from firesteel.sql.runtime import parsing
from firesteel.sql.runtime.printing import texts_of
from firesteel.sql.runtime.values import nulled, of_numbers, of_values
from firesteel.sql.runtime.zones import SECOND
from firesteel.sql.types import NULL, STRING, ArrayType, DataType, DecimalType, MapType, StructField, StructType

MAX_FIELDS = 10_000
NONE, BOOL, INT, FLOAT, TEXT, LIST, DICT = map(int, Kind)


class Rows(NamedTuple):
    """The objects in some texts: an array has one for each item. `owners` are the texts' numbers."""

    objects: Values
    owners: Array
    broken: Array

    def some(self, start: int, stop: int) -> Rows:
        part = slice(start, stop)
        return Rows(self.objects.take(part), self.owners[part], self.broken[part])


def texts_in(values: Values) -> TextColumn:
    return TextColumn.of_offsets(STR, *values.texts())


class JsonParser:
    """Made on the driver. `default_mode` is "strict" or one of Spark's modes, in lower case."""

    def __init__(self, options: Options, schema: StructType | None = None, default_mode: str = "permissive") -> None:
        self.bad_records = BadRecords(options, schema, default_mode)
        self._spelling, self._syntax = Spelling(options, is_parsing=True), Syntax(options)
        self._as_strings, self._prefers_decimal = options.flag("primitivesAsString"), options.flag("prefersDecimal")
        self._drops_nulls, self._infers_times = options.flag("dropFieldIfAllNull"), options.flag("inferTimestamp")
        options.allow("samplingRatio", "useUnsafeRow")

    def documents(self, texts: TextColumn) -> tuple[Values, Array]:
        """A value for each text, and where it isn't JSON."""
        values, failed = documents.parse(texts)
        if len(rows := np.flatnonzero(failed)):
            again, failed[rows] = documents.parse(texts_of(list(map(self._mended, texts.take(rows).to_list()))))
            positions = np.arange(texts.length)
            positions[rows] = np.arange(texts.length, texts.length + len(rows))
            values = values.followed_by(again).take(positions)
        return values, failed

    def _mended(self, text: str) -> str:
        return self._syntax.standard(text)

    def _strings(self, values: Values) -> Column:
        return texts_in(values)

    def parse(self, texts: TextColumn, kind: DataType) -> Column:
        """A struct, an array or a map for each text, as from_json gives."""
        values, broken = self.documents(texts)
        is_blank = np.equal(*trimmed(texts))
        if isinstance(kind, StructType):
            rows = Rows(values, np.arange(texts.length), (values.kinds() != DICT) & ~is_blank)
            return nulled(concat(list(self.typed(rows, kind, kind.names, texts, lambda row: "from_json"))), is_blank)
        column, bad = self._column(values, kind)
        if isinstance(kind, ArrayType) and isinstance(kind.elementType, StructType):  # One object will do for an array.
            lone = np.flatnonzero(values.kinds() == DICT)
            items, bad[lone] = self._column(values.take(lone), kind.elementType)
            positions = np.arange(texts.length)
            positions[lone] = np.arange(texts.length, texts.length + len(lone))
            column = concat([column, SeqColumn.of_offsets(items, np.arange(len(lone) + 1))]).take(positions)
        if self.bad_records.fails and (bad := bad | broken & ~is_blank).any():
            raise self.bad_records.error(
                "from_json", f"{brief(_text(texts, int(bad.argmax())))} is no {kind.simpleString()}."
            )
        return column

    def rows(self, texts: TextColumn) -> Rows:
        """Blank texts have none."""
        owners = np.flatnonzero(np.less(*trimmed(texts)))
        values, _ = self.documents(texts if len(owners) == texts.length else texts.take(owners))
        if (is_list := values.kinds() == LIST).any():
            items, offsets = values.children(LIST)
            sources = np.concatenate([np.flatnonzero(~is_list), np.repeat(np.arange(len(values)), np.diff(offsets))])
            order = np.argsort(sources, kind="stable")
            values, owners = values.take(~is_list).followed_by(items).take(order), owners[sources[order]]
        return Rows(values, owners, values.kinds() != DICT)

    def typed(
        self, rows: Rows, schema: StructType, names: Sequence[str], texts: TextColumn, place: Place
    ) -> Iterator[Column]:
        """The named columns."""
        policy, bad = self.bad_records, rows.broken.copy()
        needs_all = policy.needs_all_columns(names)
        fields = [field for field in schema if field.name != policy.column and (needs_all or field.name in names)]
        columns = {}
        for field, values in zip(fields, _members(rows.objects, fields), strict=True):
            columns[field.name], misfits = self._column(values, field.dataType)
            bad |= misfits
        error = partial(self.error, rows, fields, texts, place)
        return policy.settled(columns, names, bad, lambda: texts.take(rows.owners), error)

    def error(self, rows: Rows, fields: Sequence[StructField], texts: TextColumn, place: Place, row: int) -> InputError:
        one, owner = rows.objects.take([row]), int(rows.owners[row])
        for field, value in zip(fields, _members(one, fields), strict=True):
            if self._column(value, field.dataType)[1][0]:
                text = _text(texts_in(value), 0)
                cause = self._spelling.misfit(text, field.name, field.dataType)
                return self.bad_records.error(
                    place(owner), f"the string {cause}" if value.kinds()[0] == TEXT else cause
                )
        lines, cause = self._syntax.fault(_text(texts, owner))
        return self.bad_records.error(place(owner + lines), cause)

    def _column(self, values: Values, kind: DataType) -> tuple[Column, Array]:
        """The values, null where they don't fit; and where they don't, in whole or in part."""
        kinds = values.kinds()
        if isinstance(kind, StructType):
            parts = [self._column(own, f.dataType) for own, f in zip(_members(values, kind.fields), kind, strict=True)]
            fits, inner = kinds == DICT, [bad for _, bad in parts]
            column: Column = StructColumn([column for column, _ in parts], len(values))
        else:
            column, fits = self._whole_values(values, kinds, kind)
            inner = []
        if not fits.all():
            is_empty = (kinds == TEXT) & (values.sizes() == 0)
            inner.append(~(fits | is_empty | (kinds == NONE)))
        return nulled(column, ~fits), reduce(np.logical_or, inner, np.zeros(len(values), bool))

    def _whole_values(self, values: Values, kinds: Array, kind: DataType) -> tuple[Column, Array]:
        """Values that fit entirely or not at all, and which do."""
        if isinstance(kind, ArrayType | MapType):
            shape = LIST if isinstance(kind, ArrayType) else DICT
            children, offsets = values.children(shape)
            if isinstance(kind, ArrayType):
                items, bad = self._column(children, kind.elementType)
            elif kind.keyType == STRING:
                items, bad = self._column(children.take(np.arange(1, len(children), 2)), kind.valueType)
                items = StructColumn([texts_in(children.take(np.arange(0, len(children), 2))), items], items.length)
            else:
                raise AnalysisException(
                    f"[INVALID_JSON_MAP_KEY_TYPE] JSON's keys are strings, so it has no {kind.simpleString()}"
                )
            has_bad = np.diff(np.append(0, np.cumsum(bad))[offsets]) > 0
            return SeqColumn.of_offsets(items, offsets), (kinds == shape) & ~has_bad
        if kind == types.BOOLEAN:
            return of_numbers(values.sizes() != 0), kinds == BOOL
        if kind == NULL or not kinds.any():
            return NoneColumn(len(values)), np.zeros(len(values), bool)
        if kind == STRING:
            return self._strings(values), kinds != NONE
        texts = texts_in(values)
        if kind == types.BINARY:
            decoded = [
                _from_base64(text) if own == TEXT else None for text, own in zip(texts.to_list(), kinds, strict=True)
            ]
            return of_values(decoded, kind), np.array([value is not None for value in decoded])
        numbers, failed = self._spelling.parse(texts, kind)
        if isinstance(kind, types.IntegralType):
            failed |= kinds != INT
        elif kind in (types.FLOAT, types.DOUBLE):  # JSON has no NaN or infinity, so they come as strings.
            failed |= (kinds == TEXT) & np.isfinite(numbers)
        elif not isinstance(kind, DecimalType):
            failed |= kinds != TEXT
            if kind == types.TIMESTAMP and len(rows := np.flatnonzero(kinds == INT)):
                seconds, too_wide = parsing.parse_integers(texts.take(rows))
                numbers[rows], failed[rows] = seconds * SECOND, too_wide | (abs(seconds) >= 2**63 // SECOND)
        return of_numbers(numbers), ~failed

    def type_of(self, values: Values) -> DataType:
        """One that all the values fit. It may have nulls and empty structs in it, which `finished` takes out."""
        kinds = values.kinds()
        met = np.flatnonzero(np.bincount(kinds)).tolist()
        found = [self._type_of_alike(values if len(met) == 1 else values.take(kinds == own), own) for own in met]
        return reduce(wider, found) if found else NULL

    def _type_of_alike(self, values: Values, own: int) -> DataType:
        if own == LIST:
            return ArrayType(self.type_of(values.children(LIST)[0]))
        if own == DICT:
            children, names = values.children(DICT)[0], documents.Names()
            numbered = children.take(np.arange(0, len(children), 2)).numbered(names)
            _check_width(len(names.found))
            rows = np.split(
                2 * np.argsort(numbered.astype(np.uint16), kind="stable") + 1, np.cumsum(np.bincount(numbered))
            )
            kinds = [self.type_of(children.take(some)) for some in rows[: len(names.found)]]
            return StructType([StructField(name.decode(), kind) for name, kind in zip(names.found, kinds, strict=True)])
        if own == NONE or (own == TEXT and not values.sizes().any()):
            return NULL
        if own == TEXT and self._infers_times:
            return (
                types.TIMESTAMP
                if self._spelling.are_times(texts_in(values.take(values.sizes() > 0)), types.TIMESTAMP)
                else STRING
            )
        if own == TEXT or self._as_strings:
            return STRING
        if own == FLOAT and self._prefers_decimal:
            return reduce(wider, map(_decimal_type, set(texts_in(values).to_list())))
        if own == INT and len(long := values.take(values.sizes() >= 19)):
            texts = texts_in(long)
            if len(failed := np.flatnonzero(parsing.parse_integers(texts)[1])):
                wide = wide_whole_type(texts.take(failed)) or types.DOUBLE
                return wide if len(failed) == len(values) else wider(wide, types.LONG)
        return {BOOL: types.BOOLEAN, INT: types.LONG, FLOAT: types.DOUBLE}[own]

    def finished(self, kind: DataType) -> DataType | None:
        """None if nothing is left of it."""
        if isinstance(kind, ArrayType):
            return None if (element := self.finished(kind.elementType)) is None else ArrayType(element)
        if isinstance(kind, StructType):
            kinds = {field.name: self.finished(field.dataType) for field in kind}
            fields = [StructField(name, own) for name in sorted(kinds) if (own := kinds[name]) is not None]
            return StructType(fields) if fields else None
        return kind if kind != NULL else None if self._drops_nulls else STRING

    def schema_of(self, text: str) -> DataType:
        """As schema_of_json gives."""
        values, broken = self.documents(texts_of([text]))
        if broken[0]:
            raise InputError(f"[MALFORMED_RECORD_IN_PARSING] {self._syntax.fault(text)[1]}")
        kind = self.type_of(values)
        return self.finished(kind) or (StructType() if isinstance(kind, StructType) else STRING)


def wider(first: DataType, second: DataType) -> DataType:
    if first == second or NULL in (first, second):
        return second if first == NULL else first
    if isinstance(first, ArrayType) and isinstance(second, ArrayType):
        return ArrayType(wider(first.elementType, second.elementType))
    if isinstance(first, StructType) and isinstance(second, StructType):
        kinds = {field.name: field.dataType for field in first}
        kinds |= {field.name: wider(kinds.get(field.name, NULL), field.dataType) for field in second}
        _check_width(len(kinds))
        return StructType([StructField(name, kind) for name, kind in kinds.items()])
    if not (isinstance(first, types.NumericType) and isinstance(second, types.NumericType)):
        return STRING
    if types.DOUBLE in (first, second):
        return types.DOUBLE
    decimals = [kind if isinstance(kind, DecimalType) else DecimalType(20) for kind in (first, second)]
    whole, scale = max(kind.precision - kind.scale for kind in decimals), max(kind.scale for kind in decimals)
    return DecimalType(whole + scale, scale) if whole + scale <= 38 else types.DOUBLE


def _check_width(fields: int) -> None:
    if fields > MAX_FIELDS:
        raise InputError(f"JSON objects have more than {MAX_FIELDS:,} different keys. Give a schema, with a map.")


def _decimal_type(text: str) -> DataType:
    _, digits, exponent = Decimal(text).as_tuple()
    if not isinstance(exponent, int) or exponent > 0 or (precision := max(len(digits), -exponent)) > 38:
        return types.DOUBLE
    return DecimalType(precision, -exponent)


def _members(objects: Values, fields: Sequence[StructField]) -> list[Values]:
    names = documents.Names([field.name.encode() for field in fields])
    found = objects.members(names)
    return [found[names.found[field.name.encode()]] for field in fields]


def _from_base64(text: str) -> bytes | None:
    try:
        return a2b_base64(text, strict_mode=True)
    except ValueError:
        return None


def _text(texts: TextColumn, row: int) -> str:
    text: str = texts.slice(row, row + 1).to_list()[0]
    return text
