"""The arithmetic of k-means: nearest centres, starting centres, and Lloyd's rounds."""

from __future__ import annotations

import math
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from firesteel._ext.centres import assign, assign_sparse
from firesteel._ext.features import row_sums
from firesteel.columns.column import Array
from firesteel.errors import IllegalArgumentException
from firesteel.ml.blocks import Blocks
from firesteel.ml.linalg.columns import Rows, densified, layout_of, stacked, with_values
from firesteel.ml.positions import Positions
from firesteel.ml.training import Block

# The fused loop reads all the centres for every eight rows, so their values must fit in cache.
_MOST_FUSED = 1 << 16
_SCORES_AT_ONCE = 1 << 17
_LOCAL_ROUNDS, _LOCAL_STARTS, _LOCAL_WORK = 30, 8, 1 << 24


class Centres:
    """Dense rows are measured from the centres' mean, so that no precision is lost far from zero."""

    def __init__(self, points: Array) -> None:
        self.points = points

    def __reduce__(self) -> tuple[Any, ...]:
        return Centres, (self.points,)

    @cached_property
    def _for_dense(self) -> tuple[Array, Array, Array]:
        origin = self.points.mean(axis=0)
        return origin, *_score_terms(self.points - origin)

    @cached_property
    def _for_sparse(self) -> tuple[Array, Array]:
        return _score_terms(self.points)

    def nearest(self, rows: Rows) -> tuple[Array, Array]:
        """Each row's centre, and its squared distance from that."""
        return self._assign(rows, None, None)

    def tally(self, rows: Rows, weights: Array) -> tuple[Array, Array, float]:
        """The weighted sum and the weight of each centre's rows, and the weighted sum of all squared distances."""
        nearest, distances = self._assign(rows, weights, sums := np.zeros(self.points.shape))
        return sums, np.bincount(nearest, weights, len(self.points)), float(weights @ distances)

    def _assign(self, rows: Rows, weights: Array | None, sums: Array | None) -> Any:
        if not isinstance(rows, np.ndarray):
            return assign_sparse(*layout_of(rows), *self._for_sparse, weights, sums)
        if self.points.size <= _MOST_FUSED:
            return assign(np.ascontiguousarray(rows), *self._for_dense, weights, sums)
        (origin, factors, offsets), step = self._for_dense, max(64, _SCORES_AT_ONCE // len(self.points))
        nearest, distances = np.empty(len(rows), np.int32), np.empty(len(rows))
        for start in range(0, len(rows), step):
            scores = (part := rows[start : start + step] - origin) @ factors + offsets
            nearest[start : start + step] = scores.argmin(axis=1)
            distances[start : start + step] = np.maximum(scores.min(axis=1) + squares_of(part), 0)
        if sums is not None:
            sums += members_of(nearest, weights, len(self.points)) @ rows
        return nearest, distances

    def moved(self, sums: Array, weights: Array, is_spherical: bool) -> Centres:
        """To the means of their rows. One that has no rows stays."""
        sizes = np.sqrt(squares_of(sums)) if is_spherical else weights
        return Centres(np.divide(sums, sizes[:, None], out=self.points.copy(), where=sizes[:, None] > 0))


def _score_terms(points: Array) -> tuple[Array, Array]:
    """As `assign` takes them."""
    padding = -len(points) % 4
    factors = np.zeros((points.shape[1], len(points) + padding))
    factors[:, : len(points)] = -2 * points.T
    return factors, np.append(squares_of(points), [np.inf] * padding)


def members_of(clusters: Array, weights: Array | None, count: int) -> Rows:
    """The matrix that sums weighted rows by cluster."""
    from scipy.sparse import csc_array

    return csc_array((weights, clusters, np.arange(len(clusters) + 1)), (count, len(clusters)))


def squares_of(rows: Rows) -> Array:
    """Each row's squared length."""
    is_dense = isinstance(rows, np.ndarray)
    squares: Array = np.einsum("ij,ij->i", rows, rows) if is_dense else row_sums(layout_of(rows)[0], rows.data**2)
    return squares


def directions(rows: Rows, column: str) -> Rows:
    """At unit length, where half the squared distance between two rows is their cosine distance."""
    if not (lengths := np.sqrt(squares_of(rows))).all():
        raise IllegalArgumentException(f"The column {column} has a vector of zeros, which has no cosine distance")
    if isinstance(rows, np.ndarray):
        return rows / lengths[:, None]
    return with_values(rows, rows.data / np.repeat(lengths, np.diff(rows.indptr)))


def unit_rows(block: Block, column: str) -> Block:
    return block._replace(features=directions(block.features, column))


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
        square = squares_of(centres.points - before.points).max()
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
        latest = squares_of(points - points[chosen[-1]])
        distances = np.minimum(distances, latest) if len(chosen) > 1 else latest
    fit = Fit(Centres(points[chosen]), 0, math.inf)
    while fit.rounds < _LOCAL_ROUNDS:
        sums, totals, cost = fit.centres.tally(points, weights)
        if cost >= fit.cost:
            break
        fit = Fit(fit.centres.moved(sums, totals, is_spherical), fit.rounds + 1, cost)
    return fit
