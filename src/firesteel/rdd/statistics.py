"""Actions that summarise numbers."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Self

from firesteel.compiler.steps import RowStep
from firesteel.plan.steps import MapBatches
from firesteel.rdd.actions import Actions
from firesteel.rdd.histogram import histogram
from firesteel.rdd.statcounter import StatCounter

if TYPE_CHECKING:
    from firesteel.rdd.reshaping import Batches


class BoundedFloat(float):
    """An estimate with its bounds. Firesteel's estimates are exact."""

    confidence: float
    low: float
    high: float

    def __new__(cls, mean: float, confidence: float, low: float, high: float) -> Self:
        self = super().__new__(cls, mean)
        self.confidence, self.low, self.high = confidence, low, high
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return BoundedFloat, (float(self), self.confidence, self.low, self.high)


class Statistics(Actions):
    def max(self, key: Callable[[Any], Any] | None = None) -> Any:
        return self.reduce(max) if key is None else self._then(RowStep("keyBy", key)).reduce(_greater)[1]

    def min(self, key: Callable[[Any], Any] | None = None) -> Any:
        return self.reduce(min) if key is None else self._then(RowStep("keyBy", key)).reduce(_lesser)[1]

    def stats(self) -> StatCounter:
        counters = [counter for (counter,) in self._run(MapBatches(_stats))]
        return functools.reduce(StatCounter.mergeStats, counters, StatCounter())

    def mean(self) -> Any:
        return self.stats().mean()

    def variance(self) -> Any:
        return self.stats().variance()

    def sampleVariance(self) -> Any:
        return self.stats().sampleVariance()

    def stdev(self) -> Any:
        return self.stats().stdev()

    def sampleStdev(self) -> Any:
        return self.stats().sampleStdev()

    def histogram(self, buckets: int | Sequence[Any]) -> tuple[Sequence[Any], list[int]]:
        return histogram(self, buckets)

    def countApprox(self, timeout: int, confidence: float = 0.95) -> int:
        """Waits for the exact answer, as `sumApprox` and `meanApprox` do."""
        return self.count()

    def sumApprox(self, timeout: int, confidence: float = 0.95) -> BoundedFloat:
        return _exactly(self.sum())

    def meanApprox(self, timeout: int, confidence: float = 0.95) -> BoundedFloat:
        stats = self._then(RowStep("map", float)).stats()
        return _exactly(stats.mean() if stats.count() else math.nan)


def _exactly(value: Any) -> BoundedFloat:
    return BoundedFloat(float(value), 1.0, float(value), float(value))


def _greater(best: tuple[Any, Any], pair: tuple[Any, Any]) -> tuple[Any, Any]:
    return pair if pair[0] > best[0] else best


def _lesser(best: tuple[Any, Any], pair: tuple[Any, Any]) -> tuple[Any, Any]:
    return pair if pair[0] < best[0] else best


def _stats(_index: int, batches: Batches) -> Batches:
    from firesteel._ext import moments
    from firesteel.columns import NumberColumn, ObjectColumn, typed

    stats = StatCounter()
    for batch in map(typed, batches):
        if isinstance(batch, NumberColumn) and isinstance(stats.mu, float):
            values = batch.values.astype(float, copy=False)
            state = moments.add(values, stats.n, stats.mu, stats.m2, stats.minValue, stats.maxValue)
            stats.n, stats.mu, stats.m2, stats.minValue, stats.maxValue = state
        else:
            for value in batch.to_list():
                stats.merge(value)
    yield ObjectColumn([stats], opaque=True)
