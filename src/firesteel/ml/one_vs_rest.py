"""Many classes, by a classifier of two for each."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Self

import numpy as np

from firesteel.columns.column import Array
from firesteel.errors import IllegalArgumentException
from firesteel.ml.kernels import number_column
from firesteel.ml.linalg.columns import Rows
from firesteel.ml.param import ParamMap, param
from firesteel.ml.param.shared import HasParallelism, HasWeightCol
from firesteel.ml.predictors import ClassificationModel, Classifier
from firesteel.ml.training import CLASSES
from firesteel.ml.util import Saved
from firesteel.sql.dataframe.base import known

if TYPE_CHECKING:
    from firesteel.sql import DataFrame


class _OneVsRestParams(HasWeightCol, Saved):
    classifier = param(object, None, "the classifier of two classes")


class OneVsRestModel(ClassificationModel, _OneVsRestParams):
    _learned = ("models",)

    def __init__(self, models: Sequence[ClassificationModel]) -> None:
        super().__init__()
        self.models = list(models)

    @property
    def numFeatures(self) -> int:
        return self.models[0].numFeatures

    @property
    def numClasses(self) -> int:
        return len(self.models)

    def _for_ranks(self) -> Self:
        copied = super()._for_ranks()
        copied.models = [model._for_ranks() for model in self.models]
        return copied

    def _raw(self, rows: Rows) -> Array:
        return np.column_stack([model._raw(rows)[:, 1] for model in self.models])


class OneVsRest(Classifier[OneVsRestModel], _OneVsRestParams, HasParallelism):
    def _fit(self, dataset: DataFrame) -> OneVsRestModel:
        settings, target = self._settings(), f"{self.uid}_label"
        if not isinstance(settings.classifier, Classifier):
            raise IllegalArgumentException(f"OneVsRest needs a classifier, not {settings.classifier!r}")
        binary = settings.classifier.copy().setParams(featuresCol=settings.featuresCol, labelCol=target)
        if settings.weightCol:
            binary.setParams(weightCol=settings.weightCol)
        rows = dataset.withColumn(target, known(number_column(dataset, settings.labelCol))).cache()
        try:
            labels = range(self._training_set(rows, CLASSES).classes)
            models = [binary.fit(rows.withColumn(target, (rows[target] == label).cast("double"))) for label in labels]
        finally:
            rows.unpersist()
        return self._fitted(OneVsRestModel(models))

    def copy(self, extra: ParamMap | None = None) -> Self:
        copied = super().copy(extra)
        return (
            copied._set(classifier=copied.getOrDefault("classifier").copy(extra))
            if copied.isSet("classifier")
            else copied
        )
