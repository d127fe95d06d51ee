"""The csv module and a local dict inside mapPartitions."""

import csv
import sys
from collections import defaultdict

from pyspark import SparkContext


def tally(index, lines):
    if index == 0:
        next(lines)
    units = defaultdict(int)
    for row in csv.reader(lines):
        quantity, price = int(row[5]), float(row[6])
        band = "cheap" if price < 20 else "mid" if price < 150 else "dear"
        units[(row[3], band)] += quantity
        units[(row[4], band)] += quantity
    return units.items()


sc = SparkContext(appName="partitions")
units = sc.textFile(sys.argv[1] + "/sales.csv").mapPartitionsWithIndex(tally).reduceByKey(lambda a, b: a + b)
print(units.sortBy(lambda kv: (kv[1], kv[0]), ascending=False).take(6))
sc.stop()
