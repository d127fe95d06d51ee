"""The count, mean, variance and extremes of some numbers."""

from __future__ import annotations

import math
from collections.abc import Iterable
from copy import deepcopy
from typing import Any, Self


class StatCounter:
    """Values may be NumPy arrays too. Statistics of plain numbers are floats, where Spark gives some as NumPy's."""

    def __init__(self, values: Iterable[Any] | None = None) -> None:
        self.n = 0
        self.mu: Any = 0.0
        # The sum of the squared differences from the mean.
        self.m2: Any = 0.0
        self.minValue: Any = math.inf
        self.maxValue: Any = -math.inf
        for value in () if values is None else values:
            self.merge(value)

    def merge(self, value: Any) -> Self:
        delta = value - self.mu
        self.n += 1
        self.mu = self.mu + delta / self.n
        self.m2 = self.m2 + delta * (value - self.mu)
        self._widen(value, value)
        return self

    def mergeStats(self, other: StatCounter) -> Self:
        if not isinstance(other, StatCounter):
            raise TypeError(f"Can only merge a StatCounter, not a {type(other).__name__}")
        if not self.n:
            vars(self).update(vars(other))
        elif other.n:
            ours, theirs, total, delta = self.n, other.n, self.n + other.n, other.mu - self.mu
            # Correcting the mean of the far larger side loses the least.
            if ours > 10 * theirs:
                self.mu = self.mu + delta * theirs / total
            elif theirs > 10 * ours:
                self.mu = other.mu - delta * ours / total
            else:
                self.mu = (self.mu * ours + other.mu * theirs) / total
            self.n, self.m2 = total, self.m2 + (other.m2 + delta * delta * ours * theirs / total)
            self._widen(other.minValue, other.maxValue)
        return self

    def _widen(self, low: Any, high: Any) -> None:
        if isinstance(self.mu, float):
            low, high = float(low), float(high)
            self.minValue = low if low < self.minValue or low != low else self.minValue
            self.maxValue = high if high > self.maxValue or high != high else self.maxValue
        else:
            import numpy as np

            self.minValue, self.maxValue = np.minimum(self.minValue, low), np.maximum(self.maxValue, high)

    def copy(self) -> Self:
        return deepcopy(self)

    def count(self) -> int:
        return self.n

    def mean(self) -> Any:
        return self.mu

    def sum(self) -> Any:
        return self.n * self.mu

    def min(self) -> Any:
        return self.minValue

    def max(self) -> Any:
        return self.maxValue

    def variance(self) -> Any:
        return self.m2 / self.n if self.n else math.nan

    def sampleVariance(self) -> Any:
        return self.m2 / (self.n - 1) if self.n > 1 else math.nan

    def stdev(self) -> Any:
        return _root(self.variance())

    def sampleStdev(self) -> Any:
        return _root(self.sampleVariance())

    def asDict(self, sample: bool = False) -> dict[str, Any]:
        """As in Spark, `sample` selects the population's variance, and its absence the sample's."""
        variance = self.variance() if sample else self.sampleVariance()
        totals = {"count": self.n, "mean": self.mu, "sum": self.sum(), "min": self.minValue, "max": self.maxValue}
        return totals | {"stdev": _root(variance), "variance": variance}

    def __repr__(self) -> str:
        return f"(count: {self.n}, mean: {self.mu}, stdev: {self.stdev()}, max: {self.maxValue}, min: {self.minValue})"


def _root(value: Any) -> Any:
    return math.sqrt(value) if type(value) is float and value >= 0 else value**0.5
