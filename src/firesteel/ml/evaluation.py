"""Evaluators, which give one number for a DataFrame of predictions. Each has a table of its metrics."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from firesteel.ml.metrics.confusion import Confusion, log_loss
from firesteel.ml.metrics.curves import Curves
from firesteel.ml.metrics.errors import Errors
from firesteel.ml.metrics.lists import LabelSets, Rankings
from firesteel.ml.metrics.silhouette import silhouette
from firesteel.ml.param import ParamMap, Params, above, at_least, between, one_of, param
from firesteel.ml.param.shared import (
    HasFeaturesCol,
    HasLabelCol,
    HasPredictionCol,
    HasProbabilityCol,
    HasRawPredictionCol,
    HasWeightCol,
)
from firesteel.ml.util import Saved

if TYPE_CHECKING:
    from firesteel.sql import DataFrame

__all__ = [
    "BinaryClassificationEvaluator",
    "ClusteringEvaluator",
    "Evaluator",
    "MulticlassClassificationEvaluator",
    "MultilabelClassificationEvaluator",
    "RankingEvaluator",
    "RegressionEvaluator",
]

# From what was measured, and the evaluator's settings.
Metrics = dict[str, Callable[[Any, Any], float]]


def _attributes(names: str) -> Metrics:
    return dict.fromkeys(names.split(), lambda measured, settings: getattr(measured, settings.metricName))


_REGRESSION: Metrics = {
    "rmse": lambda errors, _: math.sqrt(errors.meanSquaredError),
    "mse": lambda errors, _: errors.meanSquaredError,
    "r2": lambda errors, settings: errors.r2(settings.throughOrigin),
    "mae": lambda errors, _: errors.meanAbsoluteError,
    "var": lambda errors, _: errors.explainedVariance,
}
_MULTICLASS: Metrics = {
    **_attributes("accuracy weightedPrecision weightedRecall weightedTruePositiveRate weightedFalsePositiveRate"),
    "f1": lambda confusion, _: confusion.weightedFMeasure(),
    "weightedFMeasure": lambda confusion, settings: confusion.weightedFMeasure(settings.beta),
    "truePositiveRateByLabel": lambda confusion, settings: confusion.recall(settings.metricLabel),
    "falsePositiveRateByLabel": lambda confusion, settings: confusion.falsePositiveRate(settings.metricLabel),
    "precisionByLabel": lambda confusion, settings: confusion.precision(settings.metricLabel),
    "recallByLabel": lambda confusion, settings: confusion.recall(settings.metricLabel),
    "fMeasureByLabel": lambda confusion, settings: confusion.fMeasure(settings.metricLabel, settings.beta),
    "hammingLoss": lambda confusion, _: 1 - confusion.accuracy,
}
_MULTILABEL: Metrics = {
    **_attributes("subsetAccuracy accuracy hammingLoss microPrecision microRecall microF1Measure"),
    "precision": lambda sets, _: sets.precision(),
    "recall": lambda sets, _: sets.recall(),
    "f1Measure": lambda sets, _: sets.f1Measure(),
    "precisionByLabel": lambda sets, settings: sets.precision(settings.metricLabel),
    "recallByLabel": lambda sets, settings: sets.recall(settings.metricLabel),
    "f1MeasureByLabel": lambda sets, settings: sets.f1Measure(settings.metricLabel),
}
_RANKING: Metrics = {
    **_attributes("meanAveragePrecision"),
    "meanAveragePrecisionAtK": lambda rankings, settings: rankings.meanAveragePrecisionAt(settings.k),
    "precisionAtK": lambda rankings, settings: rankings.precisionAt(settings.k),
    "ndcgAtK": lambda rankings, settings: rankings.ndcgAt(settings.k),
    "recallAtK": lambda rankings, settings: rankings.recallAt(settings.k),
}
_LOSSES = {"rmse", "mse", "mae", "weightedFalsePositiveRate", "falsePositiveRateByLabel", "logLoss", "hammingLoss"}


class Evaluator(Params):
    def evaluate(self, dataset: DataFrame, params: ParamMap | None = None) -> float:
        return (self.copy(params) if params else self)._evaluate(dataset)

    def _evaluate(self, dataset: DataFrame) -> float:
        raise NotImplementedError(f"{type(self).__name__} must implement _evaluate()")

    def isLargerBetter(self) -> bool:
        return True


class _OfMetric(Evaluator, Saved):
    def isLargerBetter(self) -> bool:
        return self._settings().metricName not in _LOSSES


class BinaryClassificationEvaluator(_OfMetric, HasLabelCol, HasRawPredictionCol, HasWeightCol):
    metricName = param(str, "areaUnderROC", "the metric", one_of("areaUnderROC", "areaUnderPR"))
    numBins = param(int, 1000, "about how many points the curve has, or 0 for one for each score", at_least(0))

    def _evaluate(self, dataset: DataFrame) -> float:
        settings = self._settings()
        curves = Curves(dataset, settings.rawPredictionCol, settings.labelCol, settings.weightCol, settings.numBins)
        return float(getattr(curves, settings.metricName))


class RegressionEvaluator(_OfMetric, HasLabelCol, HasPredictionCol, HasWeightCol):
    metricName = param(str, "rmse", "the metric", one_of(*_REGRESSION))
    throughOrigin = param(bool, False, "whether r2 compares with predicting 0, and not the mean")

    def _evaluate(self, dataset: DataFrame) -> float:
        settings = self._settings()
        errors = Errors.of(dataset, settings.predictionCol, settings.labelCol, settings.weightCol)
        return _REGRESSION[settings.metricName](errors, settings)


class MulticlassClassificationEvaluator(_OfMetric, HasLabelCol, HasPredictionCol, HasProbabilityCol, HasWeightCol):
    metricName = param(str, "f1", "the metric", one_of(*_MULTICLASS, "logLoss"))
    metricLabel = param(float, 0.0, "the class that a metric by label is of", at_least(0))
    beta = param(float, 1.0, "how much more recall counts than precision in an F-measure", above(0))
    eps = param(float, 1e-15, "how near to 0 or 1 a probability may be in logLoss", between(0, 0.5))

    def _evaluate(self, dataset: DataFrame) -> float:
        settings = self._settings()
        if settings.metricName == "logLoss":
            return log_loss(dataset, settings.probabilityCol, settings.labelCol, settings.weightCol, settings.eps)
        confusion = Confusion(dataset, settings.predictionCol, settings.labelCol, settings.weightCol)
        return _MULTICLASS[settings.metricName](confusion, settings)


class ClusteringEvaluator(_OfMetric, HasFeaturesCol, HasPredictionCol, HasWeightCol):
    metricName = param(str, "silhouette", "the metric", one_of("silhouette"))
    distanceMeasure = param(str, "squaredEuclidean", "the distance", one_of("squaredEuclidean", "cosine"))

    def _evaluate(self, dataset: DataFrame) -> float:
        settings = self._settings()
        is_cosine = settings.distanceMeasure == "cosine"
        return silhouette(dataset, settings.featuresCol, settings.predictionCol, settings.weightCol, is_cosine)


class MultilabelClassificationEvaluator(_OfMetric, HasLabelCol, HasPredictionCol):
    metricName = param(str, "f1Measure", "the metric", one_of(*_MULTILABEL))
    metricLabel = param(float, 0.0, "the class that a metric by label is of", at_least(0))

    def _evaluate(self, dataset: DataFrame) -> float:
        settings = self._settings()
        return _MULTILABEL[settings.metricName](LabelSets(dataset, settings.predictionCol, settings.labelCol), settings)


class RankingEvaluator(_OfMetric, HasLabelCol, HasPredictionCol):
    metricName = param(str, "meanAveragePrecision", "the metric", one_of(*_RANKING))
    k = param(int, 10, "how many predictions count in a metric at K", at_least(1))

    def _evaluate(self, dataset: DataFrame) -> float:
        settings = self._settings()
        return _RANKING[settings.metricName](Rankings(dataset, settings.predictionCol, settings.labelCol), settings)
