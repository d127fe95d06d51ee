"""Stages that turn categories into numbers, numbers back into categories, and numbers into one-hot vectors."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from firesteel.columns import Column
from firesteel.columns.column import Array
from firesteel.errors import IllegalArgumentException
from firesteel.ml.attributes import Feature, feature_of, vector_metadata
from firesteel.ml.base import Estimator, Model
from firesteel.ml.feature.stage import (
    EachColumn,
    HandlesInvalid,
    Mapper,
    Output,
    Words,
    distinct,
    of_columns,
    with_outputs,
)
from firesteel.ml.kernels import computed, input_column, number_column
from firesteel.ml.linalg import VECTOR
from firesteel.ml.linalg.columns import Ragged
from firesteel.ml.metrics.inputs import numbers
from firesteel.ml.param import one_of, param
from firesteel.ml.training import checked, classes
from firesteel.sql import functions as F
from firesteel.sql.builtins.casting import cast
from firesteel.sql.dataframe.base import known
from firesteel.sql.logical.expressions import Expr
from firesteel.sql.runtime.items import offsets_of
from firesteel.sql.runtime.values import of_numbers
from firesteel.sql.types import DOUBLE, FLOAT, STRING, NumericType, StringType

if TYPE_CHECKING:
    from firesteel.sql import Column as Expression
    from firesteel.sql import DataFrame

UNKNOWN = "__unknown"
_ORDERS = {
    "frequencyDesc": lambda: [F.desc("count"), F.asc("label")],
    "frequencyAsc": lambda: [F.asc("count"), F.asc("label")],
    "alphabetDesc": lambda: [F.desc("label")],
    "alphabetAsc": lambda: [F.asc("label")],
}
_INDEX = classes(2**31 - 1)


def _labels_in(dataset: DataFrame, name: str) -> Expr:
    return cast(input_column(dataset, name, StringType | NumericType, "strings or numbers"), STRING)


def _valid_labels(dataset: DataFrame, name: str) -> Expression:
    """Like a null, a NaN is no label."""
    labels, column = known(_labels_in(dataset, name)), input_column(dataset, name)
    return F.when(~known(column).isNaN(), labels) if column.type in (FLOAT, DOUBLE) else labels


class _IndexerParams(EachColumn, HandlesInvalid):
    stringOrderType = param(str, "frequencyDesc", "the order in which labels are numbered", one_of(*_ORDERS))


class StringIndexerModel(_IndexerParams, Model):
    """A column that the dataset lacks is passed over, so that a pipeline can predict without labels."""

    _learned, _shown = ("_labels",), ("handleInvalid",)

    def __init__(self, labels: Sequence[Sequence[str]]) -> None:
        super().__init__()
        self._labels = [distinct(each, "The labels") for each in labels]

    @classmethod
    def from_labels(
        cls, labels: Sequence[str], inputCol: str, outputCol: str | None = None, handleInvalid: str | None = None
    ) -> Self:
        return cls([labels])._set(inputCol=inputCol, outputCol=outputCol, handleInvalid=handleInvalid)

    @classmethod
    def from_arrays_of_labels(
        cls,
        arrayOfLabels: Sequence[Sequence[str]],
        inputCols: Sequence[str],
        outputCols: Sequence[str] | None = None,
        handleInvalid: str | None = None,
    ) -> Self:
        return cls(arrayOfLabels)._set(inputCols=inputCols, outputCols=outputCols, handleInvalid=handleInvalid)

    @property
    def labels(self) -> list[str]:
        if len(self._labels) != 1:
            raise IllegalArgumentException(f"{self.uid} has several columns, whose labels are in labelsArray")
        return list(self._labels[0])

    @property
    def labelsArray(self) -> list[tuple[str, ...]]:
        return list(map(tuple, self._labels))

    def _transform(self, dataset: DataFrame) -> DataFrame:
        mode, outputs = self._settings().handleInvalid, {}
        there = {name.lower() for name in dataset.columns}
        for name, output, labels in self._fitted_pairs(self._labels):
            if name.lower() not in there and name.lower().split(".")[0].strip("`") not in there:
                continue
            kernel = partial(_indices, name, Words(labels), mode != "error")
            indices = of_columns("index", kernel, [_labels_in(dataset, name)], DOUBLE, nullable=False)
            if mode == "skip":
                dataset = dataset.where(known(indices) < len(labels))
            outputs[output] = indices, Feature("nominal", output, labels + [UNKNOWN] * (mode == "keep")).metadata()
        return with_outputs(dataset, outputs)


def _indices(name: str, labels: Words, is_lenient: bool, texts: Column) -> Column:
    indices = labels.find(texts).astype(np.float64)
    if len(unseen := np.flatnonzero(indices < 0)) and not is_lenient:
        (label,) = texts.take(unseen[:1]).to_list()
        raise IllegalArgumentException(
            f"The column {name} has {'a null' if label is None else f'the unseen label {label!r}'}. "
            "To allow that, give StringIndexer handleInvalid='skip' or 'keep'."
        )
    indices[unseen] = len(labels.words)
    return of_numbers(indices)


class StringIndexer(_IndexerParams, Estimator[StringIndexerModel]):
    """Equally frequent labels are in alphabetical order."""

    def _fit(self, dataset: DataFrame) -> StringIndexerModel:
        columns = [_valid_labels(dataset, name) for name, _ in self._pairs()]
        if len(columns) == 1:
            labels = dataset.select(F.lit(0).alias("column"), columns[0].alias("label"))
        else:
            labels = dataset.select(F.posexplode(F.array(*columns)).alias("column", "label"))
        counts = labels.groupBy("column", "label").count().where(F.col("label").isNotNull())
        found: list[list[str]] = [[] for _ in columns]
        for column, label, _ in counts.orderBy(*_ORDERS[self._settings().stringOrderType]()).collect():
            found[column].append(label)
        return self._fitted(StringIndexerModel(found))


class IndexToString(Mapper):
    labels = param(list[str], None, "the string for each index; by default, those in the column's metadata")

    def _output(self, dataset: DataFrame, name: str) -> Output:
        indices = number_column(dataset, name)
        if not (labels := self._settings().labels or feature_of(input_column(dataset, name)).values):
            raise IllegalArgumentException(f"{self.uid} needs labels, as the column {name} has none in its metadata")
        kernel = partial(_strings, name, Words(labels))
        return computed("label", kernel, [indices], STRING, keeps_nulls=True), {}


def _strings(name: str, labels: Words, indices: Array) -> Column:
    return labels.texts.take(checked(indices, classes(len(labels.words)), name).astype(np.int64))


class _EncoderParams(EachColumn):
    dropLast = param(bool, True, "whether the last category is all zeros, and has no place of its own")
    handleInvalid = param(str, "error", "whether an unseen index is one more category", one_of("error", "keep"))


class OneHotEncoderModel(_EncoderParams, Model):
    _learned, _shown = ("categorySizes",), ("dropLast", "handleInvalid")

    def __init__(self, sizes: list[int]) -> None:
        super().__init__()
        self.categorySizes = sizes

    def _transform(self, dataset: DataFrame) -> DataFrame:
        settings, outputs = self._settings(), {}
        keeps = settings.handleInvalid == "keep"
        for name, output, count in self._fitted_pairs(self.categorySizes):
            indices, described = number_column(dataset, name), feature_of(input_column(dataset, name))
            if described.categories not in (None, count):
                raise IllegalArgumentException(f"The column {name} has {described.categories} categories, not {count}")
            width = count + keeps - settings.dropLast
            names = [*(described.values or map(str, range(count))), "invalidValues"][:width]
            vectors = computed(
                "one_hot", partial(_one_hot, name, count, width, keeps), [indices], VECTOR, keeps_nulls=keeps
            )
            outputs[output] = vectors, vector_metadata([Feature("binary", each) for each in names])
        return with_outputs(dataset, outputs)


def _one_hot(name: str, count: int, width: int, keeps: bool, indices: Array) -> Column:
    if keeps:
        indices = np.where((indices >= 0) & (indices < count), indices, count)
    places = checked(indices, classes(count + keeps), name).astype(np.int64)
    is_shown, rows = places < width, len(places)
    offsets = offsets_of(is_shown)
    return Ragged(np.zeros(rows, bool), np.full(rows, width), offsets, places[is_shown], np.ones(offsets[-1])).column()


class OneHotEncoder(_EncoderParams, Estimator[OneHotEncoderModel]):
    def _fit(self, dataset: DataFrame) -> OneHotEncoderModel:
        names = [name for name, _ in self._pairs()]
        sizes: dict[str, Any] = {
            name: feature_of(input_column(dataset, name, NumericType, "numbers")).categories for name in names
        }
        if unknown := [name for name, size in sizes.items() if size is None]:
            greatest = dataset.agg(*[F.max(known(numbers(dataset, name, _INDEX))) for name in unknown]).collect()[0]
            sizes |= {name: int(index or 0) + 1 for name, index in zip(unknown, greatest, strict=True)}
        return self._fitted(OneHotEncoderModel([sizes[name] for name in names]))
