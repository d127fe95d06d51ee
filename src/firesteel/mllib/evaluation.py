"""Metrics of an RDD of tuples: a prediction, a label, and perhaps a weight."""

from __future__ import annotations

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from firesteel.ml.linalg import VECTOR, DenseVector
from firesteel.ml.metrics.confusion import Confusion, log_loss
from firesteel.ml.metrics.curves import Curves
from firesteel.ml.metrics.errors import Errors
from firesteel.ml.metrics.lists import LabelSets, Rankings
from firesteel.mllib.common import frame_of
from firesteel.mllib.linalg import DenseMatrix
from firesteel.rdd.rdd import RDD
from firesteel.sql import DataFrame
from firesteel.sql.types import DOUBLE, StructType

__all__ = [
    "BinaryClassificationMetrics",
    "MulticlassMetrics",
    "MultilabelMetrics",
    "RankingMetrics",
    "RegressionMetrics",
]

_COLUMNS = "prediction", "label", "weight"


def _numbers(rows: RDD) -> DataFrame:
    triples = rows.map(lambda row: (float(row[0]), float(row[1]), float(row[2]) if len(row) > 2 else 1.0))
    return frame_of(triples, "prediction double, label double, weight double")


def _lists(rows: RDD) -> DataFrame:
    """The items may be of any class, so each row's are numbered."""

    def numbered(predicted: Iterable[Any], relevant: Iterable[Any]) -> tuple[list[int], ...]:
        ids: dict[Any, int] = {}
        return tuple([ids.setdefault(item, len(ids)) for item in items] for items in (predicted, relevant))

    return frame_of(rows.map(lambda row: numbered(*row)), "prediction array<long>, label array<long>")


class BinaryClassificationMetrics(Curves):
    def __init__(self, scoreAndLabels: RDD) -> None:
        super().__init__(_numbers(scoreAndLabels), *_COLUMNS, bins=0)

    def unpersist(self) -> None:
        self._blocks.release()


class RegressionMetrics:
    def __init__(self, predictionAndObservations: RDD) -> None:
        errors = Errors.of(_numbers(predictionAndObservations), *_COLUMNS)
        self.explainedVariance, self.r2 = errors.explainedVariance, errors.r2()
        self.meanAbsoluteError, self.meanSquaredError = errors.meanAbsoluteError, errors.meanSquaredError
        self.rootMeanSquaredError = math.sqrt(errors.meanSquaredError)


class MulticlassMetrics(Confusion):
    def __init__(self, predictionAndLabels: RDD) -> None:
        super().__init__(_numbers(predictionAndLabels), *_COLUMNS)
        self._rows = predictionAndLabels

    def confusionMatrix(self) -> DenseMatrix:
        cells = [self._cells.get((actual, predicted), 0.0) for predicted in self.labels for actual in self.labels]
        return DenseMatrix(len(self.labels), len(self.labels), np.array(cells))

    def logLoss(self, eps: float = 1e-15) -> float:
        """Each tuple needs a fourth item, the probabilities."""
        rows = self._rows.map(lambda row: (DenseVector(row[3]), float(row[1]), float(row[2])))
        schema = StructType().add("prediction", VECTOR).add("label", DOUBLE).add("weight", DOUBLE)
        return log_loss(frame_of(rows, schema), *_COLUMNS, eps)


class RankingMetrics(Rankings):
    def __init__(self, predictionAndLabels: RDD) -> None:
        super().__init__(_lists(predictionAndLabels), "prediction", "label")


class MultilabelMetrics(LabelSets):
    def __init__(self, predictionAndLabels: RDD) -> None:
        rows = predictionAndLabels.map(lambda row: (list(map(float, row[0])), list(map(float, row[1]))))
        super().__init__(frame_of(rows, "prediction array<double>, label array<double>"), "prediction", "label")
