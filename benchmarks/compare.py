"""Time the programs as whole processes on Firesteel and on PySpark, check their answers, and print a table."""

import argparse
import hashlib
import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import geometric_mean, median

from . import launch
from .launch import PROGRAMS, Failed, Run, print_heading, print_row, shown


def fingerprint(data):
    """Saved results hold only for the same input."""
    sizes = sorted((path.name, path.stat().st_size) for path in data.iterdir())
    return hashlib.sha256(repr(sizes).encode()).hexdigest()[:12]


def pyspark_run(name, data, engine, saved):
    key = f"{name} {hashlib.sha256(PROGRAMS[name].read_bytes()).hexdigest()[:12]}"
    if engine and key not in saved.results:
        saved.update({key: engine(PROGRAMS[name], data)._asdict()})
    return Run(**saved.results[key]) if key in saved.results else None


def firesteel_seconds(name, data, engine, runs, expected):
    """The median warm time, and the time of the cold run that fills the kernel cache."""
    with tempfile.TemporaryDirectory() as cache:
        cold, *warm = [engine(PROGRAMS[name], data, FIRESTEEL_CACHE_DIR=cache) for _ in range(1 + runs)]
    expected = cold.output if expected is None else expected
    for run in (cold, *warm):
        if run.output != expected:
            raise Failed(f"printed\n{run.output}instead of\n{expected}")
    return median(run.seconds for run in warm), cold.seconds


def time_all(names, data, firesteel, pyspark, saved, runs):
    print_heading("Program", "PySpark (s)", "Warm (s)", "Cold (s)", "Warm speed-up", "Cold speed-up")
    speedups, failures = [], {}
    for name in names:
        try:
            theirs, expected = pyspark_run(name, data, pyspark, saved) or (None, None)
            ours = firesteel_seconds(name, data, firesteel, runs, expected)
        except Failed as failure:
            failures[name] = failure
            print_row(name, "failed", "", "", "", "")
            continue
        ratios = [theirs and theirs / seconds for seconds in ours]
        speedups += [ratios] if theirs else []
        print_row(name, shown(theirs, "{:.1f}"), *map("{:.2f}".format, ours), *[shown(r, "{:.1f}x") for r in ratios])
    if speedups:
        means = [f"**{geometric_mean(column):.1f}x**" for column in zip(*speedups, strict=True)]
        print_row(f"**Geometric mean of {len(speedups)}**", "", "", "", *means)
    return failures


def check_all(names, data, firesteel, pyspark):
    theirs, ours = launch.answers(pyspark, data, names), launch.answers(firesteel, data, names)
    wrong = [name for name in names if "error" in ours[name] or ours[name] != theirs[name]]
    print(f"{len(names) - len(wrong)} of {len(names)} programs print what they print on PySpark")
    return {name: f"{ours[name]} instead of {theirs[name]}" for name in wrong}


def explain_all(names, data, firesteel):
    failures = {}
    for name in names:
        try:
            reports = [stage["compiler"] for stage in launch.stages_of(firesteel, PROGRAMS[name], data)]
        except Failed as failure:
            failures[name] = failure
            continue
        kinds = ("compiled", "replayed", "interpreted")
        print(f"{name}: rows", ", ".join(f"{kind} {sum(r[f'{kind}_rows'] for r in reports):,}" for kind in kinds))
        for function, outcome in dict.fromkeys(item for report in reports for item in report["functions"].items()):
            if outcome != "compiled" and not outcome.startswith("too few rows"):
                print(f"    {function}: {outcome}", flush=True)
    return failures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder written by make_data")
    parser.add_argument("programs", nargs="*", help="names in programs/ (default: all)")
    launch.add_engine_options(parser)
    parser.add_argument("--runs", type=int, default=3, help="warm runs, of which the median counts (default: 3)")
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--check", action="store_true", help="only check answers, starting each engine once")
    instead.add_argument("--explain", action="store_true", help="only list the functions that don't compile, and why")
    options = parser.parse_intermixed_args()
    names, data = options.programs or list(PROGRAMS), options.data.resolve()
    if unknown := sorted(set(names) - set(PROGRAMS)):
        parser.error(f"no program {', '.join(unknown)}; there are {', '.join(PROGRAMS)}")
    if not data.is_dir():
        parser.error(f"no folder {data}; `python -m benchmarks.make_data` writes one")
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    if options.check and not options.pyspark:
        parser.error("--check needs --pyspark")

    firesteel = partial(launch.on_firesteel, ranks=options.ranks)
    pyspark = options.pyspark and partial(launch.on_pyspark, python=options.pyspark, cores=options.ranks)
    if options.check:
        failures = check_all(names, data, firesteel, pyspark)
    elif options.explain:
        failures = explain_all(names, data, firesteel)
    else:
        saved = launch.Saved(options.saved, f"programs, data {fingerprint(data)}, {options.ranks} cores")
        failures = time_all(names, data, firesteel, pyspark, saved, options.runs)
    for name, failure in failures.items():
        print(f"\n{name}: {failure}", file=sys.stderr)
    return bool(failures)


if __name__ == "__main__":
    sys.exit(main())
