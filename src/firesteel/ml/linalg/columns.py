"""A batch of vectors as one matrix with a row for each, and back.

A vector is stored as Spark's struct: (type, size, indices, values), where type is 1 for a dense vector, whose size
and indices are null. A batch of dense vectors is a NumPy matrix, and any other a SciPy `csr_array`. Both are views
of the column's values, so they must not be written to.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from firesteel._ext.features import add_products
from firesteel.columns import Column, NoneColumn, SeqColumn, StructColumn
from firesteel.columns.column import Array
from firesteel.errors import IllegalArgumentException
from firesteel.sql.runtime.values import dense, filled, nulled, of_numbers
from firesteel.sql.types import DOUBLE, INTEGER, ArrayType, DataType

# A NumPy matrix or a SciPy csr_array, of float64.
Rows = Any

_PIECE_VALUES = 1 << 18


class Ragged(NamedTuple):
    """Vectors of any sizes. Row `i` has `values[offsets[i] : offsets[i + 1]]`; only sparse rows have `indices`."""

    is_dense: Array
    sizes: Array
    offsets: Array
    indices: Array
    values: Array

    @classmethod
    def of_column(cls, vectors: StructColumn) -> Ragged:
        """For a column with no nulls."""
        kinds, sizes, indices, values = vectors.fields
        is_dense = dense(kinds, INTEGER).values == 1
        numbers, offsets = _flattened(values, DOUBLE)
        if is_dense.all():
            return cls(is_dense, np.diff(offsets), offsets, np.empty(0, np.int64), numbers)
        lengths = np.where(is_dense, np.diff(offsets), filled(sizes, INTEGER)[1].values)
        return cls(is_dense, lengths, offsets, _flattened(indices, INTEGER)[0], numbers)

    def column(self) -> StructColumn:
        values = SeqColumn.of_offsets(of_numbers(self.values), self.offsets)
        sizes: Column = NoneColumn(values.length)
        indices = sizes
        if not self.is_dense.all():
            offsets = np.append(0, np.cumsum(np.diff(self.offsets) * ~self.is_dense))
            sizes = nulled(of_numbers(self.sizes), self.is_dense)
            indices = nulled(SeqColumn.of_offsets(of_numbers(self.indices), offsets), self.is_dense)
        return StructColumn([of_numbers(self.is_dense.astype(np.int64)), sizes, indices, values], values.length)

    def positions(self) -> Array:
        """The index of every value, in the dense rows too."""
        if len(self.indices) == len(self.values):
            return self.indices
        counts = np.diff(self.offsets)
        positions = np.arange(len(self.values)) - np.repeat(self.offsets[:-1], counts)
        positions[np.repeat(~self.is_dense, counts)] = self.indices
        return positions


def _flattened(arrays: Column, kind: DataType) -> tuple[Array, Array]:
    items, offsets = filled(arrays, ArrayType(kind))[1].flatten()
    return dense(items, kind).values, offsets


def to_matrix(vectors: StructColumn, name: str = "features", width: int | None = None) -> Rows:
    """For a column with no nulls. Every vector must have the size `width`, or else that of the first."""
    ragged = Ragged.of_column(vectors)
    if width is None:
        width = int(ragged.sizes[0]) if vectors.length else 0
    if (wrong := ragged.sizes != width).any():
        raise IllegalArgumentException(
            f"The column {name} has a vector of size {ragged.sizes[wrong][0]}, where size {width} is expected"
        )
    if ragged.is_dense.all():
        return ragged.values.reshape(vectors.length, width)
    positions = ragged.positions()
    # They may come from a file, and native loops trust them.
    if len(positions) != len(ragged.values) or (len(positions) and positions.view(np.uint64).max() >= width):
        raise IllegalArgumentException(f"The column {name} has a sparse vector whose indices don't fit size {width}")
    return sparse_rows(ragged.values, positions, ragged.offsets, width)


def from_matrix(matrix: Rows) -> StructColumn:
    """Dense vectors of a NumPy matrix, and sparse ones of any of SciPy's."""
    count, width = matrix.shape
    if is_dense := isinstance(matrix, np.ndarray):
        offsets, indices, values = np.arange(count + 1) * width, np.empty(0, np.int64), matrix.reshape(-1)
    else:
        matrix = matrix.tocsr()
        if not matrix.has_canonical_format:
            matrix = matrix.copy()
            matrix.sum_duplicates()
        offsets, indices, values = matrix.indptr.astype(np.int64), matrix.indices, matrix.data
    values = values.astype(np.float64, copy=False)
    return Ragged(np.full(count, is_dense), np.full(count, width), offsets, indices, values).column()


def densified(matrix: Rows) -> Array:
    result: Array = matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
    return result


def stored_values(matrix: Rows) -> Array:
    """Every value but a sparse matrix's implicit zeros."""
    result: Array = matrix.reshape(-1) if isinstance(matrix, np.ndarray) else matrix.data
    return result


def layout_of(matrix: Rows) -> tuple[Array, Array | None, Array]:
    """The offsets of rows, the places of values unless it is dense, and the values."""
    if isinstance(matrix, np.ndarray):
        return np.arange(len(matrix) + 1) * matrix.shape[1], None, np.ascontiguousarray(matrix).reshape(-1)
    return matrix.indptr.astype(np.int64, copy=False), matrix.indices.astype(np.int64, copy=False), matrix.data


def sparse_rows(values: Array, places: Array, offsets: Array, width: int) -> Rows:
    from scipy.sparse import csr_array

    return csr_array((values, places, offsets), (len(offsets) - 1, width))


def with_values(matrix: Rows, values: Array) -> Rows:
    """In place of its `stored_values`."""
    if isinstance(matrix, np.ndarray):
        return values.reshape(matrix.shape)
    return sparse_rows(values, matrix.indices, matrix.indptr, matrix.shape[1])


def sparse_products(matrix: Rows, weights: Array) -> Array:
    """The weighted sum over the rows of the product of each pair of columns."""
    add_products(*layout_of(matrix), np.ascontiguousarray(weights), halves := np.zeros((matrix.shape[1],) * 2))
    products: Array = halves + halves.T
    return products


def stacked(matrices: Sequence[Rows]) -> Rows:
    """One below another. Sparse if any of them is."""
    if all(isinstance(matrix, np.ndarray) for matrix in matrices):
        return np.concatenate(matrices)
    from scipy.sparse import csr_array, vstack

    return vstack(list(map(csr_array, matrices)), "csr")


def dense_pieces(sparse: Rows, wanted: Array) -> Iterator[tuple[slice, Array]]:
    """A few rows at a time: which they are, and a dense matrix of their `wanted` columns."""
    narrowed, step = sparse[:, wanted], max(1, _PIECE_VALUES // len(wanted))
    for start in range(0, narrowed.shape[0], step):
        yield slice(start, start + step), narrowed[start : start + step].toarray()
