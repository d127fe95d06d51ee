"""The methods of DataFrame, Column and GroupedData."""

import math

import pytest

from firesteel.errors import AnalysisException, PySparkTypeError
from firesteel.sql import Observation, Row, SQLContext
from firesteel.sql import functions as F
from firesteel.sql.types import DataType

NAN = float("nan")
STOCK = [("nut", "iron", 4, 0.5), ("nut", "brass", None, NAN), ("bolt", "iron", 6, None), (None, "iron", 4, 2.0)]


def stock_of(spark):
    return spark.createDataFrame(STOCK, "part string, metal string, n int, price double")


def bag(frame):
    return sorted(map(repr, map(tuple, frame.collect())))


def assert_holds(frame, columns, rows):
    assert (frame.columns, bag(frame)) == (columns.split(), sorted(map(repr, rows)))


CASES = {
    "rename in turn": (lambda d: d.select("n").limit(1).withColumnsRenamed({"N": "a", "a": "b"}), "b", [(4,)]),
    "drop": (lambda d: d.drop("absent", d.part, F.col("metal"), "price").distinct(), "n", [(4,), (6,), (None,)]),
    "drop after a self-join": (
        lambda d: (
            d.select("part", "n").join(some := d.where("n = 6").select("part"), d.part == some.part).drop(some.part)
        ),
        "n part",
        [(6, "bolt")],
    ),
    "regex": (lambda d: d.select(d.colRegex("`p.*t`")).offset(2), "part", [("bolt",), (None,)]),
    "sort by position": (lambda d: d.select("metal", "n").sort(-2, 1).limit(1), "metal n", [("iron", 6)]),
    "first duplicates": (lambda d: d.dropDuplicates(["metal"]).select("n"), "n", [(4,), (None,)]),
    "dict of aggregates": (lambda d: d.agg({"n": "mean", "*": "count"}), "avg(n) count(1)", [(14 / 3, 4)]),
    "rollup": (lambda d: d.rollup("metal").sum("n"), "metal sum(n)", [("iron", 14), ("brass", None), (None, 14)]),
    "sets": (lambda d: d.groupingSets([["n"], []], "n").count(), "n count", [(4, 2), (6, 1), (None, 1), (None, 4)]),
    "pivot": (
        lambda d: d.groupBy("metal").pivot("part").count(),
        "metal null bolt nut",
        [("iron", 1, 1, 1), ("brass", None, None, 1)],
    ),
    "pivot of some values": (
        lambda d: d.groupBy("metal").pivot("n", [6, 9, 6]).count(),
        "metal 6 9 6",
        [("iron", 1, None, 1), ("brass", None, None, None)],
    ),
    "pivot of lists": (
        lambda d: (
            d.groupBy("metal").pivot("part", ["bolt"]).agg(F.collect_list("n").alias("l"), F.count("n").name("c"))
        ),
        "metal bolt_l bolt_c",
        [("iron", [6], 1), ("brass", [], 0)],
    ),
    "mean of no decimals": (
        lambda d: d.groupBy("metal").agg(F.avg(d.n.cast("decimal(30,2)")).isNull().alias("none")),
        "metal none",
        [("iron", False), ("brass", True)],
    ),
    "several columns": (
        lambda d: d.select("n", "part").limit(1).withColumns({"b": F.lit(1), "N": d.n + 1, "a": F.lit(2)}),
        "N part b a",
        [(5, "nut", 1, 2)],
    ),
    "a window beside a generator": (
        lambda d: d.limit(1).selectExpr("count(*) over () as rows", "explode(array(n, 1)) as item"),
        "rows item",
        [(2, 4), (2, 1)],
    ),
    "unpivot": (
        lambda d: d.drop("metal").limit(1).unpivot("part", None, "k", "v"),
        "part k v",
        [("nut", "n", 4.0), ("nut", "price", 0.5)],
    ),
    "transpose": (lambda d: d.select("metal", "n").limit(2).transpose(), "key brass iron", [("n", None, 4)]),
    "crosstab": (lambda d: d.crosstab("metal", "n"), "metal_n 4 6 null", [("iron", 2, 1, 0), ("brass", 0, 0, 1)]),
    "dropna": (lambda d: d.dropna().select("price"), "price", [(0.5,)]),
    "threshold": (lambda d: d.na.drop(thresh=3).select("n"), "n", [(4,), (6,), (4,)]),
    "fillna": (lambda d: d.fillna(7.5).select("n", "price"), "n price", [(4, 0.5), (7, 7.5), (6, 7.5), (4, 2.0)]),
    "replace": (lambda d: d.replace({4: 6, 6: None}).select("n"), "n", [(6,), (None,), (None,), (6,)]),
    "summary": (lambda d: d.select("n").summary("count", "50%"), "summary n", [("count", "3"), ("50%", "4")]),
    "frequent": (lambda d: d.freqItems(["metal"], 0.5), "metal_freqItems", [(["iron"],)]),
    "except all": (lambda d: d.select("n").exceptAll(d.select("n").limit(2)), "n", [(6,), (4,)]),
    "by name": (
        lambda d: d.select("n", "part").limit(1).unionByName(d.select("price", "n").limit(1), True),
        "n part price",
        [(4, "nut", None), (4, None, 0.5)],
    ),
    "to": (lambda d: d.limit(1).to(DataType.fromDDL("N string, other int")), "N other", [("4", None)]),
    "index": (lambda d: d.zipWithIndex().filter(d.n == 4).select("index"), "index", [(0,), (3,)]),
    "zip": (lambda d: d.select("n").zip(d.select((d.n * 2).alias("m"))).limit(1), "n m", [(4, 8)]),
    "in a frame": (lambda d: d.filter(d.n.isin(d.sparkSession.range(5))).select("n"), "n", [(4,), (4,)]),
    "outer reference": (
        lambda d: d.alias("a").filter(d.alias("b").filter(F.col("b.n") > F.col("a.n").outer()).exists()).select("n"),
        "n",
        [(4,), (4,)],
    ),
}


