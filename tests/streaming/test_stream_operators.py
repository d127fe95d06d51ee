import random

import pandas as pd
import pytest

from firesteel.errors import AnalysisException
from firesteel.sql import Window
from firesteel.sql import functions as F

EVENTS = [1, 12, 20], [3, 35], [4, 14, 29, 31], [60]


def seconds(name):
    return F.col(name).cast("long")


def window_counts(events):
    counts = events.withWatermark("t", "10 seconds").groupBy(F.window("t", "10 seconds")).count()
    return counts.select(seconds("window.start"), "count")


def in_order(rows):
    return sorted(map(tuple, rows), key=str)


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("append", [[], [(0, 2)], [(10, 2)], [], [(20, 2), (30, 2)]]),
        ("update", [[(0, 1), (10, 1), (20, 1)], [(0, 2), (30, 1)], [(10, 2), (20, 2), (30, 2)], [(60, 1)], []]),
    ],
)
def test_rows_are_late_by_the_watermark_of_the_batch_before(any_spark, inbox, drain, mode, expected):
    batches, progress = drain(window_counts(inbox.add(*EVENTS).stream(any_spark)), mode)
    assert batches == expected
    assert [each.eventTime["watermark"][17:19] for each in progress] == ["00", "10", "25", "25", "50"]
    assert [each.stateOperators[0].numRowsTotal for each in progress] == [3, 3, 2, 3, 1]
    assert [each.stateOperators[0].numRowsDroppedByWatermark for each in progress] == [0, 0, 1, 0, 0]
    assert [each["numInputRows"] for each in progress] == [3, 2, 4, 1, 0]


AGGREGATES = (
    "count(*), count(v), sum(v), round(avg(v), 9), min(k), max(v), first(v), last(k), round(stddev(v), 9), "
    "sort_array(collect_list(v)), sort_array(collect_set(k)), approx_count_distinct(v), sum(v) filter (where v > 3), "
    "sum(cast(v as decimal(30, 2))), percentile_approx(v, 0.5)"
)


@pytest.mark.parametrize(
    "query",
    [
        f"select {AGGREGATES} from events",
        f"select k, {AGGREGATES} from events group by k",
        "select k, v / 2, count(*) from events group by 1, 2",
        "select window.start, k, sum(v) from events group by window(t, '20 seconds', '5 seconds'), k",
        "select session_window, k, sum(v) from events group by k, session_window(t, '6 seconds')",
        "select k, v, count(*) from events group by rollup(k, v)",
        "select k, count(*) n from events group by k having n > 5 order by n desc, k limit 2",
        "select k, count(*) from (select distinct k, v from events) group by k",
        "select distinct k from events",
        "select name, sum(v) from events left join (values ('a', 'A')) as names(k, name) using (k) group by 1",
        "select v, count(*) from (select v from events union all select v + 1 from events) group by v",
        "select count(*) from events where v in (select id from range(3))",
    ],
)
def test_a_complete_result_is_the_batch_query_s(spark, inbox, drain, query):
    draw = random.Random(1)
    for _ in range(3):
        inbox.add(
            [
                (draw.randrange(99), draw.choice(["a", "b", "c", None]), draw.choice([None, *range(9)]))
                for _ in range(20)
            ]
        )
    inbox.read(spark.read).createOrReplaceTempView("events")
    expected = in_order(spark.sql(query).collect())
    inbox.stream(spark).createOrReplaceTempView("events")
    assert drain(spark.sql(query), "complete")[0][-1] == expected


def test_state_with_many_keys_is_spread_over_the_ranks(any_spark, inbox, drain):
    inbox.add(*[[(1, key, 1) for key in range(first, first + 60_000)] for first in (0, 30_000, 60_000)])
    any_spark.conf.set("spark.sql.shuffle.partitions", 3)
    batches, progress = drain(inbox.stream(any_spark).groupBy("k").count().groupBy("count").count(), "complete")
    assert batches[-1] == [(1, 60_000), (2, 60_000)]
    assert progress[-1].stateOperators[0].numShufflePartitions == 3


