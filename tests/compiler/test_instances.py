"""The user's own classes, recursion, and generators that a function seeds itself."""

import random
import sys
from dataclasses import dataclass

import pytest
from differential import check, check_steps

NUMBERS = [0, 1, -4, 7, 12, 2**40]


class Reading:
    SCALE = 10

    def __init__(self, value, unit="m"):
        self.unit = unit
        if value < 0:
            self.value = None
        else:
            self.value = value / 2 if value % 2 else value
        self.tags = [self.unit, self.kind()]

    def kind(self):
        return "missing" if self.value is None else "known"

    @property
    def scaled(self):
        return self.value * self.SCALE

    @staticmethod
    def double(x):
        return 2 * x


@dataclass
class Point:
    x: int
    y: float = 0.5


@dataclass(frozen=True, slots=True)
class Frozen:
    x: int


class Partial:
    def __init__(self, x):
        if x:
            self.x = x


class Checked:
    def __init__(self, x):
        self.x = x

    x = property(lambda self: self._x, lambda self, x: setattr(self, "_x", abs(x)))


class Sized:
    def __init__(self, x):
        self.x = x

    def __len__(self):
        return self.x

    def __eq__(self, other):
        return True


@pytest.mark.parametrize(
    "function",
    [
        lambda x: (Reading(x).value, Reading(x, unit="s").tags, Reading(x).double(x)),
        lambda x: Reading(x).scaled,
        lambda x: sum(p.x * p.y for p in [Point(i, x) for i in range(3)] + [Point(x)]),
        lambda x: Frozen(x).x + isinstance(Frozen(x), Frozen) + isinstance(Frozen(x), tuple),
        lambda x: Partial(x).x,
        lambda x: max((Point(i * x % 5, i) for i in range(4)), key=lambda p: p.x).y,
    ],
)
def test_instances(function):
    check(function, NUMBERS)


def test_an_instance_passes_from_step_to_step():
    steps = [("map", lambda x: Reading(x) if x else None), ("filter", lambda r: r), ("map", lambda r: r.kind())]
    assert check_steps(steps, NUMBERS).replayed_rows == 0


def changed(x):
    point = Point(x)
    same = point
    same.x += 1
    return point.x


def thawed(x):
    Frozen(x).x = 1


class Stats:
    unit = "m"

    def __init__(self):
        self.reset()

    def reset(self):
        self.count, self.total, self.items = 0, 0, []

    def add(self, x):
        self.count += 1
        self.total += x / 2
        self.items.append(x)
        if x > 5:
            self.unit = "km"
        return self

    def __eq__(self, other):
        return vars(self) == vars(other)


class Vector:
    def __init__(self, x):
        self.x = x

    def __add__(self, other):
        return Vector(self.x + other.x) if isinstance(other, Vector) else NotImplemented

    def __radd__(self, other):
        return self if other == 0 else NotImplemented

    def __lt__(self, other):
        return self.x < other.x

    def __getitem__(self, index):
        return self.x * index

    def __repr__(self):
        return f"<{self.x}>"


class Labelled(Reading):
    def __init__(self, value):
        super().__init__(value, "s")
        self.label = self.kind()

    def kind(self):
        return super().kind().upper()


def gathered(x):
    groups = {}
    for i in range(5):
        groups.setdefault(i % 2, Stats()).add(x + i)
    first = groups[0]
    return [(own.count, own.total, own.unit, own is first) for own in groups.values()], first


def again_and_again(x):
    stats = Stats()
    for i in range(2):
        yield stats.add(i)


@pytest.mark.parametrize(
    "function",
    [
        Point,
        changed,
        gathered,
        lambda x: (1, [Frozen(x), None], Point(x, [x])),
        lambda x: (sum(Vector(i * x) for i in range(3)).x, Vector(x) > Vector(1), Vector(x)[2]),
        lambda x: (str(Vector(x)), f"{[Vector(x)]}", Vector(x) == x, Vector(x) != "a"),
        lambda x: (Labelled(x).tags, Labelled(x).label),
        lambda x: bool(Sized(x * x % 5)),
        pytest.param(
            lambda x: (Point(x) == Point(1), Point(x) != Point(1), Point(x) in [Point(7)]),
            marks=pytest.mark.skipif(
                sys.version_info >= (3, 13), reason="its == tests identity, which stays in CPython"
            ),
        ),
    ],
)
def test_changing_returning_and_special_methods(function):
    check(function, NUMBERS[:-1], replays=0)


