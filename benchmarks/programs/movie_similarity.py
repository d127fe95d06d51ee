"""Cosine similarity of films, by a self-join of ratings on the user."""

import sys
from math import sqrt

from pyspark import SparkConf, SparkContext


def isOrderedPair(userRatings):
    (movie1, rating1), (movie2, rating2) = userRatings[1]
    return movie1 < movie2


def byMovies(userRatings):
    first, second = userRatings[1]
    return ((first[0], second[0]), (first[1], second[1]))


def cosine(ratingPairs):
    n = 0
    xx = yy = xy = 0
    for x, y in ratingPairs:
        xx += x * x
        yy += y * y
        xy += x * y
        n += 1
    denominator = sqrt(xx) * sqrt(yy)
    return (xy / denominator if denominator else 0, n)


sc = SparkContext(conf=SparkConf().setAppName("Similarities"))
data = sc.textFile(sys.argv[1] + "/ratings.dat").map(lambda l: l.split("::"))
ratings = data.map(lambda l: (int(l[0]), (int(l[1]), float(l[2])))).filter(lambda r: 30 <= r[1][0] < 300)
similarities = ratings.join(ratings).filter(isOrderedPair).map(byMovies).groupByKey().mapValues(cosine)
for pair, (score, n) in similarities.filter(lambda s: s[1][1] > 2).top(5, lambda s: (s[1][0], s[1][1], s[0])):
    print(pair, round(score, 5), n)
sc.stop()
