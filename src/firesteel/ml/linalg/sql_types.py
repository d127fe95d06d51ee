"""The SQL type of vectors, and the way between a batch of vectors and its stored form."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np

from firesteel.columns import (
    Column,
    SeqColumn,
    StructColumn,
    UnionColumn,
    from_list,
    typed,
)
from firesteel.columns.column import Array
from firesteel.errors import PySparkTypeError
from firesteel.ml.linalg.columns import Ragged
from firesteel.ml.linalg.vectors import DenseVector, SparseVector, Vector
from firesteel.sql.runtime.values import interleaved, numbers
from firesteel.sql.types import BYTE, DOUBLE, INTEGER, ArrayType, StructField, StructType, UserDefinedType


class SparkUDT(UserDefinedType):
    """It has Spark's names in a schema, so that each engine reads the other's Parquet files."""

    _package = "ml"

    @classmethod
    def module(cls) -> str:
        return f"pyspark.{cls._package}.linalg"

    def jsonValue(self) -> Any:
        return super().jsonValue() | {"class": f"org.apache.spark.{self._package}.linalg.{type(self).__name__}"}


class VectorUDT(SparkUDT):
    # The classes of what it loads.
    dense: ClassVar[type[DenseVector]] = DenseVector
    sparse: ClassVar[type[SparseVector]] = SparseVector

    @classmethod
    def sqlType(cls) -> StructType:
        return _STORED

    def simpleString(self) -> str:
        return "vector"

    def serialize(self, obj: Any) -> tuple[Any, ...]:
        if isinstance(_vector(obj), SparseVector):
            return 0, obj.size, obj.indices.tolist(), obj.values.tolist()
        return 1, None, None, obj.values.tolist()

    def deserialize(self, datum: Any) -> Vector:
        return self.dense(datum[3]) if datum[0] else self.sparse(*datum[1:])

    def load_column(self, stored: Column) -> Column:
        assert isinstance(stored, StructColumn)
        ragged = Ragged.of_column(stored)
        if ragged.is_dense.all():
            return self.dense._column(ragged.values, ragged.offsets)
        if not ragged.is_dense.any():
            return self.sparse._column(ragged.sizes, ragged.indices, ragged.values, ragged.offsets)
        forms = [self.load_column(stored.take(np.flatnonzero(ragged.is_dense == each))) for each in (False, True)]
        return UnionColumn.of_tags(ragged.is_dense.astype(np.uint8), forms)

    def store_column(self, objects: Column) -> Column:
        return stored(objects, _vector)


def stored(records: Column, convert_one: Callable[[Any], Vector]) -> Column:
    """A batch as SQL stores vectors. `convert_one` is given those of the records that are no vectors of ours."""
    records = typed(records)
    if isinstance(records, UnionColumn):
        options = [(np.flatnonzero(records.tags == tag), each) for tag, each in enumerate(records.used_options())]
        return interleaved([(rows, stored(each, convert_one)) for rows, each in options if len(rows)], records.length)
    if isinstance(records, StructColumn) and issubclass(records.type.kind, Vector):
        parts = dict(zip(records.type.names, records.fields, strict=True))
        values, offsets = _items(parts["array" if (is_dense := "array" in parts) else "values"])
        sizes = np.diff(offsets) if is_dense else numbers(parts["size"])
        indices = np.empty(0, np.int64) if is_dense else _items(parts["_indices"])[0]
        return Ragged(
            np.full(records.length, is_dense), sizes, offsets, indices, values.astype(float, copy=False)
        ).column()
    return stored(from_list([_plain(convert_one(each)) for each in records.to_list()]), convert_one)


def _plain(vector: Vector) -> Vector:
    """Of our own class."""
    if isinstance(vector, SparseVector):
        return SparseVector(vector.size, vector._indices, vector.values)
    return DenseVector(vector.values)


def _items(arrays: Column) -> tuple[Array, Array]:
    assert isinstance(arrays, SeqColumn)
    items, offsets = arrays.flatten()
    return numbers(items), offsets


_STORED = StructType(
    [
        StructField("type", BYTE, False),
        StructField("size", INTEGER),
        StructField("indices", ArrayType(INTEGER, False)),
        StructField("values", ArrayType(DOUBLE, False)),
    ]
)
VECTOR = Vector.__UDT__ = VectorUDT()


def _vector(value: Any) -> Vector:
    if not isinstance(value, Vector):
        raise PySparkTypeError(f"A column of vectors can't hold {value!r}, a {type(value).__name__}")
    return value
