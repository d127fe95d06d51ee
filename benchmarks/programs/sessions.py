"""Cut each user's clicks into sessions at half an hour of silence."""

import sys

from pyspark import SparkContext

TIMEOUT = 30 * 60


def sessionize(clicks):
    sessions = []
    current = []
    last = None
    for ts, page in sorted(clicks):
        if last is not None and ts - last > TIMEOUT:
            sessions.append(current)
            current = []
        current.append(page)
        last = ts
    sessions.append(current)
    return sessions


sc = SparkContext(appName="sessions")
clicks = sc.textFile(sys.argv[1] + "/clicks.tsv").map(lambda l: l.split("\t")).map(lambda f: (f[0], (int(f[1]), f[2])))
sessions = clicks.groupByKey().flatMapValues(sessionize).values()
summary = sessions.map(lambda s: (s[0], (1, len(s), int("checkout" in s))))
for landing, totals in sorted(summary.reduceByKey(lambda a, b: tuple(x + y for x, y in zip(a, b))).collect()):
    print(landing, totals)
sc.stop()
