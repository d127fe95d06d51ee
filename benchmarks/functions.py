"""Time SQL's functions on Firesteel and on PySpark, and print each one's speed-up. The target: none is slower."""

import argparse
import hashlib
import json
import sys
from functools import partial
from statistics import geometric_mean

from . import launch
from .drivers.sql_functions import EXPRESSIONS, ROWS
from .launch import print_heading, print_row, shown
from .operations import fault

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


def print_table(names, ours, theirs):
    """Returns the faults and missed targets."""
    print_heading("Function", "Firesteel (ms)", "PySpark (ms)", "Speed-up")
    problems, speedups = [], {}
    for name in names:
        if why := fault(ours[name], theirs.get(name)):
            problems.append(f"{name}: {why}")
            print_row(name, "failed", "", "")
            continue
        if name in theirs:
            speedups[name] = theirs[name]["seconds"] / ours[name]["seconds"]
        times = [f"{1000 * results[name]['seconds']:.1f}" if name in results else "" for results in (ours, theirs)]
        print_row(name, *times, shown(speedups.get(name), "{:.1f}x"))
    if speedups:
        print_row("**Geometric mean**", "", "", f"**{geometric_mean(speedups.values()):.1f}x**")
    return problems + [f"{name}: slower than PySpark" for name, speedup in speedups.items() if speedup < 1]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("functions", nargs="*", help="names from the driver's table (default: all)")
    launch.add_engine_options(parser)
    parser.add_argument("--scale", type=float, default=1.0, help=f"1 is {ROWS:,} rows")
    options = parser.parse_intermixed_args()
    names = options.functions or list(EXPRESSIONS)
    if unknown := sorted(set(names) - set(EXPRESSIONS)):
        parser.error(f"no function {', '.join(unknown)}; there are {', '.join(EXPRESSIONS)}")

    version = hashlib.sha256(SCRIPT.read_bytes()).hexdigest()[:12]
    saved = launch.Saved(options.saved, f"functions {version}, scale {options.scale}, {options.ranks} cores")
    if (missing := [name for name in names if name not in saved.results]) and options.pyspark:
        pyspark = partial(launch.on_pyspark, python=options.pyspark, cores=options.ranks)
        saved.update(measure(pyspark, options.scale, missing))
    ours = measure(partial(launch.on_firesteel, ranks=options.ranks), options.scale, names)
    problems = print_table(names, ours, saved.results)
    for problem in problems:
        print(problem, file=sys.stderr)
    return bool(problems)


if __name__ == "__main__":
    sys.exit(main())
