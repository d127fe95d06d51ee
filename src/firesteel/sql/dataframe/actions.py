"""Bringing rows to the driver, or to an RDD."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from typing import Any

from firesteel.columns import Column as Batch
from firesteel.columns import ObjectColumn
from firesteel.plan.lineage import Lineage
from firesteel.plan.steps import MapBatches
from firesteel.rdd.rdd import RDD
from firesteel.records import Row
from firesteel.scheduler.outcome import collector_paused
from firesteel.sql.dataframe.base import DataFrameBase
from firesteel.sql.runtime.python import to_python
from firesteel.sql.runtime.values import of_values
from firesteel.sql.types import StructType

# What Python's objects take on the driver, beyond the bytes of their values.
_BYTES_A_ROW, _BYTES_A_VALUE = 240, 40


class Actions(DataFrameBase):
    @cached_property
    def rdd(self) -> RDD:
        return self._as_rdd(self._stored_rows())

    def _as_rdd(self, stored: Lineage) -> RDD:
        return RDD(self.sparkSession.sparkContext, stored.then(MapBatches(partial(_as_rows, self.schema), True)))

    def collect(self) -> list[Row]:
        # Dates and decimals are far cheaper to make here than to pickle.
        schema, rows = self.schema, []
        batches = self._batches(_BYTES_A_ROW + _BYTES_A_VALUE * len(schema))[::-1]
        with collector_paused():
            while batches:
                rows += to_python(batches.pop(), schema).to_list()
        return rows

    def _batches(self, growth: int = 0) -> list[Batch]:
        return batches_of(self._stored_rdd(), self.schema, growth)

    def take(self, num: int) -> list[Row]:
        return self._frame.limit(num).collect()

    def head(self, n: int | None = None) -> Any:
        return next(iter(self.take(1)), None) if n is None else self.take(n)

    def first(self) -> Row | None:
        return next(iter(self.take(1)), None)

    def tail(self, num: int) -> list[Row]:
        rows = self._stored_rows().then(MapBatches(partial(_last_batches, num)))
        return list(deque(self._as_rdd(rows).collect(), num))

    def count(self) -> int:
        count: int = self._frame.groupBy().count().collect()[0][0]
        return count

    def isEmpty(self) -> bool:
        return not self._frame.select().take(1)

    def toLocalIterator(self, prefetchPartitions: bool = False) -> Iterator[Row]:
        return self._as_rdd(self._stored_rows()).toLocalIterator(prefetchPartitions)

    def foreach(self, f: Callable[[Row], object]) -> None:
        self._as_rdd(self._stored_rows()).foreach(f)

    def foreachPartition(self, f: Callable[[Iterator[Row]], object]) -> None:
        self._as_rdd(self._stored_rows()).foreachPartition(f)

    def toJSON(self, use_unicode: bool = True) -> RDD:
        from firesteel.sql.functions.calling import call

        texts = self._frame.select(call("to_json", call("struct", "*")))._stored_rdd().keys()
        return texts if use_unicode else texts.map(str.encode)


def batches_of(rows: RDD, schema: StructType, growth: int = 0) -> list[Batch]:
    """At least one, of stored values. The caller will need `growth` more bytes for each row."""
    parcels = rows._then(MapBatches(partial(_collect, growth))).collect()
    return [parcel.batch for parcel in parcels] or [of_values([], schema)]


class _Parcel:
    """A batch as one record, so that it reaches the driver as columns. Its size counts against the result's limit."""

    def __init__(self, batch: Batch, growth: int) -> None:
        self.batch, self._growth = batch, growth

    def __sizeof__(self) -> int:
        return self.batch.nbytes + self._growth * self.batch.length


def _collect(growth: int, _index: int, batches: Iterable[Batch]) -> Iterator[Batch]:
    return (ObjectColumn([_Parcel(batch.compact(), growth)], opaque=True) for batch in batches)


def _as_rows(schema: StructType, _index: int, batches: Iterable[Batch]) -> Iterator[Batch]:
    return (to_python(batch, schema) for batch in batches)


def _last_batches(count: int, _index: int, batches: Iterable[Batch]) -> Iterable[Batch]:
    held: deque[Batch] = deque()
    rows = 0
    for batch in batches:
        held.append(batch.slice(max(0, batch.length - count), batch.length))
        rows += held[-1].length
        while held and rows - held[0].length >= count:
            rows -= held.popleft().length
    return held
