"""What follows from the weight of each pair of label and prediction."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from firesteel.columns.column import Array
from firesteel.errors import IllegalArgumentException
from firesteel.ml.kernels import vector_column
from firesteel.ml.metrics import inputs
from firesteel.ml.metrics.inputs import ratio
from firesteel.ml.training import checked, classes, columns_of

if TYPE_CHECKING:
    from firesteel.sql import DataFrame

Cells = dict[tuple[float, float], float]


class Confusion:
    """Its methods have the names of mllib's `MulticlassMetrics`."""

    def __init__(self, dataset: DataFrame, prediction: str, label: str, weight: str | None) -> None:
        columns = inputs.numbers(dataset, label), inputs.numbers(dataset, prediction), inputs.weights(dataset, weight)
        self._cells: Cells = inputs.of_some_rows(columns_of(dataset, *columns).reduce(_cells, _merged))
        self._actual: Any = Counter()
        self._predicted: Any = Counter()
        for (actual, predicted), cell in self._cells.items():
            self._actual[actual] += cell
            self._predicted[predicted] += cell
        self.labels: list[float] = sorted(self._actual)
        self._total: float = sum(self._actual.values())

    def _hits(self, label: float) -> float:
        if label not in self._actual:
            raise IllegalArgumentException(f"No row has the label {label}")
        return self._cells.get((label, label), 0.0)

    def _weighted(self, metric: Callable[[float], float]) -> float:
        return ratio(sum(metric(label) * self._actual[label] for label in self.labels), self._total)

    def precision(self, label: float) -> float:
        return ratio(self._hits(label), self._predicted[label])

    def recall(self, label: float) -> float:
        return ratio(self._hits(label), self._actual[label])

    def falsePositiveRate(self, label: float) -> float:
        return ratio(self._predicted[label] - self._hits(label), self._total - self._actual[label])

    def fMeasure(self, label: float, beta: float | None = None) -> float:
        square = 1.0 if beta is None else beta**2
        return ratio((1 + square) * self._hits(label), square * self._actual[label] + self._predicted[label])

    def weightedFMeasure(self, beta: float | None = None) -> float:
        return self._weighted(lambda label: self.fMeasure(label, beta))

    truePositiveRate = recall
    accuracy = weightedRecall = weightedTruePositiveRate = property(lambda self: self._weighted(self.recall))
    weightedPrecision = property(lambda self: self._weighted(self.precision))
    weightedFalsePositiveRate = property(lambda self: self._weighted(self.falsePositiveRate))


def _cells(block: list[Array]) -> Cells:
    (labels, rows), (predictions, columns) = (np.unique(each, return_inverse=True) for each in block[:2])
    cells, places = np.unique(rows * len(predictions) + columns, return_inverse=True)
    pairs = zip(labels[cells // len(predictions)].tolist(), predictions[cells % len(predictions)].tolist(), strict=True)
    return dict(zip(pairs, np.bincount(places, block[2]).tolist(), strict=True))


def _merged(left: Cells, right: Cells) -> Cells:
    return left | {pair: left.get(pair, 0.0) + weight for pair, weight in right.items()}


def log_loss(dataset: DataFrame, probability: str, label: str, weight: str | None, eps: float) -> float:
    def losses(block: list[Array]) -> tuple[float, float]:
        chances, labels, weights = block
        right = chances[np.arange(len(labels)), checked(labels, classes(chances.shape[1]), label).astype(np.intp)]
        return -np.log(np.clip(right, eps, 1 - eps)) @ weights, weights.sum()

    columns = vector_column(dataset, probability), inputs.numbers(dataset, label), inputs.weights(dataset, weight)
    return ratio(*inputs.of_some_rows(columns_of(dataset, *columns).sum(losses)))
