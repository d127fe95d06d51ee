"""Everyday ways to call, copy, print, draw and read a clock."""

import copy
import csv
import functools
import itertools
import logging
import re
import string
import sys
import time
from collections import Counter, namedtuple
from datetime import UTC, date, datetime, timedelta
from datetime import time as time_of_day

import numpy as np
import pytest
from differential import check
from scipy.spatial import distance

from firesteel.columns import Stream, from_list
from firesteel.compiler.pipeline import Pipeline
from firesteel.compiler.report import Report
from firesteel.compiler.steps import RowStep
from firesteel.records import Row

NUMBERS = [[2020, 2, 29], [2021, 2, 29], [1999, 12, 31, 23, 59], [1, 2, 3, 4, 5, 6], [7], [], [5, 5, 5]]
PATTERNS, CLEANERS = [re.compile("a+"), re.compile(r"\d")], [(re.compile("a"), "b"), (re.compile(r"\s"), "")]
Pair = namedtuple("Pair", "left right")


class Span:
    unit = "m"

    def __init__(self, start, stop, step):
        self.start, self.stop, self.step = start, stop, step

    def __contains__(self, x):
        return self.start <= x < self.stop

    def __getitem__(self, index):
        return self.start + index * self.step


class Loose:
    def __init__(self, names, values):
        for name, value in zip(names, values, strict=False):
            setattr(self, name, value)


class Refusal(ValueError):
    pass


def refusing(numbers):
    try:
        if len(numbers) > 3:
            raise Refusal("too many")
    except ValueError as error:
        return type(error).__name__
    return None


SPAN, NOON = Span(2, 9, 3), time_of_day(12)


@pytest.mark.parametrize(
    "function",
    [
        lambda n: date(*n),
        lambda n: datetime(*n, tzinfo=UTC),
        lambda n: (max(*n), min(*n, key=lambda x: -x)),
        lambda n: "{}-{}/{}".format(*n) + "{2}{1}{0}".format(*n),
        lambda n: list(itertools.chain(*[[x, x] for x in n])),
        lambda n: sorted(set().union(*[{x % 3} for x in n])),
        lambda n: Span(*n).stop,
        lambda n: [(x in SPAN, SPAN[x]) for x in n],
        lambda n: getattr(Loose("abcd", n), "d", None),
        lambda n: (hasattr(own := Loose("ab", n), "b"), hasattr(own, "__init__"), own.a),
        lambda n: (getattr(Span(0, 1, 2), "unit", 0), getattr(Span(0, 1, 2), "size", 0), getattr(Row(a=n), "b", 0)),
        lambda n: (hasattr(Row(a=1), "a"), hasattr(Pair(1, 2), "left"), hasattr(np.array(n, float), "toarray")),
        lambda n: [(timedelta(hours=5) * x, date.fromordinal(x), date.fromordinal(x) in (None, "")) for x in n],
        lambda n: (datetime.now() > datetime(2020, 1, 1), date.today().year > 2020, time.time() > len(n)),
        lambda n: list(itertools.filterfalse(lambda x: x % 2, n)),
        lambda n: (list(itertools.filterfalse(None, [*n, 0])), list(itertools.compress(n, [1, 0, 1]))),
        lambda n: (datetime(*n).time() < time_of_day(4, 6), datetime(*n).time().minute, datetime(*n).time() >= NOON),
        lambda n: datetime.combine(date(*n[:3]), time_of_day(n[1], second=n[2])),
        refusing,
    ],
)
def test_calls(function):
    check(function, NUMBERS)


def changing_copies(record):
    shallow, deep = copy.copy(record), copy.deepcopy(record)
    shallow["tags"].append("shared")
    deep["tags"].append("own")
    del deep["n"]
    return record, shallow, deep, copy.deepcopy((Counter(record["tags"]), 1)), copy.deepcopy(np.ones(2))


def copying_one_list_twice(n):
    both = copy.deepcopy([[n]] * 2)
    both[0].append(0)
    return both


