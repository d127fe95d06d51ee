"""Window functions, against DuckDB."""

import math
import random

import duckdb
import pyarrow as pa
import pytest

from firesteel.errors import AnalysisException, SparkRuntimeException
from firesteel.sql import Window
from firesteel.sql import functions as F
from firesteel.sql.runtime import windows

SCHEMA = "id long, k string, t long, r double, n long, x double, s string"
ARROW = pa.schema(
    zip(
        ["id", "k", "t", "r", "n", "x", "s"],
        ["int64", "string", "int64", "double", "int64", "double", "string"],
        strict=True,
    )
)
TIES = ["t nulls first", "t desc nulls last", "t nulls last", "r desc nulls first", "r nulls first"]
RANKINGS = ["rank()", "dense_rank()", "percent_rank()", "cume_dist()"]
BY_POSITION = ["row_number()", "ntile(3)", "ntile(40)", "lag(s)", "lead(n, 2, id)", "lag(x, 0)", "lag(n, 9, -1)"]
SKIPPING = ["lag(n, 2 ignore nulls)", "lead(s, 1, 'z' ignore nulls)"]
AGGREGATES = [
    "count(*)", "count(s)", "sum(n)", "sum(x)", "avg(n)", "min(n)", "max(x)", "min(s)", "max(s)", "var_pop(n)",
    "covar_pop(n, id)", "bit_xor(n)", "bool_or(n > 2)", "median(n)", "sum(n) filter (where id % 2 = 0)",
]  # fmt: skip
IN_ORDER = ["first_value(s)", "last_value(n ignore nulls)", "nth_value(n, 2)", "nth_value(s, 3 ignore nulls)"]
BOUNDS = ["unbounded preceding", "40 preceding", "2 preceding", "current row", "1 following", "20 following"]


def random_rows(rng, count):
    def maybe(*values):
        return rng.choice([None, *values])

    reals = [-1.5, -0.0, 0.0, 0.5, 2.0, 7.25, math.nan]
    return [
        (
            at,
            maybe("a", "b", "b", "b", str(at % 9)),
            maybe(*range(-3, 30)),
            maybe(*reals),
            maybe(*range(-2, 6)),
            maybe(*reals[:-1] * 9, math.nan, math.inf),
            maybe("", "p", "q", "é"),
        )
        for at in range(count)
    ]


def random_frame(rng):
    first = rng.choice([0, *range(len(BOUNDS))])
    return f"between {BOUNDS[first]} and {rng.choice([*BOUNDS[max(first, 1) :], 'unbounded following'])}"


def random_columns(rng):
    partition, ties = rng.choice(["", "partition by k", "partition by k, n > 1"]), rng.choice(TIES)
    with_ties, total = f"{partition} order by {ties}", f"{partition} order by {ties}, id"
    rows, range_ = f"{total} rows {random_frame(rng)}", f"{with_ties} range {random_frame(rng)}"
    return [
        *[f"{call} over ({with_ties})" for call in rng.sample(RANKINGS, 2)],
        *[f"{call} over ({total})" for call in rng.sample(BY_POSITION + SKIPPING, 3)],
        *[f"{call} over ({rows})" for call in rng.sample(AGGREGATES + IN_ORDER, 4)],
        *[f"{call} over ({range_})" for call in rng.sample(AGGREGATES, 3)],
        *[f"{call} over ({rng.choice([with_ties, partition])})" for call in rng.sample(AGGREGATES, 3)],
    ]


def check(spark, seed):
    rng = random.Random(seed)
    rows, columns = random_rows(rng, rng.choice([0, 1, 30, 150, 150])), random_columns(rng)
    spark.createDataFrame(rows, SCHEMA).repartition(3).createOrReplaceTempView("data")
    query = f"select {', '.join(columns)} from data order by id"
    with duckdb.connect() as oracle:
        oracle.register("data", pa.Table.from_pylist([dict(zip(ARROW.names, r, strict=True)) for r in rows], ARROW))
        expected = oracle.sql(query).fetchall()
    found = spark.sql(query.replace(" ignore nulls)", ") ignore nulls")).collect()
    for at, column in enumerate(columns):
        wanted = pytest.approx([row[at] for row in expected], abs=1e-9, nan_ok=True)
        assert [row[at] for row in found] == wanted, column


