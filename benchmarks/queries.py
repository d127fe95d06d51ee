"""Time the TPC-H queries on Firesteel, DuckDB and Spark SQL, check the answers, and print a table."""

import argparse
import json
import math
import sys
import tempfile
from functools import partial
from pathlib import Path

from . import launch, tpch
from .launch import DRIVERS, print_heading, print_row, shown


def measure(engine, dialect, cores, data, numbers):
    """By query, its seconds and its rows. All run once each, in one process."""
    with tempfile.NamedTemporaryFile("w") as file:
        json.dump({number: tpch.queries()[number] for number in numbers}, file)
        file.flush()
        results = json.loads(engine(DRIVERS / "sql_queries.py", dialect, cores, data, file.name).output)
    return {int(number): result for number, result in results.items()}


def agree(rows, expected):
    """DuckDB averages and divides decimals as floats, where Spark rounds to six places or more."""

    def same(value, other):
        try:
            return value == other or math.isclose(float(value), float(other), rel_tol=1e-9, abs_tol=1e-6)
        except (TypeError, ValueError):
            return False

    return len(rows) == len(expected) and all(all(map(same, *pair)) for pair in zip(rows, expected, strict=True))


class Queries:
    """For asv."""

    params = (list(range(1, 23)), [0.1, 1], [1, 2])
    param_names = ("query", "scale", "ranks")
    unit = "seconds"
    timeout = 600

    def setup_cache(self):
        cache = {}
        for scale in self.params[1]:
            tpch.generate(data := Path(f"tpch-{scale}").resolve(), scale)
            cache[scale] = data, measure(launch.on_python, "duckdb", 2, data, self.params[0])
        return cache

    def track_seconds(self, cache, query, scale, ranks):
        data, expected = cache[scale]
        seconds, rows = measure(partial(launch.on_firesteel, ranks=ranks), "spark", ranks, data, [query])[query]
        assert agree(rows, expected[query][1])
        return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder of the tables, which is made if it is missing")
    parser.add_argument("queries", nargs="*", type=int, help="numbers from 1 to 22 (default: all)")
    parser.add_argument("--scale", type=float, default=3, help="of new tables (default: 3)")
    parser.add_argument("--runs", type=int, default=3, help="of Firesteel and DuckDB in turn; the best counts")
    parser.add_argument("--memory", help="each rank's budget, such as 256M")
    launch.add_engine_options(parser)
    options = parser.parse_intermixed_args()
    if not options.data.exists():
        tpch.generate(options.data, options.scale)
    numbers, cores = options.queries or list(tpch.queries()), options.ranks
    ours = partial(launch.on_firesteel, *["--memory", options.memory] * bool(options.memory), ranks=cores)
    runs = [
        [measure(*engine, cores, options.data, numbers) for engine in ((ours, "spark"), (launch.on_python, "duckdb"))]
        for _ in range(options.runs)
    ]
    saved = launch.Saved(options.saved, f"TPC-H, {(options.data / 'lineitem.parquet').stat().st_size}, {cores} cores")
    if options.pyspark and (missing := [number for number in numbers if str(number) not in saved.results]):
        spark = partial(launch.on_pyspark, python=options.pyspark, cores=cores)
        results = measure(spark, "spark", cores, options.data, missing)
        saved.update({str(number): seconds for number, (seconds, _) in results.items()})

    times = {
        str(number): [
            *[min(run[engine][number][0] for run in runs) for engine in (0, 1)],
            saved.results.get(str(number)),
        ]
        for number in numbers
    }
    times["**Total**"] = [None if None in column else sum(column) for column in zip(*times.values(), strict=True)]
    print_heading("Query", "Firesteel (s)", "DuckDB (s)", "Spark (s)", "Against DuckDB", "Against Spark")
    for name, (own, *others) in times.items():
        ratios = [shown(seconds and seconds / own, "{:.1f}x") for seconds in others]
        print_row(name, *[shown(seconds, "{:.2f}") for seconds in (own, *others)], *ratios)
    if wrong := [number for number in numbers if not all(agree(own[number][1], duck[number][1]) for own, duck in runs)]:
        sys.exit(f"These queries' answers differ from DuckDB's: {wrong}")


if __name__ == "__main__":
    main()
