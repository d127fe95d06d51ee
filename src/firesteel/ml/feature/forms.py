"""Maps batches of vectors, and makes each result dense or sparse as Spark does."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal

import numpy as np

from firesteel._ext import features
from firesteel.columns import Column, StructColumn
from firesteel.columns.column import Array
from firesteel.errors import IllegalArgumentException
from firesteel.ml.attributes import size_of, vector_metadata
from firesteel.ml.feature.stage import NOT_NAN, Output, of_columns
from firesteel.ml.kernels import name_of
from firesteel.ml.linalg import VECTOR
from firesteel.ml.linalg.columns import Ragged, Rows, from_matrix, layout_of, stored_values, to_matrix, with_values
from firesteel.ml.param import Rule
from firesteel.ml.training import checked
from firesteel.sql.logical.expressions import Expr
from firesteel.sql.runtime.items import allowed, offsets_of
from firesteel.sql.runtime.values import dense, interleaved, nulls_of

# That of the vector that it came from, whichever takes less room, or that of the matrix that was computed.
Form = Literal["same", "smaller", "computed"]


def mapped(
    function: Callable[[Rows], Rows], vectors: Expr, form: Form, width: int | None = None, rule: Rule | None = NOT_NAN
) -> Expr:
    """A function of a matrix. Without a `width`, vectors of each size are a matrix of their own."""
    if width is not None and size_of(vectors) not in (None, width):
        raise IllegalArgumentException(
            f"The column {name_of(vectors)} has vectors of size {size_of(vectors)}, where size {width} is expected"
        )
    return of_columns(
        "vectors", partial(mapped_batch, function, name_of(vectors), form, width, rule), [vectors], VECTOR
    )


def sized(vectors: Expr, size: int | None) -> Output:
    return vectors, {} if size is None else vector_metadata(size)


def without_nulls(vectors: Column, name: str) -> StructColumn:
    if nulls_of(vectors) is not None:
        raise IllegalArgumentException(f"The column {name} has a null")
    structs: StructColumn = dense(vectors, VECTOR)
    return structs


def mapped_batch(
    function: Callable[[Rows], Rows], name: str, form: Form, width: int | None, rule: Rule | None, column: Column
) -> Column:
    ragged = Ragged.of_column(vectors := without_nulls(column, name))
    if width is None and (ragged.sizes != ragged.sizes[0]).any():
        groups = [np.flatnonzero(ragged.sizes == size) for size in np.unique(ragged.sizes)]
        parts = [(rows, mapped_batch(function, name, form, None, rule, vectors.take(rows))) for rows in groups]
        return interleaved(parts, vectors.length)
    matrix = to_matrix(vectors, name, width)
    if rule:
        checked(stored_values(matrix), rule, name)
    result = function(matrix)
    if form == "smaller":
        return assembled([result])
    if form == "computed" or isinstance(matrix, np.ndarray) or not ragged.is_dense.any():
        return from_matrix(result)
    return _filled([result], np.diff(result.indptr), ragged.is_dense, keeps_zeros=True)


def assembled(parts: Sequence[Rows]) -> Column:
    """Matrices side by side, each row in the form that takes less room in Spark."""
    counts = np.zeros(parts[0].shape[0], np.int64)
    for offsets, _, values in map(layout_of, parts):
        features.count_nonzeros(offsets, values, counts)
    return _filled(parts, counts, 1.5 * (counts + 1) >= sum(part.shape[1] for part in parts), keeps_zeros=False)


def _filled(parts: Sequence[Rows], counts: Array, is_dense: Array, keeps_zeros: bool) -> Column:
    *firsts, width = offsets_of(np.array([part.shape[1] for part in parts])).tolist()
    offsets, index_offsets = offsets_of(np.where(is_dense, width, counts)), offsets_of(counts * ~is_dense)
    values, indices = np.zeros(offsets[-1]), np.empty(index_offsets[-1], np.int64)
    assembly = features.Assembly(is_dense.view(np.uint8), offsets.copy(), index_offsets, values, indices, keeps_zeros)
    for part, first in zip(parts, firsts, strict=True):
        if isinstance(part, np.ndarray):
            assembly.add_dense(np.ascontiguousarray(part), first)
        else:
            assembly.add_sparse(*layout_of(part), first)
    return Ragged(is_dense, np.full(len(counts), width), offsets, indices, values).column()


def scaled(factors: Array, matrix: Rows) -> Rows:
    if isinstance(matrix, np.ndarray):
        return matrix * factors
    return with_values(matrix, matrix.data * factors[matrix.indices])


def as_dense(matrix: Rows) -> Array:
    """Refuses a batch of sparse vectors that would fill the memory."""
    if isinstance(matrix, np.ndarray):
        return matrix
    allowed(np.array([matrix.shape[0] * matrix.shape[1]]))
    result: Array = matrix.toarray()
    return result
