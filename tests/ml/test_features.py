"""The feature stages: what Spark 4.3 gives on a small table, scikit-learn on a larger one, and what is refused."""

import math

import numpy as np
import pytest
from scipy import fft
from sklearn import decomposition, feature_selection, preprocessing
from sklearn.feature_extraction import text as sklearn_text

from firesteel.errors import FiresteelError, IllegalArgumentException
from firesteel.ml import Estimator, Pipeline, PipelineModel
from firesteel.ml import feature as f
from firesteel.ml.linalg import DenseVector, SparseVector, Vectors
from firesteel.sql import functions as F

NAN, INF = math.nan, math.inf
SCHEMA = ["s", "x", "i", "b", "v", "w", "t", "text"]
ROWS = [
    ("a", 1.0, 2, True, Vectors.dense(1, 0, 2.5), Vectors.sparse(3, [1], [2.0]), ["x", "y"], ""),
    ("b", 0.0, 0, False, Vectors.dense(0, 0, 3), Vectors.sparse(3, [0], [-1.0]), ["y"], " "),
    ("a", 2.0, 1, True, Vectors.dense(-1, 0, 4), Vectors.sparse(3, [], []), [], " A  b "),
]


def of(kind, column, **params):
    name = "inputCols" if isinstance(column, list) else "inputCol" if hasattr(kind, "inputCol") else "featuresCol"
    return kind(**{name: column}, outputCol="o", **params)


def fitted(stage, data):
    return stage.fit(data) if isinstance(stage, Estimator) else stage


def outputs(stage, data, training=None):
    return [row.o for row in fitted(stage, training or data).transform(data).collect()]


AS_IN_SPARK = [
    (of(f.StringIndexer, "s"), "0.0 1.0 0.0"),
    (of(f.OneHotEncoder, "i"), "(2,[],[]) (2,[0],[1.0]) (2,[1],[1.0])"),
    (of(f.OneHotEncoder, "i", handleInvalid="keep", dropLast=False), "(4,[2],[1.0]) (4,[0],[1.0]) (4,[1],[1.0])"),
    (of(f.VectorSlicer, "w", indices=[1, 0]), "(2,[0],[2.0]) (2,[1],[-1.0]) (2,[],[])"),
    (of(f.VectorIndexer, "w", maxCategories=2, handleInvalid="keep"), "(3,[1],[1.0]) (3,[0],[1.0]) (3,[],[])"),
    (of(f.VarianceThresholdSelector, "w"), "(2,[1],[2.0]) (2,[0],[-1.0]) (2,[],[])"),
    (of(f.ChiSqSelector, "w", labelCol="x", numTopFeatures=1), "(1,[],[]) (1,[0],[-1.0]) (1,[],[])"),
    (of(f.StandardScaler, "w"), "(3,[1],[1.7320508075688774]) (3,[0],[-1.7320508075688774]) (3,[],[])"),
    (of(f.MinMaxScaler, "w"), "[1.0,1.0,0.5] [0.0,0.0,0.5] [1.0,0.0,0.5]"),
    (of(f.MaxAbsScaler, "w"), "(3,[1],[1.0]) (3,[0],[-1.0]) (3,[],[])"),
    (of(f.RobustScaler, "w"), "(3,[1],[1.0]) (3,[0],[-1.0]) (3,[],[])"),
    (of(f.Normalizer, "w"), "(3,[1],[1.0]) (3,[0],[-1.0]) (3,[],[])"),
    (of(f.Binarizer, "w"), "[0.0,1.0,0.0] (3,[],[]) (3,[],[])"),
    (of(f.Binarizer, "w", threshold=-0.5), "[1.0,1.0,1.0] [0.0,1.0,1.0] [1.0,1.0,1.0]"),
    (of(f.PolynomialExpansion, "w"), "(9,[2,4],[2.0,4.0]) (9,[0,1],[-1.0,1.0]) (9,[],[])"),
    (of(f.ElementwiseProduct, "w", scalingVec=[0, 1, 2]), "(3,[1],[2.0]) (3,[0],[-0.0]) (3,[],[])"),
    (of(f.Bucketizer, "x", splits=[-INF, 1, 2]), "1.0 0.0 1.0"),
    (of(f.QuantileDiscretizer, "x", numBuckets=5), "2.0 1.0 3.0"),
    (of(f.Imputer, "i", missingValue=0), "2 1 1"),
    (of(f.Tokenizer, "text"), "[''] [] ['', 'a', '', 'b']"),
    (of(f.RegexTokenizer, "text"), "[] [] ['a', 'b']"),
    (of(f.StopWordsRemover, "t"), "['x', 'y'] ['y'] []"),
    (of(f.NGram, "t"), "['x y'] [] []"),
    (of(f.HashingTF, "t"), "(262144,[130154,220451],[1.0,1.0]) (262144,[220451],[1.0]) (262144,[],[])"),
    (of(f.CountVectorizer, "t"), "(2,[0,1],[1.0,1.0]) (2,[0],[1.0]) (2,[],[])"),
    (of(f.IDF, "w"), "(3,[1],[1.3862943611198906]) (3,[0],[-1.3862943611198906]) (3,[],[])"),
    (
        of(f.FeatureHasher, ["s", "x", "b", "i"], categoricalCols=["x"]),
        "(262144,[19036,43733,88482,191158],[2.0,1.0,1.0,1.0]) (262144,[19036,76761,188590,248882],[0.0,1.0,1.0,1.0]) "
        "(262144,[19036,43733,88482,245879],[1.0,1.0,1.0,1.0])",
    ),
]
OTHERS = [
    of(f.VectorAssembler, ["x", "v"]),
    of(f.Interaction, ["x", "v"]),
    of(f.IndexToString, "i", labels=["p", "q", "r"]),
    of(f.PCA, "v", k=2),
    of(f.DCT, "v"),
    of(f.UnivariateFeatureSelector, "v", labelCol="x", featureType="continuous", labelType="continuous"),
    f.VectorSizeHint(inputCol="v", size=3),
    f.SQLTransformer(statement="select x + 1 as o from __THIS__"),
]
STAGES = [stage for stage, _ in AS_IN_SPARK] + OTHERS


