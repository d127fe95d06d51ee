"""Losses of margins. Margins have a row for each of the model's outputs, and a column for each example."""

from __future__ import annotations

from typing import NamedTuple, Protocol

import numpy as np

from firesteel.columns.column import Array
from firesteel.ml.training import Block


class Loss(Protocol):
    def __call__(self, margins: Array, labels: Array) -> tuple[Array, Array]:
        """Each example's loss, and its derivative by each margin."""

    def curvature(self, margins: Array, labels: Array) -> Array:
        """The second derivatives, by output, output and example."""


class Logistic:
    def __call__(self, margins: Array, labels: Array) -> tuple[Array, Array]:
        # One exponential, which can't overflow, serves for both.
        small = np.exp(-abs(margin := margins[0]))
        losses = np.log1p(small) + np.maximum(margin, 0) - labels * margin
        return losses, (np.copysign(1 / (1 + small) - 0.5, margin) + (0.5 - labels))[None]

    def curvature(self, margins: Array, labels: Array) -> Array:
        small: Array = np.exp(-abs(margins))
        return (small / (1 + small) ** 2)[None]


class Softmax:
    def __call__(self, margins: Array, labels: Array) -> tuple[Array, Array]:
        shifted, right = margins - margins.max(axis=0), (labels.astype(np.intp), np.arange(len(labels)))
        slopes = np.exp(shifted)
        slopes /= (totals := slopes.sum(axis=0))
        slopes[right] -= 1
        return np.log(totals) - shifted[right], slopes

    def curvature(self, margins: Array, labels: Array) -> Array:
        chances = np.exp(margins - margins.max(axis=0))
        chances /= chances.sum(axis=0)
        result: Array = chances[:, None] * (np.eye(len(margins))[:, :, None] - chances)
        return result


class Squared(NamedTuple):
    """Of labels divided by `unit`."""

    unit: float

    def __call__(self, margins: Array, labels: Array) -> tuple[Array, Array]:
        errors = margins - labels / self.unit
        return errors[0] ** 2 / 2, errors

    def curvature(self, margins: Array, labels: Array) -> Array:
        return np.ones((1, *margins.shape))


class Hinge(NamedTuple):
    """With its corner rounded over `width`, as L-BFGS needs a gradient that is continuous."""

    width: float

    def __call__(self, margins: Array, labels: Array) -> tuple[Array, Array]:
        signs = 2 * labels - 1
        shortfalls = 1 - signs * margins[0] + self.width / 2
        slopes = np.clip(shortfalls / self.width, 0, 1)
        return slopes * (shortfalls - slopes * self.width / 2), (-signs * slopes)[None]

    def curvature(self, margins: Array, labels: Array) -> Array:
        # That of a rounding wide enough for a sample to have examples within it.
        width = max(self.width, 0.5)
        result: Array = (abs(1 - (2 * labels - 1) * margins) < width / 2)[None] / width
        return result


def margins_of(block: Block, coefficients: Array, intercepts: Array) -> Array:
    margins: Array = np.add(coefficients @ block.features.T, intercepts[:, None], order="C")
    return margins


def loss_and_gradient(block: Block, loss: Loss, coefficients: Array, intercepts: Array) -> tuple[float, Array, Array]:
    """The block is still in the processor's cache for the second product, so memory is read once."""
    losses, slopes = loss(margins_of(block, coefficients, intercepts), block.labels)
    slopes *= block.weights
    return float(losses @ block.weights), slopes @ block.features, slopes.sum(axis=1)
