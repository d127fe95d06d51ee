"""Decodes Parquet's flat columns of numbers and text straight into the engine's own, with dictionaries kept."""

from __future__ import annotations

from collections.abc import Sequence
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
from firesteel.sql.runtime.values import of_numbers, spread
from firesteel.sql.runtime.wide import of_items

_DECOMPRESSORS = {
    "SNAPPY": cramjam.snappy.decompress_raw_into,
    "ZSTD": cramjam.zstd.decompress_into,
    "GZIP": cramjam.gzip.decompress_into,
}
_DTYPES = {"INT32": np.dtype("<i4"), "INT64": np.dtype("<i8"), "FLOAT": np.dtype("<f4"), "DOUBLE": np.dtype("<f8")}
_STRINGS = {pa.string(), pa.large_string(), pa.string_view()}
_TEXTS = {*_STRINGS, pa.binary(), pa.large_binary(), pa.binary_view()}
_NUMBERS = {pa.int8(), pa.int16(), pa.int32(), pa.int64(), pa.float32(), pa.float64(), pa.date32()}
_ENCODINGS = {"PLAIN", "PLAIN_DICTIONARY", "RLE_DICTIONARY", "RLE", "BIT_PACKED"}


def can_decode(leaf: Any, chunk: Any, arrow: pa.DataType) -> bool:
    """Of a leaf of the schema, its chunk in a row group, and the type of the whole column."""
    encodings, physical, arrow = set(chunk.encodings), leaf.physical_type, _decoded(arrow)
    has_old_levels = "BIT_PACKED" in encodings and "RLE" not in encodings
    if has_old_levels or not encodings <= _ENCODINGS or chunk.compression not in (*_DECOMPRESSORS, "UNCOMPRESSED"):
        return False
    if pa.types.is_decimal(arrow):
        return physical in ("INT32", "INT64") or 0 < leaf.length <= 16
    if physical in _DTYPES:
        return arrow in _NUMBERS or pa.types.is_timestamp(arrow)
    return physical == "BYTE_ARRAY" and arrow in _TEXTS


def _decoded(arrow: pa.DataType) -> pa.DataType:
    return arrow.value_type if pa.types.is_dictionary(arrow) else arrow


class Chunk:
    """One column of one row group. Less than a page is decoded ahead of what has been read."""

    def __init__(self, source: Any, leaf: Any, chunk: Any, arrow: pa.DataType) -> None:
        self._arrow, self._dtype = _decoded(arrow), _DTYPES.get(leaf.physical_type)
        self._width = (
            self._dtype.itemsize
            if self._dtype is not None
            else 0
            if leaf.physical_type == "BYTE_ARRAY"
            else leaf.length
        )
        self._dictionary: Column = NoneColumn(0)
        self._rest: Column = NoneColumn(0)
        start = min(chunk.dictionary_page_offset or chunk.data_page_offset, chunk.data_page_offset)
        if not 0 <= (size := chunk.total_compressed_size) <= source.size() - start:
            raise Corrupt("a column lies outside the file")
        data = np.empty(size + PADDING, np.uint8)
        source.seek(start)
        if source.readinto(data[:size]) < size:
            raise Corrupt("the file ends too soon")
        decompress = _DECOMPRESSORS.get(chunk.compression)
        self._pages = pages.Pages(data, decompress, chunk.num_values, self._width, leaf.max_definition_level > 0)

    def read(self, count: int) -> Column:
        """The next rows."""
        parts = []
        while count > self._rest.length:
            parts += [self._rest] if self._rest.length else []
            count -= self._rest.length
            self._rest = self._decode(count)
        parts.append(self._rest.slice(0, count))
        self._rest = self._rest.slice(count, self._rest.length)
        return _joined(parts)

    def _decode(self, count: int) -> Column:
        try:
            kind, nulls, values = self._pages.read(count)
        except cramjam.DecompressionError as error:
            raise Corrupt(str(error)) from None
        if kind == "dictionary":
            self._dictionary = self._plain(values)
            return NoneColumn(0)
        if nulls is None:
            return coded(self._dictionary, values) if kind == "codes" else self._plain(values)
        rows = np.flatnonzero(~nulls)
        if kind == "codes" and len(rows):
            return NullableColumn(coded(self._dictionary, placed(values, rows, len(nulls), 0)), nulls)
        return spread(self._plain(values), rows, len(nulls)) if len(rows) else NoneColumn(len(nulls))

    def _plain(self, data: Any) -> Column:
        if not self._width:
            return TextColumn(STR if self._arrow in _STRINGS else BYTES, *data)
        if self._dtype is None:
            return of_numbers(of_items(wide.of_big_endian(data, self._width)))
        values = data.view(self._dtype)
        is_timed = pa.types.is_timestamp(self._arrow) and len(values)
        return of_numbers(microseconds(values, self._arrow.unit, None) if is_timed else values)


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
