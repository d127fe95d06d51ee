"""Linear regression."""

from __future__ import annotations

import math
from functools import cached_property
from types import SimpleNamespace
from typing import TYPE_CHECKING

import numpy as np

from firesteel.columns.column import Array
from firesteel.ml.linalg import DenseVector, Vector
from firesteel.ml.linalg.columns import Rows
from firesteel.ml.linalg.vectors import compressed
from firesteel.ml.linear.least_squares import MOST_FEATURES, Fit, check_width, label_unit, least_squares, normal_moments
from firesteel.ml.linear.losses import Squared
from firesteel.ml.linear.moments import Moments
from firesteel.ml.linear.optimizer import Stopping
from firesteel.ml.linear.params import LinearParams
from firesteel.ml.linear.problem import Problem, Survey
from firesteel.ml.metrics.errors import Errors
from firesteel.ml.param import one_of, param, shared
from firesteel.ml.predictors import PredictionModel, Predictor
from firesteel.ml.summaries import Summary
from firesteel.ml.training import TrainingSet
from firesteel.ml.util import HasTrainingSummary, Saved
from firesteel.sql import functions

if TYPE_CHECKING:
    from firesteel.sql import DataFrame


class LinearModel(PredictionModel, HasTrainingSummary, Saved):
    _learned = ("coefficients", "intercept")

    def __init__(self, coefficients: Vector, intercept: float) -> None:
        super().__init__()
        self.coefficients, self.intercept = coefficients, intercept

    @property
    def numFeatures(self) -> int:
        return len(self.coefficients)

    def _predict(self, rows: Rows) -> Array:
        margins: Array = rows @ self.coefficients.toArray() + self.intercept
        return margins


class Inference(Summary):
    """Tests of the coefficients, with the intercept last. They need the `variances` that the normal equations give."""

    def __init__(self, model: LinearModel, dataset: DataFrame, variances: Array | None = None) -> None:
        super().__init__(model, dataset)
        self._estimates = np.append(model.coefficients.toArray(), [model.intercept] * self._settings.fitIntercept)
        self._variances = variances

    def _noise(self) -> tuple[float, float]:
        """Its variance, and the degrees of freedom of that estimate."""
        raise NotImplementedError

    @property
    def coefficientStandardErrors(self) -> list[float]:
        if self._variances is None:
            raise RuntimeError("Standard errors need a fit by the normal equations, with no L1 or dependent features")
        return list(map(float, np.sqrt(self._variances * self._noise()[0])))

    @property
    def tValues(self) -> list[float]:
        return list(map(float, self._estimates / self.coefficientStandardErrors))

    @property
    def pValues(self) -> list[float]:
        from scipy.special import stdtr

        return list(map(float, 2 * stdtr(self._noise()[1], -np.abs(self.tValues))))


class LinearRegressionSummary(Inference):
    @cached_property
    def _errors(self) -> Errors:
        return Errors.of(self.predictions, self.predictionCol, self.labelCol, self.weightCol)

    numInstances = property(lambda self: self._errors.moments.rows)
    degreesOfFreedom = property(lambda self: self.numInstances - len(self._estimates))
    explainedVariance = property(lambda self: self._errors.explainedVariance)
    meanAbsoluteError = property(lambda self: self._errors.meanAbsoluteError)
    meanSquaredError = property(lambda self: self._errors.meanSquaredError)
    rootMeanSquaredError = property(lambda self: math.sqrt(self.meanSquaredError))
    r2 = property(lambda self: self._errors.r2(through_origin=not self._settings.fitIntercept))
    devianceResiduals = property(lambda self: [self._errors.lowest, self._errors.highest])

    @property
    def r2adj(self) -> float:
        return float(1 - (1 - self.r2) * (self.numInstances - self._settings.fitIntercept) / self.degreesOfFreedom)

    @property
    def residuals(self) -> DataFrame:
        residuals = functions.col(self.labelCol) - functions.col(self.predictionCol)
        return self.predictions.select(residuals.alias("residuals"))

    def _noise(self) -> tuple[float, float]:
        return self._errors.squared / self.degreesOfFreedom, self.degreesOfFreedom


class _RegressionParams(LinearParams, shared.HasElasticNetParam):
    solver = param(str, "auto", "the normal equations take one round", one_of("auto", "normal", "l-bfgs"))
    loss = param(str, "squaredError", "the function to minimise; huber is not supported", one_of("squaredError"))


class LinearRegressionModel(LinearModel, _RegressionParams):
    scale = 1.0

    def evaluate(self, dataset: DataFrame) -> LinearRegressionSummary:
        return LinearRegressionSummary(self, dataset)

    def __repr__(self) -> str:
        return f"LinearRegressionModel: uid={self.uid}, numFeatures={self.numFeatures}"


class LinearRegression(Predictor[LinearRegressionModel], _RegressionParams, Saved):
    def _fit(self, dataset: DataFrame) -> LinearRegressionModel:
        settings, data = self._settings(), self._training_set(dataset)
        is_normal = settings.solver == "normal" or (settings.solver == "auto" and data.width <= MOST_FEATURES)
        fit = (_by_normal_equations if is_normal else _by_descent)(data, settings)
        coefficients = (DenseVector if is_normal else compressed)(fit.coefficients)
        model = self._fitted(LinearRegressionModel(coefficients, fit.intercept))
        model._summary = LinearRegressionSummary(model, dataset, fit.variances)._of_training(fit.history)
        return model


def _by_normal_equations(data: TrainingSet, settings: SimpleNamespace) -> Fit:
    check_width(data.width)
    return least_squares(
        data.reduce(normal_moments, Moments.merged),
        settings.fitIntercept,
        settings.regParam,
        settings.elasticNetParam,
        scales_features=settings.standardization,
        stopping=Stopping(settings.maxIter, settings.tol),
    )


def _by_descent(data: TrainingSet, settings: SimpleNamespace) -> Fit:
    with data:
        features, labels, _ = Survey.of(data, has_classes=False)
        mean = float(labels.mean[0])
        if not (unit := label_unit(mean, float(labels.deviation()[0]), settings.fitIntercept, settings.regParam)):
            return Fit(np.zeros(data.width), mean, [0.0])
        problem = Problem(data, features, 1, SimpleNamespace(**vars(settings) | {"regParam": settings.regParam / unit}))
        solution = problem.solve(Squared(unit), np.array([mean / unit]), Stopping(settings.maxIter, settings.tol))
    return Fit(solution.coefficients[0] * unit, float(solution.intercepts[0]) * unit, solution.history)
