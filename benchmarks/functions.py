"""Time SQL's functions on Firesteel and on PySpark, and print each one's speed-up. The target: none is slower."""

import json
import sys
from functools import partial

from . import launch, sweep
from .drivers.sql_functions import EXPRESSIONS, ROWS
from .sweep import fault

SCRIPT = launch.DRIVERS / "sql_functions.py"


def measure(engine, scale, names=()):
    return json.loads(engine(SCRIPT, scale, *names).output)


class Functions:
    """For asv. Answers are checked against a run on one rank."""

    params = (list(EXPRESSIONS),)
    param_names = ("function",)
    unit = "seconds"
    timeout = 600

    def setup_cache(self):
        return [measure(partial(launch.on_firesteel, ranks=ranks), 1) for ranks in (2, 1)]

    def track_seconds(self, cache, name):
        ours, reference = (results[name] for results in cache)
        assert not fault(ours, reference), fault(ours, reference)
        return ours["seconds"]


if __name__ == "__main__":
    sys.exit(sweep.main(__doc__, SCRIPT, EXPRESSIONS, f"1 is {ROWS:,} rows", measure))
