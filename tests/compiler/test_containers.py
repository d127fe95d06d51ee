"""Dicts, sets, Rows, namedtuples and the collections module: local, captured, in columns and as states."""

import argparse
import bisect
import gc
import heapq
import operator
import random
from collections import Counter, OrderedDict, defaultdict, deque, namedtuple
from dataclasses import dataclass
from datetime import date
from functools import reduce
from typing import NamedTuple

import cloudpickle
import pytest
from differential import check, check_steps
from hypothesis import given, settings
from hypothesis import strategies as st
from test_fold import check_fold, folded

from firesteel.columns import Row
from firesteel.compiler.steps import FromZero

WORDS = ["the", "", "a", "naïve", "of", "w17", "w999", "a rather long key, of more than 16 bytes", "日本"]
LINES = ["a b a c b a", "", "the cat of the naïve 日本", "x"]
RANKS = {word: rank for rank, word in enumerate([*WORDS[::2], *[f"w{n}" for n in range(500)], WORDS[-2]])}
NESTED = {"the": {"cost": 1.5, "tags": ["x", "y"]}, "a": {"cost": 2.0, "tags": []}}
GRAPH = {n: {m: n * m for m in range(n)} for n in range(12)}
FRIENDS = {n: set(range(n, 3 * n)) for n in range(9)}
PAIRS, MIXED = {(1, "a"): 0.5, (2, "b"): 1.5}, {1: "one", 2.5: None, "x": 3, None: 4}
STOP, STOP_LIST, CONFIG = set(RANKS), list(RANKS), {"rate": 0.5, "name": "n", "apply": abs, "cut": [1, 2]}
TALLY, DEFAULTS, ACTIONS = Counter(WORDS), defaultdict(int, RANKS), {"a": str.upper, "of": len}
NAMES, Person, Sale = (
    ["id", "name", "score"],
    Row("name", "age"),
    namedtuple("Sale", "item count price", defaults=[1.0]),
)
RECORDS = [{"id": n, "name": word, "score": n / 2} for n, word in enumerate(WORDS)]
ROWS = [Row(**record) for record in RECORDS]


class Point(NamedTuple):
    x: float
    y: float

    @property
    def size(self):
        return abs(self.x) + abs(self.y)

    def scaled(self, by):
        return Point(self.x * by, y=self.y * by)


@dataclass
class Options:
    limit: int
    weights: dict

    def scaled(self, word):
        return self.weights.get(word, 0) * self.limit


BASKETS = [frozenset("ab"), frozenset("x"), frozenset(["a", "b", "c"])]
SUPPORT = dict.fromkeys(BASKETS, 2)
CATALOGUE = {"a": Options(1, {"a": 2}), "of": Options(5, {})}
BY_LENGTH = {n: defaultdict(int, the=n) for n in range(60)}
ORIGIN, OPTIONS, ARGUMENTS = Point(1.0, 2.0), Options(2, RANKS), argparse.Namespace(least=3)


@pytest.mark.parametrize(
    "function",
    [
        lambda w: (RANKS.get(w), RANKS.get(w, -1), w in RANKS, w not in RANKS.keys(), len(RANKS), TALLY[w]),  # noqa: SIM118
        lambda w: (w in STOP, w in STOP_LIST, w in {"a", "of"}, (len(w), w) in PAIRS, MIXED.get(w), MIXED.get(len(w))),
        lambda w: (NESTED[w]["cost"], NESTED[w]["tags"], NESTED[w]) if w in NESTED else NESTED["a"]["cost"],
        lambda w: (GRAPH.get(len(w), {}).get(2), 4 in FRIENDS.get(len(w), set()), sum(GRAPH[len(w) % 9].values())),
        lambda w: (CONFIG["apply"](-len(w) * CONFIG["rate"]), CONFIG.get("none"), CONFIG["cut"][1], ORIGIN.size),
        lambda w: (OPTIONS.weights.get(w, OPTIONS.limit) > ARGUMENTS.least, ACTIONS[w](w) if w in ACTIONS else 0),
        lambda w: ([key for key, value in PAIRS.items() if value > len(w)], max(RANKS, key=RANKS.get), list(STOP)[:5]),
        lambda w: (found.limit, found.scaled(w), found) if (found := CATALOGUE.get(w)) else BY_LENGTH[len(w)]["the"],
    ],
)
def test_captured(function):
    check(function, WORDS, replays=0)


def test_equal_numbers_are_one_key():
    check(
        lambda x: (MIXED.get(x), x in GRAPH, {1: 2, x: 3}, {x, 1}), [1, 1.0, True, 2.5, -0.0, None, 2**62, 1e300, [1]]
    )


def looked_up(word):
    try:
        return RANKS[word]
    except KeyError:
        return -1


def test_missing_keys():
    check(looked_up, WORDS, replays=0)
    check(lambda w: RANKS[w], WORDS)
    check(lambda w: DEFAULTS[w], WORDS)


