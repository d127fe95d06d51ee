"""Actions that answer by key or by value. A dict's keys are in the order in which they first appear."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import partial
from itertools import chain
from operator import itemgetter
from typing import TYPE_CHECKING, Any

from firesteel.compiler.steps import RowStep
from firesteel.plan.routes import Whole
from firesteel.plan.steps import Combine, MapBatches, Reducer, Step
from firesteel.rdd.actions import Actions
from firesteel.rdd.by_key import ByKey
from firesteel.rdd.reshaping import FIRSTS

if TYPE_CHECKING:
    from firesteel.columns import Column
    from firesteel.columns.column import Array
    from firesteel.rdd.reshaping import Batches

# Scanning this many records is quicker than importing what finds a key's partition.
_SCANNED_ROWS = 1 << 16
# A finer sketch than this would cost more than the exact count.
_MOST_REGISTERS = 1 << 16
_HASH_BITS = 30


class Tallies(Actions, ByKey):
    def collectAsMap(self) -> dict[Any, Any]:
        return dict(self.collect())

    def countByValue(self) -> dict[Any, int]:
        return defaultdict(int, self._gathered(MapBatches(_count_values), MapBatches(_add_counts)))

    def countByKey(self) -> dict[Any, int]:
        return self._then(FIRSTS).countByValue()

    def reduceByKeyLocally(self, func: Reducer) -> dict[Any, Any]:
        return dict(self._gathered(Combine(func), Combine(func)))

    def _gathered(self, within_partitions: Step, across_partitions: Step) -> list[Any]:
        lineage = self._lineage.then(within_partitions)
        if lineage.partitions > 1:
            lineage = lineage.shuffle(Whole(), 1).then(across_partitions)
        return self._derive(lineage).collect()

    def lookup(self, key: Any) -> list[Any]:
        partitions = None
        if self.partitioner and self._lineage.inputs[0].expected_rows > _SCANNED_ROWS:
            partitions = [self.partitioner(key)]
        steps = RowStep("filter", lambda pair: pair[0] == key), RowStep("map", itemgetter(1))
        return list(chain.from_iterable(self._run(*steps, partitions=partitions)))

    def countApproxDistinct(self, relativeSD: float = 0.05) -> int:
        """By HyperLogLog; exact if `relativeSD` is below 0.5%."""
        if relativeSD < 0.000017:
            raise ValueError(f"relativeSD must be at least 0.000017, not {relativeSD}")
        registers = max(16, 1 << math.ceil(max(0, 2 * math.log2(1.054 / relativeSD))))
        if registers > _MOST_REGISTERS:
            return self.distinct().count()
        sketches = self._run_in_any_partitions(MapBatches(partial(_sketch, registers), row_wise=True))
        return _estimate(Counter(map(max, zip(bytes(registers), *sketches, strict=True))), registers)


def _count_values(_index: int, batches: Batches) -> Batches:
    import numpy as np

    from firesteel.columns import ObjectColumn, typed

    def weighted(batch: Column) -> tuple[Column, Array | int]:
        if not isinstance(batch, ObjectColumn):
            return batch, 1
        # An object costs more as a key of a KeyTable than of a dict.
        counts = Counter(batch.values)
        return ObjectColumn(list(counts), opaque=True), np.array(list(counts.values()), np.int64)

    return _tally(map(weighted, map(typed, batches)))


def _add_counts(_index: int, batches: Batches) -> Batches:
    from firesteel.columns import NumberColumn, typed
    from firesteel.operators.keys import unpair

    def weighted(batch: Column) -> tuple[Column, Array]:
        keys, counts = unpair(typed(batch))
        assert isinstance(counts, NumberColumn)
        return keys, counts.values

    return _tally(map(weighted, batches))


def _tally(weighted_keys: Iterable[tuple[Column, Array | int]]) -> Batches:
    import numpy as np

    from firesteel.columns import INT, NumberColumn
    from firesteel.columns.stream import sliced
    from firesteel.operators.keys import KeyTable, paired

    table, counts = KeyTable(), np.zeros(0, np.int64)
    for keys, weights in weighted_keys:
        ids = table.add(keys)
        if table.count > len(counts):
            counts = np.concatenate([counts, np.zeros(table.count, np.int64)])
        np.add.at(counts, ids, weights)
    if table.count:
        yield from sliced(paired(table.keys(), NumberColumn(INT, counts[: table.count])))


def _sketch(registers: int, _index: int, batches: Batches) -> Batches:
    """For each register, the furthest place of the first one bit among its values' hashes."""
    import numpy as np

    from firesteel.columns import ObjectColumn, typed
    from firesteel.operators.keys import independent_buckets

    least = np.full(registers, 1 << _HASH_BITS, np.int32)
    for batch in filter(None, map(typed, batches)):
        np.minimum.at(least, *independent_buckets(batch, registers, 1 << _HASH_BITS))
    yield ObjectColumn([(_HASH_BITS + 1 - np.frexp(least)[1]).astype(np.uint8).tobytes()])


def _estimate(places: Counter[int], registers: int) -> int:
    """Ertl's estimator, whose term for the empty registers keeps it unbiased at small counts."""
    empty = places.pop(0, 0) / registers
    if empty == 1:
        return 0
    correction = empty + sum(empty ** (2**power) * 2 ** (power - 1) for power in range(1, 40))
    total = registers * correction + sum(count / 2**place for place, count in sorted(places.items()))
    return round(registers**2 / (2 * math.log(2) * total))