@pytest.mark.parametrize("seed", range(30))
def test_random_windows(spark, seed):
    check(spark, seed)


@pytest.mark.parametrize("seed", range(30, 50))
def test_partitions_read_in_pieces(spark, monkeypatch, seed):
    monkeypatch.setattr(windows, "PIECE_ROWS", 13)
    check(spark, seed)


def test_on_ranks(any_spark):
    count, by_key = 140_000, Window.partitionBy(F.col("id") % 3).orderBy("id")
    found = any_spark.range(count, numPartitions=4).select(
        "id",
        F.row_number().over(by_key).alias("number"),
        F.sum("id").over(by_key.rangeBetween(-4, 0)).alias("pair"),
        F.median("id").over(by_key).alias("median"),
        F.count("id").over(Window.orderBy(F.desc("id"))).alias("left"),
    )
    right = "number = id div 3 + 1 and pair = if(id < 3, id, 2 * id - 3) and median = (id + id % 3) / 2"
    assert found.where(right).where(F.col("left") == count - F.col("id")).count() == count


def test_ties_keep_the_order_of_the_input(any_spark):
    tied = F.row_number().over(Window.partitionBy(F.col("id") % 50).orderBy(F.lit(0)))
    numbered = any_spark.range(300_000, numPartitions=7).withColumn("number", tied)
    assert numbered.where("number = id div 50 + 1").count() == 300_000


def test_collections_over_frames(spark):
    values = [3, None, 1, 3, 2, 1, 1]
    frame = spark.createDataFrame(list(enumerate(values)), "id int, v int")
    for start, window in [(-99, Window.orderBy("id")), (-2, Window.orderBy("id").rangeBetween(-2, 0))]:
        functions = F.collect_list("v"), F.collect_set("v"), F.mode("v"), F.percentile_approx("v", 0.5)
        for at, row in enumerate(frame.select([each.over(window) for each in functions]).collect()):
            seen = [value for value in values[max(0, at + start) : at + 1] if value is not None]
            middle = sorted(seen)[(len(seen) - 1) // 2]
            assert tuple(row) == (seen, list(dict.fromkeys(seen)), max(sorted(seen), key=seen.count), middle)


def test_a_huge_value_leaves_no_trace_in_later_frames(spark):
    frame = spark.createDataFrame(list(enumerate([1e300] + [1.0] * 200)), "id int, v double")
    assert frame.select(F.sum("v").over(Window.orderBy("id").rowsBetween(-49, 0))).collect()[-1][0] == 50


def test_range_of_intervals(spark):
    query = """select count(*) over (order by d range between interval 1 month preceding and current row)
        from values (date'2020-01-31'), (date'2020-02-29'), (date'2020-03-31'), (date'2020-05-01') as t(d)"""
    assert [row[0] for row in spark.sql(query).collect()] == [1, 2, 2, 1]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("rank() over ()", "needs an ordered window"),
        ("rank()", "needs a window"),
        ("lag(id) over (order by id rows 3 preceding)", "takes no frame"),
        ("ntile(0) over (order by id)", "must be positive"),
        ("sum(id) over (order by id, -id range 1 preceding)", "needs one order"),
        ("sum(id) over (order by string(id) range 1 preceding)", "has no offsets"),
        ("sum(id) over (range 1 preceding)", "needs an ordered window"),
    ],
)
def test_refusals(spark, call, message):
    with pytest.raises(AnalysisException, match=message):
        spark.range(3).selectExpr(call).collect()


def test_a_partition_larger_than_memory(make_session):
    count, in_order = 600_000, Window.orderBy("id")
    frame = make_session(0, memory=16 << 20).range(count)
    streamed = [F.ntile(4).over(in_order), F.sum("id").over(in_order), F.count("id").over(Window.partitionBy())]
    assert tuple(frame.select(streamed).tail(1)[0]) == (4, count * (count - 1) // 2, count)
    with pytest.raises(SparkRuntimeException, match="Partition the window more finely"):
        frame.select(F.sum("id").over(in_order.rowsBetween(0, Window.unboundedFollowing))).tail(1)
