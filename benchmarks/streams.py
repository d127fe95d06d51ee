"""Time a streaming word count and a windowed aggregate on Firesteel and Spark, check the answers, and print a table."""

import argparse
import json
import os
import statistics
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import compute, csv

from . import launch
from .launch import DRIVERS, print_heading, print_row, shown

# The number of files, and the rows of each. Throughput is measured on the large ones, and latency on the small.
SIZES = {"large": (8, 1_000_000), "small": (40, 1000)}
QUERIES = ("word_count", "windowed_aggregate")
WORDS, WORDS_A_LINE, SENSORS = 20_000, 8, 100


def lines(random, rows, _number):
    vocabulary = pa.array([np.base_repr(1000 + 997 * word, 36).lower() for word in range(WORDS)])
    words = vocabulary.take((WORDS ** random.random(rows * WORDS_A_LINE)).astype(int) - 1)
    offsets = np.arange(rows + 1, dtype=np.int32) * WORDS_A_LINE
    return {"line": compute.binary_join(pa.ListArray.from_arrays(offsets, words), " ")}


def events(random, rows, number):
    """A file follows the one before by half a minute, and overlaps it."""
    times = (1_700_000_000 + 30 * number + random.integers(60, size=rows)).astype("datetime64[s]")
    return {"time": times, "sensor": random.integers(SENSORS, size=rows), "reading": random.integers(10**6, size=rows)}


def generate(folder, scale):
    random, options = np.random.default_rng(0), csv.WriteOptions(include_header=False, quoting_style="none")
    for kind, make in {"words": lines, "events": events}.items():
        for size, (files, rows) in SIZES.items():
            (directory := Path(folder, kind, size)).mkdir(parents=True)
            for number in range(files):
                table = pa.table(make(random, round(rows * scale) if size == "large" else rows, number))
                csv.write_csv(table, path := directory / f"{number:03}.txt", options)
                os.utime(path, (1_700_000_000 + number,) * 2)


def measure(engine, cores, data):
    return json.loads(engine(DRIVERS / "stream_queries.py", cores, data).output)


class Streams:
    """For asv."""

    params = (list(QUERIES), [1, 2])
    param_names = ("query", "ranks")
    timeout = 600

    def setup_cache(self):
        generate(data := Path("streams").resolve(), 0.25)
        runs = {ranks: measure(partial(launch.on_firesteel, ranks=ranks), ranks, data) for ranks in self.params[1]}
        assert all(runs[1][query]["answer"] == runs[2][query]["answer"] for query in QUERIES)
        return runs

    def track_seconds_for_a_million_rows(self, runs, query, ranks):
        return 1e6 / runs[ranks][query]["throughput"]

    def track_median_latency(self, runs, query, ranks):
        return runs[ranks][query]["latency"]

    track_seconds_for_a_million_rows.unit = track_median_latency.unit = "seconds"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="millions of rows in a large batch (default: 1)")
    parser.add_argument("--runs", type=int, default=3, help="of Firesteel; the median counts (default: 3)")
    launch.add_engine_options(parser)
    options = parser.parse_args()
    cores, saved = options.ranks, launch.Saved(options.saved, f"Streams, {options.scale}, {options.ranks} cores")
    with tempfile.TemporaryDirectory() as data:
        generate(data, options.scale)
        runs = [measure(partial(launch.on_firesteel, ranks=cores), cores, data) for _ in range(options.runs)]
        if options.pyspark and not saved.results:
            saved.update(measure(partial(launch.on_pyspark, python=options.pyspark, cores=cores), cores, data))

    print_heading("Query", "Rows a second", "Spark", "Ratio", "Median batch (ms)", "Spark", "Ratio")
    for query in QUERIES:
        rate, latency = (statistics.median(run[query][name] for run in runs) for name in ("throughput", "latency"))
        spark_rate, spark_latency = map(saved.results.get(query, {}).get, ("throughput", "latency"))
        print_row(
            query,
            *[shown(each, "{:,.0f}") for each in (rate, spark_rate)],
            shown(spark_rate and rate / spark_rate, "{:.1f}x"),
            *[shown(each and 1000 * each, "{:.1f}") for each in (latency, spark_latency)],
            shown(spark_latency and spark_latency / latency, "{:.1f}x"),
        )
    expected = saved.results or runs[0]
    if wrong := [query for query in QUERIES if any(run[query]["answer"] != expected[query]["answer"] for run in runs)]:
        sys.exit(f"These queries' answers differ: {wrong}")


if __name__ == "__main__":
    main()
