"""Logistic regression, and the linear support vector machine."""

from __future__ import annotations

from functools import cached_property
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from firesteel.columns.column import Array
from firesteel.errors import IllegalArgumentException
from firesteel.ml.linalg import DenseMatrix, DenseVector, Matrix, Vector
from firesteel.ml.linalg.columns import Rows
from firesteel.ml.linalg.vectors import compressed
from firesteel.ml.linear.losses import Hinge, Logistic, Softmax
from firesteel.ml.linear.optimizer import Limits, Stopping
from firesteel.ml.linear.params import LinearParams
from firesteel.ml.linear.problem import Problem, Solution, Survey
from firesteel.ml.param import between, one_of, param, shared
from firesteel.ml.predictors import (
    ClassificationModel,
    Classifier,
    ProbabilisticClassificationModel,
    ProbabilisticClassifier,
    softmax,
)
from firesteel.ml.summaries import BinaryClassificationSummary, ClassificationSummary
from firesteel.ml.training import BINARY, CLASSES
from firesteel.ml.util import HasTrainingSummary, Saved

if TYPE_CHECKING:
    from firesteel.sql import DataFrame

# The hinge is sharpened by stages, each of which starts where the last one ended.
_HINGE_WIDTHS = (0.5, 0.05, 2e-3, 5e-5)


class _LogisticParams(LinearParams, shared.HasElasticNetParam, shared.HasThresholds):
    family = param(str, "auto", "whether there are two classes or more", one_of("auto", "binomial", "multinomial"))
    threshold = param(float, 0.5, "the probability above which the second of two classes is predicted", between(0, 1))
    lowerBoundsOnCoefficients = param(Matrix, None, "the least that each coefficient may be")
    upperBoundsOnCoefficients = param(Matrix, None, "the most that each coefficient may be")
    lowerBoundsOnIntercepts = param(Vector, None, "the least that each intercept may be")
    upperBoundsOnIntercepts = param(Vector, None, "the most that each intercept may be")

    def setThreshold(self, value: float) -> Self:
        return self._set(threshold=value, thresholds=None)

    def setThresholds(self, value: list[float]) -> Self:
        return self._set(thresholds=value, threshold=None)

    def getThreshold(self) -> float:
        threshold: float = self.getOrDefault("threshold")
        if not self.isSet("thresholds"):
            return threshold
        if len(thresholds := self.getOrDefault("thresholds")) != 2:
            raise IllegalArgumentException(f"threshold is for two classes, but thresholds is {thresholds}")
        implied: float = thresholds[1] / sum(thresholds)
        if self.isSet("threshold") and abs(implied - threshold) >= 1e-5:
            raise IllegalArgumentException(f"threshold {threshold} and thresholds {thresholds} disagree")
        return implied

    def getThresholds(self) -> list[float]:
        if self.isSet("threshold"):
            return [1 - self.getThreshold(), self.getThreshold()]
        return list(self.getOrDefault("thresholds"))


class LogisticRegressionModel(ProbabilisticClassificationModel, _LogisticParams, HasTrainingSummary, Saved):
    _learned = ("_coefficients", "_intercepts", "_is_multinomial")

    def __init__(self, coefficients: Array, intercepts: Array, is_multinomial: bool) -> None:
        super().__init__()
        self._coefficients, self._intercepts, self._is_multinomial = coefficients, intercepts, is_multinomial

    @property
    def numFeatures(self) -> int:
        return int(self._coefficients.shape[1])

    @property
    def numClasses(self) -> int:
        return len(self._intercepts) if self._is_multinomial else 2

    @property
    def coefficientMatrix(self) -> Matrix:
        return DenseMatrix._of(self._coefficients)._compressed()

    @property
    def interceptVector(self) -> Vector:
        return compressed(self._intercepts)

    @property
    def coefficients(self) -> Vector:
        self._refuse_multinomial("coefficientMatrix")
        return compressed(self._coefficients[0])

    @property
    def intercept(self) -> float:
        self._refuse_multinomial("interceptVector")
        return float(self._intercepts[0])

    def _refuse_multinomial(self, instead: str) -> None:
        if self._is_multinomial:
            raise IllegalArgumentException(f"A multinomial model has a row for each class; use {instead}")

    @cached_property
    def _by_feature(self) -> Array:
        return np.ascontiguousarray(self._coefficients.T)

    def _raw(self, rows: Rows) -> Array:
        margins: Array = rows @ self._by_feature + self._intercepts
        return margins if self._is_multinomial else np.hstack([-margins, margins])

    def _probabilities(self, raw: Array) -> Array:
        if self._is_multinomial:
            return softmax(np.minimum(raw, np.finfo(float).max))
        with np.errstate(over="ignore"):
            chances: Array = 1 / (1 + np.exp(-raw))
        return chances

    def _thresholds(self) -> Array | None:
        return np.array(self.getThresholds()) if self.isSet("threshold") else super()._thresholds()

    def _decide(self, raw: Array) -> Array:
        if self._is_multinomial:
            return super()._decide(raw)
        with np.errstate(divide="ignore"):
            is_second: Array = raw[:, 1] > np.log(self.getThreshold()) - np.log1p(-self.getThreshold())
        return is_second

    def evaluate(self, dataset: DataFrame) -> ClassificationSummary:
        return (BinaryClassificationSummary if self.numClasses == 2 else ClassificationSummary)(self, dataset)

    def __repr__(self) -> str:
        return f"LogisticRegressionModel: uid={self.uid}, numClasses={self.numClasses}, numFeatures={self.numFeatures}"


