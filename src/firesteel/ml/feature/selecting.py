"""Stages that keep some of the places in vectors."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from firesteel.columns.column import Array
from firesteel.errors import IllegalArgumentException
from firesteel.ml import significance
from firesteel.ml.attributes import Feature, features_of, size_of, vector_metadata
from firesteel.ml.base import Estimator, Model
from firesteel.ml.column_statistics import summary_of
from firesteel.ml.feature.forms import mapped
from firesteel.ml.feature.stage import Mapper, Output, Stage, with_outputs
from firesteel.ml.kernels import name_of, vector_column
from firesteel.ml.linalg.columns import Rows
from firesteel.ml.param import at_least, between, each, one_of, param
from firesteel.ml.param.shared import HasFeaturesCol, HasLabelCol, HasOutputCol
from firesteel.sql.logical.expressions import Expr

if TYPE_CHECKING:
    from firesteel.sql import DataFrame

_USUAL_THRESHOLDS = {"numTopFeatures": 50, "percentile": 0.1, "fpr": 0.05, "fdr": 0.05, "fwe": 0.05}
_MODE, _SCALE = one_of(*_USUAL_THRESHOLDS), one_of("categorical", "continuous")
# By the kinds of the features and of the label.
_TESTS: dict[tuple[str, str], Callable[[DataFrame, str, str], significance.Tests]] = {
    ("categorical", "categorical"): significance.chi_squared,
    ("continuous", "categorical"): significance.anova,
    ("continuous", "continuous"): significance.f_regression,
}


def _sliced(vectors: Expr, places: Sequence[int], undescribed: Feature | None) -> Output:
    name, described = name_of(vectors), features_of(vectors)
    if (size := size_of(vectors)) is not None:
        _check_within(name, places, size)
    sliced = mapped(partial(_at_places, name, np.array(places, np.int64)), vectors, "same", rule=None)
    if described:
        return sliced, vector_metadata([described[place] for place in places])
    return sliced, vector_metadata(len(places) if undescribed is None else [undescribed] * len(places))


def _check_within(name: str, places: Any, size: int) -> None:
    if (last := np.max(places, initial=-1)) >= size:
        raise IllegalArgumentException(f"The column {name} has a vector of size {size}, with no feature {last}")


def _at_places(name: str, places: Array, matrix: Rows) -> Rows:
    _check_within(name, places, matrix.shape[1])
    return matrix.take(places, axis=1) if isinstance(matrix, np.ndarray) else matrix[:, places].sorted_indices()


class VectorSlicer(Mapper):
    indices = param(list[int], [], "the places to keep", each(at_least(0)))
    names = param(list[str], [], "the names of more features to keep, after those")

    def _output(self, dataset: DataFrame, name: str) -> Output:
        settings, vectors = self._settings(), vector_column(dataset, name)
        named = {feature.name: place for place, feature in enumerate(features_of(vectors) or ())}
        if unknown := [each for each in settings.names if each not in named]:
            raise IllegalArgumentException(f"The column {name} has no feature named {unknown[0]}")
        places = [*settings.indices, *[named[each] for each in settings.names]]
        if not places or len(set(places)) < len(places):
            raise IllegalArgumentException(f"{self.uid} needs some indices or names, each feature once, not {places}")
        return _sliced(vectors, places, None)


class _Selector(Stage, HasFeaturesCol, HasOutputCol):
    pass


class _SelectorModel(_Selector, Model):
    _learned = ("selectedFeatures",)
    _undescribed = Feature()

    def __init__(self, places: Array) -> None:
        super().__init__()
        self.selectedFeatures: list[int] = sorted(places.tolist())

    def _facts(self) -> dict[str, Any]:
        return {"numSelectedFeatures": len(self.selectedFeatures)}

    def _transform(self, dataset: DataFrame) -> DataFrame:
        vectors = vector_column(dataset, (settings := self._settings()).featuresCol)
        return with_outputs(dataset, {settings.outputCol: _sliced(vectors, self.selectedFeatures, self._undescribed)})


class _VarianceParams(_Selector):
    varianceThreshold = param(float, 0.0, "the variance that a feature must exceed", at_least(0))


class VarianceThresholdSelectorModel(_VarianceParams, _SelectorModel):
    pass


class VarianceThresholdSelector(_VarianceParams, Estimator[VarianceThresholdSelectorModel]):
    def _fit(self, dataset: DataFrame) -> VarianceThresholdSelectorModel:
        summary = summary_of(dataset, (settings := self._settings()).featuresCol)
        varies = (summary.variance > settings.varianceThreshold) & (summary.min < summary.max)
        return self._fitted(VarianceThresholdSelectorModel(np.flatnonzero(varies)))


def _significant(p_values: Array, mode: str, threshold: float) -> Array:
    order, count = np.argsort(p_values, kind="stable"), len(p_values)
    if mode in ("numTopFeatures", "percentile"):
        return order[: int(threshold if mode == "numTopFeatures" else count * threshold)]
    if mode == "fdr":
        # Benjamini and Hochberg's procedure.
        passing = np.flatnonzero(p_values[order] <= threshold * np.arange(1, count + 1) / count)
        return order[: passing.max(initial=-1) + 1]
    return np.flatnonzero(p_values < (threshold if mode == "fpr" else threshold / count))


class _ChiSqParams(_Selector, HasLabelCol):
    selectorType = param(str, "numTopFeatures", "which of the other parameters decides", _MODE)
    numTopFeatures = param(int, 50, "how many features to keep", at_least(1))
    percentile = param(float, 0.1, "the share of features to keep", between(0, 1))
    fpr = param(float, 0.05, "the p-value below which a feature is kept", between(0, 1))
    fdr = param(float, 0.05, "the most expected false discoveries, as a share", between(0, 1))
    fwe = param(float, 0.05, "the most chance of any false discovery", between(0, 1))


class ChiSqSelectorModel(_ChiSqParams, _SelectorModel):
    _undescribed = Feature("nominal")


class ChiSqSelector(_ChiSqParams, Estimator[ChiSqSelectorModel]):
    def _fit(self, dataset: DataFrame) -> ChiSqSelectorModel:
        settings = self._settings()
        p_values = significance.chi_squared(dataset, settings.featuresCol, settings.labelCol).p_values
        places = _significant(p_values, settings.selectorType, getattr(settings, settings.selectorType))
        return self._fitted(ChiSqSelectorModel(places))


class _UnivariateParams(_Selector, HasLabelCol):
    featureType = param(str, None, "the kind of the features", _SCALE)
    labelType = param(str, None, "the kind of the label", _SCALE)
    selectionMode = param(str, "numTopFeatures", "what the threshold means", _MODE)
    selectionThreshold = param(float, None, "by default 50 features, a share of 0.1, or a rate of 0.05", at_least(0))


class UnivariateFeatureSelectorModel(_UnivariateParams, _SelectorModel):
    pass


class UnivariateFeatureSelector(_UnivariateParams, Estimator[UnivariateFeatureSelectorModel]):
    def _fit(self, dataset: DataFrame) -> UnivariateFeatureSelectorModel:
        settings = self._settings()
        if (test := _TESTS.get((self._required("featureType"), self._required("labelType")))) is None:
            raise IllegalArgumentException("There is no test of categorical features against a continuous label")
        mode, threshold = settings.selectionMode, settings.selectionThreshold
        threshold = _USUAL_THRESHOLDS[mode] if threshold is None else threshold
        if (threshold < 1 or threshold % 1) if mode == "numTopFeatures" else threshold > 1:
            raise IllegalArgumentException(f"A selectionThreshold of {threshold} makes no sense for {mode}")
        p_values = test(dataset, settings.featuresCol, settings.labelCol).p_values
        return self._fitted(UnivariateFeatureSelectorModel(_significant(p_values, mode, threshold)))
