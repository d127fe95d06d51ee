"""Fills in missing numbers."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from firesteel.errors import IllegalArgumentException
from firesteel.ml.base import Estimator, Model
from firesteel.ml.feature.stage import EachColumn
from firesteel.ml.kernels import input_column, number_column
from firesteel.ml.param import one_of, param
from firesteel.ml.param.shared import HasRelativeError
from firesteel.sql import SparkSession
from firesteel.sql import functions as F
from firesteel.sql.dataframe.base import known
from firesteel.sql.types import DOUBLE, StructField, StructType

if TYPE_CHECKING:
    from firesteel.sql import DataFrame


class _ImputerParams(EachColumn, HasRelativeError):
    strategy = param(str, "mean", "what stands in for a missing value", one_of("mean", "median", "mode"))
    missingValue = param(float, math.nan, "the value that counts as missing, as a null always does")


class ImputerModel(_ImputerParams, Model):
    """An output column may replace its input."""

    _learned, _shown = ("_surrogates",), ("strategy", "missingValue")

    def __init__(self, surrogates: dict[str, float]) -> None:
        super().__init__()
        self._surrogates = surrogates

    @property
    def surrogateDF(self) -> DataFrame:
        schema = StructType([StructField(name, DOUBLE, False) for name in self._surrogates])
        return SparkSession.builder.getOrCreate().createDataFrame([tuple(self._surrogates.values())], schema)

    def _transform(self, dataset: DataFrame) -> DataFrame:
        columns = {}
        for name, output in self._pairs():
            if name not in self._surrogates:
                raise IllegalArgumentException(f"{self.uid} was fitted to {list(self._surrogates)}, not to {name}")
            numbers, column = known(number_column(dataset, name)), input_column(dataset, name)
            is_missing = numbers.isNull() | (numbers == self._settings().missingValue)
            columns[output] = F.when(is_missing, F.lit(self._surrogates[name]).cast(column.type)).otherwise(
                known(column)
            )
        return dataset.withColumns(columns)


class Imputer(_ImputerParams, Estimator[ImputerModel]):
    def _fit(self, dataset: DataFrame) -> ImputerModel:
        settings, names = self._settings(), [name for name, _ in self._pairs()]
        accuracy = math.ceil(1 / max(settings.relativeError, 1e-9))
        aggregate = {"mean": F.avg, "median": lambda values: F.percentile_approx(values, 0.5, accuracy), "mode": F.mode}
        numbers = [known(number_column(dataset, name)) for name in names]
        usable = [F.when(~each.isNaN() & (each != settings.missingValue), each) for each in numbers]
        surrogates = dict(zip(names, dataset.agg(*map(aggregate[settings.strategy], usable)).collect()[0], strict=True))
        for name, surrogate in surrogates.items():
            if surrogate is None:
                raise IllegalArgumentException(f"The column {name} has no value that isn't null, NaN or missing")
        return self._fitted(ImputerModel(surrogates))
