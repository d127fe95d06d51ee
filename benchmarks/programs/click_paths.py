"""The commonest three-page paths, from each user's clicks in time order."""

import sys
from operator import add, itemgetter

from pyspark import SparkContext

sc = SparkContext(appName="click_paths")
clicks = sc.textFile(sys.argv[1] + "/clicks.tsv").map(lambda line: line.strip().split("\t"))
visits = clicks.map(lambda c: (c[0], [(int(c[1]), c[2])])).reduceByKey(lambda a, b: a + b)


def paths(visit):
    pages = list(map(itemgetter(1), sorted(visit)))
    for i in range(len(pages) - 2):
        yield " > ".join(pages[i : i + 3]), 1


ranked = visits.values().flatMap(paths).reduceByKey(add).map(lambda x: (x[1], x[0])).sortByKey(False)
print(sorted(ranked.take(4)))
sc.stop()
