"""Clustering, under PySpark's names."""

from __future__ import annotations

from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

from firesteel.columns.column import Array
from firesteel.errors import IllegalArgumentException
from firesteel.ml import centres
from firesteel.ml.attributes import Feature
from firesteel.ml.base import Estimator, Model
from firesteel.ml.centres import Centres
from firesteel.ml.functions import vectors_of
from firesteel.ml.kernels import computed, input_column, with_columns
from firesteel.ml.linalg import VectorUDT
from firesteel.ml.linalg.columns import Rows, stored_values
from firesteel.ml.linalg.vectors import as_vector
from firesteel.ml.param import Rule, above, at_least, defaults, one_of, param, shared
from firesteel.ml.training import TrainingSet, checked
from firesteel.ml.util import HasTrainingSummary, Saved
from firesteel.sql.dataframe.base import known
from firesteel.sql.logical.expressions import Expr
from firesteel.sql.types import INTEGER, ArrayType

if TYPE_CHECKING:
    from firesteel.sql import DataFrame

__all__ = ["KMeans", "KMeansModel", "KMeansSummary"]

# A rank holds about this many copies of the centres and of the candidates for them.
_COPIES = 8
_SQUARABLE = Rule("finite, and small enough to square", lambda values: (values > -1e140) & (values < 1e140))


class _KMeansParams(
    shared.HasFeaturesCol,
    shared.HasPredictionCol,
    shared.HasWeightCol,
    shared.HasDistanceMeasure,
    shared.HasMaxIter,
    shared.HasTol,
    shared.HasSeed,
    shared.HasMaxBlockSizeInMB,
    shared.HasIntermediateStorageLevel,
):
    k = param(int, 2, "the most clusters", above(1))
    initMode = param(str, "k-means||", "how the first centres are chosen", one_of("k-means||", "random"))
    initSteps = param(int, 2, "the rounds of k-means||", at_least(1))
    solver = param(str, "auto", "a hint of whether to go by rows or blocks", one_of("auto", "row", "block"))
    _defaults = defaults(maxIter=20, tol=1e-4)


def _vectors(dataset: DataFrame, name: str) -> Expr:
    """Arrays of numbers will do for features."""
    column = input_column(dataset, name, VectorUDT | ArrayType, "vectors or arrays of numbers")
    return vectors_of(column) if isinstance(column.type, ArrayType) else column


class KMeansSummary:
    def __init__(self, model: KMeansModel, dataset: DataFrame, numIter: int, trainingCost: float) -> None:
        self._model, self._dataset = model.copy(), dataset
        self.numIter, self.trainingCost = numIter, trainingCost
        self.k, self.featuresCol, self.predictionCol = map(model.getOrDefault, ["k", "featuresCol", "predictionCol"])

    @cached_property
    def predictions(self) -> DataFrame:
        return self._model.transform(self._dataset)

    @property
    def cluster(self) -> DataFrame:
        return self.predictions.select(self.predictionCol)

    @cached_property
    def clusterSizes(self) -> list[int]:
        sizes = {row[0]: row[1] for row in self.cluster.groupBy(self.predictionCol).count().collect()}
        return [sizes.get(cluster, 0) for cluster in range(self.k)]


class KMeansModel(Model, _KMeansParams, Saved, HasTrainingSummary):
    _learned = ("_points",)

    def __init__(self, points: Array) -> None:
        super().__init__()
        self._points = points

    @property
    def numFeatures(self) -> int:
        return int(self._points.shape[1])

    def clusterCenters(self) -> list[Array]:
        return list(self._points.copy())

    def predict(self, value: Any) -> int:
        if len(vector := as_vector(value)) != self.numFeatures:
            raise IllegalArgumentException(f"The model takes vectors of size {self.numFeatures}, not {len(vector)}")
        return int(self._assigner()(vector._row())[0])

    @cached_property
    def _centres(self) -> Centres:
        return Centres(self._points)

    def _assigner(self) -> partial[Array]:
        settings = self._settings()
        return partial(_nearest, self._centres, settings.distanceMeasure == "cosine", settings.featuresCol)

    def _transform(self, dataset: DataFrame) -> DataFrame:
        settings = self._settings()
        features = _vectors(dataset, settings.featuresCol)
        clusters = computed("KMeansModel", self._assigner(), [features], INTEGER, width=self.numFeatures)
        metadata = {settings.predictionCol: Feature("nominal", size=len(self._points)).metadata()}
        return with_columns(dataset, {settings.predictionCol: clusters}, metadata)

    def __repr__(self) -> str:
        return (
            f"KMeansModel: uid={self.uid}, k={len(self._points)}, "
            f"distanceMeasure={self.getOrDefault('distanceMeasure')}, numFeatures={self.numFeatures}"
        )


def _nearest(known_centres: Centres, is_cosine: bool, column: str, rows: Rows) -> Array:
    checked(stored_values(rows), _SQUARABLE, column)
    return known_centres.nearest(centres.directions(rows, column) if is_cosine else rows)[0]


class KMeans(Estimator[KMeansModel], _KMeansParams, Saved):
    """Gives fewer than `k` clusters if there are fewer distinct rows."""

    def _fit(self, dataset: DataFrame) -> KMeansModel:
        fit = self._cluster(dataset, None)
        model = self._fitted(KMeansModel(fit.centres.points))
        model._summary = KMeansSummary(model, dataset, fit.rounds, fit.cost)
        return model

    def _cluster(self, dataset: DataFrame, points: Array | None) -> centres.Fit:
        """From the centres `points`, if there are any."""
        settings = self._settings()
        column, is_cosine = settings.featuresCol, settings.distanceMeasure == "cosine"
        with_vectors = dataset.withColumn(column, known(_vectors(dataset, column)))
        rows = TrainingSet(with_vectors, column, None, settings.weightCol, features=_SQUARABLE)
        candidates = settings.k * (2 * settings.initSteps if settings.initMode == "k-means||" else 1)
        rows.require_room(_COPIES * candidates * rows.width * 8, f"{settings.k} centres of size {rows.width}")
        if points is not None and points.shape != (settings.k, rows.width):
            raise IllegalArgumentException(f"The initial model needs {settings.k} centres of size {rows.width}")
        with rows.map(centres.unit_rows, column) if is_cosine else rows as data:
            if points is not None:
                start = Centres(centres.directions(points, "of centres") if is_cosine else points)
            elif settings.initMode == "random":
                start = centres.random_start(data, settings.k, settings.seed)
            else:
                start = centres.parallel_start(data, settings.k, settings.initSteps, settings.seed, is_cosine)
            return centres.refine(data, start, settings.maxIter, settings.tol, is_cosine)