@pytest.mark.parametrize("template", [{}, set(), defaultdict(int), {"x": {}}])
def test_captures_are_changed_only_by_cpython(template):
    def run(word):
        if isinstance(shared, set):
            shared.add(word)
        elif isinstance(shared, defaultdict):
            return shared[word] + len(shared)
        else:
            shared.get("x", shared)[word] = 1
        return 0

    shared = template.copy()
    assert not check(lambda word: run(word) * 0, WORDS, compiles=False).compiled_rows


def enriched(record):
    record["double"] = record["score"] * 2
    if record["id"] % 2:
        record["odd"] = True
        del record["name"]
    record["id"] += 1
    return record


def copied(record):
    result = record.copy()
    result.update(name=None, extra=[record["id"]])
    result["extra"].append(result.pop("score"))
    return record, result, list(result), "score" in result


@pytest.mark.parametrize(
    "function",
    [
        enriched,
        copied,
        lambda r: (r["id"], r.get("none", 0), "name" in r, len(r), list(r.items()), r.get(r["name"]), r == RECORDS[1]),
        lambda r: ({**r, "id": 0, "new": r["name"]}, dict(r, x=1), r | {"y": 2}, {"a": {"b": r["id"]}}, {}),
        lambda r: ({"a": 1} if r["id"] % 2 else {"b": r["name"]}, {k: r[k] for k in NAMES[:2]}, Row(**r)),
        lambda r: (dict(zip(NAMES, [1, r["name"], 2.5], strict=False)), "%(id)d %(name)s" % r),  # noqa: UP031
    ],
)
def test_records(function):
    check(function, RECORDS, replays=0)


def test_zipped_records():
    check(lambda line: dict(zip(NAMES, line.split(), strict=False)), ["1 2 3", "1 2", "1 2 3 4"], replays=1)


def test_rows_and_namedtuples():
    check(lambda r: (r.id, r["name"], r[-1], r[:2], r.asDict(), "id" in r, Row(a=r.id), Person(*r[:2]), len(r)), ROWS)
    check(lambda r: r.id or r.missing, ROWS)
    check(
        lambda r: (Sale(r.name, count=r.id), Sale._make(r).price, Sale(*r)._replace(count=0)._asdict()), ROWS, replays=0
    )
    check(lambda p: (p.scaled(2), p.size, p == ORIGIN, {p: 1}[p.x, p.y]), [ORIGIN, Point(0.0, -1.0)], replays=0)


def test_a_namedtuple_that_was_sent_to_a_rank():
    local = namedtuple("Local", "a b")
    sent = cloudpickle.dumps(local)
    del local
    gc.collect()  # or else unpickling gives back the same class
    rebuilt = cloudpickle.loads(sent)
    check(lambda record: rebuilt(record.b, record.a), [rebuilt(1, "x")], replays=0)


def grouped(line):
    counts, places, first = {}, defaultdict(list), defaultdict(lambda: -1)
    for at, word in enumerate(line.split()):
        counts[word] = counts.get(word, 0) + 1
        places[len(word)].append(at)
        first[word[0]] = max(first[word[0]], at)
    nested = {}
    for word, count in counts.items():
        nested.setdefault(count, set()).add(word)
    return counts, places, sorted(first.items()), nested


def counted(line):
    words, letters = Counter(line.split()), Counter(line)
    letters.update(words)
    letters -= Counter("aa")
    return words, words.most_common(2), letters["a"], letters.total(), words + letters, words - letters, words & letters


def windowed(line):
    window, seen = deque(maxlen=2), []
    for word in line.split():
        window.append(word)
        seen.append((len(window), window[0], list(window)))
    return seen, window.popleft() if window else None


@pytest.mark.parametrize(
    "function",
    [
        grouped,
        counted,
        windowed,
        lambda line: ({w: len(w) for w in line.split()}, list(dict.fromkeys(line)), {w[0] for w in line.split()}),
        lambda line: (list(set(line.split()) - STOP), list(STOP & set(line.split())), list({"p", "q", "r"} | {line})),
        lambda line: (hash(line), hash((line, 1.5, None, -1)), hash(line.encode()), hash(frozenset(line))),
        lambda line: (SUPPORT.get(frozenset(line.split())), [own for own in BASKETS if own.issubset(line.split())]),
        lambda line: (
            list(OrderedDict.fromkeys(line)),
            str({"a": line}),
            list({date(2020, 1, 1 + ord(c) % 9) for c in line}),
        ),
        lambda line: (
            list((d := dict.fromkeys(line.split())).keys() & STOP),
            list(d.keys() & RANKS.keys()),
            d.keys() - {"a"},
        ),
    ],
)
def test_local(function):
    check(function, LINES, replays=0)


