"""Time each stage of ml, and the main fronts of mllib, on cached data, and print the results as JSON.

ml_stages.py SCALE MOST_RUNS [NAME ...]
"""

import json
import sys
import time
from functools import cached_property, partial
from importlib import import_module

ROWS = 200_000
# Text has many values a row, and PySpark pickles each record of an RDD.
DOCUMENTS, RECORDS = ROWS // 4, ROWS // 4
WIDTH, TERMS, WORDS = 16, 1 << 12, 40
ENOUGH_SECONDS = 0.5
NUMBERS, CODES = [f"x{at}" for at in range(WIDTH)], [f"code{at}" for at in range(4)]


def api(name):
    """Imported late, so that the tables can be read without an engine."""
    module, _, attribute = name.rpartition(".")
    return getattr(import_module(f"pyspark.{module}"), attribute)


def uniform(*salts):
    return f"(pmod(xxhash64(id, {', '.join(map(str, salts))}), 1000003) / 1000003d)"


def cached(data):
    data.cache().count()
    return data


class Inputs:
    """The same on both engines, as all chance comes from hashes. Each is made when it is first read."""

    def __init__(self, spark, scale):
        self._spark, self._scale = spark, scale

    def _range(self, rows):
        return self._spark.range(
            0, max(round(rows * self._scale), 2000), 1, self._spark.sparkContext.defaultParallelism
        )

    def _records(self, frame):
        return frame.where(f"id < {max(round(RECORDS * self._scale), 2000)}").repartition(frame.rdd.getNumPartitions())

    @cached_property
    def table(self):
        """Numbers and categories, also as dense vectors, with labels of each kind."""
        rows = self._range(ROWS).selectExpr(
            "id",
            *[f"{uniform(at)} + {uniform(at, 1)} - 1 AS {name}" for at, name in enumerate(NUMBERS)],
            *[f"double(floor({uniform(at, 2)} * {3 + 4 * at})) AS {name}" for at, name in enumerate(CODES)],
            f"concat('town ', floor(pow(1000, {uniform(20)}))) AS town",
            f"if({uniform(21)} < 0.1, NULL, {uniform(22)}) AS gappy",
        )
        rows = rows.selectExpr("*", f"3 * x0 - 2 * x1 + x2 * x3 + code0 / 4 + {uniform(23)} AS amount").selectExpr(
            "*",
            "double(amount > 0.75) AS label",
            "double(floor(least(greatest(amount + 1, 0), 3))) AS class",
            "double(floor(exp(amount / 3))) AS visits",
            "3 * x0 - 2 * x1 + 0.75 AS score",
            "double(floor(least(greatest(3 * x0 + 1.75, 0), 3))) AS guess",
        )
        for name, inputs in {"features": NUMBERS, "few": NUMBERS[:4], "codes": CODES}.items():
            rows = api("ml.feature.VectorAssembler")(inputCols=inputs, outputCol=name).transform(rows)
        return cached(rows)

    @cached_property
    def text(self):
        """Documents with Zipf's frequencies, as text, words and sparse counts. The label shifts the rarer words."""
        word = f"concat('Word', floor(pow(20000, {uniform('at')}) * (1 + id % 2 / 50)))"
        words = f"transform(sequence(1, {WORDS}), at -> if(at % 4 = 0, elt(at % 3 + 1, 'the', 'of', 'And'), {word}))"
        rows = self._range(DOCUMENTS).selectExpr("id", "double(id % 2) AS label", f"{words} AS words")
        rows = rows.selectExpr("*", "concat_ws(' ', words) AS text")
        return cached(
            api("ml.feature.HashingTF")(inputCol="words", outputCol="features", numFeatures=TERMS).transform(rows)
        )

    @cached_property
    def ratings(self):
        rows = self._range(ROWS).selectExpr("id", "int(id / 40) AS user", f"int(1000 * pow({uniform(0)}, 2)) AS item")
        return cached(rows.selectExpr("*", f"1 + user % 3 * (item % 3) / 2 + {uniform(1)} AS rating"))

    @cached_property
    def lists(self):
        items = "array_distinct(transform(sequence(1, 10), at -> double(floor(50 * {}))))".format
        columns = f"{items(uniform('at', 0))} AS prediction", f"{items(uniform('at', 1))} AS label"
        return cached(self._range(ROWS).selectExpr(*columns))

    def _points(self, frame, *columns):
        point, vector = api("mllib.regression.LabeledPoint"), api("mllib.linalg.Vectors").fromML
        return cached(self._records(frame).select(*columns).rdd.map(lambda row: point(row[0], vector(row[1]))))

    excerpt = cached_property(lambda self: cached(self.text.where("id % 5 = 0")))
    points = cached_property(lambda self: self._points(self.table, "label", "features"))
    sparse_points = cached_property(lambda self: self._points(self.text, "label", "features"))
    coded_points = cached_property(lambda self: self._points(self.table, "label", "codes"))
    vectors = cached_property(lambda self: cached(self.points.map(lambda point: point.features)))
    counts = cached_property(lambda self: cached(self.sparse_points.map(lambda point: point.features)))
    documents = cached_property(lambda self: cached(self.text.rdd.map(lambda row: row.words)))
    scores = cached_property(lambda self: cached(self._records(self.table).select("score", "label").rdd.map(tuple)))
    guesses = cached_property(lambda self: cached(self._records(self.table).select("guess", "class").rdd.map(tuple)))
    triples = cached_property(lambda self: cached(self._records(self.ratings).drop("id").rdd.map(tuple)))


