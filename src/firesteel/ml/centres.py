"""The arithmetic of k-means: nearest centres, starting centres, and Lloyd's rounds."""

from __future__ import annotations

import math
from functools import partial
from typing import NamedTuple

import numpy as np

from firesteel._ext.centres import assign
from firesteel.columns.column import Array
from firesteel.errors import IllegalArgumentException
from firesteel.ml.blocks import Blocks
from firesteel.ml.linalg.columns import Rows, densified, stacked
from firesteel.ml.positions import Positions
from firesteel.ml.training import Block

# The fused loop reads all the centres for every eight rows, so their values must fit in cache.
_MOST_FUSED = 1 << 16
_SCORES_AT_ONCE = 1 << 17
_LOCAL_ROUNDS, _LOCAL_STARTS, _LOCAL_WORK = 30, 8, 1 << 24


class Centres:
    """Dense rows are measured from the centres' mean, so that no precision is lost far from zero."""

    def __init__(self, points: Array) -> None:
        self.points, self._origin = points, points.mean(axis=0)
        moved, padding = points - self._origin, -len(points) % 4
        self._factors = np.zeros((points.shape[1], len(points) + padding))
        self._factors[:, : len(points)] = -2 * moved.T
        self._offsets = np.append(_squares(moved), [np.inf] * padding)

    def nearest(self, rows: Rows) -> tuple[Array, Array]:
        """Each row's centre, and its squared distance from that."""
        if self._is_fused(rows):
            found: tuple[Array, Array] = assign(np.ascontiguousarray(rows), self._origin, self._factors, self._offsets)
            return found
        count, step = rows.shape[0], max(64, _SCORES_AT_ONCE // len(self.points))
        nearest, distances = np.empty(count, np.int32), np.empty(count)
        is_dense = isinstance(rows, np.ndarray)
        offsets = self._offsets if is_dense else self._offsets - self._origin @ self._factors
        for start in range(0, count, step):
            part = rows[start : start + step] - self._origin if is_dense else rows[start : start + step]
            scores = part @ self._factors + offsets
            squares = _squares(part) + (0 if is_dense else self._origin @ self._origin - 2 * (part @ self._origin))
            nearest[start : start + step] = scores.argmin(axis=1)
            distances[start : start + step] = np.maximum(scores.min(axis=1) + squares, 0)
        return nearest, distances

    def tally(self, rows: Rows, weights: Array) -> tuple[Array, Array, float]:
        """The weighted sum and the weight of each centre's rows, and the weighted sum of all squared distances."""
        if self._is_fused(rows):
            rows, sums = np.ascontiguousarray(rows), np.zeros(self.points.shape)
            nearest, distances = assign(rows, self._origin, self._factors, self._offsets, weights, sums)
        else:
            from scipy.sparse import csc_array

            nearest, distances = self.nearest(rows)
            members = csc_array((weights, nearest, np.arange(len(nearest) + 1)), (len(self.points), len(nearest)))
            sums = densified(members @ rows)
        return sums, np.bincount(nearest, weights, len(self.points)), float(weights @ distances)

    def moved(self, sums: Array, weights: Array, is_spherical: bool) -> Centres:
        """To the means of their rows. One that has no rows stays."""
        sizes = np.sqrt(_squares(sums)) if is_spherical else weights
        return Centres(np.divide(sums, sizes[:, None], out=self.points.copy(), where=sizes[:, None] > 0))

    def _is_fused(self, rows: Rows) -> bool:
        return isinstance(rows, np.ndarray) and self.points.size <= _MOST_FUSED


def _squares(rows: Rows) -> Array:
    squares: Array = np.einsum("ij,ij->i", rows, rows) if isinstance(rows, np.ndarray) else rows.power(2).sum(axis=1)
    return squares


def directions(rows: Rows, column: str) -> Rows:
    """At unit length, where half the squared distance between two rows is their cosine distance."""
    if not (lengths := np.sqrt(_squares(rows))).all():
        raise IllegalArgumentException(f"The column {column} has a vector of zeros, which has no cosine distance")
    return rows / lengths[:, None] if isinstance(rows, np.ndarray) else rows.multiply(1 / lengths[:, None]).tocsr()


class Fit(NamedTuple):
    """The cost is that of the last round's centres, before they moved."""

    centres: Centres
    rounds: int
    cost: float


def refine(data: Blocks, centres: Centres, most_rounds: int, tolerance: float, is_spherical: bool) -> Fit:
    """Until no centre moves further than `tolerance`."""
    rounds, cost, shift = 0, 0.0, math.inf
    while rounds < most_rounds and shift > tolerance:
        sums, weights, cost = data.sum(tally, centres)
        before, centres, rounds = centres, centres.moved(sums, weights, is_spherical), rounds + 1
        square = _squares(centres.points - before.points).max()
        shift = square / 2 if is_spherical else math.sqrt(square)
    return Fit(centres, rounds, cost / 2 if is_spherical else cost)


def tally(block: Block, centres: Centres) -> tuple[Array, Array, float]:
    return centres.tally(block.features, block.weights)


def random_start(data: Blocks, count: int, seed: int) -> Centres:
    return Centres(_distinct(_draw(data, Positions(data), None, count, (seed, 0))))


def parallel_start(data: Blocks, count: int, steps: int, seed: int, is_spherical: bool) -> Centres:
    """k-means|| (Bahmani and others, 2012): draws candidates far from those before, and then clusters those."""
    positions = Positions(data)
    points = _draw(data, positions, None, 1, (seed, 0))
    for step in range(1, steps + 1):
        points = _distinct(np.vstack([points, _draw(data, positions, Centres(points), 2 * count, (seed, step))]))
    if len(points) <= count:
        return Centres(points)
    weights, random = data.sum(_weigh, Centres(points)), np.random.default_rng(seed % (1 << 64))
    starts = min(max(_LOCAL_WORK // (points.size * count), 1), _LOCAL_STARTS)
    fits = (_cluster_locally(points, weights, count, random, is_spherical) for _ in range(starts))
    return min(fits, key=lambda fit: fit.cost).centres


def _distinct(points: Array) -> Array:
    return np.array(list({point.tobytes(): point for point in points + 0.0}.values()))


def _weigh(block: Block, centres: Centres) -> Array:
    return np.bincount(centres.nearest(block.features)[0], block.weights, len(centres.points))


def _draw(data: Blocks, positions: Positions, centres: Centres | None, count: int, seeds: tuple[int, int]) -> Array:
    """Rows without replacement, by their weight times their squared distance from any centres.

    They are the first to finish a race with exponential times, which takes one round as it needs no total.
    """
    _, rows = data.reduce(_race, partial(_merged, count), positions, centres, count, seeds)
    if centres is None and not rows.shape[0]:
        raise IllegalArgumentException("The weights of the training set are all zero")
    return densified(rows)


def _race(
    block: Block, positions: Positions, centres: Centres | None, count: int, seeds: tuple[int, int]
) -> tuple[Array, Rows]:
    rates = block.weights * centres.nearest(block.features)[1] if centres else block.weights
    with np.errstate(divide="ignore", invalid="ignore"):
        return _earliest(count, -np.log(positions.uniform(block, *seeds)) / rates, block.features)


def _merged(count: int, left: tuple[Array, Rows], right: tuple[Array, Rows]) -> tuple[Array, Rows]:
    return _earliest(count, np.append(left[0], right[0]), stacked([left[1], right[1]]))


def _earliest(count: int, times: Array, rows: Rows) -> tuple[Array, Rows]:
    first = np.argpartition(times, count)[:count] if len(times) > count else np.arange(len(times))
    first = first[np.argsort(times[first])]
    first = first[times[first] < np.inf]
    return times[first], rows[first]


def _cluster_locally(points: Array, weights: Array, count: int, random: np.random.Generator, is_spherical: bool) -> Fit:
    """k-means++, and then Lloyd's rounds."""
    chosen: list[int] = []
    distances = np.ones(len(points))
    while len(chosen) < count and (rates := weights * distances).any():
        chosen.append(random.choice(len(points), p=rates / rates.sum()))
        latest = _squares(points - points[chosen[-1]])
        distances = np.minimum(distances, latest) if len(chosen) > 1 else latest
    fit = Fit(Centres(points[chosen]), 0, math.inf)
    while fit.rounds < _LOCAL_ROUNDS:
        sums, totals, cost = fit.centres.tally(points, weights)
        if cost >= fit.cost:
            break
        fit = Fit(fit.centres.moved(sums, totals, is_spherical), fit.rounds + 1, cost)
    return fit
