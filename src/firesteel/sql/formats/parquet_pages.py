"""Decodes Parquet's flat columns of numbers and text straight into the engine's own, with dictionaries kept."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import cramjam
import numpy as np
import pyarrow as pa

from firesteel._ext import pages, wide
from firesteel._ext.moving import placed
from firesteel._ext.pages import Corrupt
from firesteel.columns import BYTES, PADDING, STR, Column, NoneColumn, NullableColumn, TextColumn, concat
from firesteel.columns.coded import Coded, coded
from firesteel.sql.runtime.arrow import microseconds
from firesteel.sql.runtime.values import nulled, of_numbers, spread
from firesteel.sql.runtime.wide import of_items

_DECOMPRESSORS = {
    "UNCOMPRESSED": None,
    "SNAPPY": cramjam.snappy.decompress_raw_into,
    "ZSTD": cramjam.zstd.decompress_into,
    "GZIP": cramjam.gzip.decompress_into,
}
_DTYPES = {"INT32": "<i4", "INT64": "<i8", "FLOAT": "<f4", "DOUBLE": "<f8"}
_STRINGS = {pa.string(), pa.large_string(), pa.string_view()}
_TEXTS = {*_STRINGS, pa.binary(), pa.large_binary(), pa.binary_view()}
_NUMBERS = {pa.int8(), pa.int16(), pa.int32(), pa.int64(), pa.float32(), pa.float64(), pa.date32()}
_ENCODINGS = {"PLAIN", "PLAIN_DICTIONARY", "RLE_DICTIONARY", "RLE", "BIT_PACKED"}


class Leaf:
    """A flat column of a file, and how its values are stored."""

    def __init__(self, leaf: Any, arrow: pa.DataType) -> None:
        arrow, physical = arrow.value_type if pa.types.is_dictionary(arrow) else arrow, leaf.physical_type
        self._dtype, self._scalar = _DTYPES.get(physical), STR if arrow in _STRINGS else BYTES
        self._unit = arrow.unit if pa.types.is_timestamp(arrow) else None
        self.has_levels = leaf.max_definition_level > 0
        if self._dtype is not None:
            self.width = np.dtype(self._dtype).itemsize
            self._is_known = arrow in _NUMBERS or pa.types.is_decimal(arrow) or self._unit is not None
        elif physical == "BYTE_ARRAY":
            self.width, self._is_known = 0, arrow in _TEXTS
        else:
            self.width, self._is_known = leaf.length, pa.types.is_decimal(arrow) and 0 < leaf.length <= 16

    def can_decode(self, chunk: Any) -> bool:
        encodings = set(chunk.encodings)
        has_old_levels = "BIT_PACKED" in encodings and "RLE" not in encodings
        return self._is_known and encodings <= _ENCODINGS and not has_old_levels and chunk.compression in _DECOMPRESSORS

    def column(self, data: Any) -> Column:
        """Of plain values, as `Pages` gives them."""
        if not self.width:
            return TextColumn(self._scalar, *data)
        if self._dtype is None:
            return of_numbers(of_items(wide.of_big_endian(data, self.width)))
        values = data.view(self._dtype)
        return of_numbers(microseconds(values, self._unit, None) if self._unit and len(values) else values)


class Chunk:
    """One column of one row group. Nothing is read until some rows are asked for."""

    def __init__(self, source: Any, leaf: Leaf, chunk: Any) -> None:
        self._source, self._leaf, self._chunk = source, leaf, chunk
        self._dictionary: Column = NoneColumn(0)
        # The rows that were decoded last, and the number of the first.
        self._rest: Column = self._dictionary
        self._first = 0

    @cached_property
    def _pages(self) -> Any:
        chunk, size = self._chunk, self._chunk.total_compressed_size
        start = min(chunk.dictionary_page_offset or chunk.data_page_offset, chunk.data_page_offset)
        if not 0 <= size <= self._source.size() - start:
            raise Corrupt("a column lies outside the file")
        data = np.empty(size + PADDING, np.uint8)
        self._source.seek(start)
        if self._source.readinto(data[:size]) < size:
            raise Corrupt("the file ends too soon")
        decompress = _DECOMPRESSORS[chunk.compression]
        return pages.Pages(data, decompress, chunk.num_values, self._leaf.width, self._leaf.has_levels)

    def read(self, start: int, stop: int) -> Column:
        """Rows that come after any that were read before."""
        parts = []
        while True:
            low, high = max(0, start - self._first), min(self._rest.length, stop - self._first)
            parts += [self._rest.slice(low, high)] if low < high else []
            if (end := self._first + self._rest.length) >= stop:
                return _joined(parts)
            self._first, self._rest = end, self._decode(min(stop - end, stop - start))

    def _decode(self, count: int) -> Column:
        try:
            kind, nulls, values = self._pages.read(count)
        except cramjam.DecompressionError as error:
            raise Corrupt(str(error)) from None
        if kind == "dictionary":
            self._dictionary = self._leaf.column(values)
            return NoneColumn(0)
        if nulls is None:
            return coded(self._dictionary, values) if kind == "codes" else self._leaf.column(values)
        rows = np.flatnonzero(~nulls)
        if kind == "codes" and len(rows):
            return nulled(coded(self._dictionary, placed(values, rows, len(nulls), 0)), nulls)
        return spread(self._leaf.column(values), rows, len(nulls)) if len(rows) else NoneColumn(len(nulls))


def _joined(parts: Sequence[Column]) -> Column:
    """As `concat`, but codes stay codes."""
    if len(parts) == 1:
        return parts[0]
    values: list[Any] = [part.values if isinstance(part, NullableColumn) else part for part in parts]
    if not all(isinstance(each, Coded) and each.dictionary is values[0].dictionary for each in values):
        return concat(parts)
    whole = coded(values[0].dictionary, np.concatenate([each.codes for each in values]))
    if not any(isinstance(part, NullableColumn) for part in parts):
        return whole
    nulls = [part.nulls if isinstance(part, NullableColumn) else np.zeros(part.length, bool) for part in parts]
    return NullableColumn(whole, np.concatenate(nulls))
