"""The wide API, on typed and object records. Figures to the last digit are PySpark 4.3.0's."""

import math
import random
from collections import Counter
from decimal import Decimal
from fractions import Fraction
from operator import add

import numpy as np
import pytest

from firesteel import BarrierTaskContext
from firesteel.errors import FiresteelError
from firesteel.rdd.statcounter import StatCounter

NAN, INF = math.nan, math.inf
TENTHS = [x / 10 for x in range(11)]


def in_other_batches(rdd):
    """The same partitions as objects, in batches of other sizes."""
    return rdd.mapPartitionsWithIndex(lambda _, records: list(records))


def seeded_results(rdd):
    pairs = rdd.keyBy(lambda x: x % 2)
    return [
        rdd.sample(False, 0.01, 7).collect(),
        rdd.sample(True, 0.01, 7).collect(),
        pairs.sampleByKey(True, {0: 0.01, 1: 0.02}, 7).collect(),
        rdd.randomSplit([1, 99], 7)[0].collect(),
        rdd.takeSample(False, 50, 7),
        rdd.takeSample(True, 50, 7),
        repr(rdd.stats()),
        rdd.countApproxDistinct(),
    ]


def test_results_depend_on_neither_batches_nor_ranks(make_context):
    expected = seeded_results(make_context(0).range(150_000, numSlices=3))
    assert seeded_results(in_other_batches(make_context(2).range(150_000, numSlices=3))) == expected


def test_equal_partitions_are_sampled_independently(sc2):
    rdd = sc2.parallelize([0, 1], 2).flatMap(lambda _: range(10_000))
    first, second = picks = rdd.sample(False, 0.1, 1).glom().collect()
    assert 850 < len(first) < 1150 and 50 < len({*first} & {*second}) < 150
    assert picks != rdd.sample(False, 0.1, 2).glom().collect()
    unseeded = rdd.sample(True, 2.5)
    assert unseeded.collect() == unseeded.collect() and 48_000 < unseeded.count() < 52_000


def test_sample_by_key(sc2):
    pairs = sc2.range(30_000).keyBy(lambda x: [None, "a", Fraction(1, 3)][x % 3])
    counts = pairs.sampleByKey(False, {None: 0, "a": 1, Fraction(1, 3): 0.5}, 1).countByKey()
    assert None not in counts and counts["a"] == 10_000 and 4700 < counts[Fraction(1, 3)] < 5300
    with pytest.raises(KeyError):
        pairs.sampleByKey(False, {"a": 1}).count()


def test_random_split_gives_each_record_once(sc2):
    parts = [part.collect() for part in sc2.range(10_000).randomSplit([0.1, 0, 0.3])]
    assert sorted(parts[0] + parts[2]) == list(range(10_000)) and not parts[1] and 2200 < len(parts[0]) < 2800


def test_take_sample_is_uniform(make_context):
    rdd = make_context(0).parallelize([0, 1, 2], 2)
    for with_replacement, outcomes in [(False, 6), (True, 9)]:
        counts = Counter(tuple(rdd.takeSample(with_replacement, 2, seed)) for seed in range(50 * outcomes))
        assert len(counts) == outcomes and 25 < min(counts.values()) <= max(counts.values()) < 80
    assert sorted(rdd.takeSample(False, 9)) == [0, 1, 2] and len(rdd.takeSample(True, 9)) == 9


def test_stats_round_as_sparks_do(sc2):
    draws = random.Random(1)
    numbers = [draws.gauss(5, 3) for _ in range(5000)]
    stats = sc2.parallelize(numbers, 7).stats()
    assert (stats.count(), stats.mean(), stats.stdev()) == (5000, 4.999291874056373, 2.9749476192956594)
    assert (sc2.parallelize(numbers[:20], 1) + sc2.parallelize(numbers, 1)).sampleStdev() == 2.974825210929761


@pytest.mark.parametrize(
    "values", [[], [1], [1, NAN, 3], [1.0, NAN, 3.0], [1.0, INF], [True, 2.5, 2**70], [np.ones(2), np.arange(2.0)]]
)
def test_stats_of_columns_are_those_of_objects(sc2, values):
    assert repr(sc2.parallelize(values, 1).stats().asDict()) == repr(StatCounter(values).asDict())