def test_an_instance_that_changes_after_it_is_yielded():
    assert check(again_and_again, [1], "flatMap", replays=1).replayed_rows == 1


@pytest.mark.parametrize(
    "function",
    [
        lambda x: Vector(x) + 1,
        lambda x: len(Sized(x)),
        lambda x: Vector(x) in [Vector(x)],
        thawed,
        lambda x: Checked(x).x,
        lambda x: bool(Sized(x)),
        lambda x: (Sized(x) == 1, Sized(x) == None, Sized(x) in [1], Sized(x) != "a"),  # noqa: E711
        lambda x: (Point(x) == Point(1), str(Point(x)), f"{Point(x)}"),
        lambda x: len({Frozen(x), Frozen(1)}),
        lambda x: Point(x) < Point(1),
        lambda x: list(Point(x)),
        lambda x: Point(x).z,
        lambda x: Point(),
    ],
)
def test_what_goes_beyond_plain_attributes_is_left_to_cpython(function):
    check(function, NUMBERS, compiles=False)


def gcd(a, b):
    return a if b == 0 else gcd(b, a % b)


def factorial(n):
    return 1 if n <= 1 else n * factorial(n - 1)


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def test_recursion():
    check(lambda x: gcd(x, 30030), NUMBERS, replays=0)
    check(factorial, list(range(30)))
    check(fibonacci, list(range(12)), compiles=False)


def simulate(seed):
    rng = random.Random(seed)
    walk = sum(rng.choice([-1, 1]) * rng.random() for _ in range(700))
    return walk, rng.randint(1, 2**40), rng.uniform(2, 3), [rng.gauss(0, 1) for _ in range(3)], rng.getrandbits(5)


def test_a_generator_of_the_functions_own():
    check(simulate, [*NUMBERS, 2**32, 2**63 - 1], replays=0, tolerance=1e-14)
    check(simulate, ["text", 0.5, -(2**63)], compiles=False, tolerance=1e-14)


def test_instances_are_cached_shuffled_and_folded_as_columns(make_context, monkeypatch):
    monkeypatch.setenv("FIRESTEEL_COMPILE", "always")
    sc = make_context(2)

    class Sale:
        def __init__(self, n):
            self.shop, self.price = f"s{n % 3}", n / 4

    class Total:
        def __init__(self):
            self.count, self.prices = 0, []

        def add(self, sale):
            self.count += 1
            self.prices.append(sale.price)
            return self

        def merge(self, other):
            self.count += other.count
            self.prices += other.prices
            return self

    def counted_twice(totals):
        for total in totals:
            total.count += 1
        return [total.count for total in totals]

    sales = sc.range(90, numSlices=3).map(Sale).cache()
    assert sales.count() == 90
    by_shop = sales.keyBy(lambda sale: sale.shop)
    dearest = by_shop.groupByKey().mapValues(lambda group: max(sale.price for sale in group))
    assert dearest.collectAsMap() == {"s0": 87 / 4, "s1": 22, "s2": 89 / 4}
    totals = by_shop.aggregateByKey(Total(), Total.add, Total.merge)
    assert vars(totals.collectAsMap()["s1"]) == {"count": 30, "prices": [n / 4 for n in range(1, 90, 3)]}
    assert totals.map(lambda pair: (0, pair[1])).groupByKey().values().map(counted_twice).collect() == [[31] * 3]
    assert not [own for own in sc.metrics() if own.compiler.interpreted_rows or own.compiler.replayed_rows]
    with pytest.raises(Exception, match=r"Sale|pair"):
        sales.groupByKey().count()
