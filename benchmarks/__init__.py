"""Benchmarks of this checkout, built in place."""

import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
SOURCE = HERE.parent / "src"

# asv takes PYTHONPATH away.
sys.path.insert(0, str(SOURCE))
