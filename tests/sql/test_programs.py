"""What everyday scripts count on, across the parts of the API."""

import itertools
import random
from decimal import ROUND_HALF_UP, Context, Decimal
from types import ModuleType

import pytest

from firesteel.errors import AnalysisException, PySparkNotImplementedError, PySparkTypeError
from firesteel.sql import functions as F


def test_an_rdd_of_no_partitions_is_an_empty_table(any_spark, tmp_path):
    empty = any_spark.createDataFrame(any_spark.sparkContext.emptyRDD(), "n int")
    assert (empty.count(), empty.describe().first()) == (0, ("count", "0"))
    empty.write.parquet(str(tmp_path / "out"))
    assert any_spark.read.parquet(str(tmp_path / "out")).dtypes == [("n", "int")]


@pytest.mark.parametrize("module", ["sql", "sql.dataframe", "sql.functions", "sql.types", "sql.window"])
def test_a_star_import_replaces_no_module(module):
    exec(f"from firesteel.{module} import *", names := {})
    assert [name for name, value in names.items() if isinstance(value, ModuleType)] == []


def test_settings_have_defaults(spark):
    assert spark.conf.get("spark.sql.session.timeZone") == spark.sql("select current_timezone()").first()[0]
    assert spark.range(1).select(F.current_catalog(), F.current_database()).first() == ("spark_catalog", "default")


def test_column_names(spark):
    frame = spark.sql("select 1 n, date'2020-01-01' d")
    names = {
        "1 + d": "date_add(d, 1)",
        "d - 1": "date_sub(d, 1)",
        "d - interval 1 year": "d - INTERVAL '1' YEAR",
        "d - interval 2 days": "date_add(d, (- extractansiintervaldays(INTERVAL '2' DAY)))",
        "sum(n) over (order by n rows 2 preceding)": (
            "sum(n) OVER (ORDER BY n ASC NULLS FIRST ROWS BETWEEN 2 PRECEDING AND CURRENT ROW)"
        ),
    }
    assert frame.selectExpr(*names).columns == list(names.values())
    assert frame.select(frame["N"] + 1, F.udf(lambda a, b: a)("n", b="d")).columns == ["(N + 1)", "<lambda>(n, b => d)"]


def test_a_mixed_interval_has_no_python_value(spark):
    with pytest.raises(PySparkNotImplementedError, match="to a string"):
        spark.sql("select make_interval(1, 2, 3)").collect()


def test_a_udf_in_a_join_condition(any_spark):
    left, right = any_spark.range(0, 100, 1, 2), any_spark.range(4).toDF("n")
    assert left.join(right, F.udf(lambda a, b: a == b * b, "boolean")("id", "n")).count() == 4


@pytest.mark.parametrize("known", [[], [(1, 1)], [(1, None), (2, 2)], [(None, None)]])
def test_in_of_several_columns_with_nulls(spark, known):
    def is_in(row):
        near = [other for other in known if all(a == b or None in (a, b) for a, b in zip(row, other, strict=True))]
        return True if row in near and None not in row else None if near else False

    rows = list(itertools.product([1, 2, None], repeat=2))
    tables = {name: spark.createDataFrame(data, "a int, b int") for name, data in [("l", rows), ("r", known)]}
    marked = spark.sql("select a, b, (a, b) in (select * from {r}) from {l}", **tables)
    assert set(marked.collect()) == {(*row, is_in(row)) for row in rows}
    absent = spark.sql("select * from {l} where (a, b) not in (select * from {r})", **tables)
    assert set(absent.collect()) == {row for row in rows if is_in(row) is False}


@pytest.mark.parametrize("digits", [3, 18, 22, 27])
def test_wide_decimals_round_halves_away_from_zero(spark, digits):
    rng, exact = random.Random(digits), Context(100, ROUND_HALF_UP)
    rows = [
        (exact.scaleb(rng.randint(-(10**digits), 10**digits), -18), Decimal(rng.choice([-7, -0.5, 2, 3, 2**20])))
        for _ in range(200)
    ]
    frame = spark.createDataFrame(rows, "a decimal(38,18), b decimal(12,2)")
    for a, b, quotient, product in frame.selectExpr("*", "a / b", "a * b").collect():
        assert quotient == exact.quantize(exact.divide(a, b), quotient)
        assert product == exact.quantize(exact.multiply(a, b), product)


def test_a_long_chain_of_caches(spark):
    frame = spark.range(3).withColumn("x", F.col("id"))
    for _ in range(30):
        sums = frame.groupBy("id").agg(F.sum("x").alias("y"))
        frame = frame.join(sums, frame.id == sums.id).select(frame.id, (sums.y + 1).alias("x")).cache()
    assert sorted(frame.collect()) == [(0, 30), (1, 31), (2, 32)]
    spark.catalog.clearCache()


def test_sums_of_wide_decimals_may_overflow_on_the_way(any_spark):
    most = 10**38 - 1
    rows = [(key, Decimal(n)) for key in (1, 2) for n in (most, most, most, -most, -most, -most, -key)]
    sums = any_spark.createDataFrame(rows, "k int, n decimal(38,0)").coalesce(1).groupBy("k").sum("n")
    assert dict(sums.collect()) == {1: -1, 2: -2}


def test_a_cache_keeps_its_rows_until_its_path_is_refreshed(spark, tmp_path):
    spark.range(2).write.parquet(path := str(tmp_path / "out"))
    cached = spark.read.parquet(path).cache()
    assert cached.count() == 2
    spark.range(3).write.parquet(path, mode="append")
    assert cached.count() == 2
    spark.catalog.refreshByPath(path)
    assert cached.count() == 5
    cached.unpersist()


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda d: d.withColumn(d.id, d.id), "must be a str"),
        (lambda d: d.withColumnRenamed(d.id, "n"), "must be a str"),
        (lambda d: d.toDF(["n"]), "must be a str"),
        (lambda d: d.agg({"id": ["min", "max"]}), "must be a str"),
        (lambda d: F.max([1, 2]), "call builtins.max"),
        (lambda d: F.round(2.5, 1), "call builtins.round"),
        (lambda d: F.sum("id").over("id"), "Expected a window"),
        (lambda d: d.select(F.udf(lambda n: F.upper(str(n)))("id")).collect(), "plain Python"),
    ],
)
def test_common_mistakes_are_explained(spark, mistake, message):
    with pytest.raises(PySparkTypeError, match=message):
        mistake(spark.range(1))


def test_a_lenient_setting_is_accepted_with_a_notice(spark, capsys):
    for _ in range(2):
        spark.conf.set("spark.sql.files.ignoreMissingFiles", True)
    assert capsys.readouterr().err.count("is still an error") == 1


@pytest.mark.parametrize("word", ["offset", "limit", "like", "from", "lock"])
def test_a_keyword_may_name_a_column(spark, word):
    frame = spark.range(4).toDF(word).filter(f"{word} > 0").selectExpr(word, f"'{word}' as text")
    query = f"select {word} + 1, text, {word} from {{frame}} where text like '%' order by `{word}` limit 1 offset 1"
    assert spark.sql(query, frame=frame).collect() == [(3, word, 2)]


def test_a_json_path_is_not_taken_for_an_alias(spark):
    with pytest.raises(AnalysisException, match="get_json_object"):
        spark.sql("select props:k from (select '[]' as props)")
