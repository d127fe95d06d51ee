"""The expressions of the benchmark of SQL's functions, on a few rows."""

from functools import partial

from benchmarks import functions, launch


def test_expressions_give_the_same_on_any_number_of_ranks():
    one, three = (functions.measure(partial(launch.on_firesteel, ranks=ranks), 0.001) for ranks in (1, 3))
    assert list(three) == list(functions.EXPRESSIONS)
    assert {name: why for name in three if (why := functions.fault(three[name], one[name]))} == {}
