"""Stages that make, scale, encode and select features. A family is imported when one of its classes is first used."""

from importlib import import_module
from typing import Any

_FAMILIES = {
    "assembling": "VectorAssembler VectorSizeHint Interaction",
    "binning": "Binarizer Bucketizer QuantileDiscretizer",
    "counting": "HashingTF FeatureHasher CountVectorizer CountVectorizerModel IDF IDFModel",
    "imputing": "Imputer ImputerModel",
    "indexing": "StringIndexer StringIndexerModel IndexToString OneHotEncoder OneHotEncoderModel",
    "projecting": "PCA PCAModel DCT PolynomialExpansion",
    "querying": "SQLTransformer",
    "scaling": "StandardScaler StandardScalerModel MinMaxScaler MinMaxScalerModel MaxAbsScaler MaxAbsScalerModel "
    "RobustScaler RobustScalerModel Normalizer ElementwiseProduct",
    "selecting": "VectorSlicer VarianceThresholdSelector VarianceThresholdSelectorModel ChiSqSelector "
    "ChiSqSelectorModel UnivariateFeatureSelector UnivariateFeatureSelectorModel",
    "vector_indexing": "VectorIndexer VectorIndexerModel",
    "words": "Tokenizer RegexTokenizer StopWordsRemover NGram",
}
_HOMES = {name: family for family, names in _FAMILIES.items() for name in names.split()}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
