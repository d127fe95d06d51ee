"""Functions of a whole partition."""

import itertools

import pytest
from differential import drain, same

from firesteel.columns import INT, Stream, from_list
from firesteel.columns.stream import sliced
from firesteel.compiler.pipeline import Pipeline
from firesteel.compiler.report import Report
from firesteel.compiler.rowwise import is_rowwise
from firesteel.compiler.steps import RowStep, interpret

RECORDS = [(i * 37) % 101 for i in range(1000)]
WEIGHTS = [1, 2, 3]


def with_set_up(records):
    import math

    scale, small = math.sqrt(len(WEIGHTS)), [1, 2, 3]
    for x in records:
        if x in small:
            continue
        try:
            yield scale / (x - 50)
        except ZeroDivisionError:
            yield None
        yield from (x * weight for weight in WEIGHTS)


def running_total(records):
    total = 0
    for x in records:
        total += x
        yield total


def summary(records):
    low = high = next(records)
    for x in records:
        low, high = min(low, x), max(high, x)
    yield low, high


def until_zero(records):
    for x in records:
        if x == 100:
            break
        yield x


def distinct(records):
    seen = []
    for x in records:
        if x not in seen:
            seen.append(x)
            yield x


def with_a_header(records):
    yield -1
    for x in records:
        yield x + 1


def with_a_remembered_cell(records):
    for x in records:
        if x % 7 == 0:
            last = x
        yield sum(last + weight for weight in WEIGHTS)


def with_a_counter(records):
    numbers = itertools.count()
    return ((next(numbers), x) for x in records)


ROWWISE = [
    with_set_up,
    lambda records: records,
    lambda records: (x * x for x in records if x % 2),
    lambda records: map(abs, filter(lambda x: x > 3, (-x + 50 for x in records))),
    lambda records: ((x, y) for x in records for y in range(x % 3)),
]
STATEFUL = [
    running_total, summary, until_zero, distinct, with_a_header, with_a_remembered_cell, with_a_counter, enumerate,
    lambda records: [sum(records)],
    lambda records: [x + 1 for x in records],
    lambda records: sorted(records)[:5],
    lambda records: itertools.islice(records, 1, None),
    lambda records: ((x, i) for i, x in enumerate(records)),
    lambda records: ((x, y) for y in range(2) for x in records),
]  # fmt: skip


def run(function, records, **options):
    steps = [RowStep("map", abs), RowStep("mapPartitions", function), RowStep("map", lambda x: (x, 1))]
    report, batches = Report(), sliced(from_list(records), 300)
    found = drain(Pipeline(steps, report, "always", **options).run(Stream.of_batches(batches), steps, 0).rows())
    assert same(found, drain(interpret(steps, records)))
    return report


@pytest.mark.parametrize("function", ROWWISE + STATEFUL)
def test_compiled(function):
    assert is_rowwise(function, INT) == (function in ROWWISE)
    assert run(function, RECORDS).compiled_rows == 2 * len(RECORDS)
    run(function, [])


def test_an_odd_record_costs_only_its_lot():
    assert run(ROWWISE[2], [*RECORDS, 2**40 + 1, *RECORDS]).replayed_rows <= 64


def test_state_is_replayed_from_the_start():
    assert run(running_total, [*RECORDS, 2**63 - 1, *RECORDS]).replayed_rows == 2001


def test_an_error_upstream_comes_in_its_turn():
    run(running_total, [*RECORDS, None, *RECORDS])
    run(until_zero, [*RECORDS, None, *RECORDS])


def test_a_large_partition_is_not_held():
    assert run(running_total, RECORDS, room=3000).interpreted_rows == len(RECORDS)