def total(frame, name):
    """One number that needs every value of a column."""
    kind = frame.schema[name].dataType.simpleString()
    if kind == "vector":
        return frame.select(api("ml.stat.Summarizer").normL1(frame[name])).first()[0].toArray().sum()
    value = {"array<string>": "length(array_join({}, ''))", "string": "length({})"}.get(kind, "abs({})")
    return frame.selectExpr(f"sum({value.format(name)})").first()[0]


def applied(stage, data):
    return (stage.fit(data) if hasattr(stage, "fit") else stage).transform(data)


def feature(kind, data, **params):
    return total(applied(api(f"ml.feature.{kind}")(outputCol="result", **params), data), "result")


def learner(kind, data, **params):
    """The mean square of its errors."""
    stage = api(f"ml.{kind}")(**params)
    label = stage.getOrDefault("ratingCol" if stage.hasParam("ratingCol") else "labelCol")
    return applied(stage, data).selectExpr(f"avg(pow(prediction - {label}, 2))").first()[0]


def evaluator(kind, data, **params):
    return api(f"ml.evaluation.{kind}")(**params).evaluate(data)


def clustering(data, **params):
    model = api("ml.clustering.KMeans")(k=8, maxIter=10, tol=0, seed=1, **params).fit(data)
    return model.summary.trainingCost / sum(model.summary.clusterSizes)


def recommending(data):
    model = api("ml.recommendation.ALS")(maxIter=3, seed=1).fit(data)
    return model.recommendForAllUsers(10).selectExpr("avg(recommendations[0].rating)").first()[0]


def tuning(kind, data):
    regression = api("ml.regression.LinearRegression")(labelCol="amount")
    grid = api("ml.tuning.ParamGridBuilder")().addGrid(regression.regParam, [0.0, 1.0]).build()
    judge = api("ml.evaluation.RegressionEvaluator")(labelCol="amount")
    tuner = api(f"ml.tuning.{kind}")(estimator=regression, estimatorParamMaps=grid, evaluator=judge, seed=1)
    return judge.evaluate(applied(tuner, data))


def selecting(data):
    selector = api("ml.feature.UnivariateFeatureSelector")(outputCol="result").setSelectionThreshold(2)
    return total(applied(selector.setFeatureType("continuous").setLabelType("categorical"), data), "result")


def one_hot_regression(data):
    stages = [
        api("ml.feature.StringIndexer")(inputCol="town", outputCol="index"),
        api("ml.feature.OneHotEncoder")(inputCol="index", outputCol="towns"),
        api("ml.feature.VectorAssembler")(inputCols=["few", "towns"], outputCol="all"),
    ]
    encoded = applied(api("ml.Pipeline")(stages=stages), data)
    return learner("regression.LinearRegression", encoded, featuresCol="all", labelCol="amount", regParam=0.01)


