"""Reads Parquet on a rank. A split has the row groups whose middle is in its range of bytes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import pyarrow.parquet as pq

from firesteel.columns import Column, NoneColumn, StructColumn
from firesteel.io.splits import Split
from firesteel.io.stores import File
from firesteel.sql import types
from firesteel.sql.formats.calendars import without_old_times
from firesteel.sql.formats.columnar import conformed, opened, position_of
from firesteel.sql.formats.format import Wanted
from firesteel.sql.formats.parquet_pages import Chunk, can_decode
from firesteel.sql.formats.statistics import Statistics, may_pass
from firesteel.sql.logical.expressions import Attribute
from firesteel.sql.runtime.arrow import from_arrow, sql_type
from firesteel.sql.types import DataType, DecimalType, IntegralType

# Batches are as long as they can be while their columns stay near the processor.
_BATCH_BYTES, _MOST_ROWS = 8 << 20, 1 << 17


def open_parquet(source: Any, **options: Any) -> Any:
    return pq.ParquetFile(source, coerce_int96_timestamp_unit="us", pre_buffer=False, **options)


def leaves_of(file: Any) -> dict[str, list[int]]:
    """For each column, the numbers of the chunks that hold it in a row group."""
    leaves: dict[str, list[int]] = {}
    for leaf, path in enumerate(file.reader.column_paths):
        leaves.setdefault(path[0], []).append(leaf)
    return leaves


class _Footer:
    def __init__(self, file: Any) -> None:
        self.metadata, self.schema, self.leaves = file.metadata, file.schema, leaves_of(file)
        self.arrow_types = {field.name: field.type for field in file.schema_arrow}
        groups = enumerate(map(self.metadata.row_group, range(self.metadata.num_row_groups)))
        self.middles = {at: _middle_of(group) for at, group in groups if group.num_rows}
        notes = self.metadata.metadata or {}
        is_old_spark = notes.get(b"org.apache.spark.version", b"").startswith((b"1.", b"2."))
        self.has_old_calendar = is_old_spark or b"org.apache.spark.legacyDateTime" in notes

    def type_of(self, name: str) -> DataType:
        return sql_type(self.arrow_types[name])


def read_parquet(wanted: Wanted, footers: dict[File, _Footer], splits: Sequence[Split]) -> Iterator[Column]:
    """`footers` lasts a stage, and holds that of the last file, whose other splits are likely to come next."""
    for split in splits:
        with opened(split, "Parquet") as source:
            if split.file not in footers:
                footers.clear()
                footers[split.file] = _Footer(open_parquet(source))
            batches = _read_split(wanted, footers[split.file], split, source)
            if footers[split.file].has_old_calendar:
                batches = without_old_times(batches, [wanted.schema[at] for at in wanted.fields], str(split.file))
            yield from batches


def _read_split(wanted: Wanted, footer: _Footer, split: Split, source: Any) -> Iterator[Column]:
    metadata, leaves, middles = footer.metadata, footer.leaves, footer.middles
    names = list(leaves)
    positions = [position_of(wanted.schema[field].name, names) for field in wanted.fields]
    found = {column: names[at] for column, at in zip(wanted.columns, positions, strict=True) if at is not None}
    first_leaves = {column: leaves[name][0] for column, name in found.items()}

    groups = {
        at: metadata.row_group(at)
        for at, middle in middles.items()
        if split.start <= min(middle, split.file.size - 1) < split.end
    }
    for condition in wanted.filters:
        groups = {
            at: group
            for at, group in groups.items()
            if may_pass(condition, partial(_statistics_of_column, group, first_leaves))
        }
    if not groups or not found:
        rows = sum(group.num_rows for group in groups.values())
        for start in range(0, rows, _MOST_ROWS):
            length = min(_MOST_ROWS, rows - start)
            yield StructColumn([NoneColumn(length) for _ in wanted.columns], length)
        return

    needed = {name: leaves[name] for name in found.values()}
    for at, group in groups.items():
        for batch in _read_group(footer, at, group, needed, source):
            length = next(iter(batch.values())).length
            fields = [
                conformed(batch[found[column]], footer.type_of(found[column]), column.type, found[column])
                if column in found
                else NoneColumn(length)
                for column in wanted.columns
            ]
            yield StructColumn(fields, length)


def _read_group(
    footer: _Footer, at: int, group: Any, leaves: dict[str, list[int]], source: Any
) -> Iterator[dict[str, Column]]:
    """Arrow reads the columns that `Chunk` can't."""
    chunks, others = {}, list[int]()
    for name, own in leaves.items():
        leaf, chunk, arrow = footer.schema.column(own[0]), group.column(own[0]), footer.arrow_types[name]
        if can_decode(leaf, chunk, arrow):
            chunks[name] = Chunk(source, leaf, chunk, arrow)
        else:
            others += own
    rows = _batch_rows(group, [leaf for own in leaves.values() for leaf in own])
    if not others:
        for start in range(0, group.num_rows, rows):
            yield {name: chunk.read(min(rows, group.num_rows - start)) for name, chunk in chunks.items()}
        return
    for batch in open_parquet(source, metadata=footer.metadata).reader.iter_batches(rows, [at], others, False):
        yield {
            name: chunks[name].read(batch.num_rows) if name in chunks else from_arrow(batch[name]) for name in leaves
        }


