"""Finds which places in vectors hold categories, and numbers those."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from firesteel.columns.column import Array
from firesteel.errors import IllegalArgumentException
from firesteel.ml.attributes import Feature, features_of, vector_metadata
from firesteel.ml.base import Estimator, Model
from firesteel.ml.feature.forms import mapped
from firesteel.ml.feature.indexing import UNKNOWN
from firesteel.ml.feature.stage import NOT_NAN, HandlesInvalid, OneColumn, with_outputs
from firesteel.ml.kernels import computed, vector_column
from firesteel.ml.linalg.columns import Rows, layout_of, stored_values, with_values
from firesteel.ml.param import at_least, param
from firesteel.ml.training import Block, TrainingSet
from firesteel.sql.dataframe.base import known
from firesteel.sql.runtime.items import offsets_of
from firesteel.sql.runtime.printing import print_reals
from firesteel.sql.types import BOOLEAN

if TYPE_CHECKING:
    from firesteel.sql import DataFrame


class _Seen(NamedTuple):
    """The distinct values, in order, at each of the places that have had few enough."""

    has_few: Array
    places: Array
    values: Array


def _merged(most: int, left: _Seen, right: _Seen) -> _Seen:
    places, values = np.append(left.places, right.places), np.append(left.values, right.values) + 0.0
    order = np.lexsort([values, places])
    places, values = places[order], values[order]
    is_new = (np.diff(places, prepend=-1) != 0) | (np.diff(values, prepend=np.nan) != 0)
    has_few = left.has_few & right.has_few & (np.bincount(places[is_new], minlength=len(left.has_few)) <= most)
    is_kept = is_new & has_few[places]
    return _Seen(has_few, places[is_kept], values[is_kept])


def _seen_in(blocks: Iterator[Block], width: int, most: int) -> _Seen:
    seen = _Seen(np.ones(width, bool), np.empty(0, np.int64), np.empty(0))
    for block in blocks:
        matrix, open_places = block.features, np.flatnonzero(seen.has_few)
        if isinstance(matrix, np.ndarray):
            ordered = np.sort(matrix.T[open_places])
            is_new = np.ones(ordered.shape, bool)
            np.not_equal(ordered[:, 1:], ordered[:, :-1], out=is_new[:, 1:])
            places, values = np.repeat(open_places, is_new.sum(axis=1)), ordered[is_new]
        else:
            with_zeros = np.flatnonzero(np.bincount(matrix.indices, minlength=width) < matrix.shape[0])
            is_open = seen.has_few[matrix.indices]
            places = np.append(matrix.indices[is_open], with_zeros)
            values = np.append(matrix.data[is_open], np.zeros(len(with_zeros)))
        seen = _merged(most, seen, _Seen(seen.has_few, places, values))
    return seen


class _Categories:
    """Numbers the values of the places that have categories. Zero comes first, so that sparse vectors stay so."""

    def __init__(self, width: int, places: Array, values: Array) -> None:
        self._sizes = np.bincount(places, minlength=width)
        self._values = np.append(np.unique(values), np.nan)
        self._keys = np.append(self._key(places, np.searchsorted(self._values, values)), np.iinfo(np.int64).max)
        order, self.numbers = np.lexsort([values, values != 0, places]), np.zeros(len(places) + 1)
        self.numbers[order] = np.arange(len(places)) - offsets_of(self._sizes)[places]

    def _key(self, places: Array, ranks: Array) -> Array:
        return places * len(self._values) + ranks

    def _find(self, matrix: Rows) -> tuple[Array, Array, Array, Array]:
        """Of the stored values that are categories: where they are, their places and numbers, and which are unseen."""
        _, places, values = layout_of(matrix)
        places = np.tile(np.arange(matrix.shape[1]), len(matrix)) if places is None else places
        chosen = np.flatnonzero((self._sizes > 0)[places])
        places, values = places[chosen], values[chosen]
        ranks = np.searchsorted(self._values, values)
        found = np.searchsorted(self._keys, keys := self._key(places, ranks))
        return chosen, places, self.numbers[found], (self._keys[found] != keys) | (self._values[ranks] != values)

    def are_known(self, matrix: Rows) -> Array:
        chosen, _, _, is_unseen = self._find(matrix)
        return np.diff(np.searchsorted(chosen[is_unseen], layout_of(matrix)[0])) == 0

    def numbered(self, name: str, is_lenient: bool, matrix: Rows) -> Rows:
        chosen, places, numbers, is_unseen = self._find(matrix)
        values = stored_values(matrix).copy()
        if is_unseen.any() and not is_lenient:
            raise IllegalArgumentException(
                f"Feature {places[is_unseen][0]} of the column {name} has the unseen value "
                f"{values[chosen[is_unseen][0]]}. To allow that, give VectorIndexer handleInvalid='skip' or 'keep'."
            )
        numbers[is_unseen] = self._sizes[places[is_unseen]]
        values[chosen] = numbers
        return with_values(matrix, values)


class _Params(OneColumn, HandlesInvalid):
    maxCategories = param(int, 20, "the most values that a feature may have to count as categories", at_least(2))


class VectorIndexerModel(_Params, Model):
    _learned, _shown = ("numFeatures", "_places", "_values"), ("handleInvalid",)

    def __init__(self, width: int, places: Array, values: Array) -> None:
        super().__init__()
        self.numFeatures, self._places, self._values = width, places, values

    def _facts(self) -> dict[str, Any]:
        return {"numFeatures": self.numFeatures}

    def _by_place(self, items: list[Any]) -> Iterator[tuple[int, list[Any]]]:
        groups = groupby(zip(self._places.tolist(), items, strict=True), lambda pair: pair[0])
        return ((place, [item for _, item in group]) for place, group in groups)

    @property
    def categoryMaps(self) -> dict[int, dict[float, int]]:
        numbers = _Categories(self.numFeatures, self._places, self._values).numbers[:-1].astype(int)
        pairs = list(zip(self._values.tolist(), numbers.tolist(), strict=True))
        return {place: dict(group) for place, group in self._by_place(pairs)}

    def _transform(self, dataset: DataFrame) -> DataFrame:
        name, mode, width = self._required("inputCol"), self._settings().handleInvalid, self.numFeatures
        vectors, categories = vector_column(dataset, name), _Categories(width, self._places, self._values)
        numbered = mapped(partial(categories.numbered, name, mode != "error"), vectors, "same", width, None)
        if mode == "skip":
            dataset = dataset.where(known(computed("are_known", categories.are_known, [vectors], BOOLEAN, width=width)))
        features = [Feature(name=each.name) for each in features_of(vectors) or [Feature()] * width]
        for place, labels in self._by_place(print_reals(self._values).to_list()):
            values, own_name = labels + [UNKNOWN] * (mode == "keep"), features[place].name
            is_binary = len(values) == 2 and mode != "keep"
            features[place] = (
                Feature("binary", own_name, values) if is_binary else Feature("nominal", own_name, values, None, False)
            )
        return with_outputs(dataset, {self._required("outputCol"): (numbered, vector_metadata(features))})


class VectorIndexer(_Params, Estimator[VectorIndexerModel]):
    def _fit(self, dataset: DataFrame) -> VectorIndexerModel:
        data, most = TrainingSet(dataset, self._required("inputCol"), features=NOT_NAN), self._settings().maxCategories
        seen: _Seen = data.reduce_partitions(_seen_in, partial(_merged, most), data.width, most)
        return self._fitted(VectorIndexerModel(data.width, seen.places, seen.values))
