"""Penalised least squares from the moments of the features and the label, which take one round."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from firesteel.columns.column import Array
from firesteel.errors import IllegalArgumentException
from firesteel.ml.linear.moments import Moments
from firesteel.ml.linear.optimizer import Stopping, minimize_with_l1, one_thread
from firesteel.ml.linear.problem import penalties
from firesteel.ml.training import Block

MOST_FEATURES = 4096
# A feature of which the ones before it leave less than this unexplained depends on them.
_DEPENDENT = 1e-12


class Fit(NamedTuple):
    """`variances` are of the coefficients and any intercept, for noise of variance 1. L1 or dependence leaves none."""

    coefficients: Array
    intercept: float
    history: list[float]
    variances: Array | None = None


def normal_moments(block: Block) -> Moments:
    return Moments.of(block.features, block.weights, block.labels, in_pairs=True)


def check_width(width: int) -> None:
    if width > MOST_FEATURES:
        raise IllegalArgumentException(f"The normal equations take up to {MOST_FEATURES} features, not {width}")


def label_unit(mean: float, deviation: float, has_intercept: bool, strength: float) -> float:
    """What labels are divided by, which as in Spark weakens an L2 penalty too. 0 if there is nothing to fit."""
    if deviation or has_intercept or not mean:
        return deviation
    if strength:
        raise IllegalArgumentException("The label is constant, so a model without an intercept can't be regularized")
    return abs(mean)


def least_squares(
    moments: Moments,
    has_intercept: bool,
    strength: float,
    l1_share: float = 0.0,
    *,
    scales_features: bool = True,
    scales_label: bool = True,
    stopping: Stopping | None = None,
) -> Fit:
    """The label is the last column of `moments`. An L1 penalty needs `stopping`."""
    if not moments.weight:
        raise IllegalArgumentException("The weights of the training set are all zero")
    if not np.isfinite(moments.scatter).all():
        raise IllegalArgumentException("The features or labels are too large: their variance overflows")
    mean, deviation = moments.mean, moments.deviation(is_unbiased=False)
    coefficients, varying = np.zeros(len(mean) - 1), np.flatnonzero(deviation[:-1])
    unit = label_unit(mean[-1], deviation[-1], has_intercept, strength * scales_label)
    if not (unit and len(varying)):
        return Fit(coefficients, float(mean[-1]) * has_intercept, [0.0])
    used, scale = np.append(varying, -1), np.append(deviation[varying], unit)
    products = moments.scatter[np.ix_(used, used)] / moments.weight
    if not has_intercept:
        products += np.outer(mean[used], mean[used])
    products /= np.outer(scale, scale)
    l1, l2 = penalties(strength / unit if scales_label else strength, l1_share, scale[:-1], scales_features)
    gram, target = products[:-1, :-1] + np.diag(l2), products[-1, :-1]

    def objective(point: Array) -> tuple[float, Array]:
        gradient = gram @ point - target
        return (products[-1, -1] + point @ (gradient - target)) / 2, gradient

    inverse, history = None, [0.0]
    if stopping and l1.any():
        with one_thread():
            point, history = minimize_with_l1(objective, np.zeros(len(varying)), stopping, l1)
    else:
        point, inverse = _solved(gram, target)
    coefficients[varying] = point * unit / scale[:-1]
    intercept = float(mean[-1] - mean[:-1] @ coefficients) if has_intercept else 0.0
    if inverse is None or len(varying) < len(coefficients):
        return Fit(coefficients, intercept, history)
    centre = mean[:-1] / scale[:-1]
    variances = np.append(np.diag(inverse) / scale[:-1] ** 2, [1 + centre @ inverse @ centre] * has_intercept)
    return Fit(coefficients, intercept, history, variances / moments.weight)


def _solved(gram: Array, target: Array) -> tuple[Array, Array | None]:
    """The solution and the inverse; or, if features depend on each other, the shortest solution."""
    from scipy.linalg import cho_solve, lapack, pinvh

    with one_thread():
        factor, has_failed = lapack.dpotrf(gram)
        if has_failed or (np.diag(factor) ** 2 < _DEPENDENT * np.diag(gram)).any():
            return pinvh(gram, rtol=_DEPENDENT) @ target, None
        return cho_solve((factor, False), target), cho_solve((factor, False), np.eye(len(gram)))
