"""mllib's vectors and matrices. They are kinds of ml's, so either serves wherever the other does."""

from __future__ import annotations

import json
from typing import Any

import numpy as np

from firesteel.ml import linalg as ml
from firesteel.ml.linalg import Matrix, Vector
from firesteel.ml.linalg.vectors import as_vector

__all__ = [
    "DenseMatrix", "DenseVector", "Matrices", "Matrix", "MatrixUDT", "SparseMatrix", "SparseVector", "Vector",
    "VectorUDT", "Vectors",
]  # fmt: skip


class VectorUDT(ml.VectorUDT):
    _package = "mllib"


class MatrixUDT(ml.MatrixUDT):
    _package = "mllib"


class DenseVector(ml.DenseVector):
    __UDT__ = VectorUDT()

    def asML(self) -> ml.DenseVector:
        return ml.DenseVector(self.array)

    @staticmethod
    def parse(s: str) -> Vector:
        return Vectors.parse(s)


class SparseVector(ml.SparseVector):
    __UDT__ = VectorUDT()

    def asML(self) -> ml.SparseVector:
        return ml.SparseVector(self.size, self._indices, self.values)

    @staticmethod
    def parse(s: str) -> Vector:
        return Vectors.parse(s)


class DenseMatrix(ml.DenseMatrix):
    __UDT__ = MatrixUDT()

    def asML(self) -> ml.DenseMatrix:
        return ml.DenseMatrix(**vars(self))


class SparseMatrix(ml.SparseMatrix):
    __UDT__ = MatrixUDT()

    def asML(self) -> ml.SparseMatrix:
        return ml.SparseMatrix(**vars(self))


VectorUDT.dense, VectorUDT.sparse = DenseVector, SparseVector
MatrixUDT.dense, MatrixUDT.sparse = DenseMatrix, SparseMatrix


class Vectors(ml.Vectors):
    _dense, _sparse = DenseVector, SparseVector

    @staticmethod
    def fromML(vec: Vector) -> Vector:
        if isinstance(vec, ml.SparseVector):
            return SparseVector(vec.size, vec._indices, vec.values)
        return DenseVector(vec.values)

    @staticmethod
    def stringify(vector: Vector) -> str:
        return str(vector)

    @staticmethod
    def parse(s: str) -> Vector:
        """The inverse of `str`."""
        text = s.replace("(", "[").replace(")", "]").replace("nan", "NaN").replace("inf", "Infinity")
        try:
            parts = json.loads(text)
        except ValueError:
            raise ValueError(f"{s!r} is not the text of a vector") from None
        return SparseVector(*parts) if "(" in s else DenseVector(parts)


class Matrices(ml.Matrices):
    _type = DenseMatrix.__UDT__

    @staticmethod
    def fromML(mat: Matrix) -> Matrix:
        return (SparseMatrix if isinstance(mat, ml.SparseMatrix) else DenseMatrix)(**vars(mat))


def _convert_to_vector(value: Any) -> Vector:
    if isinstance(value, (DenseVector, SparseVector)):
        return value
    return DenseVector(value) if isinstance(value, (list, tuple, np.ndarray)) else Vectors.fromML(as_vector(value))
