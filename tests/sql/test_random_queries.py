import pytest
from random_queries import disagreements


@pytest.mark.parametrize("seed", range(8))
def test_in_one_process(spark, seed):
    assert "\n".join(disagreements(spark, seed)) == ""


@pytest.mark.parametrize("seed", range(8, 11))
def test_on_ranks(make_session, seed):
    assert "\n".join(disagreements(make_session(3), seed)) == ""
