"""Stages that count terms into sparse vectors, and weigh the counts."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from firesteel._ext import features
from firesteel._ext.hashes import Algorithm
from firesteel.columns import Column, SeqColumn
from firesteel.columns.column import Array
from firesteel.errors import IllegalArgumentException
from firesteel.ml.attributes import Feature, vector_metadata
from firesteel.ml.base import Estimator, Model, Transformer
from firesteel.ml.column_statistics import collected
from firesteel.ml.feature.forms import sized
from firesteel.ml.feature.scaling import standardised
from firesteel.ml.feature.stage import (
    NOT_NAN,
    Mapper,
    OneColumn,
    Output,
    Stage,
    Words,
    distinct,
    of_columns,
    with_outputs,
)
from firesteel.ml.feature.words import words_column, words_in
from firesteel.ml.kernels import computed, input_column
from firesteel.ml.linalg import VECTOR, DenseVector
from firesteel.ml.linalg.columns import Rows, from_matrix, sparse_rows
from firesteel.ml.param import Params, at_least, param
from firesteel.ml.param.shared import HasInputCols, HasNumFeatures, HasOutputCol
from firesteel.ml.training import Block, TrainingSet, checked
from firesteel.operators.keys import KeyTable, paired
from firesteel.sql import functions as F
from firesteel.sql.builtins.casting import cast
from firesteel.sql.builtins.hashes import mix
from firesteel.sql.builtins.registry import apply
from firesteel.sql.dataframe.base import known
from firesteel.sql.logical.expressions import literal
from firesteel.sql.runtime.items import Items, null_mask, offsets_of
from firesteel.sql.runtime.printing import texts_of
from firesteel.sql.runtime.values import filled, of_numbers, of_values
from firesteel.sql.types import (
    BOOLEAN,
    DOUBLE,
    INTEGER,
    LONG,
    STRING,
    ArrayType,
    BooleanType,
    DataType,
    DoubleType,
    FloatType,
    IntegralType,
    NumericType,
    StringType,
    StructType,
)

if TYPE_CHECKING:
    from firesteel.sql import DataFrame

_SEED = 42
_TALLIES = ArrayType(StructType().add("term", STRING).add("count", LONG).add("documents", LONG), False)
_TERM_TYPES = {str: STRING, bool: BOOLEAN, int: INTEGER, float: DOUBLE}


def hashed(terms: Column, kind: DataType, width: int) -> Array:
    states = np.full(terms.length, _SEED)
    mix(int(Algorithm.STANDARD_MURMUR3), states, np.arange(terms.length), terms, kind)
    return states % width


def summed(places: Array, offsets: Array, width: int, values: Array | None = None) -> Rows:
    """Each row's values, or ones, added up by place."""
    matrix = sparse_rows(np.ones(len(places)) if values is None else values, places, offsets.copy(), width)
    matrix.sum_duplicates()
    return matrix


class _HasBinary(Params):
    binary = param(bool, False, "whether every count above zero is 1")


class HashingTF(Mapper, HasNumFeatures, _HasBinary):
    def indexOf(self, term: str | float) -> int:
        if (kind := _TERM_TYPES.get(type(term))) is None:
            raise IllegalArgumentException(f"A term must be a string, a number or a boolean, not {term!r}")
        kind = LONG if isinstance(term, int) and not -(2**31) <= term < 2**31 else kind
        return int(hashed(of_values([term], kind), kind, self._settings().numFeatures)[0])

    def _output(self, dataset: DataFrame, name: str) -> Output:
        settings, terms = self._settings(), input_column(dataset, name, ArrayType, "arrays of terms")
        assert isinstance(terms.type, ArrayType)
        if not isinstance(
            kind := terms.type.elementType, StringType | IntegralType | FloatType | DoubleType | BooleanType
        ):
            raise IllegalArgumentException(f"The column {name} holds {kind.simpleString()}, which can't be a term")
        kernel = partial(hashed_counts, kind, settings.numFeatures, settings.binary)
        return sized(computed("hashed_counts", kernel, [terms], VECTOR), settings.numFeatures)


def hashed_counts(kind: DataType, width: int, is_binary: bool, arrays: SeqColumn) -> Rows:
    items = Items(arrays)
    counts = summed(hashed(items.values, kind, width), items.offsets, width)
    return counts.sign() if is_binary else counts


class FeatureHasher(Stage, HasInputCols, HasOutputCol, HasNumFeatures, Transformer):
    """A number goes to the place of its column's name, and a 1 to that of `name=category`. Nulls are left out."""

    categoricalCols = param(list[str], None, "the columns of numbers that are categories")

    def _transform(self, dataset: DataFrame) -> DataFrame:
        settings, inputs, names = self._settings(), [], self._required("inputCols")
        if not names or set(settings.categoricalCols or ()) - set(names):
            raise IllegalArgumentException(f"{self.uid} needs some inputCols, among which are all its categoricalCols")
        for name in names:
            column = input_column(dataset, name, NumericType | StringType | BooleanType, "numbers, strings or booleans")
            if isinstance(column.type, NumericType) and name not in (settings.categoricalCols or ()):
                inputs.append(cast(column, DOUBLE))
            else:
                inputs.append(apply("concat", literal(f"{name}=", STRING), cast(column, STRING)))
        kernel = partial(_hashed_features, names, [each.type == DOUBLE for each in inputs], settings.numFeatures)
        vectors = of_columns("hashed_features", kernel, inputs, VECTOR)
        return with_outputs(dataset, {settings.outputCol: sized(vectors, settings.numFeatures)})