def vector_udf(data):
    return total(data.select(api("sql.functions.udf")(lambda v: float(v[1]), "double")("features").alias("y")), "y")


def pipeline(data):
    stages = [
        api("ml.feature.Tokenizer")(inputCol="text", outputCol="tokens"),
        api("ml.feature.HashingTF")(inputCol="tokens", outputCol="counts"),
        api("ml.feature.IDF")(inputCol="counts", outputCol="weights"),
        api("ml.classification.NaiveBayes")(featuresCol="weights"),
    ]
    return total(applied(api("ml.Pipeline")(stages=stages), data), "prediction")


def correlation(data, column, method):
    return abs(api("ml.stat.Correlation").corr(data, column, method).first()[0].toArray()).sum()


def errors(model, points):
    """The usual way to score one of mllib's models."""
    pairs = points.map(lambda point: point.label).zip(model.predict(points.map(lambda point: point.features)))
    return pairs.map(lambda pair: (pair[0] - pair[1]) ** 2).mean()


def errors_by_row(model, points):
    """The other usual way, which PySpark allows for all but trees."""
    return points.map(lambda point: (point.label - model.predict(point.features)) ** 2).mean()


def trainer(kind, points, *args, score=errors, **params):
    owner, _, method = kind.rpartition(".")
    return score(getattr(api(f"mllib.{owner}"), method)(points, *args, **params), points)


def norms(vectors):
    return vectors.map(lambda vector: float(vector.norm(1))).sum()


def factorising(triples):
    model = api("mllib.recommendation.ALS").train(triples, 10, 3, 0.1, seed=1)
    return model.predictAll(triples.map(lambda triple: triple[:2])).map(lambda rating: rating.rating).mean()


def features(source, **entries):
    return {kind: (source, partial(feature, kind, **params)) for kind, params in entries.items()}


DENSE, WORDS_IN = {"inputCol": "features"}, {"inputCol": "words"}
AMOUNT, TREES = {"labelCol": "amount"}, {"seed": 1, "maxDepth": 5}