def churned(operations):
    members, table = set(), {}
    for is_adding, key in operations:
        if is_adding:
            members.add(key)
            table[key] = len(table)
        else:
            members.discard(key)
            table.pop(key, None)
    return list(members), list(members.copy()), table, list(set(table))


def algebra(pair):
    a, b = set(pair[0]), set(pair[1])
    results = [list(own) for own in (a | b, a & b, a - b, a ^ b, a.difference(pair[1]), a.intersection(pair[1]))]
    tests = a <= b, a == b, a > b, a.isdisjoint(b), a.issuperset(pair[1])
    a -= b
    b |= a
    return results, tests, list(a), list(b)


@settings(derandomize=True, max_examples=6, deadline=None)
@given(st.integers(), st.sampled_from([lambda n: n * 8, lambda n: f"é{n}"[n % 2 :]]))
def test_order_is_cpythons(seed, key):
    draw = random.Random(seed)

    def keys():
        return [key(draw.randrange(draw.choice([6, 60, 400]))) for _ in range(draw.choice([0, 3, 7, 30, 200]))]

    check(churned, [[(draw.random() < 0.6, own) for own in [key(1), *keys()]] for _ in range(60)], replays=0)
    check(algebra, [(keys(), keys()) for _ in range(60)], replays=0)


def test_order_of_sets_inside_captures():
    draw = random.Random(2)
    tags = {n: [None, {f"t{draw.randrange(90)}" for _ in range(n % 50)}] for n in range(80)}
    tags[7][1].discard(min(tags[7][1]))

    def compared(pair):
        a, b = tags[pair[0]][1], tags[pair[1]][1]
        return list(a | b), list(a & b), list(a - b), list(a ^ b)

    check(compared, [(a, b) for a in range(0, 80, 7) for b in range(80)], replays=0)


def test_only_the_size_of_a_combination():
    def sizes(pair):
        a, b = FRIENDS[pair[0]], set(pair[1])
        union = a | b
        b.add(5)
        return len(union), len(a & b), len(a.difference(b)), len(b ^ a), bool(a & b)

    check(sizes, [(n, list(range(n * n % 11))) for n in range(9)], replays=0)


def heaped(numbers):
    heap, ordered, taken = numbers[:9], [], []
    heapq.heapify(heap)
    for number in numbers:
        bisect.insort(ordered, number)
        heapq.heappush(heap, number)
        if number > 5:
            taken += [heapq.heappushpop(heap, 3), heapq.heappop(heap)]
    return heap, ordered, taken, bisect.bisect_left(ordered, 4), heapq.nlargest(3, numbers, key=abs)


@settings(derandomize=True, max_examples=5, deadline=None)
@given(st.lists(st.lists(st.integers(-9, 9) | st.integers(-9, 9).map(float), max_size=40), min_size=9, max_size=9))
def test_heaps(lists):
    check(heaped, [[1, 2.0], *lists], replays=0)


def test_in_columns():
    sets = [{1, 9, 17}, set(), {4, 5}]
    check(lambda s: (s, 9 in s, len(s), sorted(s), s | {0}, s == {4, 5}), sets, replays=0)
    check(lambda d: (d, d.get(2), sum(d.values()), {**d, 7: 0}), list(GRAPH.values()), replays=0)
    check_steps([("map", lambda line: Counter(line.split())), ("flatMap", lambda c: c.items())], LINES)


def with_member(members, value):
    members.add(value)
    return members


def with_counts(totals, more):
    for key, count in more.items():
        totals[key] = totals.get(key, 0) + count
    return totals


def with_one(counts, key):
    counts[key] += 1
    return counts


def test_states():
    numbers = [n * 7 % 23 for n in range(80)]
    check_fold(operator.or_, None, [{n} for n in numbers])
    check_fold(with_member, FromZero(set(), with_member), list(map(str, numbers)))
    check_fold(with_counts, None, [{str(n): 1, "all": n} for n in numbers])
    check_fold(lambda a, b: a | b, None, [{n: n % 3} for n in numbers])
    check_fold(with_one, FromZero(defaultdict(int), with_one), numbers)
    check_fold(operator.add, None, [Counter([n, n % 3]) for n in numbers])
    check_fold(
        lambda a, b: {"n": a["n"] + b["n"], "top": max(a["top"], b["top"])}, None, [{"n": 1, "top": n} for n in numbers]
    )


def test_a_union_that_reuses_its_state_keeps_cpythons_order():
    draw = random.Random(1)
    for count in (4, 9, 20, 70, 300):
        sets = [{draw.randrange(4000) for _ in range(draw.randrange(1, 3))} for _ in range(count)]
        found, _ = folded(lambda a, b: a | b, None, sets, 1, "always", 1000)
        expected = reduce(operator.or_, [set(list(own)) for own in sets])  # noqa: C414
        assert list(found[0][0]) == list(set(list(expected)))  # noqa: C414
