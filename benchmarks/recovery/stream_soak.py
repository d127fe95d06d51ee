"""Run a stateful stream for a long time, and print its state, memory and files as it goes.

All should stay flat, but the driver gains about 10 MB until it holds the metrics of 10,000 stages, and no more then.
"""

import argparse
import os
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from ..launch import print_heading, print_row

# From the middle of the run to its end, a figure may grow by this share, and by this much more.
SHARE, SLACK = 0.05, {"State rows": 400, "Driver (KB)": 2048, "Ranks (KB)": 4096, "Checkpoint (KB)": 16}


def resident(pid):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") >> 10


def kilobytes_in(directory):
    total = 0
    for parent, _, names in os.walk(directory):
        for name in names:
            with suppress(FileNotFoundError):
                total += os.path.getsize(f"{parent}/{name}")
    return total >> 10


def at_rest(checkpoint):
    """While a batch runs, it holds two states."""
    sizes = []
    for _ in range(40):
        sizes.append(kilobytes_in(checkpoint))
        time.sleep(0.005)
    return min(sizes)


def soak(options, directory):
    from firesteel.sql import SparkSession
    from firesteel.sql import functions as F

    spark = SparkSession.builder.master(f"local[{options.ranks}]").getOrCreate()
    ranks = spark.sparkContext.parallelize(range(options.ranks), options.ranks).map(lambda _: os.getpid()).collect()
    # Integers are stored as narrow as they can be, so times that began at 0 would widen on the way.
    events = spark.readStream.load(format="rate-micro-batch", rowsPerBatch=options.rows, startTimestamp=17 * 10**11)
    unique = events.withWatermark("timestamp", "10 seconds").dropDuplicatesWithinWatermark(["value"])
    counts = unique.groupBy(F.window("timestamp", "5 seconds"), F.col("value") % 100).count()
    writer = counts.writeStream.trigger(processingTime=f"{options.interval} milliseconds")
    query = writer.start(format="noop", checkpointLocation=f"{directory}/checkpoint")
    print_heading("Seconds", "Batches", *SLACK, "Scratch (KB)")
    began, samples = time.monotonic(), []
    for _ in range(10):
        query.awaitTermination(6 * options.minutes)
        progress = query.lastProgress
        state = sum(operator.numRowsTotal for operator in progress.stateOperators)
        memory = resident(os.getpid()), sum(map(resident, set(ranks)))
        samples.append([state, *memory, at_rest(f"{directory}/checkpoint")])
        figures = round(time.monotonic() - began), progress.batchId + 1, *samples[-1]
        print_row(*[f"{figure:,}" for figure in (*figures, kilobytes_in(f"{directory}/scratch"))])
    spark.stop()
    return [
        name
        for name, column in zip(SLACK, zip(*samples, strict=True), strict=True)
        if min(column[-3:]) > max(column[2:5]) * (1 + SHARE) + SLACK[name]
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--rows", type=int, default=1000, help="in a batch (default: 1000)")
    parser.add_argument("--interval", type=int, default=100, help="between batches, in milliseconds (default: 100)")
    parser.add_argument("--ranks", type=int, default=2)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        os.mkdir(scratch := f"{directory}/scratch")
        os.environ["FIRESTEEL_SCRATCH"] = scratch
        if grown := soak(options, directory):
            sys.exit(f"These have grown: {', '.join(grown)}")


if __name__ == "__main__":
    main()
