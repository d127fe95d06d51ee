"""Count triangles by joining wedges with edges."""

import sys

from pyspark import SparkContext

sc = SparkContext(appName="triangles")


def edges_of(line):
    person, _, friends = line.partition("\t")
    return [(int(person), int(f)) for f in friends.split(",") if f and int(person) < int(f)]


edges = sc.textFile(sys.argv[1] + "/friends.tsv").flatMap(edges_of).distinct().cache()
wedges = edges.join(edges).filter(lambda kv: kv[1][0] < kv[1][1]).map(lambda kv: (kv[1], kv[0]))
print(wedges.join(edges.map(lambda e: (e, None))).count())
sc.stop()
