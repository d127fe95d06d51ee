"""Reads Parquet on a rank. A split has the row groups whose middle is in its range of bytes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import pyarrow.parquet as pq

from firesteel.columns import Column, NoneColumn, StructColumn
from firesteel.io.splits import Split
from firesteel.io.stores import File
from firesteel.sql import types
from firesteel.sql.formats.calendars import without_old_times
from firesteel.sql.formats.columnar import conformed, opened, position_of
from firesteel.sql.formats.format import Wanted
from firesteel.sql.formats.parquet_pages import Chunk, Leaf
from firesteel.sql.formats.statistics import Statistics, may_pass
from firesteel.sql.logical.expressions import Attribute
from firesteel.sql.runtime.arrow import from_arrow, sql_type
from firesteel.sql.runtime.screen import Screen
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


class _Source(NamedTuple):
    """Where a file keeps a wanted column, and as what."""

    name: str
    leaves: list[int]
    first_leaf: Leaf
    type: DataType


class _Footer:
    """`sources` lacks the columns that the file does."""

    def __init__(self, file: Any, wanted: Wanted) -> None:
        self.metadata = file.metadata
        groups = enumerate(map(self.metadata.row_group, range(self.metadata.num_row_groups)))
        self.middles = {at: _middle_of(group) for at, group in groups if group.num_rows}
        notes = self.metadata.metadata or {}
        is_old_spark = notes.get(b"org.apache.spark.version", b"").startswith((b"1.", b"2."))
        self.has_old_calendar = is_old_spark or b"org.apache.spark.legacyDateTime" in notes

        leaves, arrows = leaves_of(file), {field.name: field.type for field in file.schema_arrow}
        names = list(leaves)
        self.sources: dict[Attribute, _Source] = {}
        for column, field in zip(wanted.columns, wanted.fields, strict=True):
            if (at := position_of(wanted.schema[field].name, names)) is not None:
                own, arrow = leaves[name := names[at]], arrows[name]
                self.sources[column] = _Source(name, own, Leaf(file.schema.column(own[0]), arrow), sql_type(arrow))


class ParquetReader:
    """Lasts a stage, and keeps the footer of the last file, whose other splits are likely to come next."""

    def __init__(self, wanted: Wanted) -> None:
        self._wanted, self._screen = wanted, Screen(wanted.filters, wanted.columns)
        self._last: tuple[File, _Footer] | None = None

    def __call__(self, splits: Sequence[Split]) -> Iterator[Column]:
        for split in splits:
            with opened(split, "Parquet") as file:
                if self._last is None or self._last[0] != split.file:
                    self._last = split.file, _Footer(open_parquet(file), self._wanted)
                batches = self._read_split(footer := self._last[1], split, file)
                if footer.has_old_calendar:
                    fields = [self._wanted.schema[at] for at in self._wanted.fields]
                    batches = without_old_times(batches, fields, str(split.file))
                yield from batches

    def _read_split(self, footer: _Footer, split: Split, file: Any) -> Iterator[Column]:
        # A filter can't be trusted to pass over a date that must be refused.
        screen = Screen((), ()) if footer.has_old_calendar else self._screen
        for at, middle in footer.middles.items():
            if not split.start <= min(middle, split.file.size - 1) < split.end:
                continue
            statistics = partial(_statistics_of_column, footer.metadata.row_group(at), footer.sources)
            if all(may_pass(condition, statistics) for condition in self._wanted.filters):
                for rows in _read_group(footer, at, file):
                    if not screen.rejects(rows.column, rows.length):
                        yield StructColumn(list(map(rows.column, self._wanted.columns)), rows.length)


class _Rows:
    """A batch of a row group, whose `chunks` are decoded when they are needed. Arrow has read the `others`."""

    def __init__(self, footer: _Footer, chunks: dict[str, Chunk], others: Any, start: int, length: int) -> None:
        self._sources, self._chunks, self._others = footer.sources, chunks, others
        self._start, self.length = start, length
        self._decoded: dict[str, Column] = {}

    def column(self, column: Attribute) -> Column:
        if column not in self._sources:
            return NoneColumn(self.length)
        name, _, _, own_type = self._sources[column]
        if name not in self._decoded:
            chunk, start = self._chunks.get(name), self._start
            self._decoded[name] = chunk.read(start, start + self.length) if chunk else from_arrow(self._others[name])
        return conformed(self._decoded[name], own_type, column.type, name)


def _read_group(footer: _Footer, at: int, file: Any) -> Iterator[_Rows]:
    group, sources = footer.metadata.row_group(at), {source.name: source for source in footer.sources.values()}
    chunks = {
        name: Chunk(file, leaf, chunk)
        for name, leaves, leaf, _ in sources.values()
        if leaf.can_decode(chunk := group.column(leaves[0]))
    }
    rows = _batch_rows(group, [leaf for source in sources.values() for leaf in source.leaves])
    if others := [leaf for name, source in sources.items() if name not in chunks for leaf in source.leaves]:
        start = 0
        for batch in open_parquet(file, metadata=footer.metadata).reader.iter_batches(rows, [at], others, False):
            yield _Rows(footer, chunks, batch, start, batch.num_rows)
            start += batch.num_rows
    else:
        for start in range(0, group.num_rows, rows):
            yield _Rows(footer, chunks, None, start, min(rows, group.num_rows - start))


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


def _statistics_of_column(group: Any, sources: dict[Attribute, _Source], column: Attribute) -> Statistics:
    if column not in sources:
        return Statistics(may_have_values=False)
    return statistics_of(group.column(sources[column].leaves[0]), column.type)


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
