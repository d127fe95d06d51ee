import pytest

from firesteel.sql import SparkSession


@pytest.fixture
def make_session(make_context):
    return lambda *args, **settings: SparkSession(make_context(*args, **settings))


@pytest.fixture
def spark(make_session):
    """In this process, for a test that the number of ranks has no bearing on."""
    return make_session(0)


@pytest.fixture(params=[0, 3], ids=["inprocess", "3ranks"])
def any_spark(request, make_session):
    return make_session(request.param)
