"""Which functions share something that one of them changes."""

import argparse
import heapq
import itertools
import logging
import random
from collections import Counter, defaultdict, deque, namedtuple
from datetime import date
from enum import Enum
from functools import partial
from types import FunctionType, ModuleType

import numpy as np
import pytest
from differential import check

from firesteel.compiler.purity import Footprint, are_entangled

TABLE, HEAP, WEIGHTS, seen = {"a": []}, [], np.ones(2), 0
QUEUE, IDS, DEFAULTS, PRICES, LOG = deque([1, 2]), itertools.count(), defaultdict(int), {"a": 1.5}, logging.getLogger()
ROWS = [[i] for i in range(100)]
LAST_ROW, PUSH = ROWS[-1], HEAP.append
helpers = ModuleType("helpers")
exec("calls = 0\ndef bump():\n    global calls\n    calls += 1", vars(helpers))


class Tracker:
    count = 0

    def note(self, x):
        self.count += x


TRACKER = Tracker()


def through_an_alias(x):
    row = TABLE["a"]
    row.append(x)


def through_a_helper(x):
    store(TABLE, x)


def store(table, x):
    table["b"] = x


def rebinding(x):
    global seen
    seen += 1


def gradient(total, x):
    total[0] += np.dot(WEIGHTS, x) + len(TABLE["a"]) * WEIGHTS[1]
    return total


def tallying(x):
    counts, weight = Counter(), WEIGHTS[0]
    weight *= 2
    counts[x] += np.add(weight, len(TABLE))
    return counts


def the_table():
    return TABLE


def through_a_list(x):
    held = []
    held.append(HEAP)
    for own in held:
        own += [x]


def pricing(line):
    fields = line.split(",")
    fields[0] = PRICES.get(fields[0], 0) + PRICES["a"]
    LOG.debug(line)
    return fields


def with_a_class_statement(x):
    class Local:
        HEAP.append(x)


def seeding(index, records):
    random.seed(index)
    return records


class Job:
    def __init__(self):
        self.weights, self.notes = {"a": 1}, {"a": []}

    def fit(self):
        self.weights["a"] += 1

    def parse(self, line):
        counts = {}
        counts[line] = self.weights[line]
        return counts

    def merge(self, a, b):
        a["a"] += b["a"] * self.weights["a"]
        return a

    @property
    def latest(self):
        return self.notes["a"]


Stats, Colour = namedtuple("Stats", "n day"), Enum("Colour", "RED BLUE")
START, OPTIONS = date(2020, 1, 1), argparse.Namespace(limit=3)


def counting(stats, other):
    n, _ = stats
    n += other.n
    return Stats(n, max(stats.day, START)), sorted([OPTIONS, Colour.RED])


JOB, TRACKERS = Job(), {"a": Tracker()}


