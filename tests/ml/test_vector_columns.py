"""Vectors and labelled points in RDDs and UDFs, where they are typed columns that compiled functions read."""

import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

from firesteel.columns import from_list
from firesteel.columns.frozen import freeze
from firesteel.ml import linalg as ml
from firesteel.mllib.classification import LogisticRegressionWithLBFGS, NaiveBayes, SVMWithSGD
from firesteel.mllib.clustering import KMeans
from firesteel.mllib.linalg import Vectors
from firesteel.mllib.regression import LabeledPoint, LinearRegressionWithSGD
from firesteel.mllib.stat import Statistics
from firesteel.sql import functions as F

DENSE = [Vectors.dense(i % 3, i % 5, 1.5) for i in range(30)]
SPARSE = [Vectors.sparse(3, {i % 3: i + 0.5} if i else {}) for i in range(30)]
MIXED = [*DENSE[:15], *SPARSE[:15]]
WEIGHTS = Vectors.dense(1, -2, 3)


class Tagged(ml.DenseVector):
    tag = "mine"


@pytest.fixture
def compiling(make_session, monkeypatch):
    monkeypatch.setenv("FIRESTEEL_COMPILE", "always")
    return make_session(0)


def was_compiled(sc):
    return set(sc.metrics()[-1].compiler.functions.values()) == {"compiled"}


@pytest.mark.parametrize("records", [DENSE, SPARSE, MIXED, [LabeledPoint(1, each) for each in MIXED]])
def test_they_are_stored_without_pickle_and_come_back_alike(records):
    frozen = freeze(from_list(records))
    assert "object" not in str(frozen.type)
    for copies in frozen.thaw().to_list(), pickle.loads(pickle.dumps(records)), copy.deepcopy(records):
        assert [(type(each), repr(each)) for each in copies] == [(type(each), repr(each)) for each in records]


def test_indices_are_ints_and_a_subclass_stays_itself(spark):
    sparse, tagged = spark.sparkContext.parallelize([(SPARSE[1], Tagged([1, 2]))]).cache().first()
    assert sparse.indices.dtype == np.int32 and tagged.tag == "mine"


def test_a_point_keeps_what_is_added_to_it():
    (point := LabeledPoint(1, [2])).weight = 3
    assert freeze(from_list([point])).thaw().to_list()[0].weight == 3


def test_equal_vectors_are_one_key(any_spark):
    vectors = [Vectors.dense(0, 2), Vectors.sparse(2, {1: 2}), ml.Vectors.dense(0, 2), Vectors.dense(2, 0)]
    counts = any_spark.sparkContext.parallelize(vectors * 3, 4).cache().map(lambda each: (each, 1))
    assert sorted(counts.reduceByKey(lambda a, b: a + b).values().collect()) == [3, 9]


def test_anything_like_a_vector_will_do(spark):
    records = [[1, 2], (1, 2.0), np.array([1, 2]), Tagged([1, 2]), Vectors.sparse(2, [0, 1], [1, 2])]
    for partitions in 1, len(records):
        assert Statistics.colStats(spark.sparkContext.parallelize(records, partitions)).mean().tolist() == [1, 2]


@pytest.mark.parametrize(
    "function",
    [lambda v: float(v[-1]) + len(v), lambda v: v.norm(1) + v.norm(2), lambda v: v.dot(WEIGHTS) + WEIGHTS.dot(v)],
)
def test_functions_of_vectors_compile(compiling, function):
    vectors = compiling.sparkContext.parallelize(MIXED, 1).cache()
    vectors.count()
    assert_allclose(vectors.map(function).collect(), list(map(function, MIXED)))
    assert was_compiled(vectors.context)


def test_udfs_take_and_give_vectors(compiling):
    frame = compiling.createDataFrame([(each.asML(),) for each in MIXED] + [(None,)], ["v"])
    doubled = F.udf(lambda v: None if v is None else ml.Vectors.dense([2 * v[1]]), ml.VectorUDT())
    assert [row[0] for row in frame.select(doubled("v")).collect()] == [*[Vectors.dense(2 * v[1]) for v in MIXED], None]


@pytest.mark.parametrize(
    "train",
    [
        lambda points: SVMWithSGD.train(points.filter(lambda point: point.label < 2), 5),
        lambda points: LinearRegressionWithSGD.train(points, 5, 0.01),
        lambda points: LogisticRegressionWithLBFGS.train(points.filter(lambda point: point.label < 2), 5),
        lambda points: LogisticRegressionWithLBFGS.train(points, 5, numClasses=3, intercept=True),
        NaiveBayes.train,
        lambda points: KMeans.train(points.map(lambda point: point.features), 3, seed=1),
    ],
)
def test_a_model_predicts_alike_for_an_rdd_and_within_map(compiling, train):
    sc = compiling.sparkContext
    model = train(sc.parallelize([LabeledPoint(at % 3, each) for at, each in enumerate(MIXED)]))
    assert_allclose(model.predict(sc.parallelize(MIXED)).collect(), list(map(model.predict, MIXED)))
    (dense := sc.parallelize(DENSE).cache()).count()
    assert_allclose(dense.map(lambda each: model.predict(each)).collect(), list(map(model.predict, DENSE)))
    assert was_compiled(sc)
