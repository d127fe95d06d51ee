"""Control flow, calls, closures, generators, exceptions and sequences."""

import functools
import itertools
import math
import operator

import pytest
from differential import check

from firesteel.columns import Grouped

INTS = [0, 1, -1, 2, 3, 7, -7, 10, 12, 31]
LISTS = [[], [1], [3, 1, 2], [5, -2, 5, 0, 9, 9, 1, 4, 4, 8, -3, 7, 6, 2, 2, 11, 0, 3, 1], [2, 2]]
PAIRS = [(1, 2.5), (0, -1.0), (-3, 0.0), (7, 1e10)]
LIMIT, WEIGHTS, NAME = 5, [0.5, 1.5, -2.0], "näme"


def collatz(n):
    steps = 0
    while n > 1:
        n = n // 2 if n % 2 == 0 else 3 * n + 1
        steps += 1
    return steps


def widening(n):
    total, last = 0, None
    for i in range(n):
        if i == 9:
            break
        if i % 3 == 1:
            continue
        total, last = total + i / 2, i
    else:
        total = -total
    return total, last


def defaults(x, scale=2, *rest, offset=LIMIT):
    return x * scale + offset + len(rest)


def closures(n):
    count = 0

    def bump(by=1):
        nonlocal count
        count += by
        return count

    return [bump(i) + n for i in range(n % 4)], bump()


def generate(n):
    yield -1
    for i in range(n):
        if i % 2:
            yield i
        else:
            yield i / 2
            yield from (i, None)
    yield from (j * j for j in range(2))


def guarded(n):
    try:
        result = 10 // n + [1, 2, 3][n]
    except ZeroDivisionError:
        return "zero"
    except (KeyError, IndexError) as error:  # noqa: F841
        result = None
    finally:
        n = n + 1
    return result, n


def raising(n):
    try:
        if n > 5:
            raise ValueError("large")
        assert n >= 0
        return n
    except ValueError:
        return -1


def maybe_unbound(n):
    for i in range(n):  # noqa: B007
        pass
    return i


def editing(items):
    alias = items
    items.append(len(items) / 2)
    items.insert(1, -1)
    items[0] = None
    alias += [7, 8]
    last = items.pop()
    del items[-2]
    items.reverse()
    return alias, last


