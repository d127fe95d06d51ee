"""The median fare per mile for each hour of the day, from trips with missing fields."""

import sys
from datetime import datetime

from pyspark import SparkContext


def parse(line):
    fields = line.split(",")
    try:
        when = datetime.strptime(fields[1], "%Y-%m-%d %H:%M:%S")
        return [{"hour": when.hour, "riders": int(fields[2]), "miles": float(fields[3]), "fare": float(fields[6])}]
    except ValueError:
        return []


def median(values):
    ordered = sorted(values)
    middle = len(ordered) // 2
    return ordered[middle] if len(ordered) % 2 else (ordered[middle - 1] + ordered[middle]) / 2


sc = SparkContext()
trips = sc.textFile(sys.argv[1] + "/trips.csv").flatMap(parse).filter(lambda t: t["miles"] > 0.5)
rates = trips.map(lambda t: (t["hour"], t["fare"] / t["miles"])).groupByKey().mapValues(median)
for hour, rate in sorted(rates.collect())[::6]:
    print("%02d:00 %.3f" % (hour, rate))
sc.stop()
