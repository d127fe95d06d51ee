"""Operators and functions on awkward numbers."""

import math

import numpy as np
import pytest
from differential import check
from hypothesis import given, settings
from hypothesis import strategies as st

EDGES = [0, 1, -1, 2, 7, -7, 63, 64, 94906267, 2**31, 2**53, 2**53 + 1, -(2**53) - 1, 2**62, 2**63 - 1, -(2**63)]
ints = st.sampled_from(EDGES) | st.integers(-100, 100) | st.integers(-(2**63), 2**63 - 1)
floats = (
    st.floats() | st.integers(-4000, 4000).map(lambda n: n / 8) | st.integers(-(10**5), 10**5).map(lambda n: n / 1000)
)
pythons = ints | floats | st.booleans()
numpys = ints.map(np.int64) | floats.map(np.float64)
small = st.integers(-70, 70) | st.floats(-70, 70)

seeded = settings(derandomize=True, max_examples=12, deadline=None, database=None)

BINARY = [
    "a + b",
    "a - b",
    "a * b",
    "a / b",
    "divmod(a, b)",
    "a < b, a == b, a >= b",
    "a & b, a | b, a ^ b",
    "max(a, b)",
]
UNARY = [
    "-a, +a, abs(a), not a", "~a", "int(a)", "float(a)", "round(a)", "round(a, 2)", "round(a, 0)", "round(a, -1)",
    "a ** 2", "a ** 3", "a ** -1", "a % 7, a // 7", "a % SEVEN, a // SEVEN", "a % LARGE, a // ONE", "a % -3",
    "math.floor(a), math.ceil(a)", "math.sqrt(a)", "math.log(a), math.log2(a), math.log10(a)", "math.exp(a)",
    "math.sin(a), math.tanh(a), math.radians(a)", "math.isnan(a), math.isinf(a)", "math.isqrt(a)", "math.gcd(a, 84)",
    "pow(a, 5, 1009)", "sum([a, 0.1, 0.2, 0.3, -a])",
]  # fmt: skip

# One record of each class comes first, so that all the examples of a test share a kernel.
CLASSES = [1, 1.5, True]
NUMPY_CLASSES = [np.int64(1), np.float64(1.5)]


def function_of(expression):
    names = {"math": math, "SEVEN": 7, "ONE": 1, "LARGE": 2**62 + 1}
    return eval(f"lambda pair: (lambda a, b: ({expression}))(*pair)", names)


def check_pairs(expression, pairs, classes=CLASSES, **options):
    report = check(function_of(expression), [(x, x) for x in classes] + pairs, **options)
    assert report.compiled_rows


def pairs_of(left, right):
    return st.lists(st.tuples(left, right), min_size=25, max_size=25)


@pytest.mark.parametrize("expression", BINARY)
@seeded
@given(pairs=pairs_of(pythons, pythons))
def test_binary(expression, pairs):
    check_pairs(expression, pairs)


@pytest.mark.parametrize("expression", BINARY[:6])
@seeded
@given(pairs=pairs_of(numpys, numpys | pythons))
def test_numpy_scalars(expression, pairs):
    check_pairs(expression, pairs, NUMPY_CLASSES + CLASSES)


@pytest.mark.parametrize("expression", ["a ** b", "a << b", "a >> b"])
@seeded
@given(pairs=pairs_of(pythons, small))
def test_powers_and_shifts(expression, pairs):
    check_pairs(expression, pairs, tolerance=1e-15)


@pytest.mark.parametrize("expression", UNARY)
@seeded
@given(pairs=pairs_of(pythons, st.just(1)))
def test_unary(expression, pairs):
    check_pairs(expression, pairs, tolerance=1e-15 if "**" in expression else 0)


@pytest.mark.parametrize("digits", [1, 2, 3])
def test_rounding_near_ties(digits):
    check(lambda x: round(x, digits), [n / 10 ** (digits + 1) for n in range(-20_005, 20_005, 10)], replays=0)


def splitmix(x):
    x = (x + 0x9E3779B97F4A7C15) & 0xFFFFFFFFFFFFFFFF
    x = ((x ^ (x >> 30)) * 0xBF58476D1CE4E5B9) % 2**64
    x = ((x ^ (x >> 27)) * 0x94D049BB133111EB) & (2**64 - 1)
    return (x ^ (x >> 31)) % 1000, x // 2**32, x > 2**63


def fnv(x):
    state = 0xCBF29CE484222325
    for shift in range(0, 64, 8):
        state = ((state ^ (x >> shift & 255)) * 0x100000001B3) % (1 << 64)
        state ^= (state << 13) & 0xFFFFFFFFFFFFFFFF
    return state >> 1


@pytest.mark.parametrize(
    "function",
    [
        splitmix,
        fnv,
        lambda x: (x * 6364136223846793005 + 1442695040888963407) % (2**61 - 1),
        lambda x: (-(10**20) - x * 2**50) // (10**18 + 9),
        lambda x: (x < 10**20, x == 2**64, x % 2**64 >> 8),
    ],
)
def test_wide_arithmetic_is_native(function):
    check(function, EDGES, replays=0)


@seeded
@given(pairs=pairs_of(ints, ints))
@pytest.mark.parametrize(
    "use", ["", "/ 3", "* b - a", "% b", "// b", "<< b % 200", ">> b % 200", "| b", "== b", "* 0.5"]
)
def test_wide_results(use, pairs):
    check(function_of(f"(a * 2**41) {use}"), [(0, 1), (1, 3), *pairs])
