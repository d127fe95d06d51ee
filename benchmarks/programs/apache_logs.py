"""A web server's log, parsed by a regular expression into Rows."""

import re
import sys

from pyspark import SparkContext
from pyspark.sql import Row

LOG_PATTERN = r'^(\S+) (\S+) (\S+) \[([\w:/]+\s[+\-]\d{4})\] "(\S+) (\S+)\s*(\S*)" (\d{3}) (\S+)'


def parse_log_line(line):
    match = re.search(LOG_PATTERN, line)
    if match is None:
        return []
    size = match.group(9)
    return [
        Row(
            host=match.group(1),
            day=int(match.group(4)[:2]),
            endpoint=match.group(6),
            status=int(match.group(8)),
            size=0 if size == "-" else int(size),
        )
    ]


sc = SparkContext(appName="Log Analyzer")
first_days = sc.textFile(sys.argv[1] + "/access.log").filter(lambda line: "[0" in line)
logs = first_days.flatMap(parse_log_line).cache()
print("Bytes:", logs.map(lambda log: log.size).reduce(lambda a, b: a + b))
print("Codes:", sorted(logs.map(lambda log: (log.status, 1)).reduceByKey(lambda a, b: a + b).collect()))
missing = logs.filter(lambda log: log.status == 404).map(lambda log: (log.endpoint, 1)).reduceByKey(lambda a, b: a + b)
print("Not found:", missing.takeOrdered(3, lambda s: (-s[1], s[0])))
sc.stop()
