"""learners.py spark|sklearn CORES FOLDER RUNS NAME...: each learner's best time to fit, and its held-out quality."""

import json
import math
import sys
import time

import numpy as np

engine, cores, folder, runs, *names = sys.argv[1:]
PENALTY = 1e-4
CLUSTERS, ROUNDS = 10, 20
TREES, DEPTH = 20, 8


def read(part):
    from pyarrow import parquet

    table = parquet.read_table(f"{folder}/{part}")
    features = table["features"].combine_chunks().flatten().to_numpy().reshape(len(table), -1)
    return np.array(features), table["label"].to_numpy(), table["target"].to_numpy()


def spread(centres, points):
    """The mean squared distance from a point to its nearest centre."""
    return np.min([((points - centre) ** 2).sum(axis=1) for centre in centres], axis=0).mean()


def spark_learners():
    """By name, a function that fits, and one that scores the model."""
    from pyspark.ml import classification, clustering, evaluation, regression
    from pyspark.ml.functions import array_to_vector
    from pyspark.sql import SparkSession

    spark = SparkSession.builder.getOrCreate()
    train, test = (
        spark.read.parquet(f"{folder}/{part}").withColumn("features", array_to_vector("features"))
        for part in ("train", "test")
    )
    train.cache().count()

    def held_out_spread(model):
        return spread(np.array(model.clusterCenters()), read("test")[0])

    def learner(estimator, evaluator):
        return lambda: estimator.fit(train), lambda model: evaluator.evaluate(model.transform(test))

    return {
        "logistic": learner(
            classification.LogisticRegression(regParam=PENALTY),
            evaluation.MulticlassClassificationEvaluator(metricName="logLoss"),
        ),
        "linear": learner(
            regression.LinearRegression(labelCol="target", regParam=PENALTY),
            evaluation.RegressionEvaluator(labelCol="target"),
        ),
        "k-means": (lambda: clustering.KMeans(k=CLUSTERS, maxIter=ROUNDS, tol=0).fit(train), held_out_spread),
        "forest": learner(
            classification.RandomForestClassifier(numTrees=TREES, maxDepth=DEPTH),
            evaluation.BinaryClassificationEvaluator(),
        ),
    }


def sklearn_learners():
    from sklearn import cluster, ensemble, linear_model, metrics
    from threadpoolctl import threadpool_limits

    (x, labels, targets), (test_x, test_labels, test_targets) = read("train"), read("test")
    threadpool_limits(int(cores))
    return {
        "logistic": (
            lambda: linear_model.LogisticRegression(C=1 / (PENALTY * len(x))).fit(x, labels),
            lambda model: metrics.log_loss(test_labels, model.predict_proba(test_x)),
        ),
        # Ridge solves the normal equations, and is several times faster than LinearRegression.
        "linear": (
            lambda: linear_model.Ridge(PENALTY * len(x) / targets.std()).fit(x, targets),
            lambda model: metrics.root_mean_squared_error(test_targets, model.predict(test_x)),
        ),
        "k-means": (
            lambda: cluster.KMeans(CLUSTERS, max_iter=ROUNDS, tol=0, random_state=0).fit(x),
            lambda model: spread(model.cluster_centers_, test_x),
        ),
        # Spark rounds the square root of the number of features up.
        "forest": (
            lambda: ensemble.RandomForestClassifier(
                TREES, max_depth=DEPTH, max_features=math.ceil(x.shape[1] ** 0.5), n_jobs=int(cores), random_state=0
            ).fit(x, labels),
            lambda model: metrics.roc_auc_score(test_labels, model.predict_proba(test_x)[:, 1]),
        ),
    }


learners, results = {"spark": spark_learners, "sklearn": sklearn_learners}[engine](), {}
for name in names:
    (fit, score), times = learners[name], []
    for _ in range(int(runs)):
        start = time.perf_counter()
        model = fit()
        times.append(time.perf_counter() - start)
    results[name] = min(times), float(score(model))
print(json.dumps(results))
