"""Exact statistics, `match`, `**kwargs`, caches, slices that change a list, and writing CSV."""

import csv
import enum
import functools
import io
import math
import random
import statistics
from collections import namedtuple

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