@pytest.mark.parametrize(
    ("values", "buckets", "expected"),
    [
        (range(51), 2, ([0, 25, 50], [25, 26])),
        (range(51), [5, 6, 40], ([5, 6, 40], [1, 35])),
        ([1.0, 5.0, None, NAN], 2, ([1.0, 3.0, 5.0], [1, 1])),
        ([1, 1], 3, ([1, 1], [2])),
        ([], [0, 1, 2], ([0, 1, 2], [0, 0])),
        ([1, INF, -INF, NAN], [-INF, 0, INF], ([-INF, 0, INF], [1, 2])),
        (["ab", "ac", "b"], ("a", "b", "c"), (("a", "b", "c"), [2, 1])),
        ([2**62, 2**62 + 1, 2**62 + 4], 2, ([2**62, 2**62 + 2, 2**62 + 4], [2, 1])),
        (TENTHS, TENTHS, (TENTHS, [1, 1, 2, 0, 1, 2, 1, 0, 1, 2])),
    ],
)
def test_histogram(sc2, values, buckets, expected):
    assert repr(sc2.parallelize(values).histogram(buckets)) == repr(expected)


@pytest.mark.parametrize(
    ("values", "buckets"),
    [([], 2), ([1, INF], 2), ([1], 0), ([1], [1]), ([1], [2, 1]), ([1], [1, 1]), ([1], [1, None])],
)
def test_impossible_histograms(sc2, values, buckets):
    with pytest.raises(ValueError, match="buckets"):
        sc2.parallelize(values).histogram(buckets)


def test_the_first_of_equal_extremes_wins(sc2):
    words = sc2.parallelize(["c", "bb", "a", "aa"], 3)
    assert (words.max(), words.min(), words.max(key=len), words.min(key=len)) == ("c", "a", "bb", "c")


def test_approximate_answers(sc2):
    rdd = sc2.range(200_000)
    assert (rdd.countApprox(1), rdd.sumApprox(1).high, rdd.meanApprox(1)) == (200_000, sum(range(200_000)), 99_999.5)
    assert rdd.context.parallelize([Decimal(1), Decimal(2)]).meanApprox(1) == 1.5
    assert rdd.countApproxDistinct(0.01) == pytest.approx(200_000, rel=0.03)
    assert rdd.countApproxDistinct(0.001) == 200_000
    assert sc2.parallelize([1, 1.0, "1", None, Fraction(1, 3)] * 9).countApproxDistinct() == 4


def test_tallies_keep_the_order_of_first_appearance(sc):
    values = [3, 1, 3.0, None, "a", 1, Fraction(1, 3), (1, 2)] * 5
    rdd = sc.parallelize(values, 6)
    pairs = rdd.map(lambda value: (value, 1))
    for tally in (rdd.countByValue(), pairs.countByKey(), pairs.reduceByKeyLocally(add)):
        assert repr(list(tally.items())) == repr(list(Counter(values).items()))
    assert rdd.countByValue()["absent"] == 0


def test_lookup_reads_one_partition_if_it_can(sc2):
    pairs = sc2.range(100_000).keyBy(lambda x: f"k{x % 50_000}")
    for rdd in (pairs, pairs.partitionBy(5), pairs.partitionBy(5, len), pairs.groupByKey(5).flatMapValues(list)):
        assert rdd.lookup("k7") == [7, 50_007] and rdd.lookup("absent") == []
        assert sc2.metrics()[-1].tasks == (1 if rdd.partitioner else 2)


def test_trees_keep_the_order(sc):
    letters = sc.range(300, numSlices=400).map(str)
    assert letters.treeReduce(add, 3) == letters.treeAggregate("", add, add) == "".join(map(str, range(300)))
    assert sc.metrics()[-1].tasks == 20
    assert sc.range(10, numSlices=5).treeAggregate(10, add, add) == 95


def test_zips(sc):
    numbers = sc.range(100_000, numSlices=3)
    assert numbers.zip(in_other_batches(numbers).map(str)).collect() == [(x, str(x)) for x in range(100_000)]
    assert numbers.filter(lambda x: x % 2).zipWithIndex().collect() == [(2 * i + 1, i) for i in range(50_000)]
    assert sc.parallelize("abcde", 3).zipWithUniqueId().values().collect() == [0, 1, 4, 2, 5]
    with pytest.raises(ValueError, match="equally long"):
        numbers.zip(numbers.filter(bool)).count()
    with pytest.raises(ValueError, match="same number of partitions"):
        numbers.zip(numbers.repartition(2))


