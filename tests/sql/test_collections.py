"""Arrays, maps, structs, lambdas and generators, against models of one row in plain Python."""

import datetime
import math
import random
from itertools import zip_longest

import pytest

from firesteel.errors import PySparkException
from firesteel.sql import functions as F

SCHEMA = "a array<int>, b array<int>, s array<string>, n array<array<int>>, m map<string, int>, i int, k string"
NAMES = "absnmik"


def random_rows(seed, count=80):
    rng = random.Random(seed)

    def some(*values, most=7):
        return rng.choices([None, *values], k=rng.randrange(most))

    def row():
        entries = {key: rng.choice([None, 1, 2]) for key in rng.sample("pqr", rng.randrange(4))}
        nested = some([], [1], [2, None], [1], most=3)
        index, key = rng.choice([1, 2, 3, -1, -4, 6]), rng.choice("pqz")
        values = some(1, 2, 3, 4, most=12), some(1, 2, 3), some("", "p", "é"), nested, entries, index, key
        return [None if rng.random() < 0.1 else value for value in values]

    return [row() for _ in range(count)]


def known(values):
    return [value for value in values if value is not None]


def distinct(values):
    return [value for at, value in enumerate(values) if value not in values[:at]]


def nulls(values):
    return [None] * values.count(None)


def inserted(values, index, item):
    if index < 0:
        return inserted(values[::-1], -index, item)[::-1]
    return values[: index - 1] + [None] * (index - 1 - len(values)) + [item] + values[index - 1 :]


def either(found, is_unknown):
    return True if found else None if is_unknown else False


# A model's parameters name the columns that it reads, and a null in any of them gives a null.
MODELS = {
    "size(a)": lambda a: len(a),
    "get(a, i)": lambda a, i: a[i] if 0 <= i < len(a) else None,
    "try_element_at(s, i)": lambda s, i: s[i - (i > 0)] if abs(i) <= len(s) else None,
    "slice(a, i, 2)": lambda a, i: a[i - (i > 0) :][:2] if abs(i) <= len(a) else [],
    "concat(a, array(), b)": lambda a, b: a + b,
    "array_append(a, 9)": lambda a: [*a, 9],
    "array_prepend(s, null)": lambda s: [None, *s],
    "array_insert(s, i, 'x')": lambda s, i: inserted(s, i, "x"),
    "array_repeat(array(1), i)": lambda i: [[1]] * i,
    "reverse(n)": lambda n: n[::-1],
    "flatten(n)": lambda n: None if None in n else [item for inner in n for item in inner],
    "arrays_zip(a, s)": lambda a, s: list(zip_longest(a, s)),
    "array_compact(n)": lambda n: known(n),
    "array_join(s, k)": lambda s, k: k.join(known(s)),
    "array_join(s, ', ', k)": lambda s, k: ", ".join(k if item is None else item for item in s),
    "array_contains(a, i)": lambda a, i: either(i in a, None in a),
    "array_position(n, array(1))": lambda n: n.index([1]) + 1 if [1] in n else 0,
    "array_remove(a, i)": lambda a, i: [item for item in a if item != i],
    "sort_array(a)": lambda a: nulls(a) + sorted(known(a)),
    "sort_array(s, false)": lambda s: sorted(known(s), reverse=True) + nulls(s),
    "array_sort(a)": lambda a: sorted(known(a)) + nulls(a),
    "array_sort(a, (x, y) -> nvl(x, 0) % 3 - nvl(y, 0) % 3)": lambda a: sorted(a, key=lambda x: (x or 0) % 3),
    "array_sort(shuffle(a))": lambda a: sorted(known(a)) + nulls(a),
    "array_min(a)": lambda a: min(known(a), default=None),
    "array_max(s)": lambda s: max(known(s), default=None),
    "array_distinct(n)": lambda n: distinct(n),
    "array_union(a, b)": lambda a, b: distinct(a + b),
    "array_intersect(a, b)": lambda a, b: [item for item in distinct(a) if item in b],
    "array_except(a, b)": lambda a, b: [item for item in distinct(a) if item not in b],
    "arrays_overlap(a, b)": lambda a, b: either(set(known(a)) & set(b), a and b and None in a + b),
    "sequence(2, i)": lambda i: list(range(2, i + 1) if i >= 2 else range(2, i - 1, -1)),
    "m[k]": lambda m, k: m.get(k),
    "map('p', 1, 'q', 2)[k]": lambda k: {"p": 1, "q": 2}.get(k),
    "map_contains_key(m, k)": lambda m, k: k in m,
    "map_entries(m)": lambda m: list(m.items()),
    "map_concat(map_from_arrays(map_keys(m), map_values(m)), map('x', 0))": lambda m: m | {"x": 0},
    "str_to_map(concat(k, ':1:2,w'))": lambda k: {k: "1:2", "w": None},
    "transform(a, (x, at) -> x * at)": lambda a: [x and x * at for at, x in enumerate(a)],
    "transform(n, v -> transform(v, x -> size(v) + size(n)))": lambda n: [v and [len(v) + len(n)] * len(v) for v in n],
    "filter(a, x -> x > 2)": lambda a: [x for x in known(a) if x > 2],
    "exists(a, x -> x > 3)": lambda a: either(4 in a, None in a),
    "not forall(a, x -> x < 4)": lambda a: either(4 in a, None in a),
    "aggregate(a, 0, (t, x) -> t + nvl(x, 0), t -> -t)": lambda a: -sum(known(a)),
    "zip_with(a, b, (x, y) -> nvl(x, y))": lambda a, b: [x or y for x, y in zip_longest(a, b)],
    "transform_keys(m, (x, y) -> upper(x))": lambda m: {key.upper(): value for key, value in m.items()},
    "transform_values(m, (x, y) -> x)": lambda m: {key: key for key in m},
    "map_filter(m, (x, y) -> y = 1)": lambda m: {key: 1 for key in m if m[key] == 1},
    "map_zip_with(m, map('p', 5), (x, y, z) -> nvl(y, z))": lambda m: m | {"p": m.get("p") or 5},
    "vector_norm(cast(b as array<float>), 1)": lambda b: None if None in b else sum(b),
}


