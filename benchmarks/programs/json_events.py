"""Mean latency by platform and tag, from JSON lines with optional fields."""

import json
import sys

from pyspark import SparkContext

sc = SparkContext(appName="events")
events = sc.textFile(sys.argv[1] + "/events.jsonl").map(json.loads)
timed = events.filter(lambda e: "ms" in e and e["type"] != "search")
pairs = timed.flatMap(lambda e: [((e["user"]["os"], tag), e.get("ms", 0)) for tag in e["tags"] or ["none"]])
sums = pairs.combineByKey(lambda v: (v, 1), lambda c, v: (c[0] + v, c[1] + 1), lambda c, d: (c[0] + d[0], c[1] + d[1]))
print(json.dumps(sorted(sums.mapValues(lambda c: round(c[0] / c[1], 2)).collect())[::4]))
buyers = events.filter(lambda e: e["type"] == "purchase").map(lambda e: e["user"]["id"]).distinct()
print(buyers.count(), "buyers")
sc.stop()