def test_outputs_are_sparks(any_spark):
    data = any_spark.createDataFrame(ROWS, SCHEMA)
    for stage, expected in AS_IN_SPARK:
        assert " ".join(map(str, outputs(stage, data))) == expected, stage


def test_every_stage_saves_and_loads_and_takes_no_rows(spark, tmp_path):
    data = f.VectorSizeHint(inputCol="v", size=3).transform(spark.createDataFrame(ROWS, SCHEMA))
    assert {type(stage).__name__ for stage in STAGES} == {name for name in f.__all__ if not name.endswith("Model")}
    for at, stage in enumerate(STAGES):
        stage.save(tmp_path / f"stage{at}")
        (model := fitted(type(stage).load(tmp_path / f"stage{at}"), data)).save(tmp_path / f"model{at}")
        loaded = type(model).load(tmp_path / f"model{at}")
        assert loaded.transform(data).collect() == fitted(stage, data).transform(data).collect()
        assert repr(loaded) == repr(model)
        assert loaded.transform(data.where("x > 5")).collect() == []


def test_metadata_goes_through_a_pipeline(spark, tmp_path):
    stages = [
        f.StringIndexer(inputCol="s", outputCol="si", handleInvalid="keep"),
        f.OneHotEncoder(inputCol="si", outputCol="oh"),
        f.VectorAssembler(inputCols=["si", "oh", "x", "b", "v"], outputCol="va"),
        f.VectorSlicer(inputCol="va", outputCol="sliced", indices=[4, 0], names=["oh_a"]),
        f.VectorIndexer(inputCol="va", outputCol="indexed", maxCategories=2),
        f.Interaction(inputCols=["si", "x", "oh"], outputCol="crossed"),
        f.IndexToString(inputCol="si", outputCol="back"),
    ]
    data = spark.createDataFrame(ROWS, SCHEMA)
    Pipeline(stages=stages).fit(data).save(tmp_path / "model")
    result = PipelineModel.load(tmp_path / "model").transform(data)
    assert result.schema["sliced"].metadata["ml_attr"]["attrs"] == {
        "numeric": [{"name": "b", "idx": 0}],
        "nominal": [{"vals": ["a", "b", "__unknown"], "name": "si", "idx": 1}],
        "binary": [{"name": "oh_a", "idx": 2}],
    }
    nominal = result.schema["indexed"].metadata["ml_attr"]["attrs"]["nominal"]
    assert nominal == [{"ord": False, "vals": ["0.0"], "name": "v_1", "idx": 6}]
    assert [" ".join(map(str, row)) for row in result.select("indexed", "sliced", "crossed", "back").collect()] == [
        "[0.0,1.0,0.0,1.0,1.0,1.0,0.0,2.5] [1.0,0.0,1.0] (6,[0],[1.0]) a",
        "(8,[0,2,7],[1.0,1.0,3.0]) (3,[1],[1.0]) (6,[],[]) b",
        "[0.0,1.0,0.0,2.0,1.0,-1.0,0.0,4.0] [1.0,0.0,1.0] (6,[0],[2.0]) a",
    ]


