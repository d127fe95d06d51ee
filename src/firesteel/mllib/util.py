"""Reading, writing and converting mllib's data."""

from __future__ import annotations

from typing import Any

import numpy as np

from firesteel.ml import linalg as ml
from firesteel.ml.kernels import input_column
from firesteel.mllib import linalg
from firesteel.mllib.common import LabeledPoint
from firesteel.mllib.linalg import DenseVector, SparseVector, Vector, Vectors, _convert_to_vector
from firesteel.rdd.context import SparkContext
from firesteel.rdd.rdd import RDD
from firesteel.sql import DataFrame, SparkSession
from firesteel.sql.builtins.registry import call
from firesteel.sql.dataframe.base import known
from firesteel.sql.runtime.values import takes_as_is
from firesteel.sql.types import DataType

__all__ = ["MLUtils"]


def _converter(family: type[DataType], target: DataType) -> Any:
    def convert(dataset: DataFrame, *cols: str) -> DataFrame:
        """The named columns, or else all that have such a type."""
        names = cols or [field.name for field in dataset.schema if isinstance(field.dataType, family)]
        columns = {name: input_column(dataset, name, family, f"a {target.simpleString()}") for name in names}
        return dataset.withColumns(
            {name: known(call("convert", takes_as_is, [column], target, "nulls")) for name, column in columns.items()}
        )

    return staticmethod(convert)


def _libsvm_line(point: LabeledPoint) -> str:
    features = point.features
    indices = features.indices.tolist() if isinstance(features, SparseVector) else range(len(features))
    entries = [f"{index + 1}:{value}" for index, value in zip(indices, features.values.tolist(), strict=True)]
    return " ".join([str(point.label), *entries])


def _parsed_point(line: str) -> LabeledPoint:
    label, _, features = line.strip().removeprefix("(").removesuffix(")").partition(",")
    return LabeledPoint(float(label), Vectors.parse(features))


class MLUtils:
    @staticmethod
    def loadLibSVMFile(sc: SparkContext, path: str, numFeatures: int = -1, minPartitions: int | None = None) -> RDD:
        reader = SparkSession(sc).read.format("libsvm")
        rows = (reader.option("numFeatures", numFeatures) if numFeatures > 0 else reader).load(path)
        if minPartitions and rows.rdd.getNumPartitions() < minPartitions:
            rows = rows.repartition(minPartitions)
        return rows.rdd.map(lambda row: LabeledPoint(row[0], row[1]))

    @staticmethod
    def saveAsLibSVMFile(data: RDD, dir: str) -> None:
        data.map(_libsvm_line).saveAsTextFile(dir)

    @staticmethod
    def loadLabeledPoints(sc: SparkContext, path: str, minPartitions: int | None = None) -> RDD:
        return sc.textFile(path, minPartitions).map(_parsed_point)

    @staticmethod
    def loadVectors(sc: SparkContext, path: str) -> RDD:
        return sc.textFile(path).map(Vectors.parse)

    @staticmethod
    def appendBias(data: Any) -> Vector:
        vector = _convert_to_vector(data)
        if isinstance(vector, SparseVector):
            return SparseVector(vector.size + 1, np.append(vector.indices, vector.size), np.append(vector.values, 1))
        return DenseVector(np.append(vector.values, 1))

    convertVectorColumnsToML = _converter(ml.VectorUDT, ml.VectorUDT())
    convertVectorColumnsFromML = _converter(ml.VectorUDT, linalg.VectorUDT())
    convertMatrixColumnsToML = _converter(ml.MatrixUDT, ml.MatrixUDT())
    convertMatrixColumnsFromML = _converter(ml.MatrixUDT, linalg.MatrixUDT())
