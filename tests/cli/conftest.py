import pytest
from launching import MPIS, Sandbox, library_named


@pytest.fixture
def box(tmp_path):
    """A sandbox with the environment's own MPI."""
    box = Sandbox(tmp_path)
    yield box
    box.check_nothing_is_left()


@pytest.fixture(params=MPIS)
def mpi(request, tmp_path):
    """A sandbox for each MPI."""
    box = Sandbox(tmp_path, library_named(request.param))
    yield box
    box.check_nothing_is_left()
