"""The subnets with the most failed requests, and the paths that each failed on."""

import sys

from pyspark import SparkConf, SparkContext

sc = SparkContext(conf=SparkConf().setAppName("subnets"))
parts = sc.textFile(sys.argv[1] + "/access.log").map(lambda line: line.split(" ")).filter(lambda p: len(p) == 10)
failed = parts.filter(lambda p: p[8][0] in "45").map(lambda p: (".".join(p[0].split(".")[:3]) + ".0/24", p[6]))
paths = failed.combineByKey(lambda path: {path}, lambda seen, path: seen | {path}, lambda a, b: a | b)
counts = failed.mapValues(lambda _: 1).reduceByKey(lambda a, b: a + b)
for subnet, (count, seen) in counts.join(paths).sortBy(lambda kv: (-kv[1][0], kv[0])).take(3):
    print(subnet, count, len(seen), min(seen))
sc.stop()
