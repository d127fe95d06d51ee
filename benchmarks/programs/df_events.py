"""Nested JSON with an inferred schema, in SQL."""

import sys

from pyspark.sql import SparkSession

spark = SparkSession.builder.getOrCreate()
spark.read.json(sys.argv[1] + "/events.jsonl").createOrReplaceTempView("events")
spark.sql("""
    SELECT tag, user.os, count(*) AS events, count(DISTINCT user.id) AS users, round(avg(ms), 3) AS ms
    FROM events LATERAL VIEW explode(tags) t AS tag
    WHERE type <> 'view'
    GROUP BY tag, user.os
    ORDER BY events DESC, tag, os
    LIMIT 5
""").show()
spark.stop()
