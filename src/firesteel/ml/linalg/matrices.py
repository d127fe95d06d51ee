"""Dense and sparse matrices. Their values go column by column, or row by row if they are `isTransposed`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np

from firesteel.columns.column import Array
from firesteel.errors import PySparkTypeError
from firesteel.ml.linalg.sql_types import SparkUDT
from firesteel.ml.linalg.vectors import abridged
from firesteel.sql.types import BOOLEAN, BYTE, DOUBLE, INTEGER, ArrayType, StructField, StructType

_MOST_PRINTED = 16


class MatrixUDT(SparkUDT):
    # The classes of what it loads.
    dense: ClassVar[type[DenseMatrix]]
    sparse: ClassVar[type[SparseMatrix]]

    @classmethod
    def sqlType(cls) -> StructType:
        return StructType(
            [
                StructField("type", BYTE, False),
                StructField("numRows", INTEGER, False),
                StructField("numCols", INTEGER, False),
                StructField("colPtrs", ArrayType(INTEGER, False)),
                StructField("rowIndices", ArrayType(INTEGER, False)),
                StructField("values", ArrayType(DOUBLE, False)),
                StructField("isTransposed", BOOLEAN, False),
            ]
        )

    def simpleString(self) -> str:
        return "matrix"

    def serialize(self, obj: Any) -> tuple[Any, ...]:
        if not isinstance(obj, Matrix):
            raise PySparkTypeError(f"A column of matrices can't hold {obj!r}, a {type(obj).__name__}")
        places = (obj.colPtrs.tolist(), obj.rowIndices.tolist()) if isinstance(obj, SparseMatrix) else (None, None)
        return int(places[0] is None), obj.numRows, obj.numCols, *places, obj.values.tolist(), obj.isTransposed

    def deserialize(self, datum: Any) -> Matrix:
        return self.dense(*datum[1:3], *datum[5:]) if datum[0] else self.sparse(*datum[1:])


def _listed(values: Array, spell: Callable[[Any], str] = str) -> str:
    if len(values) <= _MOST_PRINTED:
        return f"[{', '.join(map(spell, values))}]"
    half = _MOST_PRINTED // 2
    return f"[{', '.join([*map(spell, values[:half]), '...', *map(spell, values[-half:])])}]"


class Matrix:
    __UDT__ = MatrixUDT()
    values: Array

    def __init__(self, numRows: int, numCols: int, isTransposed: bool = False) -> None:
        self.numRows, self.numCols, self.isTransposed = int(numRows), int(numCols), bool(isTransposed)

    def toArray(self) -> Array:
        raise NotImplementedError

    def _check_within(self, row: int, column: int) -> None:
        if not (0 <= row < self.numRows and 0 <= column < self.numCols):
            raise IndexError(f"({row}, {column}) is outside a matrix of {self.numRows} by {self.numCols}")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Matrix) and np.array_equal(self.toArray(), other.toArray())

    def __hash__(self) -> int:
        return hash((self.numRows, self.numCols))


class DenseMatrix(Matrix):
    def __init__(self, numRows: int, numCols: int, values: Any, isTransposed: bool = False) -> None:
        super().__init__(numRows, numCols, isTransposed)
        self.values = np.asarray(values, np.float64)
        if self.values.shape != (numRows * numCols,):
            raise AssertionError(f"A matrix of {numRows} by {numCols} can't have {len(self.values)} values")

    @classmethod
    def _of(cls, array: Array) -> Self:
        return cls(array.shape[0], array.shape[1], array.reshape(-1), True)

    def toArray(self) -> Array:
        return self.values.reshape((self.numRows, self.numCols), order="C" if self.isTransposed else "F")

    def _compressed(self) -> Matrix:
        """In whichever form Spark would find smaller."""
        if 12 * np.count_nonzero(self.values) + 4 * min(self.numRows, self.numCols) + 28 >= 8 * len(self.values):
            return self
        if self.numRows >= self.numCols:
            return self.toSparse()
        flipped = self._of(self.toArray().T).toSparse()
        return type(flipped)(self.numRows, self.numCols, flipped.colPtrs, flipped.rowIndices, flipped.values, True)

    def toSparse(self) -> SparseMatrix:
        columns, rows = np.nonzero(self.toArray().T)
        starts = np.searchsorted(columns, np.arange(self.numCols + 1))
        return self.__UDT__.sparse(self.numRows, self.numCols, starts, rows, self.toArray()[rows, columns])

    def __getitem__(self, indices: tuple[int, int]) -> np.float64:
        self._check_within(*indices)
        return np.float64(self.toArray()[indices])

    def __str__(self) -> str:
        return f"DenseMatrix({np.array2string(self.toArray(), 81, separator=', ', prefix='DenseMatrix(')})"

    def __repr__(self) -> str:
        return f"DenseMatrix({self.numRows}, {self.numCols}, {_listed(self.values, abridged)}, {self.isTransposed})"


class SparseMatrix(Matrix):
    def __init__(
        self, numRows: int, numCols: int, colPtrs: Any, rowIndices: Any, values: Any, isTransposed: bool = False
    ) -> None:
        super().__init__(numRows, numCols, isTransposed)
        self.colPtrs, self.rowIndices = np.asarray(colPtrs, np.int32), np.asarray(rowIndices, np.int32)
        self.values = np.asarray(values, np.float64)
        if len(self.colPtrs) != (expected := (numRows if isTransposed else numCols) + 1):
            raise ValueError(f"Expected colPtrs of size {expected}, not {len(self.colPtrs)}")
        if len(self.rowIndices) != len(self.values):
            raise ValueError(f"There are {len(self.rowIndices)} rowIndices but {len(self.values)} values")

    def _places(self) -> tuple[Array, Array]:
        """The row and the column of each value."""
        major = np.repeat(np.arange(len(self.colPtrs) - 1), np.diff(self.colPtrs))
        return (major, self.rowIndices) if self.isTransposed else (self.rowIndices, major)

    def toArray(self) -> Array:
        array = np.zeros((self.numRows, self.numCols), order="F")
        array[self._places()] = self.values
        return array

    def toDense(self) -> DenseMatrix:
        return self.__UDT__.dense(self.numRows, self.numCols, self.toArray().ravel("F"))

    def __getitem__(self, indices: tuple[int, int]) -> np.float64:
        self._check_within(*indices)
        major, minor = indices if self.isTransposed else indices[::-1]
        span = slice(*self.colPtrs[major : major + 2])
        return np.float64(self.values[span][self.rowIndices[span] == minor].sum())

    def __str__(self) -> str:
        entries = zip(*self._places(), self.values[:_MOST_PRINTED], strict=False)
        lines = [f"({row},{column}) {abridged(value)}" for row, column, value in entries]
        heading = f"{self.numRows} X {self.numCols} {'CSR' if self.isTransposed else 'CSC'}Matrix"
        return "\n".join([heading, *lines, *[".."] * 2 * (len(self.values) > _MOST_PRINTED)])

    def __repr__(self) -> str:
        arrays = f"{_listed(self.colPtrs)}, {_listed(self.rowIndices)}, {_listed(self.values, abridged)}"
        return f"SparseMatrix({self.numRows}, {self.numCols}, {arrays}, {self.isTransposed})"


MatrixUDT.dense, MatrixUDT.sparse = DenseMatrix, SparseMatrix


class Matrices:
    _type: ClassVar[MatrixUDT] = Matrix.__UDT__

    @classmethod
    def dense(cls, numRows: int, numCols: int, values: Any) -> DenseMatrix:
        return cls._type.dense(numRows, numCols, values)

    @classmethod
    def sparse(cls, numRows: int, numCols: int, colPtrs: Any, rowIndices: Any, values: Any) -> SparseMatrix:
        return cls._type.sparse(numRows, numCols, colPtrs, rowIndices, values)
