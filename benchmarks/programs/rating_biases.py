"""A baseline predictor of ratings from films' and users' biases, and its error."""

import math
import sys

from pyspark import SparkContext


def means(pairs):
    sums = pairs.mapValues(lambda x: (x, 1)).reduceByKey(lambda a, b: (a[0] + b[0], a[1] + b[1]))
    return sums.mapValues(lambda s: s[0] / (s[1] + 10)).collectAsMap()


sc = SparkContext()
ratings = sc.textFile(sys.argv[1] + "/ratings.dat").map(lambda l: [int(x) for x in l.split("::")[:3]]).cache()
mu = ratings.map(lambda r: r[2]).mean()
films = sc.broadcast(means(ratings.map(lambda r: (r[1], r[2] - mu))))
users = sc.broadcast(means(ratings.map(lambda r: (r[0], r[2] - mu - films.value[r[1]]))))
errors = ratings.map(lambda r: (r[2] - mu - films.value.get(r[1], 0.0) - users.value.get(r[0], 0.0)) ** 2)
print("RMSE: {:.4f}".format(math.sqrt(errors.sum() / ratings.count())))
sc.stop()