def as_vectors(matrix, form):
    sparse = [SparseVector(len(row), np.flatnonzero(row), row[row != 0]) for row in matrix]
    every = {"dense": 1, "mixed": 3, "sparse": None}[form]
    return [DenseVector(row) if every and at % every == 0 else sparse[at] for at, row in enumerate(matrix)]


@pytest.mark.parametrize("form", ["dense", "sparse", "mixed"])
def test_against_scikit_learn(spark, form):
    random = np.random.default_rng(0)
    x = random.normal(1, 2, (401, 6)) * (random.random((401, 6)) < [1, 0.9, 0.2, 0.1, 0.1, 0.1])
    y, vectors = (x[:, 1] + x[:, 4] > 1) * 1.0, as_vectors(x, form)
    data = spark.sparkContext.parallelize(list(zip(vectors, y.tolist(), strict=True)), 3).toDF(["v", "label"])
    best = {"featureType": "continuous", "selectionThreshold": 3}
    cases = [
        (of(f.StandardScaler, "v", withMean=True), (x - x.mean(axis=0)) / x.std(axis=0, ddof=1)),
        (of(f.MinMaxScaler, "v", min=-1, max=3), preprocessing.minmax_scale(x, (-1, 3))),
        (of(f.MaxAbsScaler, "v"), preprocessing.maxabs_scale(x)),
        (
            of(f.RobustScaler, "v", withCentering=True, lower=0.01, upper=0.99),
            preprocessing.robust_scale(x, quantile_range=(1, 99)),
        ),
        (of(f.Normalizer, "v", p=1), preprocessing.normalize(x, "l1")),
        (of(f.Normalizer, "v", p=INF), preprocessing.normalize(x, "max")),
        (of(f.Binarizer, "v", threshold=0.5), x > 0.5),
        (of(f.DCT, "v", inverse=True), fft.idct(x, norm="ortho")),
        (of(f.VectorSlicer, "v", indices=[4, 0]), x[:, [4, 0]]),
        (of(f.VectorAssembler, ["v", "label"]), np.column_stack([x, y])),
        (of(f.Interaction, ["v", "v"]), np.einsum("ni,nj->nij", x, x).reshape(len(x), -1)),
        (
            of(f.UnivariateFeatureSelector, "v", labelType="categorical", **best),
            feature_selection.SelectKBest(k=3).fit_transform(x, y),
        ),
        (
            of(f.UnivariateFeatureSelector, "v", labelType="continuous", **best),
            feature_selection.SelectKBest(feature_selection.f_regression, k=3).fit_transform(x, y),
        ),
    ]
    for stage, expected in cases:
        np.testing.assert_allclose([each.toArray() for each in outputs(stage, data)], expected, atol=1e-12)

    cubic = preprocessing.PolynomialFeatures(3, include_bias=False).fit(x)
    expanded = outputs(of(f.PolynomialExpansion, "v", degree=3), data)
    np.testing.assert_allclose(
        [each.toArray() for each in expanded], cubic.transform(x)[:, np.lexsort(cubic.powers_.T)]
    )
    assert list(map(type, expanded)) == list(map(type, vectors))
    ours, theirs = of(f.PCA, "v", k=2).fit(data), decomposition.PCA(2).fit(x)
    np.testing.assert_allclose(abs(ours.pc.toArray().T), abs(theirs.components_), atol=1e-9)
    np.testing.assert_allclose(ours.explainedVariance.toArray(), theirs.explained_variance_ratio_)


