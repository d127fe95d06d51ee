"""The errors of a regression."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from firesteel.columns.column import Array
from firesteel.ml.kernels import number_column
from firesteel.ml.linear.moments import Moments
from firesteel.ml.metrics import inputs
from firesteel.ml.training import columns_of

if TYPE_CHECKING:
    from firesteel.sql import DataFrame


class Errors(NamedTuple):
    """Weighted sums, and the extreme weighted residuals. `moments` are of the prediction and the label.

    As in Spark, a row of no weight isn't counted.
    """

    moments: Moments
    squared: float
    absolute: float
    lowest: float
    highest: float

    @staticmethod
    def of(dataset: DataFrame, prediction: str, label: str, weight: str | None) -> Errors:
        # As in Spark, a prediction of NaN, such as ALS gives for a new user, makes the metrics NaN.
        columns = number_column(dataset, prediction), inputs.numbers(dataset, label), inputs.weights(dataset, weight)
        errors: Errors = inputs.of_some_rows(columns_of(dataset, *columns).reduce(_errors, _merged))
        return errors

    @property
    def meanSquaredError(self) -> float:
        return self.squared / self.moments.weight

    @property
    def meanAbsoluteError(self) -> float:
        return self.absolute / self.moments.weight

    @property
    def explainedVariance(self) -> float:
        return float(self.moments.scatter[0] / self.moments.weight + np.diff(self.moments.mean)[0] ** 2)

    def r2(self, through_origin: bool = False) -> float:
        total = self.moments.scatter[1] + through_origin * self.moments.weight * self.moments.mean[1] ** 2
        with np.errstate(divide="ignore", invalid="ignore"):
            return float(1 - self.squared / total)


def _errors(block: list[Array]) -> Errors:
    predictions, labels, weights = block
    residuals = labels - predictions
    scaled = residuals * np.sqrt(weights)
    sums = scaled @ scaled, abs(residuals) @ weights, scaled.min(), scaled.max()
    moments = Moments.of(predictions[:, None], weights, labels)._replace(rows=int(np.count_nonzero(weights)))
    return Errors(moments, *map(float, sums))


def _merged(left: Errors, right: Errors) -> Errors:
    sums = left.squared + right.squared, left.absolute + right.absolute
    extremes = min(left.lowest, right.lowest), max(left.highest, right.highest)
    return Errors(left.moments.merged(right.moments), *sums, *extremes)
