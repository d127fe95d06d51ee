"""Features as small whole numbers: a category, or which of a few ranges a value is in."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from firesteel._ext.histograms import MOST_ROWS
from firesteel._ext.trees import fill_bins, fill_stored_bins
from firesteel.columns.column import Array
from firesteel.errors import IllegalArgumentException
from firesteel.ml.linalg.columns import Rows, layout_of, stacked
from firesteel.ml.positions import Positions
from firesteel.ml.training import Block, TrainingSet, checked, classes
from firesteel.ml.trees.forest import Forest

_SAMPLE_ROWS = range(10_000, 200_000)
_BLOCK_BYTES = 4 << 20


class Binned(NamedTuple):
    """`bins[feature, row]`, for the rows from position `first` on. Trees are fitted to the `targets`."""

    bins: Array
    targets: Array
    weights: Array | None
    first: int


@dataclass(frozen=True)
class Bins:
    """Of the `features` that vary. Each has `counts` bins, whose greatest values are its `bounds`."""

    column: str
    most: int
    features: Array
    is_categorical: Array
    counts: Array
    bounds: Array

    @classmethod
    def fitted(
        cls, data: TrainingSet, positions: Positions, column: str, categories: Mapping[int, int], most: int, seed: int
    ) -> Bins:
        """`categories` says how many each categorical feature has. The others are cut at quantiles of a sample."""
        for feature, count in categories.items():
            if count > most:
                raise IllegalArgumentException(
                    f"Feature {feature} of the column {column} has {count} categories, but maxBins is only {most}"
                )
        rate = min(max(most * most, _SAMPLE_ROWS.start), _SAMPLE_ROWS.stop) / positions.rows
        rows, weights = zip(*data.collect(_sample, positions, rate, seed), strict=True)
        cuts = {
            feature: _cuts(values, their_weights, most)
            for feature, values, their_weights in _columns(stacked(rows), np.concatenate(weights))
            if feature not in categories
        }
        cuts |= {feature: np.arange(count - 1) + 0.5 for feature, count in categories.items()}
        # Even trees that can't split need a histogram, for the totals at their roots.
        cuts = {feature: each for feature, each in sorted(cuts.items()) if len(each)} or {0: np.empty(0)}
        counts = np.array([len(each) + 1 for each in cuts.values()], np.int32)
        bounds = np.full((len(cuts), 1 << int(counts.max() - 1).bit_length()), np.inf)
        bounds[np.arange(bounds.shape[1]) < counts[:, None] - 1] = np.concatenate(list(cuts.values()))
        features = np.array(list(cuts), np.int32)
        return cls(column, most, features, np.isin(features, list(categories)), counts, bounds)

    @property
    def width(self) -> int:
        return int(self.counts.max())

    def blocks(self, blocks: Iterator[Block], positions: Positions, is_weighted: bool) -> Iterator[Binned]:
        """A partition's rows, in blocks as long as suits the cache."""
        most_rows = min(max(_BLOCK_BYTES // len(self.features), 256), MOST_ROWS)
        held: list[tuple[Array, Array, Array]] = []
        first = count = 0

        def joined() -> Binned:
            bins, labels, weights = [np.concatenate(each, axis=-1) for each in zip(*held, strict=True)]
            return Binned(bins, labels, weights if is_weighted else None, first)

        for block in blocks:
            rows = block.features if isinstance(block.features, np.ndarray) else block.features[:, self.features]
            for start in range(0, len(block.labels), most_rows):
                bins = self._binned(rows[part := slice(start, start + most_rows)])
                if count + bins.shape[1] > most_rows:
                    yield joined()
                    held, count = [], 0
                if not held:
                    first = positions.first(block) + start
                held.append((bins, block.labels[part], block.weights[part]))
                count += bins.shape[1]
        if held:
            yield joined()

    def _binned(self, rows: Rows) -> Array:
        """Dense rows have all features, and sparse ones only these."""
        bins = np.empty((len(self.features), rows.shape[0]), np.uint8 if self.width <= 256 else np.uint16)
        categorical = np.flatnonzero(self.is_categorical)
        if isinstance(rows, np.ndarray):
            fill_bins(np.ascontiguousarray(rows), self.features, self.bounds, bins)
            self._check(rows[:, self.features[categorical]], categorical)
        else:
            bins[...] = self._zero_bins[:, None]
            fill_stored_bins(*layout_of(rows), self.bounds, bins)
            stored = np.flatnonzero(self.is_categorical[rows.indices])
            self._check(rows.data[stored], rows.indices[stored])
        return bins

    @cached_property
    def _zero_bins(self) -> Array:
        return np.sum(self.bounds < 0, axis=1)

    def _check(self, values: Array, places: Array) -> None:
        """That the values are categories of the features at these places."""
        if (wrong := (values < 0) | (values >= self.counts[places]) | (values != np.floor(values))).any():
            place = np.broadcast_to(places, values.shape)[wrong][0]
            checked(values[wrong][:1], classes(self.counts[place]), f"{self.column}[{self.features[place]}]")

    def unbinned(self, forest: Forest) -> Forest:
        """The same trees, for rows as they were given."""
        nodes, splits = forest.nodes.copy(), ~forest.is_leaf
        features, last_bins = nodes["feature"][splits], nodes["threshold"][splits].astype(int)
        nodes["feature"][splits], nodes["threshold"][splits] = self.features[features], self.bounds[features, last_bins]
        return replace(forest, nodes=nodes)


def _sample(block: Block, positions: Positions, rate: float, seed: int) -> tuple[Rows, Array]:
    chosen = np.flatnonzero(positions.uniform(block, seed) < rate)
    return block.features[chosen], block.weights[chosen]


def _columns(rows: Rows, weights: Array) -> Iterator[tuple[int, Array, Array]]:
    """Each feature's values and their weights. The zeros that a sparse matrix leaves out come as one."""
    if isinstance(rows, np.ndarray):
        yield from ((feature, values, weights) for feature, values in enumerate(rows.T))
        return
    columns, total = rows.tocsc(), weights.sum()
    for feature, (start, stop) in enumerate(pairwise(columns.indptr.tolist())):
        if start < stop:
            values, given = columns.data[start:stop], weights[columns.indices[start:stop]]
            if stop - start < len(weights):
                values, given = np.append(values, 0), np.append(given, max(total - given.sum(), 0))
            yield feature, values, given


def _cuts(values: Array, weights: Array, most_bins: int) -> Array:
    """Midpoints between neighbouring values. Each bin takes its share of the weight that the earlier ones left."""
    distinct, which = np.unique(values, return_inverse=True)
    lasts = np.arange(len(distinct) - 1)
    if len(distinct) > most_bins:
        reached, taken, chosen = np.cumsum(np.bincount(which, weights)), 0.0, [-1]
        middles = (reached[:-1] + reached[1:]) / 2
        for bins_left in range(most_bins, 1, -1):
            last = max(int(middles.searchsorted(taken + (reached[-1] - taken) / bins_left)), chosen[-1] + 1)
            chosen.append(min(last, len(distinct) - bins_left))
            taken = reached[chosen[-1]]
        lasts = np.array(chosen[1:])
    low, high = distinct[lasts], distinct[lasts + 1]
    return np.where((middle := low / 2 + high / 2) < high, middle, low)
