"""k-means, over an RDD of vectors."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from firesteel.columns.column import Array
from firesteel.ml import clustering
from firesteel.ml.centres import Centres
from firesteel.ml.linalg.columns import Rows
from firesteel.ml.linalg.vectors import as_vector
from firesteel.mllib.common import SavedModel, predicted, sized, vectors_frame
from firesteel.mllib.linalg import DenseVector
from firesteel.rdd.rdd import RDD

__all__ = ["KMeans", "KMeansModel"]


class KMeansModel(SavedModel):
    """As in PySpark, it measures Euclidean distance, however it was trained."""

    _learned = ("_points",)

    def __init__(self, centers: Sequence[Any]) -> None:
        super().__init__()
        self._points = np.array([as_vector(each).toArray() for each in centers])

    @property
    def centers(self) -> list[Array]:
        return list(self._points)

    clusterCenters = centers

    @property
    def k(self) -> int:
        return len(self._points)

    @cached_property
    def _centres(self) -> Centres:
        return Centres(self._points)

    def predict(self, x: Any) -> Any:
        points = self._points
        if isinstance(x, RDD):
            return predicted(partial(_clusters, self._centres), x, points.shape[1])
        if isinstance(vector := sized(x, points.shape[1]), DenseVector):
            return int(np.argmin(((points - vector.array) ** 2).sum(axis=1)))
        return int(_clusters(self._centres, vector._row())[0])

    def computeCost(self, rdd: RDD) -> float:
        return float(predicted(partial(_costs, self._centres), rdd, self._points.shape[1]).sum())


def _clusters(centres: Centres, rows: Rows) -> Array:
    return centres.nearest(rows)[0]


def _costs(centres: Centres, rows: Rows) -> Array:
    return centres.nearest(rows)[1]


class KMeans:
    @staticmethod
    def train(
        rdd: RDD,
        k: int,
        maxIterations: int = 100,
        initializationMode: str = "k-means||",
        seed: int | None = None,
        initializationSteps: int = 2,
        epsilon: float = 1e-4,
        initialModel: KMeansModel | None = None,
        distanceMeasure: str = "euclidean",
    ) -> KMeansModel:
        learner = clustering.KMeans(maxIter=maxIterations, tol=epsilon, distanceMeasure=distanceMeasure)
        learner.setParams(initMode=initializationMode, initSteps=initializationSteps, seed=seed)
        # Unlike ml's, this k may be 1, as programs that compare several have it.
        learner._paramMap[learner.k] = k if k == 1 else learner.k._checked(k)
        start = None if initialModel is None else initialModel._points
        return KMeansModel(list(learner._cluster(vectors_frame(rdd), start).centres.points))
