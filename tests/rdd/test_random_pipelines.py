"""Seeded random pipelines over mixed types, against the same operations on plain lists."""

import random
from collections import Counter, namedtuple
from fractions import Fraction

import pytest

Point = namedtuple("Point", "x y")

KEYS = {
    "small ints": lambda r: r.randrange(-3, 9),
    "wide ints": lambda r: r.randrange(-40, 40) * 3**37,
    "many ints": lambda r: r.randrange(5000),
    "floats": lambda r: r.randrange(-20, 20) / 4,
    "words": lambda r: "".join(r.choices("ab\0é", k=r.randrange(5))),
    "long words": lambda r: "a shared prefix " * r.randrange(12) + str(r.randrange(30)),
    "tuples": lambda r: (r.choice("xyz") * r.choice([1, 9]), r.randrange(6)),
    "ragged": lambda r: tuple(range(r.randrange(4))),
    "skewed": lambda r: r.randrange(300) if r.random() < 0.2 else 7,
    "huge": lambda r: 2**64 + r.randrange(9) if r.random() < 0.1 else r.randrange(9),
    "fractions": lambda r: Fraction(r.randrange(9), 3),
    "mixed": lambda r: r.choice(
        [None, 1, "1", b"1", 2.5, (None, 1), frozenset([None, 3]), Point(1, "a"), -1, "x" * 200]
    ),
}
VALUES = {
    "ints": lambda r: r.randrange(100),
    "text": lambda r: "v" * r.randrange(40),
    "lists": lambda r: [r.randrange(5) for _ in range(r.randrange(3))],
    "optional": lambda r: r.choice([None, 3, "three", 2.0]),
    "objects": lambda r: (Fraction(r.randrange(5), 7), {"a": r.randrange(3)}),
}


def groups(pairs):
    found = {}
    for key, value in pairs:
        found.setdefault(key, []).append(value)
    return found


def size(value):
    return len(repr(value))


def joined(left, right, keeps_left, keeps_right):
    lefts, rights = groups(left), groups(right)
    return [
        (key, (a, b))
        for key in lefts | rights
        for a in lefts.get(key, [None] * keeps_right)
        for b in rights.get(key, [None] * keeps_left)
    ]


def cogrouped(left, right):
    lefts, rights = groups(left), groups(right)
    return [(key, (len(lefts.get(key, ())), len(rights.get(key, ())))) for key in lefts | rights]


# Each is (on an RDD, on a list), given the pairs, other pairs with few for each key, and a number of partitions.
OPERATIONS = {
    "mapValues": (lambda a, b, n: a.mapValues(lambda v: (v, 1)), lambda a, b: [(k, (v, 1)) for k, v in a]),
    "filter": (lambda a, b, n: a.filter(lambda p: size(p[1]) % 3), lambda a, b: [p for p in a if size(p[1]) % 3]),
    "flatMap": (lambda a, b, n: a.flatMap(lambda p: [p, (p[0], 0)]), lambda a, b: a + [(k, 0) for k, _ in a]),
    "reduceByKey": (
        lambda a, b, n: a.mapValues(size).reduceByKey(lambda x, y: x + y, n),
        lambda a, b: [(k, sum(map(size, vs))) for k, vs in groups(a).items()],
    ),
    "aggregateByKey": (
        lambda a, b, n: a.aggregateByKey([], lambda s, v: [*s[:2], 0], lambda s, t: (s + t)[:3], n),
        lambda a, b: [(k, [0] * min(3, len(vs))) for k, vs in groups(a).items()],
    ),
    "groupByKey": (
        lambda a, b, n: a.groupByKey(n).mapValues(lambda vs: (len(vs), max(map(repr, vs)))),
        lambda a, b: [(k, (len(vs), max(map(repr, vs)))) for k, vs in groups(a).items()],
    ),
    "distinct": (lambda a, b, n: a.mapValues(size).distinct(n), lambda a, b: list({(k, size(v)) for k, v in a})),
    "join": (lambda a, b, n: a.join(b, n), lambda a, b: joined(a, b, False, False)),
    "leftOuterJoin": (lambda a, b, n: a.leftOuterJoin(b), lambda a, b: joined(a, b, True, False)),
    "rightOuterJoin": (lambda a, b, n: b.rightOuterJoin(a, n), lambda a, b: joined(b, a, False, True)),
    "fullOuterJoin": (lambda a, b, n: a.fullOuterJoin(b, n), lambda a, b: joined(a, b, True, True)),
    "cogroup": (lambda a, b, n: a.cogroup(b, n).mapValues(lambda g: (len(g[0]), len(list(g[1])))), cogrouped),
    "subtractByKey": (
        lambda a, b, n: a.subtractByKey(b),
        lambda a, b: [p for known in [dict(b)] for p in a if p[0] not in known],
    ),
    "union": (lambda a, b, n: a.union(b), lambda a, b: a + b),
    "partitionBy": (lambda a, b, n: a.partitionBy(n), lambda a, b: a),
    "custom partitionBy": (lambda a, b, n: a.partitionBy(n, size), lambda a, b: a),
    "repartition": (lambda a, b, n: a.repartition(n), lambda a, b: a),
    "coalesce": (lambda a, b, n: a.coalesce(n), lambda a, b: a),
    "sortBy": (lambda a, b, n: a.sortBy(repr, n % 2, n), lambda a, b: a),
    "cache": (lambda a, b, n: a.cache(), lambda a, b: a),
}


