"""Random queries over small random tables, whose answers must be DuckDB's.

For a longer run than the tests make: firesteel submit -n 2 tests/support/random_queries.py FIRST_SEED COUNT
"""

import itertools
import math
import random
import sys
from unittest import mock

import duckdb

from firesteel.sql import SparkSession
from firesteel.sql.lowering import planner

# Sums of these doubles are exact, so they don't depend on the order of the rows.
VALUES = {
    "bigint": [0, 1, 1, 2, 2, 3, 5, -1, None],
    "double": [0.0, 0.5, 1.0, 2.0, -1.5, math.nan, None],
    "string": ["", "a", "a", "b", "ab", "é", None],
    "decimal(5, 2)": ["0", "1", "1.25", "-2.5", None],
}
COLUMNS = {"i": "bigint", "j": "bigint", "d": "double", "s": "string", "m": "decimal(5, 2)"}
TABLES = {"t": [6, 12], "u": [3, 9], "v": [0, 0, 1, 4]}
QUERIES_A_SEED = 10


class Generator:
    """A scope is a list of (expression, type). `outer` is the scope of the enclosing query, if any."""

    def __init__(self, seed):
        self.random, self._numbers = random.Random(seed), itertools.count()
        self.pick = self.random.choice

    def chance(self, share):
        return self.random.random() < share

    def kinds(self, most=3):
        return self.random.choices(list(VALUES), [4, 1, 1, 1], k=self.random.randint(1, most))

    def literal(self, kind):
        value = self.pick(VALUES[kind])
        return f"cast({'null' if value is None else repr(str(value))} as {kind})"

    def column(self, scope, kind):
        choices = [text for text, own in scope if own == kind]
        return self.pick(choices) if choices else self.literal(kind)

    def value(self, scope, kind, depth=0):
        form = self.pick(["column"] * 8 + ["literal", "coalesce", "case", "sum"] + ["subquery"] * 2 * (depth > 0))
        one, other = self.column(scope, kind), self.column(scope, kind)
        if form == "subquery":
            return f"({self.single_value(kind, depth - 1, scope)})"
        if form == "case":
            return f"case when {self.condition(scope, depth)} then {one} else {other} end"
        if form == "sum" and kind != "string":
            return f"({one} {self.pick('+-')} {other})"
        return {"literal": self.literal(kind), "coalesce": f"coalesce({one}, {other})"}.get(form, one)

    def condition(self, scope, depth=0, others=()):
        """If there are `others`, it mostly compares them with the scope."""
        (kind,), negation = self.kinds(1), self.pick(["", "not "])
        form = self.pick(["compare"] * 6 + ["null", "list", "and", "and", "or"] + ["exists", "in"] * 2 * (depth > 0))
        if form in ("and", "or"):
            terms = [self.condition(scope, depth, self.pick([others, ()])) for _ in range(2)]
            return f"{self.pick(['', '', 'not '])}({f' {form} '.join(terms)})"
        if form == "exists":
            return f"{negation}exists ({self.query(self.kinds(), depth - 1, scope)})"
        value = self.value(others if others and self.chance(0.2) else scope, kind)
        if form == "in":
            return f"({value} {negation}in ({self.query([kind], depth - 1, self.pick([scope, ()]))}))"
        if form == "list":
            return f"({value} {negation}in ({', '.join(self.literal(kind) for _ in range(self.pick([2, 5])))}))"
        if form == "null":
            return f"({value} is {negation}null)"
        operator = self.pick(["="] * 5 + ["<", "<=", ">", "<>", "is not distinct from", "is distinct from"])
        return f"({value} {operator} {self.value(others or scope, kind, 0 if others else depth)})"

    def aggregate(self, scope, kind):
        names = ["min", "max"] + ["sum"] * (kind != "string") + ["count"] * 2 * (kind == "bigint")
        name = self.pick(names)
        value = self.value(scope, self.kinds(1)[0] if name == "count" else kind)
        value = "*" if name == "count" and self.chance(0.4) else self.pick(["", "", "distinct "]) + value
        return f"{name}({value})" + f" filter (where {self.condition(scope)})" * self.chance(0.15)

    def ordering(self, keys):
        return ", ".join(f"{key} {self.pick(['asc', 'desc'])} nulls {self.pick(['first', 'last'])}" for key in keys)

    def window(self, scope, kind):
        keys = [text for text, _ in self.random.sample(scope, len(scope))]
        partition = self.pick(["", f"partition by {self.pick(keys)}"])
        value, any_order = self.column(scope, kind), f"order by {self.ordering(keys[:1])}"
        forms = [f"max({value}) over ({partition})", f"min({value}) over ({partition} {any_order})"]
        if kind == "bigint":
            forms += [f"{name}() over ({partition} {any_order})" for name in ("rank", "dense_rank")]
            forms.append(f"sum({value}) over ({partition} {any_order})")
        return self.pick(forms)

    def relation(self, depth, outer=()):
        name = f"r{next(self._numbers)}"
        if depth > 0 and self.chance(0.3):
            kinds = self.kinds()
            scope = [(f"{name}.c{at}", kind) for at, kind in enumerate(kinds)]
            return f"({self.query(kinds, depth - 1, outer)}) as {name}", scope
        return f"{self.pick('tttuuuv')} as {name}", [(f"{name}.{column}", kind) for column, kind in COLUMNS.items()]

    def source(self, depth, outer):
        text, scope = self.relation(depth, outer)
        for _ in range(self.pick([0, 0, 1] if outer else [0, 0, 1, 1, 2])):
            how = self.pick(["inner", "inner", "left", "left", "right", "full", "semi", "anti", "cross", "lateral"])
            if how == "lateral" and depth > 0 and not outer:
                kinds, name = self.kinds(), f"r{next(self._numbers)}"
                text += f" {self.pick(['left', 'inner'])} join lateral ({self.query(kinds, depth - 1, scope)})"
                text += f" as {name} on true"
                scope = scope + [(f"{name}.c{at}", kind) for at, kind in enumerate(kinds)]
                continue
            right, more = self.relation(depth, outer)
            test = f" on {self.condition(scope, depth * (how == 'inner'), more)}"
            text += f" cross join {right}" if how in ("cross", "lateral") else f" {how} join {right}{test}"
            scope = scope if how in ("semi", "anti") else scope + more
        tests = [self.condition(scope, 0, outer) for _ in range(self.pick([0, 1, 1, 1, 2]) if outer else 0)]
        tests += [self.condition(scope, depth) for _ in range(self.pick([0, 0, 1]))]
        return f"from {text}" + f" where {' and '.join(tests)}" * bool(tests), scope

    def single_value(self, kind, depth, outer):
        if self.chance(0.25):
            return f"select * from ({self.query([kind], depth, outer)}) as q order by {self.ordering(['c0'])} limit 1"
        source, scope = self.source(depth, outer)
        value = self.aggregate(scope, kind)
        value = self.pick([value, value, f"coalesce({value}, {self.column(outer, kind)})"])
        return f"select {value} {source}" + f" having count(*) {self.pick('<=>')} 1" * self.chance(0.15)

    def select(self, kinds, depth, outer):
        source, scope = self.source(depth, outer)
        if self.chance(0.35):
            keys = self.random.sample(scope, min(len(scope), self.pick([0, 1, 1, 2])))
            results = keys + [(self.aggregate(scope, kind), kind) for kind in [*kinds, "bigint"]]
            items = [self.column(results, kind) for kind in kinds]
            sets = self.pick(["{}"] * 4 + ["rollup({})", "cube({})"])
            source += f" group by {sets.format(', '.join(text for text, _ in keys))}" * bool(keys)
            # Of no rows, DuckDB's rollup has a grand total, and Spark's has none.
            tests = [self.condition(results)] * self.chance(0.3) + ["count(*) > 0"] * (sets != "{}")
            source += f" having {' and '.join(tests)}" * bool(tests)
        else:
            # A subquery sees only the query just around it.
            visible, depth = (scope + list(outer), 0) if self.chance(0.2) else (scope, depth)
            items = [self.window(scope, k) if self.chance(0.1) else self.value(visible, k, depth) for k in kinds]
        listed = ", ".join(f"{item} as c{at}" for at, item in enumerate(items))
        return f"select {'distinct ' * self.chance(0.15)}{listed} {source}"

    def query(self, kinds, depth, outer=()):
        text = self.select(kinds, depth, outer)
        if self.chance(0.15):
            operator = self.pick(["union", "intersect", "except"]) + self.pick(["", " all"])
            text = f"({text}) {operator} ({self.select(kinds, depth, outer)})"
        if self.chance(0.15):
            keys = self.ordering(f"c{at}" for at in range(len(kinds)))
            text += f" order by {keys} limit {self.pick([0, 1, 2, 5])}" + " offset 1" * self.chance(0.3)
        return text


