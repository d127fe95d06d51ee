"""scaling_job.py PARTITIONS: one shuffle in which every map task has records for every rank. Prints its counts."""

import json
import sys
import time
from operator import add
from pathlib import Path

ROWS_A_TASK, KEYS = 500, 100_003


def counters(_):
    """Those of this rank since the first call: point-to-point messages sent, collectives, and processor time."""
    from firesteel.transport.mpi_comm import MpiComm

    if not hasattr(MpiComm, "counts"):
        counts = MpiComm.counts = [0, 0]
        transfer, meet = MpiComm._transfer, MpiComm._meet

        def counted_transfer(comm, outgoing, head_sizes):
            counts[0] += sum(map(len, outgoing.values()))
            return transfer(comm, outgoing, head_sizes)

        def counted_meet(comm, purpose):
            counts[1] += 1
            return meet(comm, purpose)

        MpiComm._transfer, MpiComm._meet = counted_transfer, counted_meet
    return *MpiComm.counts, time.process_time()


def main(partitions):
    from pyspark import SparkContext

    sc = SparkContext()
    ranks, rows = sc.defaultParallelism, partitions * ROWS_A_TASK
    reading = sc.parallelize([0] * ranks).map(counters)
    sc.range(ranks).map(lambda n: (n, n)).reduceByKey(add).count()
    before, driver, started = reading.collect(), time.process_time(), time.monotonic()
    sums = sc.range(rows, numSlices=partitions).map(lambda n: (n % KEYS, n)).reduceByKey(add, partitions)
    answer = sums.map(lambda pair: (1, pair[1], pair[0] * pair[1])).reduce(lambda a, b: tuple(map(add, a, b)))
    driver, seconds = time.process_time() - driver, time.monotonic() - started
    files = len(list(Path("seals").glob("*/*.sealed")))
    changes = [[b - a for a, b in zip(*pair, strict=True)] for pair in zip(before, reading.collect(), strict=True)]
    assert answer == (min(rows, KEYS), sum(range(rows)), sum(n % KEYS * n for n in range(rows)))
    messages, collectives, processor = zip(*changes, strict=True)
    print(json.dumps([sum(messages), collectives[0], files, 1000 * driver, sum(processor), seconds]))


if __name__ == "__main__":
    main(int(sys.argv[1]))
