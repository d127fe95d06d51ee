"""RDDs of the driver's own data."""

from __future__ import annotations

import builtins
import pickle
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any

import cloudpickle

from firesteel.plan.nodes import Given, Scan, moved
from firesteel.plan.ranges import RangeSource
from firesteel.rdd.base import positive
from firesteel.rdd.context_base import ContextBase
from firesteel.rdd.rdd import RDD

_SPARK_LOT_ROWS = 1024
_LOT_BYTES = 1 << 20
# More than this is sent once and kept on the ranks, instead of with every stage.
RESENT_BYTES = 1 << 18


class Creating(ContextBase):
    def parallelize(self, c: Iterable[Any], numSlices: int | None = None) -> RDD:
        partitions = self.defaultParallelism if numSlices is None else positive(int(numSlices), "numSlices")
        if isinstance(c, builtins.range):
            return self._rdd(Scan(RangeSource(c, partitions)))
        records = c if isinstance(c, list) else list(c)
        slices = [_pickled_lots(records, start, stop) for start, stop in bounds_of_slices(len(records), partitions)]
        node = Given(slices, len(records))
        return self._rdd(moved(node) if sum(len(lot) for lots in slices for lot in lots) > RESENT_BYTES else node)

    def range(self, start: int, end: int | None = None, step: int = 1, numSlices: int | None = None) -> RDD:
        return self.parallelize(
            builtins.range(0, start, step) if end is None else builtins.range(start, end, step), numSlices
        )

    def emptyRDD(self) -> RDD:
        return self._rdd(Given([], 0))

    def union(self, rdds: Sequence[RDD]) -> RDD:
        return rdds[0]._union(rdds[1:]) if rdds else self.emptyRDD()


def bounds_of_slices(records: int, partitions: int) -> Iterable[tuple[int, int]]:
    """Spark deals out lots of records, not single ones, and the partitions' sizes show it."""
    lot = max(1, min(records // partitions, _SPARK_LOT_ROWS))
    lots = -(-records // lot)
    return pairwise(min(records, index * lots // partitions * lot) for index in range(partitions + 1))


def _pickled(records: list[Any]) -> bytes:
    """cloudpickle looks at every object in Python, and is needed only for classes and functions that go by value."""
    with suppress(pickle.PicklingError, AttributeError, TypeError, RecursionError):
        plain = pickle.dumps(records, pickle.HIGHEST_PROTOCOL)
        if not any(name.encode() in plain for name in ["__main__", *cloudpickle.list_registry_pickle_by_value()]):
            return plain
    by_value: bytes = cloudpickle.dumps(records)
    return by_value


def _pickled_lots(records: list[Any], start: int, stop: int) -> list[bytes]:
    lots, rows = [], 64
    while start < stop:
        lots.append(_pickled(records[start : min(stop, start + rows)]))
        start, rows = start + rows, max(1, min(rows * _LOT_BYTES // len(lots[-1]), 1 << 15))
    return lots
