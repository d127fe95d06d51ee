"""Trees and their ensembles, over RDDs of labelled points."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from firesteel.columns.column import Array
from firesteel.errors import IllegalArgumentException
from firesteel.ml.attributes import Feature, vector_metadata
from firesteel.ml.linalg.columns import Rows
from firesteel.ml.predictors import ClassificationModel
from firesteel.ml.trees import estimators, models
from firesteel.mllib.common import SavedModel, points_frame, predicted
from firesteel.rdd.rdd import RDD

__all__ = [
    "DecisionTree",
    "DecisionTreeModel",
    "GradientBoostedTrees",
    "GradientBoostedTreesModel",
    "RandomForest",
    "RandomForestModel",
    "TreeEnsembleModel",
]

_LOSSES = {"logLoss": "logistic", "leastSquaresError": "squared", "leastAbsoluteError": "absolute"}


class _Model(SavedModel):
    _learned = ("_model",)

    def __init__(self, model: Any) -> None:
        super().__init__()
        self._model = model._for_ranks()

    @property
    def _task(self) -> str:
        return "classifier" if isinstance(self._model, ClassificationModel) else "regressor"

    def _predict(self, rows: Rows) -> Array:
        return np.asarray(self._model._predict(rows), float)

    def predict(self, x: Any) -> Any:
        return predicted(self._predict, x, self._model.numFeatures)


class DecisionTreeModel(_Model):
    def numNodes(self) -> int:
        return int(self._model.numNodes)

    def depth(self) -> int:
        return int(self._model.depth)

    def toDebugString(self) -> str:
        return "\n".join([repr(self), *self._model.toDebugString.split("\n")[1:]])

    def __repr__(self) -> str:
        return f"DecisionTreeModel {self._task} of depth {self.depth()} with {self.numNodes()} nodes"


class TreeEnsembleModel(_Model):
    def numTrees(self) -> int:
        return int(self._model.getNumTrees)

    def totalNumNodes(self) -> int:
        return int(self._model.totalNumNodes)

    def toDebugString(self) -> str:
        lines, forest, predictions = [f"{self}\n"], self._model._forest, self._model._node_predictions()
        for number, root in enumerate(forest.roots):
            lines += [f"  Tree {number}:\n", *forest.describe(root, predictions, 4)]
        return "".join(lines)

    def __repr__(self) -> str:
        return f"TreeEnsembleModel {self._task} with {self.numTrees()} trees\n"


class RandomForestModel(TreeEnsembleModel):
    """Each tree casts one whole vote, where `ml`'s casts its leaf's shares."""

    @cached_property
    def _votes(self) -> Array:
        values = self._model._forest.values
        return np.equal.outer(values.argmax(axis=1), np.arange(values.shape[1])).astype(float)

    def _predict(self, rows: Rows) -> Array:
        if self._task == "regressor":
            return super()._predict(rows)
        return np.argmax(self._model._forest.totals(rows, self._votes), axis=1).astype(float)


class GradientBoostedTreesModel(TreeEnsembleModel):
    pass


def _fit(
    learner: estimators.TreeLearner[Any], data: RDD, categories: Mapping[int, int], classes: int | None = None
) -> models.TreeModel:
    frame = points_frame(data)
    if classes is not None:
        frame = frame.withMetadata("label", Feature("nominal", size=classes).metadata())
    if categories:
        features = [Feature()] * len(frame.first().features)
        for index, count in categories.items():
            if not 0 <= index < len(features) or count < 2:
                raise IllegalArgumentException(
                    f"categoricalFeaturesInfo has {index}: {count}, but needs a feature below {len(features)} "
                    "with at least 2 categories"
                )
            features[index] = Feature("nominal", size=count)
        frame = frame.withMetadata("features", vector_metadata(features))
    model: models.TreeModel = learner.fit(frame)
    return model


class DecisionTree:
    @staticmethod
    def trainClassifier(
        data: RDD,
        numClasses: int,
        categoricalFeaturesInfo: Mapping[int, int],
        impurity: str = "gini",
        maxDepth: int = 5,
        maxBins: int = 32,
        minInstancesPerNode: int = 1,
        minInfoGain: float = 0.0,
    ) -> DecisionTreeModel:
        learner = estimators.DecisionTreeClassifier(impurity=impurity, maxDepth=maxDepth, maxBins=maxBins)
        learner.setParams(minInstancesPerNode=minInstancesPerNode, minInfoGain=minInfoGain)
        return DecisionTreeModel(_fit(learner, data, categoricalFeaturesInfo, numClasses))

    @staticmethod
    def trainRegressor(
        data: RDD,
        categoricalFeaturesInfo: Mapping[int, int],
        impurity: str = "variance",
        maxDepth: int = 5,
        maxBins: int = 32,
        minInstancesPerNode: int = 1,
        minInfoGain: float = 0.0,
    ) -> DecisionTreeModel:
        learner = estimators.DecisionTreeRegressor(impurity=impurity, maxDepth=maxDepth, maxBins=maxBins)
        learner.setParams(minInstancesPerNode=minInstancesPerNode, minInfoGain=minInfoGain)
        return DecisionTreeModel(_fit(learner, data, categoricalFeaturesInfo))


class RandomForest:
    supportedFeatureSubsetStrategies = ("auto", "all", "sqrt", "log2", "onethird")

    @staticmethod
    def trainClassifier(
        data: RDD,
        numClasses: int,
        categoricalFeaturesInfo: Mapping[int, int],
        numTrees: int,
        featureSubsetStrategy: str = "auto",
        impurity: str = "gini",
        maxDepth: int = 4,
        maxBins: int = 32,
        seed: int | None = None,
    ) -> RandomForestModel:
        learner = estimators.RandomForestClassifier(impurity=impurity, maxDepth=maxDepth, maxBins=maxBins, seed=seed)
        learner.setParams(numTrees=numTrees, bootstrap=numTrees > 1, featureSubsetStrategy=featureSubsetStrategy)
        return RandomForestModel(_fit(learner, data, categoricalFeaturesInfo, numClasses))

    @staticmethod
    def trainRegressor(
        data: RDD,
        categoricalFeaturesInfo: Mapping[int, int],
        numTrees: int,
        featureSubsetStrategy: str = "auto",
        impurity: str = "variance",
        maxDepth: int = 4,
        maxBins: int = 32,
        seed: int | None = None,
    ) -> RandomForestModel:
        learner = estimators.RandomForestRegressor(impurity=impurity, maxDepth=maxDepth, maxBins=maxBins, seed=seed)
        learner.setParams(numTrees=numTrees, bootstrap=numTrees > 1, featureSubsetStrategy=featureSubsetStrategy)
        return RandomForestModel(_fit(learner, data, categoricalFeaturesInfo))


class GradientBoostedTrees:
    """Unlike Spark's, the classifier takes only logLoss, and the regressor only the other two."""

    @staticmethod
    def trainClassifier(
        data: RDD,
        categoricalFeaturesInfo: Mapping[int, int],
        loss: str = "logLoss",
        numIterations: int = 100,
        learningRate: float = 0.1,
        maxDepth: int = 3,
        maxBins: int = 32,
    ) -> GradientBoostedTreesModel:
        learner = estimators.GBTClassifier(lossType=_LOSSES.get(loss, loss), maxDepth=maxDepth, maxBins=maxBins)
        learner.setParams(maxIter=numIterations, stepSize=learningRate)
        return GradientBoostedTreesModel(_fit(learner, data, categoricalFeaturesInfo))

    @staticmethod
    def trainRegressor(
        data: RDD,
        categoricalFeaturesInfo: Mapping[int, int],
        loss: str = "leastSquaresError",
        numIterations: int = 100,
        learningRate: float = 0.1,
        maxDepth: int = 3,
        maxBins: int = 32,
    ) -> GradientBoostedTreesModel:
        learner = estimators.GBTRegressor(lossType=_LOSSES.get(loss, loss), maxDepth=maxDepth, maxBins=maxBins)
        learner.setParams(maxIter=numIterations, stepSize=learningRate)
        return GradientBoostedTreesModel(_fit(learner, data, categoricalFeaturesInfo))
