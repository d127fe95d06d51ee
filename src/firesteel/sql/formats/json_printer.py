"""Values as JSON text."""

from __future__ import annotations

from binascii import b2a_base64

import numpy as np

from firesteel._ext import documents
from firesteel.columns import STR, Column, SeqColumn, TextColumn
from firesteel.sql import types
from firesteel.sql.formats.options import Options
from firesteel.sql.formats.textual import Pieces, Spelling
from firesteel.sql.runtime.printing import joined, listed, texts_of, with_nulls
from firesteel.sql.runtime.values import dense, full, item_type, numbers, present
from firesteel.sql.settings import flag
from firesteel.sql.types import ArrayType, DataType, MapType, StructType


class JsonPrinter:
    """Made on the driver."""

    def __init__(self, options: Options) -> None:
        self._spelling = Spelling(options, is_parsing=False)
        self._skips_nulls = options.flag("ignoreNullFields", flag("spark.sql.jsonGenerator.ignoreNullFields", True))
        options.only(pretty="false")

    def print(self, values: Column, kind: DataType) -> TextColumn:
        """A dense column, as to_json gives it."""
        if not values.length:
            return texts_of([])
        if isinstance(kind, StructType):
            return joined(self.pieces(kind, values), values.length)
        if isinstance(values, SeqColumn):
            items, offsets = values.flatten()
            if isinstance(kind, ArrayType):
                return joined(["[", listed(self._or_null(items, kind.elementType), offsets, ","), "]"], values.length)
            assert isinstance(kind, MapType)
            keys, items = dense(items, item_type(kind)).fields
            names = self._spelling.print(dense(keys, kind.keyType), kind.keyType)
            entries = joined([_quoted(names), ":", self._or_null(items, kind.valueType)], items.length)
            return joined(["{", listed(entries, offsets, ","), "}"], values.length)
        if kind == types.BINARY:
            return texts_of([f'"{b2a_base64(value, newline=False).decode()}"' for value in values.to_list()])
        texts = self._spelling.print(values, kind)
        if kind in (types.FLOAT, types.DOUBLE) and not (is_finite := np.isfinite(numbers(values))).all():
            quotes = texts_of(['"', ""]).take(is_finite.astype(np.int64))
            return joined([quotes, texts, quotes], values.length)
        return texts if isinstance(kind, types.NumericType | types.BooleanType) else _quoted(texts)

    def pieces(self, schema: StructType, structs: Column) -> Pieces:
        pieces: Pieces = ["{"]
        has_begun = np.zeros(structs.length, np.int64)
        for name, column, field in zip(
            _quoted(texts_of(schema.names)).to_list(), structs.children, schema, strict=True
        ):
            rows, values = present(full(column), field.dataType)
            texts, is_there = self.print(values, field.dataType), np.ones(structs.length, np.int64)
            if rows is not None:
                texts = with_nulls(texts, rows, structs.length, "" if self._skips_nulls else "null")
                is_there = (texts.ends > texts.starts).astype(np.int64)
            labels = texts_of(["", f"{name}:", f",{name}:"]).take(is_there << has_begun)
            pieces += [labels, texts]
            has_begun |= is_there
        return [*pieces, "}"]

    def _or_null(self, column: Column, kind: DataType) -> TextColumn:
        rows, values = present(full(column), kind)
        return with_nulls(self.print(values, kind), rows, column.length, "null")


def _quoted(texts: TextColumn) -> TextColumn:
    return TextColumn.of_offsets(STR, *documents.quoted(texts))
