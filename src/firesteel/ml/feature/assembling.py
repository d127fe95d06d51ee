"""Stages that make one vector of several columns."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import partial, reduce
from itertools import product
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from firesteel.columns import Column
from firesteel.errors import IllegalArgumentException
from firesteel.ml.attributes import Feature, feature_of, features_of, size_of, vector_metadata
from firesteel.ml.base import Transformer
from firesteel.ml.column_statistics import width_of
from firesteel.ml.feature.forms import assembled, without_nulls
from firesteel.ml.feature.stage import NOT_NAN, HandlesInvalid, Stage, of_columns, with_outputs
from firesteel.ml.kernels import computed, input_column, vector_column
from firesteel.ml.linalg import VECTOR, DenseVector, VectorUDT
from firesteel.ml.linalg.columns import Ragged, Rows, sparse_rows, to_matrix
from firesteel.ml.param import at_least, one_of, param
from firesteel.ml.param.shared import HasInputCol, HasInputCols, HasOutputCol
from firesteel.ml.training import checked, classes
from firesteel.sql.builtins.casting import cast
from firesteel.sql.dataframe.base import known
from firesteel.sql.logical.expressions import Expr
from firesteel.sql.runtime.items import allowed, offsets_of, positions_in
from firesteel.sql.runtime.values import filled, interleaved, nulls_of, of_numbers, of_values, present
from firesteel.sql.types import BOOLEAN, DOUBLE, BooleanType, NumericType

if TYPE_CHECKING:
    from firesteel.sql import DataFrame

_MOST_PLACES = 2**31 - 1


class _Part(NamedTuple):
    """An input column, of doubles or of vectors, with a feature for each of its places."""

    name: str
    values: Expr
    features: list[Feature]

    @property
    def is_vector(self) -> bool:
        return isinstance(self.values.type, VectorUDT)


class _Combiner(Stage, HasInputCols, HasOutputCol, Transformer):
    def _parts(self, dataset: DataFrame) -> list[_Part]:
        if not (names := self._required("inputCols")):
            raise IllegalArgumentException(f"{self.uid} needs at least one of inputCols")
        return [_part(dataset, name) for name in names]


def _part(dataset: DataFrame, name: str) -> _Part:
    column = input_column(dataset, name, NumericType | BooleanType | VectorUDT, "numbers, booleans or vectors")
    if not isinstance(column.type, VectorUDT):
        return _Part(name, cast(column, DOUBLE), [feature_of(column) if column.type == DOUBLE else Feature()])
    described = enumerate(features_of(column) or [Feature()] * width_of(dataset, column))
    return _Part(name, column, [Feature(each.kind, f"{name}_{each.name or at}", *each[2:]) for at, each in described])


class VectorAssembler(_Combiner, HandlesInvalid):
    """With handleInvalid="keep", a null becomes NaN. Vectors of unknown size need no VectorSizeHint."""

    def _transform(self, dataset: DataFrame) -> DataFrame:
        settings, parts = self._settings(), self._parts(dataset)
        if settings.handleInvalid == "skip":
            for part in parts:
                column = known(part.values)
                dataset = dataset.where(column.isNotNull() if part.is_vector else column.isNotNull() & ~column.isNaN())
        shapes = [(part.name, len(part.features) if part.is_vector else None) for part in parts]
        kernel = partial(_assembled, shapes, settings.handleInvalid != "error")
        vectors = of_columns("assembled", kernel, [part.values for part in parts], VECTOR)
        features = [
            each if part.is_vector else each._replace(name=part.name) for part in parts for each in part.features
        ]
        return with_outputs(dataset, {settings.outputCol: (vectors, vector_metadata(features))})


def _assembled(shapes: Sequence[tuple[str, int | None]], is_lenient: bool, *columns: Column) -> Column:
    return assembled([_as_matrix(column, *shape, is_lenient) for column, shape in zip(columns, shapes, strict=True)])


def _as_matrix(column: Column, name: str, width: int | None, is_lenient: bool) -> Rows:
    def refusal(value: str) -> IllegalArgumentException:
        return IllegalArgumentException(
            f"The column {name} has a {value}. Fill it in, or give VectorAssembler handleInvalid='skip' or 'keep'."
        )

    if (nulls := nulls_of(column)) is not None and not is_lenient:
        raise refusal("null")
    if width is None:
        values = filled(column, DOUBLE)[1].values
        if not is_lenient and np.isnan(values).any():
            raise refusal("NaN")
        return (values if nulls is None else np.where(nulls, np.nan, values))[:, None]
    if nulls is not None:
        unknown = of_values([VECTOR.serialize(DenseVector(np.full(width, np.nan)))], VECTOR)
        gaps = np.flatnonzero(nulls), unknown.take(np.zeros(nulls.sum(), np.int64))
        column = interleaved([(np.flatnonzero(~nulls), present(column, VECTOR)[1]), gaps], column.length)
    return to_matrix(without_nulls(column, name), name, width)


class VectorSizeHint(Stage, HasInputCol, Transformer):
    size = param(int, None, "the size of the column's vectors", at_least(0))
    handleInvalid = param(
        str, "error", "what to do with a null or a vector of another size", one_of("error", "skip", "optimistic")
    )

    def _transform(self, dataset: DataFrame) -> DataFrame:
        name, size, mode = self._required("inputCol"), self._required("size"), self._settings().handleInvalid
        vectors = vector_column(dataset, name)
        if size_of(vectors) not in (None, size):
            raise IllegalArgumentException(f"The column {name} has vectors of size {size_of(vectors)}, not {size}")
        metadata = vector_metadata(features_of(vectors) or size)
        if mode == "skip":
            dataset = dataset.where(known(of_columns("has_size", partial(_has_size, size), [vectors], BOOLEAN, False)))
        elif mode == "error":
            vectors = of_columns("sized", partial(_of_size, name, size), [vectors], VECTOR)
        return dataset.withColumn(name, known(vectors).alias(name, metadata=metadata))


def _has_size(size: int, column: Column) -> Column:
    rows, vectors = present(column, VECTOR)
    fits = np.zeros(column.length, bool)
    fits[slice(None) if rows is None else rows] = Ragged.of_column(vectors).sizes == size
    return of_numbers(fits)


def _of_size(name: str, size: int, column: Column) -> Column:
    to_matrix(without_nulls(column, name), name, size)
    return column


class Interaction(_Combiner):
    """Every product of one value from each column. A feature with categories is first one-hot encoded."""

    def _transform(self, dataset: DataFrame) -> DataFrame:
        parts = self._parts(dataset)
        names = [[name for each in part.features for name in _encoded_names(each, part.name)] for part in parts]
        if (width := math.prod(map(len, names))) > _MOST_PLACES:
            raise IllegalArgumentException(f"The interaction of {self._settings().inputCols} has {width:,} features")
        layouts = [(part.name, [_categories(each, part.name) for each in part.features]) for part in parts]
        vectors = computed("interaction", partial(_interaction, layouts), [part.values for part in parts], VECTOR)
        features = [Feature(name=":".join(each)) for each in product(*names)]
        return with_outputs(dataset, {self._required("outputCol"): (vectors, vector_metadata(features))})


def _categories(feature: Feature, name: str) -> int:
    if feature.kind == "nominal" and feature.categories is None:
        raise IllegalArgumentException(f"The metadata of the column {name} doesn't say how many categories it has")
    return max(feature.categories or 1, 1) if feature.kind == "nominal" else 1


def _encoded_names(feature: Feature, column: str) -> list[str]:
    name = feature.name or column
    if feature.kind != "nominal":
        return [name]
    return [f"{name}_{value}" for value in feature.values or range(_categories(feature, column))]


def _interaction(layouts: Sequence[tuple[str, list[int]]], *inputs: Any) -> Column:
    encoded = [_encoded(values, *layout) for values, layout in zip(inputs, layouts, strict=True)]
    return assembled([reduce(lambda right, left: _row_products(left, right), reversed(encoded))])


def _encoded(values: Any, name: str, categories: list[int]) -> Rows:
    from scipy.sparse import csr_array, hstack

    matrix = csr_array(values[:, None] if values.ndim == 1 else values, copy=True)
    matrix.eliminate_zeros()
    checked(matrix.data, NOT_NAN, name)
    if matrix.shape[1] != len(categories):
        raise IllegalArgumentException(
            f"The column {name} has a vector of size {matrix.shape[1]}, not {len(categories)}"
        )
    pieces, done, rows = [], 0, matrix.shape[0]
    for place in np.flatnonzero(np.array(categories) > 1).tolist():
        chosen = checked(matrix[:, [place]].toarray().ravel(), classes(categories[place]), name).astype(np.int64)
        pieces += [matrix[:, done:place], sparse_rows(np.ones(rows), chosen, np.arange(rows + 1), categories[place])]
        done = place + 1
    return hstack([*pieces, matrix[:, done:]], "csr") if pieces else matrix


def _row_products(left: Rows, right: Rows) -> Rows:
    """The Kronecker product of each pair of rows."""
    left_counts, right_counts = np.diff(left.indptr), np.diff(right.indptr).astype(np.int64)
    repeats = allowed(np.repeat(right_counts, left_counts))
    partners = np.repeat(np.repeat(right.indptr[:-1], left_counts), repeats) + positions_in(repeats)
    places = np.repeat(left.indices.astype(np.int64) * right.shape[1], repeats) + right.indices[partners]
    values = np.repeat(left.data, repeats) * right.data[partners]
    return sparse_rows(values, places, offsets_of(left_counts * right_counts), left.shape[1] * right.shape[1])
