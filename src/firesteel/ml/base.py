"""Transformers, estimators and models."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from firesteel.ml.param import ParamMap, Params
from firesteel.ml.param.shared import HasInputCol, HasOutputCol
from firesteel.sql.types import DataType, StructField, StructType

if TYPE_CHECKING:
    from firesteel.sql import DataFrame


class Transformer(Params):
    def transform(self, dataset: DataFrame, params: ParamMap | None = None) -> DataFrame:
        return (self.copy(params) if params else self)._transform(dataset)

    def _transform(self, dataset: DataFrame) -> DataFrame:
        raise NotImplementedError(f"{type(self).__name__} must implement _transform()")


class Model(Transformer):
    """What an estimator fits."""


Fitted = TypeVar("Fitted", bound=Transformer)


class Estimator(Params, Generic[Fitted]):
    def fit(self, dataset: DataFrame, params: ParamMap | Sequence[ParamMap] | None = None) -> Any:
        """A model, or a list of them for a list of maps."""
        if isinstance(params, Sequence):
            models = dict(self.fitMultiple(dataset, params))
            return [models[index] for index in range(len(params))]
        return (self.copy(params) if params else self)._fit(dataset)

    def fitMultiple(self, dataset: DataFrame, paramMaps: Sequence[ParamMap]) -> Iterator[tuple[int, Fitted]]:
        estimator = self.copy()
        return enumerate(estimator.fit(dataset, params) for params in paramMaps)

    def _fit(self, dataset: DataFrame) -> Fitted:
        raise NotImplementedError(f"{type(self).__name__} must implement _fit()")

    def _fitted(self, model: Fitted) -> Fitted:
        """Gives a new model this estimator's uid and parameters, so that a map for one serves for the other."""
        return self._copyValues(model._resetUid(self.uid))


class UnaryTransformer(HasInputCol, HasOutputCol, Transformer):
    """A user's function of one column."""

    def createTransformFunc(self) -> Callable[..., Any]:
        raise NotImplementedError(f"{type(self).__name__} must implement createTransformFunc()")

    def outputDataType(self) -> DataType:
        raise NotImplementedError(f"{type(self).__name__} must implement outputDataType()")

    def validateInputType(self, inputType: DataType) -> None:
        raise NotImplementedError(f"{type(self).__name__} must implement validateInputType()")

    def transformSchema(self, schema: StructType) -> StructType:
        settings = self._settings()
        self.validateInputType(schema[settings.inputCol].dataType)
        if settings.outputCol in schema.names:
            raise ValueError(f"Output column {settings.outputCol} already exists.")
        return StructType([*schema, StructField(settings.outputCol, self.outputDataType(), False)])

    def _transform(self, dataset: DataFrame) -> DataFrame:
        from firesteel.sql.functions import udf

        self.transformSchema(dataset.schema)
        settings, function = self._settings(), udf(self.createTransformFunc(), self.outputDataType())
        return dataset.withColumn(settings.outputCol, function(dataset[settings.inputCol]))
