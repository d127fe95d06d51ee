"""Per-user rating statistics, kept in a small class."""

import sys

from pyspark import SparkContext


class Rating:
    def __init__(self, user, movie, stars):
        self.user = user
        self.movie = movie
        self.stars = stars

    def is_good(self):
        return self.stars >= 4


def parse(line):
    user, movie, stars, _ = line.split("::")
    return Rating(int(user), int(movie), float(stars))


def add(stats, stars):
    n, total, squares, best = stats
    return n + 1, total + stars, squares + stars * stars, max(best, stars)


def merge(a, b):
    return a[0] + b[0], a[1] + b[1], a[2] + b[2], max(a[3], b[3])


sc = SparkContext(appName="user_profiles")
ratings = sc.textFile(sys.argv[1] + "/ratings.dat").map(parse)
stats = ratings.map(lambda r: (r.user, r.stars)).aggregateByKey((0, 0, 0, 0), add, merge)
spread = stats.filter(lambda kv: kv[1][0] > 5).mapValues(lambda s: round(s[2] / s[0] - (s[1] / s[0]) ** 2, 6))
print(spread.sortBy(lambda kv: (-kv[1], kv[0])).take(3))
print(ratings.filter(lambda r: r.is_good()).count())
sc.stop()
