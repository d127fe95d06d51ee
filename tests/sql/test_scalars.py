"""Casts, maths, dates and intervals. A line in scalars/ is `expression => type: text`, or `=> error: CONDITION`."""

import calendar
import datetime
import random
from decimal import ROUND_HALF_EVEN, ROUND_HALF_UP, Decimal
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from firesteel.errors import PySparkException
from firesteel.sql import functions as F

ZONE = "America/Los_Angeles"


def computed(spark, kind, values, *expressions):
    """A tuple of results for each value of x."""
    frame = spark.createDataFrame([(value,) for value in values], f"x {kind}")
    return [tuple(row) for row in frame.selectExpr(*expressions).collect()]


def outcome(spark, expression):
    try:
        ((kind, text),) = spark.sql(f"select typeof({expression}), cast(({expression}) as string)").collect()
    except PySparkException as error:
        return f"error: {str(error)[1:].split(']')[0].split('.')[0]}"
    return f"{kind}: {'NULL' if text is None else text}"


@pytest.mark.parametrize("path", sorted(Path(__file__).with_name("scalars").iterdir()), ids=lambda path: path.stem)
def test_expressions_give_what_spark_gives(spark, path):
    spark.conf.set("spark.sql.session.timeZone", ZONE)
    spark.conf.set("spark.sql.ansi.enabled", path.stem != "ansi_off")
    expected = dict(line.split(" => ") for line in path.read_text("utf-8").splitlines())
    for expression, text in expected.items():
        if (got := outcome(spark, expression)) != text:
            # Transcendental functions may differ in the last bit, from Spark's and between processors.
            assert path.stem == "maths" and got.startswith("double: ") and text.startswith("double: "), expression
            assert 0 < abs(float(got[8:]) / float(text[8:]) - 1) < 1e-15, expression


def test_a_failed_cast_shows_the_first_bad_value(any_spark):
    texts = ["1", None, "two", "3"]
    assert computed(any_spark, "string", texts, "try_cast(x as int)") == [(1,), (None,), (None,), (3,)]
    with pytest.raises(PySparkException, match=r"CAST_INVALID_INPUT.*'two'"):
        computed(any_spark, "string", texts, "cast(x as int)")


def test_doubles_are_rounded_as_they_are_printed(spark):
    draw = random.Random(1)
    values = [round(draw.uniform(-50, 50), 3) * 10.0 ** draw.choice([0, 0, -3, 11, 13]) for _ in range(3000)]
    expected = []
    for value in values:
        up, even = (Decimal(repr(value)).quantize(Decimal("0.01"), mode) for mode in (ROUND_HALF_UP, ROUND_HALF_EVEN))
        expected.append((float(up), float(even), up, value))
    forms = ["round(x, 2)", "bround(x, 2)", "cast(x as decimal(30,2))", "double(string(x))"]
    assert computed(spark, "double", values, *forms) == expected


def test_the_calendar_agrees_with_pythons(spark):
    draw = random.Random(2)
    dates = [datetime.date.fromordinal(draw.randrange(1, 3_650_000)) for _ in range(3000)]
    forms = ["string(x)", "date(string(x))", "weekofyear(x)", "weekday(x)", "dayofyear(x)", "day(last_day(x))"]
    assert computed(spark, "date", dates, *forms) == [
        (str(d), d, d.isocalendar().week, d.weekday(), d.timetuple().tm_yday, calendar.monthrange(d.year, d.month)[1])
        for d in dates
    ]


@pytest.mark.parametrize("zone", [ZONE, "Australia/Lord_Howe", "Africa/Casablanca"])
def test_local_times_agree_with_pythons(any_spark, zone):
    any_spark.conf.set("spark.sql.session.timeZone", zone)
    draw = random.Random(3)
    seconds = [*range(1_580_000_000, 1_610_000_000, 3500), *[draw.randrange(-(2**32), 2**32) for _ in range(300)]]
    times = [datetime.datetime.fromtimestamp(second, ZoneInfo(zone)) for second in seconds]
    results = computed(any_spark, "long", seconds, "from_unixtime(x)", "unix_timestamp(from_unixtime(x))")
    assert results == [(f"{time:%Y-%m-%d %H:%M:%S}", time.replace(fold=0).timestamp()) for time in times]


