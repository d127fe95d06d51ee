"""Grows trees a level at a time. The ranks count rows into histograms, and the driver chooses the splits.

The ranks keep nothing between rounds: each round takes the rows down the trees as they stand.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from firesteel._ext import histograms, splits
from firesteel.columns.column import Array
from firesteel.ml.trees.binning import Bins
from firesteel.ml.trees.cells import Cells
from firesteel.ml.trees.forest import Forest, leaves

# Histograms of this size are worth a round, and still near the processor.
_ROUND_BYTES = 8 << 20


class Rules(NamedTuple):
    impurity: str
    most_depth: int
    least_rows: int
    least_weight: float
    least_gain: float
    features_per_node: int
    sampling_rate: float
    with_replacement: bool
    most_bytes: int


class Round(NamedTuple):
    """The arguments of `histograms.Counter`."""

    nodes: Array
    goes_left: Array
    roots: Array
    slots: Array
    features: Array
    seeds: Array
    odds: Array


class Splits(NamedTuple):
    """Of some nodes. `halves` has the sums of each node's two children, and `histograms` its own, if they are kept."""

    nodes: Array
    features: Array
    gains: Array
    sides: Array
    halves: Array
    histograms: Array


def grow(count: Callable[[Round], Array], bins: Bins, cells: Cells, rules: Rules, seeds: Array) -> Forest:
    """A tree for each seed, in terms of bins. `count` gives the histograms of a round, summed over all rows."""
    return _Growth(count, bins, cells, rules, seeds).finish()


def _odds(rate: float, with_replacement: bool) -> Array:
    """The chance that a row is drawn at most 0, 1, 2... times, out of 2**63."""
    chances = [1 - rate]
    if with_replacement:
        chances = [math.exp(-rate) * rate**k / math.factorial(k) for k in range(histograms.MOST_COPIES)]
    return np.array([int(chance * 2**63) for chance in accumulate(chances)], np.uint64)


