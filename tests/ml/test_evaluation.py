"""Evaluators, and mllib's metrics and linear trainers."""

import numpy as np
import pandas
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics

from firesteel.ml import evaluation
from firesteel.ml.evaluation import MultilabelClassificationEvaluator, RankingEvaluator
from firesteel.ml.functions import array_to_vector
from firesteel.mllib import classification, regression
from firesteel.mllib.evaluation import BinaryClassificationMetrics, MulticlassMetrics, MultilabelMetrics, RankingMetrics
from firesteel.mllib.linalg import SparseVector, Vectors
from firesteel.mllib.regression import LabeledPoint
from firesteel.mllib.util import MLUtils
from firesteel.sql import functions as F

random = np.random.default_rng(2)
# More distinct scores than a block holds.
LABELS = random.integers(0, 3, 40_000)
SCORES, WEIGHTS = (LABELS + random.normal(size=len(LABELS))).round(4), random.uniform(0, 2, len(LABELS))
GUESSES = SCORES.round().clip(0, 2)


def test_evaluators_agree_with_scikit_learn(any_spark):
    columns = {"label": LABELS, "rawPrediction": SCORES, "prediction": GUESSES, "weight": WEIGHTS}
    data = any_spark.createDataFrame(pandas.DataFrame(columns)).repartition(3).cache()
    both, weighted = (LABELS, GUESSES), {"sample_weight": WEIGHTS}
    precision, recall, _ = metrics.precision_recall_curve(LABELS > 0, SCORES, **weighted)
    area = metrics.roc_auc_score(LABELS > 0, SCORES, **weighted)
    for kind, name, options, expected in [
        ("Regression", "rmse", {}, metrics.root_mean_squared_error(*both, **weighted)),
        ("Regression", "mae", {}, metrics.mean_absolute_error(*both, **weighted)),
        ("Regression", "r2", {}, metrics.r2_score(*both, **weighted)),
        ("MulticlassClassification", "f1", {}, metrics.f1_score(*both, average="weighted", **weighted)),
        ("MulticlassClassification", "accuracy", {}, metrics.accuracy_score(*both, **weighted)),
        ("BinaryClassification", "areaUnderROC", {"numBins": 0}, area),
        ("BinaryClassification", "areaUnderROC", {}, area),
        ("BinaryClassification", "areaUnderPR", {"numBins": 0}, metrics.auc(recall, precision)),
    ]:
        evaluator = getattr(evaluation, f"{kind}Evaluator")(metricName=name, weightCol="weight", **options)
        assert evaluator.evaluate(data) == pytest.approx(expected, 1e-5), name


@pytest.mark.parametrize("ours, theirs", [("squaredEuclidean", "sqeuclidean"), ("cosine", "cosine")])
def test_silhouette(spark, ours, theirs):
    points, clusters = np.c_[SCORES, WEIGHTS][:200], [*LABELS[:199].tolist(), 9]
    data = spark.createDataFrame(list(zip(points.tolist(), clusters, strict=True)), ["features", "prediction"])
    data = data.withColumn("features", array_to_vector(F.col("features")))
    expected = metrics.silhouette_score(points, clusters, metric=theirs)
    assert evaluation.ClusteringEvaluator(distanceMeasure=ours).evaluate(data) == pytest.approx(expected)


def test_metrics_of_rdds(spark):
    rdd = spark.sparkContext.parallelize
    pairs = rdd([(0, 0), (1, 0), (1, 1), (1, 1)])
    assert MulticlassMetrics(pairs).confusionMatrix().toArray().tolist() == [[1, 1], [0, 2]]
    assert BinaryClassificationMetrics(pairs).areaUnderROC == 0.75
    lists = rdd([([1, 5, 2], [1, 2]), ([], [3]), ([4, 3], [3])])
    ranking, sets = RankingMetrics(lists), MultilabelMetrics(lists)
    found = ranking.meanAveragePrecision, ranking.precisionAt(2), ranking.recallAt(2), ranking.ndcgAt(2)
    assert_allclose(np.multiply(found, 3), [5 / 6 + 1 / 2, 1, 1.5, 1 / (1 + 1 / np.log2(3)) + 1 / np.log2(3)])
    assert_allclose([sets.precision(), sets.recall(3), sets.microRecall, sets.hammingLoss], [7 / 18, 0.5, 0.75, 1 / 3])


@pytest.mark.parametrize(
    "name", ["LogisticRegressionWithLBFGS", "LogisticRegressionWithSGD", "SVMWithSGD", "NaiveBayes"]
)
def test_classifiers_of_rdds(spark, name, tmp_path):
    sc = spark.sparkContext
    points = sc.parallelize(
        [LabeledPoint(0, [3, 1]), LabeledPoint(1, SparseVector(2, {1: 2})), LabeledPoint(1, [1, 3])]
    )
    model = getattr(classification, name).train(points)
    model.save(sc, str(tmp_path / "model"))
    loaded = type(model).load(sc, str(tmp_path / "model"))
    assert loaded.predict(points.map(lambda point: point.features)).collect() == [0, 1, 1]
    assert loaded.predict([5, 0]) == 0


def test_regression_of_points_read_from_text(spark, tmp_path):
    sc = spark.sparkContext
    points = [LabeledPoint(2 * x - y + 3, [x, y]) for x in (-1, 0, 1) for y in (-1, 1)]
    sc.parallelize(points).saveAsTextFile(str(tmp_path / "points"))
    data = MLUtils.loadLabeledPoints(sc, str(tmp_path / "points"))
    model = regression.LinearRegressionWithSGD.train(data, intercept=True, convergenceTol=1e-6)
    assert_allclose([*model.weights, model.intercept], [2, -1, 3], atol=1e-3)
    assert regression.LassoWithSGD.train(data, regParam=1.1).weights[1] == 0
    assert Vectors.parse(str(sparse := SparseVector(3, {1: 2.5}))) == sparse


def test_metrics_of_lists_with_repeats_and_other_orders(spark):
    rows = [([1.0, 2.0], [2.0, 1.0]), ([3.0, 3.0, 4.0], [3.0, 5.0, 5.0]), ([], [1.0]), ([1.0, 2.0], [1.0, 2.0])]
    data = spark.createDataFrame(rows, "prediction array<double>, label array<double>")
    for name, expected in {"subsetAccuracy": 1 / 4, "microRecall": 5 / 8, "precision": 7 / 12}.items():
        assert MultilabelClassificationEvaluator(metricName=name).evaluate(data) == pytest.approx(expected)
    repeated = spark.createDataFrame([([1.0, 1.0, 1.0], [1.0, 1.0])], data.schema)
    assert MultilabelClassificationEvaluator(metricName="microPrecision").evaluate(repeated) == pytest.approx(2 / 3)
    assert RankingEvaluator(metricName="recallAtK", k=2).evaluate(data) == pytest.approx(3 / 4)