def modelled(model, row):
    args = [row[NAMES.index(name)] for name in model.__code__.co_varnames[: model.__code__.co_argcount]]
    return None if None in args else model(*args)


@pytest.mark.parametrize("count", [0, 1, 2, 200])
def test_against_models(any_spark, count):
    rows = random_rows(count, count)
    found = any_spark.createDataFrame(rows, SCHEMA).selectExpr(*MODELS).collect()
    for at, (expression, model) in enumerate(MODELS.items()):
        assert [row[at] for row in found] == [modelled(model, row) for row in rows], expression


GENERATORS = {
    "explode(n)": lambda n: [(item,) for item in n],
    "posexplode(s)": lambda s: list(enumerate(s)),
    "explode(m)": lambda m: list(m.items()),
    "posexplode(m)": lambda m: [(at, *entry) for at, entry in enumerate(m.items())],
    "inline(arrays_zip(a, s))": lambda a, s: list(zip_longest(a, s)),
}


@pytest.mark.parametrize("generator", GENERATORS)
def test_generators(spark, generator):
    frame = spark.createDataFrame(rows := random_rows(7), SCHEMA)
    made = [modelled(GENERATORS[generator], row) or [] for row in rows]
    assert frame.selectExpr(generator).collect() == [item for items in made for item in items]
    outer = frame.selectExpr(generator.replace("(", "_outer(", 1))
    assert outer.collect() == [item for items in made for item in items or [(None,) * len(outer.columns)]]


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("stack(2, 1, 'a', 3)", [(1, "a"), (3, None)]),
        ("size(array_distinct(array(0d, -0d, double('nan'), double('nan'))))", [(2,)]),
        ("sequence(-9223372036854775807, 9223372036854775807, 9223372036854775807)[2]", [(2**63 - 1,)]),
        ("sequence(date'2020-01-31', date'2020-04-29', interval 1 month)[2]", [(datetime.date(2020, 3, 31),)]),
        ("size(sequence(timestamp'2020-01-01', timestamp'2020-01-02', interval 6 hours))", [(5,)]),
        ("vector_l2_distance(array(1f, 1f), array(4f, 5f))", [(5.0,)]),
        ("vector_cosine_similarity(array(1f, 0f), array(1f, 1f))", [(pytest.approx(math.sqrt(0.5)),)]),
        ("named_struct('x', 1, 'y', array(2)).y[0]", [(2,)]),
    ],
)
def test_values(spark, expression, expected):
    assert list(map(tuple, spark.sql(f"select {expression}").collect())) == expected


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("array(1)[1]", "INVALID_ARRAY_INDEX"),
        ("element_at(array(1), -2)", "try_element_at"),
        ("slice(array(1), 0, 1)", "index 0 is invalid"),
        ("map(1, 1, 1, 2)", "Duplicate map key 1"),
        ("map(null, 1)", "NULL_MAP_KEY"),
        ("map_from_arrays(array(1), array(1, 2))", "same length"),
        ("transform_keys(map(1, 1, 2, 2), (k, v) -> 0)", "DUPLICATED_MAP_KEY"),
        ("sequence(1, 3, -1)", "1 to 3 by -1"),
        ("sequence(0, 9223372036854775807)", "COLLECTION_SIZE_LIMIT_EXCEEDED"),
        ("transform(array(1), 2)", "needs a lambda"),
        ("aggregate(array(1.5d), 0, (t, x) -> t + x)", "must give INT"),
        ("explode(1)", "an array or a map"),
        ("vector_inner_product(array(1f), array(1f, 2f))", "same dimension"),
    ],
)
def test_refusals(spark, expression, message):
    with pytest.raises(PySparkException, match=message):
        spark.sql(f"select {expression}").collect()


