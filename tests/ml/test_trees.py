import os
import signal

import numpy as np
import pytest
from sklearn import ensemble, tree

from firesteel.errors import IllegalArgumentException
from firesteel.ml.attributes import Feature, vector_metadata
from firesteel.ml.classification import DecisionTreeClassifier, GBTClassifier, RandomForestClassifier
from firesteel.ml.linalg import Vectors
from firesteel.ml.regression import DecisionTreeRegressor, GBTRegressor, RandomForestRegressor
from firesteel.ml.trees import fitting

random = np.random.default_rng(0)
# Few enough values that each has its own bin, so that the best split is the exact one.
X = random.integers(-10, 10, (1500, 6)) * (random.random((1500, 6)) < 0.8) / 4
Y = X[:, 0] * X[:, 1] + np.sin(2 * X[:, 2]) + X[:, 3] + random.normal(0, 0.3, len(X))
CLASSES, BINARY, WEIGHTS = np.digitize(Y, [-1, 1]), Y > 0, random.random(len(X)) * 3


def frame(spark, features, labels, partitions=2, vector=Vectors.dense, **columns):
    values = [np.asarray(labels, float).tolist(), *[np.asarray(each).tolist() for each in columns.values()]]
    rows = spark.sparkContext.parallelize(list(zip(map(vector, features), *values, strict=True)), partitions)
    return spark.createDataFrame(rows, ["features", "label", *columns]).cache()


def column(model, data, name="prediction"):
    return np.array([row[0] for row in model.transform(data).select(name).collect()])


def structure(model):
    return model.toDebugString.partition("\n")[2]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("impurity", ["gini", "entropy"])
def test_a_classification_tree_is_scikit_learns(spark, impurity, weighted):
    data = frame(spark, X, CLASSES, w=WEIGHTS)
    learner = DecisionTreeClassifier(maxDepth=4, impurity=impurity, minInstancesPerNode=20, pruneTree=False)
    model = learner.setWeightCol("w" if weighted else None).fit(data)
    theirs = tree.DecisionTreeClassifier(max_depth=4, criterion=impurity, min_samples_leaf=20, random_state=0)
    theirs.fit(X, CLASSES, WEIGHTS if weighted else None)
    assert column(model, data, "probability") == pytest.approx(theirs.predict_proba(X))
    assert model.featureImportances.toArray() == pytest.approx(theirs.feature_importances_)
    assert (model.depth, model.numNodes) == (4, theirs.tree_.node_count)
    pruned = learner.setPruneTree(True).fit(data)
    assert pruned.numNodes < model.numNodes
    assert (column(pruned, data) == theirs.predict(X)).all()


def test_a_regression_tree_is_scikit_learns(spark):
    data = frame(spark, X, Y, w=WEIGHTS)
    model = DecisionTreeRegressor(weightCol="w", minWeightFractionPerNode=0.02, varianceCol="v", leafCol="l").fit(data)
    theirs = tree.DecisionTreeRegressor(max_depth=5, min_weight_fraction_leaf=0.02).fit(X, Y, WEIGHTS)
    assert column(model, data) == pytest.approx(theirs.predict(X))
    assert column(model, data, "v") == pytest.approx(theirs.tree_.impurity[theirs.apply(X)])
    assert (column(model, data, "l") == np.unique(theirs.apply(X), return_inverse=True)[1]).all()
    assert model.predict(Vectors.dense(X[3])) == pytest.approx(theirs.predict(X[3:4])[0])


@pytest.mark.parametrize(
    ("ours", "theirs", "labels"),
    [
        (RandomForestClassifier(numTrees=40, maxDepth=8), ensemble.RandomForestClassifier(40, max_depth=8), CLASSES),
        (
            RandomForestRegressor(numTrees=40, maxDepth=8),
            ensemble.RandomForestRegressor(40, max_depth=8, max_features=2),
            Y,
        ),
        (GBTClassifier(maxIter=30), ensemble.GradientBoostingClassifier(n_estimators=30, max_depth=5), BINARY),
        (GBTRegressor(maxIter=30), ensemble.GradientBoostingRegressor(n_estimators=30, max_depth=5), Y),
    ],
    ids=lambda value: type(value).__name__,
)
def test_ensembles_do_as_well_as_scikit_learns(spark, ours, theirs, labels):
    predicted = column(ours.fit(frame(spark, X[:1000], labels[:1000])), frame(spark, X[1000:], labels[1000:]))
    reference = theirs.set_params(random_state=0).fit(X[:1000], labels[:1000]).predict(X[1000:])
    if labels is Y:
        assert np.mean((predicted - Y[1000:]) ** 2) < np.mean((reference - Y[1000:]) ** 2) + 0.03 * Y.var()
    else:
        assert np.mean(predicted == labels[1000:]) > np.mean(reference == labels[1000:]) - 0.04


