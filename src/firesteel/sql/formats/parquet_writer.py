"""Writes Parquet on a rank."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from firesteel.columns import Stream
from firesteel.io.codecs import Bytes
from firesteel.sql.formats.columnar import Sink, tables_of
from firesteel.sql.types import StructType

SPARK_SCHEMA = b"org.apache.spark.sql.parquet.row.metadata"
_SAMPLE_ROWS = 1 << 13


def encode_parquet(schema: StructType, codec: str, stream: Stream) -> Iterator[Bytes]:
    tables, sink = tables_of(stream, schema), Sink()
    table = next(tables)
    with pq.ParquetWriter(
        sink,
        table.schema,
        compression=codec,
        use_dictionary=[name for name, column in zip(schema.names, table.columns, strict=True) if _repeats(column)],
        store_decimal_as_integer=True,
        store_schema=False,
        write_batch_size=1 << 13,
    ) as writer:
        while table is not None:
            writer.write_table(table)
            del table  # Its memory then serves the next.
            yield from sink.taken()
            table = next(tables, None)
        writer.add_key_value_metadata({SPARK_SCHEMA: schema.toNullable().json()})
    yield from sink.taken()


def _repeats(column: Any) -> bool:
    """Whether a dictionary is worth trying. For numbers that hardly repeat, it doubles the time and saves nothing."""
    if not pa.types.is_primitive(column.type) or column.type.bit_width < 32 or len(column.chunk(0)) < 2:
        return True
    sample = column.chunk(0).slice(0, _SAMPLE_ROWS)
    values = np.sort(np.frombuffer(sample.buffers()[1], f"i{column.type.byte_width}", len(sample)))
    return bool(np.count_nonzero(np.diff(values)) < 0.8 * len(values))
