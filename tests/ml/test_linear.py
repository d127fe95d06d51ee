"""The linear learners and naive Bayes, against scikit-learn given the same objective."""

import os
import signal

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn import linear_model, naive_bayes, svm

from firesteel.ml.classification import LinearSVC, LogisticRegression, NaiveBayes, OneVsRest
from firesteel.ml.functions import array_to_vector
from firesteel.ml.linalg import Matrices, Vectors
from firesteel.ml.regression import GeneralizedLinearRegression, LinearRegression
from firesteel.ml.training import TrainingSet
from firesteel.sql import functions as F

random = np.random.default_rng(1)
X = random.normal(size=(300, 3)) * [1, 5, 0.3] + [0, 3, 1]
W = random.uniform(0.5, 2, len(X))
Y = X @ [1, 0.2, -2] + random.normal(size=len(X))
CLASSES = np.digitize(Y + random.normal(size=len(X)), [-2, 0])
TIGHT = {"tol": 1e-10, "maxIter": 300, "weightCol": "weight"}


def frame(spark, labels, features=X, padding=0):
    """With `padding`, the vectors are sparse, and have that many zeros at the end."""
    vectors = [Vectors.sparse(3 + padding, [0, 1, 2], row) if padding else Vectors.dense(row) for row in features]
    rows = zip(vectors, map(float, labels), W.tolist(), strict=True)
    return spark.createDataFrame(list(rows), ["features", "label", "weight"]).cache()


def deviation(values, ddof=1):
    return np.sqrt(np.diag(np.atleast_2d(np.cov(values.T, aweights=W, ddof=ddof))))


def large(spark, rows=140_000):
    """Enough rows for the fit to start from a sample."""
    a, b, noise = (F.hash("id", F.lit(seed)) / 2**31 for seed in range(3))
    features = array_to_vector(F.array(a * 100 + 1000, a + b / 10, F.lit(7.0)))
    return spark.range(0, rows, 1, 5).select(features.alias("features"), (a + b > noise * 2).cast("int").alias("label"))


@pytest.mark.parametrize("labels", [CLASSES > 0, CLASSES], ids=["binomial", "multinomial"])
@pytest.mark.parametrize("l1_share, is_standard, has_intercept, padding", [(0, 1, 1, 0), (0.5, 1, 1, 9), (1, 0, 0, 0)])
def test_logistic_regression(spark, labels, l1_share, is_standard, has_intercept, padding):
    options = {"elasticNetParam": l1_share, "standardization": bool(is_standard), "fitIntercept": bool(has_intercept)}
    model = LogisticRegression(regParam=0.05, **options, **TIGHT).fit(frame(spark, labels, padding=padding))
    scale, centre = deviation(X) if is_standard else 1, X.mean(axis=0) * has_intercept
    expected = linear_model.LogisticRegression(
        C=1 / (0.05 * W.sum()),
        l1_ratio=l1_share,
        fit_intercept=bool(has_intercept),
        solver="saga",
        tol=1e-9,
        max_iter=9999,
    ).fit((X - centre) / scale, labels, W)
    assert_allclose(model.coefficientMatrix.toArray()[:, :3], expected.coef_ / scale, atol=1e-4)
    assert ((model.coefficientMatrix.toArray()[:, :3] == 0) == (expected.coef_ == 0)).all()
    chances = [row.probability for row in model.summary.predictions.collect()]
    assert_allclose(chances, expected.predict_proba((X - centre) / scale), atol=1e-4)
    assert model.summary.accuracy == pytest.approx(expected.score((X - centre) / scale, labels, W))


def test_a_fit_that_starts_from_a_sample_ends_at_the_optimum_in_few_rounds(spark):
    data = large(spark).cache()
    table = data.toArrow()
    features = table["features"].combine_chunks().field("values").flatten().to_numpy().reshape(-1, 3)
    expected = linear_model.LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-10)
    expected.fit(features[:, :2], table["label"].to_numpy())
    model = LogisticRegression().fit(data)
    assert_allclose([*model.coefficients, model.intercept], [*expected.coef_[0], 0, *expected.intercept_], rtol=1e-3)
    assert model.summary.totalIterations <= 5