def _hashed_features(names: Sequence[str], are_numbers: Sequence[bool], width: int, *columns: Column) -> Column:
    places = np.tile(hashed(texts_of(names), STRING, width), (columns[0].length, 1))
    values = np.ones(places.shape)
    for at, column in enumerate(columns):
        if are_numbers[at]:
            values[:, at] = checked(filled(column, DOUBLE)[1].values, NOT_NAN, names[at])
        else:
            places[:, at] = hashed(column, STRING, width)
    is_there = ~np.column_stack(list(map(null_mask, columns)))
    return from_matrix(summed(places[is_there], offsets_of(is_there.sum(axis=1)), width, values[is_there]))


class _VectorizerParams(OneColumn, _HasBinary):
    minTF = param(float, 1.0, "how often a term must be in a document to count there; below 1, a share", at_least(0))
    minDF = param(float, 1.0, "the fewest documents that a term may be in; below 1, a share", at_least(0))
    maxDF = param(float, float(2**63 - 1), "the most documents that a term may be in; below 1, a share", at_least(0))
    vocabSize = param(int, 1 << 18, "the most terms, of which the commonest are kept", at_least(1))


class CountVectorizerModel(_VectorizerParams, Mapper, Model):
    _learned = ("vocabulary",)

    def __init__(self, vocabulary: list[str]) -> None:
        super().__init__()
        self.vocabulary = vocabulary

    @classmethod
    def from_vocabulary(
        cls,
        vocabulary: Sequence[str],
        inputCol: str,
        outputCol: str | None = None,
        minTF: float | None = None,
        binary: bool | None = None,
    ) -> Self:
        model = cls(distinct(vocabulary, "The terms of a vocabulary"))
        return model._set(inputCol=inputCol, outputCol=outputCol, minTF=minTF, binary=binary, vocabSize=len(vocabulary))

    def _facts(self) -> dict[str, Any]:
        return {"vocabularySize": len(self.vocabulary)}

    def _output(self, dataset: DataFrame, name: str) -> Output:
        settings = self._settings()
        kernel = partial(_counts, Words(self.vocabulary), settings.minTF, settings.binary)
        vectors = computed("counts", kernel, [words_column(dataset, name)], VECTOR)
        return vectors, vector_metadata([Feature()] * len(self.vocabulary))


def _counts(vocabulary: Words, least: float, is_binary: bool, arrays: SeqColumn) -> Rows:
    places = vocabulary.find((items := Items(arrays)).values)
    is_known = places >= 0
    counts = summed(places[is_known], offsets_of(is_known)[items.offsets], len(vocabulary.words))
    if least != 1:
        counts.data *= counts.data >= (least if least > 1 else np.repeat(least * items.lengths, np.diff(counts.indptr)))
        counts.eliminate_zeros()
    return counts.sign() if is_binary else counts


class CountVectorizer(_VectorizerParams, Estimator[CountVectorizerModel]):
    """Equally common terms are in alphabetical order, where Spark's order is left to chance."""

    def _fit(self, dataset: DataFrame) -> CountVectorizerModel:
        settings, name = self._settings(), self._required("inputCol")
        tallies = computed("tallies", partial(_tallies, name), [words_column(dataset, name)], _TALLIES)
        total = dataset.count() if min(settings.minDF, settings.maxDF) < 1 else 0
        least, most = (bound if bound >= 1 else bound * total for bound in (settings.minDF, settings.maxDF))
        if least > most:
            raise IllegalArgumentException(f"The minDF of {self.uid}, {least} documents, is above its maxDF, {most}")
        terms = dataset.select(F.inline(known(tallies))).groupBy("term").sum().toDF("term", "count", "documents")
        commonest = terms.where(F.col("documents").between(least, most)).orderBy(F.desc("count"), "term")
        return self._fitted(CountVectorizerModel(collected(commonest.limit(settings.vocabSize))[0].to_list()))


def _tallies(name: str, arrays: SeqColumn) -> Column:
    """Those of the whole batch, in its last row. They are only ever added up."""
    table, items = KeyTable(), Items(arrays)
    ids = table.add(words_in(items, name))
    counts = map(of_numbers, features.count_terms(items.offsets, ids, table.count))
    offsets = np.append(np.zeros(arrays.length, np.int64), table.count)
    return SeqColumn.of_offsets(paired(table.keys(), *counts), offsets)


class _IdfParams(OneColumn):
    minDocFreq = param(int, 0, "the fewest documents that a term must be in to have any weight", at_least(0))


class IDFModel(_IdfParams, Mapper, Model):
    _learned = ("idf", "_frequencies", "numDocs")

    def __init__(self, frequencies: Array, documents: int, least: int) -> None:
        super().__init__()
        is_common = frequencies >= least
        self.idf = DenseVector(np.log((documents + 1) / (frequencies + 1)) * is_common)
        self._frequencies, self.numDocs = frequencies * is_common, documents

    @property
    def docFreq(self) -> list[int]:
        frequencies: list[int] = self._frequencies.tolist()
        return frequencies

    def _facts(self) -> dict[str, Any]:
        return {"numDocs": self.numDocs, "numFeatures": len(self.idf)}

    def _output(self, dataset: DataFrame, name: str) -> Output:
        return standardised(dataset, name, None, self.idf.values, NOT_NAN)


class IDF(_IdfParams, Estimator[IDFModel]):
    def _fit(self, dataset: DataFrame) -> IDFModel:
        frequencies, documents = TrainingSet(dataset, self._required("inputCol")).sum(_frequencies)
        return self._fitted(IDFModel(frequencies, documents, self._settings().minDocFreq))


def _frequencies(block: Block) -> tuple[Array, int]:
    matrix = block.features
    if isinstance(matrix, np.ndarray):
        return (matrix > 0).sum(axis=0), len(matrix)
    return np.bincount(matrix.indices[matrix.data > 0], minlength=matrix.shape[1]), matrix.shape[0]
