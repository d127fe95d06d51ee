"""Generalized linear models, by least squares that are weighted anew in each round."""

from __future__ import annotations

from functools import cached_property, partial
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np

from firesteel.columns.column import Array
from firesteel.errors import IllegalArgumentException
from firesteel.ml.blocks import Blocks
from firesteel.ml.kernels import computed, with_columns
from firesteel.ml.linalg import VECTOR, DenseVector
from firesteel.ml.linalg.columns import Rows
from firesteel.ml.linear.least_squares import Fit, check_width, least_squares
from firesteel.ml.linear.moments import Moments
from firesteel.ml.linear.params import IterativeParams
from firesteel.ml.linear.regression import Inference, LinearModel
from firesteel.ml.metrics import inputs
from firesteel.ml.param import Rule, defaults, one_of, param
from firesteel.ml.predictors import Predictor
from firesteel.ml.training import columns_of
from firesteel.ml.util import Saved
from firesteel.sql.dataframe.base import known
from firesteel.sql.logical.expressions import Expr, literal
from firesteel.sql.types import DOUBLE

if TYPE_CHECKING:
    from firesteel.ml.linear.families import Family, Link
    from firesteel.sql import DataFrame

_POWER = Rule("0 or at least 1", lambda power: power == 0 or power >= 1)


class _GeneralizedParams(IterativeParams):
    family = param(str, "gaussian", "the distribution", one_of("gaussian", "binomial", "poisson", "gamma", "tweedie"))
    link = param(str, None, "the link", one_of("identity", "log", "inverse", "logit", "probit", "cloglog", "sqrt"))
    variancePower = param(float, 0.0, "for tweedie, the power of the mean that the variance goes with", _POWER)
    linkPower = param(float, None, "for tweedie, the power that is the link; by default 1 - variancePower")
    offsetCol = param(str, None, "the column that is added to each margin")
    linkPredictionCol = param(str, None, "the column for margins")
    solver = param(str, "irls", "the method", one_of("irls"))
    _defaults = defaults(maxIter=25)

    def _chosen(self) -> tuple[Family, Link]:
        from firesteel.ml.linear.families import chosen

        return chosen(self._settings())

    def _offsets(self, dataset: DataFrame) -> Expr:
        name = self._settings().offsetCol
        return inputs.numbers(dataset, name) if name else literal(0.0, DOUBLE)

    def _targets(self, dataset: DataFrame) -> list[Expr]:
        """The labels, weights and offsets."""
        settings = self._settings()
        labels = inputs.numbers(dataset, settings.labelCol, self._chosen()[0].labels)
        return [labels, inputs.weights(dataset, settings.weightCol), self._offsets(dataset)]


def _means(family: Family, link: Link, margins: Array) -> Array:
    means: Array = np.clip(link.back(margins), *family.means)
    return means


class GeneralizedLinearRegressionModel(LinearModel, _GeneralizedParams):
    def _predict(self, rows: Rows) -> Array:
        return _means(*self._chosen(), super()._predict(rows))

    def _transform(self, dataset: DataFrame) -> DataFrame:
        settings, chosen = self._settings(), self._chosen()
        products = self._of_features(dataset, LinearModel(self.coefficients, self.intercept)._predict, DOUBLE)
        margins = computed("margin", np.add, [products, self._offsets(dataset)], DOUBLE)
        means = computed("mean", lambda values: _means(*chosen, values), [margins], DOUBLE)
        return with_columns(dataset, {settings.predictionCol: means, settings.linkPredictionCol: margins})

    def evaluate(self, dataset: DataFrame) -> GeneralizedLinearRegressionSummary:
        return GeneralizedLinearRegressionSummary(self, dataset)

    def __repr__(self) -> str:
        about = f"family={self._settings().family}, numFeatures={self.numFeatures}"
        return f"GeneralizedLinearRegressionModel: uid={self.uid}, {about}"


class GeneralizedLinearRegression(Predictor[GeneralizedLinearRegressionModel], _GeneralizedParams, Saved):
    def _fit(self, dataset: DataFrame) -> GeneralizedLinearRegressionModel:
        check_width(width := self._training_set(dataset).width)
        model = self._fitted(GeneralizedLinearRegressionModel(DenseVector(np.zeros(width)), 0.0))
        with columns_of(dataset, model._of_features(dataset, _same, VECTOR), *self._targets(dataset)) as data:
            fit, iterations = _reweighted(data, *self._chosen(), self._settings())
        model.coefficients, model.intercept = DenseVector(fit.coefficients), fit.intercept
        model._summary = GeneralizedLinearRegressionSummary(model, dataset, fit.variances)
        model._summary.numIterations = iterations
        return model


def _same(rows: Rows) -> Rows:
    return rows


def _reweighted(data: Blocks, family: Family, link: Link, settings: SimpleNamespace) -> tuple[Fit, int]:
    def solved(last: Fit | None) -> Fit:
        moments = data.reduce(_working_moments, Moments.merged, family, link, last)
        is_first = last is None
        return least_squares(
            moments, settings.fitIntercept, settings.regParam, scales_features=is_first, scales_label=is_first
        )

    fit = solved(None)
    if settings.family == "gaussian" and settings.link in (None, "identity"):
        return fit, 1
    for iteration in range(1, settings.maxIter + 1):
        last, fit = fit, solved(fit)
        if abs(np.append(fit.coefficients - last.coefficients, fit.intercept - last.intercept)).max() < settings.tol:
            return fit, iteration
    return fit, settings.maxIter


