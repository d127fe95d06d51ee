"""ORC, through Arrow. A split has a share of its file's stripes, in proportion to its bytes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property, partial, reduce
from typing import TYPE_CHECKING, Any

import pyarrow as pa
from pyarrow import orc

from firesteel.columns import Column, NoneColumn, Stream, StructColumn
from firesteel.columns.stream import BATCH_ROWS
from firesteel.io.codecs import Bytes
from firesteel.io.listing import Listed
from firesteel.io.splits import Split
from firesteel.io.stores import File
from firesteel.sql import types
from firesteel.sql.formats.calendars import without_old_times
from firesteel.sql.formats.columnar import Sink, conformed, merged, opened, position_of, tables_of
from firesteel.sql.formats.format import Format, Reader, Wanted, Writer, refuse_types
from firesteel.sql.formats.options import Options
from firesteel.sql.runtime.arrow import arrow_type, from_arrow, sql_type
from firesteel.sql.settings import flag, setting
from firesteel.sql.types import ArrayType, DataType, MapType, StructField, StructType

if TYPE_CHECKING:
    from firesteel.rdd.context import SparkContext

# Spark stores the types that ORC lacks as integers, and names them in this attribute.
_SPARK_TYPE = b"spark.sql.catalyst.type"
_AS_INTEGERS = (types.TimestampNTZType, types.AnsiIntervalType)
_CODECS = ("none", "uncompressed", "snappy", "zlib", "zstd", "lz4")


class Orc(Format):
    name = "orc"

    def __init__(self, context: SparkContext, listed: Listed, options: Options) -> None:
        super().__init__(context, listed, options)
        self._merges = options.flag("mergeSchema", flag("spark.sql.orc.mergeSchema", False))
        options.allow("compression", "header", "inferSchema")

    def _inferred(self) -> StructType:
        schema: StructType = reduce(
            merged, map(_schema_of, self.listed.files if self._merges else self.listed.files[:1])
        )
        return schema

    def reader(self, wanted: Wanted) -> Reader:
        return partial(_read, [wanted.schema[field] for field in wanted.fields])

    def expansion(self, file: File) -> int:
        return 1

    @cached_property
    def rows_per_byte(self) -> float:
        if not self.listed.files:
            return 0
        with opened(largest := max(self.listed.files, key=lambda file: file.size), "ORC") as source:
            return int(orc.ORCFile(source).nrows) / largest.size

    @classmethod
    def writer(cls, schema: StructType, options: Options) -> Writer:
        refuse_types(schema, "ORC", (types.NullType,))
        codec = options.choice("compression", _CODECS, setting("spark.sql.orc.compression.codec") or "zstd")
        options.allow("header", "inferSchema", "mergeSchema")
        if codec in _CODECS[:2]:
            return Writer(".orc", partial(_encode, schema, "uncompressed"))
        return Writer(f".{codec}.orc", partial(_encode, schema, codec))


def _schema_of(file: File) -> StructType:
    with opened(file, "ORC") as source:
        return StructType([StructField(field.name, _sql_type(field)) for field in orc.ORCFile(source).schema])


def _sql_type(field: Any) -> DataType:
    arrow, named = field.type, (field.metadata or {}).get(_SPARK_TYPE)
    if named and pa.types.is_integer(arrow):
        return DataType.fromDDL(named.decode())
    if pa.types.is_struct(arrow):
        return StructType([StructField(part.name, _sql_type(part)) for part in arrow])
    if pa.types.is_map(arrow):
        return MapType(_sql_type(arrow.key_field), _sql_type(arrow.item_field))
    if pa.types.is_list(arrow):
        return ArrayType(_sql_type(arrow.value_field))
    return types.TIMESTAMP if pa.types.is_timestamp(arrow) else sql_type(arrow)


def _arrow_field(name: str, kind: DataType) -> Any:
    if isinstance(kind, _AS_INTEGERS):
        stored = pa.int32() if isinstance(kind, types.YearMonthIntervalType) else pa.int64()
        return pa.field(name, stored, metadata={_SPARK_TYPE: kind.simpleString()})
    if isinstance(kind, StructType):
        return pa.field(name, pa.struct([_arrow_field(field.name, field.dataType) for field in kind]))
    if isinstance(kind, MapType):
        key = _arrow_field("key", kind.keyType).with_nullable(False)
        return pa.field(name, pa.map_(key, _arrow_field("value", kind.valueType)))
    if isinstance(kind, ArrayType):
        return pa.field(name, pa.large_list(_arrow_field("element", kind.elementType)))
    # Spark knows only ORC's timestamp without a zone.
    return pa.field(name, pa.timestamp("us") if kind == types.TIMESTAMP else arrow_type(kind))


def _read(fields: Sequence[StructField], splits: Sequence[Split]) -> Iterator[Column]:
    return without_old_times(_stripes(fields, splits), fields, "ORC")


def _stripes(fields: Sequence[StructField], splits: Sequence[Split]) -> Iterator[Column]:
    for split in splits:
        with opened(split, "ORC") as source:
            file = orc.ORCFile(source)
            names = file.schema.names
            found = [None if (at := position_of(field.name, names)) is None else names[at] for field in fields]
            for stripe in range(*[file.nstripes * bound // split.file.size for bound in (split.start, split.end)]):
                # With no columns, Arrow would give no rows.
                whole = file.read_stripe(stripe, [name for name in found if name is not None] or names[:1])
                for start in range(0, whole.num_rows, BATCH_ROWS):
                    batch = whole.slice(start, BATCH_ROWS)
                    columns = [
                        NoneColumn(len(batch)) if name is None else _column(batch[name], field)
                        for name, field in zip(found, fields, strict=True)
                    ]
                    yield StructColumn(columns, len(batch))


def _encode(schema: StructType, codec: str, stream: Stream) -> Iterator[Bytes]:
    sink, stored = Sink(), pa.schema([_arrow_field(field.name, field.dataType) for field in schema])
    with orc.ORCWriter(sink, compression=codec) as writer:
        for table in tables_of(Stream.of_batches(without_old_times(stream.batches(), schema.fields, "ORC")), schema):
            writer.write(table.cast(stored))
            yield from sink.taken()
    yield from sink.taken()


def _column(array: Any, field: StructField) -> Column:
    return conformed(from_arrow(array), sql_type(array.type), field.dataType, field.name)