def test_counts_of_terms(any_spark):
    random = np.random.default_rng(1)
    documents = [[f"w{n}" for n in random.zipf(1.5, random.integers(0, 12))] for _ in range(300)]
    data = any_spark.createDataFrame([(each,) for each in documents], "t array<string>")
    model = of(f.CountVectorizer, "t", minDF=3, maxDF=0.5).fit(data)
    theirs = sklearn_text.CountVectorizer(analyzer=list, min_df=3, max_df=0.5).fit(documents)
    assert sorted(model.vocabulary) == sorted(theirs.vocabulary_)
    counts = theirs.transform(documents).toarray()[:, [theirs.vocabulary_[term] for term in model.vocabulary]]
    assert (np.diff(counts.sum(axis=0)) <= 0).all()
    np.testing.assert_array_equal([each.toArray() for each in outputs(model, data)], counts)
    np.testing.assert_array_equal(
        [each.toArray() for each in outputs(model.setMinTF(2).setBinary(True), data)], counts > 1
    )


@pytest.mark.parametrize(("term", "index"), [("a", 467), (1.5, 749), (True, 43)])
def test_index_of_a_term(term, index):
    assert f.HashingTF(numFeatures=1000).indexOf(term) == index


@pytest.mark.parametrize(
    ("stage", "value", "expected"),
    [
        (of(f.RegexTokenizer, "c", pattern=r"\W", minTokenLength=0), ",a,,B,,", ["", "a", "", "b"]),
        (of(f.RegexTokenizer, "c", pattern=r"\w+|!", gaps=False, toLowercase=False), "Hi, you!", ["Hi", "you", "!"]),
        (of(f.RegexTokenizer, "c", minTokenLength=2), "é ab\t😀 c", ["ab", "😀"]),
        (of(f.StopWordsRemover, "c"), ["The", None, "Fox", "isn't"], [None, "Fox"]),
        (of(f.StopWordsRemover, "c", stopWords=["É"], caseSensitive=True), ["é", "É"], ["é"]),
        (of(f.NGram, "c", n=3), ["a", "", "c", "d"], ["a  c", " c d"]),
    ],
)
def test_words(spark, stage, value, expected):
    data = spark.createDataFrame([(value,)] * 2, "c string" if isinstance(value, str) else "c array<string>")
    assert outputs(stage, data) == [expected] * 2


def test_several_columns(spark):
    data = spark.createDataFrame(
        [("b", 1, 5.0), ("a", 1, None), ("b", 2, NAN), ("c", None, 1.0)], "s string, i int, x double"
    )
    both = {"inputCols": ["i", "x"], "outputCols": ["p", "q"]}
    indexer = f.StringIndexer(inputCols=["s", "i"], outputCols=["p", "q"], stringOrderType="frequencyAsc")
    assert indexer.fit(data).labelsArray == [("a", "c", "b"), ("2", "1")]
    filled = f.Imputer(inputCols=["i", "x"], outputCols=["i", "x"]).fit(data).transform(data)
    for stage, expected in [
        (f.Binarizer(thresholds=[1, 3], **both), [(0, 1), (0, 0), (1, 0), (0, 0)]),
        (f.QuantileDiscretizer(numBucketsArray=[2, 4], **both), [(1, 2), (1, 2), (1, 2), (1, 1)]),
    ]:
        assert fitted(stage, filled).transform(filled).select("p", "q").collect() == expected
    assert filled.select("i", "x").collect() == [(1, 5), (1, 3), (2, 3), (1, 1)]
    assert f.Imputer(strategy="mode", **both).fit(data).surrogateDF.collect() == [(1, 1)]


