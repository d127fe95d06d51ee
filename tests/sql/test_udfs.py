"""Users' functions of rows, batches, groups and tables."""

import datetime
from collections.abc import Iterator

import pandas as pd
import pytest

from firesteel.errors import PySparkException
from firesteel.sql import Row
from firesteel.sql import functions as F


def values(frame):
    return [row[0] for row in frame.collect()]


@pytest.mark.parametrize("mode", ["off", "always"])
def test_rows(make_session, monkeypatch, mode):
    monkeypatch.setenv("FIRESTEEL_COMPILE", mode)
    frame = make_session(2).createDataFrame([(n, None if n % 3 else f"w{n}") for n in range(9)], ["n", "word"])
    both = F.udf(lambda n, word: (n * 2, word and [word.upper()]), "twice int, words array<string>")
    assert values(frame.select(both("n", "word"))) == [(n * 2, None if n % 3 else [f"W{n}"]) for n in range(9)]


@pytest.mark.parametrize(
    ("kind", "result", "stored"),
    [
        ("string", True, "true"),
        ("string", 12, "12"),
        ("string", [1.5], "[1.5]"),
        ("double", 1, 1.0),
        ("int", 1.9, 1),
        ("int", "12", 12),
        ("boolean", 2, True),
        ("date", datetime.date(2020, 1, 1), datetime.date(2020, 1, 1)),
        ("struct<a:int,b:int>", {"b": 1}, Row(a=None, b=1)),
        ("map<string,int>", {"b": 1}, {"b": 1}),
    ],
)
def test_results_are_coerced(spark, kind, result, stored):
    assert repr(values(spark.range(1).select(F.udf(lambda: result, kind)()))) == repr([stored])


@pytest.mark.parametrize("result", ["a", 2**40, True, [1], float("nan")])
def test_a_result_that_is_no_int_is_an_error(spark, result):
    with pytest.raises(PySparkException):
        spark.range(1).select(F.udf(lambda _: result, "int")("id")).collect()


def test_only_the_rows_that_reach_a_function_are_given_to_it(spark):
    inverse, numbers = F.udf(lambda n: 1 / n, "double"), spark.range(3)
    assert values(numbers.select(F.when(numbers.id > 0, inverse("id")))) == [None, 1, 0.5]
    assert values(numbers.filter(numbers.id > 0).filter(inverse("id") < 1)) == [2]
    with pytest.raises(ZeroDivisionError):
        numbers.select(inverse("id")).collect()


def test_captures_are_fixed_when_a_function_is_applied(any_spark):
    frame, shared = any_spark.range(1), any_spark.sparkContext.broadcast({"step": 10})
    for times in (1, 2):
        frame = frame.withColumn("id", F.udf(lambda n: n + times * shared.value["step"], "long")("id"))  # noqa: B023
    assert values(frame) == [30]


def test_registered_functions_and_keywords(spark):
    minus = spark.udf.register("Less", lambda a, b: a - b, "long")
    assert spark.sql("select less(5, 3)").collect()[0].asDict() == {"Less(5, 3)": 2}
    assert values(spark.range(1, 2).select(minus(b="id", a=F.lit(7)))) == [6]


def test_pandas_functions(any_spark):
    starts = any_spark.sparkContext.accumulator(0)

    @F.pandas_udf("string")
    def label(numbers: pd.Series) -> pd.Series:
        return "n" + numbers.astype(str)

    @F.pandas_udf("long")
    def negated(batches: Iterator[pd.Series]) -> Iterator[pd.Series]:
        starts.add(1)
        for numbers in batches:
            yield -numbers

    @F.pandas_udf("double")
    def middle(numbers: pd.Series) -> float:
        return numbers.median()

    numbers = any_spark.range(0, 200_001, 1, 2)
    assert numbers.select(F.max(label("id")), F.min(negated("id"))).first() == ("n99999", -200_000)
    assert starts.value == 2
    assert sorted(numbers.groupBy(numbers.id % 2).agg(middle("id")).collect()) == [(0, 100_000), (1, 100_000)]
    with pytest.raises(PySparkException, match="gave 1 results"):
        numbers.select(F.pandas_udf(lambda numbers: numbers[:1], "long")("id")).collect()


def test_batches_and_groups(any_spark):
    frame = any_spark.createDataFrame([("a", 1), ("a", 3), (None, 5)], "key string, n int")
    other = any_spark.createDataFrame([(None,), ("z",)], "key string")
    large = frame.mapInPandas(lambda tables: (table[table.n > 1][["n", "key"]] for table in tables), frame.schema)
    assert large.collect() == [("a", 3), (None, 5)]
    assert frame.mapInArrow(lambda batches: batches, frame.schema).collect() == frame.collect()
    centred = frame.groupBy("key").applyInPandas(lambda group: group.assign(n=group.n - group.n.min()), frame.schema)
    assert set(centred.collect()) == {("a", 0), ("a", 2), (None, 0)}
    sizes = frame.groupBy("key").cogroup(other.groupBy("key"))
    sizes = sizes.applyInPandas(lambda key, a, b: pd.DataFrame([(*key, len(a), len(b))]), "key string, a int, b int")
    assert set(sizes.collect()) == {("a", 2, 0), (None, 1, 1), ("z", 0, 1)}


def test_table_functions(any_spark):
    @F.udtf(returnType="letter string")
    class Letters:
        def eval(self, word):
            yield from zip(word)

    @F.udtf(returnType="ids array<long>")
    class Gather:
        def __init__(self):
            self.ids = []

        def eval(self, row):
            self.ids.append(row.id)

        def terminate(self):
            yield (self.ids,)

    any_spark.udtf.register("letters", Letters)
    assert values(Letters(F.lit("ab"))) == values(any_spark.sql("select * from letters('ab')")) == ["a", "b"]
    table = any_spark.range(5).asTable().partitionBy(F.col("id") % 2).orderBy(F.desc("id"))
    assert sorted(values(Gather(table))) == [[3, 1], [4, 2, 0]]


def test_a_udf_hinted_with_series_gets_batches(spark):
    @F.udf("string")
    def label(numbers: pd.Series) -> pd.Series:
        return "n" + numbers.astype(str)

    assert values(spark.range(2).select(label("id"))) == ["n0", "n1"]
