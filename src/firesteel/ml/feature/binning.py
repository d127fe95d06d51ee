"""Stages that put numbers into ranges."""

from __future__ import annotations

import math
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from firesteel.columns.column import Array
from firesteel.errors import IllegalArgumentException
from firesteel.ml.attributes import Feature, size_of
from firesteel.ml.base import Estimator, Model, Transformer
from firesteel.ml.feature.forms import as_dense, mapped, sized
from firesteel.ml.feature.stage import NOT_NAN, EachColumn, HandlesInvalid, Output, with_outputs
from firesteel.ml.kernels import computed, input_column, number_column
from firesteel.ml.linalg import VectorUDT
from firesteel.ml.linalg.columns import Rows, stored_values, with_values
from firesteel.ml.param import Rule, at_least, each, param
from firesteel.ml.param.shared import HasRelativeError
from firesteel.ml.training import checked
from firesteel.sql.dataframe.base import known
from firesteel.sql.runtime.printing import print_reals
from firesteel.sql.types import DOUBLE, NumericType

if TYPE_CHECKING:
    from firesteel.sql import DataFrame

_SPLITS = Rule(
    "at least three numbers, each above the last",
    lambda splits: len(splits) >= 3 and all(low < high for low, high in pairwise(splits)),
)


class Binarizer(EachColumn, Transformer):
    """Takes any numbers, where Spark takes only doubles, or vectors."""

    threshold = param(float, 0.0, "the value above which the result is 1")
    thresholds = param(list[float], None, "a threshold for each of inputCols")

    def _transform(self, dataset: DataFrame) -> DataFrame:
        columns = zip(self._pairs(), self._for_each("threshold", "thresholds", can_share=True), strict=True)
        return with_outputs(dataset, {output: _binarized(dataset, name, limit) for (name, output), limit in columns})


def _binarized(dataset: DataFrame, name: str, threshold: float) -> Output:
    column = input_column(dataset, name, NumericType | VectorUDT, "numbers or vectors")
    if isinstance(column.type, VectorUDT):
        return sized(mapped(partial(_above, threshold), column, "smaller"), size_of(column))
    numbers = [number_column(dataset, name)]
    return computed("above", lambda values: checked(values, NOT_NAN, name) > threshold, numbers, DOUBLE), {}


def _above(threshold: float, matrix: Rows) -> Rows:
    matrix = as_dense(matrix) if threshold < 0 else matrix
    return with_values(matrix, (stored_values(matrix) > threshold).astype(np.float64))


class Bucketizer(EachColumn, HandlesInvalid, Model):
    """A null stays null unless it is skipped. With handleInvalid="keep", NaN has a bucket of its own, the last."""

    splits = param(list[float], None, "where the buckets start, and where the last ends", _SPLITS)
    splitsArray = param(list[list[float]], None, "the splits for each of inputCols", each(_SPLITS))

    def _transform(self, dataset: DataFrame) -> DataFrame:
        mode, outputs = self._settings().handleInvalid, {}
        for (name, output), splits in zip(self._pairs(), self._for_each("splits", "splitsArray"), strict=True):
            numbers = number_column(dataset, name)
            if mode == "skip":
                dataset = dataset.where(known(numbers).isNotNull() & ~known(numbers).isNaN())
            kernel = partial(_buckets, name, np.array(splits), mode != "error")
            ranges = [f"{low}, {high}" for low, high in pairwise(print_reals(np.array(splits)).to_list())]
            metadata = Feature("nominal", values=ranges, is_ordinal=True).metadata()
            outputs[output] = computed("bucket", kernel, [numbers], DOUBLE, keeps_nulls=True), metadata
        return with_outputs(dataset, outputs)


def _buckets(name: str, splits: Array, keeps_nan: bool, values: Array) -> Array:
    is_nan = np.isnan(values)
    if is_nan.any() and not keeps_nan:
        raise IllegalArgumentException(
            f"The column {name} has a NaN. Fill it in, or give Bucketizer handleInvalid='skip' or 'keep'."
        )
    if (outside := (values < splits[0]) | (values > splits[-1])).any():
        raise IllegalArgumentException(
            f"The column {name} has the value {values[outside][0]}, outside the splits [{splits[0]}, {splits[-1]}]"
        )
    buckets: Array = np.searchsorted(splits[1:-1], values, "right") + is_nan
    return buckets


class QuantileDiscretizer(EachColumn, HandlesInvalid, HasRelativeError, Estimator[Bucketizer]):
    numBuckets = param(int, 2, "the most buckets; equal quantiles make fewer", at_least(2))
    numBucketsArray = param(list[int], None, "the most buckets for each of inputCols", each(at_least(2)))

    def _fit(self, dataset: DataFrame) -> Bucketizer:
        names = [name for name, _ in self._pairs()]
        counts = self._for_each("numBuckets", "numBucketsArray", can_share=True)
        numbers = dataset.select(
            *[known(number_column(dataset, name)).alias(f"_{at}") for at, name in enumerate(names)]
        )
        fractions = sorted({step / count for count in counts for step in range(1, count)})
        found, splits = numbers.approxQuantile(numbers.columns, fractions, self._settings().relativeError), []
        for name, count, quantiles in zip(names, counts, found, strict=True):
            if not quantiles:
                raise IllegalArgumentException(f"The column {name} has no value but nulls and NaN")
            at_fraction = dict(zip(fractions, quantiles, strict=True))
            splits.append(sorted({-math.inf, math.inf, *[at_fraction[step / count] + 0.0 for step in range(1, count)]}))
        return self._fitted(Bucketizer(splits=splits[0]) if self.isSet("inputCol") else Bucketizer(splitsArray=splits))
