"""Minimises the mean loss of a linear model plus an elastic-net penalty, in as few rounds as it can.

The variables are the coefficients of standardised features, but the data is never changed: the scaling and the
centring are folded into the coefficients that each round sends. As in Spark, a constant feature's coefficient is 0.
A large problem is first solved on a small sample, which gives the real one its start and its preconditioner.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, partial
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from firesteel.columns.column import Array
from firesteel.errors import IllegalArgumentException
from firesteel.ml.linalg.columns import densified, sparse_rows
from firesteel.ml.linear.losses import Loss, loss_and_gradient, margins_of
from firesteel.ml.linear.moments import Moments
from firesteel.ml.linear.optimizer import (
    Limits,
    Minimum,
    Stopping,
    minimize,
    minimize_near,
    minimize_with_l1,
    one_thread,
)
from firesteel.ml.training import Block, TrainingSet

_SAMPLE_ROWS = 1 << 14
# A sample is taken only if it is at most this part of the rows, and the Hessian is small.
_LEAST_STRIDE = 8
_MOST_VARIABLES = 512
_ROUGHLY = Stopping(20, 1e-3)


class Survey(NamedTuple):
    """What the first round finds. `classes` has the weight of each, if labels are classes."""

    features: Moments
    labels: Moments
    classes: Array

    @classmethod
    def of(cls, data: TrainingSet, has_classes: bool = True) -> Survey:
        survey: Survey = data.reduce(_survey, _merged, has_classes)
        if not survey.labels.weight:
            raise IllegalArgumentException("The weights of the training set are all zero")
        if not np.isfinite(survey.features.scatter).all():
            raise IllegalArgumentException("The features are too large: their variance overflows")
        return survey._replace(classes=_padded(survey.classes, data.declared_classes or 0))


def _survey(block: Block, has_classes: bool) -> Survey:
    classes = np.bincount(block.labels.astype(np.intp), block.weights) if has_classes else np.zeros(0)
    return Survey(Moments.of(block.features, block.weights), Moments.of(block.labels[:, None], block.weights), classes)


def _merged(left: Survey, right: Survey) -> Survey:
    classes = _padded(left.classes, len(right.classes)) + _padded(right.classes, len(left.classes))
    return Survey(left.features.merged(right.features), left.labels.merged(right.labels), classes)


def _padded(values: Array, least: int) -> Array:
    return np.append(values, np.zeros(max(0, least - len(values))))


def penalties(strength: float, l1_share: float, deviation: Array, is_standardized: bool) -> tuple[Array, Array]:
    """The L1 and L2 weights of the coefficients of features that are divided by `deviation`."""
    unit = np.ones(len(deviation)) if is_standardized else 1 / deviation
    return strength * l1_share * unit, strength * (1 - l1_share) * unit**2


class Solution(NamedTuple):
    """A row of coefficients, and an intercept, for each output."""

    coefficients: Array
    intercepts: Array
    history: list[float]


class Problem:
    """A point has a row for each output: the coefficients of the features that vary, then any intercept.

    `limits` are on the model's own coefficients, with the intercepts as a last column.
    """

    def __init__(
        self,
        data: TrainingSet,
        features: Moments,
        outputs: int,
        settings: SimpleNamespace,
        limits: Limits | None = None,
    ) -> None:
        self._data, self._features, self._outputs = data, features, outputs
        self._has_intercept: bool = settings.fitIntercept
        self._varying = np.flatnonzero(deviation := features.deviation())
        self._deviation = deviation[self._varying]
        # Centring mixes the intercept with the coefficients, after which its limits would be no box.
        is_centred = self._has_intercept and not (limits and np.isfinite([side[:, -1] for side in limits]).any())
        self._centre = features.mean[self._varying] * is_centred
        l1_share = getattr(settings, "elasticNetParam", 0.0)
        l1, l2 = penalties(settings.regParam, l1_share, self._deviation, settings.standardization)
        self._l1, self._l2 = self._point(l1, 0), self._point(l2, 0)
        self._limits = limits and (self._scaled(limits[0]), self._scaled(limits[1]))
        self._constants = np.zeros((outputs, data.width))
        if limits:
            self._constants = np.clip(self._constants, limits[0][:, :-1], limits[1][:, :-1]) * (deviation == 0)
        # Hashing leaves most features always zero, and rounds needn't carry those.
        self._is_narrowed = data.width > max(_MOST_VARIABLES, 2 * len(self._varying)) and not limits

    def _point(self, coefficients: Any, intercepts: Any) -> Array:
        point = np.empty((self._outputs, len(self._varying) + 1))
        point[:, :-1], point[:, -1] = coefficients, intercepts
        return (point if self._has_intercept else point[:, :-1]).reshape(-1)

    def _scaled(self, limit: Array) -> Array:
        return self._point(limit[:, self._varying] * self._deviation, limit[:, -1])

    def _model(self, point: Array, is_narrowed: bool = False) -> tuple[Array, Array]:
        """If it `is_narrowed`, for the blocks that `_narrowed` gives."""
        rows = point.reshape(self._outputs, -1)
        own = rows[:, : len(self._varying)] / self._deviation
        intercepts = rows[:, -1] - own @ self._centre if self._has_intercept else np.zeros(self._outputs)
        if is_narrowed:
            return np.pad(own, [(0, 0), (0, 1)]), intercepts
        coefficients = self._constants.copy()
        coefficients[:, self._varying] = own
        return coefficients, intercepts

    def _objective(self, total: Callable[..., Any], weight: float, l2: Array, loss: Loss, point: Array) -> Any:
        value, by_coefficient, by_intercept = total(loss_and_gradient, loss, *self._model(point, self._is_narrowed))
        by_varying = by_coefficient[:, :-1] if self._is_narrowed else by_coefficient[:, self._varying]
        centred = by_varying - np.outer(by_intercept, self._centre)
        gradient = self._point(centred / self._deviation, by_intercept)
        return value / weight + point @ (l2 * point) / 2, gradient / weight + l2 * point

    def solve(self, loss: Loss, start: Array | Solution, stopping: Stopping) -> Solution:
        """Starts from these intercepts alone, or goes on from an earlier solution."""
        data = self._data.map(_narrowed, self._varying) if self._is_narrowed else self._data
        objective = partial(self._objective, data.sum, self._features.weight, self._l2, loss)
        if isinstance(start, Solution):
            own = start.coefficients[:, self._varying]
            point = self._point(own * self._deviation, start.intercepts + own @ self._centre)
        else:
            point = self._point(0, start)
        with one_thread():
            if self._limits:
                found = minimize(objective, np.clip(point, *self._limits), stopping, self._limits)
            elif self._l1.any():
                found = minimize_with_l1(objective, point, stopping, self._l1)
            elif stopping.maxIter and self._sample:
                if not isinstance(start, Solution):
                    point = self._solve_sample(self._sample, loss, point).point
                found = minimize_near(objective, point, stopping, self._hessian(self._sample, loss, point))
            else:
                found = minimize(objective, point, stopping)
        return Solution(*self._model(found.point), found.history)

    @cached_property
    def _sample(self) -> Block | None:
        stride = self._features.rows // _SAMPLE_ROWS
        if stride < _LEAST_STRIDE or not 0 < len(self._l2) <= _MOST_VARIABLES or self._data.width > _MOST_VARIABLES:
            return None
        features, labels, weights = map(np.concatenate, zip(*self._data.collect(_some_rows, stride), strict=True))
        return Block(features, labels, weights / weights.sum(), 0, 0) if weights.any() else None

    @property
    def _sample_l2(self) -> Array:
        # A weak prior keeps the solution finite where the sample, unlike the data, is separable.
        return self._l2 + 1 / _SAMPLE_ROWS

    def _solve_sample(self, sample: Block, loss: Loss, point: Array) -> Minimum:
        objective = partial(self._objective, lambda of, *rest: of(sample, *rest), 1.0, self._sample_l2, loss)
        return minimize_near(objective, point, _ROUGHLY, self._hessian(sample, loss, point))

    @cached_property
    def _design(self) -> Array:
        """The sample's standardised features, with ones for the intercept."""
        assert self._sample
        design = np.ones((len(self._sample.labels), len(self._varying) + self._has_intercept))
        scaled = design[:, : len(self._varying)]
        np.subtract(self._sample.features.take(self._varying, axis=1), self._centre, out=scaled)
        scaled /= self._deviation
        return design

    def _hessian(self, sample: Block, loss: Loss, point: Array) -> Array:
        curvature = loss.curvature(margins_of(sample, *self._model(point)), sample.labels) * sample.weights
        hessian: Array = np.block([[(self._design.T * each) @ self._design for each in row] for row in curvature])
        return hessian + np.diag(self._sample_l2)


def _narrowed(block: Block, kept: Array) -> Block:
    """With the `kept` features, and then one that means nothing."""
    if isinstance(rows := block.features, np.ndarray):
        return block._replace(features=rows.take(np.append(kept, 0), axis=1))
    places = np.full(rows.shape[1], len(kept), rows.indices.dtype)
    places[kept] = np.arange(len(kept))
    return block._replace(features=sparse_rows(rows.data, places.take(rows.indices), rows.indptr, len(kept) + 1))


def _some_rows(block: Block, stride: int) -> tuple[Array, Array, Array]:
    # At random, as data may have a period.
    rows = np.flatnonzero(block.random().random(len(block.labels)) * stride < 1)
    return densified(block.features[rows]), block.labels[rows], block.weights[rows]
