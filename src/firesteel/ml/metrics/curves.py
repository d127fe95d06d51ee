"""The ROC and precision-recall curves of scores for two classes. The ranks group and sort the scores."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from firesteel.columns.column import Array
from firesteel.ml.kernels import computed, input_column
from firesteel.ml.linalg import VectorUDT
from firesteel.ml.linalg.columns import densified
from firesteel.ml.metrics import inputs
from firesteel.ml.param import Rule
from firesteel.ml.training import checked, columns_of
from firesteel.sql import functions
from firesteel.sql.dataframe.base import known
from firesteel.sql.types import DOUBLE, NumericType

if TYPE_CHECKING:
    from firesteel.sql import DataFrame

_ORDERED = Rule("numbers", lambda values: ~np.isnan(values))


class Points(NamedTuple):
    """For each threshold, from the highest down, the weights of the positives and negatives that reach it."""

    thresholds: Array
    positives: Array
    negatives: Array

    @property
    def precision(self) -> Array:
        reached = self.positives + self.negatives
        result: Array = np.divide(self.positives, reached, out=np.ones(len(reached)), where=reached > 0)
        return result


class Curves:
    """With `bins`, neighbouring scores are joined so that about that many points are left."""

    def __init__(self, dataset: DataFrame, score: str, label: str, weight: str | None, bins: int) -> None:
        scores = input_column(dataset, score, VectorUDT | NumericType, "vectors or numbers")
        if isinstance(scores.type, VectorUDT):
            scores = computed("score", lambda rows: checked(densified(rows)[:, 1], _ORDERED, score), [scores], DOUBLE)
        else:
            scores = inputs.numbers(dataset, score, _ORDERED)
        is_positive, weights = known(inputs.numbers(dataset, label)) > 0.5, known(inputs.weights(dataset, weight))
        sums = [functions.sum(weights * side.cast("double")) for side in (is_positive, ~is_positive)]
        ordered = dataset.groupBy(known(scores).alias("score")).agg(*sums).orderBy(functions.desc("score"))
        self._blocks = columns_of(ordered, *ordered._plan.output).cache()
        blocks = np.array(inputs.of_some_rows(self._blocks.collect(_extent)))
        # By a block's first score, the number of scores and the weights that come before it.
        running = np.vstack([np.zeros(3), blocks[:, 1:].cumsum(axis=0)])
        self._before = dict(zip(blocks[:, 0].tolist(), running.tolist(), strict=False))
        self._count, self._positives, self._negatives = running[-1].tolist()
        self._stride = max(1, int(self._count) // bins) if bins else 1

    @cached_property
    def points(self) -> Points:
        parts = self._blocks.collect(_thinned, self._before, self._stride, self._count)
        return Points(*map(np.concatenate, zip(*parts, strict=True)))

    @property
    def recall(self) -> Array:
        return self.points.positives / (self._positives or 1)

    def roc(self) -> tuple[Array, Array]:
        return np.r_[0, self.points.negatives / (self._negatives or 1), 1], np.r_[0, self.recall, 1]

    def pr(self) -> tuple[Array, Array]:
        return np.r_[0, self.recall], np.r_[self.points.precision[0], self.points.precision]

    @property
    def areaUnderROC(self) -> float:
        if not (self._positives and self._negatives):
            return float(self._positives > 0)
        return self._area(_under_roc) / self._positives / self._negatives

    @property
    def areaUnderPR(self) -> float:
        return inputs.ratio(self._area(_under_pr), self._positives)

    def _area(self, under: Callable[[Points], Any]) -> float:
        if self._stride > 1:
            return float(under(Points(*[np.append(0, each) for each in self.points])))
        before = self._before
        return float(self._blocks.sum(lambda block: under(_points(block, before))))


def _extent(block: list[Array]) -> tuple[float, ...]:
    return block[0][0], len(block[0]), block[1].sum(), block[2].sum()


def _points(block: list[Array], before: dict[float, list[float]]) -> Points:
    """The first is the point before the block."""
    _, positives, negatives = before[block[0][0]]
    return Points(
        np.append(0, block[0]), np.append(positives, block[1]).cumsum(), np.append(negatives, block[2]).cumsum()
    )


def _thinned(block: list[Array], before: dict[float, list[float]], stride: int, count: int) -> list[Array]:
    ranks = before[block[0][0]][0] + np.arange(1, len(block[0]) + 1)
    return [each[1:][(ranks % stride == 0) | (ranks == count)] for each in _points(block, before)]


def _under_roc(points: Points) -> Any:
    return np.trapezoid(points.positives, points.negatives)


def _under_pr(points: Points) -> Any:
    precision = points.precision
    # The curve starts level.
    if not points.positives[0] + points.negatives[0]:
        precision[0] = precision[1]
    return np.trapezoid(precision, points.positives)
