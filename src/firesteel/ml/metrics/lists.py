"""Metrics of rows whose prediction and label are lists: rankings, and sets of labels."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from firesteel.columns.column import Array
from firesteel.errors import IllegalArgumentException
from firesteel.ml.kernels import computed, input_column
from firesteel.ml.metrics.inputs import of_some_rows, ratio
from firesteel.ml.training import columns_of
from firesteel.sql import Column, functions
from firesteel.sql.dataframe.base import known
from firesteel.sql.runtime.values import truths
from firesteel.sql.types import ArrayType

if TYPE_CHECKING:
    from firesteel.sql import DataFrame


def _lists(dataset: DataFrame, *names: str) -> list[Column]:
    """A null is an error."""
    columns = [input_column(dataset, name, ArrayType, "arrays") for name in names]
    return [known(computed("present", lambda lists: lists, [column], column.type)) for column in columns]


class _Hits(NamedTuple):
    """For each prediction that is relevant: its place and its number among the hits, from 1, and how many could be."""

    place: Array
    number: Array
    relevant: Array


class Rankings:
    """Its methods have the names of mllib's `RankingMetrics`."""

    def __init__(self, dataset: DataFrame, prediction: str, label: str) -> None:
        predicted, relevant = _lists(dataset, prediction, label)
        hits = functions.transform(predicted, lambda item: functions.array_contains(relevant, item))
        rows = dataset.select(hits, functions.size(functions.array_distinct(relevant)))
        self._blocks = columns_of(rows, *rows._plan.output)

    def _mean(self, gain: Callable[[_Hits], Array], k: float) -> float:
        if k < 1:
            raise IllegalArgumentException(f"k must be at least 1, not {k}")
        return ratio(*of_some_rows(self._blocks.sum(_gains, gain, k)))

    def precisionAt(self, k: int) -> float:
        return self._mean(lambda hits: np.full(len(hits.place), 1 / k), k)

    def recallAt(self, k: int) -> float:
        return self._mean(lambda hits: 1 / hits.relevant, k)

    def meanAveragePrecisionAt(self, k: float) -> float:
        return self._mean(lambda hits: hits.number / hits.place / np.minimum(hits.relevant, k), k)

    @property
    def meanAveragePrecision(self) -> float:
        return self.meanAveragePrecisionAt(np.inf)

    def ndcgAt(self, k: int) -> float:
        def gain(hits: _Hits) -> Any:
            ideal = np.cumsum(1 / np.log(np.arange(min(k, hits.relevant.max(initial=0))) + 2))
            return 1 / np.log(hits.place + 1) / ideal[np.minimum(hits.relevant, k) - 1]

        return self._mean(gain, k)


def _gains(block: list[Any], gain: Callable[[_Hits], Array], k: float) -> tuple[float, int]:
    items, offsets = block[0].flatten()
    found = np.flatnonzero(truths(items))
    rows = np.searchsorted(offsets, found, "right") - 1
    hits = _Hits(found - offsets[rows] + 1, np.arange(len(rows)) - np.searchsorted(rows, rows) + 1, block[1][rows])
    return gain(hits)[hits.place <= k].sum(), block[0].length


class LabelSets:
    """Its methods have the names of mllib's `MultilabelMetrics`. Without a label, they are means over the rows."""

    def __init__(self, dataset: DataFrame, prediction: str, label: str) -> None:
        predicted, actual = _lists(dataset, prediction, label)
        self._rows = dataset.select(predicted.alias("predicted"), actual.alias("actual"))

    @cached_property
    def _means(self) -> Any:
        sizes = "size(predicted) AS p", "size(actual) AS a", "size(array_intersect(predicted, actual)) AS hits"
        means = {
            "p": "p",
            "a": "a",
            "hits": "hits",
            "precision": "try_divide(hits, p)",
            "recall": "try_divide(hits, a)",
            "f1": "try_divide(2 * hits, p + a)",
            "accuracy": "try_divide(hits, p + a - hits)",
            "exact": "int(predicted = actual)",
        }
        wanted = [f"avg(coalesce(double({value}), 0)) AS `{name}`" for name, value in means.items()]
        (row,) = self._rows.selectExpr("*", *sizes).selectExpr(*wanted).collect()
        return of_some_rows(None if row.p is None else row)

    def _counts(self, label: float) -> Any:
        """Of the rows for which it is rightly predicted, predicted, and actual."""
        predicted, actual = (functions.array_contains(name, label) for name in self._rows.columns)
        return self._rows.select(*map(functions.count_if, [predicted & actual, predicted, actual])).first()

    def precision(self, label: float | None = None) -> float:
        return float(self._means.precision) if label is None else ratio(*self._counts(label)[:2])

    def recall(self, label: float | None = None) -> float:
        return float(self._means.recall) if label is None else ratio(*self._counts(label)[::2])

    def f1Measure(self, label: float | None = None) -> float:
        if label is None:
            return float(self._means.f1)
        hits, predicted, actual = self._counts(label)
        return ratio(2 * hits, predicted + actual)

    @property
    def hammingLoss(self) -> float:
        labels = self._rows.select(functions.explode("actual")).distinct().count()
        return ratio(self._means.p + self._means.a - 2 * self._means.hits, labels)

    accuracy = property(lambda self: self._means.accuracy)
    subsetAccuracy = property(lambda self: self._means.exact)
    microPrecision = property(lambda self: ratio(self._means.hits, self._means.p))
    microRecall = property(lambda self: ratio(self._means.hits, self._means.a))
    microF1Measure = property(lambda self: ratio(2 * self._means.hits, self._means.p + self._means.a))
