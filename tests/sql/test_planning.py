"""What the optimizer and the planner do, and that the plans for large inputs give the small ones' answers."""

import os
import signal
from collections import Counter

import duckdb
import pytest

from firesteel.columns import from_list
from firesteel.errors import ArithmeticException, NotSupportedYet, SparkRuntimeException
from firesteel.plan.steps import MapBatches
from firesteel.sql import functions as F
from firesteel.sql.logical import plans
from firesteel.sql.optimizer import optimize
from firesteel.sql.runtime.pairs import PairTest

TABLES = {
    "facts": "select id, nullif(id * 7 % 50000, 14) as k, id % 11 as g, id % 1000 / 8 as x from {}(400000)",
    "few": "select nullif(id * 14, 28) as k, concat('n', id % 5) as name from {}(300)",
    "tiny": "select id as g, concat('g', id) as label from {}(7)",
}
QUERIES = [
    "select name, label, count(*), sum(x) from facts, tiny, few where facts.k = few.k and facts.g = tiny.g and x > 3"
    " group by 1, 2",
    "select * from few where exists (select 1 from facts where facts.k = few.k and facts.id > 330000 + few.k)",
    "select * from few where not exists (select 1 from facts where facts.k = few.k and g = 3)",
    "select few.k, count(id), max(x) from few left join facts on few.k = facts.k and g < 4 group by 1",
    "select name, count(*), count(id) from few full join facts on few.k = facts.k group by 1",
    "select few.k, n from few join (select k, count(*) n from facts group by k) t on few.k = t.k",
    "select a.g, count(*) from facts a join facts b on a.id = b.id + 1 and a.g = b.g + 1 group by 1",
    "select label, count(*) from facts left join tiny on facts.g < tiny.g and id < 100 group by 1",
    "select g, count(distinct k), count(distinct x), sum(id), min(x) from facts group by rollup(g)",
    "select id from facts order by x desc, k nulls last, id limit 20 offset 5",
    "with v as (select k, sum(id) s from facts group by k) select k from v where s = (select max(s) from v)",
    "with v as (select k, sum(g) s from facts group by k) select sum(a.s * b.s) from v a join v b on a.k = b.k + 1",
    "select k, sum(g) from facts where id < 9 group by k union all select k, sum(g) from facts where id < 5 group by k",
    "select name, count(*), sum(id) from facts join few on facts.k between few.k - 3 and few.k + 20 group by 1",
    "select count(*), count(k), count(x) from few full join (select x from facts where id < 9000) f"
    " on x > few.k / 7 and few.k / 7 + 0.5 >= x",
    "select count(*), sum(a.id) from facts a join (select * from facts where id % 997 = 0) b"
    " on a.g = b.g and a.id < b.id + b.k % 900 and b.id < a.id + 30",
    "select * from few where not exists (select 1 from facts where g = 3 and id < 500 and facts.k > few.k)",
    "select count(*) from few a join few b on a.k < b.k and a.name <= b.name",
    "select count(*) from few a join few b on concat(a.k, 'é') between concat(b.k) and concat(b.k, '5', b.name)"
    " where a.k + b.k >= 0",
    "select id from (select *, rank() over (partition by g order by concat('rows ', id) desc) r from facts) t"
    " where r < 3",
    "select id, r from (select *, row_number() over (partition by g order by k desc, id) r from facts) t where r < 4",
    "select id, r from (select *, rank() over (partition by g order by k nulls first) r from facts) t where 9 >= r",
    "select id from (select *, row_number() over (partition by k order by id desc) r from facts) t where r = 2",
    "select id, r, d from (select *, rank() over w r, dense_rank() over w d from facts"
    " window w as (order by x desc, g)) t where r <= 40",
    "select id from (select *, row_number() over (partition by id order by x) r from facts) t where r = 1 and x = 2",
]


@pytest.fixture(scope="module")
def expected():
    database = duckdb.connect()
    database.execute("create macro ids(n) as table select range as id from range(n)")
    for name, query in TABLES.items():
        database.execute(f"create table {name} as {query.format('ids')}")
    return [Counter(database.execute(query).fetchall()) for query in QUERIES]


def with_tables(spark):
    for name, query in TABLES.items():
        spark.sql(query.format("range")).createOrReplaceTempView(name)
    return spark


@pytest.mark.parametrize(("ranks", "memory"), [(0, None), (3, None), (2, 8 << 20)])
def test_large_plans_agree_with_duckdb(make_session, expected, ranks, memory):
    spark = with_tables(make_session(ranks, memory, spark_default_parallelism=4))
    for query, rows in zip(QUERIES, expected, strict=True):
        assert Counter(map(tuple, spark.sql(query).collect())) == rows, query


def test_a_small_side_is_shared_and_thins_an_aggregate(make_session):
    spark = with_tables(make_session(0, spark_default_parallelism=4))
    spark.sql(QUERIES[5]).collect()
    assert max(stage.shuffled_rows for stage in spark.sparkContext._scheduler.metrics) < 5000


def test_a_view_that_is_used_twice_runs_once(make_session):
    spark = with_tables(make_session(0, spark_default_parallelism=4))
    spark.sql(QUERIES[10]).collect()
    assert sum(stage.shuffled_rows > 40_000 for stage in spark.sparkContext._scheduler.metrics) == 1