def _working_moments(block: list[Any], family: Family, link: Link, last: Fit | None) -> Moments:
    rows, labels, weights, offsets = block
    with np.errstate(all="ignore"):
        if last is None:
            targets = link.forward(family.first_means(labels, weights)) - offsets
        else:
            margins = rows @ last.coefficients + last.intercept
            slopes = link.slope(means := _means(family, link, margins + offsets))
            targets, weights = margins + (labels - means) * slopes, weights / (slopes**2 * family.variance(means))
    if (wrong := ~np.isfinite(targets + weights)).any():
        raise IllegalArgumentException(f"This family and link can't fit the label {labels[wrong][0]}")
    return Moments.of(rows, weights, targets, in_pairs=True)


class GeneralizedLinearRegressionSummary(Inference):
    _model: GeneralizedLinearRegressionModel
    solver = "irls"

    @cached_property
    def _columns(self) -> list[Expr]:
        """The means, labels, weights and offsets."""
        return [inputs.numbers(self.predictions, self.predictionCol), *self._model._targets(self.predictions)]

    def _sum(self, terms: Any) -> float:
        """`terms` takes the family, and arrays of `_columns`."""
        family = self._model._chosen()[0]
        return float(columns_of(self.predictions, *self._columns).sum(lambda block: terms(family, *block).sum()))

    @cached_property
    def numInstances(self) -> int:
        return self.predictions.count()

    rank = property(lambda self: len(self._estimates))
    degreesOfFreedom = residualDegreeOfFreedom = property(lambda self: self.numInstances - self.rank)
    residualDegreeOfFreedomNull = property(lambda self: self.numInstances - self._settings.fitIntercept)

    @cached_property
    def deviance(self) -> float:
        return self._sum(lambda family, means, labels, weights, _: weights * family.deviance(labels, means))

    @cached_property
    def nullDeviance(self) -> float:
        (family, link), intercept = self._model._chosen(), 0.0
        if self._settings.fitIntercept:
            bare = columns_of(self.predictions, *self._columns).map(
                lambda block: [block[0][:, None][:, :0], *block[1:]]
            )
            intercept = _reweighted(bare, family, link, self._settings)[0].intercept
        return self._sum(
            lambda _, __, y, weights, offsets: weights * family.deviance(y, link.back(intercept + offsets))
        )

    @cached_property
    def dispersion(self) -> float:
        if not self._model._chosen()[0].is_dispersed:
            return 1.0
        return float(self._sum(lambda *row: _RESIDUALS["pearson"](*row) ** 2) / self.degreesOfFreedom)

    @cached_property
    def aic(self) -> float:
        family = self._model._chosen()[0]
        if (likelihood := family.likelihood) is None:
            raise RuntimeError("No AIC is available for the tweedie family")
        size = self.numInstances if family.variance is np.ones_like else self._sum(lambda *row: row[3])
        noise = self.deviance / size
        total = self._sum(lambda _, means, labels, weights, __: likelihood(labels, means, weights, noise))
        return float(2 * (self.rank + family.is_dispersed - total))

    def residuals(self, residualsType: str = "deviance") -> DataFrame:
        if residualsType not in _RESIDUALS:
            raise IllegalArgumentException(f"residualsType must be one of {list(_RESIDUALS)}, not {residualsType!r}")
        family, link = self._model._chosen()
        residuals = computed("residual", partial(_RESIDUALS[residualsType], family), self._columns, DOUBLE)
        if residualsType == "working":
            residuals = computed(
                "working", lambda gaps, means: gaps * link.slope(means), [residuals, self._columns[0]], DOUBLE
            )
        return self.predictions.select(known(residuals).alias(f"{residualsType}Residuals"))

    def __repr__(self) -> str:
        names = [f"{self.featuresCol}_{index}" for index in range(self._model.numFeatures)] + ["(Intercept)"]
        lines = [
            f"Dispersion for the {self._settings.family} family: {self.dispersion:.4f}",
            f"Null deviance: {self.nullDeviance:.4f} on {self.residualDegreeOfFreedomNull} degrees of freedom",
            f"Residual deviance: {self.deviance:.4f} on {self.degreesOfFreedom} degrees of freedom",
            *([f"AIC: {self.aic:.4f}"] if self._model._chosen()[0].likelihood else []),
        ]
        if self._variances is None:
            return "\n".join(lines)
        tests = np.transpose([self._estimates, self.coefficientStandardErrors, self.tValues, self.pValues])
        table = [["Feature", "Estimate", "Std Error", "T Value", "P Value"]]
        table += [[name, *[f"{value:.4f}" for value in row]] for name, row in zip(names, tests, strict=False)]
        return "\n".join(["Coefficients:", *[" ".join(cell.rjust(12) for cell in row) for row in table], "", *lines])

    def _noise(self) -> tuple[float, float]:
        return self.dispersion, self.degreesOfFreedom if self._model._chosen()[0].is_dispersed else np.inf


_RESIDUALS: dict[str, Any] = {
    "deviance": lambda family, means, y, weights, _: np.copysign(
        (weights * family.deviance(y, means)).clip(0) ** 0.5, y - means
    ),
    "pearson": lambda family, means, y, weights, _: (y - means) * np.sqrt(weights / family.variance(means)),
    "response": lambda family, means, y, *_: y - means,
    "working": lambda family, means, y, *_: y - means,
}