class LogisticRegression(ProbabilisticClassifier[LogisticRegressionModel], _LogisticParams, Saved):
    def _fit(self, dataset: DataFrame) -> LogisticRegressionModel:
        settings = self._settings()
        with self._training_set(dataset, BINARY if settings.family == "binomial" else CLASSES) as data:
            features, _, classes = Survey.of(data)
            is_multinomial = settings.family == "multinomial" or len(classes) > 2
            classes = np.append(classes, [0.0] * (len(classes) < 2))
            outputs = len(classes) if is_multinomial else 1
            limits = _limits(settings, outputs, data.width)
            if settings.fitIntercept and np.count_nonzero(classes) == 1 and not limits:
                certain = np.where(classes > 0, np.inf, 0 if is_multinomial else -np.inf)
                solution = Solution(np.zeros((outputs, data.width)), certain[-outputs:], [0.0])
            else:
                priors = np.log(np.maximum(classes / classes.sum(), 1e-9))
                start = priors - priors.mean() if is_multinomial else np.diff(priors)
                problem, loss = (
                    Problem(data, features, outputs, settings, limits),
                    Softmax if is_multinomial else Logistic,
                )
                solution = problem.solve(loss(), start, Stopping(settings.maxIter, settings.tol))
                if is_multinomial and not limits:
                    solution = _centred(solution, is_penalised=settings.regParam > 0)
        model = self._fitted(LogisticRegressionModel(solution.coefficients, solution.intercepts, is_multinomial))
        if self.isSet("threshold") and model.numClasses > 2:
            raise IllegalArgumentException(f"threshold is for two classes; for {model.numClasses}, set thresholds")
        model._thresholds()
        model._summary = model.evaluate(dataset)._of_training(solution.history)
        return model


def _centred(solution: Solution, is_penalised: bool) -> Solution:
    """Adding the same to every class changes no probability, so the solution with a mean of 0 is chosen."""
    coefficients, intercepts, history = solution
    coefficients = coefficients if is_penalised else coefficients - coefficients.mean(axis=0)
    return Solution(coefficients, intercepts - intercepts.mean(), history)


def _limits(settings: SimpleNamespace, outputs: int, width: int) -> Limits | None:
    if all(value is None for name, value in vars(settings).items() if "BoundsOn" in name):
        return None
    limits = np.full((outputs, width + 1), -np.inf), np.full((outputs, width + 1), np.inf)
    for side, limit in zip(("lower", "upper"), limits, strict=True):
        for name, part in (f"{side}BoundsOnCoefficients", limit[:, :-1]), (f"{side}BoundsOnIntercepts", limit[:, -1]):
            if (given := getattr(settings, name)) is not None:
                if given.toArray().shape != part.shape:
                    raise IllegalArgumentException(f"{name} needs the shape {part.shape}, not {given.toArray().shape}")
                if settings.elasticNetParam or (part.ndim == 1 and not settings.fitIntercept):
                    raise IllegalArgumentException(f"{name} needs elasticNetParam to be 0, and something to bound")
                part[...] = given.toArray()
    if (limits[0] > limits[1]).any():
        raise IllegalArgumentException("A lower bound is above its upper bound")
    return limits if np.isfinite(limits).any() else None


class _SupportParams(LinearParams):
    threshold = param(float, 0.0, "the margin above which the second class is predicted")


class LinearSVCModel(ClassificationModel, _SupportParams, HasTrainingSummary, Saved):
    _learned = ("coefficients", "intercept")

    def __init__(self, coefficients: Array, intercept: float) -> None:
        super().__init__()
        self.coefficients, self.intercept = DenseVector(coefficients), intercept

    @property
    def numFeatures(self) -> int:
        return len(self.coefficients)

    @property
    def numClasses(self) -> int:
        return 2

    def _raw(self, rows: Rows) -> Array:
        return np.outer(rows @ self.coefficients.array + self.intercept, [-1, 1])

    def _decide(self, raw: Array) -> Array:
        is_second: Array = raw[:, 1] > self.getOrDefault("threshold")
        return is_second

    def evaluate(self, dataset: DataFrame) -> BinaryClassificationSummary:
        return BinaryClassificationSummary(self, dataset)

    def summary(self) -> Any:
        """A method here, as in PySpark, though other models have a property."""
        return super().summary

    def __repr__(self) -> str:
        return f"LinearSVCModel: uid={self.uid}, numClasses=2, numFeatures={self.numFeatures}"


class LinearSVC(Classifier[LinearSVCModel], _SupportParams, Saved):
    def _fit(self, dataset: DataFrame) -> LinearSVCModel:
        settings = self._settings()
        with self._training_set(dataset, BINARY) as data:
            problem = Problem(data, Survey.of(data).features, 1, settings)
            solution, history = problem.solve(Hinge(_HINGE_WIDTHS[0]), np.zeros(1), Stopping(0, 0)), list[float]()
            history += solution.history
            for stage, width in enumerate(_HINGE_WIDTHS):
                share = -((len(history) - 1 - settings.maxIter) // (len(_HINGE_WIDTHS) - stage))
                solution = problem.solve(Hinge(width), solution, Stopping(share, settings.tol))
                history += solution.history[1:]
        model = self._fitted(LinearSVCModel(solution.coefficients[0], float(solution.intercepts[0])))
        model._summary = model.evaluate(dataset)._of_training(history)
        return model
