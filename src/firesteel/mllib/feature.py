"""Transformers of a vector or a document, or of an RDD of them."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from numbers import Number
from typing import Any, Self

import numpy as np

from firesteel.columns import STR, Column, ObjectColumn, SeqColumn, TextColumn, typed
from firesteel.columns.column import Array
from firesteel.ml.feature import counting, scaling
from firesteel.ml.feature.forms import mapped_batch
from firesteel.ml.linalg.columns import from_matrix
from firesteel.mllib.common import each_batch, stored_vectors, vectors_frame
from firesteel.mllib.linalg import DenseVector, VectorUDT
from firesteel.rdd.rdd import RDD
from firesteel.sql.runtime.items import offsets_of
from firesteel.sql.runtime.printing import texts_of
from firesteel.sql.types import STRING

__all__ = ["IDF", "HashingTF", "IDFModel", "Normalizer", "StandardScaler", "StandardScalerModel"]

_VECTOR = VectorUDT()


def _applied(kernel: Callable[[Column], Column], x: Any) -> Any:
    """`kernel` makes stored vectors of a batch of records."""
    if isinstance(x, RDD):
        return each_batch(x, lambda batch: _VECTOR.load_column(kernel(batch)))
    return _VECTOR.load_column(kernel(ObjectColumn([x]))).to_list()[0]


def _standardised(centres: Array | None, factors: Array, x: Any) -> Any:
    function, form = scaling.standardiser(centres, factors)
    return _applied(
        lambda batch: mapped_batch(function, "features", form, len(factors), None, stored_vectors(batch)), x
    )


class HashingTF:
    """A string has the index that ml's HashingTF gives it, where PySpark's depends on PYTHONHASHSEED."""

    def __init__(self, numFeatures: int = 1 << 20) -> None:
        self.numFeatures, self.binary = counting.HashingTF(numFeatures=numFeatures).getOrDefault("numFeatures"), False

    def setBinary(self, value: bool) -> Self:
        self.binary = value
        return self

    def indexOf(self, term: Hashable) -> int:
        return int(self._places([term])[0])

    def transform(self, document: Any) -> Any:
        return _applied(self._counts, document)

    def _places(self, terms: list[Any]) -> Array:
        texts = texts_of([term if isinstance(term, str) else repr(term) for term in terms])
        places = counting.hashed(texts, STRING, self.numFeatures)
        numbers = [at for at, term in enumerate(terms) if isinstance(term, Number)]
        places[numbers] = [hash(terms[at]) % self.numFeatures for at in numbers]
        return places

    def _counts(self, batch: Column) -> Column:
        batch = typed(batch)
        if isinstance(batch, SeqColumn) and isinstance(batch.items, TextColumn) and batch.items.type is STR:
            return from_matrix(counting.hashed_counts(STRING, self.numFeatures, self.binary, batch))
        documents = list(map(list, batch.to_list()))
        places = self._places([term for document in documents for term in document])
        counts = counting.summed(places, offsets_of(np.array(list(map(len, documents)))), self.numFeatures)
        return from_matrix(counts.sign() if self.binary else counts)


class IDFModel:
    def __init__(self, model: counting.IDFModel) -> None:
        self._model = model

    def idf(self) -> DenseVector:
        return DenseVector(self._model.idf.values)

    def docFreq(self) -> list[int]:
        return self._model.docFreq

    def numDocs(self) -> int:
        return self._model.numDocs

    def transform(self, x: Any) -> Any:
        return _standardised(None, self._model.idf.values, x)


class IDF:
    def __init__(self, minDocFreq: int = 0) -> None:
        self.minDocFreq = minDocFreq

    def fit(self, dataset: RDD) -> IDFModel:
        return IDFModel(counting.IDF(inputCol="features", minDocFreq=self.minDocFreq).fit(vectors_frame(dataset)))


class StandardScalerModel:
    def __init__(self, model: scaling.StandardScalerModel, withMean: bool, withStd: bool) -> None:
        self.mean, self.std = DenseVector(model.mean.values), DenseVector(model.std.values)
        self.withMean, self.withStd = withMean, withStd

    def setWithMean(self, withMean: bool) -> Self:
        self.withMean = withMean
        return self

    def setWithStd(self, withStd: bool) -> Self:
        self.withStd = withStd
        return self

    def transform(self, vector: Any) -> Any:
        factors = scaling.over(1, self.std.values) if self.withStd else np.ones(len(self.std))
        return _standardised(self.mean.values if self.withMean else None, factors, vector)


class StandardScaler:
    def __init__(self, withMean: bool = False, withStd: bool = True) -> None:
        self.withMean, self.withStd = withMean, withStd

    def fit(self, dataset: RDD) -> StandardScalerModel:
        model = scaling.StandardScaler(inputCol="features").fit(vectors_frame(dataset))
        return StandardScalerModel(model, self.withMean, self.withStd)


class Normalizer:
    def __init__(self, p: float = 2.0) -> None:
        self.p = scaling.Normalizer(p=p).getOrDefault("p")

    def transform(self, vector: Any) -> Any:
        return _applied(lambda batch: scaling.normalised(self.p, "features", stored_vectors(batch)), vector)
