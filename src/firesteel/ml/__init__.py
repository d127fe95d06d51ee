"""Machine learning over DataFrames, with the API of `pyspark.ml`. See docs/ml.md."""

from importlib import import_module
from types import ModuleType

from firesteel.ml.base import Estimator, Model, Transformer, UnaryTransformer
from firesteel.ml.pipeline import Pipeline, PipelineModel
from firesteel.ml.predictors import PredictionModel, Predictor

__all__ = [
    "Estimator", "Model", "Pipeline", "PipelineModel", "PredictionModel", "Predictor", "Transformer",
    "UnaryTransformer",
]  # fmt: skip

_MODULES = "classification clustering evaluation feature functions recommendation regression stat tuning"


def __getattr__(name: str) -> ModuleType:
    if name not in _MODULES.split():
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module(f"{__name__}.{name}")
