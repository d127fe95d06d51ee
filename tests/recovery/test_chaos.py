"""A few seeded runs of the chaos benchmark."""

import sys

import pytest
from launching import MPIS, ROOT, Sandbox, library_named


@pytest.mark.parametrize(("mpi", "seed"), [(MPIS[0], 0), (MPIS[1], 2)])
def test_random_kills_change_nothing(tmp_path, mpi, seed):
    box = Sandbox(tmp_path, library_named(mpi))
    report = box.output(sys.executable, str(ROOT / "benchmarks/recovery/chaos.py"), "--runs=2", f"--seed={seed}")
    assert "2 of 2 outputs were identical" in report
