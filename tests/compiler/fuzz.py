"""Random functions on awkward records, compiled and in CPython.

PYTHONPATH=src python tests/compiler/fuzz.py SECONDS [FIRST_SEED]
"""

import itertools
import math
import os
import random
import statistics
import sys
import tempfile
import time
import warnings

from differential import check_steps

NUMBERS = [0, 1, -1, 2, 3, 7, 10, 0.5, -2.5, 0.0, True]
RARE = [2**62, -(2**63), 2**63 - 1, 2**53 + 1, 1e308, math.inf, -0.0, None, 2**70]
TEXTS = ["", "a", "b a", " 12 ", "1.5", "é,ü", "a,b,,c", "ΑΣ"]
VARIABLES = {"n": ["x", "y"], "l": ["u", "v"], "s": ["w"], "t": ["p"]}

# By the sort of value that they give: number, list of numbers, string, tuple, condition, iterable.
# Every {letter} is filled with an expression of that sort, and {N} with one that may use the loop variable `i`.
EXPRESSIONS = {
    "n": [
        "({n} + {n})", "({n} - {n})", "({n} * {n})", "({n} / {n})", "({n} // {n})", "({n} % {n})", "(-{n})", "abs({n})",
        "({n} if {c} else {n})", "({n} or {n})", "({n} and {n})", "min({n}, {n})", "max({i}, default={n})",
        "len({s})", "sum({i})", "{l}[{k}]", "{t}[{k}]", "int({n})", "float({s})", "round({n}, 1)", "helper({n}, {n})",
        "(lambda i: {N})({n})", "next(iter({i}), {n})", "{l}.count({n})", "u.pop()", "({c})", "SCALE", "TABLE[{k}]",
        "len({l})", "({n} * 2**45 % 1009)", "({n} * 2**62 >> 61)",
        "min({i}, key=lambda i: {N})", "(None if {c} else {n})",
        "statistics.mean({i})", "statistics.pstdev({l})", "math.fsum({i})", "named(a={n}, b={n})", "box.value",
        "(Box({n}) + box).value", "box.add({n})",
    ],
    "l": [
        "[{n}, {n}]", "[]", "[{N} for i in {i}]", "[i for i in {i} if {C}]", "list({i})", "sorted({i})", "{l}[{k}:]",
        "{l}[:{k}]", "{l}[::-1]", "({l} + {l})", "({l} if {c} else {l})", "sorted({i}, key=lambda i: {N})", "TABLE[:]",
        "[*{l}, {n}]", "({l} * 2)", "[len(i) for i in {s}.split(',')]", "[{l}, {l}][{k}]",
    ],
    "s": [
        "({s} + {s})", "{s}.strip()", "{s}.lower()", "{s}[{k}:]", "str({n})", "({s} if {c} else {s})", "({s} or {s})",
    ],
    "t": ["({n}, {n})", "divmod({n}, {n})", "tuple({i})", "({t} if {c} else {t})", "max({t}, {t})", "{t}[::-1]"],
    "c": [
        "{n} < {n}", "{n} == {n}", "{n} <= {n} < {n}", "not {l}", "({c} and {c})", "({c} or {c})", "{n} in {l}",
        "{l} == {l}", "{t} < {t}", "{s} in {s}", "x is None", "any({C} for i in {i})", "isinstance({n}, int)",
    ],
    "i": [
        "{l}[:6]", "{t}", "range({k})", "({N} for i in {i})", "map(lambda i: {N}, {i})", "filter(None, {i})",
        "reversed({l}[:6])", "evens({l}[:6])", "(i + j for i, j in zip({i}, {i}))",
        "(i * j for i, j in enumerate({i}))",
        "itertools.chain({i}, {i})", "itertools.accumulate({i})", "(sum(run) for _, run in itertools.groupby({i}))",
        "(sum(pair) for pair in zip(*[{l}[:6], {l}[:6]][{k}:]))", "itertools.islice({i}, 1, 3)",
    ],
    "k": ["0", "1", "-1", "2", "len(u) % 3", "int({n}) % 4"],
}  # fmt: skip
STATEMENTS = [
    "x = {n}", "y = {n}", "x += {n}", "x, y = {t}", "u = {l}", "v = {l}", "v = u", "w = {s}", "p = {t}",
    "u.append({n})",
    "v.append({n})", "u[{k}] = {n}", "v += {l}[:3]", "u.sort()", "v.reverse()", "x, *v = {l}",
    "u.insert({k}, {n})", "u[{k}:{k}] = {l}[:3]", "del v[{k}:]", "box.value = {n}", "box = Box({n})",
]  # fmt: skip
PRELUDE = """
SCALE, TABLE = 3, [4, -1, 2.5]

def helper(a, b=2):
    return a if b is None else a - b

def named(a, **others):
    return a * others.get("b", 1)

class Box:
    def __init__(self, value):
        self.value = value

    def add(self, more):
        self.value += more
        return self.value

    def __add__(self, other):
        return Box(self.value - other.value)

def evens(items):
    for item in items:
        if item % 2 == 0:
            yield item
    yield 1
"""


