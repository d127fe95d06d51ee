"""NumPy's vectors and matrices."""

import numpy as np
import pytest
from differential import check
from hypothesis import given, settings
from hypothesis import strategies as st
from test_fold import check_fold

from firesteel.compiler.steps import FromZero

RANDOM = np.random.default_rng(1)
W, CENTRES, WIDE = RANDOM.normal(size=11), RANDOM.normal(size=(9, 11)), RANDOM.normal(size=300)
LISTED, TABLE = list(CENTRES), np.arange(6).reshape(3, 2)
POINTS = list(RANDOM.normal(size=(6, 11)) * 1000)
ODD = [np.array([]), np.array([-0.0]), np.array([0.0, -0.0]), np.array([1.0, np.nan, np.inf]), np.full(11, -0.0)]
COUNTS = [np.array([3, -1, 0, 7]), np.array([2**62, 2**62, 1, -5]), np.array([1]), np.array([], np.int64)]


def nearest(point):
    best, least = 0, float("inf")
    for i in range(len(LISTED)):
        distance = np.sum((point - LISTED[i]) ** 2)
        if distance < least:
            best, least = i, distance
    return best, least, (point, 1)


def changed_after_use(v):
    before, tail = v * 2, v[1:]
    v += 1
    tail[0] = 5
    v[2:4] *= 3
    return before, v, tail


def histogram(v):
    counts, table = np.zeros(4, dtype=int), np.zeros((2, 3))
    for i, x in enumerate(v):
        counts[int(abs(x)) % 4] += 1
        table[i % 2, i % 3] += x
    table[1] = table[0] + 1
    return counts, table.sum(axis=0), table.tolist()


def accumulated(v):
    total = np.zeros(11)
    for centre in CENTRES:
        total = total * 0.5 + centre * v
    return total


def added(a, b):
    a += b
    return a


EXACT = [
    nearest,
    changed_after_use,
    histogram,
    accumulated,
    lambda v: (v + W, 2 - v, v / 3, -v * W, abs(v) ** 0.5, v // 7, v % -3, v[::-2], v[2:5], v[-1], len(v), v.shape),
    lambda v: (v.sum(), v.mean(), v.std(), np.var(v), (v * W).sum(), v.min(), np.max(v), v.argmin(), np.argmax(v)),
    lambda v: (((CENTRES - v) ** 2).sum(axis=1), (CENTRES * v).mean(0), (CENTRES + v).sum()),
    lambda v: (CENTRES[2, 3] * v, CENTRES[:, 1], (v > 0).tolist(), np.isnan(v).sum(), np.arange(len(v))),
    lambda v: (np.outer(v, W)[1], np.outer(v, v).flatten(), np.insert(v, 0, 1), np.r_[1, v], np.array_equal(v, W)),
    lambda v: (np.sort(v), v.argsort(), np.median(v), np.percentile(v, 93), np.quantile(v, 0.25)),
    lambda v: (np.cumsum(v), np.diff(v), np.count_nonzero(v)),
    lambda v: (np.argmin([np.sum((v - c) ** 2) for c in LISTED]), np.linalg.norm(CENTRES - v, axis=1)),
    lambda v: ((v > 0).sum(), (v > W).any(), np.all(v < 900), v[v > 0], v[[0, -1]], np.where(v > 0, v, 0)),
    lambda v: (np.maximum(v, 1), np.clip(v, -5, 5), np.sign(v), np.round(v, 2), np.floor(v), v.astype(int)),
    lambda v: (np.append(v, 1), np.concatenate(([1], v)), np.hstack([1, v]), np.ones(3), np.zeros_like(v)),
    lambda v: (list(v), tuple(v[:2]), sum(v), max(v), [x * 2 for x in v], np.array([v, v * 2]).sum(axis=0)),
]  # fmt: skip


@pytest.mark.parametrize("function", EXACT)
def test_floats(function):
    check(function, POINTS, replays=0)
    check(function, ODD + POINTS[:1])


def test_ints():
    check(
        lambda v: (v + 1, v * v, v / 2, v // 2, 7 % v, v**2, v & 1, v * 0.5, v.sum(), v.mean(), v @ v),
        [*COUNTS, np.array([4, -9])],
    )
    check(lambda v: (v + v, v.prod(), 3 in v, np.sqrt(abs(v))), COUNTS, replays=0)


def test_order_of_ints():
    lists = [[3, 1, 2, 2], [7], [], [5, -5]]
    check(lambda v: (np.median(v), np.percentile(v, 30), np.sort(v), np.argsort(v), np.cumsum(v), np.diff(v)), lists)
    check(lambda v: np.arange(6).astype(float)[:2] @ TABLE.T + TABLE.dot(v[:2]) * TABLE.T.dot(v[:3])[0], lists)


def test_products_and_transcendentals():
    def gradient(v):
        return (
            (1 / (1 + np.exp(-W.dot(v) / 1000)) - 1) * v,
            CENTRES @ v,
            v[:9] @ CENTRES,
            np.log(abs(v)),
            np.linalg.norm(v),
        )

    check(gradient, POINTS, replays=0, tolerance=1e-11)


def test_making():
    lines = ["1.5 2 -3e2", "4 5 6", "", "x", "7"]
    check(lambda line: np.array([float(x) for x in line.split()]), lines, replays=1)
    check(
        lambda line: (np.array(line.split(), dtype=float), np.array(line.split()).astype(np.float64)), lines, replays=1
    )
    check(lambda line: np.array([int(x) for x in line.split()]), lines)
    check(np.array, [[1, 2.5], [1, 2], [], [True, 2], [0.5]])
    check(lambda pair: np.array([1, pair[0], pair[1]]), [(1, 2.5), (2, 3)])


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.lists(st.integers(0, 300), min_size=1, max_size=30))
def test_sums_keep_numpys_order(lengths):
    vectors = [WIDE[:length] * 10.0 ** (np.arange(length) % 9) for length in [*lengths, 20]]
    check(lambda v: (v.sum(), (v * WIDE[: len(v)]).mean()), vectors)


def test_a_captured_array_is_never_changed():
    shared = np.zeros(11)
    report = check(lambda v: len(added(shared, v)), POINTS, compiles=False)
    assert not report.compiled_rows


def test_states():
    vectors = list(RANDOM.normal(size=(60, 3)))
    check_fold(lambda a, b: a + b, None, vectors)
    check_fold(added, None, vectors)
    check_fold(added, FromZero(np.zeros(3), added), vectors)
    check_fold(lambda a, b: (a[0] + b[0], a[1] + b[1]), None, [(v, 1) for v in vectors])
    check_fold(np.add, None, [*vectors, np.ones(1), *vectors, np.ones(2)], native=False)