def make_pairs(rng, keys, rows):
    values = VALUES[rng.choice(list(VALUES))]
    return [(KEYS[keys](rng), values(rng)) for _ in range(rows)]


def check_pipeline(sc, seed, sizes):
    rng = random.Random(seed)
    keys = rng.choice(list(KEYS))
    model = make_pairs(rng, keys, rng.choice(sizes))
    other = [(k, v) for k, vs in groups(make_pairs(rng, keys, rng.choice([0, 4, 400]))).items() for v in vs[:2]]
    rdd, other_rdd = sc.parallelize(model, rng.randint(1, 9)), sc.parallelize(other, rng.randint(1, 4))
    names = rng.choices(list(OPERATIONS), k=rng.randint(1, 4))
    for name in names:
        on_rdd, on_list = OPERATIONS[name]
        rdd, model = on_rdd(rdd, other_rdd, rng.choice([1, 2, 2, 5])), on_list(model, other)
    assert rdd.count() == len(model), (seed, keys, names)
    assert Counter(map(repr, rdd.collect())) == Counter(map(repr, model)), (seed, keys, names)


@pytest.mark.parametrize("mode", ["off", "always"])
def test_pipelines(sc, ranks, mode):
    sc._scheduler.compile_mode = mode
    for seed in range(30 if mode == "off" else 10):
        check_pipeline(sc, 100 * ranks + seed, [0, 1, 30, 700])


def test_pipelines_on_a_tiny_budget(make_context, ranks):
    sc = make_context(ranks, memory=100_000)
    for seed in range(12):
        check_pipeline(sc, 1000 + 100 * ranks + seed, [3000])
    assert sum(stage.spilled_bytes for stage in sc._scheduler.metrics) > 0


@pytest.mark.parametrize("memory", [None, 100_000])
@pytest.mark.parametrize("keys", [name for name in KEYS if name != "mixed"])
def test_sorts_are_stable_and_groups_keep_input_order(make_context, ranks, keys, memory):
    sc, rng = make_context(ranks, memory=memory), random.Random(keys)
    pairs = [(KEYS[keys](rng), number) for number in range(4000)]
    rdd, ascending = sc.parallelize(pairs, 5), rng.random() < 0.5
    expected = sorted(pairs, key=lambda pair: pair[0], reverse=not ascending)
    assert rdd.sortByKey(ascending, 3).collect() == expected
    assert (rdd.takeOrdered if ascending else rdd.top)(50, key=lambda pair: pair[0]) == expected[:50]
    assert rdd.repartitionAndSortWithinPartitions(1, ascending=ascending).collect() == expected
    assert dict(rdd.groupByKey(2).mapValues(list).collect()) == groups(pairs)
