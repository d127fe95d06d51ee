"""`sc` runs a test in this process and on 1, 2, 3 and 7 MPI ranks. MPI stays out of pytest's own process."""

import signal

import cloudpickle
import pytest

# A shell starts background jobs with Ctrl-C ignored, and the jobs that the tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", params=[0, 1, 2, 3, 7], ids=lambda ranks: f"{ranks}ranks" if ranks else "inprocess")
def ranks(request):
    return request.param


@pytest.fixture
def make_context(request, monkeypatch):
    """Starts contexts, and stops them after the test. Ranks are reused while their number stays the same."""
    from firesteel import SparkConf, SparkContext

    # The ranks can't import a test module.
    cloudpickle.register_pickle_by_value(request.module)
    contexts = []

    def make(ranks, memory=None, **settings):
        for context in contexts:
            context.stop()
        monkeypatch.setenv("FIRESTEEL_RANKS", str(ranks))
        monkeypatch.setenv("FIRESTEEL_MEMORY", str(memory or 0))
        conf = SparkConf()
        for key, value in settings.items():
            conf.set(key.replace("_", "."), value)
        contexts.append(SparkContext(conf=conf))
        return contexts[-1]

    yield make
    for context in contexts:
        context.stop()


@pytest.fixture
def sc(make_context, ranks):
    return make_context(ranks)


@pytest.fixture
def sc2(make_context):
    """For a test that the number of ranks has no bearing on."""
    return make_context(2)


@pytest.fixture
def make_session(make_context):
    from firesteel.sql import SparkSession

    return lambda *args, **settings: SparkSession(make_context(*args, **settings))


@pytest.fixture
def spark(make_session):
    """In this process, for a test that the number of ranks has no bearing on."""
    return make_session(0)


@pytest.fixture(params=[0, 3], ids=["inprocess", "3ranks"])
def any_spark(request, make_session):
    return make_session(request.param)
