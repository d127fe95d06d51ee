"""Parameters that many stages have."""

from binascii import crc32

from firesteel.ml.param import Param, Params, Rule, TypeConverters, above, at_least, between, each, one_of, param

_INTERVAL = Rule("-1 or at least 1", lambda value: value == -1 or value >= 1)
STORAGE_LEVEL = Rule("the name of a storage level", lambda name: name.startswith(("MEMORY_", "DISK_", "OFF_HEAP")))


class HasFeaturesCol(Params):
    featuresCol = param(str, "features", "the column of features")


class HasLabelCol(Params):
    labelCol = param(str, "label", "the column of labels")


class HasWeightCol(Params):
    weightCol = param(str, None, "the column of weights; without one, each row weighs 1")


class HasPredictionCol(Params):
    predictionCol = param(str, "prediction", "the column for predictions")


class HasProbabilityCol(Params):
    probabilityCol = param(str, "probability", "the column for each class's probability")


class HasRawPredictionCol(Params):
    rawPredictionCol = param(str, "rawPrediction", "the column for each class's raw score")


class HasVarianceCol(Params):
    varianceCol = param(str, None, "the column for the variance of predictions")


class HasValidationIndicatorCol(Params):
    validationIndicatorCol = param(
        str, None, "the column that is true for rows that validate, and false for rows that train"
    )


class HasInputCol(Params):
    inputCol = param(str, None, "the column to read")


class HasInputCols(Params):
    inputCols = param(list[str], None, "the columns to read")


class HasOutputCol(Params):
    outputCol = param(str, lambda stage: f"{stage.uid}__output", "the column to add")


class HasOutputCols(Params):
    outputCols = param(list[str], None, "the columns to add")


class HasNumFeatures(Params):
    numFeatures = param(int, 1 << 18, "the number of features", at_least(1))


class HasHandleInvalid(Params):
    handleInvalid = param(str, None, "what to do with a row that has an invalid value")


class HasRelativeError(Params):
    relativeError = param(float, 0.001, "how far the rank of a quantile may be off", between(0, 1))


class HasMaxIter(Params):
    maxIter = param(int, None, "the most iterations", at_least(0))


class HasTol(Params):
    tol = param(float, None, "the tolerance at which iteration stops", at_least(0))


class HasStepSize(Params):
    stepSize = param(float, None, "the size of each iteration's step", above(0))


class HasRegParam(Params):
    regParam = param(float, None, "the strength of the penalty", at_least(0))


class HasElasticNetParam(Params):
    elasticNetParam = param(float, 0.0, "the share of the penalty that is L1, the rest being L2", between(0, 1))


class HasFitIntercept(Params):
    fitIntercept = param(bool, True, "whether the model has an intercept")


class HasStandardization(Params):
    standardization = param(
        bool, True, "whether the penalty is on the coefficients of features scaled to unit variance"
    )


class HasSolver(Params):
    solver = param(str, "auto", "the method of optimisation")


class HasLoss(Params):
    loss = param(str, None, "the function to minimise")


class HasThreshold(Params):
    threshold = param(float, 0.5, "the score above which the second of two classes is predicted")


class HasThresholds(Params):
    thresholds = param(
        list[float], None, "what each class's probability is divided by before the largest is chosen", each(at_least(0))
    )


class HasSeed(Params):
    seed = param(int, lambda stage: crc32(type(stage).__name__.encode()), "the seed of random choices")


class HasDistanceMeasure(Params):
    distanceMeasure = param(str, "euclidean", "the distance between two vectors", one_of("euclidean", "cosine"))


class HasCollectSubModels(Params):
    collectSubModels = param(bool, False, "whether tuning keeps every model that it fits")


class HasParallelism(Params):
    parallelism = param(int, 1, "how many fits may run at once; one is enough to keep every rank busy", at_least(1))


class HasCheckpointInterval(Params):
    checkpointInterval = param(int, None, "a hint of how often to cut lineage, which is done as needed", _INTERVAL)


class HasAggregationDepth(Params):
    aggregationDepth = param(int, 2, "a hint of the depth of the tree of sums, which is always binary", at_least(2))


class HasMaxBlockSizeInMB(Params):
    maxBlockSizeInMB = param(
        float, 0.0, "a hint of the size of a block of rows, which is chosen to suit the cache", at_least(0)
    )


class HasIntermediateStorageLevel(Params):
    intermediateStorageLevel = param(
        str, "MEMORY_AND_DISK", "a hint of where to cache the training set, which spills as it must", STORAGE_LEVEL
    )


class HasBlockSize(Params):
    blockSize = param(int, None, "a hint of the rows in a block, which are chosen to suit the cache", at_least(1))


# Programs take Param and TypeConverters from here too.
__all__ = [
    Param.__name__,
    Params.__name__,
    TypeConverters.__name__,
    *[name for name in dir() if name.startswith("Has")],
]
