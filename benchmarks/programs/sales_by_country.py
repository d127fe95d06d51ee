"""Revenue by country and month from a CSV file with a header."""

import sys

from pyspark import SparkContext

sc = SparkContext(appName="sales")
raw = sc.textFile(sys.argv[1] + "/sales.csv")
header = raw.first()
rows = raw.filter(lambda line: line != header).map(lambda line: line.split(","))
pairs = rows.map(lambda r: ((r[4], r[1][:7]), (int(r[5]) * float(r[6]), 1)))
totals = pairs.reduceByKey(lambda a, b: (a[0] + b[0], a[1] + b[1]))
for (country, month), (revenue, orders) in totals.sortByKey().collect()[::20]:
    print(f"{country:10} {month} {revenue:14.2f} {orders}")
sc.stop()
