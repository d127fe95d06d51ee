"""ml.stat, and mllib's statistics and transformers, against NumPy and SciPy."""

import numpy as np
import pytest
from scipy import stats

from firesteel.errors import IllegalArgumentException
from firesteel.ml import feature as ml_feature
from firesteel.ml.linalg import Vectors
from firesteel.ml.stat import ChiSquareTest, Correlation, Summarizer
from firesteel.mllib import feature, linalg
from firesteel.mllib.regression import LabeledPoint
from firesteel.mllib.stat import Statistics

RANDOM = np.random.default_rng(0)
X = RANDOM.integers(-1, 3, (200, 4)) * 1.0
LABELS, WEIGHTS = (X[:, 0] + RANDOM.integers(0, 2, 200)) % 3, RANDOM.integers(0, 4, 200) * 1.0


def frame(spark):
    vectors = [
        Vectors.dense(x) if at % 2 else Vectors.sparse(4, np.flatnonzero(x), x[x != 0]) for at, x in enumerate(X)
    ]
    rows = list(zip(vectors, LABELS.tolist(), WEIGHTS.tolist(), strict=True))
    return spark.sparkContext.parallelize(rows, 5).toDF(["v", "label", "weight"])


def test_correlations(any_spark):
    for method, expected in {"pearson": np.corrcoef(X.T), "spearman": stats.spearmanr(X).statistic}.items():
        result = Correlation.corr(frame(any_spark), "v", method).first()[f"{method}(v)"]
        np.testing.assert_allclose(result.toArray(), expected, atol=1e-12)


def test_a_constant_has_no_correlation_and_a_large_mean_does_no_harm(spark):
    data = spark.createDataFrame([(Vectors.dense(0.1, 1e9 + x, y),) for x, y in X[:, :2]], ["v"])
    matrix = Correlation.corr(data, "v").first()[0].toArray()
    assert np.isnan(matrix[0, 1:]).all()
    assert matrix[1, 2] == pytest.approx(np.corrcoef(X.T)[0, 1])


def test_chi_squared(any_spark):
    tables = [stats.contingency.crosstab(column, LABELS).count for column in X.T]
    expected = [
        (at, test.pvalue, test.dof, test.statistic) for at, test in enumerate(map(stats.chi2_contingency, tables))
    ]
    np.testing.assert_allclose(ChiSquareTest.test(frame(any_spark), "v", "label", flatten=True).collect(), expected)


def test_summaries_by_group(any_spark):
    data = frame(any_spark)
    metrics = Summarizer.metrics("mean", "variance", "sum", "min", "max", "numNonZeros", "normL1", "normL2", "count")
    groups = data.groupBy("label").agg(metrics.summary(data.v, data.weight), Summarizer.std(data.v))
    assert groups.columns == ["label", "aggregate_metrics(v, weight)", "std(v)"]
    rows = groups.collect()
    assert len(rows) == 3
    for label, (*vectors, count), std in rows:
        x, w = X[chosen := (label == LABELS) & (WEIGHTS > 0)], WEIGHTS[chosen]
        spread = np.cov(x.T, aweights=w).diagonal()
        expected = w @ x / w.sum(), spread, w @ x, x.min(0), x.max(0), (x != 0).sum(0), w @ abs(x), (w @ x**2) ** 0.5
        np.testing.assert_allclose([each.toArray() for each in vectors], expected, atol=1e-12)
        np.testing.assert_allclose(std.toArray(), X[label == LABELS].std(axis=0, ddof=1))
        assert count == len(x)


def test_nothing_to_summarise(spark):
    with pytest.raises(IllegalArgumentException, match="v has no vectors"):
        frame(spark).where("label > 9").select(Summarizer.mean("v")).collect()


def test_mllib_statistics(spark):
    rows = spark.sparkContext.parallelize(list(X), 3)
    summary = Statistics.colStats(rows)
    np.testing.assert_allclose([summary.mean(), summary.variance()], [X.mean(0), X.var(0, ddof=1)])
    columns = rows.map(lambda x: x[0]), rows.map(lambda x: x[1])
    assert Statistics.corr(*columns, "spearman") == pytest.approx(stats.spearmanr(X[:, 0], X[:, 1]).statistic)
    assert Statistics.chiSqTest(rows.map(lambda x: LabeledPoint(x[0], x)))[0].degreesOfFreedom == 9
    assert Statistics.chiSqTest(linalg.Matrices.dense(2, 2, [400, 6, 5, 90])).statistic == pytest.approx(432.2576682)
    assert str(Statistics.chiSqTest([4, 13, 7])).endswith(
        "Low presumption against null hypothesis: observed follows the same distribution as expected.."
    )


def test_mllib_transformers(any_spark):
    sc, hashing = any_spark.sparkContext, feature.HashingTF(100)
    documents = [["a", "b", "a"], ["b"], []]
    counts = hashing.transform(sc.parallelize(documents, 2))
    assert counts.collect() == list(map(hashing.transform, documents))
    assert hashing.transform(["a", 103, "a"]) == Vectors.sparse(
        100, {ml_feature.HashingTF(numFeatures=100).indexOf("a"): 2, 3: 1}
    )
    weighted = feature.IDF().fit(counts).transform(counts).first()
    assert isinstance(weighted, linalg.SparseVector)
    assert weighted[hashing.indexOf("a")] == pytest.approx(2 * np.log(2))
    scaled = feature.StandardScaler(withMean=True).fit(rows := sc.parallelize(list(X), 3)).transform(rows)
    np.testing.assert_allclose([each.toArray() for each in scaled.collect()], stats.zscore(X, ddof=1), atol=1e-12)
    assert feature.Normalizer(1).transform([1, -3]) == Vectors.dense(0.25, -0.75)
