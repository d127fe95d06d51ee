"""mllib's trees, k-means and ALS."""

import numpy as np
import pytest

from firesteel.errors import IllegalArgumentException
from firesteel.mllib.clustering import KMeans, KMeansModel
from firesteel.mllib.recommendation import ALS, MatrixFactorizationModel, Rating
from firesteel.mllib.regression import LabeledPoint
from firesteel.mllib.tree import DecisionTree, GradientBoostedTrees, RandomForest

POINTS = [LabeledPoint(i % 3 == 1, [i % 3, i]) for i in range(60)]


@pytest.mark.parametrize(
    "train",
    [
        lambda data: DecisionTree.trainClassifier(data, 2, {0: 3}, maxDepth=1),
        lambda data: DecisionTree.trainRegressor(data, {0: 3}, maxDepth=1),
        lambda data: RandomForest.trainClassifier(data, 2, {0: 3}, 3, "all", maxDepth=1),
        lambda data: RandomForest.trainRegressor(data, {0: 3}, 3, "all", maxDepth=1),
        lambda data: GradientBoostedTrees.trainClassifier(data, {0: 3}, numIterations=2, maxDepth=1),
        lambda data: GradientBoostedTrees.trainRegressor(data, {0: 3}, numIterations=2, maxDepth=1),
    ],
)
def test_trees(spark, train, tmp_path):
    data = spark.sparkContext.parallelize(POINTS, 2)
    model = train(data)
    model.save(data.context, tmp_path / "model")
    model = type(model).load(data.context, tmp_path / "model")
    assert model.predict(data.map(lambda point: point.features)).collect() == [point.label for point in POINTS]
    assert model.predict([1, 7]) == 1
    assert "If (feature 0 in {0.0,2.0})" in model.toDebugString()


def test_k_means(any_spark):
    data = any_spark.sparkContext.parallelize([np.array([x, 0.0]) for x in (0, 2, 10, 12)], 2)
    model = KMeans.train(data, 2, initialModel=KMeansModel([[20, 0], [-9, 0]]))
    assert model.predict(data).collect() == [1, 1, 0, 0]
    assert [KMeans.train(data, k).computeCost(data) for k in (1, 2)] == [104, 4]


def test_als(any_spark, tmp_path):
    sc = any_spark.sparkContext
    ratings = sc.parallelize([Rating(user, product, user * product) for user in (1, 2) for product in (1, 2, 3)])
    ALS.train(ratings, 1, lambda_=1e-6).save(sc, tmp_path / "model")
    model = MatrixFactorizationModel.load(sc, tmp_path / "model")
    assert model.predict(2, 3) == pytest.approx(6, abs=0.01)
    assert [each[:2] for each in model.predictAll(sc.parallelize([(1, 2), (9, 2)])).collect()] == [(1, 2)]
    assert [each.product for each in model.recommendProducts(1, 2)] == [3, 2]
    assert model.recommendUsersForProducts(1).collectAsMap()[3] == tuple(model.recommendUsers(3, 1))
    assert model.productFeatures().mapValues(len).collect() == [(1, 1), (2, 1), (3, 1)]
    with pytest.raises(IllegalArgumentException, match="no user 9"):
        model.predict(9, 1)
