"""Fitted trees and ensembles."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from firesteel.columns.column import Array
from firesteel.ml.attributes import vector_metadata
from firesteel.ml.kernels import with_columns
from firesteel.ml.linalg import VECTOR, DenseVector, SparseVector
from firesteel.ml.linalg.columns import Rows
from firesteel.ml.param import Rule
from firesteel.ml.predictors import PredictionModel, ProbabilisticClassificationModel
from firesteel.ml.summaries import BinaryClassificationSummary, ClassificationSummary
from firesteel.ml.training import BINARY, FINITE, TrainingSet
from firesteel.ml.trees import params
from firesteel.ml.trees.fitting import staged_losses
from firesteel.ml.trees.forest import Forest, java_text
from firesteel.ml.util import HasTrainingSummary, Saved
from firesteel.sql.types import DOUBLE

if TYPE_CHECKING:
    from firesteel.sql import DataFrame


def _shares(values: Array) -> Array:
    """Along the last axis. Zeros stay so."""
    totals = values.sum(axis=-1, keepdims=True)
    return np.divide(values, np.where(totals, totals, 1))


class TreeModel(PredictionModel, Saved):
    _learned = ("_arrays", "_tree_weights", "_features")

    def __init__(self, forest: Forest, tree_weights: list[float], features: int) -> None:
        super().__init__()
        self._arrays, self._tree_weights, self._features = forest.arrays(), tree_weights, features

    @cached_property
    def _forest(self) -> Forest:
        return Forest(**self._arrays)

    @property
    def numFeatures(self) -> int:
        return self._features

    @property
    def featureImportances(self) -> SparseVector:
        importances = _shares(np.bincount(self._forest.nodes["feature"], self._credits(), self._features))
        return SparseVector(self._features, np.flatnonzero(importances), importances[importances != 0])

    def _credits(self) -> Array:
        """What each node adds to its feature's importance."""
        return np.multiply(self._forest.gains, self._forest.weights)

    def _node_predictions(self) -> list[str]:
        is_of_classes = isinstance(self, params.ClassTreeParams)
        return java_text(self._forest.values.argmax(axis=1) if is_of_classes else self._forest.values[:, 0])

    def _shape(self) -> str:
        raise NotImplementedError

    def __repr__(self) -> str:
        classes = f" numClasses={self.numClasses}," if isinstance(self, ProbabilisticClassificationModel) else ""
        return f"{type(self).__name__}: uid={self.uid}, {self._shape()},{classes} numFeatures={self._features}"

    def _leaves(self, rows: Rows) -> Array:
        return self._forest.leaf_numbers[self._forest.leaves_of(rows)]


class SingleTreeModel(TreeModel):
    @property
    def numNodes(self) -> int:
        return len(self._forest.nodes)

    @property
    def depth(self) -> int:
        return len(self._forest.levels)

    @property
    def toDebugString(self) -> str:
        return "".join([f"{self}\n", *self._forest.describe(0, self._node_predictions(), 2)])

    def _shape(self) -> str:
        return f"depth={self.depth}, numNodes={self.numNodes}"

    def _leaves(self, rows: Rows) -> Array:
        return super()._leaves(rows)[:, 0]

    def predictLeaf(self, value: Any) -> float:
        return float(self._leaves(self._one_row(value))[0])

    def _transform(self, dataset: DataFrame) -> DataFrame:
        leaves = self._of_features(dataset, self._for_ranks()._leaves, DOUBLE)
        return with_columns(super()._transform(dataset), {self.getOrDefault("leafCol"): leaves})


