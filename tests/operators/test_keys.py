import enum
import os
import subprocess
import sys
from collections import namedtuple
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from firesteel.columns import ObjectColumn, Row, StructColumn, from_list
from firesteel.operators.keys import KeyTable, buckets_of
from firesteel.operators.lookup import Lookup

Pair = namedtuple("Pair", "a b")
Level = enum.IntEnum("Level", "LOW HIGH")

AWKWARD = [
    0, 0.0, -0.0, False, 1, 1.0, True, np.int32(1), np.True_, np.float32(1), Fraction(1), Decimal(1), 1 + 0j, Level.LOW,
    -1, -2, 0.5, Fraction(1, 2), Decimal("0.5"), Fraction(1, 3), 1j, 127, 128, -128, -129, 2**63 - 1, 2**63, 2.0**63,
    np.uint64(2**63), -(2**63), 2**64 + 1, 10**400, float("inf"), Decimal("inf"), None, "", b"", "a", b"a", "a\0",
    np.str_("a"), "\ud800", "x" * 11, "x" * 12, "x" * 127, "x" * 128, (), frozenset([1]), frozenset([1.0]), int,
]  # fmt: skip
scalars = st.sampled_from(AWKWARD) | st.integers() | st.text("ab", max_size=30) | st.floats(allow_nan=False)
keys = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=3).map(tuple) | st.builds(Pair, inner, inner) | st.builds(Row, a=inner),
    max_leaves=4,
)


def comparable(values):
    """NumPy scalars broadcast against tuples, and Decimal refuses some of them."""
    try:
        return len(set(values)) >= 0
    except (TypeError, ValueError, OverflowError):
        return False


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(keys, min_size=1, max_size=25).filter(comparable))
def test_keys_are_numbered_as_a_dict_would_in_every_form(values):
    numbers = {}
    expected = [numbers.setdefault(value, len(numbers)) for value in values]
    table = KeyTable()
    assert table.add(from_list(values)).tolist() == expected
    assert table.find(ObjectColumn(values)).tolist() == expected
    assert [table.find(from_list([value]))[0] for value in values] == expected
    assert list(map(repr, table.keys().to_list())) == list(map(repr, numbers))
    buckets = buckets_of(from_list(values), 7, 5).tolist()
    assert buckets == [buckets_of(from_list([list(numbers)[number]]), 7, 5)[0] for number in expected]


def test_all_awkward_keys_together():
    numbers = {}
    assert KeyTable().add(ObjectColumn(AWKWARD)).tolist() == [numbers.setdefault(key, len(numbers)) for key in AWKWARD]


@pytest.mark.parametrize("make", [int, str, lambda i: f"a rather long key {i}", lambda i: (i, str(i))])
def test_a_table_grows(make):
    table, column = KeyTable(), from_list([make(i * 1024) for i in range(100_000)])
    assert table.add(column).tolist() == table.find(column).tolist() == list(range(100_000))
    assert table.find(from_list([make(1)])).tolist() == [-1]
    assert np.bincount(buckets_of(column, 1, 16)).min() > 5500


def test_integers_go_where_their_python_hash_says():
    values = [0, 5, -1, -2, -7, 2**32, 2**61 - 1, 2**61, 2**63 - 1, -(2**63)]
    for partitions in (1, 2, 7, 4000):
        assert buckets_of(from_list(values), partitions, 1).tolist() == [hash(value) % partitions for value in values]


def test_each_nan_is_a_key_of_its_own():
    assert KeyTable().add(from_list([float("nan"), 1.0, float("nan")])).tolist() == [0, 1, 2]


@pytest.mark.parametrize("key", [[1], (1, [2]), {"a": 1}, {1}, np.zeros(2)])
def test_unhashable_keys_are_refused(key):
    with pytest.raises(TypeError, match="unhashable"):
        KeyTable().add(from_list([key]))


def test_an_object_that_holds_none_hashes_alike_in_every_process():
    program = """
import dataclasses
from firesteel.columns import from_list
from firesteel.operators.keys import buckets_of
from firesteel.operators.lookup import Lookup
Key = dataclasses.make_dataclass("Key", ["name", "parent"], frozen=True)
print(buckets_of(from_list([Key("a", None), frozenset([None, "a"]), Key]), 1 << 20, 1))
"""
    environment = os.environ | {"PYTHONHASHSEED": "0", "PYTHONPATH": ":".join(sys.path)}
    assert len({subprocess.check_output([sys.executable, "-c", program], env=environment) for _ in range(3)}) == 1


def test_few_valued_keys_get_the_ids_that_a_dict_gives():
    rng, table, model = np.random.default_rng(1), KeyTable(), {}
    for batch in range(12):
        words = from_list(["", "a", "ab", "b", None][:: 1 if batch % 3 else -1]).take(rng.integers(0, 5, 3000))
        nullable = from_list([7, None, -2 - batch]).take(rng.integers(0, 3, 3000))
        flags = from_list([True, False] if batch % 2 else [1, 0, 2**62 * (batch == 10)]).take(rng.integers(0, 2, 3000))
        keys = StructColumn([nullable, flags, words if batch > 5 else from_list(["a"]).take(np.zeros(3000, int))], 3000)
        assert table.add(keys).tolist() == [model.setdefault(key, len(model)) for key in keys.to_list()]


@pytest.mark.parametrize(
    "own", [[5, -3, 5, 90], [2**63 - 1, 2**63 - 2], [-(2**63), 2**63 - 1], [(1, "a"), (4, "b"), (1, "c")], []]
)
def test_a_lookup_finds_equal_keys_of_any_type(own):
    lookup = Lookup(from_list(own))
    ids = dict(zip(own, lookup.ids.tolist(), strict=True))
    for others in ([5, 4, -3, 2**63 - 1, -(2**63)], [90, None], [5.0, "5", True], [(1, "c"), (2, "c")], [(4.0, "b")]):
        rows, found = lookup.matching(from_list(others))
        expected = {row: ids[key] for row, key in enumerate(others) if key in ids}
        assert dict(zip(range(len(others)) if rows is None else rows.tolist(), found.tolist(), strict=True)) == expected
