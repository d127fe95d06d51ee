"""Compiled reducers against a loop in CPython."""

import copy
import operator
import random

import numpy as np
import pytest
from differential import drain, same

from firesteel.columns import from_list
from firesteel.compiler import states
from firesteel.compiler.fold import Fold
from firesteel.compiler.report import Report
from firesteel.compiler.steps import FromZero


def folded(function, start, values, groups, mode, batch):
    report = Report()
    state = Fold(function, start, report, mode).begin(function, start, len(values))
    picks = random.Random(1)
    ids = np.array([i if i < groups else picks.randrange(groups) for i in range(len(values))], np.int32)

    def run():
        for at in range(0, len(values), batch):
            column = from_list(copy.deepcopy(values[at : at + batch]))
            state.update(ids[at : at + batch] if groups > 1 else None, column, min(groups, at + batch))
        yield from state.finish().to_list()

    return drain(run()), report


def check_fold(function, start, values, native=True, batch=16):
    for groups in (1, 5):
        expected, _ = folded(function, start, values, groups, "off", batch)
        found, report = folded(function, start, values, groups, "always", batch)
        assert same(found, expected), (found, expected)
        if native:
            assert report.interpreted_rows == 0, report


def appended(items, value):
    items.append(value)
    return items


def extended(items, more):
    items.extend(more)
    return items


def three_largest(items, value):
    items.append(value)
    items.sort(reverse=True)
    return items[:3]


def append_then_multiply(state, value):
    state[0].append(value)
    return state[0], state[1] * value


INTS = [(i * 37) % 23 - 5 for i in range(100)]
FLOATS = [i / 7 for i in INTS]
PAIRS = list(zip(FLOATS, INTS, strict=True))


@pytest.mark.parametrize(
    ("function", "start", "values"),
    [
        (operator.add, None, INTS),
        (operator.add, None, FLOATS),
        (operator.add, None, INTS + FLOATS + INTS),
        (operator.or_, None, [i > 15 for i in INTS]),
        (operator.add, None, [True] * 20),
        (operator.add, None, [np.float64(x) for x in FLOATS]),
        (max, None, PAIRS),
        (min, None, INTS),
        (lambda a, b: (a + b) / 2, None, INTS),
        (lambda a, b: (a[0] + b[0], a[1] + b[1]), None, PAIRS),
        (lambda a, b: [a[0] + b[0], a[1] + b[1]], None, [list(pair) for pair in PAIRS]),
        (lambda a, b: a if a[0] > b[0] else b, None, [(i, str(i) * 9) for i in INTS]),
        (lambda a, b: b if a is None else a, None, [None] * 7 + INTS),
        (lambda a, b: [x + y for x, y in zip(a, b, strict=True)], None, [[x, 2 * x, 1.0] for x in FLOATS]),
        (operator.add, None, [[i] * (i % 3) for i in INTS]),
        (operator.add, None, [[[i], [str(i)]] for i in INTS]),
        (extended, None, [[str(i)] for i in INTS]),
        (appended, lambda value: [value], PAIRS),
        (appended, FromZero([], appended), [[i] for i in INTS]),
        (three_largest, FromZero([0, 0], three_largest), INTS),
        (lambda a, v: a + [v], FromZero([], lambda a, v: a + [v]), FLOATS),  # noqa: RUF005
        (lambda a, v: (a[0] + v, a[1] + 1), FromZero((0, 0), lambda a, v: (a[0] + v, a[1] + 1)), FLOATS),
    ],
)
@pytest.mark.parametrize("garbage", [0, 1 << 20])
def test_native(function, start, values, garbage, monkeypatch):
    monkeypatch.setattr(states, "_MIN_GARBAGE", garbage)
    check_fold(function, start, values)


@pytest.mark.parametrize(
    ("function", "start", "values"),
    [
        (operator.mul, None, list(range(2, 200))),
        (operator.add, None, [*INTS, 2**70, *INTS]),
        (operator.add, None, [*INTS, "text"]),
        (operator.floordiv, None, INTS),
        (operator.add, None, [1j] * 40),
        (append_then_multiply, FromZero(([], 1), append_then_multiply), list(range(2, 200))),
    ],
)
def test_states_go_on_as_objects(function, start, values):
    check_fold(function, start, values, native=False)


def test_repeated_concatenation_takes_linear_memory():
    state = Fold(operator.add, None, Report(), "always").begin(operator.add, None, 0)
    state.update(None, from_list([[i] for i in range(30_000)]), 1)
    assert state.nbytes < 8 << 20
    assert state.finish().to_list() == [list(range(30_000))]


def test_a_zero_that_holds_one_list_twice():
    def add(rows, value):
        rows[value % 2][0] += value
        return rows

    check_fold(add, FromZero([[0]] * 2, add), list(range(40)), native=False)
    check_fold(add, FromZero([[0], [0]], add), list(range(40)))