def test_windows_of_windows(spark, inbox, drain):
    fine = (
        inbox.add(*EVENTS, [200])
        .stream(spark)
        .withWatermark("t", "10 seconds")
        .groupBy(F.window("t", "10 seconds"))
        .count()
    )
    coarse = fine.groupBy(F.window("window", "20 seconds")).sum("count").select(seconds("window.start"), "sum(count)")
    assert [row for batch in drain(coarse)[0] for row in batch] == [(0, 4), (20, 4), (60, 1)]


def test_sessions_are_joined_across_batches_and_given_when_they_end(any_spark, inbox, drain):
    events = inbox.add([1, 11], [6, (7, "b", 1)], [40], [2, 100]).stream(any_spark).withWatermark("t", "10 seconds")
    sessions = events.groupBy(F.session_window("t", "5 seconds"), "k").count()
    batches, _ = drain(sessions.select(seconds("session_window.start"), seconds("session_window.end"), "k", "count"))
    assert batches == [[], [], [], [(1, 16, "a", 4), (7, 12, "b", 1)], [(40, 45, "a", 1)]]


def test_sessions_of_a_batch_query(spark, inbox):
    events = inbox.add([0, 5, 10, 16, None, (0, "b", 30), (20, "b", 1), (50, "b", 0)]).read(spark.read)
    gap = F.when(F.col("k") == "a", "5 seconds").otherwise(F.concat("v", F.lit(" seconds")))
    sessions = events.groupBy("k", F.session_window("t", gap).alias("s")).count()
    found = sessions.select("k", seconds("s.start"), seconds("s.end"), "count").collect()
    assert in_order(found) == [("a", 0, 15, 3), ("a", 16, 21, 1), ("b", 0, 30, 2)]


def test_duplicates_are_dropped_across_batches(any_spark, inbox, drain):
    inbox.add([(1, "a", 1), (2, "a", 2), (3, None, 3)], [(4, "a", 4), (5, "b", None), (6, None, 6)])
    batches, _ = drain(inbox.stream(any_spark).dropDuplicates(["k"]).select("k", "v"))
    assert batches == [[("a", 1), (None, 3)], [("b", None)]]


def test_duplicates_are_forgotten_behind_the_watermark(spark, inbox, drain):
    inbox.add([(1, "a", 1)], [(5, "a", 2), (30, "b", 3)], [(31, "b", 4)], [(32, "a", 5), (2, "c", 6)])
    events = inbox.stream(spark).withWatermark("t", "10 seconds")
    assert drain(events.dropDuplicatesWithinWatermark(["k"]).select("v"))[0] == [[(1,)], [(3,)], [], [(5,)], []]
    batches, progress = drain(events.dropDuplicates(["t", "k"]).select("v"))
    assert [row for batch in batches for (row,) in batch] == [1, 2, 3, 4, 5]
    assert progress[-1].stateOperators[0].numRowsTotal == 3


def test_a_limit_holds_across_batches(spark, inbox, drain):
    assert list(map(len, drain(inbox.add(*EVENTS).stream(spark).limit(4))[0])) == [3, 1, 0, 0]