def test_models_depend_on_neither_ranks_nor_partitions_nor_memory(make_session):
    learners = [
        RandomForestRegressor(numTrees=8, maxDepth=9, subsamplingRate=0.7, weightCol="w"),
        RandomForestRegressor(numTrees=4, maxDepth=9, featureSubsetStrategy="all"),
        GBTRegressor(maxIter=3, subsamplingRate=0.5, featureSubsetStrategy="0.5"),
    ]

    def fitted(ranks, partitions, megabytes):
        data = frame(make_session(ranks), X, Y, partitions, w=WEIGHTS)
        return [structure(learner.setMaxMemoryInMB(megabytes).fit(data)) for learner in learners]

    assert fitted(1, 1, 256) == fitted(3, 7, 1)


def test_seeds_and_trees_differ(spark):
    data = frame(spark, X, CLASSES)
    first, second = [RandomForestClassifier(numTrees=5, seed=seed).fit(data) for seed in (1, 2)]
    assert len({structure(each) for each in first.trees + second.trees}) == 10
    assert sum(each.numNodes for each in first.trees) == first.totalNumNodes
    votes = sum(column(each, data, "probability") for each in first.trees)
    assert column(first, data, "rawPrediction") == pytest.approx(votes)


@pytest.mark.parametrize(("bootstrap", "rate"), [(True, 1.0), (True, 0.3), (False, 0.3), (False, 1.0)])
def test_each_tree_draws_its_share_of_rows(spark, bootstrap, rate):
    learner = RandomForestClassifier(numTrees=200, maxDepth=0, bootstrap=bootstrap, subsamplingRate=rate)
    sizes = [each.predictRaw(X[0]).values.sum() for each in learner.fit(frame(spark, X, BINARY)).trees]
    assert np.mean(sizes) == pytest.approx(rate * len(X), rel=0.02)
    assert np.var(sizes) == pytest.approx(len(X) * rate * (1 if bootstrap else 1 - rate), rel=0.3)


def test_sparse_rows_give_the_same_model(spark):
    wide = np.zeros((len(X), 60))
    wide[:, 5::10] = X
    dense = frame(spark, wide, Y)
    sparse = frame(spark, wide, Y, vector=lambda row: Vectors.sparse(60, np.flatnonzero(row), row[row != 0]))
    learner = RandomForestRegressor(numTrees=3, maxBins=8, featureSubsetStrategy="2")
    model = learner.fit(sparse)
    assert structure(model) == structure(learner.fit(dense))
    assert (column(model, sparse) == column(model, dense)).all()


def categorical(spark, values, labels, count):
    data = frame(spark, np.reshape(values, (-1, 1)), labels)
    return data.withMetadata("features", vector_metadata([Feature("nominal", size=count)]))


@pytest.mark.parametrize(
    ("learner", "count", "label_of"),
    [
        (DecisionTreeClassifier(), 6, lambda value: value % 2),
        (DecisionTreeClassifier(), 4, lambda value: value % 2 * 2),
        (DecisionTreeRegressor(maxBins=700), 700, lambda value: value % 3 == 1),
        (GBTClassifier(maxIter=2), 6, lambda value: value % 3 == 1),
    ],
)
def test_one_split_takes_any_set_of_categories(spark, learner, count, label_of):
    values = np.arange(2 * count) % count
    data = categorical(spark, values, label_of(values), count)
    assert (column(learner.setMaxDepth(1).fit(data), data) == label_of(values)).all()


def test_debug_string(spark):
    model = DecisionTreeClassifier().fit(categorical(spark, [0, 1, 2], [0, 1, 0], 3))
    assert model.toDebugString.splitlines() == [
        f"DecisionTreeClassificationModel: uid={model.uid}, depth=1, numNodes=3, numClasses=2, numFeatures=1",
        "  If (feature 0 in {0.0,2.0})",
        "   Predict: 0.0",
        "  Else (feature 0 not in {0.0,2.0})",
        "   Predict: 1.0",
    ]
    assert model.predict(Vectors.dense(1e12)) == model.predict(Vectors.dense(-1)) == 1