def test_the_last_of_equal_keys_can_win(spark):
    spark.conf.set("spark.sql.mapKeyDedupPolicy", "LAST_WIN")
    maps = spark.range(3).select(F.create_map(F.lit(1), F.lit("a"), "id", F.lit("b"))).collect()
    assert [row[0] for row in maps] == [{1: "a", 0: "b"}, {1: "b"}, {1: "a", 2: "b"}]


def test_changing_fields(spark):
    frame = spark.createDataFrame([((1, (2, 3)),), (None,)], "s struct<a: int, b: struct<c: int, d: int>>")
    changed = frame.s.withField("b.e", frame.s.a).withField("A", F.lit("x")).dropFields("b.c", "missing")
    assert [row[0] for row in frame.select(changed).collect()] == [("x", (3, 1)), None]


def test_nested_python_lambdas_keep_their_own_variables(spark):
    row = F.array(F.lit(1), F.lit(2))
    table = F.transform(row, lambda x: F.transform(row, lambda y: 10 * x + y))
    assert spark.range(1).select(table).first()[0] == [[11, 12], [21, 22]]


@pytest.mark.parametrize("longest", [8, 90], ids=["compared in pairs", "through a table"])
def test_sets_and_orders_of_strings_that_begin_alike(spark, longest):
    rng = random.Random(longest)
    words = [None, "", "a", "a\0", "abcdefgh", "abcdefghi", "abcdefghj", "é"]
    rows = [[rng.choices(words, k=rng.randrange(most)) for most in (longest, 5)] for _ in range(60)]
    frame = spark.createDataFrame(rows, "x array<string>, y array<string>")
    assert frame.selectExpr("array_distinct(x)", "array_except(y, x)", "sort_array(x, false)").collect() == [
        (distinct(x), distinct([v for v in y if v not in x]), sorted(known(x))[::-1] + [None] * x.count(None))
        for x, y in rows
    ]


def test_constant_collections_give_what_columns_of_them_give(any_spark):
    frame = any_spark.createDataFrame(random_rows(7), SCHEMA)
    constants = {"words": "array('é', null, 'p', 'p')", "none": "array_remove(array(1), 1)", "m": "map('p', 1)"}
    forms = [
        "array_contains({words}, k)",
        "array_position({words}, k)",
        "array_except(s, {words})",
        "array_intersect({words}, s)",
        "arrays_overlap({words}, s)",
        "arrays_overlap(a, {none})",
        "filter(s, word -> array_contains({words}, word))",
        "if(i > 0, {words}, s)",
        "{m}[k]",
    ]
    # No row has this index, but the optimizer can't know.
    columns = {name: f"if(i <=> 99, null, {sql})" for name, sql in constants.items()}
    first, second = (frame.selectExpr([form.format(**given) for form in forms]) for given in (constants, columns))
    assert list(map(tuple, first.collect())) == list(map(tuple, second.collect()))
