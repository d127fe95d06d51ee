"""Parquet, on the driver: schemas and estimates from the files' footers."""

from __future__ import annotations

import json
from functools import cached_property, partial, reduce
from typing import TYPE_CHECKING, Any

from firesteel.io.listing import Listed
from firesteel.io.stores import File
from firesteel.sql import types
from firesteel.sql.formats.columnar import merged, opened, position_of
from firesteel.sql.formats.format import Format, Reader, Wanted, Writer
from firesteel.sql.formats.options import Options
from firesteel.sql.formats.parquet_reader import ParquetReader, leaves_of, open_parquet, statistics_of
from firesteel.sql.formats.parquet_writer import SPARK_SCHEMA, encode_parquet
from firesteel.sql.runtime.arrow import sql_type
from firesteel.sql.settings import flag, setting
from firesteel.sql.tables.table import Range
from firesteel.sql.types import StructField, StructType

if TYPE_CHECKING:
    from firesteel.rdd.context import SparkContext

_CODECS = ("none", "uncompressed", "snappy", "gzip", "brotli", "zstd", "lz4", "lz4_raw")
# Estimates come from the footers of this many files, and the statistics of this many row groups in each.
_SAMPLE = 8


class Parquet(Format):
    name = "parquet"

    def __init__(self, context: SparkContext, listed: Listed, options: Options) -> None:
        super().__init__(context, listed, options)
        self._merges = options.flag("mergeSchema", flag("spark.sql.parquet.mergeSchema", False))
        options.only(datetimeRebaseMode="CORRECTED", int96RebaseMode="CORRECTED")
        # Tutorials pass these to every format; Parquet always has names and types.
        options.allow("compression", "header", "inferSchema")
        self._ranges: dict[str, Range | None] = {}

    def _inferred(self) -> StructType:
        files = self.listed.files if self._merges else self.listed.files[:1]
        schema: StructType = reduce(merged, [_schema_of(_footer(file)) for file in files])
        return schema

    def reader(self, wanted: Wanted) -> Reader:
        return ParquetReader(wanted)

    def expansion(self, file: File) -> int:
        return 1

    @cached_property
    def _sample(self) -> dict[File, Any]:
        return {file: _footer(file) for file in _spread(self.listed.files)}

    @cached_property
    def rows_per_byte(self) -> float:
        rows: int = sum(footer.metadata.num_rows for footer in self._sample.values())
        return rows / max(1, sum(file.size for file in self._sample))

    def range_of(self, field: StructField) -> Range | None:
        if field.name not in self._ranges:
            known = [statistics_of(chunk, field.dataType) for chunk in self._chunks_of(field.name)]
            bounds = [bound for each in known for bound in each[:2] if isinstance(bound, int | float)]
            self._ranges[field.name] = Range(min(bounds), max(bounds)) if bounds else None
        return self._ranges[field.name]

    @classmethod
    def writer(cls, schema: StructType, options: Options) -> Writer:
        codec = options.choice("compression", _CODECS, setting("spark.sql.parquet.compression.codec") or "snappy")
        options.allow("header", "inferSchema", "mergeSchema")
        if codec in _CODECS[:2]:
            return Writer(".parquet", partial(encode_parquet, schema, "none"))
        infix = {"gzip": "gz", "brotli": "br", "lz4": "lz4raw", "lz4_raw": "lz4raw"}.get(codec, codec)
        return Writer(f".{infix}.parquet", partial(encode_parquet, schema, codec.removesuffix("_raw")))

    def _chunks_of(self, name: str) -> list[Any]:
        chunks = []
        for footer in self._sample.values():
            leaves = leaves_of(footer)
            if (at := position_of(name, list(leaves))) is not None:
                groups = _spread(list(range(footer.metadata.num_row_groups)))
                chunks += [footer.metadata.row_group(group).column(list(leaves.values())[at][0]) for group in groups]
        return chunks


def _spread(items: list[Any]) -> list[Any]:
    """A few, from the first to the last."""
    last = len(items) - 1
    return items if len(items) <= _SAMPLE else [items[at * last // (_SAMPLE - 1)] for at in range(_SAMPLE)]


def _footer(file: File) -> Any:
    with opened(file, "Parquet") as source:
        return open_parquet(source)


def _schema_of(footer: Any) -> StructType:
    if written := (footer.metadata.metadata or {}).get(SPARK_SCHEMA):
        return StructType.fromJson(json.loads(written)).toNullable()
    leaves, fields = leaves_of(footer), []
    for field in footer.schema_arrow:
        kind = sql_type(field.type)
        if kind == types.TIMESTAMP_NTZ and footer.schema.column(leaves[field.name][0]).physical_type == "INT96":
            kind = types.TIMESTAMP
        fields.append(StructField(field.name, kind))
    return StructType(fields).toNullable()
