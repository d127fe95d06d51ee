"""Metrics of rows whose prediction and label are lists: rankings, and sets of labels."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from firesteel._ext import convert, features
from firesteel.columns.column import Array
from firesteel.errors import IllegalArgumentException
from firesteel.ml.blocks import Blocks
from firesteel.ml.kernels import computed, input_column
from firesteel.ml.metrics.inputs import of_some_rows, ratio
from firesteel.ml.training import columns_of
from firesteel.operators.keys import KeyTable
from firesteel.sql import functions
from firesteel.sql.builtins.coercion import unified
from firesteel.sql.dataframe.base import known
from firesteel.sql.logical.expressions import Expr
from firesteel.sql.runtime.items import Items, positions_in
from firesteel.sql.runtime.keys import as_key
from firesteel.sql.types import ArrayType, DataType

if TYPE_CHECKING:
    from firesteel.sql import DataFrame


class _Matched(NamedTuple):
    """Of a block's rows. `is_hit` is for each predicted item; `relevant` counts distinct ones."""

    predicted: Items
    actual: Items
    is_hit: Array
    relevant: Array
    found: Array
    is_exact: Array


def _lists(dataset: DataFrame, *names: str) -> list[Expr]:
    return list(unified([input_column(dataset, name, ArrayType, "arrays") for name in names]))


def _matched(dataset: DataFrame, predicted: Expr, actual: Expr) -> Blocks:
    assert isinstance(predicted.type, ArrayType)
    return columns_of(dataset, predicted, actual).map(_match, predicted.type.elementType)


def _match(block: list[Any], kind: DataType) -> _Matched:
    table, (predicted, actual) = KeyTable(keeps_keys=False), map(Items, block)
    own, wanted = (table.add(as_key(items.values, kind)) for items in (predicted, actual))
    is_hit, relevant, found = features.match_terms(predicted.offsets, own, actual.offsets, wanted, table.count)
    # Only a row that has found all that it wants, and is as long, can be the same item by item.
    rows = np.flatnonzero(is_exact := (found == actual.lengths) & (predicted.lengths == actual.lengths))
    left, right = (convert.expand_ranges(each.offsets[rows], each.offsets[rows + 1]) for each in (predicted, actual))
    is_exact[np.repeat(rows, actual.lengths[rows])[own[left] != wanted[right]]] = False
    return _Matched(predicted, actual, is_hit, relevant, found, is_exact)


class _Hits(NamedTuple):
    """For each prediction that is relevant: its place and its number among the hits, from 1, and how many could be."""

    place: Array
    number: Array
    relevant: Array


class Rankings:
    """Its methods have the names of mllib's `RankingMetrics`."""

    def __init__(self, dataset: DataFrame, prediction: str, label: str) -> None:
        self._blocks = _matched(dataset, *_lists(dataset, prediction, label))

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


def _gains(block: _Matched, gain: Callable[[_Hits], Array], k: float) -> tuple[float, int]:
    offsets, found = block.predicted.offsets, np.flatnonzero(block.is_hit)
    counts = np.diff(np.searchsorted(found, offsets))
    hits = _Hits(
        found - np.repeat(offsets[:-1], counts) + 1, positions_in(counts) + 1, np.repeat(block.relevant, counts)
    )
    return gain(hits)[hits.place <= k].sum(), len(counts)


class _Sums(NamedTuple):
    """Over the rows."""

    rows: int
    predicted: int
    actual: int
    hits: int
    exact: int
    precision: float
    recall: float
    f1: float
    accuracy: float


def _sums(block: _Matched) -> _Sums:
    predicted, actual, hits = block.predicted.lengths, block.actual.lengths, block.found
    wholes = predicted, actual, (predicted + actual) / 2, predicted + actual - hits
    shares = [float(np.sum(hits / np.where(whole, whole, 1))) for whole in wholes]
    return _Sums._make([len(hits), *[int(each.sum()) for each in (predicted, actual, hits, block.is_exact)], *shares])


class LabelSets:
    """Its methods have the names of mllib's `MultilabelMetrics`. Without a label, they are means over the rows."""

    def __init__(self, dataset: DataFrame, prediction: str, label: str) -> None:
        self._dataset, self._columns = dataset, _lists(dataset, prediction, label)

    @cached_property
    def _sums(self) -> _Sums:
        sums: _Sums = of_some_rows(_matched(self._dataset, *self._columns).sum(_sums))
        return sums

    def _counts(self, label: float) -> Any:
        """Of the rows for which it is rightly predicted, predicted, and actual."""
        present = [computed("present", lambda lists: lists, [column], column.type) for column in self._columns]
        predicted, actual = (functions.array_contains(known(column), label) for column in present)
        return self._dataset.select(*map(functions.count_if, [predicted & actual, predicted, actual])).first()

    def precision(self, label: float | None = None) -> float:
        return self._sums.precision / self._sums.rows if label is None else ratio(*self._counts(label)[:2])

    def recall(self, label: float | None = None) -> float:
        return self._sums.recall / self._sums.rows if label is None else ratio(*self._counts(label)[::2])

    def f1Measure(self, label: float | None = None) -> float:
        if label is None:
            return self._sums.f1 / self._sums.rows
        hits, predicted, actual = self._counts(label)
        return ratio(2 * hits, predicted + actual)

    @property
    def hammingLoss(self) -> float:
        labels = self._dataset.select(functions.explode(known(self._columns[1]))).distinct().count()
        return ratio(self._sums.predicted + self._sums.actual - 2 * self._sums.hits, labels * self._sums.rows)

    accuracy = property(lambda self: self._sums.accuracy / self._sums.rows)
    subsetAccuracy = property(lambda self: self._sums.exact / self._sums.rows)
    microPrecision = property(lambda self: ratio(self._sums.hits, self._sums.predicted))
    microRecall = property(lambda self: ratio(self._sums.hits, self._sums.actual))
    microF1Measure = property(lambda self: ratio(2 * self._sums.hits, self._sums.predicted + self._sums.actual))
