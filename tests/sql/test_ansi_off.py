"""spark.sql.ansi.enabled=false on columns, and beside ANSI mode. Single values are in scalars/ansi_off.txt."""

import pytest

from firesteel.errors import IllegalArgumentException, PySparkException
from firesteel.sql import functions as F

ANSI = "spark.sql.ansi.enabled"
ROWS = [(0, 2**63 - 1, "1.5", [1]), (1, None, None, None), (2, 0, "x", []), (3, 5, " -7 ", [4, 5])]
EXPECTED = {
    "n + n": [-2, None, 0, 10],
    "int(n)": [-1, None, 0, 5],
    "10 div n": [0, None, None, 2],
    "int(s)": [1, None, None, -7],
    "s * 2": [3.0, None, None, -14.0],
    "s = 1": [True, None, None, False],
    "coalesce(n, s, 'none')": [str(2**63 - 1), "none", "0", "5"],
    "string(cast(n as decimal(9, 8)))": [None, None, "0E-8", "5.00000000"],
    "items[1]": [None, None, None, 5],
    "size(items)": [1, -1, 0, 2],
    "sum(n) over (order by id)": [2**63 - 1] * 3 + [4 - 2**63],
}


def test_bad_values_do_not_touch_the_rows_beside_them(any_spark):
    any_spark.conf.set(ANSI, False)
    frame = any_spark.createDataFrame(ROWS, "id int, n long, s string, items array<int>")
    _, *columns = zip(*sorted(frame.selectExpr("id", *EXPECTED).collect()), strict=True)
    assert dict(zip(EXPECTED, map(list, columns), strict=True)) == EXPECTED


@pytest.mark.parametrize(
    "expression",
    [
        "int(id) + 2147483647",
        "1 / (id - 1)",
        "tinyint(id * 300)",
        "array(1)[id]",
        "next_day('2020-01-01', string(id))",
        "make_date(2020, id * 13, 1)",
        "to_date(string(id), 'yyyy')",
        "ceil(id * 1e30)",
    ],
)
def test_a_frame_keeps_its_mode(spark, expression):
    one = spark.range(1, 2)
    strict = one.withColumn("strict", F.expr(expression))
    spark.conf.set(ANSI, False)
    lenient, both = one.withColumn("strict", F.expr(expression)).cache(), strict.withColumn("x", F.expr(expression))
    assert len(lenient.collect()) == 1
    for failing in strict, both, lenient.union(strict):
        with pytest.raises(PySparkException):
            failing.collect()
    spark.conf.set(ANSI, True)
    assert both.select("x").first() == lenient.select("strict").first()


def test_in_with_a_subquery_keeps_its_mode(spark):
    query = "select id from range(3) where id in (select '01')"
    as_numbers = spark.sql(query)
    spark.conf.set(ANSI, False)
    assert as_numbers.collect() == [(1,)]
    assert spark.sql(query).collect() == []


@pytest.mark.parametrize("kind", ["view", "temporary view"])
def test_a_view_keeps_its_mode(spark, tmp_path, kind):
    spark.conf.set("spark.sql.warehouse.dir", str(tmp_path))
    spark.conf.set(ANSI, False)
    spark.sql(f"create {kind} ratios as select 1 / id as ratio from range(1)")
    spark.conf.set(ANSI, True)
    assert spark.table("ratios").collect() == [(None,)]


def test_an_insert_is_still_checked(spark, tmp_path):
    spark.conf.set("spark.sql.warehouse.dir", str(tmp_path))
    spark.conf.set(ANSI, False)
    spark.sql("create table small (n tinyint)")
    with pytest.raises(PySparkException, match="OVERFLOW"):
        spark.sql("insert into small values (300)")


def test_the_setting_is_true_or_false(spark):
    assert spark.conf.get(ANSI) == "true"
    with pytest.raises(IllegalArgumentException, match="true or false"):
        spark.conf.set(ANSI, "on")
