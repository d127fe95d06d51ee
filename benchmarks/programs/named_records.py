"""Statistics of each product, on namedtuple records with aggregateByKey."""

import sys
from collections import namedtuple
from itertools import islice

from pyspark import SparkContext

Sale = namedtuple("Sale", ["order", "date", "customer", "product", "country", "quantity", "price"])


def parse(line):
    p = line.split(",")
    return Sale(int(p[0]), p[1], int(p[2]), p[3], p[4], int(p[5]), float(p[6]))


def seq_op(acc, sale):
    return (acc[0] + sale.quantity, min(acc[1], sale.price), max(acc[2], sale.price))


def comb_op(a, b):
    return (a[0] + b[0], min(a[1], b[1]), max(a[2], b[2]))


sc = SparkContext(appName="records")
lines = sc.textFile(sys.argv[1] + "/sales.csv")
sales = lines.mapPartitionsWithIndex(lambda i, it: islice(it, 1, None) if i == 0 else it).map(parse)
recent = sales.filter(lambda s: s.date >= "2024-03-01" and s.country != "Chile")
stats = recent.keyBy(lambda s: s.product).aggregateByKey((0, float("inf"), 0.0), seq_op, comb_op)
for product, figures in stats.top(6, key=lambda kv: (kv[1][0], kv[0])):
    print(product, *figures)
sc.stop()
