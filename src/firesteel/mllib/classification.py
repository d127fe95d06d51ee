"""Logistic regression, support vector machines and naive Bayes."""

from __future__ import annotations

from typing import Any

import numpy as np

from firesteel.columns.column import Array
from firesteel.errors import NotSupportedYet
from firesteel.ml import bayes
from firesteel.ml.attributes import Feature
from firesteel.ml.linalg.columns import Rows
from firesteel.ml.linear.classifiers import LogisticRegression
from firesteel.ml.linear.losses import Hinge, Logistic
from firesteel.ml.training import BINARY, NOT_NEGATIVE, TrainingSet
from firesteel.mllib.common import SavedModel, points_frame, predicted, sized
from firesteel.mllib.descent import descend, l1_share
from firesteel.mllib.linalg import Vector
from firesteel.mllib.regression import LinearModel
from firesteel.rdd.rdd import RDD

__all__ = [
    "LinearClassificationModel",
    "LogisticRegressionModel",
    "LogisticRegressionWithLBFGS",
    "LogisticRegressionWithSGD",
    "NaiveBayes",
    "NaiveBayesModel",
    "SVMModel",
    "SVMWithSGD",
]

_SHARP = Hinge(1e-12)


def _best_class(vector: Vector, weights: Array, intercepts: Array) -> int:
    """A class at a time, which compiles for sparse vectors too."""
    return int(np.argmax(np.array([vector.dot(weights[:, own]) for own in range(len(intercepts))]) + intercepts))


class LinearClassificationModel(LinearModel):
    """Without a threshold, it predicts scores."""

    _learned = (*LinearModel._learned, "threshold")
    threshold: float | None = 0.0

    def setThreshold(self, value: float) -> None:
        self.threshold = value

    def clearThreshold(self) -> None:
        self.threshold = None

    def _score(self, margin: Any) -> Any:
        """Of a number or an array."""
        return margin

    def _predict(self, rows: Rows) -> Array:
        scores: Array = self._score(super()._predict(rows))
        return scores if self.threshold is None else (scores > self.threshold).astype(np.int64)

    def _predict_one(self, vector: Vector) -> Any:
        score = self._score(LinearModel._predict_one(self, vector))
        return score if self.threshold is None else int(score > self.threshold)


class SVMModel(LinearClassificationModel):
    pass


class LogisticRegressionModel(LinearClassificationModel):
    """For more than two classes, the weights have a row for each but the first, which ends with any intercept."""

    _learned = (*LinearClassificationModel._learned, "_width", "numClasses", "_by_class")
    threshold: float | None = 0.5

    def __init__(self, weights: Any, intercept: float, numFeatures: int, numClasses: int) -> None:
        super().__init__(weights, intercept)
        self._width, self.numClasses = int(numFeatures), int(numClasses)
        rows = np.pad(self._weights.reshape(self.numClasses - 1, -1), [(1, 0), (0, 0)])
        # A column of weights and an intercept for each class, with zeros for the first.
        self._by_class = rows[:, : self._width].T.copy(), rows[:, self._width :].sum(axis=1)

    numFeatures = property(lambda self: self._width)

    def _score(self, margin: Any) -> Any:
        return np.exp(np.minimum(margin, 0)) / (1 + np.exp(-abs(margin)))

    def _predict(self, rows: Rows) -> Array:
        if self.numClasses == 2:
            return super()._predict(rows)
        weights, intercepts = self._by_class
        return np.argmax(rows @ weights + intercepts, axis=1)

    def _predict_one(self, vector: Vector) -> Any:
        if self.numClasses == 2:
            return LinearClassificationModel._predict_one(self, vector)
        weights, intercepts = self._by_class
        return _best_class(vector, weights, intercepts)

    def __repr__(self) -> str:
        sizes = f"numFeatures = {self.numFeatures}, numClasses = {self.numClasses}"
        about = f"intercept = {self.intercept}, {sizes}, threshold = {self.threshold}"
        return f"pyspark.mllib.LogisticRegressionModel: {about}"


