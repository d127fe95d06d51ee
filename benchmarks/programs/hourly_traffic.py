"""Bytes served by hour and section, and the share of errors."""

import sys

from pyspark.sql import SparkSession

spark = SparkSession.builder.appName("hourly_traffic").getOrCreate()
lines = spark.read.text(sys.argv[1] + "/access.log").rdd.map(lambda row: row[0])


def fields(line):
    parts = line.split(" ")
    if len(parts) < 10 or not parts[8].isdigit():
        return []
    hour = parts[3].lstrip("[").split(":")[1]
    size = 0 if parts[9] == "-" else int(parts[9])
    return [{"hour": hour, "section": parts[6].split("/")[1], "status": int(parts[8]), "size": size}]


hits = lines.flatMap(fields).cache()
served = hits.map(lambda h: ("{}h {}".format(h["hour"], h["section"]), h["size"])).foldByKey(0, lambda a, b: a + b)
print(served.top(3, key=lambda kv: kv[1]))
print(sorted(hits.map(lambda h: h["status"] // 100).countByValue().items()))
print(hits.map(lambda h: h["size"]).max())
spark.stop()