def test_copies():
    check(changing_copies, [{"n": 1, "tags": ["a"]}, {"n": 2, "tags": []}], replays=0)
    check(lambda rows: copy.deepcopy(rows), [[[1], [2, 3]], []], replays=0)
    check(copying_one_list_twice, [1], compiles=False)
    grid = [[0]] * 2
    check(lambda n: ((own := copy.deepcopy(grid))[0].append(n), own), [1], compiles=False)


@pytest.mark.parametrize(
    "function",
    [
        lambda s: [bool(pattern.search(s)) for pattern in PATTERNS],
        lambda s: [pattern.sub(replacement, s) for pattern, replacement in CLEANERS],
        lambda s: s.translate({ord(c): None for c in string.punctuation}),
        lambda s: s.translate({97: "xy", 233: 101, 49: None}) + s.translate(str.maketrans({"a": "b"})),
    ],
)
def test_tables_of_text(function):
    check(function, ["", "a, b!", "é 12"], replays=0)


@pytest.mark.parametrize(
    "options",
    [
        {"skipinitialspace": True},
        {"delimiter": " "},
        {"dialect": "excel-tab"},
        {"quoting": csv.QUOTE_NONE},
        {"quoting": csv.QUOTE_ALL, "escapechar": "\\"},
        {"strict": True, "doublequote": False},
    ],
)
def test_csv_dialects(options):
    lines = ["".join(marks) for size in range(6) for marks in itertools.product('a, "', repeat=size)]
    names = ", ".join(f"{name}={value!r}" for name, value in options.items())
    check(eval(f"lambda line: next(csv.reader([line], {names}))"), [*lines, "a\\,b", "a\tb"])


LAYOUTS = ["%m/%d/%Y", "%Y-%m-%d", "%Y-%m-%d %H:%M:%S", "%d %b %Y", "%Y-%m-%dT%H%z", "%x", "%j", "%Y%Q"]


def parsed(text):
    for layout in LAYOUTS:
        try:
            return datetime.strptime(text, layout)
        except ValueError:
            pass
    return None


def test_layouts_are_tried_in_turn():
    texts = ["1/2/2003", "2003-01-02", "2003-1-2 3:4:5", "2 jan  2003", "2003-01-02T03+04:30", "01/02/03", "77", "-"]
    check(parsed, texts, replays=0)
    pairs = [("1 2", "%d %d"), ("1.", "%d %d"), ("1", "%"), ("1", "%H")]
    check(lambda pair: datetime.strptime(*pair), pairs)


def test_dates_that_were_made_in_cpython():
    days = [date(1999, 12, 25) + timedelta(n) for n in range(2600)]
    holidays = set(days[::7])
    check(lambda day: (day.strftime("%U %W"), day in holidays, day.year), days, replays=0)
    for odd in (datetime.min, datetime.max, datetime(2020, 1, 1, fold=1), timedelta.max, timedelta.min):
        assert repr(from_list([odd]).to_list()) == repr([odd])
        check(lambda x: x + timedelta(1), [odd], compiles=False)


def chatty(x):
    print("row", x, [x / 2], sep="|")
    if x % 50 == 0:
        print("é" * 70_000, end="", file=sys.stderr)
    print()
    return x * 2**30 * 2**27


def test_each_row_prints_once_and_in_order(capsys):
    records, printed = [x % 67 for x in range(400)], []
    for mode in ("off", "always"):
        steps, report = [RowStep("map", chatty)], Report()
        list(Pipeline(steps, report, mode).run(Stream.of_batches([from_list(records)]), steps, 0).rows())
        printed.append(capsys.readouterr())
    assert printed[0] == printed[1]
    assert report.compiled_rows > report.replayed_rows > 0


def stamped(records):
    stamp = time.perf_counter()
    for _ in records:
        yield stamp


