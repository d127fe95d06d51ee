"""The parameters of tree learners, which their models share."""

import re
from typing import ClassVar

from firesteel.ml.param import Rule, at_least, between, defaults, one_of, param
from firesteel.ml.param.shared import (
    HasCheckpointInterval,
    HasSeed,
    HasValidationIndicatorCol,
    HasVarianceCol,
    HasWeightCol,
)

_STRATEGIES = ["auto", "all", "onethird", "sqrt", "log2"]


def _is_strategy(value: str) -> bool:
    if re.fullmatch(r"\d*\.\d+|\d+\.", value):
        return 0 < float(value) <= 1
    return value.lower() in _STRATEGIES or (value.isdecimal() and int(value) > 0)


_STRATEGY = Rule(f"{', '.join(_STRATEGIES)}, a number of features, or a fraction in (0, 1]", _is_strategy)
_FRACTION = Rule("in (0, 1]", lambda value: 0 < value <= 1)
_UNDER_HALF = Rule("in [0, 0.5)", lambda value: 0 <= value < 0.5)


class TreeParams(HasWeightCol, HasSeed, HasCheckpointInterval):
    maxDepth = param(int, 5, "the most splits between the root and a leaf", between(0, 30))
    maxBins = param(int, 32, "the most ranges or categories that a feature has", between(2, 1 << 16))
    minInstancesPerNode = param(int, 1, "the fewest rows on each side of a split", at_least(1))
    minWeightFractionPerNode = param(float, 0.0, "the least share of all weight on each side of a split", _UNDER_HALF)
    minInfoGain = param(float, 0.0, "the least gain for which a node is split", at_least(0))
    maxMemoryInMB = param(int, 256, "the most memory for the histograms of one round", at_least(1))
    cacheNodeIds = param(bool, False, "a hint to keep each row's node, which is quick to find again")
    leafCol = param(str, "", "the column for the number of each row's leaf, from the left of its tree")
    _defaults = defaults(checkpointInterval=10)


class ClassTreeParams(TreeParams):
    supportedImpurities: ClassVar = ["entropy", "gini"]
    impurity = param(str, "gini", "the measure of a split's gain", one_of(*supportedImpurities))
    pruneTree = param(bool, True, "whether to undo splits whose leaves all predict the same class")


class MeanTreeParams(TreeParams):
    supportedImpurities: ClassVar = ["variance"]
    impurity = param(str, "variance", "the measure of a split's gain", one_of(*supportedImpurities))


class RegressionTreeParams(MeanTreeParams, HasVarianceCol):
    pass


class EnsembleParams(TreeParams):
    supportedFeatureSubsetStrategies = _STRATEGIES
    subsamplingRate = param(float, 1.0, "the share of the rows that each tree learns from", _FRACTION)
    featureSubsetStrategy = param(str, "auto", "how many features each node may choose from", _STRATEGY)


class ForestParams(EnsembleParams):
    numTrees = param(int, 20, "the number of trees", at_least(1))
    bootstrap = param(bool, True, "whether a tree's rows are drawn with replacement")


class BoostingParams(EnsembleParams, MeanTreeParams, HasValidationIndicatorCol):
    maxIter = param(int, 20, "the most trees", at_least(1))
    stepSize = param(float, 0.1, "the weight of each tree after the first", _FRACTION)
    validationTol = param(float, 0.01, "the relative gain in validation below which boosting stops", at_least(0))
    _defaults = defaults(featureSubsetStrategy="all")


class BoostedClassParams(BoostingParams):
    supportedLossTypes: ClassVar = ["logistic"]
    lossType = param(str, "logistic", "the function to minimise", one_of(*supportedLossTypes))


class BoostedMeanParams(BoostingParams):
    supportedLossTypes: ClassVar = ["squared", "absolute"]
    lossType = param(str, "squared", "the function to minimise", one_of(*supportedLossTypes))
