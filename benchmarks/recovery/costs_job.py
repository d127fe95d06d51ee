"""costs_job.py SECONDS sleep|spin|shuffle

With `sleep` or `spin`, a job of seven stages whose 48 tasks each wait or compute, about SECONDS in all. With `shuffle`,
sorts and nothing else. It prints its answer, and then the processor time of the ranks and of their sealing threads.
"""

import json
import sys
import threading
import time
from functools import partial
from operator import add

TASKS, STAGES, ROWS = 48, 7, 480_000


def working(seconds, spins, records):
    until = time.thread_time() + seconds
    while spins and time.thread_time() < until:
        sum(range(10_000))
    time.sleep(0 if spins else seconds)
    return records


def staged(sc, seconds, spins):
    work = partial(working, seconds * sc.defaultParallelism / TASKS / STAGES, spins)
    edges = sc.range(ROWS, numSlices=TASKS).map(lambda n: (n % 100_003, n * n % 100_003)).mapPartitions(work).cache()
    answer = [edges.count()]
    weights = edges.mapValues(lambda _: 1).mapPartitions(work).reduceByKey(add, TASKS)
    for _ in range(3):
        weights = edges.join(weights, TASKS).values().mapPartitions(work).reduceByKey(add, TASKS)
    answer.append(weights.mapPartitions(work).values().sum())
    weights.sortByKey().mapPartitions(work).saveAsTextFile("out")
    return [*answer, sc.textFile("out").count()]


def shuffling(sc, seconds):
    pairs = sc.range(2_000_000 * sc.defaultParallelism, numSlices=TASKS).map(lambda n: (n * 7919 % 10_000_019, n))
    for _ in range(int(2 * seconds)):
        pairs = pairs.repartition(TASKS).sortByKey()
    return [pairs.count()]


def processor_times(_):
    sealers = [thread for thread in threading.enumerate() if thread.name == "firesteel-sealer"]
    return time.process_time(), sum(time.clock_gettime(time.pthread_getcpuclockid(t.ident)) for t in sealers)


def main(seconds, kind):
    from pyspark import SparkContext

    sc = SparkContext()
    print(shuffling(sc, seconds) if kind == "shuffle" else staged(sc, seconds, kind == "spin"))
    times = sc.parallelize([0] * sc.defaultParallelism).map(processor_times).collect()
    print(json.dumps([sum(column) for column in zip(*times, strict=True)]))


if __name__ == "__main__":
    main(float(sys.argv[1]), sys.argv[2])
