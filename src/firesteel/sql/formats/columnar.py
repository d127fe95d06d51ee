"""What Parquet and ORC share: files that Arrow reads, and whose own schemas may differ from the table's."""

from __future__ import annotations

import io
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pyarrow as pa

from firesteel._ext.pages import Corrupt
from firesteel._ext.transcoding import are_utf8
from firesteel.columns import STR, Column, NoneColumn, NullableColumn, SeqColumn, Stream, StructColumn, TextColumn
from firesteel.columns.coded import Coded
from firesteel.errors import AnalysisException, InputError
from firesteel.io.splits import Split
from firesteel.io.stores import LOCAL, File
from firesteel.sql import types
from firesteel.sql.runtime.arrow import arrow_type, from_arrow, to_arrow
from firesteel.sql.runtime.values import full, item_type, numbers, of_numbers, of_values, present, spread
from firesteel.sql.types import ArrayType, DataType, DecimalType, IntegralType, MapType, StructField, StructType

# A row group is large enough to encode well, and small enough that its memory is used again for the next.
_GROUP_ROWS, _GROUP_BYTES = 1 << 17, 32 << 20
# Types that Spark's files may hold as plain integers.
_COUNTED = (types.AnsiIntervalType, types.TimestampNTZType)


@contextmanager
def opened(split: Split | File, format_name: str) -> Iterator[Any]:
    """A file for Arrow to read. What goes wrong meanwhile is reported with its name."""
    split = split if isinstance(split, Split) else Split(split, 0, split.size)
    with split.open() as file:
        try:
            with pa.OSFile(split.file.path) if split.file.store is LOCAL else pa.PythonFile(file, "r") as source:
                yield source
        except (pa.ArrowException, OSError, Corrupt, Mismatch) as error:
            raise InputError(f"[FAILED_READ_FILE] Cannot read {split.file} as {format_name}: {error}") from None


class Mismatch(Exception):
    pass


def position_of(name: str, names: Sequence[str]) -> int | None:
    """Case matters only where it tells two names apart."""
    if name in names:
        return names.index(name)
    return next((at for at, other in enumerate(names) if other.lower() == name.lower()), None)


def conformed(column: Column, own: DataType, kind: DataType, name: str) -> Column:
    """A file's values as those of the table's type, which may be wider, or have other fields."""
    if not _is_utf8(column := _converted(column, own, kind, name)):
        raise Mismatch(f"its column {name} has text that is not UTF-8. Read it as binary, and decode it afterwards.")
    return column


def _is_utf8(column: Column) -> bool:
    """Writers don't all check, and the kernels for text rely on it."""
    column = column.dictionary if isinstance(column, Coded) else column
    if isinstance(column, TextColumn):
        return column.type is not STR or are_utf8(column.data, column.starts, column.ends)
    return all(map(_is_utf8, [column.values] if isinstance(column, NullableColumn) else column.children))


def _converted(column: Column, own: DataType, kind: DataType, name: str) -> Column:
    kind = kind._stored()
    if own == kind or isinstance(column, NoneColumn) or _is_stored_alike(own, kind):
        return column
    rows, values = present(column, own)
    if isinstance(own, StructType) and isinstance(kind, StructType):
        fields = [
            NoneColumn(values.length)
            if (at := position_of(field.name, own.names)) is None
            else _converted(values.fields[at], own[at].dataType, field.dataType, f"{name}.{field.name}")
            for field in kind
        ]
        values = StructColumn(fields, values.length)
    elif isinstance(own, ArrayType | MapType) and type(kind) is type(own):
        values = SeqColumn(_converted(values.items, item_type(own), item_type(kind), name), values.starts, values.ends)
    elif isinstance(own, IntegralType) and own.bits <= 32 and kind == types.DOUBLE:
        values = of_numbers(numbers(values).astype(float))
    elif isinstance(kind, DecimalType) and (scale := _scale_within(own, kind)) is not None:
        values = of_numbers(numbers(values).astype(object) * 10 ** (kind.scale - scale))
    elif own == types.DATE and kind == types.TIMESTAMP_NTZ:
        values = of_numbers(numbers(values) * 86_400_000_000)
    elif {own, kind} == {types.STRING, types.BINARY}:
        values = from_arrow(to_arrow(values, own).cast(arrow_type(kind)))
    else:
        raise Mismatch(
            f"its column {name} is {own.simpleString()}, not {kind.simpleString()}. "
            "Read it with its own type, and cast it afterwards."
        )
    return spread(values, rows, column.length)


