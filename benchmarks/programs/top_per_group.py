"""Each user's three favourite films, then the films most often a favourite, by genre."""

import heapq
import sys
from operator import add, itemgetter

from pyspark import SparkContext

sc = SparkContext(appName="favourites")
ratings = sc.textFile(sys.argv[1] + "/ratings.dat").map(lambda l: tuple(map(int, l.split("::"))))
favourites = ratings.map(lambda r: (r[0], (r[2], r[3], r[1]))).groupByKey().mapValues(lambda rs: heapq.nlargest(3, rs))
votes = favourites.flatMap(lambda u: [(movie, 1) for _, _, movie in u[1]]).reduceByKey(add)
movies = sc.textFile(sys.argv[1] + "/movies.dat").map(lambda l: l.split("::")).map(lambda m: (int(m[0]), m[1:]))
by_genre = movies.leftOuterJoin(votes).flatMap(
    lambda m: ((genre, (m[1][1] or 0, m[1][0][0])) for genre in set(m[1][0][1].split("|")))
)
podiums = by_genre.groupByKey().map(lambda g: (g[0], sorted(g[1], reverse=True)[:2]))
for genre, podium in podiums.sortBy(itemgetter(0)).take(5):
    print(genre, podium)
sc.stop()
