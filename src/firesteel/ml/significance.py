"""Tests of whether each feature has anything to do with the label."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from firesteel.columns.column import Array
from firesteel.errors import IllegalArgumentException
from firesteel.ml.column_statistics import Summary, collected, entries_of, summarised, summary_of, width_of
from firesteel.ml.kernels import number_column, vector_column
from firesteel.ml.metrics.inputs import numbers
from firesteel.ml.training import FINITE, Block, TrainingSet
from firesteel.sql import functions as F
from firesteel.sql.dataframe.base import known

if TYPE_CHECKING:
    from firesteel.sql import Column, DataFrame

_MOST_CATEGORIES = 10_000


class Tests(NamedTuple):
    """An item for each feature."""

    p_values: Array
    freedoms: Array
    statistics: Array


def _labels(dataset: DataFrame, name: str) -> Column:
    return known(numbers(dataset, name)).alias("label")


def _too_many(what: str) -> IllegalArgumentException:
    return IllegalArgumentException(f"The test is for categories, but {what} has over {_MOST_CATEGORIES:,} values")


def chi_squared(dataset: DataFrame, featuresCol: str, labelCol: str) -> Tests:
    """Pearson's test of independence. The ranks count the values that aren't zero, from which the rest follows."""
    vectors, label = vector_column(dataset, featuresCol), _labels(dataset, labelCol)
    width = width_of(dataset, vectors)
    by_label = dataset.groupBy(label).count().orderBy("label").limit(_MOST_CATEGORIES + 1)
    classes, class_sizes = (column.values for column in collected(by_label))
    if len(classes) > _MOST_CATEGORIES:
        raise _too_many(f"the column {labelCol}")
    cells = dataset.select(entries_of(vectors, width, FINITE, False), label).groupBy("place", "value", "label").count()
    try:
        crowded = cells.cache().groupBy("place").agg(F.count_distinct("value").alias("values"))
        if first := crowded.where(F.col("values") > _MOST_CATEGORIES).orderBy("place").first():
            raise _too_many(f"feature {first.place} of the column {featuresCol}")
        places, values, labels, counts = (column.values for column in collected(cells))
    finally:
        cells.unpersist()

    # The features' tables lie one below another, each with a row for a value and a column for a class.
    distinct, ranks = np.unique(values, return_inverse=True)
    pairs, rows = np.unique(places * len(distinct) + ranks, return_inverse=True)
    observed = np.zeros((len(pairs) + width, len(classes)))
    observed[len(pairs) :] = class_sizes
    observed[rows, columns := np.searchsorted(classes, labels)] = counts
    np.subtract.at(observed, (len(pairs) + places, columns), counts)
    is_seen = observed.any(axis=1)
    observed, owners = observed[is_seen], np.append(pairs // max(len(distinct), 1), np.arange(width))[is_seen]
    expected = np.outer(observed.sum(axis=1), class_sizes) / class_sizes.sum()
    statistics = np.bincount(np.repeat(owners, len(classes)), ((observed - expected) ** 2 / expected).ravel(), width)
    return chi_squared_tests(statistics, (np.bincount(owners, minlength=width) - 1) * (len(classes) - 1))


def chi_squared_tests(statistics: Array, freedoms: Array) -> Tests:
    from scipy.special import chdtrc

    return Tests(np.where(freedoms > 0, chdtrc(freedoms, statistics), 1), freedoms, statistics * (freedoms > 0))


def anova(dataset: DataFrame, featuresCol: str, labelCol: str) -> Tests:
    """The one-way F-test, of continuous features against classes."""
    state = known(summarised(vector_column(dataset, featuresCol), rule=FINITE))
    by_label = dataset.groupBy(_labels(dataset, labelCol)).agg(state).orderBy("label").limit(_MOST_CATEGORIES + 1)
    if (states := collected(by_label)[1]).length > _MOST_CATEGORIES:
        raise _too_many(f"the column {labelCol}")
    classes = Summary.of_states(states, featuresCol)
    sizes, rows = classes.count, int(classes.count.sum())
    between = sizes @ (classes.mean - sizes @ classes.mean / rows) ** 2
    return _f_tests(between, len(sizes) - 1, (sizes - 1) @ classes.variance, rows - len(sizes))


def f_regression(dataset: DataFrame, featuresCol: str, labelCol: str) -> Tests:
    """The F-test of a line through each continuous feature and a continuous label."""
    features = summary_of(dataset, featuresCol)
    label = number_column(dataset, labelCol)
    mean, std = dataset.agg(F.avg(known(label)), F.stddev(known(label))).collect()[0]
    products, total = TrainingSet(dataset, featuresCol, labelCol).sum(_products, mean)
    rows = int(features.count)
    with np.errstate(all="ignore"):
        explained = ((products - total * features.mean) / ((rows - 1) * (std or 0) * features.std)) ** 2
    explained = np.where(features.std > 0, np.minimum(explained, 1), np.nan)
    return _f_tests(explained, 1, 1 - explained, rows - 2)


def _products(block: Block, mean: float) -> tuple[Array, float]:
    deviations = block.labels - mean
    return deviations @ block.features, deviations.sum()


def _f_tests(explained: Array, freedom: int, residual: Array, residual_freedom: int) -> Tests:
    from scipy.special import fdtrc

    with np.errstate(all="ignore"):
        statistics = (explained / freedom) / (residual / residual_freedom)
    freedoms = np.full(len(statistics), freedom + residual_freedom)
    return Tests(fdtrc(freedom, residual_freedom, statistics), freedoms, statistics)
