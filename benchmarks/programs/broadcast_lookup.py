"""Profit by category, with the product table broadcast as a dict."""

import csv
import sys

from pyspark import SparkContext

sc = SparkContext(appName="margins")
with open(sys.argv[1] + "/products.csv") as f:
    table = {row[0]: {"category": row[1], "cost": float(row[2])} for row in csv.reader(f)}
products = sc.broadcast(table)
EUROPE = ["France", "Germany", "Italy", "Norway", "Poland", "Spain"]


def profit(line):
    parts = line.strip().split(",")
    info = products.value.get(parts[3])
    if info is None:
        return None
    region = "EU" if parts[4] in EUROPE else "other"
    return (info["category"] + "/" + region, (float(parts[-1]) - info["cost"]) * int(parts[-2]))


profits = sc.textFile(sys.argv[1] + "/sales.csv").map(profit).filter(lambda x: x is not None)
totals = profits.reduceByKey(lambda x, y: x + y).collectAsMap()
for key in sorted(totals)[:8]:
    print(key, round(totals[key], 2))
sc.stop()
