"""The expressions of the benchmark of SQL's functions, on a few rows."""

from functools import partial

import pytest

from benchmarks import functions, launch


@pytest.mark.slow
def test_expressions_give_the_same_on_any_number_of_ranks():
    one, two = (functions.measure(partial(launch.on_firesteel, ranks=ranks), 0.001) for ranks in (1, 2))
    assert list(two) == list(functions.EXPRESSIONS)
    assert {name: why for name in two if (why := functions.fault(two[name], one[name]))} == {}
