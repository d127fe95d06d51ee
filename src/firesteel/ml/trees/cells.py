"""What a histogram holds for each bin: sums in fixed point, which are the same in whatever order they are added."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from firesteel._ext.histograms import MOST_COPIES
from firesteel.columns.column import Array


def _scale(total: float) -> float:
    """The greatest power of two by which a sum can be multiplied without overflow, however its rows are drawn."""
    return math.ldexp(1.0, min(62 - math.frexp(total * MOST_COPIES)[1], 1000))


class ClassCells(NamedTuple):
    """Each class's rows, and then its weight unless all weights are 1."""

    classes: int
    weight_scale: float | None

    @classmethod
    def sized_for(cls, classes: int, weight: float | None) -> ClassCells:
        return cls(classes, None if weight is None else _scale(weight))

    @property
    def span(self) -> int:
        return 1 if self.weight_scale is None else 2

    @property
    def width(self) -> int:
        return self.span * self.classes

    @property
    def weight_unit(self) -> float:
        return 1 / (self.weight_scale or 1)

    @property
    def gain_unit(self) -> float:
        return 1.0

    def amounts(self, labels: Array, weights: Array | None) -> tuple[Array, Array]:
        """What each row adds, and at which cell of a bin."""
        amounts = np.ones((len(labels), self.span), np.int64)
        if weights is not None:
            amounts[:, 1] = np.rint(weights / self.weight_unit)
        return amounts, labels.astype(np.int32) * self.span

    def rows(self, sums: Array) -> Array:
        return np.sum(sums[:, :: self.span], axis=1)

    def summarise(self, sums: Array) -> tuple[Array, Array]:
        """The values and weights of a `Forest`'s nodes."""
        weights = sums[:, self.span - 1 :: self.span] * self.weight_unit
        return weights, weights.sum(axis=1)

    def is_mixed(self, sums: Array) -> Array:
        return np.greater(np.count_nonzero(sums[:, self.span - 1 :: self.span], axis=1), 1)


class MomentCells(NamedTuple):
    """Rows, weight, the weighted sum of the target and that of its square."""

    weight_scale: float
    sum_scale: float
    square_scale: float

    @classmethod
    def sized_for(cls, weight: float, squares: float) -> MomentCells:
        # Cauchy and Schwarz bound the sum of magnitudes.
        return cls(_scale(weight), _scale(math.sqrt(weight) * math.sqrt(squares)), _scale(squares))

    @property
    def span(self) -> int:
        return 4

    @property
    def width(self) -> int:
        return 4

    @property
    def weight_unit(self) -> float:
        return 1 / self.weight_scale

    @property
    def gain_unit(self) -> float:
        return (self.weight_scale / self.sum_scale) ** 2

    def amounts(self, targets: Array, weights: Array | None) -> tuple[Array, Array]:
        amounts, weighted = np.empty((len(targets), 4), np.int64), targets if weights is None else weights * targets
        amounts[:, 0] = 1
        amounts[:, 1] = round(self.weight_scale) if weights is None else np.rint(weights * self.weight_scale)
        amounts[:, 2], amounts[:, 3] = np.rint(weighted * self.sum_scale), weighted * targets * self.square_scale
        return amounts, np.zeros(len(targets), np.int32)

    def rows(self, sums: Array) -> Array:
        return sums[:, 0]

    def summarise(self, sums: Array) -> tuple[Array, Array]:
        divisors = np.maximum(sums[:, 1], 1) / self.weight_scale
        means, squares = sums[:, 2] / self.sum_scale / divisors, sums[:, 3] / self.square_scale / divisors
        return np.column_stack([means, np.maximum(squares - means * means, 0)]), sums[:, 1] / self.weight_scale

    def is_mixed(self, sums: Array) -> Array:
        return np.not_equal(sums[:, 3], 0)


Cells = ClassCells | MomentCells
