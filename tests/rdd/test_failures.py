"""Users' errors, and the limits."""

import pickle
import resource
import signal
import threading

import pytest

from firesteel import StorageLevel, TaskContext
from firesteel.errors import FiresteelError, ResultTooLarge, ScratchFull


def story(caught):
    return "\n".join(caught.value.__notes__)


def test_an_exception_keeps_its_class_lines_and_record(sc):
    def parse(text):
        return int(text) + 1

    with pytest.raises(ValueError, match="invalid literal") as caught:
        sc.parallelize(["1", "2", "oops", "4"], 4).map(parse).keyBy(abs).groupByKey().collect()
    assert "return int(text) + 1" in story(caught) and "'oops'" in story(caught) and "partition 2" in story(caught)
    assert "firesteel/" not in story(caught)
    assert sc.range(10).keyBy(abs).groupByKey().count() == 10


def test_a_users_own_exception_class(sc2):
    class Refused(Exception):
        def __init__(self, code, reason):
            super().__init__(f"{code}: {reason}")
            self.code = code

    def refuse(a, b):
        raise Refused(7, "no")

    with pytest.raises(Refused, match="7: no") as caught:
        sc2.range(10).reduce(refuse)
    assert caught.value.code == 7


def test_a_closure_that_cannot_be_pickled_names_the_variable(sc2):
    guard, numbers = threading.Lock(), sc2.range(3)

    def helper(x):
        return guard and x

    with pytest.raises(pickle.PicklingError, match="variable 'helper' uses the variable 'guard', a lock"):
        numbers.map(lambda x: helper(x)).collect()
    with pytest.raises(pickle.PicklingError, match=r"variable 'numbers'.*only on the driver"):
        numbers.map(lambda x: numbers.count()).collect()


def test_a_task_is_retried_and_accumulates_once(make_context):
    def flaky(x):
        calls.add(1)
        return 1 / (TaskContext.get().attemptNumber() or x - 2)

    sc = make_context(2)
    calls = sc.accumulator(0)
    assert sc.range(4).map(flaky).count() == calls.value == 4
    with pytest.raises(ZeroDivisionError):
        make_context(2, spark_task_maxFailures=1).range(4).map(flaky).count()


def test_a_result_too_large(make_context):
    sc = make_context(2, spark_driver_maxResultSize="4m")
    rdd = sc.range(300_000, numSlices=20)
    with pytest.raises(ResultTooLarge, match="maxResultSize allows 4 MB"):
        rdd.collect()
    assert sum(rdd.toLocalIterator()) == sum(range(300_000))


def test_a_full_scratch_disk(make_context):
    def limit_files(nbytes):
        def limit(_):
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (nbytes, resource.getrlimit(resource.RLIMIT_FSIZE)[1]))
            return []

        sc.range(2, numSlices=2).barrier().mapPartitions(limit).count()

    sc = make_context(2, memory=8 << 20)
    shuffled = sc.range(4_000_000, numSlices=4).repartition(3)
    limit_files(1 << 20)
    try:
        with pytest.raises(ScratchFull, match="FIRESTEEL_SCRATCH"):
            shuffled.count()
    finally:
        limit_files(resource.getrlimit(resource.RLIMIT_FSIZE)[0])
    assert shuffled.stats().count() == 4_000_000


def test_evicted_rdds_are_recomputed_and_spilled_ones_are_not(make_context):
    sc = make_context(0, memory=12 << 20)
    runs = sc.accumulator(0)

    def persisted(level):
        rdd = sc.range(700_000, numSlices=1).mapPartitionsWithIndex(lambda _, rows: runs.add(1) or rows).persist(level)
        assert rdd.count() == rdd.count()
        return rdd

    for level, expected_runs in [("MEMORY_ONLY", 4), ("MEMORY_AND_DISK", 3), ("DISK_ONLY", 3)]:
        runs.value = 0
        rdds = [persisted(getattr(StorageLevel, level)) for _ in range(3)]
        assert rdds[0].stats().max() == 699_999 and runs.value == expected_runs
        for rdd in rdds:
            rdd.unpersist()


def nested(depth, kind):
    record = 1
    for _ in range(depth):
        record = kind([record])
    return record


@pytest.mark.parametrize("kind", [list, tuple])
def test_nesting(sc2, kind):
    record = nested(300, kind)
    assert sc2.parallelize([record]).repartition(2).collect() == [record]
    too_deep = sc2.range(1).map(lambda _: nested(100_000, kind))
    with pytest.raises(FiresteelError, match="nested too deeply"):
        too_deep.collect()
    with pytest.raises((RecursionError, TypeError), match=r"in a key|unhashable"):
        too_deep.distinct().count()
    with pytest.raises(pickle.PicklingError, match="deep"):
        sc2.parallelize([nested(100_000, kind)])


def test_records_that_share_their_parts(sc2):
    def tangle(_):
        record = []
        record.append(record)
        for _ in range(60):
            record = [record, record]
        return record

    (record,) = sc2.range(1).map(tangle).repartition(2).collect()
    for _ in range(60):
        record = record[1]
    assert record[0] is record or record[0][0] is record[0]


def test_a_record_that_cannot_be_pickled(sc2):
    with pytest.raises(FiresteelError, match=r"can't be pickled.*generator"):
        sc2.range(1).map(lambda x: (x for _ in "a")).collect()