@pytest.mark.parametrize(
    ("stage", "bad", "message", "kept"),
    [
        (of(f.StringIndexer, "s"), "z", "s has the unseen label 'z'", "2.0"),
        (of(f.StringIndexer, "s"), None, "s has a null", "2.0"),
        (of(f.Bucketizer, "x", splits=[0, 1, 2]), NAN, "x has a NaN", "2.0"),
        (of(f.VectorAssembler, ["i", "x"]), NAN, "x has a NaN", "[2.0,nan]"),
        (of(f.VectorAssembler, ["i", "x"]), None, "x has a null", "[2.0,nan]"),
        (of(f.VectorAssembler, ["i", "w"]), None, "w has a null", "[2.0,nan,nan,nan]"),
        (of(f.VectorIndexer, "v"), Vectors.dense(1, 7, 4), "Feature 1 of the column v .* 7.0", "[2.0,1.0,2.0]"),
    ],
)
def test_handle_invalid(spark, stage, bad, message, kept):
    at = SCHEMA.index(stage.getInputCols()[-1] if isinstance(stage, f.VectorAssembler) else stage.getInputCol())
    model = fitted(stage, good := spark.createDataFrame(ROWS, SCHEMA))
    data = spark.createDataFrame([*ROWS, (*ROWS[0][:at], bad, *ROWS[0][at + 1 :])], SCHEMA)
    with pytest.raises(IllegalArgumentException, match=message):
        outputs(model, data)
    assert outputs(model.copy({model.handleInvalid: "skip"}), data) == outputs(model, good)
    assert str(outputs(model.copy({model.handleInvalid: "keep"}), data)[-1]).lower() == kept


def test_vectors_of_several_sizes(spark):
    data = spark.createDataFrame([(Vectors.dense(2),), (Vectors.dense(1, 3),), (None,)], ["v"])
    expanded = outputs(of(f.PolynomialExpansion, "v"), data.where(F.col("v").isNotNull()))
    assert list(map(str, expanded)) == ["[2.0,4.0]", "[1.0,1.0,3.0,3.0,9.0]"]
    assert f.VectorSizeHint(inputCol="v", size=2, handleInvalid="skip").transform(data).collect() == [
        (DenseVector([1, 3]),)
    ]
    with pytest.raises(IllegalArgumentException, match="v has a vector of size 1"):
        f.VectorSizeHint(inputCol="v", size=2).transform(data.limit(2)).collect()


@pytest.mark.parametrize(
    ("stage", "message"),
    [
        (of(f.StandardScaler, "x"), "x must hold vectors, not double"),
        (of(f.StandardScaler, "nan"), "nan has the value nan"),
        (of(f.Normalizer, "nan"), "nan has the value nan"),
        (of(f.VectorAssembler, ["s"]), "s must hold numbers, booleans or vectors, not string"),
        (of(f.Tokenizer, "nothing"), "nothing has a null"),
        (of(f.NGram, "s"), "s must hold arrays of strings"),
        (of(f.OneHotEncoder, "half"), "half has the value 0.5"),
        (of(f.Bucketizer, "x", splits=[0, 0.5, 1]), "x has the value 2.0"),
        (of(f.Bucketizer, "x"), "needs the parameter splits"),
        (of(f.Binarizer, "x", thresholds=[1]), "thresholds must not be set"),
        (of(f.IndexToString, "x", labels=["a"]), "x has the value 1.0"),
        (of(f.PCA, "v", k=4), "have size 3"),
        (of(f.VectorSlicer, "v", indices=[3]), "no feature 3"),
        (of(f.ElementwiseProduct, "v", scalingVec=[1, 2]), "size 3, where size 2"),
        (f.Tokenizer(inputCol="s", outputCol="x"), "x already exists"),
    ],
)
def test_refusals(spark, stage, message):
    data = spark.createDataFrame([(*row, Vectors.dense(NAN), 0.5) for row in ROWS], [*SCHEMA, "nan", "half"])
    with pytest.raises(FiresteelError, match=message):
        outputs(stage, data.withColumn("nothing", F.lit(None).cast("string")))


def test_a_query_leaves_no_view_and_keeps_the_cache(spark):
    data = spark.range(3).cache()
    assert outputs(f.SQLTransformer(statement="select id * 2 as o from __THIS__"), data) == [0, 2, 4]
    assert data.storageLevel.useMemory
    assert spark.catalog.listTables() == []


def test_nan_is_no_label(spark):
    data = spark.createDataFrame([(1.0,), (NAN,), (NAN,), (None,)], "x double")
    model = f.StringIndexer(inputCol="x", outputCol="index", handleInvalid="keep").fit(data)
    assert model.labels == ["1.0"] and [row[1] for row in model.transform(data).collect()] == [0, 1, 1, 1]