def nested(n):
    grid = [[0] * 3 for _ in range(3)]
    for i in range(n):
        grid[i % 3][i // 3 % 3] += i
    return grid


def sessions(times):
    found, current = [], []
    for time in sorted(times):
        if current and time - current[-1] > 1:
            found.append(current)
            current = []
        current.append(time)
    return [*found, current]


def starred(items):
    first, *middle, last = items
    return first, middle, last


def local_import(n):
    from math import sqrt

    return sqrt(abs(n))


class Scaler:
    def __init__(self, factor):
        self.factor = factor

    def apply(self, x):
        return x * self.factor + self.half

    __call__ = apply

    @property
    def half(self):
        return self.factor / 2


ON_INTS = [
    collatz, widening, defaults, closures, guarded, raising, maybe_unbound, nested, local_import,
    Scaler(3), Scaler(2.5).apply, functools.partial(defaults, scale=3), operator.neg, abs, float, bool,
    lambda n: defaults(n, 3, 4, 5, offset=1),
    lambda n: list(generate(n)),
    lambda n: (n > 2 and n) or None,
    lambda n: 0 < n <= LIMIT,
    lambda n: (NAME, "text", b"bytes") if n else (),
    lambda n: WEIGHTS[n],
    lambda n: [n, 1.5, None][n % 3],
    lambda n: [] if n % 2 else [n, (n, n)],
    lambda n: n in (1, 2, 3) or n not in [7, 10],
    lambda n: sum(w * n for w in WEIGHTS),
    lambda n: [(i, j) for i in range(n % 5) for j in range(i) if i + j != 3],
    lambda n: list(range(n, -4, -3)) + list(reversed(range(n % 4))),
    lambda n: (n in range(1, 20, 3), len(range(n)), range(10, 50)[n]),
    lambda n: next((i for i in range(2, n) if n % i == 0), None),
    lambda n: (isinstance(n, int), isinstance(n, str | float), type(n) is int, type(n) == float),  # noqa: E721
    lambda n: (lambda a, b=n: a - b)(3),
    lambda n: (y := n * 2) + y,
    lambda n: max(n, 2.5, -n),
    lambda n: (math.comb(n, 3), math.isclose(n * 0.1, n / 10, rel_tol=0), list(itertools.permutations((n, 1, 2)))),
]  # fmt: skip

ON_LISTS = [
    editing, sessions, starred, len, sum, sorted, tuple, max, operator.itemgetter(0, -1),
    lambda x: (x[1:], x[:-1], x[::2], x[::-1], x[5:1:-2], x[len(x) // 2 :]),
    lambda x: (x + x[:2], x * 2, x == [2, 2], x < [3, 1, 5], tuple(x) >= (1,)),
    lambda x: (2 in x, x.count(2), x.index(1)),
    lambda x: sorted(x, key=lambda v: (v % 3, -v), reverse=len(x) > 2),
    lambda x: sorted(enumerate(x), key=operator.itemgetter(1), reverse=True),
    lambda x: (min(x, default=None), max(x, key=lambda v: v % 5, default=-1)),
    lambda x: (any(v > 4 for v in x), all(x)),
    lambda x: list(zip(x, x[1:], itertools.count(1), strict=False)),
    lambda x: list(map(lambda a, b: a * b, filter(None, x), reversed(x))),
    lambda x: sum(v / 10 for v in x) / len(x) if x else math.nan,
    lambda x: functools.reduce(lambda a, b: a * 2 + b, x),
    lambda x: list(itertools.combinations(x[:5], 3)),
    lambda x: list(itertools.combinations_with_replacement(x[:3], 2)),
    lambda x: list(itertools.permutations(x[:4], 2)),
    lambda x: list(itertools.product(x[:3], (0.5, None))),
    lambda x: list(itertools.chain(x, range(2), (v for v in x))),
    lambda x: list(itertools.chain.from_iterable([v] * (v % 3) for v in x)),
    lambda x: list(itertools.islice(itertools.pairwise(x), 1, 4)),
    lambda x: list(map(operator.sub, x, itertools.repeat(1))),
    lambda x: defaults(*x[:2]),
    lambda x: [(odd, list(run)) for odd, run in itertools.groupby(x, lambda v: v % 2)],
    lambda x: [(v, sum(1 for _ in run)) for v, run in itertools.groupby(sorted(x))],
    lambda x: list(zip(*[x[i:] for i in range(3)])),  # noqa: B905
    lambda x: [sum(column) for column in zip(*[(v, v / 2) for v in x])],  # noqa: B905
    lambda x: (list(itertools.accumulate(x)), list(itertools.accumulate(x, max))),
    lambda x: (list(itertools.takewhile(bool, x)), list(itertools.dropwhile(lambda v: v > 1, x))),
    lambda x: list(itertools.zip_longest(x, range(3), fillvalue=0.5)),
    lambda x: math.dist(x[:2], (-1, -3)) if x[0] == 3 else math.prod(x),
]  # fmt: skip


@pytest.mark.parametrize("function", ON_INTS)
def test_on_ints(function):
    check(function, INTS)


@pytest.mark.parametrize("function", ON_LISTS)
def test_on_lists(function):
    check(function, LISTS)


def test_handlers_run_natively():
    check(guarded, INTS, replays=0)


def test_generator_in_flat_map():
    check(generate, INTS, "flatMap", replays=0)


@pytest.mark.parametrize("kind", ["map", "filter", "keyBy", "mapValues"])
def test_kinds_of_step(kind):
    check(lambda x: x != 0.0, PAIRS, kind, replays=0)


def test_flat_map_values():
    check(lambda v: [v, -v], PAIRS, "flatMapValues", replays=0)


def test_grouped_values():
    groups = [(key, Grouped(items)) for key, items in enumerate(LISTS)]
    check(lambda v: (len(v), sum(v), list(v), sorted(v), v, 2 in v, v.data), groups, "mapValues", replays=0)


def test_unions_in_the_input():
    records = [(1, None), (2, 3), (3, 2.5), (4, "x")]
    check(lambda r: r[0] + (r[1] if r[1] is not None else 0), records, replays=1)


def test_objects_are_passed_on():
    check(lambda r: (r[1], r[0] + 1), [(1, 2j), (2, frozenset())], replays=0)


def test_changing_an_inner_list_of_the_input():
    def grow(rows):
        rows[0].append(1)
        return rows[0], rows

    check(grow, [[[1], [2]], [[]]], replays=0)


def test_a_call_of_an_njit_function():
    import numba

    scaled = numba.njit(lambda x, is_negated: (-x if is_negated else x) / (x - 3))
    check(lambda x: scaled(x, x > 5) + 1, INTS, replays=1)
