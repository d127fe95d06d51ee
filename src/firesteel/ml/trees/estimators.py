"""The six tree learners."""

from __future__ import annotations

from collections.abc import Mapping
from types import SimpleNamespace
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from firesteel.errors import IllegalArgumentException
from firesteel.ml.kernels import computed, input_column
from firesteel.ml.param import Rule
from firesteel.ml.predictors import Predictor, ProbabilisticClassifier
from firesteel.ml.training import BINARY, CLASSES, FINITE, TrainingSet
from firesteel.ml.trees import models, params
from firesteel.ml.trees.fitting import Fitter
from firesteel.ml.trees.forest import Forest
from firesteel.ml.util import Saved
from firesteel.sql.dataframe.base import known
from firesteel.sql.types import BOOLEAN, BooleanType

if TYPE_CHECKING:
    from firesteel.sql import DataFrame

Trees = TypeVar("Trees", bound=models.TreeModel)

# What a learner does that lacks the parameter.
_IMPLIED = {
    "numTrees": 1,
    "bootstrap": False,
    "subsamplingRate": 1.0,
    "featureSubsetStrategy": "all",
    "pruneTree": True,
}


class TreeLearner(Predictor[Trees], Saved):
    _model: type[Trees]
    _labels: Rule = FINITE

    def _fit(self, dataset: DataFrame) -> Trees:
        return self._fitted(self._model(*self._trees(dataset)))

    def _trees(self, dataset: DataFrame) -> tuple[Forest, list[float], int]:
        data, settings = self._training_set(dataset, self._labels), self._tree_settings()
        with Fitter(data, _categories(data, settings.featuresCol), settings) as fitter:
            classes = data.classes if self._labels is CLASSES else None
            return fitter.bag(settings.numTrees, classes, settings.bootstrap), [1.0] * settings.numTrees, data.width

    def _tree_settings(self) -> SimpleNamespace:
        settings = SimpleNamespace(**_IMPLIED | vars(self._settings()))
        strategy = settings.featureSubsetStrategy.lower()
        usual = "all" if settings.numTrees == 1 else "sqrt" if self._labels is CLASSES else "onethird"
        settings.featureSubsetStrategy = usual if strategy == "auto" else strategy
        return settings


def _categories(data: TrainingSet, column: str) -> Mapping[int, int]:
    counts = {}
    for index, feature in enumerate(data.described or ()):
        if feature.kind != "numeric":
            if feature.categories is None:
                raise IllegalArgumentException(
                    f"Feature {index} of the column {column} is marked as categorical, but not with how many categories"
                )
            counts[index] = feature.categories
    return counts


class _Booster(TreeLearner[Trees]):
    def _trees(self, dataset: DataFrame) -> tuple[Forest, list[float], int]:
        settings, validation = self._tree_settings(), None
        if name := settings.validationIndicatorCol:
            # By way of `computed`, a null is an error, and not a row that is in neither part.
            marks = known(computed(name, np.asarray, [input_column(dataset, name, BooleanType, "booleans")], BOOLEAN))
            dataset, held_out = dataset.filter(~marks), dataset.filter(marks)
            if held_out.isEmpty():
                raise IllegalArgumentException(f"The column {name} marks no row for validation")
            validation = self._training_set(held_out, self._labels)
        data = self._training_set(dataset, self._labels)
        if validation and validation.width != data.width:
            raise IllegalArgumentException(
                f"The column {settings.featuresCol} has vectors of sizes {data.width} and {validation.width}"
            )
        with Fitter(data, _categories(data, settings.featuresCol), settings) as fitter:
            return *fitter.boost(validation), data.width


class DecisionTreeClassifier(
    TreeLearner[models.DecisionTreeClassificationModel],
    ProbabilisticClassifier[models.DecisionTreeClassificationModel],
    params.ClassTreeParams,
):
    _model, _labels = models.DecisionTreeClassificationModel, CLASSES


class RandomForestClassifier(
    TreeLearner[models.RandomForestClassificationModel],
    ProbabilisticClassifier[models.RandomForestClassificationModel],
    params.ClassTreeParams,
    params.ForestParams,
):
    _model, _labels = models.RandomForestClassificationModel, CLASSES

    def _fit(self, dataset: DataFrame) -> models.RandomForestClassificationModel:
        model = super()._fit(dataset)
        model._summary = model.evaluate(dataset)._of_training([0.0])
        return model


class GBTClassifier(
    _Booster[models.GBTClassificationModel],
    ProbabilisticClassifier[models.GBTClassificationModel],
    params.BoostedClassParams,
):
    """For two classes."""

    _model, _labels = models.GBTClassificationModel, BINARY


class DecisionTreeRegressor(TreeLearner[models.DecisionTreeRegressionModel], params.RegressionTreeParams):
    _model = models.DecisionTreeRegressionModel


class RandomForestRegressor(
    TreeLearner[models.RandomForestRegressionModel], params.MeanTreeParams, params.ForestParams
):
    _model = models.RandomForestRegressionModel


class GBTRegressor(_Booster[models.GBTRegressionModel], params.BoostedMeanParams):
    _model = models.GBTRegressionModel