class LogisticRegressionWithLBFGS:
    @staticmethod
    def train(
        data: RDD,
        iterations: int = 100,
        initialWeights: Any = None,
        regParam: float = 0.0,
        regType: str | None = "l2",
        intercept: bool = False,
        corrections: int = 10,
        tolerance: float = 1e-6,
        validateData: bool = True,
        numClasses: int = 2,
    ) -> LogisticRegressionModel:
        """Unlike in Spark, with more than two classes the penalty is on every class's weights, as in ml."""
        if initialWeights is not None or corrections != 10 or not validateData:
            raise NotSupportedYet("initialWeights, corrections and validateData must be left as they are")
        share = l1_share(regType)
        learner = LogisticRegression(maxIter=iterations, tol=tolerance, fitIntercept=intercept)
        learner.setParams(regParam=0 if share is None else regParam, elasticNetParam=share)
        fitted = learner.fit(points_frame(data).withMetadata("label", Feature("nominal", size=numClasses).metadata()))
        if numClasses == 2:
            return LogisticRegressionModel(fitted.coefficients, fitted.intercept, fitted.numFeatures, 2)
        weights = np.column_stack([fitted.coefficientMatrix.toArray(), *[fitted.interceptVector.toArray()] * intercept])
        return LogisticRegressionModel((weights[1:] - weights[0]).ravel(), 0, fitted.numFeatures, numClasses)


class LogisticRegressionWithSGD:
    @staticmethod
    def train(
        data: RDD,
        iterations: int = 100,
        step: float = 1.0,
        miniBatchFraction: float = 1.0,
        initialWeights: Any = None,
        regParam: float = 0.01,
        regType: str | None = "l2",
        *args: Any,
        **options: Any,
    ) -> LogisticRegressionModel:
        """The other arguments are those of `descend`."""
        first = iterations, step, miniBatchFraction, initialWeights, regParam, regType
        weights, intercept = descend(Logistic(), BINARY, data, *first, *args, **options)
        return LogisticRegressionModel(weights, intercept, len(weights), 2)


class SVMWithSGD:
    @staticmethod
    def train(
        data: RDD,
        iterations: int = 100,
        step: float = 1.0,
        regParam: float = 0.01,
        miniBatchFraction: float = 1.0,
        initialWeights: Any = None,
        regType: str | None = "l2",
        *args: Any,
        **options: Any,
    ) -> SVMModel:
        """The other arguments are those of `descend`."""
        first = iterations, step, miniBatchFraction, initialWeights, regParam, regType
        return SVMModel(*descend(_SHARP, BINARY, data, *first, *args, **options))


class NaiveBayesModel(SavedModel):
    _learned = ("labels", "pi", "theta", "_logarithms")

    def __init__(self, labels: Array, pi: Array, theta: Array) -> None:
        super().__init__()
        self.labels, self.pi, self.theta = labels, pi, theta
        self._logarithms = bayes.multinomial_weights(np.asarray(theta))

    def _predict(self, rows: Rows) -> Array:
        return np.take(self.labels, np.argmax(rows @ self._logarithms + self.pi, axis=1))

    def predict(self, x: Any) -> Any:
        if isinstance(x, RDD):
            return predicted(self._predict, x, len(self._logarithms))
        return self.labels[_best_class(sized(x, len(self._logarithms)), self._logarithms, self.pi)]


class NaiveBayes:
    @staticmethod
    def train(data: RDD, lambda_: float = 1.0) -> NaiveBayesModel:
        rows = TrainingSet(points_frame(data), "features", "label", features=NOT_NEGATIVE)
        fitted = bayes.fit_bayes(rows, "multinomial", bayes.NaiveBayes.smoothing._checked(lambda_))
        return NaiveBayesModel(fitted._labels, fitted.pi.toArray(), fitted.theta.toArray())