def comparable(rows, is_ordered):
    texts = [repr([value + 0.0 if isinstance(value, float) else value for value in row]) for row in rows]
    return texts if is_ordered else sorted(texts)


def disagreements(spark, seed):
    """Descriptions of the seed's queries that fail or give another answer."""
    generator, oracle = Generator(seed), duckdb.connect(config={"threads": 1})
    schema = ", ".join(f"{name} {kind}" for name, kind in COLUMNS.items())
    partitions, tables = generator.pick([1, 3]), {}
    for name, sizes in TABLES.items():
        rows = [[generator.pick(VALUES[kind]) for kind in COLUMNS.values()] for _ in range(generator.pick(sizes))]
        texts = [[value if value is None else str(value) for value in row] for row in rows]
        frame = spark.createDataFrame(texts, ", ".join(f"{column} string" for column in COLUMNS))
        typed = frame.select([frame[column].cast(kind) for column, kind in COLUMNS.items()])
        typed.repartition(partitions).createOrReplaceTempView(name)
        oracle.execute(f"create table {name} ({schema})")
        for row in texts:
            oracle.execute(f"insert into {name} values ({', '.join('?' * len(row))})", row)
        tables[name] = rows
    spark.conf.set("spark.sql.shuffle.partitions", partitions)
    spark.conf.set("spark.sql.autoBroadcastJoinThreshold", generator.pick([-1, 1 << 20]))
    for _ in range(QUERIES_A_SEED):
        kinds, is_ordered = generator.kinds(), generator.chance(0.3)
        text = generator.query(kinds, generator.pick([0, 1, 1, 2]))
        if is_ordered:
            text = f"select * from ({text}) as q order by {generator.ordering(f'c{at}' for at in range(len(kinds)))}"
        expected = comparable(oracle.execute(text).fetchall(), is_ordered)
        try:
            # Tables this small would otherwise never be shuffled into several partitions.
            with mock.patch.object(planner, "_ROWS_A_PARTITION", 1):
                actual = comparable(spark.sql(text).collect(), is_ordered)
        except Exception as error:
            actual = repr(error)
        if actual != expected:
            yield f"seed {seed}: {text}\n  expected {expected}\n  but got  {actual}\n  from {tables}"


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    session, failures = SparkSession.builder.getOrCreate(), 0
    for seed in range(first, first + count):
        for failure in disagreements(session, seed):
            failures += 1
            print(failure, flush=True)
    print(f"{failures} of {count * QUERIES_A_SEED} queries disagree")
    sys.exit(bool(failures))
