"""Iterative programs: thousands of steps, with no more work in a late round than in an early one."""

import sys
from operator import add

import pytest

ROUNDS = {
    "map": lambda rdd, one: rdd.map(lambda x: x + 1),
    "union": lambda rdd, one: rdd.union(one),
    "coalesce": lambda rdd, one: rdd.map(lambda x: x + 1).coalesce(1).cache(),
    "cache": lambda rdd, one: rdd.map(lambda x: x + 1).cache(),
    "shuffle": lambda rdd, one: rdd.map(lambda x: (0, x + 1)).reduceByKey(add).values(),
}


@pytest.mark.parametrize("kind", ROUNDS)
def test_two_thousand_rounds_before_an_action(make_context, kind):
    sc = make_context(2)
    rdd = one = sc.parallelize([1], 1)
    for _ in range(2000):
        rdd = ROUNDS[kind](rdd, one)
    assert rdd.sum() == 2001
    assert rdd.toDebugString()


@pytest.mark.parametrize("kind", ["coalesce", "cache", "shuffle"])
def test_late_rounds_make_no_more_calls_than_early_ones(make_context, kind):
    sc = make_context(0)
    rdd = sc.parallelize([1], 1)

    def run(rounds):
        nonlocal rdd
        for _ in range(rounds):
            rdd = ROUNDS[kind](rdd, None)
            rdd.count()

    def calls_in(rounds):
        events = []
        sys.setprofile(lambda *_: events.append(None))
        try:
            run(rounds)
        finally:
            sys.setprofile(None)
        return len(events)

    run(64)
    early = calls_in(128)
    run(832)
    assert calls_in(128) < 1.1 * early
    assert rdd.collect() == [1153]