def test_only_the_leaders_of_a_window_are_shuffled(make_session):
    spark = with_tables(make_session(0, spark_default_parallelism=4))
    assert (
        spark.sql("select g from facts qualify row_number() over (partition by g order by id desc) <= 2").count() == 22
    )
    assert max(stage.shuffled_rows for stage in spark.sparkContext._scheduler.metrics) < 200


def test_a_range_join_tests_few_pairs(spark, monkeypatch):
    tested, passing = [], PairTest.passing
    monkeypatch.setattr(PairTest, "passing", lambda *args: tested.append(len(args[2])) or passing(*args))
    query = "select count(*) from range(5000) a join range(900) b on a.id between 5 * b.id and 5 * b.id + 2"
    assert spark.sql(query).first()[0] == sum(tested) == 2700
    guarded = "select count(*) from range(50) a join range(50) b on a.id * b.id > 0 and 100 div a.id < 100 div b.id"
    assert spark.sql(guarded).first()[0] == sum(100 // a < 100 // b for a in range(1, 50) for b in range(1, 50))


def test_joins_are_ordered_to_avoid_a_product(spark):
    best = optimize(with_tables(spark).sql(QUERIES[0].replace("facts, tiny, few", "tiny, few, facts"))._plan)
    assert [len(node.conditions) for node in best.walk() if isinstance(node, plans.Join)] == [1, 1]


def test_a_scan_gets_the_filters_and_only_the_columns_used(spark):
    wide = spark.createDataFrame([(1, 2, 3, 4)], "a int, b int, c int, d int")
    query = wide.groupBy("a", "b").agg(F.sum("c").alias("c"), F.max("d")).where(F.col("a") > F.lit(2) * 3).select("c")
    (scan,) = [node for node in optimize(query._plan).walk() if isinstance(node, plans.Scan)]
    assert scan.fields == (0, 1, 2)
    assert [str(term) for term in scan.filters] == [f"({scan.made[0]} > 6)"]


def test_a_sort_with_a_limit_is_a_top_k(spark, capsys):
    spark.range(100).orderBy(F.desc("id")).select(F.col("id") + 1).limit(3).explain(True)
    analyzed, optimized, physical = capsys.readouterr().out.split("Plan ==")[-3:]
    assert analyzed.index("Limit") < analyzed.index("Project") and optimized.index("Project") < optimized.index("Limit")
    assert "Top" in physical and "Sort" not in physical


def test_a_condition_sees_only_the_rows_that_passed_those_before_it(spark):
    numbers, id = spark.range(5), F.col("id")
    assert numbers.where(id != 0).where(12 / id > 5).count() == 2
    assert numbers.groupBy("id").agg(F.max("id").alias("m")).where("m > 0").where(12 / id > 5).count() == 2
    assert numbers.select(F.when(id > 9, F.lit(1) / 0).otherwise(0)).distinct().collect() == [(0,)]
    with pytest.raises(ArithmeticException, match="DIVIDE_BY_ZERO"):
        numbers.where(12 / id > 5).count()


def test_sums_of_floats_do_not_depend_on_the_ranks(make_session):
    def sums(ranks):
        numbers = make_session(ranks, spark_default_parallelism=5).range(300_000)
        return sorted(numbers.groupBy(F.col("id") % 7).agg(F.sum(F.sqrt("id") / 3)).collect())

    assert sums(0) == sums(3)


def test_a_query_survives_a_killed_rank(make_session, expected, tmp_path):
    spark, mark = with_tables(make_session(2)), str(tmp_path / "killed")

    @F.udf("long")
    def dying(id):
        if id == 300_000 and not os.path.exists(mark):
            open(mark, "w").close()
            os.kill(os.getpid(), signal.SIGKILL)
        return id

    spark.table("facts").withColumn("id", dying("id")).createOrReplaceTempView("facts")
    assert Counter(map(tuple, spark.sql(QUERIES[3]).collect())) == expected[3]
    assert Counter(map(tuple, spark.sql(QUERIES[6]).collect())) == expected[6]
    assert os.path.exists(mark)


def test_a_setting_that_would_change_results_is_refused(spark):
    assert spark.conf.get("spark.sql.caseSensitive") == "false"
    spark.conf.set("spark.sql.adaptive.enabled", False)
    with pytest.raises(NotSupportedYet, match="groupByOrdinal"):
        spark.conf.set("spark.sql.groupByOrdinal", False)
    with pytest.raises(NotSupportedYet, match="caseSensitive"):
        spark.sql("set spark.sql.caseSensitive=true")


def test_a_group_that_outgrows_memory_is_refused(make_session):
    numbers = make_session(0, 64 << 20).range(8_000_000)
    with pytest.raises(SparkRuntimeException, match="percentile_approx"):
        numbers.agg(F.median("id")).collect()
    assert numbers.groupBy(F.col("id") % 50).agg(F.median("id").alias("m")).agg(F.max("m")).first()[0] == 4_000_024


def test_batches_of_long_values_are_short(spark):
    def sizes(batches):
        return ([batch.nbytes] for batch in batches)

    long = spark.range(1500, numPartitions=1).select(F.concat(F.repeat(F.lit("ab"), 30_000), "id"))
    measured = long._stored_rdd()._then(MapBatches(lambda _, batches: map(from_list, sizes(batches)))).collect()
    assert sum(measured) > 90e6 and max(measured) < 20e6
