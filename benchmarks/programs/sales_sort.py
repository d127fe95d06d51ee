"""Rank orders by value and read off the deciles."""

import sys

from pyspark import SparkContext

sc = SparkContext(appName="deciles")
lines = sc.textFile(sys.argv[1] + "/sales.csv").filter(lambda l: not l.startswith("order_id"))
orders = lines.map(lambda l: l.split(",")).filter(lambda f: int(f[5]) > 5).map(lambda f: (f[0], f[4], float(f[6])))
ranked = orders.sortBy(lambda o: (-o[2], o[0])).zipWithIndex()
step = ranked.count() // 10
for order, rank in ranked.filter(lambda x: x[1] % step == 0).collect():
    print(rank, order)
sc.stop()
