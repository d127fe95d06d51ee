"""ORC, and Spark 2's Parquet, count old days in the Julian calendar. We don't, so we refuse what would shift."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from firesteel.columns import Column, StructColumn
from firesteel.errors import NotSupportedYet
from firesteel.sql.runtime.values import item_type, numbers, present
from firesteel.sql.types import DATE, TIMESTAMP, DataType, StructField, StructType, parts_of

# 1582-10-15 and, as old time zones differ too, 1900-01-01.
_EARLIEST: dict[DataType, int] = {DATE: -141_427, TIMESTAMP: -2_208_988_800_000_000}


def without_old_times(batches: Iterable[Column], fields: Sequence[StructField], where: str) -> Iterator[Column]:
    timed = [(at, field) for at, field in enumerate(fields) if _has_times(field.dataType)]
    for batch in batches:
        for at, field in timed:
            if _has_old_times(batch.children[at], field.dataType):
                raise NotSupportedYet(
                    f"The column {field.name} has a date before 1582-10-15 or a timestamp before 1900, which other "
                    f"programs count differently in {where}. Use strings, or Parquet from Spark 3 or later."
                )
        yield batch


def _has_times(kind: DataType) -> bool:
    return not _EARLIEST.keys().isdisjoint(parts_of(kind))


def _has_old_times(column: Column, kind: DataType) -> bool:
    if not _has_times(kind) or not (values := present(column, kind)[1]).length:
        return False
    if kind in _EARLIEST:
        return bool(numbers(values).min() < _EARLIEST[kind])
    if isinstance(values, StructColumn) and isinstance(kind, StructType):
        return any(map(_has_old_times, values.fields, [field.dataType for field in kind]))
    return _has_old_times(values.flatten()[0], item_type(kind))
