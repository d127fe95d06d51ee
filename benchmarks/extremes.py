"""Time jobs of awkward shapes on Firesteel and PySpark, check the answers, and print a table."""

import argparse
import json
import sys
from functools import partial

from . import launch
from .launch import DRIVERS, print_heading, print_row, shown

TINY = ("tiny_sum", "tiny_shuffle", "tiny_filter", "tiny_join", "tiny_sql")
LARGE = (
    "many_partitions",
    "many_files",
    "wide_aggregate",
    "wide_sort",
    "long_strings",
    "hot_key_join",
    "hot_key_window",
)


def measure(engine, cores, scale, cases=()):
    return json.loads(engine(DRIVERS / "extreme_jobs.py", cores, scale, *cases).output)


class Extremes:
    """For asv. Answers are checked against a run in one process."""

    params = ([*TINY, *LARGE],)
    param_names = ("case",)
    unit = "seconds"
    timeout = 600

    def setup_cache(self):
        return [measure(partial(launch.on_firesteel, ranks=ranks), 2, 1) for ranks in (2, 0)]

    def track_seconds(self, cache, case):
        ours, reference = cache
        assert ours[case]["answers"] == reference[case]["answers"]
        return ours[case]["seconds"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help="names in drivers/extreme_jobs.py (default: all)")
    parser.add_argument("--scale", type=float, default=1, help="of the rows, columns, files and so on (default: 1)")
    launch.add_engine_options(parser)
    options = parser.parse_args()
    cores, scale = options.ranks, options.scale
    saved = launch.Saved(options.saved, f"Extremes, {scale}, {cores} cores")
    ours = measure(partial(launch.on_firesteel, ranks=cores), cores, scale, options.cases)
    if options.pyspark and (missing := [case for case in ours if case not in saved.results]):
        saved.update(measure(partial(launch.on_pyspark, python=options.pyspark, cores=cores), cores, scale, missing))

    print_heading("Case", "Firesteel (ms)", "PySpark (ms)", "Ratio")
    for case, result in ours.items():
        seconds, theirs = result["seconds"], saved.results.get(case, {}).get("seconds")
        times = [shown(each and 1000 * each, "{:,.1f}") for each in (seconds, theirs)]
        print_row(case, *times, shown(theirs and theirs / seconds, "{:.1f}x"))
    if wrong := [case for case in ours if saved.results.get(case, ours[case])["answers"] != ours[case]["answers"]]:
        sys.exit(f"These cases' answers differ: {wrong}")


if __name__ == "__main__":
    main()