def test_thresholds_bounds_and_constant_labels(spark):
    data = frame(spark, CLASSES > 0)
    model = LogisticRegression(threshold=0.9, lowerBoundsOnCoefficients=Matrices.dense(1, 3, [0, 0, 0])).fit(data)
    assert model.coefficients[2] == 0 < model.coefficients[0]
    for threshold, rows in (0.9, model.transform(data)), (0.25, model.setThresholds([3, 1]).transform(data)):
        assert all(row.prediction == (row.probability[1] > threshold) for row in rows.collect())
    for label in 0, 1, 2:
        assert LogisticRegression().fit(frame(spark, [label] * len(X))).predict(X[0]) == label


@pytest.mark.parametrize("solver, ddof", [("normal", 0), ("l-bfgs", 1)])
@pytest.mark.parametrize("l1_share, has_intercept, padding", [(0, True, 0), (0.5, True, 9), (1, False, 0)])
def test_linear_regression(spark, solver, ddof, l1_share, has_intercept, padding):
    learner = LinearRegression(
        solver=solver, regParam=0.3, elasticNetParam=l1_share, fitIntercept=has_intercept, **TIGHT
    )
    model = learner.fit(frame(spark, Y, padding=padding))
    scale, (unit,) = deviation(X, ddof), deviation(Y, ddof)
    l1, l2 = 0.3 * l1_share, 0.3 * (1 - l1_share) / unit
    # Coordinate descent can't tell that it has converged unless there is an L1 penalty.
    net = linear_model.ElasticNet(l1 + l2, l1_ratio=l1 / (l1 + l2), tol=1e-10)
    expected = (net if l1 else linear_model.Ridge(l2 * W.sum())).set_params(fit_intercept=has_intercept)
    expected.fit(X / scale, Y, W)
    assert_allclose(model.coefficients.toArray()[:3], expected.coef_ / scale, atol=1e-4)
    assert model.intercept == pytest.approx(expected.intercept_, abs=1e-4)


def test_features_that_are_always_zero_change_nothing(spark):
    narrow, wide = (LogisticRegression(**TIGHT).fit(frame(spark, CLASSES, padding=each)) for each in (0, 2000))
    assert_allclose(
        wide.coefficientMatrix.toArray(), np.pad(narrow.coefficientMatrix.toArray(), [(0, 0), (0, 2000)]), atol=1e-5
    )


def test_blocks_are_cut_by_their_values_wherever_batches_end(spark):
    """The first vector is empty, and says nothing of the size of the rest."""
    full, empty = Vectors.sparse(1000, range(1000), np.ones(1000)), Vectors.sparse(1000, [], [])
    rows = spark.sparkContext.parallelize([(empty,), *[(full,)] * 700], 7).toDF(["features"])
    for data in rows.coalesce(1), rows.coalesce(1).cache():
        assert TrainingSet(data, "features").collect(lambda block: len(block.labels)) == [264, 262, 175]


def test_regression_far_from_zero_has_the_usual_statistics(spark):
    summary = LinearRegression().fit(frame(spark, Y, X[:, :1] + 1e7)).summary
    expected = stats.linregress(X[:, 0] + 1e7, Y)
    assert_allclose(summary.coefficientStandardErrors, [expected.stderr, expected.intercept_stderr], rtol=1e-6)
    assert_allclose([summary.pValues[0], summary.r2], [expected.pvalue, expected.rvalue**2], rtol=1e-5)


def test_rows_of_no_weight_give_no_degrees_of_freedom(spark):
    data, learner = frame(spark, Y), LinearRegression(weightCol="weight")
    zeroed, left = (
        learner.fit(each).summary for each in (data.withColumn("weight", F.floor("weight")), data.where("weight >= 1"))
    )
    assert zeroed.degreesOfFreedom == left.degreesOfFreedom < len(X) - 4


