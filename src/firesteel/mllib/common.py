"""What mllib's fronts share: RDDs as DataFrames, and models that predict for a vector or an RDD of them.

Programs call `predict` on one vector inside `map`, so a model that allows it has a way for that which compiles.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np

from firesteel.columns import Column, NumberColumn, SeqColumn, StructColumn, from_list, typed
from firesteel.columns.column import Array
from firesteel.columns.infer import declare_typed
from firesteel.ml.kernels import unpacked
from firesteel.ml.linalg import VECTOR, DenseVector, Vector
from firesteel.ml.linalg.columns import Rows, from_matrix
from firesteel.ml.linalg.sql_types import stored
from firesteel.ml.linalg.vectors import as_vector
from firesteel.ml.param import Params
from firesteel.ml.util import DefaultParamsReader, DefaultParamsWriter
from firesteel.mllib.linalg import _convert_to_vector
from firesteel.plan.steps import MapBatches
from firesteel.rdd.context import SparkContext
from firesteel.rdd.rdd import RDD
from firesteel.sql import DataFrame, SparkSession
from firesteel.sql.runtime.storing import Accepts, from_python
from firesteel.sql.runtime.values import of_numbers
from firesteel.sql.tables.table import Records
from firesteel.sql.types import DOUBLE, StructType

_FIELDS = ("label", "features")


class LabeledPoint:
    def __init__(self, label: float, features: Any) -> None:
        self.label, self.features = float(label), _convert_to_vector(features)

    def __str__(self) -> str:
        return f"({self.label},{self.features})"

    def __repr__(self) -> str:
        return f"LabeledPoint({self.label}, {self.features})"


def _points(points: list[Any], depth: int = 0) -> Column:
    fields = [from_list([getattr(point, name) for point in points], depth) for name in _FIELDS]
    return StructColumn(fields, len(points), LabeledPoint, _FIELDS)


def _if_plain(points: list[Any], depth: int) -> Column | None:
    """A program may have given them more attributes."""
    return _points(points, depth) if max(map(len, map(vars, points))) == len(_FIELDS) else None


declare_typed(LabeledPoint, _if_plain)


def frame_of(rows: RDD, schema: StructType | str) -> DataFrame:
    return SparkSession(rows.context).createDataFrame(rows, schema)


def _stored_frame(records: RDD, schema: StructType, fields_of: Callable[[Column], list[Column]]) -> DataFrame:
    rows = each_batch(records, lambda batch: StructColumn(fields_of(batch), batch.length))
    return SparkSession(records.context)._frame(Records(schema, rows._lineage, "RDD", None).scan())


def each_batch(records: RDD, function: Callable[[Column], Column]) -> RDD:
    return records._then(MapBatches(lambda _, batches: map(function, filter(len, batches)), row_wise=True))


def stored_vectors(batch: Column) -> Column:
    """Arrays, lists and tuples of numbers will do."""
    records = typed(batch)
    if isinstance(records, SeqColumn) and records.type.kind in (list, tuple, np.ndarray):
        items, offsets = records.flatten()
        if isinstance(items, NumberColumn):
            records = DenseVector._column(items.values, offsets)
    elif isinstance(records, StructColumn) and records.type.is_tuple:
        numbers = [field.values for field in records.fields if isinstance(field, NumberColumn)]
        if numbers and len(numbers) == len(records.fields):
            return from_matrix(np.column_stack(numbers))
    return stored(records, as_vector)


def vectors_frame(vectors: RDD) -> DataFrame:
    """With the column features."""
    return _stored_frame(vectors, StructType().add("features", VECTOR), lambda batch: [stored_vectors(batch)])


def points_frame(points: RDD) -> DataFrame:
    """With the columns label and features."""
    return _stored_frame(points, StructType().add("label", DOUBLE).add("features", VECTOR), _stored_points)


def _stored_points(batch: Column) -> list[Column]:
    points = typed(batch)
    if not (isinstance(points, StructColumn) and points.type.shape == (LabeledPoint, _FIELDS, len(_FIELDS))):
        points = _points(list(map(_checked, points.to_list())))
    labels, features = points.children
    return [from_python(labels, DOUBLE, Accepts.NARROWER), stored_vectors(features)]


def _checked(point: Any) -> LabeledPoint:
    if not isinstance(point, LabeledPoint):
        raise TypeError(f"The data must be an RDD of LabeledPoint, not of {type(point).__name__}")
    return point


def predicted(function: Callable[[Rows], Array], x: Any, width: int) -> Any:
    """`function` of a matrix, for one vector or for an RDD of them."""
    if isinstance(x, RDD):
        return each_batch(x, partial(_predict, function, width))
    return function(sized(x, width)._row())[0].item()


def sized(x: Any, width: int) -> Vector:
    if (vector := _convert_to_vector(x)).size != width:
        raise ValueError(f"The model takes vectors of size {width}, not {vector.size}")
    return vector


def _predict(function: Callable[[Rows], Array], width: int, batch: Column) -> Column:
    return of_numbers(function(unpacked(stored_vectors(batch), VECTOR, "features", width)))


class SavedModel(Params):
    """Its `_learned` attributes are saved, in the format of `ml.storage`."""

    _learned: tuple[str, ...] = ()

    def save(self, sc: SparkContext, path: str) -> None:
        DefaultParamsWriter(self).session(SparkSession(sc)).save(path)

    @classmethod
    def load(cls, sc: SparkContext, path: str) -> Self:
        model: Self = DefaultParamsReader(cls).session(SparkSession(sc)).load(path)
        return model
