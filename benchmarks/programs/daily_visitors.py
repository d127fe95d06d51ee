"""Distinct hosts a day, from a log cut up with find, partition and slices."""

import sys

from pyspark import SparkContext


def visit(line):
    host, _, rest = line.partition(" ")
    start = rest.find("[") + 1
    day, hour = rest[start : rest.index("]")].split(":")[:2]
    url = line.split('"')[1].split()[1]
    return {"host": host, "day": day, "hour": int(hour), "url": url}


sc = SparkContext(appName="visitors")
visits = sc.textFile(sys.argv[1] + "/access.log").filter(lambda l: "HTTP/" in l).map(visit)
pages = visits.filter(lambda v: not v["url"].startswith(("/img", "/api")) or v["hour"] < 6)
per_day = pages.map(lambda v: (v["day"], v["host"])).distinct().countByKey()
print(sorted(per_day.items())[:7])
by_hour = visits.map(lambda v: ("%02d:00" % v["hour"], 1)).reduceByKey(lambda a, b: a + b)
print("busiest:", by_hour.max(key=lambda h: (h[1], h[0])))
sc.stop()
