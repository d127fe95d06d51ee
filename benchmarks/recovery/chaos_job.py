"""A short job with every kind of stage. Its output shows any record that is lost, doubled or out of order."""

import hashlib
import sys
import time
from operator import add
from pathlib import Path


def slowly(records):
    time.sleep(0.02)
    return records


def main():
    from pyspark import SparkContext

    sc = SparkContext()
    sc.setCheckpointDir("explicit")
    sc.range(3).count()
    print("ready", file=sys.stderr, flush=True)
    mapped, saved = sc.accumulator(0), sc.accumulator(0)
    ids = sc.range(60_000, numSlices=18).mapPartitions(slowly)
    rows = ids.map(lambda n: (n * n % 5003, n / 7)).cache()
    sums = rows.reduceByKey(add, 12).mapPartitions(slowly)
    sums.checkpoint()
    print(sums.count(), sums.values().sum())
    wide = ids.map(lambda n: mapped.add(1) or (n % 5003, f"{n:0400}")).repartition(12).mapPartitions(slowly)
    ordered = wide.join(sums, 12).map(lambda pair: (int(pair[1][0]) * 7919 % 60_000, pair[1][1])).sortByKey(True, 12)
    ordered.mapPartitions(slowly).map(lambda pair: saved.add(1) or pair).saveAsTextFile("out")
    groups = rows.groupByKey(6).mapValues(list).mapPartitions(slowly).collect()
    files = [(path.name, path.read_bytes()) for path in sorted(Path("out").iterdir())]
    print(mapped.value, saved.value, *(hashlib.sha256(repr(part).encode()).hexdigest() for part in (groups, files)))


if __name__ == "__main__":
    main()
