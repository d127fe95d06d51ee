import pickle
from collections import deque, namedtuple
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from firesteel.columns import INT, OBJECT, STR, Grouped, Row, Stream, Struct, concat, from_list, simplified
from firesteel.columns.frozen import freeze
from firesteel.errors import FiresteelError

Point = namedtuple("Point", "x y")

leaves = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(),
    st.text(st.characters(), max_size=40),
    st.binary(max_size=5),
    st.fractions(),
    st.integers(-9, 9).map(np.int64),
    st.floats().map(np.float64),
    st.lists(st.floats(), max_size=3).map(np.array),
    st.sets(st.integers(0, 7)),
)
records = st.recursive(
    leaves,
    lambda inner: st.one_of(
        st.lists(inner, max_size=3),
        st.lists(inner, max_size=3).map(tuple),
        st.builds(Point, inner, inner),
        st.builds(Row, a=inner),
        st.dictionaries(st.sampled_from(["a", "b", 1]), inner),
    ),
    max_leaves=5,
)
batches = st.lists(records, max_size=12)
seeded = settings(derandomize=True, deadline=None, max_examples=150)


@seeded
@given(batches, batches, st.data())
def test_every_operation_keeps_values_and_types(first, second, data):
    values = first + second
    column = concat([from_list(first), from_list(second)])
    assert repr(column.to_list()) == repr(simplified(column).to_list()) == repr(values)

    picks = data.draw(st.lists(st.integers(0, len(values) - 1), max_size=9)) if values else []
    taken = column.take(np.array(picks, np.int64))
    assert repr(taken.compact().to_list()) == repr([values[pick] for pick in picks])

    start, stop = sorted(data.draw(st.tuples(*[st.integers(0, len(values))] * 2)))
    frozen = pickle.loads(pickle.dumps(freeze(column, np.array([0, start, len(values)]))))
    assert repr(frozen.window(start, len(values)).window(0, stop - start).thaw().to_list()) == repr(values[start:stop])


def test_an_object_field_leaves_its_neighbours_typed():
    assert from_list([("a", deque(), 1), ("b", Fraction(1), 2)]).type == Struct((STR, OBJECT, INT))


def test_groups_come_back_as_groups():
    assert [list(group) for group in from_list([Grouped([1, 2]), Grouped([])]).to_list()] == [[1, 2], []]


def test_a_record_that_holds_itself_is_stored_promptly():
    cyclic = []
    cyclic.extend([cyclic] * 20)
    assert len(freeze(from_list([cyclic])).thaw().to_list()[0]) == 20


def test_a_record_nested_too_deeply_is_refused():
    nested = []
    for _ in range(100_000):
        nested = [nested]
    with pytest.raises(FiresteelError, match="nested too deeply"):
        freeze(from_list([nested]))


def test_rows_before_a_failing_one_are_delivered_first():
    batches = Stream.of_rows(1 // x for x in [1, 1, 0]).batches()
    assert next(batches).to_list() == [1, 1]
    with pytest.raises(ZeroDivisionError):
        next(batches)
