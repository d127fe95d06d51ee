"""What mllib's fronts share: RDDs as DataFrames, and models that predict for a vector or an RDD of them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, Self

from firesteel.columns import Column, ObjectColumn
from firesteel.columns.column import Array
from firesteel.ml.kernels import unpacked
from firesteel.ml.linalg import VECTOR, Vector
from firesteel.ml.linalg.columns import Rows
from firesteel.ml.linalg.vectors import as_vector
from firesteel.ml.param import Params
from firesteel.ml.util import DefaultParamsReader, DefaultParamsWriter
from firesteel.mllib.linalg import _convert_to_vector
from firesteel.plan.steps import MapBatches
from firesteel.rdd.context import SparkContext
from firesteel.rdd.rdd import RDD
from firesteel.sql import DataFrame, SparkSession
from firesteel.sql.runtime.values import of_numbers
from firesteel.sql.types import DOUBLE, StructType


class LabeledPoint:
    def __init__(self, label: float, features: Any) -> None:
        self.label, self.features = float(label), _convert_to_vector(features)

    def __reduce__(self) -> tuple[Any, ...]:
        return LabeledPoint, (self.label, self.features)

    def __str__(self) -> str:
        return f"({self.label},{self.features})"

    def __repr__(self) -> str:
        return f"LabeledPoint({self.label}, {self.features})"


def frame_of(rows: RDD, schema: StructType | str) -> DataFrame:
    return SparkSession(rows.context).createDataFrame(rows, schema)


def vectors_frame(vectors: RDD) -> DataFrame:
    """With the column features."""
    return frame_of(vectors.map(lambda each: (as_vector(each),)), StructType().add("features", VECTOR))


def points_frame(points: RDD) -> DataFrame:
    """With the columns label and features."""
    return frame_of(points.map(_fields), StructType().add("label", DOUBLE).add("features", VECTOR))


def _fields(point: Any) -> tuple[float, Vector]:
    if not isinstance(point, LabeledPoint):
        raise TypeError(f"The data must be an RDD of LabeledPoint, not of {type(point).__name__}")
    return point.label, point.features


def predicted(function: Callable[[Rows], Array], x: Any, width: int) -> Any:
    """`function` of a matrix, for one vector or for an RDD of them."""
    if isinstance(x, RDD):
        return x._then(MapBatches(partial(_predict, function, width), row_wise=True))
    if len(vector := as_vector(x)) != width:
        raise ValueError(f"The model takes vectors of size {width}, not {len(vector)}")
    return function(vector._row())[0].item()


def _predict(function: Callable[[Rows], Array], width: int, _index: int, batches: Iterable[Column]) -> Iterator[Column]:
    for batch in batches:
        vectors = VECTOR.store_column(ObjectColumn(list(map(as_vector, batch.to_list()))))
        yield of_numbers(function(unpacked(vectors, VECTOR, "features", width)))


class SavedModel(Params):
    """Its `_learned` attributes are saved, in the format of `ml.storage`."""

    _learned: tuple[str, ...] = ()

    def save(self, sc: SparkContext, path: str) -> None:
        DefaultParamsWriter(self).session(SparkSession(sc)).save(path)

    @classmethod
    def load(cls, sc: SparkContext, path: str) -> Self:
        model: Self = DefaultParamsReader(cls).session(SparkSession(sc)).load(path)
        return model
