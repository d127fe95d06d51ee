"""Functions between columns of vectors and columns of arrays."""

from __future__ import annotations

import numpy as np

from firesteel.columns import Column as Values
from firesteel.columns import SeqColumn, StructColumn
from firesteel.errors import AnalysisException, IllegalArgumentException
from firesteel.ml.linalg import VECTOR, VectorUDT
from firesteel.ml.linalg.columns import Ragged
from firesteel.sql.builtins.coercion import coerced
from firesteel.sql.builtins.registry import Builtin, call
from firesteel.sql.column import Column, as_column
from firesteel.sql.logical import syntax
from firesteel.sql.logical.expressions import Expr
from firesteel.sql.runtime.values import dense, nulls_of, of_numbers
from firesteel.sql.types import DOUBLE, FLOAT, ArrayType

__all__ = ["array_to_vector", "vector_to_array"]

_ITEMS = {"float64": DOUBLE, "float32": FLOAT}


def vector_to_array(col: Column | str, dtype: str = "float64") -> Column:
    if dtype not in _ITEMS:
        raise IllegalArgumentException(f"dtype must be float64 or float32, not {dtype!r}")

    def bind(vectors: Expr) -> Expr:
        if not isinstance(vectors.type, VectorUDT):
            raise AnalysisException(f"vector_to_array takes vectors, not {vectors.type.simpleString()}")
        return call("vector_to_array", lambda each: _arrays(each, dtype), [vectors], ArrayType(_ITEMS[dtype], False))

    return Column(syntax.Function(Builtin("vector_to_array", bind, "UDF({})"), (as_column(col),)))


def array_to_vector(col: Column | str) -> Column:
    return Column(syntax.Function(Builtin("array_to_vector", vectors_of, "UDF({})"), (as_column(col),)))


def vectors_of(arrays: Expr) -> Expr:
    return call("array_to_vector", _vectors, [coerced(arrays, ArrayType(DOUBLE))], VECTOR, nullable=True)


def _arrays(vectors: StructColumn, dtype: str) -> Values:
    ragged = Ragged.of_column(vectors)
    values, offsets = ragged.values, ragged.offsets
    if not ragged.is_dense.all():
        offsets = np.append(0, np.cumsum(ragged.sizes))
        values = np.zeros(offsets[-1])
        values[np.repeat(offsets[:-1], np.diff(ragged.offsets)) + ragged.positions()] = ragged.values
    return SeqColumn.of_offsets(of_numbers(values.astype(dtype, copy=False)), offsets)


def _vectors(arrays: SeqColumn) -> Values:
    items, offsets = arrays.flatten()
    if nulls_of(items) is not None:
        raise IllegalArgumentException("array_to_vector was given an array with a null in it")
    values = dense(items, DOUBLE).values
    return Ragged(np.ones(arrays.length, bool), np.diff(offsets), offsets, np.empty(0, np.int64), values).column()
