"""Stages that take vectors into another space."""

from __future__ import annotations

import math
from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from firesteel.columns.column import Array
from firesteel.errors import IllegalArgumentException
from firesteel.ml.attributes import size_of
from firesteel.ml.base import Estimator, Model
from firesteel.ml.column_statistics import covariance_of
from firesteel.ml.feature.forms import as_dense, mapped, sized
from firesteel.ml.feature.stage import Mapper, OneColumn, Output
from firesteel.ml.kernels import vector_column
from firesteel.ml.linalg import DenseMatrix, DenseVector
from firesteel.ml.linalg.columns import Rows, layout_of
from firesteel.ml.param import at_least, param
from firesteel.ml.training import TrainingSet
from firesteel.sql.runtime.items import allowed, positions_in

if TYPE_CHECKING:
    from firesteel.sql import DataFrame


class _PcaParams(OneColumn):
    k = param(int, None, "the number of principal components", at_least(1))


class PCAModel(_PcaParams, Mapper, Model):
    """As in Spark, vectors are not centred before they are projected."""

    _learned, _shown = ("pc", "explainedVariance"), ("k",)

    def __init__(self, components: Array, shares: Array) -> None:
        super().__init__()
        self.pc, self.explainedVariance = DenseMatrix._of(components), DenseVector(shares)

    def _output(self, dataset: DataFrame, name: str) -> Output:
        components = np.ascontiguousarray(self.pc.toArray())
        if self._required("k") != self.pc.numCols:
            raise IllegalArgumentException(f"{self.uid} was fitted with k={self.pc.numCols}, which can't be changed")
        vectors = mapped(lambda matrix: matrix @ components, vector_column(dataset, name), "computed", len(components))
        return sized(vectors, self.pc.numCols)


class PCA(_PcaParams, Estimator[PCAModel]):
    def _fit(self, dataset: DataFrame) -> PCAModel:
        k, data = self._required("k"), TrainingSet(dataset, name := self._required("inputCol"))
        if k > data.width:
            raise IllegalArgumentException(f"k is {k}, but the vectors of the column {name} have size {data.width}")
        # The SVD, though slower than eigh, gives the components the signs that they have in Spark.
        components, variances, _ = np.linalg.svd(covariance_of(data))
        return self._fitted(PCAModel(components[:, :k], variances[:k] / (variances.sum() or np.nan)))


class DCT(Mapper):
    """The discrete cosine transform, of type II and orthonormal."""

    inverse = param(bool, False, "whether it is the inverse transform")

    def _output(self, dataset: DataFrame, name: str) -> Output:
        vectors = vector_column(dataset, name)
        return sized(mapped(partial(_cosines, self._settings().inverse), vectors, "computed"), size_of(vectors))


def _cosines(is_inverse: bool, matrix: Rows) -> Rows:
    from scipy import fft

    return (fft.idct if is_inverse else fft.dct)(as_dense(matrix), norm="ortho")


class PolynomialExpansion(Mapper):
    """(x, y) becomes (x, xx, y, xy, yy)."""

    degree = param(int, 2, "the most values in a product", at_least(1))

    def _output(self, dataset: DataFrame, name: str) -> Output:
        return mapped(partial(_expanded, self._settings().degree), vector_column(dataset, name), "same"), {}


def _expanded(degree: int, matrix: Rows) -> Rows:
    count, width = matrix.shape
    if (size := math.comb(width + degree, degree) - 1) >= 2**31:
        raise IllegalArgumentException(f"Vectors of size {width} have too many products of degree {degree}: {size:,}")
    if isinstance(matrix, np.ndarray):
        allowed(np.array([count * size]))
        result, factors, products = np.empty((size, count)), np.ascontiguousarray(matrix.T), np.ones((1, count))
        for parents, entries, places in _terms(np.array([0, width]), np.arange(width), width, degree):
            result[places] = products = products[parents] * factors[entries]
        return np.add(result.T, 0.0, order="C")

    from scipy.sparse import coo_array

    offsets, indices, values = layout_of(matrix)
    rows, products, parts = np.arange(count), np.ones(count), []
    for parents, entries, places in _terms(offsets, indices, width, degree):
        rows, products = rows[parents], products[parents] * values[entries]
        parts.append((products, rows, places))
    products, rows, places = map(np.concatenate, zip(*parts, strict=True))
    expanded = coo_array((products, (rows, places)), (count, size)).tocsr()
    expanded.eliminate_zeros()
    return expanded


def _terms(offsets: Array, indices: Any, width: int, degree: int) -> Iterator[tuple[Array, Array, Array]]:
    """For each degree: the term of the last degree and the stored value that each term multiplies, and its place.

    A term goes on only with values that are no later in their row than its last, so each product is made once.
    """
    starts, counts, places = offsets[:-1], np.diff(offsets), np.full(len(offsets) - 1, -1)
    for left in range(degree, 0, -1):
        parents, steps = np.repeat(np.arange(len(counts)), allowed(counts)), positions_in(counts)
        starts, counts = starts[parents], steps + 1
        # Before a term come its parent and the parent's products with up to `left` values from earlier places.
        before = np.array([math.comb(place + left, left) for place in range(width)], np.int64)
        places = places[parents] + before[indices[starts + steps]]
        yield parents, starts + steps, places
