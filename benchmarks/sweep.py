"""Runs a driver's table of cases on Firesteel and on PySpark. The target: no case is slower than PySpark's."""

import argparse
import hashlib
import operator
import sys
from functools import partial
from statistics import geometric_mean

from . import launch
from .launch import print_heading, print_row, shown


def fault(ours, reference, agree=operator.eq):
    """What is wrong with a result, if anything."""
    if "error" in ours:
        return ours["error"]
    if reference and "error" in reference:
        return f"the reference failed: {reference['error']}"
    if reference and not agree(ours["answer"], reference["answer"]):
        return f"{ours['answer']} instead of {reference['answer']}"
    return None


def print_table(names, ours, theirs, agreement=lambda name: operator.eq):
    """Returns the faults and missed targets."""
    print_heading("Case", "Firesteel (ms)", "PySpark (ms)", "Speed-up")
    problems, speedups = [], {}
    for name in names:
        if why := fault(ours[name], theirs.get(name), agreement(name)):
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


def main(description, script, cases, scale_help, measure, report=print_table):
    """`measure(engine, scale, names)` gives results by case, whose keys start with the case's name."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("cases", nargs="*", help=f"names in drivers/{script.name} (default: all)")
    launch.add_engine_options(parser)
    parser.add_argument("--scale", type=float, default=1.0, help=scale_help)
    options = parser.parse_intermixed_args()
    names, scale, ranks = options.cases or list(cases), options.scale, options.ranks
    if unknown := sorted(set(names) - set(cases)):
        parser.error(f"no case {', '.join(unknown)}; there are {', '.join(cases)}")

    version = hashlib.sha256(script.read_bytes()).hexdigest()[:12]
    saved = launch.Saved(options.saved, f"{script.stem} {version}, scale {scale}, {ranks} cores")
    known = {*saved.results, *[key.partition(" ")[0] for key in saved.results]}
    if (missing := [name for name in names if name not in known]) and options.pyspark:
        saved.update(measure(partial(launch.on_pyspark, python=options.pyspark, cores=ranks), scale, missing))
    problems = report(names, measure_warm(measure, ranks, scale, names), saved.results)
    for problem in problems:
        print(problem, file=sys.stderr)
    return bool(problems)


def measure_warm(measure, ranks, scale, names=()):
    """The first run fills the kernel cache."""
    engine = partial(launch.on_firesteel, ranks=ranks)
    measure(engine, scale, names)
    return measure(engine, scale, names)


def compiled_and_interpreted(measure):
    """For asv: warm results on two ranks, and those to check them against."""
    return measure_warm(measure, 2, 1), measure(partial(launch.on_firesteel, ranks=1, FIRESTEEL_COMPILE="off"), 1)
