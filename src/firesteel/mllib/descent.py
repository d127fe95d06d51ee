"""Gradient descent with a step that shrinks, as the trainers "WithSGD" do it."""

from __future__ import annotations

from typing import Any

import numpy as np

from firesteel.columns.column import Array
from firesteel.errors import IllegalArgumentException
from firesteel.ml.linear.losses import Loss, loss_and_gradient
from firesteel.ml.param import Rule
from firesteel.ml.training import FINITE, Block, TrainingSet
from firesteel.mllib.common import points_frame
from firesteel.rdd.rdd import RDD


def l1_share(regType: str | None) -> float | None:
    if regType not in ("l1", "l2", "none", None):
        raise IllegalArgumentException(f"regType must be 'l1', 'l2' or None, not {regType!r}")
    return {"l1": 1.0, "l2": 0.0}.get(regType or "")


def descend(
    loss: Loss,
    labels: Rule,
    data: RDD,
    iterations: int = 100,
    step: float = 1.0,
    miniBatchFraction: float = 1.0,
    initialWeights: Any = None,
    regParam: float = 0.0,
    regType: str | None = None,
    intercept: bool = False,
    validateData: bool = True,
    convergenceTol: float = 0.001,
) -> tuple[Array, float]:
    """The weights and the intercept. As in Spark, the intercept starts at 1 and is penalised with the rest."""
    if not (0 < miniBatchFraction <= 1 and step > 0 and iterations >= 0 and regParam >= 0):
        raise IllegalArgumentException(
            "miniBatchFraction must be in (0, 1], step positive, and the others not negative"
        )
    share = l1_share(regType)
    with TrainingSet(points_frame(data), "features", "label", labels=labels if validateData else FINITE) as rows:
        point = np.append(np.zeros(rows.width) if initialWeights is None else initialWeights, float(intercept))
        if len(point) != rows.width + 1:
            raise IllegalArgumentException(f"initialWeights has {len(point) - 1} values for {rows.width} features")
        for turn in range(1, iterations + 1):
            count, gradient = rows.sum(_gradient, loss, point, miniBatchFraction, turn)
            if not count:
                continue
            gradient[-1] *= intercept
            rate, last = step / np.sqrt(turn), point
            point = point * (1 - rate * regParam * (share == 0)) - rate * gradient / count
            point = np.sign(point) * np.maximum(abs(point) - rate * regParam * (share == 1), 0)
            if turn > 1 and np.linalg.norm(point - last) < convergenceTol * max(float(np.linalg.norm(point)), 1):
                break
    return point[:-1], float(point[-1])


def _gradient(block: Block, loss: Loss, point: Array, fraction: float, turn: int) -> tuple[float, Array]:
    if fraction < 1:
        block = block._replace(weights=block.weights * (block.random(turn).random(len(block.labels)) < fraction))
    _, by_weight, by_intercept = loss_and_gradient(block, loss, point[None, :-1], point[-1:])
    return block.weights.sum(), np.append(by_weight, by_intercept)
