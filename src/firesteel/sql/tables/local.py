"""Tables of the driver's own data."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import partial, reduce
from typing import Any

from firesteel.columns import Column, StructColumn
from firesteel.plan.lineage import Lineage
from firesteel.plan.steps import MapBatches
from firesteel.rdd.context import SparkContext
from firesteel.sql.runtime.python import storer_for
from firesteel.sql.runtime.values import of_values
from firesteel.sql.tables.inference import merged, schema_of_record
from firesteel.sql.tables.table import Records, Table
from firesteel.sql.types import LONG, DataType, StructField, StructType


def of_stored_rows(context: SparkContext, rows: list[tuple[Any, ...]], schema: StructType) -> Table:
    partitions = 1 if len(rows) < 10_000 else None
    lineage = context.parallelize(rows, partitions)._lineage.then(MapBatches(partial(_as_columns, schema), True))
    return Records(schema, lineage, "LocalTable")


def _as_columns(schema: StructType, _index: int, batches: Iterable[Column]) -> Iterator[Column]:
    return (of_values(batch.to_list(), schema) for batch in batches)


def of_python_rows(context: SparkContext, data: Iterable[Any], schema: DataType | Sequence[str] | None) -> Table:
    rows = list(data)
    if not isinstance(schema, DataType):
        inferred = reduce(merged, map(schema_of_record, rows))
        rows = list(map(storer_for(inferred), rows))
        names = [*(schema or ()), *inferred.names[len(schema or ()) :]]
        return of_stored_rows(
            context, rows, StructType([StructField(n, f.dataType) for n, f in zip(names, inferred, strict=True)])
        )
    if not isinstance(schema, StructType):
        rows, schema = [(value,) for value in rows], StructType([StructField("value", schema)])
    return of_stored_rows(context, list(map(storer_for(schema), rows)), schema)


def of_range(context: SparkContext, numbers: range, partitions: int | None) -> Table:
    lineage: Lineage = context.parallelize(numbers, partitions)._lineage.then(MapBatches(_as_rows, True))
    return Records(StructType([StructField("id", LONG, False)]), lineage, f"Range {numbers.start}, {numbers.stop}")


def _as_rows(_index: int, batches: Iterable[Column]) -> Iterator[Column]:
    return (StructColumn([batch], batch.length) for batch in batches)
