"""Bagging and boosting, over a training set that is binned once and stays on the ranks."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack
from functools import partial
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

from firesteel._ext import histograms
from firesteel.columns.column import Array
from firesteel.errors import IllegalArgumentException
from firesteel.ml.blocks import Blocks, added
from firesteel.ml.positions import Positions
from firesteel.ml.training import Block, TrainingSet
from firesteel.ml.trees.binning import Binned, Bins
from firesteel.ml.trees.cells import Cells, ClassCells, MomentCells
from firesteel.ml.trees.forest import Forest
from firesteel.ml.trees.growing import Round, Rules, grow

SUBSETS: dict[str, Callable[[int], float]] = {
    "all": float,
    "onethird": lambda features: features / 3,
    "sqrt": math.sqrt,
    "log2": math.log2,
}


class Loss(NamedTuple):
    """Functions of labels and predictions. `descent` is minus the gradient, scaled as Spark's is."""

    value: Callable[[Array, Array], Array]
    descent: Callable[[Array, Array], Array]
    first_target: Callable[[Array], Array] = np.asarray


LOSSES = {
    "squared": Loss(lambda y, f: (y - f) ** 2, lambda y, f: 2 * (y - f)),
    "absolute": Loss(lambda y, f: np.abs(y - f), lambda y, f: np.where(y < f, -1.0, 1.0)),
    "logistic": Loss(
        lambda y, f: 2 * np.logaddexp(0, (2 - 4 * y) * f),
        lambda y, f: 2 * (2 * y - 1 - np.tanh(f)),
        lambda y: 2 * y - 1,
    ),
}


class _Boosted(NamedTuple):
    """A block, whose targets are for the next tree, with its labels and what the trees so far predict."""

    rows: Binned
    labels: Array
    predictions: Array


