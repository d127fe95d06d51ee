import re
from datetime import date
from pathlib import Path

import pytest

from firesteel import errors
from firesteel.errors import AnalysisException, ParseException
from firesteel.sql import functions as F

CASES = re.findall(r"^([^#\s].*)\n    (.*)\n(?:    (.*))?", Path(__file__).with_name("queries.txt").read_text(), re.M)


@pytest.fixture
def sql(spark):
    rows = [(1, 10, "x"), (2, 20, "y"), (2, None, "z"), (None, 5, None)]
    spark.createDataFrame(rows, "a int, b int, s string").createOrReplaceTempView("t")
    spark.createDataFrame([(1, 1), (1, 2), (3, None)], "a int, c int").createOrReplaceTempView("u")
    return spark.sql


@pytest.mark.parametrize(("text", "columns", "rows"), CASES, ids=[case[0][:70] for case in CASES])
def test_gives_what_spark_gives(sql, text, columns, rows):
    if not rows:
        with pytest.raises(getattr(errors, columns)):
            sql(text).collect()
        return
    frame = sql(text)
    actual = ["|".join(map(str, row)) for row in frame.collect()]
    is_ordered = "order by" in re.sub(r"\([^()]*\)", "", text)
    assert ", ".join(f"{name!r} {kind}" for name, kind in frame.dtypes) == columns
    assert repr(actual if is_ordered else sorted(actual)) == rows


@pytest.mark.parametrize(
    ("text", "place"),
    [
        ("selec 1", "line 1, column 1"),
        ("select a,\n  , b from t", "line 2, column 3"),
        ("select a from t\nwhere", "line 2, column 1"),
        ("select 'abc", "line 1, column 8"),
        ("select * from t join u on where a = 1", "line 1, column 24"),
        ("select * from t,", "line 1, column 16"),
        ("select 1; select 2", "line 1, column 9"),
        ("drop table t now", "line 1, column 14"),
        ("", "line 1, column 1"),
    ],
)
def test_syntax_errors_say_where(sql, text, place):
    with pytest.raises(ParseException, match=place):
        sql(text)


@pytest.mark.parametrize(
    "text",
    [
        "select a from t for update",
        "select distinct on (a) b from t",
        "select a into x from t",
        "select * replace (1 as a) from t",
        "select a from t fetch first 1 rows only",
        "select a from t limit 10 percent",
        "select a from t union by name select a from u",
        "select a from t order by a with fill",
        "select * from t asof join u on t.a > u.a",
        "select * from t version as of 1",
        "select s collate utf8_lcase from t",
        "select collect_list(a order by b) from t",
        "select sum(a) over (order by a rows 1 preceding exclude current row) from t",
        "select a > all (select c from u) from t",
        "select abs(x => 1)",
    ],
)
def test_a_clause_is_never_dropped(sql, text):
    with pytest.raises(AnalysisException, match=r"UNSUPPORTED_FEATURE|PARSE_SYNTAX_ERROR"):
        sql(text)


def test_parameters_are_values(sql):
    hostile = "x' or '1' = '1 ${a} {b} :c ?"
    assert sql("select :v from t where s = :v or b = :n", {"v": hostile, "n": 5}).collect() == [(hostile,)]
    assert sql("select ?, '?', (select ?) limit ?", [hostile, date(2020, 1, 2), 1]).first()[::2] == (
        hostile,
        date(2020, 1, 2),
    )
    assert sql("select {v}, {n} in {ns}", v=hostile, n=1, ns=(1, 2)).collect() == [(hostile, True)]
    with pytest.raises(AnalysisException, match=":missing"):
        sql("select :missing")
    with pytest.raises(AnalysisException, match="quotes"):
        sql("select '{v}'", v=1)


def test_keywords_may_be_frames_and_their_columns(spark):
    frame = spark.range(3)
    assert spark.sql("select {f.id} + 1 from {f} where {f}.id > {least}", f=frame, least=1).collect() == [(3,)]


def test_expressions_in_dataframes(spark, sql):
    frame = (
        spark.table("t").where("a in (select a from u)").select(F.expr("b * 2 as d"), "s").selectExpr("d + 1 e", "*")
    )
    assert frame.columns == ["e", "d", "s"]
    assert frame.collect() == [(21, 20, "x")]
    for text in ("", "a b c", "a; b"):
        with pytest.raises(ParseException):
            frame.selectExpr(text)


def test_long_lists_and_chains(sql):
    assert sql(f"select count(*) from values {', '.join(f'({n})' for n in range(2000))}").first()[0] == 2000
    assert sql(f"select b from t where {' or '.join(f'b = {n}' for n in range(20, 520))}").collect() == [(20,)]
