"""Local vectors and matrices, and their SQL types. `columns` has whole batches of vectors as matrices."""

from firesteel.ml.linalg.matrices import DenseMatrix, Matrices, Matrix, MatrixUDT, SparseMatrix
from firesteel.ml.linalg.sql_types import VECTOR, VectorUDT
from firesteel.ml.linalg.vectors import DenseVector, SparseVector, Vector, Vectors

__all__ = [
    "VECTOR", "DenseMatrix", "DenseVector", "Matrices", "Matrix", "MatrixUDT", "SparseMatrix", "SparseVector", "Vector",
    "VectorUDT", "Vectors",
]  # fmt: skip
