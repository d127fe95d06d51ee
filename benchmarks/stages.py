"""Time every stage of ml, and the main fronts of mllib, on Firesteel and on PySpark, and print its speed-up.

The target: no stage is slower than PySpark.
"""

import argparse
import hashlib
import json
import math
import sys
from functools import partial
from statistics import geometric_mean

from . import launch
from .drivers.ml_stages import EXACT, ROWS, STAGES
from .launch import print_heading, print_row, shown

SCRIPT = launch.DRIVERS / "ml_stages.py"


def measure(engine, scale, names=(), runs=5):
    return json.loads(engine(SCRIPT, scale, runs, *names).output)


def measure_warm(ranks, scale, names=()):
    """The first run fills the kernel cache."""
    engine = partial(launch.on_firesteel, ranks=ranks)
    measure(engine, scale, names, runs=1)
    return measure(engine, scale, names)


def fault(name, ours, reference):
    """What is wrong with a result, if anything."""
    if "error" in ours:
        return ours["error"]
    if reference and "error" in reference:
        return f"the reference failed: {reference['error']}"
    if reference and not math.isclose(ours["answer"], reference["answer"], rel_tol=1e-5 if name in EXACT else 0.15):
        return f"{ours['answer']} instead of {reference['answer']}"
    return None


class Stages:
    """For asv. Answers are checked against a run on one rank, with compilation off."""

    params = (list(STAGES),)
    param_names = ("stage",)
    unit = "seconds"
    timeout = 1800

    def setup_cache(self):
        return measure_warm(2, 1), measure(partial(launch.on_firesteel, ranks=1, FIRESTEEL_COMPILE="off"), 1)

    def track_seconds(self, cache, name):
        ours, reference = (results[name] for results in cache)
        assert not fault(name, ours, reference), fault(name, ours, reference)
        return ours["seconds"]


def print_table(names, ours, theirs):
    """Returns the faults and missed targets."""
    print_heading("Stage", "Firesteel (ms)", "PySpark (ms)", "Speed-up")
    problems, speedups = [], []
    for name in names:
        if why := fault(name, ours[name], theirs.get(name)):
            problems.append(f"{name}: {why}")
            print_row(name, "failed", "", "")
            continue
        own, other = ours[name]["seconds"], theirs.get(name, {}).get("seconds")
        print_row(
            name, f"{1000 * own:.1f}", shown(other and 1000 * other, "{:.0f}"), shown(other and other / own, "{:.1f}x")
        )
        speedups += [other / own] if other else []
        problems += [f"{name}: slower than PySpark"] if other and other < own else []
    if speedups:
        print_row("**Geometric mean**", "", "", f"**{geometric_mean(speedups):.1f}x**")
    return problems


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stages", nargs="*", help="names from the driver's table (default: all)")
    launch.add_engine_options(parser)
    parser.add_argument("--scale", type=float, default=1.0, help=f"1 is a table of {ROWS:,} rows")
    options = parser.parse_intermixed_args()
    names = options.stages or list(STAGES)
    if unknown := sorted(set(names) - set(STAGES)):
        parser.error(f"no stage {', '.join(unknown)}; there are {', '.join(STAGES)}")

    version = hashlib.sha256(SCRIPT.read_bytes()).hexdigest()[:12]
    saved = launch.Saved(options.saved, f"stages {version}, scale {options.scale}, {options.ranks} cores")
    missing = [name for name in names if name not in saved.results]
    if missing and options.pyspark:
        pyspark = partial(launch.on_pyspark, python=options.pyspark, cores=options.ranks)
        saved.update(measure(pyspark, options.scale, missing))
    problems = print_table(names, measure_warm(options.ranks, options.scale, names), saved.results)
    for problem in problems:
        print(problem, file=sys.stderr)
    return bool(problems)


if __name__ == "__main__":
    sys.exit(main())