@pytest.mark.parametrize(
    ("mapper", "reducer"),
    [
        (through_an_alias, lambda a, b: len(TABLE)),
        (through_a_helper, lambda a, b: len(TABLE)),
        (through_a_list, lambda a, b: len(HEAP)),
        (with_a_class_statement, lambda a, b: len(HEAP)),
        (partial(store, TABLE), lambda a, b: len(TABLE)),
        (lambda x: the_table().update(x), lambda a, b: len(TABLE)),
        (lambda x: TABLE.get("a").append(x), lambda a, b: TABLE["a"]),
        (lambda x: [row.append(x) for row in TABLE.values()], lambda a, b: TABLE["a"]),
        (lambda x: max(ROWS).append(x), lambda a, b: len(LAST_ROW)),
        (lambda x: LAST_ROW.append(x), lambda a, b: len(ROWS[-1])),
        (lambda x, *, heap=HEAP: heap.append(x), lambda a, b: HEAP[0]),
        (lambda x: heapq.heappush(HEAP, x), lambda a, b: HEAP[0]),
        (lambda x: PUSH(x), lambda a, b: HEAP[0]),
        (lambda x: list.append(HEAP, x), lambda a, b: HEAP[0]),
        (lambda x: QUEUE.rotate(), lambda a, b: QUEUE[0]),
        (lambda x: next(IDS), lambda a, b: next(IDS)),
        (lambda x: DEFAULTS[x], lambda a, b: len(DEFAULTS)),
        (lambda x: np.add(WEIGHTS, x, out=WEIGHTS), lambda a, b: WEIGHTS[0]),
        (lambda x: np.add(WEIGHTS, x, WEIGHTS), lambda a, b: WEIGHTS[0]),
        (lambda x: WEIGHTS[:1].fill(x), lambda a, b: WEIGHTS[0]),
        (lambda x: TRACKER.note(x), lambda a, b: TRACKER.count),
        (TRACKER.note, lambda a, b: TRACKER.count),
        (lambda x: TRACKERS["a"].note(x), lambda a, b: TRACKERS["a"].count),
        (lambda x: JOB.fit(), JOB.merge),
        (lambda x: JOB.latest.append(x), lambda a, b: JOB.notes),
        (lambda x: helpers.bump(), lambda a, b: helpers.calls),
        (rebinding, lambda a, b: seen),
        (lambda x: setattr(OPTIONS, x, 1), lambda a, b: OPTIONS.limit),
        (lambda x: vars(OPTIONS).update(x), lambda a, b: OPTIONS.limit),
        (lambda x: OPTIONS.__dict__.update(x), lambda a, b: OPTIONS.limit),
        (lambda x: len(HEAP), lambda a, b: HEAP.append(b)),
        (lambda x: random.random(), lambda a, b: random.choice([a, b])),
        (lambda x: random.seed(str(x)), lambda a, b: random.random()),
        (lambda x: np.random.seed(x), lambda a, b: np.random.rand()),
    ],
)
def test_these_are_entangled(mapper, reducer):
    assert are_entangled([mapper], [reducer])


@pytest.mark.parametrize(
    ("mapper", "reducer"),
    [
        (rebinding, lambda seen, b: seen + b),
        (through_an_alias, lambda a, b: len(HEAP)),
        (tallying, gradient),
        (lambda x: Tracker(), lambda a, b: Tracker()),
        (pricing, lambda a, b: LOG.debug(PRICES["a"])),
        (JOB.parse, JOB.merge),
        (lambda x: counting(x, x), counting),
        (lambda x: DEFAULTS.get(x), lambda a, b: len(DEFAULTS)),
        (seeding, lambda a, b: random.random()),
        (with_a_class_statement, lambda a, b: np.add(a, min(b))),
    ],
)
def test_these_are_independent(mapper, reducer):
    assert not are_entangled([mapper], [reducer])


def test_a_rare_log_line_does_not_cost_a_function_its_table():
    def parse(line):
        fields = line.split(",")
        if len(fields) < 2:
            LOG.warning("short")
        fields[0] = PRICES[fields[0]]
        return fields

    check(parse, ["a,b", "a", "a,c"], replays=1)


def test_any_bytecode_can_be_followed():
    classes = [own for module in (argparse, logging) for own in vars(module).values() if isinstance(own, type)]
    functions = [own for holder in (heapq, *classes) for own in vars(holder).values() if isinstance(own, FunctionType)]
    copies = [FunctionType(own.__code__, {"__name__": "job"}) for own in functions if not own.__closure__]
    assert sum(Footprint(function).mutates for function in copies) > 50


def test_a_large_package_changes_only_what_it_is_given():
    assert not are_entangled([lambda x: PRICES[pytest.approx(x)]], [lambda a, b: len(PRICES)])
    assert are_entangled([lambda x: pytest.main(HEAP)], [lambda a, b: len(HEAP)])


def test_a_large_container_stands_for_its_items():
    rows, pairs = [[i] for i in range(30_000)], [(i, "a") for i in range(30_000)]
    assert are_entangled([lambda x: rows[x].append(x)], [lambda a, b: rows[-1]])
    assert not are_entangled([lambda x: x.append(pairs[0])], [lambda a, b: pairs[-1]])
