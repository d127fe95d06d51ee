"""Data on its way into and out of DataFrames: Python's values, RDDs, pandas and Arrow."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from firesteel.errors import PySparkException, ResultTooLarge
from firesteel.sql import Row
from firesteel.sql.types import ArrayType, DoubleType, StructField, StructType, UserDefinedType, VarcharType

VALUES = {
    "boolean": True,
    "tinyint": -128,
    "bigint": 2**40,
    "float": 1.5,
    "string": "né",
    "binary": b"\0",
    "date": datetime.date(1, 1, 1),
    "timestamp": datetime.datetime(1969, 12, 31, 23, 59, 59, 5),
    "timestamp_ntz": datetime.datetime(2020, 2, 29),
    "interval day to second": datetime.timedelta(-1, 5),
    "decimal(38,2)": Decimal("123456789012345678901234567890123456.78"),
    "array<array<date>>": [[datetime.date(2020, 1, 1), None], [], None],
    "map<string,double>": {"a": 1.0, "b": None},
    "struct<a:int,b:string>": Row(a=1, b=None),
}
SCHEMA = ", ".join(f"c{at} {kind}" for at, kind in enumerate(VALUES))
ROWS = [tuple(VALUES.values()), (None,) * len(VALUES)]
ROUTES = {
    "list": lambda frame: ROWS,
    "rdd": lambda frame: frame.rdd,
    "arrow": lambda frame: frame.toArrow(),
    "pandas": lambda frame: frame.toPandas(),
}


def test_round_trips(any_spark, subtests):
    frame = any_spark.createDataFrame(ROWS, SCHEMA)
    for name, route in ROUTES.items():
        with subtests.test(name):
            assert any_spark.createDataFrame(route(frame), SCHEMA).collect() == ROWS
    assert frame.limit(0).toPandas().shape == (0, len(VALUES)) and frame.limit(0).toArrow().num_rows == 0


@pytest.mark.parametrize(
    ("data", "schema", "rows"),
    [
        ([(None, [None]), (1, [2.0])], "_1:bigint,_2:array<double>", [(None, [None]), (1, [2.0])]),
        ([{"b": 1, "a": 2}, {"c": "x"}], "a:bigint,b:bigint,c:string", [(2, 1, None), (None, None, "x")]),
        ([Row(v=1), Row(v="a"), Row(v=True)], "v:string", [("1",), ("a",), ("true",)]),
        ([[{"k": 1}], [{"k": None}]], "_1:map<string,bigint>", [({"k": 1},), ({"k": None},)]),
        ([tuple(range(70))], ",".join(f"_{at + 1}:bigint" for at in range(70)), [tuple(range(70))]),
        (np.array([[1, 2]], np.int32), "_1:int,_2:int", [(1, 2)]),
        (pd.DataFrame({"a": [np.nan, 1], 3: pd.Categorical(["x", "y"])}), "a:double,3:string", [(None, "x"), (1, "y")]),
        (pa.table({"a": pa.array([255], pa.uint8())}), "a:smallint", [(255,)]),
    ],
)
def test_inference(spark, data, schema, rows):
    frame = spark.createDataFrame(data)
    assert (frame.schema.simpleString(), frame.collect()) == (f"struct<{schema}>", rows)


@pytest.mark.parametrize(
    ("data", "schema", "words"),
    [
        ([], None, "no rows"),
        ([(None,)], None, "No value shows"),
        ([(1,), (1.5,)], None, "both"),
        ([(2**63,)], None, "doesn't fit"),
        ([(1,)], "a double", "can't hold 1, a int, in the field `a`"),
        ([(128,)], "a tinyint", "128 doesn't fit"),
        ([(None,)], "a int not null", "not nullable"),
        ([(1, 2)], "a int", "doesn't have the fields"),
        ([None], "a int", "can't be None"),
        (pd.DataFrame({"a": [1.5]}), "a int", "doesn't fit"),
    ],
)
def test_bad_data(spark, data, schema, words):
    with pytest.raises(PySparkException, match=words):
        spark.createDataFrame(data, schema)


def test_rdds(any_spark):
    pairs = any_spark.sparkContext.range(100_000).map(lambda n: (n, None if n < 50 else str(n)))
    frame = pairs.toDF(["n"])
    assert frame.dtypes == [("n", "bigint"), ("_2", "string")]
    assert frame.rdd.map(lambda row: row.n + len(row._2 or "")).sum() == sum(
        n + len(s or "") for n, s in pairs.collect()
    )
    assert pairs.keys().toDF("int").first() == Row(value=0)


def test_later_rows_may_be_widened_but_never_cut(spark):
    assert spark.sparkContext.parallelize([(1.5,), (1,)]).toDF().collect() == [(1.5,), (1.0,)]
    with pytest.raises(PySparkException, match=r"can't hold 1\.5"):
        spark.sparkContext.parallelize([(1,), (1.5,)]).toDF().collect()


def test_pandas_has_pysparks_dtypes(spark):
    frame = spark.createDataFrame([(1, 1, True), (2, None, None)], "whole int, gappy int, flag boolean").toPandas()
    assert list(map(str, frame.dtypes)) == ["int32", "float64", "object"]


def test_pandas_reads_times_in_the_sessions_zone(spark):
    spark.conf.set("spark.sql.session.timeZone", "Asia/Tokyo")
    given = pd.DataFrame({"at": pd.to_datetime(["1970-01-01 09:00"]).as_unit("us")})
    frame = spark.createDataFrame(given)
    assert frame.select(frame.at.cast("long")).first() == (0,) and frame.toPandas().equals(given)


@pytest.mark.parametrize("action", ["collect", "toPandas"])
def test_a_result_that_is_too_large_is_refused(make_session, action):
    numbers = make_session(0, **{"spark.driver.maxResultSize": "1m"}).range(10**6)
    with pytest.raises(ResultTooLarge):
        getattr(numbers, action)()


def test_user_defined_types(any_spark, capsys):
    class ComplexType(UserDefinedType):
        @classmethod
        def sqlType(cls):
            return ArrayType(DoubleType())

        def serialize(self, number):
            return [number.real, number.imag]

        def deserialize(self, parts):
            return complex(*parts)

    schema = StructType([StructField("z", ComplexType()), StructField("name", VarcharType(3))])
    frame = any_spark.createDataFrame([(1 + 2j, "a"), (None, "b")], schema).repartition(2).sort("name")
    assert frame.collect() == [(1 + 2j, "a"), (None, "b")] and frame.toPandas().z[0] == 1 + 2j
    frame.show()
    assert "(1+2j)" in capsys.readouterr().out