def test_pipe(sc2):
    odd = sc2.parallelize([1, "a\n\n", "b\r", b"x", None, "", "x\ny", (1, "é")], 1)
    assert odd.pipe("cat").collect() == ["1", "a", "b\r", "b'x'", "None", "", "x", "y", "(1, 'é')"]
    assert odd.pipe("env", {"A": "b"}).collect() == ["A=b"]
    assert odd.pipe("printf abc").collect() == ["abc"]
    assert odd.pipe("false").collect() == []
    many = sc2.range(300_000, numSlices=2)
    assert many.pipe("cat").collect() == list(map(str, range(300_000)))
    assert many.pipe("head -1", checkCode=True).collect() == ["0", "150000"]
    assert many.pipe("yes").take(2) == ["y", "y"]
    with pytest.raises(RuntimeError, match="exited with code 1"):
        odd.pipe("false", checkCode=True).count()
    with pytest.raises(ZeroDivisionError):
        many.map(lambda x: 1 / (x - 100_000)).pipe("sort").count()


def test_foreach_partition_runs_a_generator(sc2):
    total = sc2.accumulator(0)
    sc2.range(10).foreachPartition(lambda records: total.add(sum(records)))
    sc2.range(10).foreachPartition(lambda records: (total.add(record) for record in records))
    assert total.value == 90


def test_barrier(sc, ranks):
    def greet(records):
        task = BarrierTaskContext.get()
        task.barrier()
        yield task.allGather(str(sum(records))), len(task.getTaskInfos())

    tasks = max(1, ranks - 1)
    expected = [(list(map(str, range(tasks))), tasks)] * tasks
    assert sc.range(tasks, numSlices=tasks).barrier().mapPartitions(greet).collect() == expected
    with pytest.raises(FiresteelError, match="a rank for each"):
        sc.range(9, numSlices=9).barrier().mapPartitions(greet).collect()


def test_a_task_that_leaves_a_barrier_stage_does_not_strand_the_others(sc2):
    def wait_unless_first(index, _, leave):
        return BarrierTaskContext.get().allGather() if index else leave()

    barrier = sc2.range(2, numSlices=2).barrier()
    with pytest.raises(ZeroDivisionError):
        barrier.mapPartitionsWithIndex(lambda *given: wait_unless_first(*given, lambda: 1 / 0)).collect()
    with pytest.raises(FiresteelError, match="without reaching"):
        barrier.mapPartitionsWithIndex(lambda *given: wait_unless_first(*given, list)).collect()
    assert sc2.range(3).count() == 3


def test_debug_string(sc2):
    counts = sc2.range(9).keyBy(abs).reduceByKey(add).cache()
    lines = counts.join(counts).setName("both").toDebugString().decode().splitlines()
    assert lines[0].startswith("(2) both PythonRDD")
    assert [line.strip() for line in lines[2:]] == [
        "+-(2) PythonRDD: Combine(add) [persisted]",
        "| ShuffledRDD: Shuffle ByHash",
        "+-(2) PythonRDD: keyBy(abs), Combine(add)",
        "| ParallelCollectionRDD: Scan range(0, 9)",
        "+-(2) PythonRDD: Combine(add) [as above]",
    ]


def test_explain_names_what_compiles_and_changes_nothing(sc2, capsys):
    def double(x):
        return x % 10, 2 * x

    def uncompilable(pair):
        calls.add(1)
        return eval("pair")

    calls = sc2.accumulator(0)
    pairs = sc2.range(10**12).map(double).cache()
    pairs.reduceByKey(add).map(uncompilable).explain()
    first, second = capsys.readouterr().out.split("Stage 2")
    assert "Shuffle" in first and any("double" in line and line.endswith(": compiled") for line in first.splitlines())
    assert any("uncompilable (" in line and not line.endswith(": compiled") for line in second.splitlines())
    assert calls.value == 0 and not sc2.metrics() and not sc2._scheduler.inventory.cached


def test_a_function_of_index_and_partition_compiles(make_context):
    sc = make_context(2)
    scaled = sc.range(400_000, numSlices=4).mapPartitionsWithIndex(lambda index, numbers: (n * index for n in numbers))
    assert scaled.sum() == sum(n * (n // 100_000) for n in range(400_000))
    assert sc.metrics()[-1].compiler.interpreted_rows == 0


def test_cached_objects_are_passed_on_as_stored(sc):
    from fractions import Fraction

    class Local(Fraction):
        pass

    pairs = [(i, Fraction(i % 7, 3)) for i in range(9000)]
    cached = sc.parallelize(pairs, 5).cache()
    assert cached.collect() == cached.collect() == cached.coalesce(2).collect() == pairs
    assert cached.values().countByValue() == {Fraction(i, 3): len(range(i, 9000, 7)) for i in range(7)}
    assert cached.takeOrdered(3, key=lambda pair: -pair[1]) == pairs[6:21:7]
    assert sc.parallelize([Local(1, 2)]).map(lambda x: type(x).__name__).collect() == ["Local"]