class Writer:
    def __init__(self, chance):
        self.chance = chance
        self.is_generator = chance.random() < 0.4
        self.takes_partition = self.is_generator and chance.random() < 0.4

    def fill(self, template, depth, has_item=False):
        first, *rest = template.split("{")
        return first + "".join(
            self.expression(part[0].lower(), depth, has_item or part[0].isupper()) + part[2:] for part in rest
        )

    def expression(self, sort, depth, has_item):
        pick = self.chance.choice
        if sort not in VARIABLES or (depth > 0 and self.chance.random() < 0.6):
            return self.fill(pick(EXPRESSIONS[sort][: None if depth > 0 else 2]), depth - 1, has_item)
        if sort in "ns" and self.chance.random() < 0.3:
            return f"({pick(NUMBERS if sort == 'n' else TEXTS)!r})"
        return pick(VARIABLES[sort] + ["i", "i"] * (has_item and sort == "n"))

    def block(self, depth, in_loop=False):
        return [f"    {line}" for _ in range(self.chance.randint(1, 3)) for line in self.statement(depth, in_loop)]

    def statement(self, depth, in_loop):
        def line(template):
            return self.fill(template, 2)

        def body(looping=in_loop):
            return self.block(depth - 1, looping)

        match self.chance.randrange(12) if depth else -1:
            case 0:
                return [line("if {c}:"), *body(), "else:", *body()]
            case 1:
                return [line("for y in {i}:"), *body(True), *(["else:", *body()] * self.chance.randrange(2))]
            case 2:
                counter = f"count{depth}"
                return [f"{counter} = 0", line(f"while {counter} < 3 and {{c}}:"), f"    {counter} += 1", *body(True)]
            case 3:
                caught = self.chance.choice(["ZeroDivisionError", "(ValueError, IndexError)", "Exception as error"])
                return ["try:", *body(), f"except {caught}:", *body()]
            case 4:
                return ["try:", *body(), "finally:", "    " + line("y = {n}")]
            case 5:
                leaving = ["raise ValueError", "return" if self.is_generator else "return {n}"]
                return [
                    line("if {c}:"),
                    "    " + line(self.chance.choice(leaving + ["break", "continue"] * 2 * in_loop)),
                ]
        if self.is_generator and self.chance.random() < 0.4:
            return [line(self.chance.choice(["yield {n}", "yield {t}, {s}", "yield from {i}", "yield v"]))]
        return [line(self.chance.choice(STATEMENTS))]

    def function(self):
        ending = f"    {'yield' if self.is_generator else 'return'} x, y, u[:], v[:], w, p"
        start = "    v, p, box = [], (x, 1), Box(y)"
        if not self.takes_partition:
            return "\n".join(["def f(record):", "    x, y, u, w = record", start, *self.block(2), ending])
        # The state goes from record to record, while the kernel frees what it can.
        loop = ["    for _, y, u, text in records:", "        w = (w[:3] + text).upper() if y else w"]
        body = [f"    {line}" for line in self.block(2)]
        return "\n".join(["def f(records):", "    x, y, u, w = next(records)", start, *loop, *body, ending])


def records(chance):
    numbers = chance.choice([NUMBERS[:7], NUMBERS[7:10], NUMBERS, NUMBERS * 4 + RARE])

    def number():
        return chance.choice(numbers)

    return [
        (number(), number(), [number() for _ in range(chance.randrange(5))], chance.choice(TEXTS)) for _ in range(24)
    ]


def check_seed(seed):
    """Gives the Report, or raises with the function that differs."""
    chance = random.Random(seed)
    writer, names = (
        Writer(chance),
        {"__name__": "fuzzed", "itertools": itertools, "math": math, "statistics": statistics},
    )
    source = writer.function()
    with warnings.catch_warnings(action="ignore"):
        exec(PRELUDE + source, names)
    try:
        kind = "mapPartitions" if writer.takes_partition else "flatMap" if writer.is_generator else "map"
        return check_steps(
            [(kind, names["f"])], records(chance)[: 6 if writer.takes_partition else None], compiles=False
        )
    except Exception as error:
        error.add_note(f"seed {seed}:\n{source}")
        raise


def main(seconds, first=0):
    deadline, functions, compiled, rows = time.monotonic() + seconds, 0, 0, 0
    while time.monotonic() < deadline:
        report = check_seed(first + functions)
        functions += 1
        compiled += "compiled" in report.functions.values()
        rows += report.compiled_rows
    print(f"No differences in {functions} functions; {compiled} compiled, and ran {rows} rows natively")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:
        os.environ.update(FIRESTEEL_CACHE_DIR=cache, FIRESTEEL_DEBUG_COMPILER="1")
        main(*map(int, sys.argv[1:]))
