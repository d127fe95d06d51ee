"""Exact statistics, `match`, `**kwargs`, caches, slices that change a list, and writing CSV."""

import csv
import enum
import functools
import io
import itertools
import json
import math
import random
import statistics
from collections import namedtuple
from datetime import UTC, date, datetime, timedelta, timezone

import numpy as np
import pytest
from differential import check

_chance = random.Random(1)
SAMPLES = [
    *[[_chance.gauss(5, 10 ** _chance.randint(-12, 12)) for _ in range(_chance.randint(2, 40))] for _ in range(300)],
    *[[_chance.randint(-9, 9) for _ in range(_chance.randint(2, 5))] for _ in range(200)],
    [1, 2.0], [0.1] * 10, [0.0, 0.0], [5e-324, 1e-310], [1e100, 1.0, -1e100], [1e140, 3e-140], [2**52, -(2**52)],
]  # fmt: skip
AWKWARD = [[], [1], [2.5], [-0.0, -0.0], [1e308, 1e308], [math.inf, 1.0], [2**60 + 1, 1], [True, 2], [None, 1]]
EXACT = [
    math.fsum,
    *[getattr(statistics, name) for name in ["mean", "fmean", "variance", "pvariance", "stdev", "pstdev", "median"]],
]


@pytest.mark.parametrize("function", EXACT)
def test_statistics_are_equal_to_the_bit(function):
    check(lambda data: function(data), SAMPLES, replays=1)
    check(lambda data: function(data), AWKWARD, compiles=False)


def test_statistics_of_very_many_terms():
    check(lambda x: statistics.pvariance(x for _ in range(1_100_000)) if x else 0, [0], replays=0)
    check(lambda n: math.fsum([2.0**53 - 1, 0.3] * n), [600_000], replays=0)


def test_numpy():
    check(lambda data: (np.std(data, ddof=1), np.array(data).var(ddof=2), np.unique(data)), SAMPLES)


Pair = namedtuple("Pair", "left right")


def matched(record):
    match record:
        case Pair(0, right=right):
            return "pair", right
        case [] | None:
            return "empty"
        case ["add", int(a), *rest] if rest:
            return a + len(rest)
        case [_, *_, last]:
            return last
        case {"kind": "dot", "size": size}:
            return size
        case str() | 7:
            return "text or seven"
        case _:
            return -1


def test_match():
    records = [Pair(0, 1), Pair(1, 2), [], None, ("add", 1, 2), ("add", "x", 2), ("add", 1), [3], "ab", 7, 8]
    check(matched, [*records, {"kind": "dot", "size": 2}, {"kind": "line", "size": 3}, {"size": 1}], replays=0)


def options(first, /, *rest, scale=2, **others):
    others["seen"] = len(rest)
    return first * scale, others


@functools.cache
def label(x, prefix="n"):
    return f"{prefix}{x}"


@functools.cache
def fresh(x):
    return [x]


class Colour(enum.Enum):
    RED = 1


def test_keywords_caches_and_constants():
    check(lambda x: (options(x), options(x, 1, scale=3, first=x, b="c"), options(x, **{"a": x})), [1, 2], replays=0)
    check(lambda x: (label(x), Colour.RED.value + x, Colour.RED.name, math.lcm(x, 6)), [1, 0, -4], replays=0)
    check(lambda x: (hasattr(x, "split"), hasattr(x, "mro")), [1, "a", None], replays=0)
    assert not check(lambda x: fresh(x), [1], compiles=False).compiled_rows
    assert not check(lambda x: label(x, "m"), [1.0], compiles=False).compiled_rows


def spliced(bounds):
    low, high = bounds
    items = [0, 1, 2, 3]
    items[low:high] = ["a"] * (low or 0)
    items[:1] = items
    del items[high:low]
    items[len(items) :] = (x for x in range(2))
    return items


