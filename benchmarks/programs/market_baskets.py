"""Items bought together, and the confidence of the rules between them."""

import itertools
import sys

from pyspark import SparkContext

sc = SparkContext(appName="apriori")
baskets = sc.textFile(sys.argv[1] + "/baskets.txt").map(lambda l: sorted(set(l.split(","))))
support = dict(baskets.flatMap(lambda b: b).countByValue())
pairs = baskets.flatMap(lambda b: itertools.combinations(b, 2)).map(lambda p: (p, 1)).reduceByKey(lambda a, b: a + b)
rules = pairs.filter(lambda p: p[1] >= 10).flatMap(
    lambda p: [(p[0][0], p[0][1], p[1] / support[p[0][0]]), (p[0][1], p[0][0], p[1] / support[p[0][1]])]
)
for a, b, confidence in rules.sortBy(lambda r: (-r[2], r[0], r[1])).take(5):
    print("%s => %s %.4f" % (a, b, confidence))
sc.stop()
