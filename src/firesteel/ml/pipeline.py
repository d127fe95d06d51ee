"""Stages, one after another."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

from firesteel.ml.base import Estimator, Model, Transformer
from firesteel.ml.param import ParamMap, param
from firesteel.ml.util import Saved

if TYPE_CHECKING:
    from firesteel.sql import DataFrame


class PipelineModel(Model, Saved):
    _learned = ("stages",)

    def __init__(self, stages: Sequence[Transformer]) -> None:
        super().__init__()
        self.stages = list(stages)

    def _transform(self, dataset: DataFrame) -> DataFrame:
        for stage in self.stages:
            dataset = stage.transform(dataset)
        return dataset

    def copy(self, extra: ParamMap | None = None) -> Self:
        copied = super().copy(extra)
        copied.stages = [stage.copy(extra) for stage in self.stages]
        return copied


class Pipeline(Estimator[PipelineModel], Saved):
    stages = param(list, None, "the transformers and estimators, in order")

    def _fit(self, dataset: DataFrame) -> PipelineModel:
        stages, fitted, applied = self.getOrDefault("stages"), list[Transformer](), 0
        if wrong := [stage for stage in stages if not isinstance(stage, Estimator | Transformer)]:
            raise TypeError(f"A pipeline's stages must be estimators or transformers, not {wrong[0]!r}")
        for stage in stages:
            if isinstance(stage, Estimator):
                dataset, applied = PipelineModel(fitted[applied:]).transform(dataset), len(fitted)
                stage = stage.fit(dataset)
            fitted.append(stage)
        return PipelineModel(fitted)

    def copy(self, extra: ParamMap | None = None) -> Self:
        copied = super().copy(extra)
        if not copied.isSet("stages"):
            return copied
        return copied._set(stages=[stage.copy(extra) for stage in copied.getOrDefault("stages")])
