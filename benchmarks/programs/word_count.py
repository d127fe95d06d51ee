"""The commonest words of a text, without punctuation or stop words."""

import sys
from operator import add

from pyspark import SparkContext

STOP = {"the", "of", "and", "to", "a", "in", "is", ""}

sc = SparkContext(appName="WordCount")
counts = (
    sc.textFile(sys.argv[1] + "/books.txt")
    .flatMap(lambda line: line.lower().split(" "))
    .map(lambda w: w.strip(".,!?"))
    .filter(lambda w: w not in STOP)
    .map(lambda w: (w, 1))
    .reduceByKey(add)
)
for word, n in counts.takeOrdered(10, key=lambda x: (-x[1], x[0])):
    print("%s: %i" % (word, n))
sc.stop()