def test_dependent_features_share_their_coefficient(spark):
    model = LinearRegression().fit(frame(spark, 4 * X[:, 0], X[:, [0, 0, 1]]))
    assert_allclose(model.coefficients, [2, 2, 0], atol=1e-9)


@pytest.mark.parametrize("power", [0, 1, 1.5, 2])
def test_generalized_regression(spark, power):
    labels = np.exp(Y / 3)
    learner = GeneralizedLinearRegression(family="tweedie", variancePower=power, linkPower=0, **TIGHT)
    model = learner.fit(frame(spark, labels))
    expected = linear_model.TweedieRegressor(power=power, link="log", alpha=0, tol=1e-10).fit(X, labels, W)
    assert_allclose([*model.coefficients, model.intercept], [*expected.coef_, expected.intercept_], atol=1e-5)
    assert 1 - model.summary.deviance / model.summary.nullDeviance == pytest.approx(expected.score(X, labels, W), 1e-3)


def test_the_binomial_family_is_logistic_regression(spark):
    data = frame(spark, CLASSES > 0)
    general, logistic = GeneralizedLinearRegression(family="binomial").fit(data), LogisticRegression().fit(data)
    assert_allclose(general.coefficients, logistic.coefficients, atol=1e-4)
    assert general.summary.aic == pytest.approx(2 * len(X) * logistic.summary.objectiveHistory[-1] + 8)


def test_support_vectors(spark):
    model = LinearSVC(regParam=0.05, **TIGHT).fit(frame(spark, CLASSES > 0))
    expected = svm.SVC(kernel="linear", C=1 / (0.05 * W.sum()), tol=1e-9).fit(X / deviation(X), CLASSES > 0, W)
    assert_allclose(
        [*model.coefficients, model.intercept], [*expected.coef_[0] / deviation(X), *expected.intercept_], atol=1e-3
    )


@pytest.mark.parametrize("kind", ["Multinomial", "Complement", "Bernoulli", "Gaussian"])
def test_naive_bayes(spark, kind):
    features = (X > 1) * 1.0 if kind == "Bernoulli" else abs(X)
    data = frame(spark, CLASSES, features)
    model = NaiveBayes(modelType=kind, weightCol="weight").fit(data)
    expected = getattr(naive_bayes, f"{kind}NB")()
    expected.set_params(**{"priors" if kind == "Gaussian" else "class_prior": np.exp(model.pi.toArray())})
    chances = [row.probability for row in model.transform(data).collect()]
    assert_allclose(chances, expected.fit(features, CLASSES, W).predict_proba(features), atol=1e-6)
    assert_allclose(np.exp(model.pi.toArray()), np.bincount(CLASSES, W) / W.sum(), atol=1e-2)


def test_one_against_the_rest(spark):
    data = frame(spark, CLASSES)
    rows = OneVsRest(classifier=LogisticRegression()).fit(data).transform(data).collect()
    binary = [linear_model.LogisticRegression(C=np.inf, tol=1e-9).fit(X, label == CLASSES) for label in range(3)]
    expected = np.transpose([model.decision_function(X) for model in binary])
    assert_allclose([row.rawPrediction for row in rows], expected, atol=1e-3)
    assert [row.prediction for row in rows] == expected.argmax(axis=1).tolist()


def test_any_ranks_give_the_same_bits_even_if_one_is_killed(make_session, monkeypatch, tmp_path, capfd):
    def fits(ranks):
        data = large(make_session(ranks))
        return [[*each.fit(data).coefficients] for each in (LogisticRegression(), LinearRegression())]

    def dying(block, function, *arguments):
        if block.partition == 3 and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return function(block, *arguments)

    expected, usual = fits(1), TrainingSet.sum
    monkeypatch.setattr(TrainingSet, "sum", lambda data, *arguments: usual(data, dying, *arguments))
    assert fits(3) == expected
    assert "starting new ranks" in capfd.readouterr().err