def test_methods(any_spark, subtests):
    stock = stock_of(any_spark)
    for name, (query, columns, rows) in CASES.items():
        with subtests.test(name):
            assert_holds(query(stock), columns, rows)


def test_actions(any_spark):
    numbers = any_spark.range(0, 100_000, 1, 5)
    assert numbers.tail(2) == [Row(id=99_998), Row(id=99_999)] and numbers.tail(0) == []
    assert numbers.head() == Row(id=0) and numbers.filter(numbers.id < 0).first() is None
    assert not numbers.isEmpty() and next(numbers.toLocalIterator()).id == 0
    assert numbers.toJSON().first() == '{"id":0}'
    assert numbers.repartitionById(3, "id").rdd.glom().map(lambda rows: {r.id % 3 for r in rows}).collect() == [
        {0},
        {1},
        {2},
    ]
    assert numbers.repartition(4, "id").count() == 100_000
    assert numbers.approxQuantile("id", [0.0, 1.0], 0) == [0, 99_999] and math.isclose(numbers.corr("id", "id"), 1)


def test_take_reads_only_the_partitions_that_it_needs(spark):
    fails_late = spark.range(0, 100, 1, 10).filter(1 / (F.col("id") - 95) < 1)
    assert [row.id for row in fails_late.take(12)] == list(range(12))


def test_an_outer_join_keeps_its_rows_in_order(spark):
    evens = spark.range(0, 6, 2).withColumn("half", F.col("id") / 2)
    assert [row.half for row in spark.range(0, 4, 1, 2).join(evens, "id", "left").collect()] == [0, None, 1, None]


SHOWN = {
    (1, True, False): "+---+------+\n|  n|  text|\n+---+------+\n|  1|日\\n本|\n+---+------+\nonly showing top 1 row\n",
    (2, 5, False): "+----+------+\n|   n|  text|\n+----+------+\n|   1|日\\n本|\n|NULL| <a...|\n+----+------+\n\n",
    (1, 0, True): "-RECORD 0------\n n    | 1      \n text | 日\\n本 \nonly showing top 1 row\n",
}


