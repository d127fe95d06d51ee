"""Random draws and accumulator updates happen once a row and in order, whichever rows are replayed."""

import random

import numpy as np
import pytest
from differential import check_steps, same

from firesteel.columns import Stream, from_list
from firesteel.compiler.pipeline import Pipeline
from firesteel.compiler.report import Report
from firesteel.compiler.steps import RowStep
from firesteel.shared.accumulators import Accumulator, AccumulatorParam, AddingAccumulatorParam

# Squaring the large ones overflows, so they are replayed.
RECORDS = [2**40 if i % 97 == 5 else i for i in range(1500)]
OWN = random.Random()


def run(function, mode):
    steps, report = [RowStep("map", function)], Report()
    output = Pipeline(steps, report, mode).run(Stream.of_batches([from_list(RECORDS)]), steps, 0)
    return list(output.rows()), report


def shuffled(x):
    cards = list(range(6))
    random.shuffle(cards)
    return cards, x * x


@pytest.mark.parametrize(
    "function",
    [
        lambda x: (random.random(), x * x, random.random()),
        lambda x: (sum(random.random() < 0.5 for _ in range(700)), x * x),
        lambda x: (random.randint(1, 6), random.randrange(2**40), random.randrange(10, -5, -3), x * x),
        lambda x: (random.uniform(-1, 1), random.choice([1, 2.5, None]), random.getrandbits(33), x * x),
        lambda x: (random.gauss(x, 2), x * x, random.expovariate(2.0), random.normalvariate(0, 1)),
        lambda x: (OWN.random(), random.random(), x * x),
        shuffled,
    ],
)
def test_draws_are_those_of_cpython(function):
    outcomes = []
    for mode in ("off", "always"):
        random.seed(7)
        OWN.seed(8)
        rows, report = run(function, mode)
        outcomes.append((rows, random.getstate(), OWN.getstate()))
    assert outcomes[0] == outcomes[1]
    assert report.replayed_rows == RECORDS.count(2**40)


class Joining(AccumulatorParam):
    def addInPlace(self, value1, value2):
        return value1 + value2


def test_accumulators():
    outcomes = []
    for mode in ("off", "always"):
        count, total = Accumulator(0, AddingAccumulatorParam(0)), Accumulator(0.0, AddingAccumulatorParam(0.0))
        trail = Accumulator([], Joining())

        def function(x, total=total, trail=trail):
            nonlocal count
            count += 1
            total.add(x / 3)
            if x % 2 == 0:
                count.add(2)
                trail.add([x])
            return x * x

        _, report = run(function, mode)
        outcomes.append((count.value, total.value, trail.value))
    assert outcomes[0] == outcomes[1]
    assert report.replayed_rows == RECORDS.count(2**40)


def test_a_capture_that_another_step_changes_is_not_compiled():
    seen = []
    steps = [RowStep("map", lambda x: x + len(seen)), RowStep("map", lambda x: seen.append(x) or x)]
    output = Pipeline(steps, Report(), "always").run(Stream.of_batches([from_list([0, 0, 0])]), steps, 0)
    assert list(output.rows()) == [0, 1, 2]


def test_neighbours_of_an_interpreted_step_compile():
    steps = [("map", lambda x: x + 1), ("map", lambda x: complex(x).real), ("filter", lambda x: x > 3)]
    report = check_steps(steps, RECORDS, compiles=False)
    assert report.compiled_rows == 2 * report.interpreted_rows == 2 * len(RECORDS)


def test_a_capture_that_is_filled_elsewhere_in_the_stage_is_not_compiled():
    table = []
    steps = [RowStep("map", lambda x: x + len(table))]

    def filling():
        for x in range(3):
            table.append(x)
            yield x

    output = Pipeline(steps, Report(), "always", [filling]).run(Stream.of_rows(filling()), steps, 0)
    assert list(output.rows()) == [1, 3, 5]


def test_a_list_that_is_yielded_again_and_again_is_seen_as_it_was():
    def prefixes(n):
        prefix = []
        for i in range(n):
            prefix.append(complex(i).real)
            yield prefix

    check_steps([("flatMap", prefixes), ("map", len)], [3, 4], compiles=False)


def test_a_reducer_sees_each_change_that_a_map_makes(sc2):
    state = {"last": 0}

    class Seen:
        count = 0

    def note(x):
        state["last"] = x
        return x % 2, 1

    def count(x):
        Seen.count += 1
        return x

    numbers = sc2.parallelize(range(100), 1)
    sums = numbers.map(note).reduceByKey(lambda a, b: a + state["last"]).collectAsMap()
    assert sums == {0: 1 + sum(range(2, 100, 2)), 1: 1 + sum(range(3, 100, 2))}
    indirect = numbers.map(lambda x: (lambda: state)().update(last=x) or (x % 2, 1))
    assert indirect.reduceByKey(lambda a, b: a + state["last"]).collectAsMap() == sums
    assert numbers.map(count).aggregate(0, lambda a, _: a + Seen.count, max) == 5050


def overflows_at_times(x):
    return (x + 2**31) ** 3 if x % 21 == 0 or x % 10 == 3 else x


def reseeding(x):
    if x % 7 == 0:
        random.seed(x)
    drawn = [random.random() for _ in range(x % 5 * 100)], random.gauss(0, 1)
    return drawn, overflows_at_times(x)


def numpy_draws(x):
    if x % 7 == 0:
        np.random.seed(x)
    scalars = np.random.rand(), np.random.uniform(-1, x), np.random.randint(1 + x), np.random.normal(x, 2)
    arrays = np.random.random(x % 5 * 100), np.random.randn(2, 2).sum(), np.random.randint(-2, x, size=3)
    return scalars, arrays, overflows_at_times(x)


@pytest.mark.parametrize("function", [reseeding, numpy_draws])
def test_seeding_and_numpy(function):
    def outcome(mode):
        random.seed(1)
        np.random.seed(1)
        steps, report = [RowStep("map", function)], Report()
        output = Pipeline(steps, report, mode).run(Stream.of_batches([from_list(list(range(1, 90)))]), steps, 0)
        return [list(output.rows()), random.gauss(0, 1), np.random.randn(2)], report

    (found, report), (expected, _) = outcome("always"), outcome("off")
    assert same(found, expected, 1e-14)
    assert report.compiled_rows > 70
    assert report.replayed_rows
