"""Recency, frequency and spending of customers, and the segments that those put them in."""

import sys
from datetime import date

from pyspark import SparkContext

TODAY = date(2025, 1, 1)


def order(line):
    _, day, customer, _, _, quantity, price = line.split(",")
    return int(customer), ((TODAY - date.fromisoformat(day)).days, 1, int(quantity) * round(float(price) * 100))


def segment(recency, frequency, cents):
    if recency <= 14 and frequency >= 20:
        return "champion"
    elif recency > 60:
        return "lapsed"
    return "big" if cents / frequency > 75_000 else "regular"


sc = SparkContext()
lines = sc.textFile(sys.argv[1] + "/sales.csv")
header = lines.first()
orders = lines.filter(lambda line: line != header).map(order)
customers = orders.reduceByKey(lambda a, b: (min(a[0], b[0]), a[1] + b[1], a[2] + b[2]))
print(sorted(customers.map(lambda kv: segment(*kv[1])).countByValue().items()))
sc.stop()
