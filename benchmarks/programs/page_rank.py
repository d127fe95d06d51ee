"""Eight rounds of PageRank over an edge list with comments."""

import sys

from pyspark import SparkContext

DAMPING = 0.85


def spread(entry):
    node, (targets, rank) = entry
    share = rank / len(targets)
    return [(t, share) for t in targets] + [(node, 0.0)]


sc = SparkContext(appName="PageRank")
lines = sc.textFile(sys.argv[1] + "/links.tsv").filter(lambda l: not l.startswith("#"))
edges = lines.map(lambda l: tuple(int(x) for x in l.split()))
graph = edges.distinct().groupByKey(4).mapValues(list).cache()
n = graph.count()
ranks = graph.mapValues(lambda _: 1.0 / n)
for i in range(8):
    received = graph.join(ranks, 4).flatMap(spread).reduceByKey(lambda a, b: a + b, 4)
    ranks = received.mapValues(lambda r: (1 - DAMPING) / n + DAMPING * r)
for node, rank in ranks.top(5, key=lambda x: x[1]):
    print(node, "%.6f" % rank)
sc.stop()