def test_min_info_gain_is_in_the_labels_units(spark):
    data = frame(spark, [[0], [1]], [0, 6])
    assert [DecisionTreeRegressor(minInfoGain=gain).fit(data).depth for gain in (8.9, 9.1)] == [1, 0]


@pytest.mark.parametrize("learner", [DecisionTreeRegressor(), RandomForestRegressor(), GBTRegressor(maxIter=2)])
@pytest.mark.parametrize(
    ("features", "label"), [(np.zeros((50, 2)), 0.1), (X[:50], 0.1), (X[:50], 0), (X[:50], 1e-100)]
)
def test_nothing_to_split(spark, learner, features, label):
    model = learner.fit(frame(spark, features, [label] * 50))
    assert model.predict(features[0]) == pytest.approx(label, rel=1e-12, abs=0)
    assert "If" not in structure(model)


@pytest.mark.parametrize("loss", ["squared", "absolute"])
def test_boosting_stops_when_validation_does(spark, loss):
    data = frame(spark, X, Y, held=np.arange(len(X)) >= 500)
    learner = GBTRegressor(maxIter=12, stepSize=0.4, lossType=loss, validationTol=0.03)
    losses = np.array(learner.fit(data.filter("not held")).evaluateEachIteration(data.filter("held"), loss))
    kept = 1 + np.flatnonzero(-np.diff(losses) < 0.03 * losses[1:])[0]
    assert learner.setValidationIndicatorCol("held").fit(data).treeWeights == [1.0] + [0.4] * (kept - 1)


def test_boosting_outlasts_the_longest_lineage(any_spark):
    data = frame(any_spark, X[:200], Y[:200])
    losses = GBTRegressor(maxIter=70, maxDepth=1).fit(data).evaluateEachIteration(data, "squared")
    assert len(losses) == 70
    assert (np.diff(losses) < 0).all()


def test_bad_input_is_named(spark):
    for learner, data, message in [
        (GBTClassifier(), frame(spark, X[:3], [0, 1, 2]), "label has the value 2.0"),
        (RandomForestClassifier(), frame(spark, X[:2], [0, 0.5]), "label has the value 0.5"),
        (DecisionTreeRegressor(), frame(spark, [[0], [np.nan]], [0, 1]), "features has the value nan"),
        (DecisionTreeRegressor(), frame(spark, [[0], [1]], [0, 1e200]), "label has values too large"),
        (DecisionTreeRegressor(), categorical(spark, [0, 3], [0, 1], 3), r"features\[0\] has the value 3.0"),
        (DecisionTreeRegressor(), categorical(spark, [0, 3], [0, 1], 40), "40 categories, but maxBins is only 32"),
        (GBTRegressor(validationIndicatorCol="v"), frame(spark, X[:3], Y[:3], v=[True, False, None]), "v has a null"),
        (GBTRegressor(validationIndicatorCol="v"), frame(spark, X[:1], Y[:1], v=[False]), "v marks no row"),
    ]:
        with pytest.raises(IllegalArgumentException, match=message):
            learner.fit(data)


@pytest.mark.parametrize("learner", [RandomForestClassifier(numTrees=5), GBTClassifier(maxIter=4, maxDepth=2)])
def test_a_killed_rank_changes_nothing(make_session, monkeypatch, tmp_path, learner):
    data = frame(make_session(3), X, BINARY, 6)
    expected, rounds, died = structure(learner.fit(data)), [], tmp_path / "died"

    class Fatal:
        """Counts as usual, but in the fifth round the first rank to get here kills itself."""

        def __reduce__(self):
            rounds.append(None)
            return fatal_from, (len(rounds),)

    def fatal_from(number):
        def counting(*arguments):
            if number == 5 and not died.exists():
                died.touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return fitting._histograms(*arguments)

        return counting

    monkeypatch.setattr(fitting, "_histograms", Fatal())
    assert structure(learner.fit(data)) == expected
    assert died.exists()


def test_rows_with_vectors_can_be_split_for_holding_out(spark):
    data = frame(spark, X[:100], Y[:100]).union(frame(spark, [[0]], [0], vector=lambda _: Vectors.sparse(6, {1: 2})))
    train, test = data.randomSplit([3, 1], seed=1)
    assert train.count() > test.count() > 0
    assert train.union(test).distinct().count() == 101


def test_a_forests_summary(spark):
    data = frame(spark, X, BINARY)
    model = RandomForestClassifier(numTrees=3).fit(data)
    assert model.summary.accuracy == pytest.approx(np.mean(column(model, data) == BINARY))
    assert model.evaluate(data).areaUnderROC == model.summary.areaUnderROC > 0.8
