import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from firesteel.columns import from_list
from firesteel.operators.sort import order_of

texts = st.builds(
    lambda shared, rest: "prefix" * shared + rest, st.integers(0, 3), st.text("a\0é\U0001f600", max_size=9)
)
integers = st.integers(-3, 3) | st.integers(-(2**63), 2**63 - 1)
floats = st.floats(allow_nan=False) | st.sampled_from([0.0, -0.0])
kinds = [
    texts,
    integers,
    floats,
    st.booleans(),
    st.binary(max_size=9),
    integers | floats,
    st.lists(integers, max_size=2),
]
kinds += [st.tuples(st.booleans(), texts, floats), st.tuples(st.tuples(st.none(), integers), texts)]


@settings(derandomize=True, max_examples=400, deadline=None)
@given(st.sampled_from(kinds).flatmap(lambda kind: st.lists(kind, min_size=1)), st.booleans(), st.integers(1, 60))
def test_the_order_is_that_of_pythons_sort(keys, descending, wanted):
    expected = sorted(range(len(keys)), key=keys.__getitem__, reverse=descending)
    assert order_of(from_list(keys), descending, wanted).tolist() == expected[:wanted]


def test_long_runs_of_ties():
    rng = np.random.default_rng(0)
    keys = [("x" * int(rng.integers(300)), int(rng.integers(3)) << 61) for _ in range(20_000)]
    assert order_of(from_list(keys), False, len(keys)).tolist() == sorted(range(len(keys)), key=keys.__getitem__)


@pytest.mark.parametrize("keys", [[None, None], [1, "a"], [(1, None), (1, 2)]])
def test_keys_without_an_order_are_refused(keys):
    with pytest.raises(TypeError, match="not supported"):
        order_of(from_list(keys), False, 2)
