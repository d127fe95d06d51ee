"""The benchmarks' programs and operations, on a little data, give the same answers compiled and interpreted."""

from functools import partial

import pytest

from benchmarks import SOURCE, extremes, interfaces, launch, operations
from benchmarks.make_data import generate


def engine(mode):
    return partial(launch.on_firesteel, ranks=2, FIRESTEEL_COMPILE=mode)


@pytest.fixture(scope="module")
def answers(tmp_path_factory):
    data = tmp_path_factory.mktemp("data")
    generate(data, 0.001)
    return {mode: launch.answers(engine(mode), data, launch.PROGRAMS) for mode in ("off", "always")}


@pytest.mark.parametrize("name", launch.PROGRAMS)
def test_a_program_prints_the_same_when_compiled(answers, name):
    assert answers["off"][name].get("answer"), answers["off"][name]
    assert answers["always"][name] == answers["off"][name]


@pytest.mark.slow
def test_operations_give_the_same_when_compiled():
    interpreted, compiled = (operations.measure(engine(mode), 0.001) for mode in ("off", "always"))
    assert len(compiled) == 4 * len(operations.OPERATIONS)
    assert {case: why for case in compiled if (why := operations.fault(compiled[case], interpreted[case]))} == {}


def test_jobs_of_awkward_shapes_give_the_same_on_any_number_of_ranks():
    one, three = (extremes.measure(partial(launch.on_firesteel, ranks=ranks), ranks, 0.005) for ranks in (1, 3))
    assert {case: one[case]["answers"] for case in one} == {case: three[case]["answers"] for case in three}
    assert one["tiny_sum"]["answers"] == ["5050"]


@pytest.mark.parametrize("name", interfaces.on_firesteel(2))
def test_each_way_in_gives_the_same(name, tmp_path):
    (ratings := tmp_path / "ratings.dat").write_text("1::7::4::0\n2::7::5::0\n2::8::3::0\n3::9::4::0\n4::6::5::0\n")
    way = interfaces.on_firesteel(2)[name]
    assert interfaces.measure(way, ratings, PYTHONPATH=SOURCE, FIRESTEEL_RANKS=2).output == "3 2"
