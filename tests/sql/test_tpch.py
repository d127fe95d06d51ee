from decimal import Decimal

import duckdb
import pytest

from benchmarks import tpch


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    directory = tmp_path_factory.mktemp("tpch")
    # The smallest round scale at which every query has a result.
    tpch.generate(directory, 0.02)
    return {name: str(directory / f"{name}.parquet") for name in tpch.TABLES}


@pytest.mark.parametrize(("number", "text"), tpch.queries().items(), ids=list(tpch.queries()))
def test_answer_is_duckdbs(any_spark, tables, number, text):
    oracle = duckdb.connect(config={"threads": 1})
    for name, path in tables.items():
        any_spark.read.parquet(path).createOrReplaceTempView(name)
        oracle.read_parquet(path).create_view(name)
    expected, actual = oracle.execute(text).fetchall(), any_spark.sql(text).collect()
    assert expected and None not in expected[0]
    assert len(actual) == len(expected)
    for row, wanted in zip(actual, expected, strict=True):
        # DuckDB divides decimals as doubles, where Spark rounds to six places or more.
        pairs = zip(row, wanted, strict=True)
        values = [pytest.approx(float(v), abs=1e-6) if (type(v), type(w)) == (Decimal, float) else v for v, w in pairs]
        assert values == list(wanted)
