"""Stages that shift and scale the values of vectors."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from firesteel._ext import features
from firesteel.columns import Column
from firesteel.columns.column import Array
from firesteel.errors import IllegalArgumentException
from firesteel.ml.attributes import size_of
from firesteel.ml.base import Estimator, Model
from firesteel.ml.column_statistics import collected, entries_of, summary_of, width_of
from firesteel.ml.feature.forms import Form, as_dense, mapped, scaled, sized, without_nulls
from firesteel.ml.feature.stage import NOT_NAN, Mapper, OneColumn, Output, of_columns
from firesteel.ml.kernels import vector_column
from firesteel.ml.linalg import VECTOR, DenseVector, Vector
from firesteel.ml.linalg.columns import Ragged, Rows
from firesteel.ml.param import Rule, param
from firesteel.ml.param.shared import HasRelativeError
from firesteel.ml.training import checked
from firesteel.sql import functions as F

if TYPE_CHECKING:
    from firesteel.sql import DataFrame

_FRACTION = Rule("between 0 and 1", lambda value: 0 < value < 1)


def over(numerator: float, divisors: Array) -> Array:
    """Zero where the divisor is."""
    quotients: Array = np.divide(numerator, divisors, out=np.zeros(len(divisors)), where=divisors != 0)
    return quotients


def _shifted(centres: Array, factors: Array, matrix: Rows) -> Array:
    result: Array = as_dense(matrix) - centres
    result *= factors
    return result


def standardiser(centres: Array | None, factors: Array) -> tuple[Callable[[Rows], Rows], Form]:
    """Vectors stay sparse unless they are centred."""
    return (partial(scaled, factors), "same") if centres is None else (partial(_shifted, centres, factors), "computed")


def standardised(dataset: DataFrame, name: str, centres: Array | None, factors: Array, rule: Rule | None) -> Output:
    function, form = standardiser(centres, factors)
    return sized(mapped(function, vector_column(dataset, name), form, len(factors), rule), len(factors))


class _StandardParams(OneColumn):
    withMean = param(bool, False, "whether the mean is subtracted, which makes vectors dense")
    withStd = param(bool, True, "whether values are divided by the standard deviation")


class StandardScalerModel(_StandardParams, Mapper, Model):
    _learned, _shown = ("mean", "std"), ("withMean", "withStd")

    def __init__(self, mean: Array, std: Array) -> None:
        super().__init__()
        self.mean, self.std = DenseVector(mean), DenseVector(std)

    def _facts(self) -> dict[str, Any]:
        return {"numFeatures": len(self.mean)}

    def _output(self, dataset: DataFrame, name: str) -> Output:
        settings = self._settings()
        factors = over(1, self.std.values) if settings.withStd else np.ones(len(self.std))
        return standardised(dataset, name, self.mean.values if settings.withMean else None, factors, NOT_NAN)


class StandardScaler(_StandardParams, Estimator[StandardScalerModel]):
    def _fit(self, dataset: DataFrame) -> StandardScalerModel:
        summary = summary_of(dataset, self._required("inputCol"))
        return self._fitted(StandardScalerModel(summary.mean, summary.std))


class _MinMaxParams(OneColumn):
    min = param(float, 0.0, "what a feature's least value becomes")
    max = param(float, 1.0, "what a feature's greatest value becomes")

    def _range(self) -> tuple[float, float]:
        settings = self._settings()
        if not settings.min < settings.max:
            raise IllegalArgumentException(
                f"The min of {self.uid}, {settings.min}, must be below its max, {settings.max}"
            )
        return settings.min, settings.max


class MinMaxScalerModel(_MinMaxParams, Mapper, Model):
    _learned, _shown = ("originalMin", "originalMax"), ("min", "max")

    def __init__(self, least: Array, greatest: Array) -> None:
        super().__init__()
        self.originalMin, self.originalMax = DenseVector(least), DenseVector(greatest)

    def _facts(self) -> dict[str, Any]:
        return {"numFeatures": len(self.originalMin)}

    def _output(self, dataset: DataFrame, name: str) -> Output:
        (low, high), least = self._range(), self.originalMin.values
        factors = over(high - low, self.originalMax.values - least)
        bases = np.where(factors == 0, (low + high) / 2, low)

        def rescaled(matrix: Rows) -> Rows:
            result = _shifted(least, factors, matrix)
            result += bases
            return result

        return sized(mapped(rescaled, vector_column(dataset, name), "smaller", len(least), None), len(least))


class MinMaxScaler(_MinMaxParams, Estimator[MinMaxScalerModel]):
    """A constant feature goes to the middle of the range. NaN is passed over, and stays NaN."""

    def _fit(self, dataset: DataFrame) -> MinMaxScalerModel:
        self._range()
        summary = summary_of(dataset, self._required("inputCol"), None)
        return self._fitted(MinMaxScalerModel(summary.min, summary.max))


class MaxAbsScalerModel(Mapper, Model):
    _learned = ("maxAbs",)

    def __init__(self, magnitudes: Array) -> None:
        super().__init__()
        self.maxAbs = DenseVector(magnitudes)

    def _facts(self) -> dict[str, Any]:
        return {"numFeatures": len(self.maxAbs)}

    def _output(self, dataset: DataFrame, name: str) -> Output:
        return standardised(dataset, name, None, 1 / np.where(self.maxAbs.values == 0, 1, self.maxAbs.values), None)


class MaxAbsScaler(OneColumn, Estimator[MaxAbsScalerModel]):
    """NaN is passed over, and stays NaN."""

    def _fit(self, dataset: DataFrame) -> MaxAbsScalerModel:
        summary = summary_of(dataset, self._required("inputCol"), None)
        return self._fitted(MaxAbsScalerModel(np.maximum(abs(summary.min), abs(summary.max))))


class _RobustParams(OneColumn, HasRelativeError):
    lower = param(float, 0.25, "the quantile at which the range starts", _FRACTION)
    upper = param(float, 0.75, "the quantile at which the range ends", _FRACTION)
    withCentering = param(bool, False, "whether the median is subtracted, which makes vectors dense")
    withScaling = param(bool, True, "whether values are divided by the range")


class RobustScalerModel(_RobustParams, Mapper, Model):
    _learned, _shown = ("median", "range"), ("withCentering", "withScaling")

    def __init__(self, median: Array, spread: Array) -> None:
        super().__init__()
        self.median, self.range = DenseVector(median), DenseVector(spread)

    def _facts(self) -> dict[str, Any]:
        return {"numFeatures": len(self.median)}

    def _output(self, dataset: DataFrame, name: str) -> Output:
        settings = self._settings()
        factors = over(1, self.range.values) if settings.withScaling else np.ones(len(self.range))
        return standardised(dataset, name, self.median.values if settings.withCentering else None, factors, None)


class RobustScaler(_RobustParams, Estimator[RobustScalerModel]):
    """NaN is passed over, and stays NaN."""

    def _fit(self, dataset: DataFrame) -> RobustScalerModel:
        settings, name = self._settings(), self._required("inputCol")
        if settings.lower >= settings.upper:
            raise IllegalArgumentException(f"{self.uid} needs lower < upper, not {settings.lower} and {settings.upper}")
        width = width_of(dataset, vectors := vector_column(dataset, name))
        entries = dataset.select(entries_of(vectors, width, None, True)).where(~F.isnan("value"))
        accuracy = math.ceil(1 / max(settings.relativeError, 1e-9))
        quantiles = F.percentile_approx("value", [settings.lower, 0.5, settings.upper], accuracy)
        places, found = collected(entries.groupBy("place").agg(quantiles).orderBy("place"))
        if len(missing := np.setdiff1d(np.arange(width), places.values)):
            raise IllegalArgumentException(f"Feature {missing[0]} of the column {name} has no value but NaN")
        lower, median, upper = np.array(found.to_list()).T
        return self._fitted(RobustScalerModel(median, upper - lower))


class Normalizer(Mapper):
    p = param(float, 2.0, "the norm that each vector is divided by", Rule("at least 1", lambda p: p >= 1))

    def _output(self, dataset: DataFrame, name: str) -> Output:
        vectors = vector_column(dataset, name)
        kernel = partial(normalised, self._settings().p, name)
        return sized(of_columns("normalised", kernel, [vectors], VECTOR), size_of(vectors))


def normalised(p: float, name: str, vectors: Column) -> Column:
    """A vector of zeros stays as it is."""
    ragged = Ragged.of_column(without_nulls(vectors, name))
    offsets, values = ragged.offsets, checked(ragged.values, NOT_NAN, name)
    if p == math.inf:
        norms = np.maximum.reduceat(np.append(abs(values), 0), offsets[:-1])
    else:
        norms = features.row_sums(offsets, values * values if p == 2 else abs(values) ** p) ** (1 / p)
    return ragged._replace(values=values / np.repeat(np.where(norms == 0, 1, norms), np.diff(offsets))).column()


class ElementwiseProduct(Mapper):
    scalingVec = param(Vector, None, "what each vector is multiplied by, place by place")

    def _output(self, dataset: DataFrame, name: str) -> Output:
        return standardised(dataset, name, None, self._required("scalingVec").toArray(), NOT_NAN)
