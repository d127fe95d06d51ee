"""Tables of the driver's own data."""

from __future__ import annotations

import pickle
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from firesteel.columns import Column, StructColumn
from firesteel.columns.stream import sliced
from firesteel.plan.lineage import Lineage
from firesteel.plan.nodes import Given, moved
from firesteel.plan.steps import MapBatches
from firesteel.rdd.context import SparkContext
from firesteel.rdd.creating import RESENT_BYTES, bounds_of_slices
from firesteel.sql.runtime.values import of_values
from firesteel.sql.tables.table import Range, Records, Table
from firesteel.sql.types import LONG, StructField, StructType


class Local(Records):
    """Records that came from the driver."""

    @property
    def is_small(self) -> bool:
        return isinstance(self._lineage.inputs[0], Given)


def of_column(context: SparkContext, records: Column, schema: StructType, partitions: int | None = None) -> Table:
    """`records` are tuples of stored values. They are sliced as Spark would, so a seed picks the same sample."""
    parts = [
        records.slice(*each) for each in bounds_of_slices(records.length, partitions or context.defaultParallelism)
    ]
    return Local(schema, lineage_of(parts), "LocalTable", records.length)


def of_stored_rows(context: SparkContext, rows: list[tuple[Any, ...]], schema: StructType) -> Table:
    return of_column(context, of_values(rows, schema), schema, 1)


def lineage_of(partitions: Sequence[Column]) -> Lineage:
    """The ranks are sent columns, not rows."""
    lots = [[pickle.dumps([batch.compact()], protocol=5) for batch in sliced(part)] for part in partitions]
    lineage = Lineage([Given(lots, sum(map(len, partitions)))], (MapBatches(_unwrap, row_wise=True),))
    is_large = sum(len(lot) for own in lots for lot in own) > RESENT_BYTES
    return Lineage([moved(lineage.close())]) if is_large else lineage


def _unwrap(_index: int, lots: Iterable[Column]) -> Iterator[Column]:
    return (batch for lot in lots for batch in lot.to_list())


def of_range(context: SparkContext, numbers: range, partitions: int | None) -> Table:
    return _Numbers(context, numbers, partitions)


class _Numbers(Records):
    def __init__(self, context: SparkContext, numbers: range, partitions: int | None) -> None:
        lineage = context.parallelize(numbers, partitions)._lineage.then(MapBatches(as_tuples, row_wise=True))
        schema = StructType([StructField("id", LONG, False)])
        super().__init__(schema, lineage, f"Range {numbers.start}, {numbers.stop}, {numbers.step}", len(numbers))
        self.numbers = numbers

    def range_of(self, field: int) -> Range | None:
        return Range(*sorted([self.numbers[0], self.numbers[-1]])) if self.numbers else None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Numbers) and self.numbers == other.numbers

    def __hash__(self) -> int:
        return hash(self.numbers)


def as_tuples(_index: int, batches: Iterable[Column]) -> Iterator[Column]:
    return (StructColumn([batch], batch.length) for batch in batches)
