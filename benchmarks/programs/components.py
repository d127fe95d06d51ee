"""Connected components, by passing the smallest label along edges until none changes."""

import sys

from pyspark import SparkContext

sc = SparkContext(appName="components")
pairs = sc.textFile(sys.argv[1] + "/contacts.txt").map(lambda s: [int(v) for v in s.split(" ")])
edges = pairs.flatMap(lambda e: [(e[0], e[1]), (e[1], e[0])]).distinct().partitionBy(4).cache()
labels = edges.keys().distinct().map(lambda v: (v, v))
previous, total = None, labels.values().sum()
while total != previous:
    offers = edges.join(labels, 4).map(lambda x: x[1])
    labels = labels.union(offers).reduceByKey(min, 4).cache()
    previous, total = total, labels.values().sum()
sizes = labels.map(lambda x: (x[1], 1)).reduceByKey(lambda a, b: a + b).values()
print(sorted(sizes.countByValue().items()))
sc.stop()