class _Growth:
    def __init__(self, count: Callable[[Round], Array], bins: Bins, cells: Cells, rules: Rules, seeds: Array) -> None:
        self._count, self._bins, self._cells, self._rules = count, bins, cells, rules
        self._tree_seeds, self._odds = seeds, _odds(rules.sampling_rate, rules.with_replacement)
        self._roots = np.arange(len(seeds), dtype=np.int32)
        self._chooser = splits.Chooser(
            splits.Impurity[rules.impurity.upper()],
            cells.span,
            cells.width,
            bins.counts,
            bins.is_categorical.view(np.uint8),
            bins.most,
            rules.least_rows,
            rules.least_weight / cells.weight_unit,
        )
        self._sees_all = rules.features_per_node >= len(bins.counts)
        self._per_node = min(rules.features_per_node, len(bins.counts))
        self._node_bytes = self._per_node * bins.width * cells.width * 8
        if self._node_bytes > rules.most_bytes:
            raise ValueError(
                f"One node's histogram takes {self._node_bytes / 2**20:.1f} MB, which is more than maxMemoryInMB or the"
                " ranks' memory allows; raise those, or lower maxBins"
            )
        # One entry for each node, but for `goes_left`.
        self._nodes, self._goes_left = leaves(0, len(seeds)), np.zeros(1, np.uint8)
        self._parents, self._seeds = np.full(len(seeds), -1), histograms.child_seeds(seeds, 1).ravel()
        self._sums, self._gains = np.zeros((len(seeds), cells.width), np.int64), np.zeros(len(seeds))

    def finish(self) -> Forest:
        found = self._search(self._roots[:, None], None)
        for depth in range(1, self._rules.most_depth + 1):
            children = self._split(found)
            sums = self._sums[children.ravel()]
            can_grow = self._cells.is_mixed(sums) & (self._cells.rows(sums) >= 2 * self._rules.least_rows)
            if depth == self._rules.most_depth or not can_grow.any():
                break
            if len(found.histograms):
                pairs = can_grow.reshape(-1, 2).any(axis=1)
                found = self._search(children[pairs], found.histograms[pairs])
            else:
                found = self._search(children.ravel()[can_grow, None], None)
        return Forest(self._nodes, self._goes_left, self._roots, *self._cells.summarise(self._sums), self._gains)

    def _search(self, families: Array, above: Array | None) -> Splits:
        """The splits of single nodes, or of pairs of siblings whose parents' histograms are `above`."""
        keeps = self._sees_all and families.size * self._node_bytes <= self._rules.most_bytes
        round_bytes = min(max(_ROUND_BYTES, 4 * self._nodes.nbytes), self._rules.most_bytes)
        step, found = max(1, round_bytes // self._node_bytes), []
        for start in range(0, len(families), step):
            nodes = families[start : start + step]
            if above is not None:
                # Only the smaller sibling is counted.
                smaller = self._cells.rows(self._sums[nodes.ravel()]).reshape(-1, 2).argmin(axis=1)
                nodes = np.concatenate([nodes[:, 0] + smaller, nodes[:, 1] - smaller])
            nodes, features = nodes.ravel(), self._features_of(nodes.ravel())
            counted = len(nodes) if above is None else len(nodes) // 2
            sums = self._count(self._round(nodes[:counted], features[:counted]))
            if above is not None:
                sums = np.concatenate([sums, above[start : start + step] - sums])
            found.append(self._choose(nodes, features, sums, keeps))
        return Splits(*map(np.concatenate, zip(*found, strict=True)))

    def _features_of(self, nodes: Array) -> Array:
        if self._sees_all:
            return np.tile(np.arange(self._per_node, dtype=np.int32), (len(nodes), 1))
        return np.sort(histograms.choose_features(self._seeds[nodes], len(self._bins.counts), self._per_node))

    def _round(self, nodes: Array, features: Array) -> Round:
        slots = np.full(len(self._nodes), histograms.IDLE, np.int32)
        slots[nodes] = np.arange(len(nodes))
        while (nodes := self._parents[nodes])[0] >= 0:
            slots[nodes] = histograms.ON_THE_WAY
        return Round(self._nodes, self._goes_left, self._roots, slots, features, self._tree_seeds, self._odds)

    def _choose(self, nodes: Array, features: Array, sums: Array, keeps: bool) -> Splits:
        self._sums[nodes] = sums[:, 0].sum(axis=1)
        gains, places, sides = self._chooser.choose(sums, features)
        won = np.flatnonzero((gains > 0) & (gains * self._cells.gain_unit >= self._rules.least_gain))
        left = np.einsum("nbc,nb->nc", sums[won, places[won]], sides[won])
        halves = np.stack([left, self._sums[nodes[won]] - left], axis=1)
        gains, kept = gains[won] * self._cells.gain_unit, sums[won if keeps else won[:0]]
        return Splits(nodes[won], features[won, places[won]], gains, sides[won], halves, kept)

    def _split(self, found: Splits) -> Array:
        """Adds the children, and gives each node's pair."""
        first, count = len(self._nodes), len(found.nodes)
        categories = self._bins.counts[found.features] * self._bins.is_categorical[found.features]
        nodes = leaves(0, count)
        nodes["feature"], nodes["left"] = found.features, first + 2 * np.arange(count)
        nodes["first_category"] = len(self._goes_left) + np.cumsum(categories) - categories
        nodes["categories"], nodes["threshold"] = categories, self._bins.width - 1 - found.sides[:, ::-1].argmax(axis=1)
        self._nodes[found.nodes], self._gains[found.nodes] = nodes, found.gains
        self._nodes = np.concatenate([self._nodes, leaves(first, 2 * count)])
        self._goes_left = np.append(self._goes_left, found.sides[np.arange(self._bins.width) < categories[:, None]])
        self._parents = np.append(self._parents, np.repeat(found.nodes, 2))
        self._seeds = np.append(self._seeds, histograms.child_seeds(self._seeds[found.nodes], 2))
        self._sums = np.concatenate([self._sums, found.halves.reshape(-1, self._cells.width)])
        self._gains = np.append(self._gains, np.zeros(2 * count))
        return np.arange(first, first + 2 * count).reshape(-1, 2)
