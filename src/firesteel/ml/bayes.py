"""Naive Bayes, which takes sums by class."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, partial, reduce
from typing import TYPE_CHECKING, Any

import numpy as np

from firesteel.columns.column import Array
from firesteel.errors import IllegalArgumentException
from firesteel.ml.blocks import added
from firesteel.ml.linalg import DenseMatrix, DenseVector
from firesteel.ml.linalg.columns import Rows, densified
from firesteel.ml.linear.moments import Moments
from firesteel.ml.param import Rule, at_least, one_of, param
from firesteel.ml.param.shared import HasWeightCol
from firesteel.ml.predictors import ProbabilisticClassificationModel, ProbabilisticClassifier, softmax
from firesteel.ml.training import BINARY, CLASSES, FINITE, NOT_NEGATIVE, Block, TrainingSet
from firesteel.ml.util import Saved

if TYPE_CHECKING:
    from firesteel.sql import DataFrame

Merge = Callable[[Any, Any], Any]
_FEATURES = {"multinomial": NOT_NEGATIVE, "complement": NOT_NEGATIVE, "bernoulli": BINARY, "gaussian": FINITE}
# This much of the largest variance is added to each, so that none is 0.
_VARIANCE_FLOOR = 1e-9


class _BayesParams(HasWeightCol):
    smoothing = param(float, 1.0, "what is added to each count", at_least(0))
    modelType = param(str, "multinomial", "the distribution of the features", one_of(*_FEATURES))


class NaiveBayesModel(ProbabilisticClassificationModel, _BayesParams, Saved):
    """It has the classes that occur in the training set. Unlike Spark's, it predicts their labels, not their ranks."""

    _learned = ("_labels", "pi", "theta", "sigma")

    def __init__(self, labels: Array, pi: Array, theta: Array, sigma: Array) -> None:
        super().__init__()
        self._labels, self.pi = labels, DenseVector(pi)
        self.theta, self.sigma = DenseMatrix._of(theta), DenseMatrix._of(sigma)

    @property
    def numFeatures(self) -> int:
        return self.theta.numCols

    @property
    def numClasses(self) -> int:
        return self.theta.numRows

    @property
    def _feature_rule(self) -> Rule:
        return _FEATURES[self._settings().modelType]

    @cached_property
    def _weights(self) -> Array:
        return multinomial_weights(self.theta.toArray())

    def _raw(self, rows: Rows) -> Array:
        kind, pi, theta = self._settings().modelType, self.pi.array, self.theta.toArray()
        if kind == "gaussian":
            rows, sigma = densified(rows), self.sigma.toArray()
            distances = np.column_stack(
                [(rows - mean) ** 2 @ (1 / each) for mean, each in zip(theta, sigma, strict=True)]
            )
            raw: Array = pi - (distances + np.log(sigma).sum(axis=1)) / 2
        elif kind == "bernoulli":
            absent = np.log1p(-np.exp(theta))
            raw = rows @ (theta - absent).T + (pi + absent.sum(axis=1))
        elif kind == "complement":
            raw = rows @ self._weights
            raw -= np.logaddexp.reduce(raw, axis=1, keepdims=True)
        else:
            raw = rows @ self._weights + pi
        return raw

    def _probabilities(self, raw: Array) -> Array:
        return softmax(raw)

    def _decide(self, raw: Array) -> Array:
        return self._labels.take(super()._decide(raw))

    def __repr__(self) -> str:
        sizes = f"numClasses={self.numClasses}, numFeatures={self.numFeatures}"
        return f"NaiveBayesModel: uid={self.uid}, modelType={self._settings().modelType}, {sizes}"


def multinomial_weights(theta: Array) -> Array:
    """By feature and class. Without smoothing a logarithm may be infinite, and a count of 0 must still add nothing."""
    weights: Array = np.maximum(theta.T, -1e300, order="C")
    return weights


class NaiveBayes(ProbabilisticClassifier[NaiveBayesModel], _BayesParams, Saved):
    def _fit(self, dataset: DataFrame) -> NaiveBayesModel:
        settings = self._settings()
        data = self._training_set(dataset, CLASSES, _FEATURES[settings.modelType])
        model = self._fitted(fit_bayes(data, settings.modelType, settings.smoothing))
        model._thresholds()
        return model


def fit_bayes(data: TrainingSet, kind: str, smoothing: float) -> NaiveBayesModel:
    if kind == "gaussian":
        labels, moments = _by_class(data, Moments.of, Moments.merged)
        weights, means = np.array([each.weight for each in moments]), np.array([each.mean for each in moments])
        variances = np.array([each.deviation(is_unbiased=False) ** 2 for each in moments])
        floor = _VARIANCE_FLOOR * (reduce(Moments.merged, moments).deviation(is_unbiased=False).max() or 1) ** 2
        return NaiveBayesModel(labels, np.log(weights / weights.sum()), means, variances + floor)
    labels, totals = _by_class(data, lambda rows, weights: (weights.sum(), weights @ rows), added)
    weights, sums = map(np.array, zip(*totals, strict=True))
    counts = (sums.sum(axis=0) - sums if kind == "complement" else sums) + smoothing
    wholes = weights + 2 * smoothing if kind == "bernoulli" else counts.sum(axis=1)
    with np.errstate(divide="ignore"):
        theta = np.log(counts / wholes[:, None]) * (-1 if kind == "complement" else 1)
    pi = np.log((weights + smoothing) / (weights + smoothing).sum())
    return NaiveBayesModel(labels, pi, theta, np.zeros((0, 0)))


def _by_class(data: TrainingSet, summarise: Callable[[Rows, Array], Any], merge: Merge) -> tuple[Array, list[Any]]:
    """The labels that have any weight, and what is made of each one's rows and weights."""
    if not (found := data.reduce(_summaries, partial(_merged, merge), summarise)):
        raise IllegalArgumentException("The weights of the training set are all zero")
    return np.array(sorted(found)), [found[label] for label in sorted(found)]


def _summaries(block: Block, summarise: Callable[[Rows, Array], Any]) -> dict[float, Any]:
    members = {label: np.flatnonzero(block.labels == label) for label in np.unique(block.labels[block.weights > 0])}
    return {float(label): summarise(block.features[rows], block.weights[rows]) for label, rows in members.items()}


def _merged(merge: Merge, left: dict[float, Any], right: dict[float, Any]) -> dict[float, Any]:
    return left | {label: merge(left[label], each) if label in left else each for label, each in right.items()}
