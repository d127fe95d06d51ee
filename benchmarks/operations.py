"""Time every RDD operation on Firesteel and on PySpark, and print its speed-up and its growth with ten times the data.

The targets: no operation is slower than PySpark, and none grows more than twelve times.
"""

import json
import sys
from itertools import product
from statistics import geometric_mean

from . import launch, sweep
from .drivers.rdd_operations import OPERATIONS, ROWS, SIZES
from .launch import print_heading, print_row, shown
from .sweep import fault

SCRIPT = launch.DRIVERS / "rdd_operations.py"
MOST_GROWTH = 12


def measure(engine, scale, names=()):
    return json.loads(engine(SCRIPT, scale, *names).output)


class Operations:
    """For asv. Answers are checked against a run with compilation off."""

    params = (list(OPERATIONS), list(ROWS), list(SIZES))
    param_names = ("operation", "records", "size")
    unit = "seconds"
    timeout = 1800

    def setup_cache(self):
        return sweep.compiled_and_interpreted(measure)

    def track_seconds(self, cache, *case):
        ours, reference = (results[" ".join(case)] for results in cache)
        assert not fault(ours, reference), fault(ours, reference)
        return ours["seconds"]


def print_table(names, ours, theirs):
    """Returns the faults and missed targets."""
    print_heading("Operation", "Records", "Large (ms)", "PySpark (ms)", "Small speed-up", "Large speed-up", "Growth")
    problems, speedups = [], {kind: [] for kind in ROWS}
    for name, kind in product(names, ROWS):
        small, large = cases = [f"{name} {kind} {size}" for size in SIZES]
        if faults := [f"{case}: {why}" for case in cases if (why := fault(ours[case], theirs.get(case)))]:
            problems += faults
            print_row(name, kind, "failed", "", "", "", "")
            continue
        growth = ours[large]["seconds"] / ours[small]["seconds"]
        ratios = {case: theirs[case]["seconds"] / ours[case]["seconds"] for case in cases if case in theirs}
        problems += [f"{case}: slower than PySpark" for case, ratio in ratios.items() if ratio < 1]
        problems += [f"{name} {kind}: grows {growth:.1f} times"] if growth > MOST_GROWTH else []
        speedups[kind] += [ratios[large]] if ratios else []
        times = [f"{1000 * results[large]['seconds']:.1f}" if large in results else "" for results in (ours, theirs)]
        print_row(name, kind, *times, *[shown(ratios.get(case), "{:.1f}x") for case in cases], f"{growth:.1f}")
    for kind, ratios in speedups.items():
        if ratios:
            print_row("**Geometric mean**", kind, "", "", "", f"**{geometric_mean(ratios):.1f}x**", "")
    return problems


if __name__ == "__main__":
    sys.exit(sweep.main(__doc__, SCRIPT, OPERATIONS, f"1 is {ROWS} records in the large input", measure, print_table))
