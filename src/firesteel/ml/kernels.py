"""How a stage reads a DataFrame's columns and adds its own, each as one call over whole batches.

features = vector_column(dataset, "features")
scores = computed("scores", lambda rows: rows @ weights, [features], DOUBLE, width=len(weights))
return with_columns(dataset, {"prediction": scores})
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import count
from typing import TYPE_CHECKING, Any

import numpy as np

from firesteel.columns import Column, NumberColumn
from firesteel.errors import AnalysisException, IllegalArgumentException, PySparkTypeError
from firesteel.ml.linalg import VectorUDT
from firesteel.ml.linalg.columns import from_matrix, to_matrix
from firesteel.sql.builtins.coercion import coerced
from firesteel.sql.builtins.registry import call
from firesteel.sql.dataframe.base import DataFrameBase, known
from firesteel.sql.logical.expressions import Attribute, Expr
from firesteel.sql.runtime.values import dense, nulls_of, of_numbers
from firesteel.sql.types import DOUBLE, DataType, NumericType

if TYPE_CHECKING:
    from firesteel.sql import DataFrame

_calls = count()


def input_column(dataset: DataFrame, name: str, kinds: Any = DataType, wanted: str = "") -> Expr:
    """The column `name`, whose type must be an instance of `kinds`; `wanted` says so in words."""
    if not isinstance(dataset, DataFrameBase):
        raise PySparkTypeError(f"[NOT_DATAFRAME] Expected a DataFrame, not a {type(dataset).__name__}")
    exact = [column for column in dataset._plan.output if column.name == name]
    try:
        column = exact[0] if len(exact) == 1 else dataset._resolved(name)
    except AnalysisException as error:
        if exact:
            raise
        raise IllegalArgumentException(f"{name} does not exist. Available: {', '.join(dataset.columns)}") from error
    if not isinstance(column.type, kinds):
        raise IllegalArgumentException(f"The column {name} must hold {wanted}, not {column.type.simpleString()}")
    return column


def vector_column(dataset: DataFrame, name: str) -> Expr:
    return input_column(dataset, name, VectorUDT, "vectors")


def number_column(dataset: DataFrame, name: str) -> Expr:
    """As doubles."""
    return coerced(input_column(dataset, name, NumericType, "numbers"), DOUBLE)


def name_of(column: Expr) -> str:
    """For errors: the name of the first column that it reads."""
    return next((part.name for part in column.walk() if isinstance(part, Attribute)), repr(column))


def unpacked(column: Column, kind: DataType, name: str, width: int | None = None) -> Any:
    """Vectors as a matrix, numbers as an array, and anything else as a dense column. A null is an error."""
    if nulls_of(column) is not None:
        raise IllegalArgumentException(f"The column {name} has a null")
    values = dense(column, kind)
    if isinstance(kind, VectorUDT):
        return to_matrix(values, name, width)
    return values.values if isinstance(values, NumberColumn) else values


def computed(
    name: str,
    function: Callable[..., Any],
    inputs: Sequence[Expr],
    result: DataType,
    *,
    width: int | None = None,
    keeps_nulls: bool = False,
) -> Expr:
    """`function` of a batch of each input, `unpacked`. It gives a matrix for vectors, an array, or a column.

    Vectors must have the size `width`, if that is given. With `keeps_nulls`, a null gives a null and not an error.
    """
    kernel = partial(_kernel, function, [(each.type, name_of(each)) for each in inputs], result == DOUBLE, width)
    convention: Any = "strict" if keeps_nulls else "nulls"
    nullable = keeps_nulls or not isinstance(result, NumericType)
    return call(name, kernel, inputs, result, convention, nullable, detail=next(_calls))


def _kernel(
    function: Callable[..., Any],
    inputs: Sequence[tuple[DataType, str]],
    is_double: bool,
    width: int | None,
    *columns: Column,
) -> Column:
    result = function(*[unpacked(column, *about, width) for column, about in zip(columns, inputs, strict=True)])
    if isinstance(result, Column):
        return result
    if result.ndim == 2:
        return from_matrix(result)
    return of_numbers(result.astype(np.float64, copy=False) if is_double else result)


def with_columns(
    dataset: DataFrame, columns: Mapping[str, Expr], metadata: Mapping[str, dict[str, Any]] | None = None
) -> DataFrame:
    """Adds those whose names aren't empty. The names must be new."""
    columns = {name: value for name, value in columns.items() if name}
    if taken := {name.lower() for name in columns} & {name.lower() for name in dataset.columns}:
        name = next(name for name in columns if name.lower() in taken)
        raise IllegalArgumentException(f"Output column {name} already exists.")
    return dataset.withColumns(
        {name: known(value).alias(name, metadata=(metadata or {}).get(name, {})) for name, value in columns.items()}
    )
