"""Choosing parameters by how models do on rows that they were not fitted to."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import product
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from firesteel.errors import IllegalArgumentException
from firesteel.ml.base import Estimator, Fitted, Model, Transformer
from firesteel.ml.metrics.inputs import numbers
from firesteel.ml.param import Param, ParamMap, Params, at_least, between, param
from firesteel.ml.param.shared import HasCollectSubModels, HasParallelism, HasSeed
from firesteel.ml.training import classes
from firesteel.ml.util import Saved
from firesteel.sql import Column, functions
from firesteel.sql.dataframe.base import known

if TYPE_CHECKING:
    from firesteel.sql import DataFrame

__all__ = [
    "CrossValidator",
    "CrossValidatorModel",
    "ParamGridBuilder",
    "TrainValidationSplit",
    "TrainValidationSplitModel",
]


class ParamGridBuilder:
    def __init__(self) -> None:
        self._grid: dict[Param[Any], list[Any]] = {}

    def addGrid(self, param: Param[Any], values: Iterable[Any]) -> Self:
        if not isinstance(param, Param):
            raise TypeError(f"Expected a Param, not {param!r}")
        self._grid[param] = list(map(param._checked, values))
        return self

    def baseOn(self, *args: Any) -> Self:
        """Fixed values, as a map or as pairs."""
        for fixed, value in args[0].items() if args and isinstance(args[0], dict) else args:
            self.addGrid(fixed, [value])
        return self

    def build(self) -> list[ParamMap]:
        return [dict(zip(self._grid, values, strict=True)) for values in product(*self._grid.values())]


class _TuningParams(HasSeed, Saved):
    estimator = param(object, None, "the estimator to tune")
    estimatorParamMaps = param(list, None, "the maps of parameters to try")
    evaluator = param(object, None, "what judges each model")

    def copy(self, extra: ParamMap | None = None) -> Self:
        copied = super().copy(extra)
        parts = filter(copied.isSet, ("estimator", "evaluator"))
        return copied._set(**{name: copied.getOrDefault(name).copy(extra) for name in parts})


class _Tuned(Model, _TuningParams):
    bestModel: Transformer

    def _transform(self, dataset: DataFrame) -> DataFrame:
        return self.bestModel.transform(dataset)

    def copy(self, extra: ParamMap | None = None) -> Self:
        copied = super().copy(extra)
        copied.bestModel = self.bestModel.copy(extra)
        return copied


class _Tuner(Estimator[Fitted], _TuningParams, HasParallelism, HasCollectSubModels):
    def _trials(self, dataset: DataFrame, key: Column, folds: Sequence[tuple[float, float]]) -> tuple[Any, Any]:
        """The metrics and any models, by fold and map. A fold holds out the rows whose `key` is in its range."""
        settings, name = self._settings(), f"{self.uid}_key"
        if not (settings.estimator and settings.estimatorParamMaps and settings.evaluator):
            raise IllegalArgumentException(f"{self.uid} needs an estimator, estimatorParamMaps and an evaluator")
        for tried in {each for values in settings.estimatorParamMaps for each in values}:
            if not _reaches(settings.estimator, tried):
                raise IllegalArgumentException(f"{tried} is in estimatorParamMaps, but isn't of the estimator")
        keyed = dataset.withColumn(name, key).cache()
        try:
            trials = [self._trial(keyed, name, *fold) for fold in folds]
        finally:
            keyed.unpersist()
        metrics, models = map(list, zip(*trials, strict=True))
        return metrics, models if settings.collectSubModels else None

    def _trial(self, keyed: DataFrame, key: str, low: float, high: float) -> tuple[list[float], list[Any]]:
        settings, is_held_out = self._settings(), (keyed[key] >= low) & (keyed[key] < high)
        training, held_out = keyed.where(~is_held_out).drop(key), keyed.where(is_held_out).drop(key)
        maps = settings.estimatorParamMaps
        metrics, models = [0.0] * len(maps), [None] * len(maps)
        for index, model in settings.estimator.fitMultiple(training, maps):
            metrics[index] = settings.evaluator.evaluate(model.transform(held_out, maps[index]))
            models[index] = model if settings.collectSubModels else None
        return metrics, models

    def _best(self, dataset: DataFrame, metrics: Sequence[float]) -> Any:
        settings = self._settings()
        if np.isnan(metrics).all():
            raise IllegalArgumentException("Every model's metric is NaN, so none is best")
        best = (np.nanargmax if settings.evaluator.isLargerBetter() else np.nanargmin)(metrics)
        return settings.estimator.fit(dataset, settings.estimatorParamMaps[best])


def _reaches(value: Any, wanted: Param[Any]) -> bool:
    """Whether it is a parameter of this stage, or of one within it."""
    if isinstance(value, Params):
        return value._owns(wanted) or _reaches([*value._paramMap.values(), getattr(value, "stages", None)], wanted)
    return isinstance(value, list) and any(_reaches(each, wanted) for each in value)


class _FoldParams(Params):
    numFolds = param(int, 3, "the number of folds", at_least(2))
    foldCol = param(str, "", "the column with each row's fold; without one, folds are random")


class CrossValidatorModel(_Tuned, _FoldParams):
    _learned = ("bestModel", "avgMetrics", "subModels", "stdMetrics")

    def __init__(
        self,
        bestModel: Transformer,
        avgMetrics: Sequence[float] = (),
        subModels: list[list[Transformer]] | None = None,
        stdMetrics: Sequence[float] = (),
    ) -> None:
        super().__init__()
        self.bestModel, self.subModels = bestModel, subModels
        self.avgMetrics, self.stdMetrics = list(avgMetrics), list(stdMetrics)


class CrossValidator(_Tuner[CrossValidatorModel], _FoldParams):
    def _fit(self, dataset: DataFrame) -> CrossValidatorModel:
        settings = self._settings()
        key = functions.rand(settings.seed) * settings.numFolds
        if settings.foldCol:
            key = known(numbers(dataset, settings.foldCol, classes(settings.numFolds)))
        metrics, models = self._trials(dataset, key, [(fold, fold + 1) for fold in range(settings.numFolds)])
        means, deviations = np.mean(metrics, axis=0).tolist(), np.std(metrics, axis=0).tolist()
        return self._fitted(CrossValidatorModel(self._best(dataset, means), means, models, deviations))


class _SplitParams(Params):
    trainRatio = param(float, 0.75, "the share of the rows that models are fitted to", between(0, 1))


class TrainValidationSplitModel(_Tuned, _SplitParams):
    _learned = ("bestModel", "validationMetrics", "subModels")

    def __init__(
        self,
        bestModel: Transformer,
        validationMetrics: Sequence[float] = (),
        subModels: list[Transformer] | None = None,
    ) -> None:
        super().__init__()
        self.bestModel, self.validationMetrics, self.subModels = bestModel, list(validationMetrics), subModels


class TrainValidationSplit(_Tuner[TrainValidationSplitModel], _SplitParams):
    def _fit(self, dataset: DataFrame) -> TrainValidationSplitModel:
        settings = self._settings()
        (metrics,), models = self._trials(dataset, functions.rand(settings.seed), [(settings.trainRatio, 1)])
        return self._fitted(TrainValidationSplitModel(self._best(dataset, metrics), metrics, models and models[0]))
