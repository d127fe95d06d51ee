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
from firesteel.mllib.common import SavedModel, points_frame, predicted
from firesteel.mllib.descent import descend, l1_share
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


class LinearClassificationModel(LinearModel):
    """Without a threshold, it predicts scores."""

    _learned = (*LinearModel._learned, "threshold")
    threshold: float | None = 0.0

    def setThreshold(self, value: float) -> None:
        self.threshold = value

    def clearThreshold(self) -> None:
        self.threshold = None

    def _scores(self, rows: Rows) -> Array:
        return super()._predict(rows)

    def _predict(self, rows: Rows) -> Array:
        scores = self._scores(rows)
        return scores if self.threshold is None else (scores > self.threshold).astype(np.int64)


class SVMModel(LinearClassificationModel):
    pass


class LogisticRegressionModel(LinearClassificationModel):
    """For more than two classes, the weights have a row for each but the first, which ends with any intercept."""

    _learned = (*LinearClassificationModel._learned, "_width", "numClasses")
    threshold: float | None = 0.5

    def __init__(self, weights: Any, intercept: float, numFeatures: int, numClasses: int) -> None:
        super().__init__(weights, intercept)
        self._width, self.numClasses = int(numFeatures), int(numClasses)

    numFeatures = property(lambda self: self._width)

    def _scores(self, rows: Rows) -> Array:
        return np.exp(-np.logaddexp(0, -super()._scores(rows)))

    def _predict(self, rows: Rows) -> Array:
        if self.numClasses == 2:
            return super()._predict(rows)
        weights = self._weights.reshape(self.numClasses - 1, -1)
        margins = rows @ weights[:, : self._width].T + weights[:, self._width :].sum(axis=1)
        return np.where(margins.max(axis=1) > 0, margins.argmax(axis=1) + 1, 0)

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
    _learned = ("labels", "pi", "theta")

    def __init__(self, labels: Array, pi: Array, theta: Array) -> None:
        super().__init__()
        self.labels, self.pi, self.theta = labels, pi, theta

    def predict(self, x: Any) -> Any:
        model = bayes.NaiveBayesModel(self.labels, self.pi, self.theta, np.zeros((0, 0)))
        return predicted(model._predict, x, model.numFeatures)


class NaiveBayes:
    @staticmethod
    def train(data: RDD, lambda_: float = 1.0) -> NaiveBayesModel:
        rows = TrainingSet(points_frame(data), "features", "label", features=NOT_NEGATIVE)
        fitted = bayes.fit_bayes(rows, "multinomial", bayes.NaiveBayes.smoothing._checked(lambda_))
        return NaiveBayesModel(fitted._labels, fitted.pi.toArray(), fitted.theta.toArray())
