"""Lloyd's algorithm on plain lists of floats."""

import sys

from pyspark import SparkContext


def distance(p, q):
    return sum((a - b) ** 2 for a, b in zip(p, q)) ** 0.5


def nearest(p, centroids):
    distances = [distance(p, c) for c in centroids]
    return distances.index(min(distances))


sc = SparkContext(appName="kmeans")
points = sc.textFile(sys.argv[1] + "/points.txt").map(lambda l: list(map(float, l.split()))).cache()
centroids = points.take(6)
for _ in range(6):
    sums = points.map(lambda p: (nearest(p, centroids), (p, 1))).reduceByKey(
        lambda x, y: ([a + b for a, b in zip(x[0], y[0])], x[1] + y[1])
    )
    for k, (total, count) in sums.collect():
        centroids[k] = [t / count for t in total]
for c in sorted(centroids):
    print([round(x, 5) for x in c])
sc.stop()
