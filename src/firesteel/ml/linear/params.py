"""The parameters that linear models share."""

from firesteel.ml.param import defaults, shared


class IterativeParams(
    shared.HasMaxIter,
    shared.HasTol,
    shared.HasRegParam,
    shared.HasFitIntercept,
    shared.HasWeightCol,
    shared.HasAggregationDepth,
):
    _defaults = defaults(maxIter=100, tol=1e-6, regParam=0.0)


class LinearParams(IterativeParams, shared.HasStandardization, shared.HasMaxBlockSizeInMB):
    pass
