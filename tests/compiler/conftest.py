import sys
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).parent))


@pytest.fixture(autouse=True)
def compiler_faults_raise(monkeypatch):
    monkeypatch.setenv("FIRESTEEL_DEBUG_COMPILER", "1")