def _is_stored_alike(own: DataType, kind: DataType) -> bool:
    if isinstance(own, IntegralType):
        return own.bits <= kind.bits if isinstance(kind, IntegralType) else isinstance(kind, _COUNTED)
    return (own, kind) == (types.FLOAT, types.DOUBLE) or {own, kind} == {types.TIMESTAMP, types.TIMESTAMP_NTZ}


def _scale_within(own: DataType, kind: DecimalType) -> int | None:
    """The scale of a type all of whose values fit the decimal."""
    if isinstance(own, IntegralType):
        own = DecimalType(len(str(2 ** (own.bits - 1))))
    fits = isinstance(own, DecimalType) and 0 <= kind.scale - own.scale <= kind.precision - own.precision
    return own.scale if fits and isinstance(own, DecimalType) else None


def tables_of(stream: Stream, schema: StructType) -> Iterator[Any]:
    """Arrow tables of the size of a row group; at least one."""

    def record_batch(rows: Column) -> Any:
        arrays = [to_arrow(full(column), field.dataType) for column, field in zip(rows.children, schema, strict=True)]
        return pa.RecordBatch.from_arrays(arrays, schema.names)

    held, rows, size, is_first = [], 0, 0, True
    for batch in stream.batches():
        held.append(record_batch(batch))
        rows, size = rows + batch.length, size + held[-1].get_total_buffer_size()
        if rows >= _GROUP_ROWS or size >= _GROUP_BYTES:
            yield pa.Table.from_batches(held)
            held, rows, size, is_first = [], 0, 0, False
    if held or is_first:
        yield pa.Table.from_batches(held or [record_batch(of_values([], schema))])


class Sink(io.RawIOBase):
    """A file for Arrow to write, whose bytes are passed on."""

    def __init__(self) -> None:
        self._chunks: list[bytes] = []

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._chunks.append(bytes(data))
        return len(data)

    def taken(self) -> list[bytes]:
        chunks, self._chunks = self._chunks, []
        return chunks


def merged(first: Any, second: Any, name: str = "") -> Any:
    """For mergeSchema: fields are matched by name, and their types must agree."""
    if first == second or types.NULL in (first, second):
        return second if first == types.NULL else first
    if isinstance(first, StructType) and isinstance(second, StructType):
        fields = {field.name.lower(): field for field in first}
        for field in second:
            old = fields.get(field.name.lower(), field)
            kind = merged(old.dataType, field.dataType, field.name)
            fields[field.name.lower()] = StructField(old.name, kind, True, old.metadata)
        return StructType(list(fields.values()))
    if isinstance(first, ArrayType) and isinstance(second, ArrayType):
        return ArrayType(merged(first.elementType, second.elementType, name))
    if isinstance(first, MapType) and isinstance(second, MapType):
        return MapType(merged(first.keyType, second.keyType, name), merged(first.valueType, second.valueType, name))
    if isinstance(first, DecimalType) and isinstance(second, DecimalType) and first.scale == second.scale:
        return first if first.precision > second.precision else second
    raise AnalysisException(
        f"[CANNOT_MERGE_SCHEMAS] The column {name} is {first.simpleString()} in one file and "
        f"{second.simpleString()} in another. Give a schema, or read them apart."
    )
