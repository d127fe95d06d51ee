"""The statistical aggregates, against DuckDB where it has them."""

import random

import duckdb
import numpy as np
import pandas as pd
import pytest

from firesteel.errors import PySparkException
from firesteel.sql import functions as F

ALIKE = [
    "stddev(x)", "stddev_pop(n)", "var_samp(n)", "var_pop(x)", "covar_samp(x, n)", "covar_pop(x, n)",
    "regr_sxx(x, n)", "regr_syy(x, n)", "regr_sxy(x, n)", "regr_avgx(x, n)", "regr_avgy(x, n)", "regr_count(x, n)",
    "bool_and(n > -3)", "bool_or(n > 4)", "bit_and(n + 8)", "bit_or(n)", "bit_xor(n)", "product(x)", "median(x)",
    "median(distinct n)", "max_by(id, id % 7 * 1000 + id)", "min_by(id, -id, 3)", "stddev(x) filter (where n > 0)",
    "percentile_disc(0.3) within group (order by x)", "percentile_cont(0.3) within group (order by x)",
]  # fmt: skip
IN_DUCKDB = {expression: expression for expression in ALIKE} | {
    "corr(x, n)": "nullif(corr(x, n), 'nan')",
    "regr_slope(x, n)": "nullif(regr_slope(x, n), 'nan')",
    "regr_intercept(x, n)": "nullif(regr_intercept(x, n), 'nan')",
    "kurtosis(x)": "kurtosis_pop(x)",
    "count_if(n > 2)": "count(*) filter (where n > 2)",
    "percentile(x, array(0, 0.1, 1))": "quantile_cont(x, [0, 0.1, 1])",
    "percentile_approx(n, 0.25)": "quantile_disc(n, 0.25)",
    "approx_count_distinct(s)": "count(distinct s)",
    "sort_array(collect_set(s))": "coalesce(list_sort(list_distinct(list(s))), [])",
    "size(collect_union(array(n, 0)))": "coalesce(len(list_distinct(flatten(list([n, 0])))), 0)",
    "listagg(s, '-') within group (order by id desc)": "string_agg(s, '-' order by id desc)",
    "bitmap_count(bitmap_construct_agg(n + 8))": "count(distinct n)",
}


@pytest.mark.parametrize(("count", "grouping"), [(0, ""), (1, ""), (300, ""), (300, "group by g order by g")])
def test_against_duckdb(any_spark, count, grouping):
    rng = random.Random(count)
    rows = [
        (
            at,
            int(rng.expovariate(0.3)),
            *[rng.choice([None, v, v]) for v in (rng.randint(-4, 6), rng.gauss(), "ab"[at % 2])],
        )
        for at in range(count)
    ]
    schema = "id bigint, g bigint, n bigint, x double, s string"
    any_spark.createDataFrame(rows, schema).repartition(4).createOrReplaceTempView("data")
    found = any_spark.sql(f"select {', '.join(IN_DUCKDB)} from data {grouping}").collect()
    with duckdb.connect() as oracle:
        oracle.sql(f"create table data ({schema})")
        if rows:
            oracle.from_df(pd.DataFrame(rows, dtype=object)).insert_into("data")
        expected = oracle.sql(f"select {', '.join(IN_DUCKDB.values())} from data {grouping}").fetchall()
    for at, expression in enumerate(IN_DUCKDB):
        for row, wanted in zip(found, expected, strict=True):
            assert row[at] == pytest.approx(wanted[at]), expression


def test_variance_far_from_zero(spark):
    values = spark.range(1000, numPartitions=7).select((F.col("id") % 2 + 1e9).alias("x"))
    assert values.agg(F.var_pop("x"), F.skewness("x")).first() == pytest.approx((0.25, 0), abs=1e-6)


def test_frequencies_and_modes(spark):
    frame = spark.createDataFrame([(3, 0), (1, 3), (2, 1), (2, 0), (3, 0), (None, 9)], "v int, weight int")
    found = frame.repartition(3).agg(
        F.percentile("v", [0.5, 0.9], F.col("weight")), F.mode("v"), F.histogram_numeric("v", 3)
    )
    assert found.first() == (pytest.approx([1, 1.7]), 2, [(1, 1), (2, 2), (3, 2)])


@pytest.mark.parametrize("value", ["id", "id * 7919 % 300000"])
def test_approximations_of_many_values(spark, value):
    count, fractions = 300_000, np.linspace(0, 1, 21)
    values = spark.range(count, numPartitions=5).selectExpr(f"{value} as v", "id % 2 as g")
    estimates = F.percentile_approx("v", fractions.tolist(), 100), F.approx_count_distinct("v", 0.01)
    for _, quantiles, distinct in values.groupBy("g").agg(*estimates).collect():
        assert abs(quantiles - count * fractions).max() <= count / 100
        assert distinct == pytest.approx(count / 2, rel=0.03)


def test_vectors_of_each_group_have_their_own_length(spark):
    rows = [(0, [1.0, 2.0]), (1, [5.0]), (0, [3.0, 6.0]), (0, [None, 1.0]), (2, None)]
    found = spark.createDataFrame(rows, "g int, v array<float>").groupBy("g").agg(F.vector_sum("v"), F.vector_avg("v"))
    assert sorted(found.collect()) == [(0, [4, 8], [2, 4]), (1, [5], [5]), (2, None, None)]


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("percentile(id, 1.5)", "between 0 and 1"),
        ("percentile(id, id)", "must be a constant"),
        ("percentile(id, 0.5, -id)", "can't be negative"),
        ("percentile_approx(id, 0.5, 0)", "at least 1"),
        ("percentile_approx(id > 1, 0.5)", "numbers, times or intervals"),
        ("approx_count_distinct(id, 0.5)", "relative standard deviation"),
        ("bit_or(id / 2)", "integers"),
        ("bitmap_construct_agg(-id)", "INVALID_BITMAP_POSITION"),
    ],
)
def test_refusals(spark, expression, message):
    with pytest.raises(PySparkException, match=message):
        spark.range(3).selectExpr(expression).collect()


def test_an_empty_pivot_cell_beside_text_counts_nothing(spark):
    frame = spark.createDataFrame([(1, "a", "x")], "k int, p string, s string")
    cells = frame.groupBy("k").pivot("p", ["a", "b"]).agg(F.approx_count_distinct("s"), F.max("s"))
    assert cells.collect() == [(1, 1, "x", 0, None)]


def test_listagg_of_binary_in_order_stays_binary(spark):
    listed = "listagg(x) within group (order by x desc), listagg(x, x'2c') within group (order by x)"
    assert spark.sql(f"select {listed} from values (x'61'), (null), (x'ff') t(x)").first() == (b"\xffa", b"a,\xff")
