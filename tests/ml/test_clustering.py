import numpy as np
import pytest
from sklearn import cluster

from firesteel.errors import IllegalArgumentException
from firesteel.ml.centres import Centres
from firesteel.ml.clustering import KMeans
from firesteel.ml.linalg import Vectors

random = np.random.default_rng(0)
X = random.normal(0, 4, (7, 5))[random.integers(0, 7, 1203)] + random.normal(size=(1203, 5))
WEIGHTS = random.random(len(X))


def frame(spark, points, weights=None, partitions=2, vector=Vectors.dense):
    weights = np.ones(len(points)) if weights is None else weights
    rows = [(vector(np.array(point, float)), float(weight)) for point, weight in zip(points, weights, strict=True)]
    return spark.createDataFrame(spark.sparkContext.parallelize(rows, partitions), ["features", "w"]).cache()


def squares(points, centres):
    return ((points[:, None] - np.array(centres)) ** 2).sum(axis=2)


@pytest.mark.parametrize(("rows", "width", "count"), [(1, 1, 1), (13, 3, 5), (64, 17, 8), (40, 1000, 70)])
def test_nearest_centres_far_from_zero(rows, width, count):
    points, centres, weights = random.random((rows, width)) + 1e9, random.random((count, width)) + 1e9, WEIGHTS[:rows]
    nearest, distances = Centres(centres).nearest(points)
    assert (nearest == squares(points, centres).argmin(axis=1)).all()
    assert distances == pytest.approx(squares(points, centres).min(axis=1))
    members = (nearest == np.arange(count)[:, None]) * weights
    assert Centres(centres).tally(points, weights)[0] == pytest.approx(members @ points, rel=1e-12)


def test_as_good_as_scikit_learn(spark):
    model = KMeans(k=7, weightCol="w").fit(frame(spark, X, WEIGHTS))
    theirs = cluster.KMeans(7, n_init=5, random_state=0).fit(X, sample_weight=WEIGHTS)
    distances, summary = squares(X, model.clusterCenters()), model.summary
    assert summary.trainingCost == pytest.approx(WEIGHTS @ distances.min(axis=1))
    assert summary.trainingCost < 1.01 * theirs.inertia_
    assert [row[0] for row in summary.cluster.collect()] == distances.argmin(axis=1).tolist()
    assert summary.clusterSizes == np.bincount(distances.argmin(axis=1)).tolist()
    assert model.predict(Vectors.dense(X[5])) == distances[5].argmin()


@pytest.mark.parametrize("mode", ["k-means||", "random"])
@pytest.mark.parametrize("measure", ["euclidean", "cosine"])
def test_sparse_rows_and_arrays_give_the_same_centres(spark, mode, measure):
    wide = np.hstack([X[:300], np.zeros((300, 30))])
    learner = KMeans(k=5, initMode=mode, distanceMeasure=measure)
    expected = np.sort(learner.fit(frame(spark, wide)).clusterCenters(), axis=0)
    for vector in (np.ndarray.tolist, lambda row: Vectors.sparse(35, range(5), row[:5])):
        model = learner.fit(frame(spark, wide, vector=vector))
        assert np.sort(model.clusterCenters(), axis=0) == pytest.approx(expected)
        assert sum(model.summary.clusterSizes) == 300


def test_cosine_goes_by_direction(spark):
    model = KMeans(distanceMeasure="cosine").fit(frame(spark, [[1, 0], [90, 0], [0, 1], [0, 90]]))
    assert sorted(map(list, model.clusterCenters())) == [[0, 1], [1, 0]]


def test_centres_depend_on_neither_ranks_nor_partitions(make_session):
    one, three = [KMeans(k=9).fit(frame(make_session(ranks), X, None, 2 * ranks)) for ranks in (1, 3)]
    assert np.array(one.clusterCenters()) == pytest.approx(np.array(three.clusterCenters()), rel=1e-12)


@pytest.mark.parametrize("mode", ["k-means||", "random"])
def test_fewer_points_than_clusters(spark, mode):
    model = KMeans(k=9, initMode=mode).fit(frame(spark, [[0.1], [0.7]] * 3))
    assert np.sort(np.ravel(model.clusterCenters())) == pytest.approx([0.1, 0.7])


def test_bad_input_is_named(spark):
    for learner, data, message in [
        (KMeans(), frame(spark, [[0], [np.inf]]), "features has the value inf"),
        (KMeans(), frame(spark, [[0], [1e200], [-1e200], [3e200]]), "features has the value 1e"),
        (KMeans(distanceMeasure="cosine"), frame(spark, [[0], [1]]), "features has a vector of zeros"),
        (KMeans(weightCol="w"), frame(spark, [[0], [1]], [0, 0]), "weights of the training set are all zero"),
        (KMeans(k=10**9), frame(spark, X[:3]), "MiB on every rank"),
    ]:
        with pytest.raises(IllegalArgumentException, match=message):
            learner.fit(data)


def test_a_loaded_model_predicts_the_same(spark, tmp_path):
    model = KMeans(k=4, distanceMeasure="cosine").fit(data := frame(spark, X[:100]))
    model.save(tmp_path / "model")
    assert type(model).load(tmp_path / "model").transform(data).collect() == model.summary.predictions.collect()