def test_a_clock_is_read_no_more_often_than_in_cpython():
    once = functools.cache(lambda: time.perf_counter())
    for step in (RowStep("mapPartitions", stamped), RowStep("map", lambda _: once())):
        output = Pipeline([step], Report(), "always").run(Stream.of_batches([from_list([0] * 500)]), [step], 0)
        assert len(set(output.rows())) == 1


def modern(seed):
    rng = np.random.default_rng([seed, 7] if seed % 2 else [seed])
    scalars = rng.random(), rng.uniform(-1, seed), rng.normal(1, 2), rng.integers(1 + seed), rng.poisson(seed)
    chosen = rng.choice([-1, 1]), rng.choice(5), rng.choice([0.5, 2.5, 4], 3, p=[0.2, 0.3, 0.5]), rng.choice(9, 4)
    arrays = rng.integers(-3, 4, size=5), rng.exponential(2, 3), np.random.default_rng(seed).standard_normal((2, 2))
    return scalars, chosen, arrays


def legacy(seed):
    rng = np.random.RandomState(seed)
    chosen = rng.choice([-1, 1]), rng.choice(5), rng.choice(3, p=[0.2, 0.3, 0.5]), rng.choice(np.arange(4) / 2, 3)
    return rng.rand(), rng.randn(3), rng.randint(9), rng.exponential(3), chosen


@pytest.mark.parametrize("function", [modern, legacy])
def test_numpys_generators(function):
    check(function, [*range(60), -1], replays=1, tolerance=1e-14)


@pytest.mark.parametrize(
    "function",
    [
        lambda v: (np.where(v > 1), np.flatnonzero(v), np.flip(v), np.ptp(v), np.delete(v, -2)),
        lambda v: (v[:, None] * v[None, :], np.eye(len(v)), np.average(v, weights=np.arange(len(v)))),
        lambda v: (np.bincount(v.astype(int), minlength=3), np.digitize(v[0], [0, 1, 2.5]), np.digitize(2, v)),
    ],
)
def test_arrays(function):
    check(function, [np.array(own, float) for own in ([0, 1.5, 2], [2.5, 0, 7, 7], [1], [], [-1, 3], [np.nan, 1])])


@pytest.mark.parametrize("separator", [" ", ","])
def test_fromstring(separator):
    texts = ["1 2.5", " 1  -2e3\t4 ", "1,2", "1 , 2", "1,", "", " ", "1_0", "1 x", "inf -nan", "1\x1c2", "+.5", "1\v2"]
    check(lambda text: np.fromstring(text, sep=separator), texts)


def abandoning(limit):
    trail = []

    def numbers():
        try:
            yield from range(3)
        finally:
            trail.append("closed")

    return any(n >= limit for n in numbers()), len(trail)


def test_a_generator_that_is_dropped_runs_its_finally():
    check(abandoning, [0, 9, 2, 9], replays=2)


def sorting_by_count(items):
    items.sort(key=lambda x: items.count(x) * -10 + x)
    return items


def test_a_list_looks_empty_while_it_is_sorted():
    check(sorting_by_count, [[3, 1, 3, 2], []], replays=0)


@pytest.mark.parametrize("name", ["euclidean", "sqeuclidean", "cityblock", "chebyshev", "cosine"])
def test_distances(name):
    measure, centre = getattr(distance, name), np.array([1.0, -2.0, 0.5])
    points = [[3.0, 4.0, 5.5], [-1.0, 2.0, 7.0], [0.0] * 3, [1.0], [], [1e200, 0.0, 0.0], [np.nan, 0.0, 0.0]]
    check(lambda point: measure(point, centre), points, tolerance=1e-14)


def logged(x):
    logging.getLogger("job").debug("row %s", x)
    logging.info("row")
    return x


def test_logging_is_free_until_it_is_on(caplog):
    check(logged, [1, 2], replays=0)
    with caplog.at_level(logging.DEBUG, "job"):
        assert not check(logged, [1], compiles=False).compiled_rows
    assert caplog.messages == ["row 1"] * 2