def test_assigning_to_a_slice():
    check(spliced, [(low, high) for low in (None, -9, -1, 0, 2, 9) for high in (None, -2, 0, 3, 9)], replays=0)


def as_csv(row):
    out = io.StringIO()
    count = csv.writer(out).writerow(row)
    out.write("é")
    csv.writer(out, delimiter="\t", lineterminator="").writerow(row)
    return count, out.getvalue()


def test_writing_csv():
    check(as_csv, [(1, 2.5, None), ("a,b", 'say "x"', " "), ("", "", "\t"), (True, [1, 2], "é")], replays=0)
    check(as_csv, [[""], [], ["a\nb"], ["a\r"], [None], 5], compiles=False)


MATRICES = [np.arange(6.0).reshape(shape) for shape in [(2, 3), (3, 2), (1, 6), (6, 1)]] + [np.eye(2, dtype=int)]


@pytest.mark.parametrize(
    "function",
    [
        lambda m: m,
        lambda m: (m * 2, [m + 1, m[0]]),
        lambda m: m.T @ m,
        lambda m: np.outer(m[0], m.sum(axis=1)),
        lambda m: (m.reshape(-1), m.reshape(-1, 2), np.reshape(m, (2, -1)), m[0].reshape(-1, 1) @ m[0].reshape(1, -1)),
    ],
)
def test_matrices_as_records(function):
    check(function, MATRICES[:4], replays=0)
    check(function, [*MATRICES, np.zeros((0, 2)), np.zeros((2, 0)), MATRICES[0].T, np.ones(2)], compiles=False)


def test_reshaping_what_does_not_fit():
    shapes = [(a, b) for a in (-2, -1, 0, 1, 2, 4, 6) for b in (-1, 0, 1, 3, 6)]
    check(lambda shape: np.arange(6).reshape(shape), shapes)
    check(lambda shape: np.arange(1).reshape(shape), shapes)


def test_dates_are_shuffled_as_columns(make_context, monkeypatch):
    monkeypatch.setenv("FIRESTEEL_COMPILE", "always")
    sc, zone = make_context(2), timezone(timedelta(hours=2))

    def moment(n):
        return datetime(1969, 12, 30) + timedelta(hours=n * 7 % 100)

    def gaps(times):
        ordered = sorted(times)
        return max(b - a for a, b in itertools.pairwise(ordered))

    moments, expected = sc.range(100, numSlices=3).map(moment).cache(), list(map(moment, range(100)))
    assert moments.collect() == expected
    assert moments.sortBy(lambda m: m).collect() == sorted(expected)
    assert (
        moments.keyBy(lambda m: m.hour % 2).groupByKey().mapValues(gaps).values().collect() == [timedelta(0, 7200)] * 2
    )
    days = moments.map(lambda m: ((m.date(), "x"), m)).reduceByKey(max)
    assert days.collectAsMap() == {(m.date(), "x"): m for m in sorted(expected)}
    assert not [own for own in sc.metrics() if own.compiler.interpreted_rows or own.compiler.replayed_rows]
    assert days.join(sc.parallelize([((date(1970, 1, 1), "x"), 1)])).count() == 1
    zoned = moments.map(lambda m: m.replace(tzinfo=zone) if m.hour % 2 else m.replace(tzinfo=UTC))
    same_instants = [m.replace(tzinfo=zone if m.hour % 2 else UTC) for m in expected]
    assert zoned.sortBy(lambda m: m).collect() == sorted(same_instants)
    assert zoned.countByValue() == dict.fromkeys(same_instants, 1)


def test_json_with_sorted_keys():
    def dumped(words):
        return json.dumps({word: {len(word): 1, -1: {"z": 1, "a": 2}} for word in words}, sort_keys=True)

    check(dumped, [["b", "a", "é", "B"], [], ["x"]], replays=0)
    check(lambda key: json.dumps({"a": 1, key: 2}, sort_keys=True), ["A", 1, None], compiles=False)
