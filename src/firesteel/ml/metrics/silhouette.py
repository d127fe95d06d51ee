"""The silhouette of a clustering. For these distances, the mean distance to a cluster follows from its sums."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from firesteel.columns.column import Array
from firesteel.errors import IllegalArgumentException
from firesteel.ml.linalg.columns import Rows, densified
from firesteel.ml.training import Block, TrainingSet

if TYPE_CHECKING:
    from firesteel.sql import DataFrame


def silhouette(dataset: DataFrame, features: str, prediction: str, weight: str | None, is_cosine: bool) -> float:
    with TrainingSet(dataset, features, prediction, weight) as data:
        clusters = data.reduce(lambda block: np.unique(block.labels[block.weights > 0]), np.union1d)
        if len(clusters) < 2:
            raise IllegalArgumentException("A silhouette needs more than one cluster")
        sums = data.sum(_cluster_sums, clusters, is_cosine)
        return float(data.sum(_scores, clusters, is_cosine, *sums) / sums[0].sum())


def _prepared(block: Block, clusters: Array, is_cosine: bool) -> tuple[Rows, Array, Array]:
    """The rows, their squared lengths and their clusters. Between unit vectors, squared distance is twice cosine's."""
    rows, own = block.features, np.searchsorted(clusters, block.labels).clip(max=len(clusters) - 1)
    squares = (rows * rows).sum(axis=1)
    if not is_cosine:
        return rows, squares, own
    if not squares.all():
        raise IllegalArgumentException("A vector of zeros has no cosine distance")
    return rows * squares[:, None] ** -0.5, np.ones(len(own)), own


def _cluster_sums(block: Block, clusters: Array, is_cosine: bool) -> tuple[Array, Array, Array]:
    from scipy.sparse import csc_array

    rows, squares, own = _prepared(block, clusters, is_cosine)
    members = csc_array((block.weights, own, np.arange(len(own) + 1)), (len(clusters), len(own)))
    return members.sum(axis=1), densified(members @ rows), members @ squares


def _scores(block: Block, clusters: Array, is_cosine: bool, weights: Array, sums: Array, square_sums: Array) -> float:
    rows, squares, own = _prepared(block, clusters, is_cosine)
    distances = squares[:, None] + (square_sums - 2 * (rows @ sums.T)) / weights
    places, others = (np.arange(len(own)), own), weights[own] - block.weights
    with np.errstate(divide="ignore", invalid="ignore"):
        within = distances[places] * weights[own] / others
        distances[places] = np.inf
        nearest = distances.min(axis=1)
        scores = (nearest - within) / np.maximum(nearest, within)
    return float(np.where((others > 0) & (nearest != within), scores, 0) @ block.weights)
