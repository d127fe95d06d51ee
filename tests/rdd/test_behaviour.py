"""What PySpark 4.3.0 was seen to do, and the faults that other engines have had."""

from collections import Counter
from operator import add

import numpy as np
import pytest


def with_types(records):
    return [(type(record), record) for record in records]


def test_parallelize_cuts_as_spark_does(sc2):
    assert sc2.parallelize(range(10), 4).glom().map(len).collect() == [2, 3, 2, 3]
    assert sc2.parallelize(list(range(10)), 4).glom().map(len).collect() == [2, 2, 2, 4]
    assert sc2.parallelize([1, 2, 3], 2).glom().collect() == [[1], [2, 3]]


def test_keys_are_equal_as_in_python(sc):
    keys = [1, 1.0, True, 0, 0.0, -0.0, None, None]
    assert sc.parallelize([[key, 1] for key in keys], 4).reduceByKey(add, 5).collectAsMap() == {1: 3, 0: 3, None: 2}
    assert sc.parallelize([(None, 1)]).join(sc.parallelize([(None, 2)])).collect() == [(None, (1, 2))]
    for key in ("foo", (None, 1)):
        assert sc.parallelize([(key, 1)] * 200, 20).groupByKey().mapValues(len).collect() == [(key, 200)]
    with pytest.raises(TypeError, match="unhashable"):
        sc.parallelize([([1], 1)]).reduceByKey(add).collect()


def test_partition_by(sc):
    keys = [-7, -1, 0, 1, 5, 2**40 + 1, -(2**63), 2**63, 2**64, 2**64 + 1, -(3**50), 10**400]
    pairs = sc.parallelize([(key, None) for key in keys], 2)
    for placed, place in [(pairs.partitionBy(3), hash), (pairs.partitionBy(3, abs), abs)]:
        assert placed.keys().glom().collect() == [[key for key in keys if place(key) % 3 == at] for at in range(3)]


def test_order(sc):
    pairs = [(i % 3, i) for i in range(100)]
    rdd = sc.parallelize(pairs, 7)
    assert rdd.groupByKey().mapValues(list).collectAsMap() == {key: list(range(key, 100, 3)) for key in range(3)}
    assert rdd.sortByKey(False).collect() == sorted(pairs, key=lambda pair: -pair[0])
    words = ["é", "z", "Z", "\uffff", "\U0001f600", "", "a\0", "a"]
    assert sc.parallelize(words, 3).sortBy(lambda word: word).collect() == sorted(words)


def test_zero_values(sc2):
    def append(items, item):
        items.append(item)
        return items

    zero = []
    assert sc2.parallelize([1, 2, 3, 4], 2).fold(10, add) == 40
    assert sc2.range(4, numSlices=3).aggregate(zero, append, add) == [0, 1, 2, 3]
    assert sc2.range(4, numSlices=3).treeAggregate(zero, append, add) == [0, 1, 2, 3]
    by_parity = sc2.range(4, numSlices=1).keyBy(lambda x: x % 2).aggregateByKey(zero, append, add)
    assert by_parity.collectAsMap() == {0: [0, 2], 1: [1, 3]}
    assert zero == []


@pytest.mark.parametrize("ranks", [0, 2])
def test_functions_work_on_copies_taken_at_the_action(make_context, ranks):
    sc, offset, seen = make_context(ranks), 1, []
    shifted = sc.range(2).map(lambda x: x + offset)
    offset = 10
    assert shifted.collect() == [10, 11]
    sc.range(5).foreach(lambda x: seen.append(x))
    assert seen == []
    for make in (lambda: [1], lambda: Counter("a")):
        cached = sc.parallelize([make(), make()]).cache()
        cached.foreach(lambda record: record.clear())
        cached.collect()[0].clear()
        assert cached.collect() == [make(), make()]


def test_an_accumulator_counts_again_unless_the_rdd_is_cached(sc):
    calls = sc.accumulator(0)
    rdd = sc.range(10, numSlices=4).map(lambda x: calls.add(1))
    rdd.count(), rdd.count()
    assert calls.value == 20
    rdd.cache().count(), rdd.count()
    assert calls.value == 30


def test_take_does_not_reach_a_bad_second_record(sc2):
    assert sc2.parallelize(["1", "x"], 1).map(int).take(1) == [1]
    assert sc2.parallelize(["1", "x"], 1).map(int).zipWithUniqueId().first() == (1, 0)


@pytest.mark.parametrize("method", ["map", "filter", "flatMap", "keyBy", "foreach", "sortBy", "foreachPartition"])
def test_stop_iteration_fails_the_job(sc2, method):
    with pytest.raises((RuntimeError, StopIteration)):
        getattr(sc2.range(3), method)(lambda _: next(iter(()))).count()


def test_empty_rdds(sc2):
    for empty in (sc2.emptyRDD(), sc2.parallelize([], 3)):
        assert (empty.sum(), empty.count(), empty.isEmpty(), empty.countByValue()) == (0, 0, True, {})
        for action, arguments in [("reduce", [add]), ("treeReduce", [add]), ("max", []), ("max", [abs]), ("first", [])]:
            with pytest.raises(ValueError, match="empty"):
                getattr(empty, action)(*arguments)


def test_every_record_keeps_its_type(sc2):
    pairs = [("a", 1), ("b", 2), (None, 4)]
    assert sc2.parallelize(pairs, 1).cache().collect() == pairs
    for odd in (0.5, "x", None):
        rdd = sc2.range(1_000_001, numSlices=2).map(lambda x, odd=odd: x if x < 1_000_000 else odd)
        assert with_types(rdd.coalesce(1).collect()[-2:]) == with_types([999_999, odd])


@pytest.mark.parametrize("mode", ["off", "always"])
def test_arithmetic_is_cpythons(make_context, mode):
    sc = make_context(0)
    sc._scheduler.compile_mode = mode
    for function, value in [
        (lambda x: x**2, 94906267),
        (lambda x: x**-1, 2),
        (lambda x: ~int(x), True),
        (lambda x: x // 2, -7),
        (lambda x: x > -1, np.uint64(2**63)),
    ]:
        assert with_types(sc.parallelize([value]).map(function).collect()) == with_types([function(value)])
    assert sc.parallelize([2**62] * 8, 2).sum() == 2**65
    assert sc.parallelize([("a", 2**62)] * 8, 2).reduceByKey(add).collect() == [("a", 2**65)]


def test_cartesian_twice(sc):
    rdd = sc.range(10, numSlices=2)
    rows = rdd.cartesian(rdd).cartesian(rdd).collect()
    assert len(rows) == len(set(rows)) == 1000


def test_outer_join_of_a_repeated_key(sc):
    left, right = sc.parallelize([("k", 1), ("k", 2)]), sc.parallelize([("k", 3), ("k", 4)])
    assert sorted(left.fullOuterJoin(right).values().collect()) == [(1, 3), (1, 4), (2, 3), (2, 4)]