def test_a_pattern_may_differ_from_row_to_row(spark):
    patterns = ["yyyy", None, "MMM", "yyyy"]
    results = computed(spark, "string", patterns, "date_format(date'2020-07-04', x)")
    assert results == [("2020",), (None,), ("Jul",), ("2020",)]


def test_legacy_patterns_are_lenient(spark):
    spark.conf.set("spark.sql.legacy.timeParserPolicy", "LEGACY")
    results = computed(spark, "string", ["1/2/98", "01/02/2011 3:04", "13/2/11"], "try_to_date(x, 'MM/dd/yy')")
    assert results == [(datetime.date(1998, 1, 2),), (datetime.date(2011, 1, 2),), (None,)]


def test_seeded_numbers_are_sparks_and_go_on_across_batches(any_spark):
    rows = any_spark.range(0, 300_000, 1, 2).select(F.rand(7).alias("x"), F.monotonically_increasing_id().alias("n"))
    assert rows.first() == (0.28188121484885875, 0)
    assert rows.agg(F.count_distinct("x"), F.max("n")).first() == (300_000, 2**33 + 149_999)


def test_a_query_reads_the_clock_once(any_spark):
    times = any_spark.range(0, 100_000, 1, 4).select(F.now().alias("a"), F.current_timestamp().alias("b"))
    ((first, second),) = times.distinct().collect()
    assert first == second
    assert any_spark.sql("select now() = (select max(now()) from range(3))").first()[0]


@pytest.mark.parametrize(
    ("durations", "expected"),
    [
        (["10 seconds"], [(-10, 1), (0, 2), (10, 1)]),
        (["10 seconds", "4 seconds", "1 second"], [(-7, 2), (-3, 2), (1, 2), (5, 2), (9, 2)]),
    ],
)
def test_windows_count_each_time_that_they_hold(any_spark, durations, expected):
    times = any_spark.createDataFrame([(-1,), (0,), (9,), (10,), (None,)], "x long")
    counts = times.groupBy(F.window(F.timestamp_seconds("x"), *durations)).count()
    assert sorted(counts.select(F.unix_seconds("window.start"), "count").collect()) == expected


def test_a_window_that_is_written_twice_is_one_window(spark):
    spark.range(2).select(F.timestamp_seconds("id").alias("t")).createOrReplaceTempView("times")
    window = "window(t, '20 seconds', '10 seconds')"
    assert spark.sql(f"select {window}, {window}.end from times").count() == 4
    counts = spark.sql(f"select unix_seconds(window.start), count(*) from times group by {window} order by 1")
    assert counts.collect() == [(-10, 2), (0, 2)]


@pytest.mark.parametrize(
    "query",
    [
        "select r = again from (select rand() as r, r as again from range(200))",
        "select u = v from (select uuid() as u, upper(u) as big, if(id < 0, '', lower(big)) as v from range(200))",
        "select pmod(rand() * 20 - 10, 7) >= 0 from range(200)",
        "select elt(int(rand() * 3) + 1, 'a', 'b', 'c') is not null from range(200)",
        "select nvl(nullif(floor(rand() * 2), 0), 1) = 1 from range(200)",
        "select sum(distinct k) = 10 from (select floor(rand() * 5) as k from range(2000) group by k)",
        "select sum(distinct k) = 190 from (select floor(rand() * 20) as k from range(2000) group by 1)",
        "select sum(distinct k) = 190 from (select floor(rand() * 20) as k from range(2000) group by rollup(1))",
        "select sum(distinct k) = 190 from (select *, floor(rand() * 20) k "
        "from (select 1, 2 from range(2000)) group by all)",
    ],
)
def test_a_random_value_that_is_used_twice_is_drawn_once(spark, query):
    assert {holds for (holds,) in spark.sql(query).collect()} == {True}


def test_seeded_draws_are_those_of_spark_in_a_key_and_in_between(spark):
    counts = spark.range(0, 100, 1, 1).groupBy(F.floor(F.rand(1) * 3)).count()
    assert sorted(counts.collect()) == [(0, 41), (1, 27), (2, 32)]
    assert spark.range(0, 1000, 1, 1).where("rand(1) between 0.2 and 0.5").count() == 293