def _middle_of(group: Any) -> int:
    if not group.num_columns:
        return 0
    first, last = group.column(0), group.column(group.num_columns - 1)
    return int(first.data_page_offset + last.data_page_offset + last.total_compressed_size) // 2


def _batch_rows(group: Any, chunks: Sequence[int]) -> int:
    """Of batches of one length."""
    nbytes = sum(max(chunk.total_uncompressed_size, 8 * chunk.num_values) for chunk in map(group.column, chunks))
    batches = max(-(-nbytes // _BATCH_BYTES), -(-group.num_rows // _MOST_ROWS))
    return int(-(-group.num_rows // batches))


def _statistics_of_column(group: Any, leaves: dict[Attribute, int], column: Attribute) -> Statistics:
    if column not in leaves:
        return Statistics(may_have_values=False)
    return statistics_of(group.column(leaves[column]), column.type)


def statistics_of(chunk: Any, kind: DataType) -> Statistics:
    if not isinstance(kind, types.AtomicType) or (known := chunk.statistics) is None:
        return Statistics()
    nulls = known.null_count if known.has_null_count else None
    bounds = _bounds(known, kind) if known.has_min_max else None
    least, greatest = bounds or (None, None)
    return Statistics(least, greatest, nulls != 0, nulls != chunk.num_values)


def _bounds(known: Any, kind: DataType) -> tuple[Any, Any] | None:
    """Only if the file's values are stored as the table's are."""
    least, greatest, physical, logical = known.min_raw, known.max_raw, known.physical_type, str(known.logical_type)
    if isinstance(kind, DecimalType):
        if not logical.endswith(f"scale={kind.scale})"):
            return None
        if isinstance(least, bytes):
            return int.from_bytes(least, signed=True), int.from_bytes(greatest, signed=True)
        return least, greatest
    if isinstance(kind, IntegralType):
        is_alike = physical in ("INT32", "INT64") and (logical == "None" or "isSigned=true" in logical)
    elif kind in (types.FLOAT, types.DOUBLE):
        is_alike = physical in ("FLOAT", "DOUBLE") and least <= greatest
    elif kind in (types.TIMESTAMP, types.TIMESTAMP_NTZ):
        is_alike = logical.startswith("Timestamp") and "timeUnit=microseconds" in logical
    else:
        is_alike = (kind, logical) in ((types.DATE, "Date"), (types.STRING, "String"))
    return (least, greatest) if is_alike else None