# By name: the input, and a function of it that gives a number.
EXACT = {
    **features(
        "table",
        Binarizer={"inputCol": "x0"},
        Bucketizer={"inputCol": "x0", "splits": [step / 10 for step in range(-10, 11)]},
        ChiSqSelector={"featuresCol": "codes", "numTopFeatures": 1},
        DCT=DENSE,
        ElementwiseProduct={**DENSE, "scalingVec": list(map(float, range(WIDTH)))},
        FeatureHasher={"inputCols": ["town", "x0", "x1", "code0"], "categoricalCols": ["code0"]},
        Imputer={"inputCol": "gappy"},
        IndexToString={"inputCol": "code0", "labels": ["low", "middle", "high"]},
        Interaction={"inputCols": ["few", "codes"]},
        MaxAbsScaler=DENSE,
        MinMaxScaler=DENSE,
        Normalizer=DENSE,
        OneHotEncoder={"inputCol": "code3"},
        PCA={**DENSE, "k": 4},
        PolynomialExpansion={"inputCol": "few", "degree": 3},
        StandardScaler={**DENSE, "withMean": True},
        StringIndexer={"inputCol": "town"},
        VarianceThresholdSelector={"featuresCol": "codes", "varianceThreshold": 1.0},
        VectorAssembler={"inputCols": [*NUMBERS, "codes"]},
        VectorIndexer={"inputCol": "codes", "maxCategories": 12},
        VectorSlicer={**DENSE, "indices": [1, 3, 5]},
    ),
    **features(
        "text",
        CountVectorizer=WORDS_IN,
        HashingTF=WORDS_IN,
        IDF=DENSE,
        NGram=WORDS_IN,
        RegexTokenizer={"inputCol": "text", "pattern": r"\W+"},
        StopWordsRemover=WORDS_IN,
        Tokenizer={"inputCol": "text"},
    ),
    "StandardScaler.sparse": ("text", partial(feature, "StandardScaler", **DENSE)),
    "Normalizer.sparse": ("text", partial(feature, "Normalizer", **DENSE)),
    "VectorAssembler.sparse": ("text", partial(feature, "VectorAssembler", inputCols=["id", "features"])),
    "UnivariateFeatureSelector": ("table", selecting),
    "VectorSizeHint": (
        "table",
        lambda d: total(applied(api("ml.feature.VectorSizeHint")(**DENSE, size=WIDTH), d), "features"),
    ),
    "SQLTransformer": (
        "table",
        lambda d: total(
            applied(api("ml.feature.SQLTransformer")(statement="SELECT x0 * x1 AS y FROM __THIS__"), d), "y"
        ),
    ),
    "vector_to_array": (
        "table",
        lambda d: total(d.select(api("ml.functions.vector_to_array")("features")[3].alias("y")), "y"),
    ),
    "Summarizer": (
        "table",
        lambda d: total(d.groupBy("town").agg(api("ml.stat.Summarizer").mean(d.features).alias("y")), "y"),
    ),
    "Correlation": ("table", partial(correlation, column="features", method="pearson")),
    "Correlation.spearman": ("table", partial(correlation, column="few", method="spearman")),
    "ChiSquareTest": ("table", lambda d: api("ml.stat.ChiSquareTest").test(d, "codes", "class").first()[2][0]),
    "LinearRegression": ("table", partial(learner, "regression.LinearRegression", **AMOUNT)),
    "GeneralizedLinearRegression": (
        "table",
        partial(learner, "regression.GeneralizedLinearRegression", labelCol="visits", family="poisson"),
    ),
    "NaiveBayes": ("text", partial(learner, "classification.NaiveBayes")),
    "NaiveBayes.gaussian": ("table", partial(learner, "classification.NaiveBayes", modelType="gaussian")),
    "LinearRegression.sparse": ("table", one_hot_regression),
    "udf": ("table", vector_udf),
    "Pipeline": ("text", pipeline),
    "CrossValidator": ("table", partial(tuning, "CrossValidator")),
    "TrainValidationSplit": ("table", partial(tuning, "TrainValidationSplit")),
    **{
        kind: (source, partial(evaluator, kind, **params))
        for kind, source, params in [
            ("BinaryClassificationEvaluator", "table", {"rawPredictionCol": "score", "numBins": 0}),
            ("MulticlassClassificationEvaluator", "table", {"predictionCol": "guess", "labelCol": "class"}),
            ("RegressionEvaluator", "table", {"predictionCol": "score", **AMOUNT}),
            ("ClusteringEvaluator", "table", {"predictionCol": "class"}),
            ("MultilabelClassificationEvaluator", "lists", {}),
            ("RankingEvaluator", "lists", {}),
        ]
    },
    "mllib.colStats": ("vectors", lambda d: api("mllib.stat.Statistics").colStats(d).variance().sum()),
    "mllib.corr": ("vectors", lambda d: abs(api("mllib.stat.Statistics").corr(d)).sum()),
    "mllib.chiSqTest": ("coded_points", lambda d: api("mllib.stat.Statistics").chiSqTest(d)[0].statistic),
    "mllib.HashingTF": ("documents", lambda d: norms(api("mllib.feature.HashingTF")().transform(d))),
    "mllib.IDF": ("counts", lambda d: norms(applied(api("mllib.feature.IDF")(), d))),
    "mllib.StandardScaler": ("vectors", lambda d: norms(applied(api("mllib.feature.StandardScaler")(), d))),
    "mllib.NaiveBayes": ("sparse_points", partial(trainer, "classification.NaiveBayes.train", score=errors_by_row)),
    "mllib.SVMWithSGD": ("points", partial(trainer, "classification.SVMWithSGD.train", iterations=20)),
    "mllib.LinearRegressionWithSGD": (
        "points",
        partial(trainer, "regression.LinearRegressionWithSGD.train", iterations=20, score=errors_by_row),
    ),
    "mllib.MulticlassMetrics": ("guesses", lambda d: api("mllib.evaluation.MulticlassMetrics")(d).accuracy),
    "mllib.RegressionMetrics": ("scores", lambda d: api("mllib.evaluation.RegressionMetrics")(d).r2),
}
# These draw at random, estimate quantiles or curves, or stop an optimizer early, so the engines agree only roughly.
ROUGH = {
    **features("table", QuantileDiscretizer={"inputCol": "x0", "numBuckets": 10}, RobustScaler=DENSE),
    "Imputer.median": ("table", partial(feature, "Imputer", inputCol="gappy", strategy="median")),
    **{
        name: (source, partial(learner, f"{module}.{name.split('.')[0]}", **params))
        for module, name, source, params in [
            ("classification", "LogisticRegression", "table", {}),
            ("classification", "LogisticRegression.multinomial", "table", {"labelCol": "class", "regParam": 0.01}),
            ("classification", "LogisticRegression.sparse", "text", {"regParam": 0.1}),
            ("classification", "LinearSVC", "table", {"regParam": 0.01, "maxIter": 30}),
            ("classification", "DecisionTreeClassifier", "table", TREES),
            ("classification", "DecisionTreeClassifier.sparse", "excerpt", TREES),
            ("classification", "RandomForestClassifier", "table", {**TREES, "featureSubsetStrategy": "0.75"}),
            ("classification", "GBTClassifier", "table", {**TREES, "maxIter": 5}),
            ("regression", "LinearRegression.lasso", "table", {**AMOUNT, "regParam": 0.01, "elasticNetParam": 1.0}),
            ("regression", "DecisionTreeRegressor", "table", TREES | AMOUNT),
            ("regression", "RandomForestRegressor", "table", {**TREES, **AMOUNT, "featureSubsetStrategy": "all"}),
            ("regression", "GBTRegressor", "table", {**TREES, **AMOUNT, "maxIter": 5}),
            ("recommendation", "ALS", "ratings", {"maxIter": 5, "seed": 1}),
        ]
    },
    "OneVsRest": (
        "table",
        lambda d: learner(
            "classification.OneVsRest",
            d.select("features", "class"),
            classifier=api("ml.classification.LogisticRegression")(regParam=0.01),
            labelCol="class",
        ),
    ),
    "KMeans": ("table", clustering),
    "KMeans.sparse": ("text", partial(clustering, distanceMeasure="cosine")),
    "ALS.recommend": ("ratings", recommending),
    "mllib.LogisticRegressionWithLBFGS": (
        "points",
        partial(trainer, "classification.LogisticRegressionWithLBFGS.train", score=errors_by_row),
    ),
    "mllib.DecisionTree": ("points", lambda d: trainer("tree.DecisionTree.trainClassifier", d, 2, {})),
    "mllib.RandomForest": ("points", lambda d: trainer("tree.RandomForest.trainRegressor", d, {}, 10, "all", seed=1)),
    "mllib.GradientBoostedTrees": (
        "points",
        lambda d: trainer("tree.GradientBoostedTrees.trainRegressor", d, {}, numIterations=5),
    ),
    "mllib.KMeans": ("vectors", lambda d: api("mllib.clustering.KMeans").train(d, 8, 10, seed=1).computeCost(d)),
    "mllib.BinaryClassificationMetrics": (
        "scores",
        lambda d: api("mllib.evaluation.BinaryClassificationMetrics")(d).areaUnderROC,
    ),
    "mllib.ALS": ("triples", factorising),
}
STAGES = EXACT | ROUGH


def measure(name, inputs, most_runs):
    source, function = STAGES[name]
    data, times = getattr(inputs, source), []
    while len(times) < most_runs and sum(times) < ENOUGH_SECONDS:
        start = time.perf_counter()
        answer = float(function(data))
        times.append(time.perf_counter() - start)
    return {"seconds": min(times), "answer": answer}


def main(scale, most_runs, *names):
    results = {}
    with api("sql.SparkSession").builder.appName("stages").getOrCreate() as spark:
        spark.conf.set("spark.sql.shuffle.partitions", spark.sparkContext.defaultParallelism)
        inputs = Inputs(spark, float(scale))
        for name in names or STAGES:
            try:
                results[name] = measure(name, inputs, int(most_runs))
            except Exception as error:
                results[name] = {"error": repr(error)[-1000:]}
    print(json.dumps(results))


if __name__ == "__main__":
    main(*sys.argv[1:])
