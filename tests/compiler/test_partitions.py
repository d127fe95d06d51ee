"""Functions of a whole partition."""

import itertools
import json
from functools import partial

import numpy as np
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


def batches_of_three(records):
    batch = []
    for x in records:
        batch.append(x)
        if len(batch) == 3:
            yield batch
            batch = []


def one_list_again_and_again(records):
    batch = []
    for x in records:
        batch.append(x)
        if len(batch) == 3:
            yield 1, {"batch": batch}
            batch.clear()


def counts_so_far(records):
    counts, seen = {}, set()
    for x in records:
        counts[x % 3] = counts.get(x % 3, 0) + 1
        seen.add(x)
        yield counts if x else seen


def running_sums(records):
    total = np.zeros(2)
    for x in records:
        total[1:] += x
        yield total


def one_hot(records):
    for i, x in enumerate(records):
        vector = np.zeros(3)
        vector[i % 3] = x
        yield vector


@pytest.mark.parametrize("function", [one_list_again_and_again, counts_so_far, running_sums])
def test_changing_what_was_yielded_is_replayed(function):
    assert run(function, RECORDS[:20]).replayed_rows == 20


@pytest.mark.parametrize("function", [batches_of_three, one_hot])
def test_changing_what_is_yet_to_be_yielded_is_not(function):
    assert run(function, RECORDS).replayed_rows == 0


def words_of(x):
    return f"{x} {x * x} w{x % 7} {'long' * 200}".upper().split()


def tally(records):
    counts = {}
    for x in records:
        word = words_of(x)[2]
        counts[word] = counts.get(word, 0) + 1
    return counts.items()


def keeps_a_few(records):
    best, kept, seen, groups = "", [], set(), {}
    for i, x in enumerate(records):
        words = words_of(x)
        best = max(best, words[1]) if x == 100 else best
        if i % 97 == 0:
            kept.append(words)
            seen |= {words[0]}
        if i % 89 == 0:
            groups.setdefault(words[2], []).append(words[1])
            seen &= {words[0], *seen}
    return [best, kept, sorted(seen), groups]


def reads_ahead(records):
    documents = (json.loads(f'{{"a{x}": 1, "b{x}": 2}}') for x in records)
    return [key + words_of(next(records))[1] for document in documents for key in document]


@pytest.mark.parametrize("function", [tally, keeps_a_few])
def test_temporaries_are_freed_record_by_record(function):
    assert run(function, RECORDS * 3, room=100_000).replayed_rows == 0


def test_what_is_in_use_is_not_freed():
    assert run(reads_ahead, RECORDS[:999]).compiled_rows


@pytest.mark.parametrize("room", [100, 5000, 10**6])
@pytest.mark.parametrize("odd", [[], [None]])
def test_a_partition_of_lines(room, odd):
    lines = [*map(str, RECORDS), *odd, "é", ""]
    steps, batches = (
        [RowStep("mapPartitions", enumerate)],
        [from_list(lines[at : at + 70]) for at in range(0, 1003, 70)],
    )
    output = Pipeline(steps, Report(), "always", room=room).run(Stream.of_batches(batches), steps, 0)
    assert list(output.rows()) == list(enumerate(lines))


def skipping_a_header(index, lines):
    if index == 0:
        next(lines)
    for line in lines:
        try:
            yield int(line)
        except ValueError as error:
            yield len(str(error))


@pytest.mark.parametrize("index", [0, 1])
def test_odd_records_take_few_others_with_them(index):
    lines = ["x" if i % 50 == 7 else str(i) for i in range(5000)]
    steps, report = [RowStep("mapPartitions", partial(skipping_a_header, index))], Report()
    output = Pipeline(steps, report, "auto").run(Stream.of_batches([from_list(lines)] * 10), steps, 10**6)
    assert list(output.rows()) == list(skipping_a_header(index, iter(lines * 10)))
    assert index == 0 or report.compiled_rows > 40_000