@pytest.mark.parametrize("arguments", SHOWN)
def test_show(spark, capsys, arguments):
    spark.createDataFrame([(1, "日\n本"), (None, "<abcdef>")], ["n", "text"]).show(*arguments)
    assert capsys.readouterr().out == SHOWN[arguments]


def test_html_is_escaped(spark):
    frame = spark.createDataFrame([("<b>",)], ["<i>"])
    assert repr(frame) == "DataFrame[<i>: string]"
    spark.conf.set("spark.sql.repl.eagerEval.enabled", True)
    assert "<th>&lt;i&gt;</th>" in frame._repr_html_() and "<td>&lt;b&gt;</td>" in frame._repr_html_()


def test_a_cache_serves_queries_built_before_it_until_it_is_released(any_spark):
    calls = any_spark.sparkContext.accumulator(0)
    counted = F.udf(lambda n: calls.add(1) or str(n))
    source = any_spark.range(10).withColumn("text", counted("id"))
    earlier = source.select(F.max("text"))
    assert source.cache().count() == 10 and source.is_cached
    assert earlier.first()[0] == "9" and source.join(source, "text").count() == 10
    assert calls.value == 10
    assert not source.unpersist().is_cached and earlier.first()[0] == "9"
    assert calls.value == 20


def test_checkpoints(any_spark, tmp_path):
    any_spark.sparkContext.setCheckpointDir(str(tmp_path))
    stock = stock_of(any_spark)
    assert bag(stock.checkpoint()) == bag(stock.localCheckpoint(eager=False)) == bag(stock)


def test_samples(any_spark):
    numbers = any_spark.range(0, 20, 1, 2)
    # What PySpark picks.
    assert [row.id for row in numbers.sample(0.2, 3).collect()] == [4, 11, 12, 14, 18]
    first, second = numbers.repartition(3).randomSplit([1.0, 2.0])
    assert bag(first.union(second)) == bag(numbers)
    assert numbers.sampleBy(numbers.id % 2, {1: 1.0}).count() == 10
    assert 1800 < any_spark.range(1000).sample(True, 2.0, 1).count() < 2200


def test_hundreds_of_steps_and_columns(spark):
    frame = spark.range(1)
    for step in range(400):
        frame = frame.withColumn(f"c{step}", F.col("id") + step)
    assert frame.first() == (0, *range(400))


def test_what_is_known_of_a_query(spark):
    doubled, again, other = (spark.range(5).select(F.col("id") * times) for times in (2, 2, 3))
    assert doubled.sameSemantics(again) and not doubled.sameSemantics(other)
    assert doubled.semanticHash() == again.semanticHash()
    spark.range(5).observe(seen := Observation(), F.max("id").alias("top")).collect()
    assert seen.get == {"top": 4}
    assert SQLContext(spark.sparkContext).range(3).count() == 3


@pytest.mark.parametrize(
    ("mistake", "error", "words"),
    [
        (lambda d: d["prices"], AnalysisException, "Did you mean one of `price`"),
        (lambda d: d.prices, AttributeError, "prices"),
        (lambda d: d.withColumn("a", 1), PySparkTypeError, "must be a Column"),
        (lambda d: d.join(d, "n", "sideways"), AnalysisException, "sideways"),
        (lambda d: d.limit(-1), AnalysisException, "-1"),
        (lambda d: d.groupBy().sum("part"), AnalysisException, "not a numeric column"),
        (lambda d: d.unionByName(d.drop("n")), AnalysisException, "allowMissingColumns"),
        (lambda d: d.zip(d.limit(1)), AnalysisException, "same rows"),
    ],
)
def test_mistakes(spark, mistake, error, words):
    with pytest.raises(error, match=words):
        mistake(stock_of(spark))
