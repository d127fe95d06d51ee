"""Labelled points, and linear regression by gradient descent."""

from __future__ import annotations

from typing import Any

from firesteel.columns.column import Array
from firesteel.ml.linalg.columns import Rows
from firesteel.ml.linear.losses import Squared
from firesteel.ml.training import FINITE
from firesteel.mllib.common import LabeledPoint as LabeledPoint
from firesteel.mllib.common import SavedModel, predicted, sized
from firesteel.mllib.descent import descend
from firesteel.mllib.linalg import Vector, _convert_to_vector
from firesteel.rdd.rdd import RDD

__all__ = [
    "LassoModel",
    "LassoWithSGD",
    "LinearModel",
    "LinearRegressionModel",
    "LinearRegressionWithSGD",
    "RidgeRegressionModel",
    "RidgeRegressionWithSGD",
]


class LinearModel(SavedModel):
    _learned: tuple[str, ...] = ("_weights", "intercept")

    def __init__(self, weights: Any, intercept: float) -> None:
        super().__init__()
        self._weights, self.intercept = _convert_to_vector(weights).toArray(), float(intercept)

    weights = property(lambda self: _convert_to_vector(self._weights))
    numFeatures = property(lambda self: len(self._weights))

    def _predict(self, rows: Rows) -> Array:
        margins: Array = rows @ self._weights + self.intercept
        return margins

    def predict(self, x: Any) -> Any:
        if isinstance(x, RDD):
            return predicted(self._predict, x, self.numFeatures)
        return self._predict_one(sized(x, self.numFeatures))

    def _predict_one(self, vector: Vector) -> Any:
        return vector.dot(self._weights) + self.intercept

    def __repr__(self) -> str:
        return f"(weights={self.weights}, intercept={self.intercept!r})"


class LinearRegressionModel(LinearModel):
    pass


class LassoModel(LinearModel):
    pass


class RidgeRegressionModel(LinearModel):
    pass


class LinearRegressionWithSGD:
    @staticmethod
    def train(data: RDD, *args: Any, **options: Any) -> LinearRegressionModel:
        """The arguments are those of `descend`."""
        return LinearRegressionModel(*descend(Squared(1), FINITE, data, *args, **options))


class _PenalisedWithSGD:
    _model: type[LinearModel]
    _penalty: str

    @classmethod
    def train(
        cls,
        data: RDD,
        iterations: int = 100,
        step: float = 1.0,
        regParam: float = 0.01,
        miniBatchFraction: float = 1.0,
        initialWeights: Any = None,
        intercept: bool = False,
        validateData: bool = True,
        convergenceTol: float = 0.001,
    ) -> LinearModel:
        first = iterations, step, miniBatchFraction, initialWeights, regParam, cls._penalty
        return cls._model(*descend(Squared(1), FINITE, data, *first, intercept, validateData, convergenceTol))


class LassoWithSGD(_PenalisedWithSGD):
    _model, _penalty = LassoModel, "l1"


class RidgeRegressionWithSGD(_PenalisedWithSGD):
    _model, _penalty = RidgeRegressionModel, "l2"
