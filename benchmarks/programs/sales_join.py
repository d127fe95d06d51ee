"""Join orders with customers, then total by segment and age."""

import sys

from pyspark import SparkContext


def parseOrder(line):
    fields = line.split(",")
    return (int(fields[2]), int(fields[5]) * round(float(fields[6]) * 100))


def parseCustomer(line):
    cid, name, age, segment = line.split(",")
    return (int(cid), (name, int(age), segment))


sc = SparkContext(appName="join")
orders = sc.textFile(sys.argv[1] + "/sales.csv").filter(lambda l: ",2024-0" in l).map(parseOrder)
customers = sc.textFile(sys.argv[1] + "/customers.csv").map(parseCustomer)
joined = orders.join(customers)
result = joined.map(lambda x: ((x[1][1][2], x[1][1][1] // 30 * 30), x[1][0])).foldByKey(0, lambda a, b: a + b)
for key, cents in sorted(result.collect()):
    print(key, cents)
sc.stop()
