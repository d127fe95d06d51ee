"""Correlations, the chi-squared test, and summaries of columns of vectors."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from firesteel.columns import Column as Values
from firesteel.columns import SeqColumn, StructColumn
from firesteel.columns.column import Array
from firesteel.errors import AnalysisException, IllegalArgumentException
from firesteel.ml.column_statistics import Summary, covariance_of, entries_of, summarised, width_of
from firesteel.ml.kernels import computed, name_of, vector_column
from firesteel.ml.linalg import VECTOR, DenseMatrix, DenseVector, MatrixUDT, VectorUDT
from firesteel.ml.linalg.columns import from_matrix
from firesteel.ml.significance import chi_squared
from firesteel.ml.training import FINITE, TrainingSet
from firesteel.sql import Column, Window
from firesteel.sql import functions as F
from firesteel.sql.builtins.access import field_at
from firesteel.sql.builtins.aggregates import finished
from firesteel.sql.builtins.coercion import coerced
from firesteel.sql.builtins.registry import Builtin
from firesteel.sql.column import as_column
from firesteel.sql.dataframe.base import known
from firesteel.sql.logical import syntax
from firesteel.sql.logical.expressions import Expr
from firesteel.sql.runtime.items import Items
from firesteel.sql.runtime.values import dense, field_of, of_numbers
from firesteel.sql.types import DOUBLE, INTEGER, LONG, ArrayType, StructField, StructType

if TYPE_CHECKING:
    from firesteel.sql import DataFrame

__all__ = ["ChiSquareTest", "Correlation", "Summarizer", "SummaryBuilder"]

_METRICS = dict.fromkeys(["mean", "sum", "variance", "std", "numNonZeros", "max", "min", "normL2", "normL1"], VECTOR)


class Correlation:
    @staticmethod
    def corr(dataset: DataFrame, column: str, method: str = "pearson") -> DataFrame:
        """One row, with the matrix. A constant feature's correlations with the others are NaN."""
        matrix = DenseMatrix._of(correlations_of(dataset, column, method))
        schema = StructType([StructField(f"{method}({column})", MatrixUDT(), False)])
        return dataset.sparkSession.createDataFrame([(matrix,)], schema)


def correlations_of(dataset: DataFrame, column: str, method: str) -> Array:
    if method not in ("pearson", "spearman"):
        raise IllegalArgumentException(f"The method of correlation must be pearson or spearman, not {method!r}")
    if method == "pearson":
        covariance = covariance_of(TrainingSet(dataset, column))
    else:
        ranks = _ranks(dataset, column).cache()
        try:
            covariance = covariance_of(TrainingSet(ranks, "ranks"))
        finally:
            ranks.unpersist()
    deviations = np.sqrt(np.where(covariance.diagonal() > 0, covariance.diagonal(), np.nan))
    correlations: Array = covariance / np.outer(deviations, deviations)
    np.fill_diagonal(correlations, 1)
    return correlations


def _ranks(dataset: DataFrame, column: str) -> DataFrame:
    """Vectors of each value's rank among those at its place. Equal values share the mean of their ranks."""
    vectors = vector_column(dataset, column)
    width = width_of(dataset, vectors)
    numbered = dataset.select(F.monotonically_increasing_id().alias("row"), known(vectors).alias(column))
    entries = numbered.select("row", entries_of(vector_column(numbered, column), width, FINITE, True))
    ascending = Window.partitionBy("place").orderBy("value")
    rank = (F.rank().over(ascending) + F.count("*").over(ascending)) / 2
    rows = entries.select("row", F.struct("place", rank).alias("entry")).groupBy("row").agg(F.collect_list("entry"))
    return rows.select(known(computed("ranks", partial(_placed, width), rows._plan.output[1:], VECTOR)).alias("ranks"))


def _placed(width: int, entries: SeqColumn) -> Array:
    items, matrix = Items(entries), np.empty((entries.length, width))
    places, values = (dense(field_of(items.values, at), kind).values for at, kind in enumerate([INTEGER, DOUBLE]))
    matrix[items.owners, places] = values
    return matrix


class ChiSquareTest:
    @staticmethod
    def test(dataset: DataFrame, featuresCol: str, labelCol: str, flatten: bool = False) -> DataFrame:
        """Of each feature's independence of the label: one row, or with `flatten` a row for each feature."""
        p_values, freedoms, statistics = (each.tolist() for each in chi_squared(dataset, featuresCol, labelCol))
        if flatten:
            kinds = {"featureIndex": INTEGER, "pValue": DOUBLE, "degreesOfFreedom": INTEGER, "statistic": DOUBLE}
            rows = list(zip(range(len(p_values)), p_values, freedoms, statistics, strict=True))
            schema = StructType([StructField(name, kind, False) for name, kind in kinds.items()])
            return dataset.sparkSession.createDataFrame(rows, schema)
        schema = StructType().add("pValues", VECTOR).add("degreesOfFreedom", ArrayType(INTEGER, False))
        row = DenseVector(p_values), freedoms, DenseVector(statistics)
        return dataset.sparkSession.createDataFrame([row], schema.add("statistics", VECTOR))


class SummaryBuilder:
    def __init__(self, metrics: Sequence[str]) -> None:
        if not metrics or set(metrics) - {*_METRICS, "count"}:
            raise IllegalArgumentException(f"The metrics must be some of count, {', '.join(_METRICS)}, not {metrics}")
        self._metrics = tuple(metrics)

    def summary(self, featuresCol: Column, weightCol: Column | None = None) -> Column:
        """An aggregate: a struct with a field for each metric."""
        args = as_column(featuresCol), as_column(F.lit(1.0) if weightCol is None else weightCol)
        return Column(syntax.Function(Builtin("aggregate_metrics", self._bind), args))

    def _bind(self, vectors: Expr, weights: Expr) -> Expr:
        if not isinstance(vectors.type, VectorUDT):
            raise AnalysisException(
                f"The column {name_of(vectors)} must hold vectors, not {vectors.type.simpleString()}"
            )
        kind = StructType([StructField(name, _METRICS.get(name, LONG), False) for name in self._metrics])
        kernel = partial(_metrics, self._metrics, name_of(vectors))
        return finished("metrics", kernel, summarised(vectors, coerced(weights, DOUBLE)), kind, self._metrics, False)


def _metrics(metrics: Sequence[str], name: str, states: SeqColumn) -> Values:
    summary = Summary.of_states(states, name)
    fields = [
        from_matrix(getattr(summary, each)) if each in _METRICS else of_numbers(summary.count) for each in metrics
    ]
    return StructColumn(fields, states.length)


def _single(metric: str) -> Callable[..., Column]:
    def aggregate(col: Column, weightCol: Column | None = None) -> Column:
        args = as_column(col), as_column(F.lit(1.0) if weightCol is None else weightCol)

        def bind(vectors: Expr, weights: Expr) -> Expr:
            return field_at(SummaryBuilder([metric])._bind(vectors, weights), 0)

        return Column(syntax.Function(Builtin(metric, bind, metric + "({})"), args))

    return staticmethod(aggregate)


class Summarizer:
    """Aggregates of each place in a column's vectors. Those of one column and weight share their work."""

    count = _single("count")
    max = _single("max")
    mean = _single("mean")
    min = _single("min")
    normL1 = _single("normL1")
    normL2 = _single("normL2")
    numNonZeros = _single("numNonZeros")
    std = _single("std")
    sum = _single("sum")
    variance = _single("variance")

    @staticmethod
    def metrics(*metrics: str) -> SummaryBuilder:
        return SummaryBuilder(metrics)