def test_each_batch_draws_its_own_random_values(spark, inbox, drain):
    batches, progress = drain(inbox.add([1], [1]).stream(spark).select(F.expr("uuid()"), F.unix_millis(F.now())))
    assert batches[0][0][0] != batches[1][0][0]
    assert [rows[0][1] for rows in batches] == [pd.Timestamp(each.timestamp).value // 10**6 for each in progress]


def test_a_function_keeps_state_until_it_times_out(any_spark, inbox, drain):
    def total(key, tables, state):
        if state.hasTimedOut:
            yield pd.DataFrame({"k": key, "total": state.get})
            state.remove()
        else:
            state.update([sum(state.getOption or ()) + sum(int(table.v.sum()) for table in tables)])
            state.setTimeoutTimestamp(state.getCurrentWatermarkMs() + 10_000)

    events = inbox.add([(1, "a", 1), (2, "b", 2)], [(30, "a", 3)], [(31, "a", 4)], [(99, "c", 5)]).stream(any_spark)
    groups = events.withWatermark("t", "0 seconds").groupBy("k")
    batches, _ = drain(
        groups.applyInPandasWithState(total, "k string, total long", "n long", "append", "EventTimeTimeout")
    )
    assert batches == [[], [], [("b", 2)], [], [("a", 8), ("c", 5)]]


def test_apply_in_pandas_sees_one_batch_at_a_time(spark, inbox, drain):
    sizes = (
        inbox.add(*EVENTS)
        .stream(spark)
        .groupBy("k")
        .applyInPandas(lambda rows: pd.DataFrame({"n": [len(rows)]}), "n int")
    )
    assert drain(sizes)[0] == [[(3,)], [(2,)], [(4,)], [(1,)]]


@pytest.mark.parametrize(
    ("build", "mode", "reason"),
    [
        (lambda s, _: s.groupBy("k").count(), "append", "withWatermark"),
        (lambda s, _: s.withWatermark("t", "1 second").groupBy("k").count(), "append", "withWatermark"),
        (lambda s, _: s, "complete", "needs an aggregation"),
        (lambda s, _: s.sort("k"), "append", "Sorting"),
        (lambda s, _: s.groupBy("k").count().sort("k"), "update", "Sorting"),
        (lambda s, _: s.groupBy("k").count().groupBy("count").count(), "update", "only in append"),
        (lambda s, _: s.agg(F.countDistinct("k")), "complete", "Distinct"),
        (lambda s, _: s.select(F.rank().over(Window.orderBy("v"))), "append", "window function"),
        (lambda s, _: s.join(s, "k"), "append", "two streams"),
        (lambda s, b: b.join(s, "k", "left"), "append", "stream on the right"),
        (lambda s, b: s.join(b, "k", "full"), "append", "full join"),
        (lambda s, b: s.union(b), "append", "union"),
        (lambda s, _: s.limit(1), "update", "limit"),
        (lambda s, _: s.dropDuplicatesWithinWatermark(["k"]), "append", "withWatermark"),
    ],
)
def test_what_cannot_run_incrementally_is_refused_at_start(spark, inbox, build, mode, reason):
    frame = build(inbox.stream(spark), inbox.read(spark.read))
    with pytest.raises(AnalysisException, match=reason):
        frame.writeStream.start(format="noop", outputMode=mode)
    assert spark.streams.active == []


@pytest.mark.parametrize("action", ["count", "collect", "show", "toPandas", "cache", "localCheckpoint"])
def test_a_stream_has_no_batch_actions(spark, inbox, action):
    with pytest.raises(AnalysisException, match=r"writeStream\.start"):
        getattr(inbox.stream(spark).dropDuplicates(["k"]), action)()


def test_a_session_is_given_again_when_it_grows(spark, inbox, drain):
    sessions = inbox.add([1, 20], [4]).stream(spark).groupBy(F.session_window("t", "5 seconds")).count()
    batches, _ = drain(sessions.select(seconds("session_window.start"), "count"), "update")
    assert batches == [[(1, 1), (20, 1)], [(1, 2)]]


def test_the_slowest_stream_holds_the_watermark_back(spark, inbox, drain):
    events = inbox.add([5], [100]).stream(spark)
    both = events.withWatermark("t", "1 second").union(events.withWatermark("t", "1 minute"))
    batches, progress = drain(both.groupBy(F.window("t", "10 seconds")).count().select("count"))
    assert batches == [[], [], [(2,)]] and progress[-1].eventTime["watermark"] == "1970-01-01T00:00:40.000Z"


def test_state_is_kept_even_if_no_row_can_pass(spark, inbox, drain):
    batches, progress = drain(inbox.add([1]).stream(spark).groupBy("k").count().where("false"), "update")
    assert batches == [[]] and progress[0].stateOperators[0].numRowsTotal == 1
