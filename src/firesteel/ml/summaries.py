"""What a model's `summary` and `evaluate` give. Nothing is computed until it is asked for."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from firesteel.columns.column import Array
from firesteel.ml.metrics.confusion import Confusion
from firesteel.ml.metrics.curves import Curves
from firesteel.ml.predictors import PredictionModel

if TYPE_CHECKING:
    from firesteel.sql import DataFrame

_BINS = 1000


class Summary:
    def __init__(self, model: PredictionModel, dataset: DataFrame) -> None:
        self._model, self._dataset = model._for_ranks(), dataset
        for name in filter(model.hasParam, ("predictionCol", "probabilityCol", "rawPredictionCol")):
            if not model.getOrDefault(name):
                self._model._set(**{name: f"{name}_{model.uid}"})
        self._settings = settings = self._model._settings()
        self.featuresCol, self.labelCol = settings.featuresCol, settings.labelCol
        self.predictionCol, self.weightCol = settings.predictionCol, getattr(settings, "weightCol", None)

    def _of_training(self, history: list[float]) -> Self:
        self.objectiveHistory, self.totalIterations = history, len(history) - 1
        return self

    @cached_property
    def predictions(self) -> DataFrame:
        return self._model.transform(self._dataset)


class ClassificationSummary(Summary):
    @cached_property
    def _confusion(self) -> Confusion:
        return Confusion(self.predictions, self.predictionCol, self.labelCol, self.weightCol)

    probabilityCol = property(lambda self: self._settings.probabilityCol)
    labels = property(lambda self: self._confusion.labels)
    precisionByLabel = property(lambda self: list(map(self._confusion.precision, self.labels)))
    recallByLabel = truePositiveRateByLabel = property(lambda self: list(map(self._confusion.recall, self.labels)))
    falsePositiveRateByLabel = property(lambda self: list(map(self._confusion.falsePositiveRate, self.labels)))
    accuracy = weightedRecall = weightedTruePositiveRate = property(lambda self: self._confusion.accuracy)
    weightedPrecision = property(lambda self: self._confusion.weightedPrecision)
    weightedFalsePositiveRate = property(lambda self: self._confusion.weightedFalsePositiveRate)

    def fMeasureByLabel(self, beta: float = 1.0) -> list[float]:
        return [self._confusion.fMeasure(label, beta) for label in self.labels]

    def weightedFMeasure(self, beta: float = 1.0) -> float:
        return self._confusion.weightedFMeasure(beta)


class BinaryClassificationSummary(ClassificationSummary):
    @cached_property
    def _curves(self) -> Curves:
        return Curves(self.predictions, self.scoreCol, self.labelCol, self.weightCol, _BINS)

    def _table(self, names: str, *columns: Array) -> DataFrame:
        schema = ", ".join(f"`{name}` double" for name in names.split())
        return self._dataset.sparkSession.createDataFrame(np.column_stack(columns).tolist(), schema)

    def _by_threshold(self, name: str, values: Array) -> DataFrame:
        return self._table(f"threshold {name}", self._curves.points.thresholds, values)

    scoreCol = property(lambda self: getattr(self._settings, "probabilityCol", self._settings.rawPredictionCol))
    areaUnderROC = property(lambda self: self._curves.areaUnderROC)
    roc = property(lambda self: self._table("FPR TPR", *self._curves.roc()))
    pr = property(lambda self: self._table("recall precision", *self._curves.pr()))
    precisionByThreshold = property(lambda self: self._by_threshold("precision", self._curves.points.precision))
    recallByThreshold = property(lambda self: self._by_threshold("recall", self._curves.recall))

    @property
    def fMeasureByThreshold(self) -> DataFrame:
        precision, recall = self._curves.points.precision, self._curves.recall
        return self._by_threshold("F-Measure", 2 * (precision * recall / np.where(recall, precision + recall, 1)))