class Fitter:
    """A context manager. `settings` are a tree estimator's, and `categories` are as for `Bins.fitted`."""

    def __init__(self, data: TrainingSet, categories: Mapping[int, int], settings: SimpleNamespace) -> None:
        self._data, self._settings, self._held = data, settings, ExitStack()
        self._categories = categories

    def __enter__(self) -> Fitter:
        data, settings = self._data, self._settings
        with ExitStack() as held:
            held.enter_context(data)
            self._weight, positions = data.totals.weight, Positions(data)
            self._bins = Bins.fitted(
                data, positions, settings.featuresCol, self._categories, settings.maxBins, settings.seed
            )
            self._rows = data.map_partitions(self._bins.blocks, positions, bool(settings.weightCol))
            self._held = held.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()

    def bag(self, trees: int, classes: int | None, with_replacement: bool) -> Forest:
        """Independent trees, which classify if there are `classes`."""
        rows = self._held.enter_context(self._rows)
        cells: Cells = self._moment_cells(rows.sum(_squares))
        self._data.release()
        if classes:
            cells = ClassCells.sized_for(classes, self._weight if self._settings.weightCol else None)
        forest = self._grow(rows, cells, self._rules(with_replacement), self._seeds(trees))
        return self._bins.unbinned(forest)

    def boost(self, validation: Blocks | None) -> tuple[Forest, list[float]]:
        """The trees and their weights. With rows for validation, it stops once those gain too little."""
        settings, rules = self._settings, self._rules(with_replacement=False)
        state = self._rows.map(_start, settings.lossType)
        spent: list[Blocks] = [self._data]
        checks = validation and validation.map(_start_checking)
        trees: list[Forest] = []
        weights = [1.0] + [settings.stepSize] * (settings.maxIter - 1)
        best, least = len(weights), math.inf
        for weight, seeds in zip(weights, self._seeds(len(weights))[:, None], strict=True):
            # Each state follows from the one before by lineage, so that is needed only until this one is cached.
            rows = self._held.enter_context(state).map(_rows_of)
            cells = self._moment_cells(rows.sum(_squares))
            for blocks in spent:
                blocks.release()
            tree = self._grow(rows, cells, rules, seeds)
            trees.append(self._bins.unbinned(tree))
            state, spent = state.map(_advance, tree, weight, settings.lossType), [state]
            if checks:
                spent.append(checks)
                checks = self._held.enter_context(checks.map(_advance_checks, trees[-1], weight))
                error = np.divide(*checks.sum(_weighted_loss, settings.lossType))
                if least - error < settings.validationTol * max(error, 0.01):
                    break
                best, least = len(trees), error
        return Forest.joined(trees[:best]), weights[:best]

    def _moment_cells(self, squares: float) -> MomentCells:
        if not math.isfinite(squares * histograms.MOST_COPIES):
            raise IllegalArgumentException(f"The column {self._settings.labelCol} has values too large to square")
        return MomentCells.sized_for(self._weight, squares)

    def _seeds(self, trees: int) -> Array:
        return np.random.SeedSequence(self._settings.seed % (1 << 64)).generate_state(trees, np.uint64)

    def _rules(self, with_replacement: bool) -> Rules:
        settings = self._settings
        return Rules(
            settings.impurity,
            settings.maxDepth,
            settings.minInstancesPerNode,
            settings.minWeightFractionPerNode * self._weight,
            settings.minInfoGain,
            _subset_size(settings.featureSubsetStrategy, self._data.width),
            settings.subsamplingRate,
            with_replacement,
            min(settings.maxMemoryInMB << 20, self._data.context._scheduler.cluster.memory // 16),
        )

    def _grow(self, rows: Blocks, cells: Cells, rules: Rules, seeds: Array) -> Forest:
        count = partial(rows.reduce_partitions, _histograms, added, cells, self._bins.width)
        forest = grow(count, self._bins, cells, rules, seeds)
        if not self._settings.pruneTree:
            return forest
        return forest.pruned(forest.values.argmax(axis=1) if isinstance(cells, ClassCells) else forest.values[:, 0])


def _subset_size(strategy: str, features: int) -> int:
    if strategy.isdecimal():
        return int(strategy)
    return max(1, math.ceil(SUBSETS[strategy](features) if strategy in SUBSETS else float(strategy) * features))


def _histograms(blocks: Iterator[Binned], cells: Cells, bins: int, wanted: Round) -> Array:
    sums = np.zeros((*wanted.features.shape, bins, cells.width), np.int64)
    counter = histograms.Counter(*wanted, sums)
    for block in blocks:
        counter.add(block.bins, block.first, *cells.amounts(block.targets, block.weights))
    return sums


def _squares(block: Binned) -> float:
    with np.errstate(over="ignore"):
        return float(block.targets @ (block.targets if block.weights is None else block.weights * block.targets))


def _rows_of(state: _Boosted) -> Binned:
    return state.rows


def _start(block: Binned, loss: str) -> _Boosted:
    targets = LOSSES[loss].first_target(block.targets)
    return _Boosted(block._replace(targets=targets), block.targets, np.zeros(len(targets)))


def _advance(state: _Boosted, tree: Forest, weight: float, loss: str) -> _Boosted:
    predictions = state.predictions + tree.totals(state.rows.bins.T, weight * tree.values[:, :1])[:, 0]
    targets = LOSSES[loss].descent(state.labels, predictions)
    return _Boosted(state.rows._replace(targets=targets), state.labels, predictions)


def _start_checking(block: Block) -> tuple[Block, Array]:
    return block, np.zeros(len(block.labels))


def _advance_checks(state: tuple[Block, Array], tree: Forest, weight: float) -> tuple[Block, Array]:
    block, predictions = state
    return block, predictions + tree.totals(block.features, weight * tree.values[:, :1])[:, 0]


def _weighted_loss(state: tuple[Block, Array], loss: str) -> tuple[float, float]:
    block, predictions = state
    return float(block.weights @ LOSSES[loss].value(block.labels, predictions)), float(block.weights.sum())


def staged_losses(data: TrainingSet, forest: Forest, weights: list[float], loss: str) -> list[float]:
    """The mean loss after each tree."""
    totals, weight = data.sum(_staged_losses, forest, weights, loss)
    return [float(total / weight) for total in totals]


def _staged_losses(block: Block, forest: Forest, weights: list[float], loss: str) -> tuple[Array, float]:
    predictions = np.cumsum(forest.values[forest.leaves_of(block.features), 0] * weights, axis=1)
    return block.weights @ LOSSES[loss].value(block.labels[:, None], predictions), float(block.weights.sum())
