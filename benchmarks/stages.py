"""Time every stage of ml, and the main fronts of mllib, on Firesteel and on PySpark, and print its speed-up.

The target: no stage is slower than PySpark.
"""

import json
import math
import sys
from functools import partial

from . import launch, sweep
from .drivers.ml_stages import EXACT, ROWS, STAGES

SCRIPT = launch.DRIVERS / "ml_stages.py"


def measure(engine, scale, names=(), runs=5):
    return json.loads(engine(SCRIPT, scale, runs, *names).output)


def agreement(name):
    return partial(math.isclose, rel_tol=1e-5 if name in EXACT else 0.15)


def fault(name, ours, reference):
    return sweep.fault(ours, reference, agreement(name))


class Stages:
    """For asv. Answers are checked against a run on one rank, with compilation off."""

    params = (list(STAGES),)
    param_names = ("stage",)
    unit = "seconds"
    timeout = 1800

    def setup_cache(self):
        return sweep.compiled_and_interpreted(measure)

    def track_seconds(self, cache, name):
        ours, reference = (results[name] for results in cache)
        assert not fault(name, ours, reference), fault(name, ours, reference)
        return ours["seconds"]


if __name__ == "__main__":
    report = partial(sweep.print_table, agreement=agreement)
    sys.exit(sweep.main(__doc__, SCRIPT, STAGES, f"1 is a table of {ROWS:,} rows", measure, report))
