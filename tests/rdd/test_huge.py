"""Past the 2 GiB at which 32-bit sizes overflow, and past the memory budget."""

import resource

import numpy as np
import pytest

pytestmark = [pytest.mark.slow, pytest.mark.timeout(900)]

HUGE = 2_200_000_000


@pytest.mark.parametrize("make", [np.ones, lambda size, _: b"\1" * size], ids=["array", "bytes"])
def test_a_huge_broadcast(make_context, make):
    sc = make_context(2)
    shared = sc.broadcast(make(HUGE, np.uint8))
    assert sc.range(2).map(lambda _: (len(shared.value), shared.value[-1])).collect() == [(HUGE, 1)] * 2


def test_a_huge_partition_is_shuffled_and_collected(make_context):
    sc = make_context(2)
    records = sc.range(2200, numSlices=2).map(lambda x: b"%10d" % x * 100_000).coalesce(1).collect()
    assert sum(map(len, records)) == HUGE and [int(record[-10:]) for record in records] == list(range(2200))


def test_a_huge_record(make_context):
    (record,) = make_context(2).range(1).map(lambda _: b"x" * HUGE + b"y").repartition(2).collect()
    assert len(record) == HUGE + 1 and record.endswith(b"xy")


def test_one_key_with_forty_million_values(make_context):
    # Five ranks are started for this test alone, so their peak memory is its own.
    sc, budget = make_context(5, memory=128 << 20), 128 << 20
    groups = sc.range(40_000_000, numSlices=10).map(lambda x: ("hot", x)).groupByKey()
    assert groups.mapValues(lambda values: (len(values), sum(values))).lookup("hot") == [
        (40_000_000, 39_999_999 * 20_000_000)
    ]
    peaks = sc.range(5).barrier().mapPartitions(lambda _: [resource.getrusage(resource.RUSAGE_SELF).ru_maxrss << 10])
    assert peaks.max() < budget + (250 << 20)
