"""Orders by quarter and day of the week, with datetime."""

import sys
from datetime import datetime

from pyspark import SparkContext

DAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]


def to_key(fields):
    day = datetime.strptime(fields[1], "%Y-%m-%d")
    return "Q%d" % ((day.month - 1) // 3 + 1), DAYS[day.weekday()]


sc = SparkContext(appName="weekdays")
rows = sc.textFile(sys.argv[1] + "/sales.csv").map(lambda x: x.split(","))
counts = rows.filter(lambda x: x[0].isdigit() and int(x[5]) >= 5).map(to_key).countByValue()
for quarter in ("Q1", "Q2", "Q3", "Q4"):
    print(quarter, [counts[quarter, day] for day in DAYS])
sc.stop()
