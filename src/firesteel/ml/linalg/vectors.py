"""Dense and sparse vectors."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator
from typing import Any, ClassVar, Self

import numpy as np

from firesteel._ext import convert
from firesteel.columns import Column, ObjectColumn, StructColumn
from firesteel.columns.column import Array
from firesteel.errors import PySparkTypeError
from firesteel.ml.linalg.columns import Ragged, Rows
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
    dense: ClassVar[type[DenseVector]]
    sparse: ClassVar[type[SparseVector]]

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
        values = convert.cut(ragged.values.copy(), ragged.offsets)
        if ragged.is_dense.all():
            return ObjectColumn(list(map(self.dense, values)), opaque=True)
        indices = convert.cut(ragged.positions().astype(np.int32), ragged.offsets)
        rows = zip(ragged.is_dense.tolist(), ragged.sizes.tolist(), indices, values, strict=True)
        vectors = [self.dense(row[-1]) if is_dense else self.sparse._trusted(*row) for is_dense, *row in rows]
        return ObjectColumn(vectors, opaque=True)

    def store_column(self, objects: Column) -> Column:
        vectors = list(map(_vector, objects.to_list()))
        values = [vector.values for vector in vectors]
        return Ragged(
            np.array([isinstance(vector, DenseVector) for vector in vectors]),
            np.array(list(map(len, vectors))),
            convert.offsets_of(values),
            np.concatenate([_NO_INDICES, *[each.indices for each in vectors if isinstance(each, SparseVector)]]),
            np.concatenate(values),
        ).column()


_STORED = StructType(
    [
        StructField("type", BYTE, False),
        StructField("size", INTEGER),
        StructField("indices", ArrayType(INTEGER, False)),
        StructField("values", ArrayType(DOUBLE, False)),
    ]
)
_NO_INDICES = np.empty(0, np.int32)
VECTOR = VectorUDT()


def _vector(value: Any) -> Vector:
    if not isinstance(value, Vector):
        raise PySparkTypeError(f"A column of vectors can't hold {value!r}, a {type(value).__name__}")
    return value


def abridged(value: float) -> str:
    text = f"{value:.4f}".rstrip("0")
    return text + "0" * text.endswith(".")


class Vector:
    __UDT__ = VECTOR
    values: Array

    def __len__(self) -> int:
        raise NotImplementedError

    def toArray(self) -> Array:
        raise NotImplementedError

    def _nonzeros(self) -> tuple[Array, Array]:
        """Their indices and values."""
        raise NotImplementedError

    def _row(self) -> Rows:
        """As a matrix of one row."""
        raise NotImplementedError

    def _text(self, values: Iterable[str]) -> str:
        raise NotImplementedError

    def __str__(self) -> str:
        return self._text(map(str, self.values.tolist()))

    @property
    def _as_shown(self) -> str:
        from firesteel.sql.runtime.printing import print_reals

        return self._text(print_reals(np.array(self.values)).to_list())

    def numNonzeros(self) -> int:
        return int(np.count_nonzero(self.values))

    def norm(self, p: Any) -> np.float64:
        return np.float64(np.linalg.norm(self.values, p) if len(self.values) else 0)

    def dot(self, other: Any) -> Any:
        other = self._matching(other)
        if isinstance(other, Vector):
            indices, values = other._nonzeros()
            return self._at(indices) @ values
        indices, values = self._nonzeros()
        return values @ other[indices]

    def squared_distance(self, other: Any) -> np.float64:
        other = self._matching(other)
        other = other if isinstance(other, Vector) else DenseVector(other.reshape(-1))
        indices = np.union1d(self._nonzeros()[0], other._nonzeros()[0])
        difference = self._at(indices) - other._at(indices)
        return np.float64(difference @ difference)

    def _at(self, indices: Array) -> Array:
        raise NotImplementedError

    def _matching(self, other: Any) -> Any:
        if not isinstance(other, Vector):
            other = other.toarray().reshape(-1) if hasattr(other, "toarray") else np.asarray(other, np.float64)
        if len(other) != len(self):
            raise AssertionError(f"dimension mismatch: {len(self)} and {len(other)}")
        return other

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Vector) or len(self) != len(other):
            return False
        return all(map(np.array_equal, self._nonzeros(), other._nonzeros()))

    def __hash__(self) -> int:
        indices, values = self._nonzeros()
        return hash((len(self), *indices[:16].tolist(), *np.nan_to_num(values[:16]).tolist()))


def _arithmetic(operation: Callable[[Any, Any], Any], is_reflected: bool = False) -> Callable[..., DenseVector]:
    def method(self: DenseVector, other: Any) -> DenseVector:
        other = other.toArray() if isinstance(other, Vector) else other
        return type(self)(operation(other, self.array) if is_reflected else operation(self.array, other))

    return method


class DenseVector(Vector):
    """It also has the attributes of its NumPy `array`."""

    def __init__(self, ar: Any) -> None:
        if isinstance(ar, bytes):
            ar = np.frombuffer(ar, np.float64)
        self.array = self.values = np.asarray(ar.toArray() if isinstance(ar, Vector) else ar, np.float64)
        if self.array.ndim != 1:
            raise ValueError(f"A vector has one dimension, not the shape {self.array.shape}")

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.array.tobytes(),)

    def toArray(self) -> Array:
        return self.array

    def dot(self, other: Any) -> Any:
        other = self._matching(other)
        return other.dot(self.array) if isinstance(other, SparseVector) else self.array @ np.asarray(other)

    def squared_distance(self, other: Any) -> np.float64:
        difference = self.array - np.asarray(self._matching(other))
        return np.float64(difference @ difference)

    def _nonzeros(self) -> tuple[Array, Array]:
        indices = np.flatnonzero(self.array)
        return indices, self.array[indices]

    def _at(self, indices: Array) -> Array:
        return self.array.take(indices)

    def _row(self) -> Rows:
        return self.array[None]

    def __len__(self) -> int:
        return len(self.array)

    def __getitem__(self, item: Any) -> Any:
        return self.array[item]

    def __iter__(self) -> Iterator[np.float64]:
        return iter(self.array)

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "array"), name)

    def _text(self, values: Iterable[str]) -> str:
        return f"[{','.join(values)}]"

    def __repr__(self) -> str:
        return f"DenseVector([{', '.join(map(abridged, self.array))}])"

    def __neg__(self) -> Self:
        return type(self)(-self.array)

    __add__, __radd__ = _arithmetic(operator.add), _arithmetic(operator.add, True)
    __sub__, __rsub__ = _arithmetic(operator.sub), _arithmetic(operator.sub, True)
    __mul__, __rmul__ = _arithmetic(operator.mul), _arithmetic(operator.mul, True)
    __truediv__, __rtruediv__ = _arithmetic(operator.truediv), _arithmetic(operator.truediv, True)
    __mod__, __rmod__ = _arithmetic(operator.mod), _arithmetic(operator.mod, True)


class SparseVector(Vector):
    def __init__(self, size: int, *args: Any) -> None:
        """After the size come indices in order and their values, or else a dict or a list of such pairs."""
        if len(args) not in (1, 2):
            raise TypeError("A sparse vector takes its size, and then pairs, or indices and values")
        if len(args) == 1:
            pairs = sorted(args[0].items() if isinstance(args[0], dict) else args[0])
            args = [index for index, _ in pairs], [value for _, value in pairs]
        self.size, self.indices, self.values = int(size), np.array(args[0], np.int32), np.array(args[1], np.float64)
        if len(self.indices) != len(self.values):
            raise AssertionError(f"There are {len(self.indices)} indices but {len(self.values)} values")
        if (self.indices[1:] <= self.indices[:-1]).any():
            raise TypeError(f"The indices {self.indices} are not strictly increasing")
        if len(self.indices) and not (self.indices[0] >= 0 and self.indices[-1] < self.size):
            raise AssertionError(f"The indices {self.indices} are not all within a vector of size {self.size}")

    @classmethod
    def _trusted(cls, size: int, indices: Array, values: Array) -> Self:
        vector = cls.__new__(cls)
        vector.size, vector.indices, vector.values = size, indices, values
        return vector

    def toArray(self) -> Array:
        array = np.zeros(self.size)
        array[self.indices] = self.values
        return array

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self.toArray(), dtype)

    def _nonzeros(self) -> tuple[Array, Array]:
        return self.indices[self.values != 0], self.values[self.values != 0]

    def _at(self, indices: Array) -> Array:
        places = np.searchsorted(self.indices, indices)
        return np.where(np.append(self.indices, -1)[places] == indices, np.append(self.values, 0)[places], 0)

    def _row(self) -> Rows:
        from scipy.sparse import csr_array

        return csr_array((self.values, self.indices, [0, len(self.values)]), (1, self.size))

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, index: int) -> np.float64:
        if not -self.size <= operator.index(index) < self.size:
            raise IndexError(f"Index {index} is outside a vector of size {self.size}")
        return np.float64(self._at(np.array([index % self.size]))[0])

    def __iter__(self) -> Iterator[np.float64]:
        return iter(self.toArray())

    def _text(self, values: Iterable[str]) -> str:
        return f"({self.size},[{','.join(map(str, self.indices.tolist()))}],[{','.join(values)}])"

    def __repr__(self) -> str:
        entries = [f"{index}: {abridged(value)}" for index, value in zip(self.indices, self.values, strict=True)]
        return f"SparseVector({self.size}, {{{', '.join(entries)}}})"


VectorUDT.dense, VectorUDT.sparse = DenseVector, SparseVector


def as_vector(value: Any) -> Vector:
    """Of a vector, a list or an array, or a SciPy matrix of one column."""
    if hasattr(value, "tocsc") and value.shape[1:] == (1,):
        column = value.tocsc().sorted_indices()
        return SparseVector(value.shape[0], column.indices, column.data)
    return value if isinstance(value, Vector) else DenseVector(value)


class Vectors:
    _type: ClassVar[VectorUDT] = VECTOR

    @classmethod
    def dense(cls, *elements: Any) -> DenseVector:
        """Of numbers, or of one sequence of them."""
        is_sequence = len(elements) == 1 and isinstance(elements[0], Iterable)
        return cls._type.dense(elements[0] if is_sequence else elements)

    @classmethod
    def sparse(cls, size: int, *args: Any) -> SparseVector:
        return cls._type.sparse(size, *args)

    @classmethod
    def zeros(cls, size: int) -> DenseVector:
        return cls.dense(np.zeros(size))

    @staticmethod
    def norm(vector: Any, p: Any) -> np.float64:
        return as_vector(vector).norm(p)

    @staticmethod
    def squared_distance(v1: Any, v2: Any) -> np.float64:
        return as_vector(v1).squared_distance(v2)


def compressed(values: Array) -> Vector:
    """In whichever form Spark would find smaller."""
    indices = np.flatnonzero(values)
    is_sparse = 1.5 * (len(indices) + 1) < len(values)
    return SparseVector(len(values), indices, values[indices]) if is_sparse else DenseVector(values)
