"""Dense and sparse vectors."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from firesteel._ext import convert
from firesteel.columns import (
    INT,
    NP_FLOAT,
    NP_INT,
    Column,
    NumberColumn,
    Scalar,
    SeqColumn,
    StructColumn,
)
from firesteel.columns.column import Array
from firesteel.columns.infer import declare_typed
from firesteel.columns.types import DTYPES
from firesteel.ml.linalg.columns import Rows, sparse_rows

_MOST_PLACES = 1 << 31


def _arrays(kind: Scalar, items: Array, offsets: Array) -> Column:
    return SeqColumn.of_offsets(NumberColumn(kind, items.astype(DTYPES[kind], copy=False)), offsets, np.ndarray)


def _array(value: Vector | Array) -> Array:
    return value.toArray() if isinstance(value, Vector) else value


def abridged(value: float) -> str:
    text = f"{value:.4f}".rstrip("0")
    return text + "0" * text.endswith(".")


class Vector:
    """A batch of them is a struct of their attributes, so it is never pickled, and compiled functions can read it."""

    # Set by `sql_types`.
    __UDT__: ClassVar[Any]
    if TYPE_CHECKING:

        @property
        def size(self) -> int: ...

        @property
        def values(self) -> Array: ...

    def __init_subclass__(cls) -> None:
        # A user's subclass may have more to it.
        if cls.__module__.startswith("firesteel."):
            declare_typed(cls, cls._of_objects)

    @classmethod
    def _of_objects(cls, vectors: list[Any], _depth: int) -> Column:
        raise NotImplementedError

    def __len__(self) -> int:
        return self.size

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

    def norm(self, p: Any) -> Any:
        if p == 1:
            return np.abs(self.values).sum()
        if p == 2:
            return np.linalg.norm(self.values)
        return np.linalg.norm(self.values, p) if len(self.values) else np.float64(0)

    def dot(self, other: Any) -> Any:
        raise NotImplementedError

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
            is_scipy = not isinstance(other, (np.ndarray, list)) and hasattr(other, "toarray")
            other = other.toarray().reshape(-1) if is_scipy else np.asarray(other, np.float64)
        if (size := other.size if isinstance(other, Vector) else len(other)) != self.size:
            raise AssertionError(f"dimension mismatch: {self.size} and {size}")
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
        other = _array(other)
        return type(self)(operation(other, self.array) if is_reflected else operation(self.array, other))

    return method


class DenseVector(Vector):
    """It also has the attributes of its NumPy `array`."""

    def __init__(self, ar: Any) -> None:
        if isinstance(ar, bytes):
            ar = np.frombuffer(ar, np.float64)
        self.array = np.asarray(ar.toArray() if isinstance(ar, Vector) else ar, np.float64)
        if self.array.ndim != 1:
            raise ValueError(f"A vector has one dimension, not the shape {self.array.shape}")

    @classmethod
    def _column(cls, values: Array, offsets: Array) -> Column:
        return StructColumn([_arrays(NP_FLOAT, values, offsets)], len(offsets) - 1, cls, ("array",))

    @classmethod
    def _of_objects(cls, vectors: list[Any], _depth: int) -> Column:
        arrays = [vector.array for vector in vectors]
        return cls._column(np.concatenate(arrays), convert.offsets_of(arrays))

    @property
    def size(self) -> int:
        return len(self.array)

    @property
    def values(self) -> Array:
        return self.array

    def toArray(self) -> Array:
        return self.array

    def dot(self, other: Any) -> Any:
        other = self._matching(other)
        return other.dot(self.array) if isinstance(other, SparseVector) else self.array @ _array(other)

    def squared_distance(self, other: Any) -> np.float64:
        difference = self.array - _array(self._matching(other))
        return np.float64(difference @ difference)

    def _nonzeros(self) -> tuple[Array, Array]:
        indices = np.flatnonzero(self.array)
        return indices, self.array[indices]

    def _at(self, indices: Array) -> Array:
        return self.array.take(indices)

    def _row(self) -> Rows:
        return self.array[None]

    def __getitem__(self, item: Any) -> Any:
        return self.array[item]

    def __iter__(self) -> Iterator[np.float64]:
        return iter(self.array)

    def __deepcopy__(self, _memo: object) -> Self:
        return type(self)(self.array.copy())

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
    size: int
    values: Array

    def __init__(self, size: int, *args: Any) -> None:
        """After the size come indices in order and their values, or else a dict or a list of such pairs."""
        if len(args) not in (1, 2):
            raise TypeError("A sparse vector takes its size, and then pairs, or indices and values")
        if len(args) == 1:
            pairs = sorted(args[0].items() if isinstance(args[0], dict) else args[0])
            args = [index for index, _ in pairs], [value for _, value in pairs]
        indices = np.array(args[0], np.int64)
        self.size, self._indices, self.values = int(size), indices, np.array(args[1], np.float64)
        if len(indices) != len(self.values):
            raise AssertionError(f"There are {len(indices)} indices but {len(self.values)} values")
        if (indices[1:] <= indices[:-1]).any():
            raise TypeError(f"The indices {indices} are not strictly increasing")
        if len(indices) and not (indices[0] >= 0 and indices[-1] < min(self.size, _MOST_PLACES)):
            raise AssertionError(f"The indices {indices} are not all within a vector of size {self.size}")

    @classmethod
    def _column(cls, sizes: Array, indices: Array, values: Array, offsets: Array) -> Column:
        fields = NumberColumn(INT, sizes), _arrays(NP_INT, indices, offsets), _arrays(NP_FLOAT, values, offsets)
        return StructColumn(fields, len(sizes), cls, ("size", "_indices", "values"))

    @classmethod
    def _of_objects(cls, vectors: list[Any], _depth: int) -> Column:
        sizes, values = np.array([vector.size for vector in vectors]), [vector.values for vector in vectors]
        indices = np.concatenate([vector._indices for vector in vectors])
        return cls._column(sizes, indices, np.concatenate(values), convert.offsets_of(values))

    @property
    def indices(self) -> Array:
        """Columns and compiled functions hold them wider."""
        self._indices = self._indices.astype(np.int32, copy=False)
        return self._indices

    @indices.setter
    def indices(self, indices: Any) -> None:
        self._indices = np.asarray(indices, np.int32)

    def toArray(self) -> Array:
        array = np.zeros(self.size)
        array[self._indices] = self.values
        return array

    def dot(self, other: Any) -> Any:
        other = self._matching(other)
        if isinstance(other, SparseVector):
            return self._at(other._indices) @ other.values
        return self.values @ _array(other)[self._indices]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self.toArray(), dtype)

    def _nonzeros(self) -> tuple[Array, Array]:
        return self._indices[self.values != 0], self.values[self.values != 0]

    def _at(self, indices: Array) -> Array:
        places = np.searchsorted(self._indices, indices)
        return np.where(np.append(self._indices, -1)[places] == indices, np.append(self.values, 0)[places], 0)

    def _row(self) -> Rows:
        return sparse_rows(self.values, self._indices, np.array([0, len(self.values)]), self.size)

    def __getitem__(self, index: int) -> np.float64:
        if not isinstance(index, (int, np.integer)):
            raise TypeError(f"An index must be an integer, not a {type(index).__name__}")
        if not -self.size <= index < self.size:
            raise IndexError(f"Index {index} is outside a vector of size {self.size}")
        return self.values[self._indices == index % self.size].sum()

    def __iter__(self) -> Iterator[np.float64]:
        return iter(self.toArray())

    def _text(self, values: Iterable[str]) -> str:
        return f"({self.size},[{','.join(map(str, self.indices.tolist()))}],[{','.join(values)}])"

    def __repr__(self) -> str:
        entries = [f"{index}: {abridged(value)}" for index, value in zip(self.indices, self.values, strict=True)]
        return f"SparseVector({self.size}, {{{', '.join(entries)}}})"


def as_vector(value: Any) -> Vector:
    """Of a vector, a list or an array, or a SciPy matrix of one column."""
    if isinstance(value, Vector):
        return value
    if hasattr(value, "tocsc") and value.shape[1:] == (1,):
        column = value.tocsc().sorted_indices()
        return SparseVector(value.shape[0], column.indices, column.data)
    return DenseVector(value)


class Vectors:
    _dense: ClassVar[type[DenseVector]] = DenseVector
    _sparse: ClassVar[type[SparseVector]] = SparseVector

    @classmethod
    def dense(cls, *elements: Any) -> DenseVector:
        """Of numbers, or of one sequence of them."""
        if len(elements) == 1 and isinstance(elements[0], (list, tuple, np.ndarray)):
            return cls._dense(elements[0])
        is_numbers = len(elements) != 1 or isinstance(elements[0], (float, int))
        # Asking for an Iterable doesn't compile, so it comes last.
        return cls._dense(elements if is_numbers or not isinstance(elements[0], Iterable) else elements[0])

    @classmethod
    def sparse(cls, size: int, *args: Any) -> SparseVector:
        return cls._sparse(size, *args)

    @classmethod
    def zeros(cls, size: int) -> DenseVector:
        return cls.dense(np.zeros(size))

    @staticmethod
    def norm(vector: Any, p: Any) -> Any:
        return as_vector(vector).norm(p)

    @staticmethod
    def squared_distance(v1: Any, v2: Any) -> np.float64:
        return as_vector(v1).squared_distance(v2)


def compressed(values: Array) -> Vector:
    """In whichever form Spark would find smaller."""
    indices = np.flatnonzero(values)
    is_sparse = 1.5 * (len(indices) + 1) < len(values)
    return SparseVector(len(values), indices, values[indices]) if is_sparse else DenseVector(values)
