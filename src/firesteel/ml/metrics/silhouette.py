"""The silhouette of a clustering. For these distances, the mean distance to a cluster follows from its sums."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from firesteel.columns.column import Array
from firesteel.errors import IllegalArgumentException
from firesteel.ml.centres import members_of, squares_of, unit_rows
from firesteel.ml.linalg.columns import densified
from firesteel.ml.training import Block, TrainingSet

if TYPE_CHECKING:
    from firesteel.sql import DataFrame


def silhouette(dataset: DataFrame, features: str, prediction: str, weight: str | None, is_cosine: bool) -> float:
    rows = TrainingSet(dataset, features, prediction, weight)
    with rows.map(unit_rows, features) if is_cosine else rows as data:
        clusters = data.reduce(lambda block: np.unique(block.labels[block.weights > 0]), np.union1d)
        if len(clusters) < 2:
            raise IllegalArgumentException("A silhouette needs more than one cluster")
        sums = data.sum(_cluster_sums, clusters)
        return float(data.sum(_scores, clusters, *sums) / sums[0].sum())


def _own_clusters(block: Block, clusters: Array) -> Array:
    return np.minimum(np.searchsorted(clusters, block.labels), len(clusters) - 1)


def _cluster_sums(block: Block, clusters: Array) -> tuple[Array, Array, Array]:
    members = members_of(_own_clusters(block, clusters), block.weights, len(clusters))
    return members.sum(axis=1), densified(members @ block.features), members @ squares_of(block.features)


def _scores(block: Block, clusters: Array, weights: Array, sums: Array, square_sums: Array) -> float:
    rows, own = block.features, _own_clusters(block, clusters)
    distances = squares_of(rows)[:, None] + (square_sums - 2 * (rows @ sums.T)) / weights
    places, others = (np.arange(len(own)), own), weights[own] - block.weights
    with np.errstate(divide="ignore", invalid="ignore"):
        within = distances[places] * weights[own] / others
        distances[places] = np.inf
        nearest = distances.min(axis=1)
        scores = (nearest - within) / np.maximum(nearest, within)
    return float(np.where((others > 0) & (nearest != within), scores, 0) @ block.weights)
