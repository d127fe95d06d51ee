"""Time every RDD operation in one context, on Firesteel or PySpark, and print the results as JSON.

    rdd_operations.py SCALE [OPERATION ...]

Inputs are cached beforehand. An operation that gives an RDD is timed up to its count.
"""

import json
import os
import sys
import tempfile
import time
from decimal import Decimal
from fractions import Fraction
from operator import add

# Records in the large input at scale 1. Objects are fewer, as every engine has to pickle them.
ROWS = {"typed": 600_000, "object": 120_000}
SIZES = {"small": 0.1, "large": 1}
PARTITIONS = 4
# The best of several runs counts, as far as they fit in this time.
MOST_RUNS, ENOUGH_SECONDS = 5, 0.3


class Inputs:
    """Typed records are made of int and float; object records of Decimal and Fraction, which no column holds."""

    def __init__(self, sc, kind, rows, scratch):
        self.sc, self.rows, self.scratch = sc, rows, scratch
        whole, real = (int, float) if kind == "typed" else (Decimal, Fraction)
        keys = rows // 10
        self.zero = whole(0)
        self.numbers = self.made(rows, lambda i: whole(i * 7919 % rows))
        self.others = self.made(rows, lambda i: whole(i + rows // 2))
        self.reals = self.made(rows, lambda i: real(i % 1000) / 8)
        self.pairs = self.made(rows, lambda i: (whole(i * 7919 % keys), whole(i % 1000)))
        self.table = self.made(keys, lambda i: (whole(i + keys // 10), whole(i)))
        self.few = sc.parallelize([whole(0), whole(1), whole(2)], 1)
        self.fractions = {whole(key): 0.1 for key in range(10)}
        self._saved = {}

    def made(self, rows, record):
        rdd = self.sc.range(rows, numSlices=PARTITIONS).map(record).cache()
        rdd.count()
        return rdd

    def release(self):
        for rdd in (self.numbers, self.others, self.reals, self.pairs, self.table):
            rdd.unpersist(blocking=True)

    def fresh(self):
        """The pairs as a new RDD, to be cached or checkpointed."""
        return self.pairs.map(lambda pair: (pair[1], pair[0]))

    def new_path(self):
        return os.path.join(tempfile.mkdtemp(dir=self.scratch), "out")

    def file(self, name):
        """Where the operation `name` has saved the pairs."""
        if name not in self._saved:
            self._saved[name] = self.new_path()
            SAVES[name](self.pairs, self._saved[name])
        return self._saved[name]


def after(method, rdd, *arguments):
    """The count of an RDD that is kept in some way, taken as it is stored and again as it is read."""
    getattr(rdd, method)(*arguments)
    counts = rdd.count(), rdd.count()
    rdd.unpersist()
    return counts


def on_disk():
    from pyspark import StorageLevel

    return StorageLevel.DISK_ONLY


def with_accumulator(d):
    total = d.sc.accumulator(0)
    d.numbers.foreach(lambda x: total.add(1))
    return total.value


def with_broadcast(d):
    table = d.sc.broadcast(d.table.collectAsMap())
    return d.pairs.filter(lambda pair: pair[0] in table.value)


def count_and_sum(total, x):
    return total[0] + 1, total[1] + x


def add_both(a, b):
    return a[0] + b[0], a[1] + b[1]


SAVES = {
    "saveAsTextFile": lambda pairs, path: pairs.saveAsTextFile(path),
    "saveAsPickleFile": lambda pairs, path: pairs.saveAsPickleFile(path),
    "saveAsSequenceFile": lambda pairs, path: pairs.map(lambda p: (str(p[0]), int(p[1]))).saveAsSequenceFile(path),
}
READS = {"textFile": "saveAsTextFile", "pickleFile": "saveAsPickleFile", "sequenceFile": "saveAsSequenceFile"}
READS |= {"wholeTextFiles": "saveAsTextFile", "binaryFiles": "saveAsTextFile"}

OPERATIONS = {
    "range": lambda d: d.sc.range(d.rows, numSlices=PARTITIONS).map(type(d.zero)),
    "parallelize": lambda d: d.sc.parallelize(list(map(type(d.zero), range(d.rows))), PARTITIONS),
    "map": lambda d: d.numbers.map(lambda x: x * 2 + 1),
    "filter": lambda d: d.numbers.filter(lambda x: x % 3 == 0),
    "flatMap": lambda d: d.numbers.flatMap(lambda x: [x, x + 1]),
    "mapValues": lambda d: d.pairs.mapValues(lambda v: v + 1),
    "flatMapValues": lambda d: d.pairs.flatMapValues(lambda v: (v, -v)),
    "mapPartitions": lambda d: d.numbers.mapPartitions(lambda xs: (x + 1 for x in xs)),
    "mapPartitionsWithIndex": lambda d: d.numbers.mapPartitionsWithIndex(lambda i, xs: (x + i for x in xs)),
    "barrier": lambda d: d.numbers.coalesce(1, True).barrier().mapPartitions(lambda xs: (x + 1 for x in xs)),
    "keyBy": lambda d: d.numbers.keyBy(lambda x: x % 100),
    "keys": lambda d: d.pairs.keys(),
    "values": lambda d: d.pairs.values(),
    "glom": lambda d: d.numbers.glom().map(len).sum(),
    "pipe": lambda d: d.numbers.pipe("cat"),
    "union": lambda d: d.numbers.union(d.others),
    "zip": lambda d: d.numbers.zip(d.others),
    "zipWithIndex": lambda d: d.numbers.zipWithIndex(),
    "zipWithUniqueId": lambda d: d.numbers.zipWithUniqueId(),
    "cartesian": lambda d: d.numbers.cartesian(d.few),
    "sample": lambda d: d.numbers.sample(False, 0.1, 1),
    "sampleByKey": lambda d: d.numbers.keyBy(lambda x: x % 10).sampleByKey(False, d.fractions, 1),
    "randomSplit": lambda d: sum(part.count() for part in d.numbers.randomSplit([1, 3], 1)),
    "takeSample": lambda d: len(d.numbers.takeSample(False, 100, 1)),
    "coalesce": lambda d: d.numbers.coalesce(2),
    "repartition": lambda d: d.numbers.repartition(6),
    "partitionBy": lambda d: d.pairs.partitionBy(PARTITIONS),
    "repartitionAndSortWithinPartitions": lambda d: d.pairs.repartitionAndSortWithinPartitions(PARTITIONS),
    "sortBy": lambda d: d.numbers.sortBy(lambda x: -x),
    "sortByKey": lambda d: d.pairs.sortByKey(),
    "distinct": lambda d: d.numbers.distinct(),
    "intersection": lambda d: d.numbers.intersection(d.others),
    "subtract": lambda d: d.numbers.subtract(d.others),
    "subtractByKey": lambda d: d.pairs.subtractByKey(d.table),
    "reduceByKey": lambda d: d.pairs.reduceByKey(add),
    "foldByKey": lambda d: d.pairs.foldByKey(d.zero, add),
    "aggregateByKey": lambda d: d.pairs.aggregateByKey((0, d.zero), count_and_sum, add_both),
    "combineByKey": lambda d: d.pairs.combineByKey(lambda v: (1, v), count_and_sum, add_both),
    "groupByKey": lambda d: d.pairs.groupByKey().mapValues(sum),
    "groupBy": lambda d: d.numbers.groupBy(lambda x: x % 1000).mapValues(len),
    "cogroup": lambda d: d.pairs.cogroup(d.table),
    "groupWith": lambda d: d.pairs.groupWith(d.table, d.table),
    "join": lambda d: d.pairs.join(d.table),
    "leftOuterJoin": lambda d: d.pairs.leftOuterJoin(d.table),
    "rightOuterJoin": lambda d: d.pairs.rightOuterJoin(d.table),
    "fullOuterJoin": lambda d: d.pairs.fullOuterJoin(d.table),
    "count": lambda d: d.numbers.count(),
    "countApprox": lambda d: d.numbers.countApprox(600_000),
    "countApproxDistinct": lambda d: d.numbers.countApproxDistinct(),
    "countByKey": lambda d: len(d.pairs.countByKey()),
    "countByValue": lambda d: len(d.reals.countByValue()),
    "reduceByKeyLocally": lambda d: len(d.pairs.reduceByKeyLocally(add)),
    "collect": lambda d: len(d.pairs.collect()),
    "collectAsMap": lambda d: len(d.pairs.collectAsMap()),
    "toLocalIterator": lambda d: sum(1 for _ in d.pairs.toLocalIterator()),
    "lookup": lambda d: d.pairs.lookup(d.zero),
    "first": lambda d: d.numbers.first(),
    "isEmpty": lambda d: d.numbers.filter(lambda x: x < 0).isEmpty(),
    "take": lambda d: d.numbers.take(d.rows // 2)[-1],
    "top": lambda d: d.numbers.top(10),
    "takeOrdered": lambda d: d.numbers.takeOrdered(10, key=lambda x: (x % 7, x)),
    "reduce": lambda d: d.numbers.reduce(add),
    "treeReduce": lambda d: d.numbers.treeReduce(add),
    "fold": lambda d: d.numbers.fold(d.zero, add),
    "aggregate": lambda d: d.numbers.aggregate((0, d.zero), count_and_sum, add_both),
    "treeAggregate": lambda d: d.numbers.treeAggregate((0, d.zero), count_and_sum, add_both),
    "min": lambda d: d.numbers.min(),
    "max": lambda d: d.numbers.max(key=lambda x: -x),
    "sum": lambda d: d.numbers.sum(),
    "sumApprox": lambda d: float(d.reals.sumApprox(600_000)),
    "meanApprox": lambda d: float(d.reals.meanApprox(600_000)),
    "stats": lambda d: d.reals.stats().count(),
    **{
        name: lambda d, name=name: getattr(d.reals, name)()
        for name in ("mean", "variance", "stdev", "sampleVariance", "sampleStdev")
    },
    "histogram": lambda d: d.reals.histogram([0, 10, 50, 125]),
    "foreach": lambda d: d.numbers.foreach(lambda x: x + 1),
    "foreachPartition": lambda d: d.numbers.foreachPartition(lambda xs: [sum(xs)]),
    "accumulator": with_accumulator,
    "broadcast": with_broadcast,
    "cache": lambda d: after("cache", d.fresh()),
    "persist": lambda d: after("persist", d.fresh(), on_disk()),
    "checkpoint": lambda d: after("checkpoint", d.fresh()),
    "localCheckpoint": lambda d: after("localCheckpoint", d.fresh()),
    **{name: lambda d, name=name: SAVES[name](d.pairs, d.new_path()) for name in SAVES},
    **{name: lambda d, name=name: getattr(d.sc, name)(d.file(READS[name])) for name in READS},
}
# Engines needn't draw the same sample or make the same estimate.
INEXACT = {"sample", "sampleByKey", "countApproxDistinct"}


def measure(name, inputs):
    if name in READS:
        inputs.file(READS[name])
    times = []
    while len(times) < MOST_RUNS and sum(times) < ENOUGH_SECONDS:
        start = time.perf_counter()
        result = OPERATIONS[name](inputs)
        result = result.count() if hasattr(result, "getNumPartitions") else result
        times.append(time.perf_counter() - start)
    answer = f"{result:.8g}" if isinstance(result, float) else repr(result)
    return {"seconds": min(times), "answer": None if name in INEXACT else answer}


def main(scale, *names):
    from pyspark import SparkContext

    results = {}
    with SparkContext(appName="operations") as sc, tempfile.TemporaryDirectory() as scratch:
        sc.setCheckpointDir(scratch)
        for kind, rows in ROWS.items():
            for size, share in SIZES.items():
                inputs = Inputs(sc, kind, max(round(rows * share * float(scale)), 100), scratch)
                for name in names or OPERATIONS:
                    try:
                        results[f"{name} {kind} {size}"] = measure(name, inputs)
                    except Exception as error:
                        results[f"{name} {kind} {size}"] = {"error": repr(error)[-1000:]}
                inputs.release()
    print(json.dumps(results))


if __name__ == "__main__":
    main(*sys.argv[1:])