class EnsembleModel(TreeModel):
    @property
    def trees(self) -> list[SingleTreeModel]:
        is_of_classes = isinstance(self, params.ClassTreeParams)
        kind = DecisionTreeClassificationModel if is_of_classes else DecisionTreeRegressionModel
        trees = map(self._forest.tree, range(self.getNumTrees))
        return [self._copyValues(kind(tree, [1.0], self._features)) for tree in trees]

    @property
    def getNumTrees(self) -> int:
        return len(self._tree_weights)

    @property
    def treeWeights(self) -> list[float]:
        return list(self._tree_weights)

    @property
    def totalNumNodes(self) -> int:
        return len(self._forest.nodes)

    @property
    def toDebugString(self) -> str:
        lines, predictions = [f"{self}\n"], self._node_predictions()
        for number, (root, weight) in enumerate(zip(self._forest.roots, java_text(self._tree_weights), strict=True)):
            lines += [f"  Tree {number} (weight {weight}):\n", *self._forest.describe(root, predictions, 4)]
        return "".join(lines)

    def _shape(self) -> str:
        return f"numTrees={self.getNumTrees}"

    @cached_property
    def _weighted_means(self) -> Array:
        return self._forest.weighted_means(self._tree_weights)

    def _weighted_sum(self, rows: Rows) -> Array:
        return self._forest.totals(rows, self._weighted_means)[:, 0]

    def predictLeaf(self, value: Any) -> DenseVector:
        return DenseVector(self._leaves(self._one_row(value))[0])

    def _transform(self, dataset: DataFrame) -> DataFrame:
        name, leaves = self.getOrDefault("leafCol"), self._of_features(dataset, self._for_ranks()._leaves, VECTOR)
        return with_columns(super()._transform(dataset), {name: leaves}, {name: vector_metadata(self.getNumTrees)})


class _ForestModel(EnsembleModel):
    def _credits(self) -> Array:
        """Every tree counts alike."""
        credits, trees = super()._credits(), self._forest.tree_numbers
        totals = np.bincount(trees, credits)
        return np.divide(credits, np.where(totals, totals, 1)[trees])


class _BoostedModel(EnsembleModel):
    def _losses(self, dataset: DataFrame, loss: str, labels: Rule) -> list[float]:
        settings = self._settings()
        data = TrainingSet(dataset, settings.featuresCol, settings.labelCol, settings.weightCol, labels=labels)
        self._one_row(SparseVector(data.width, [], []))
        return staged_losses(data, self._forest, self._tree_weights, loss)


class _VotingModel(TreeModel, ProbabilisticClassificationModel):
    @property
    def numClasses(self) -> int:
        return int(self._forest.values.shape[1])

    def _probabilities(self, raw: Array) -> Array:
        return _shares(raw)


class DecisionTreeClassificationModel(SingleTreeModel, _VotingModel, params.ClassTreeParams):
    def _raw(self, rows: Rows) -> Array:
        return self._forest.totals(rows, self._forest.values)


class RandomForestClassificationModel(
    _ForestModel, _VotingModel, params.ClassTreeParams, params.ForestParams, HasTrainingSummary
):
    def _raw(self, rows: Rows) -> Array:
        return self._forest.totals(rows, self._votes)

    @cached_property
    def _votes(self) -> Array:
        return _shares(self._forest.values)

    def evaluate(self, dataset: DataFrame) -> ClassificationSummary:
        return (BinaryClassificationSummary if self.numClasses == 2 else ClassificationSummary)(self, dataset)


class GBTClassificationModel(_BoostedModel, ProbabilisticClassificationModel, params.BoostedClassParams):
    @property
    def numClasses(self) -> int:
        return 2

    def _raw(self, rows: Rows) -> Array:
        return np.outer(self._weighted_sum(rows), [-1, 1])

    def _probabilities(self, raw: Array) -> Array:
        return np.exp(-np.logaddexp(0, -2 * raw))

    def evaluateEachIteration(self, dataset: DataFrame) -> list[float]:
        return self._losses(dataset, "logistic", BINARY)


class DecisionTreeRegressionModel(SingleTreeModel, params.RegressionTreeParams):
    def _predict(self, rows: Rows) -> Array:
        return self._forest.values[self._forest.leaves_of(rows)[:, 0], 0]

    def _variances(self, rows: Rows) -> Array:
        return self._forest.values[self._forest.leaves_of(rows)[:, 0], 1]

    def _transform(self, dataset: DataFrame) -> DataFrame:
        variances = self._of_features(dataset, self._for_ranks()._variances, DOUBLE)
        return with_columns(super()._transform(dataset), {self._settings().varianceCol: variances})


class RandomForestRegressionModel(_ForestModel, params.MeanTreeParams, params.ForestParams):
    def _predict(self, rows: Rows) -> Array:
        return self._weighted_sum(rows) / self.getNumTrees


class GBTRegressionModel(_BoostedModel, params.BoostedMeanParams):
    def _predict(self, rows: Rows) -> Array:
        return self._weighted_sum(rows)

    def evaluateEachIteration(self, dataset: DataFrame, loss: str) -> list[float]:
        return self._losses(dataset, self.lossType._checked(loss).lower(), FINITE)
