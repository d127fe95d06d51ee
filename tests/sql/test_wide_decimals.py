"""Decimals past 64 bits, against Python's ints."""

import random
from decimal import ROUND_HALF_UP, Context, Decimal

import numpy as np
import pytest

from firesteel.sql.runtime import integers
from firesteel.sql.runtime.values import numbers, of_numbers

EXACT = Context(200, ROUND_HALF_UP)


def some_integers(rng):
    bits = rng.choice([3, 62, 64, 80, 86, 100, 126, 127])
    return [rng.choice([-1, 1]) * rng.choice([2**bits - 1, rng.getrandbits(bits) + 1]) for _ in range(8)]


def test_arithmetic_is_exact():
    rng = random.Random(1)
    for _ in range(1500):
        a, b, c = lists = [some_integers(rng) for _ in range(3)]
        x, y, z = (
            integers.exactly("+", numbers(of_numbers(np.array(each, object))), integers.one(0)) for each in lists
        )
        assert integers.exactly("-", x, y).tolist() == [p - q for p, q in zip(a, b, strict=True)]
        assert integers.exactly("*", x, y).tolist() == [p * q for p, q in zip(a, b, strict=True)]
        assert (x <= y).tolist() == [p <= q for p, q in zip(a, b, strict=True)]
        ratios = [int(EXACT.to_integral_value(EXACT.divide(p * q, r))) for p, q, r in zip(a, b, c, strict=True)]
        assert integers.divided(x, z, y).tolist() == ratios


@pytest.mark.parametrize(
    "query",
    [
        "select d + d, d - 1, d * d, d / 7, -d, abs(d), d % 13, d div 3, sign(d), greatest(d, 5), d > 100 from {t}",
        "select round(d, 2), bround(d), floor(d), ceil(d, -1), string(d), double(d), try_cast(d as tinyint) from {t}",
        "select cast(d as decimal(30, 1)), try_cast(d as decimal(4, 1)), boolean(d), hash(d), array(d, d) from {t}",
        "select if(k = 1, d, null), coalesce(nullif(d, 0), 1), try_divide(1, d), try_multiply(d, 1e28bd) from {t}",
        "select k, sum(d), avg(d), min(d), max(d), count(distinct d), median(d) from {t} group by k order by k",
        "select d, sum(d) over (order by d, k rows 2 preceding) from {t} order by d desc limit 9",
        "select count(*) from {t} a join {t} b on a.d = b.d",
    ],
)
def test_queries_agree_with_those_on_objects(spark, tmp_path, query):
    rows = [(n % 3, Decimal(n * n * (n - 20)) / 8) for n in range(50)]
    objects = spark.createDataFrame(rows, "k int, d decimal(38, 18)")
    objects.write.parquet(tmp_path / "out")
    assert spark.sql(query, t=spark.read.parquet(tmp_path / "out")).collect() == spark.sql(query, t=objects).collect()


def test_sums_of_parts_may_pass_128_bits(spark):
    big = spark.range(0, 8, 1, 2).selectExpr(f"if(id < 4, 1, -1) * {'9' * 38}bd as d", "id")
    assert big.selectExpr("try_sum(abs(d))", "try_sum(if(id = 7, 0, d))").first() == (None, Decimal("9" * 38))
