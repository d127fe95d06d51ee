"""The bases of supervised learners. A model gives its scores for a matrix of features, and the rest follows."""

from __future__ import annotations

import copy
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from firesteel.columns.column import Array
from firesteel.errors import IllegalArgumentException
from firesteel.ml.attributes import Feature, vector_metadata
from firesteel.ml.base import Estimator, Fitted, Model
from firesteel.ml.kernels import computed, name_of, vector_column, with_columns
from firesteel.ml.linalg import VECTOR, DenseVector
from firesteel.ml.linalg.columns import Rows, stored_values
from firesteel.ml.linalg.vectors import as_vector
from firesteel.ml.param import Rule
from firesteel.ml.param.shared import (
    HasFeaturesCol,
    HasLabelCol,
    HasPredictionCol,
    HasProbabilityCol,
    HasRawPredictionCol,
    HasThresholds,
)
from firesteel.ml.training import FINITE, TrainingSet, checked
from firesteel.sql.logical.expressions import Expr
from firesteel.sql.types import DOUBLE, DataType

if TYPE_CHECKING:
    from firesteel.sql import DataFrame


class Predictor(Estimator[Fitted], HasFeaturesCol, HasLabelCol, HasPredictionCol):
    def _training_set(self, dataset: DataFrame, labels: Rule = FINITE, features: Rule = FINITE) -> TrainingSet:
        settings = self._settings()
        weights = getattr(settings, "weightCol", None)
        return TrainingSet(dataset, settings.featuresCol, settings.labelCol, weights, labels=labels, features=features)


class PredictionModel(Model, HasFeaturesCol, HasLabelCol, HasPredictionCol):
    """A subclass has `numFeatures` and `_predict`."""

    @property
    def _feature_rule(self) -> Rule | None:
        """What features must be; None if anything will do."""
        return FINITE

    if TYPE_CHECKING:

        @property
        def numFeatures(self) -> int: ...

    def _predict(self, rows: Rows) -> Array:
        raise NotImplementedError

    def predict(self, value: Any) -> float:
        return float(self._predict(self._one_row(value))[0])

    def _one_row(self, value: Any) -> Rows:
        if len(vector := as_vector(value)) != self.numFeatures:
            raise IllegalArgumentException(f"The model takes vectors of size {self.numFeatures}, not {len(vector)}")
        return vector._row()

    def _for_ranks(self) -> Self:
        """A copy that later changes don't reach, without the summary and its DataFrames."""
        model = copy.copy(self)
        vars(model).pop("_summary", None)
        model._paramMap = dict(self._paramMap)
        return model

    def _of_features(self, dataset: DataFrame, function: Callable[[Rows], Any], result: DataType) -> Expr:
        """`function` is a method of `_for_ranks()`."""
        features = vector_column(dataset, self.getOrDefault("featuresCol"))
        guarded = partial(_if_allowed, function, self._feature_rule, name_of(features))
        return computed(type(self).__name__, guarded, [features], result, width=self.numFeatures)

    def _transform(self, dataset: DataFrame) -> DataFrame:
        predictions = self._of_features(dataset, self._for_ranks()._predict, DOUBLE)
        return with_columns(dataset, {self.getOrDefault("predictionCol"): predictions})


def _if_allowed(function: Callable[[Rows], Any], rule: Rule | None, name: str, rows: Rows) -> Any:
    if rule:
        checked(stored_values(rows), rule, name)
    return function(rows)


class Classifier(Predictor[Fitted], HasRawPredictionCol):
    pass


class ClassificationModel(PredictionModel, HasRawPredictionCol):
    """A subclass has `numFeatures`, `numClasses` and `_raw`."""

    if TYPE_CHECKING:

        @property
        def numClasses(self) -> int: ...

    def _raw(self, rows: Rows) -> Array:
        """A matrix with a score for each row and class."""
        raise NotImplementedError

    def _decide(self, raw: Array) -> Array:
        best: Array = raw.argmax(axis=1)
        return best

    def _predict(self, rows: Rows) -> Array:
        return self._decide(self._raw(rows))

    def predictRaw(self, value: Any) -> DenseVector:
        return DenseVector(self._raw(self._one_row(value))[0])

    def _vectors_from(self, raw: Expr) -> dict[str, Expr]:
        """The columns that have a value for each class."""
        return {self.getOrDefault("rawPredictionCol"): raw}

    def _transform(self, dataset: DataFrame) -> DataFrame:
        model, prediction = self._for_ranks(), self.getOrDefault("predictionCol")
        raw = self._of_features(dataset, model._raw, VECTOR)
        vectors = model._vectors_from(raw)
        metadata = dict.fromkeys(vectors, vector_metadata(self.numClasses))
        metadata[prediction] = Feature("nominal", size=self.numClasses).metadata()
        decided = computed("prediction", model._decide, [raw], DOUBLE)
        return with_columns(dataset, vectors | {prediction: decided}, metadata)


class ProbabilisticClassifier(Classifier[Fitted], HasProbabilityCol, HasThresholds):
    pass


class ProbabilisticClassificationModel(ClassificationModel, HasProbabilityCol, HasThresholds):
    """A subclass also has `_probabilities`."""

    def _probabilities(self, raw: Array) -> Array:
        """Leaves `raw` as it is."""
        raise NotImplementedError

    def predictProbability(self, value: Any) -> DenseVector:
        return DenseVector(self._probabilities(self._raw(self._one_row(value)))[0])

    def _thresholds(self) -> Array | None:
        if not self.isDefined("thresholds"):
            return None
        thresholds = np.array(self.getOrDefault("thresholds"))
        if len(thresholds) != self.numClasses or np.count_nonzero(thresholds) < len(thresholds) - 1:
            raise IllegalArgumentException(
                f"thresholds needs a value for each of {self.numClasses} classes, at most one of them 0: {thresholds}"
            )
        return thresholds

    def _decide(self, raw: Array) -> Array:
        if (thresholds := self._thresholds()) is None:
            return super()._decide(raw)
        with np.errstate(divide="ignore", invalid="ignore"):
            return super()._decide(np.nan_to_num(self._probabilities(raw) / thresholds))

    def _vectors_from(self, raw: Expr) -> dict[str, Expr]:
        self._thresholds()
        probabilities = computed("probability", self._probabilities, [raw], VECTOR)
        return super()._vectors_from(raw) | {self.getOrDefault("probabilityCol"): probabilities}


def softmax(scores: Array) -> Array:
    """Of each row."""
    powers: Array = np.exp(scores - scores.max(axis=1, keepdims=True))
    powers /= powers.sum(axis=1, keepdims=True)
    return powers
