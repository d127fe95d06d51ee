"""Print the ten most common words of a text file: an ordinary PySpark program."""

import sys
from operator import add

from pyspark import SparkContext

sc = SparkContext(appName="wordcount")
counts = sc.textFile(sys.argv[1]).flatMap(lambda line: line.split()).map(lambda word: (word, 1)).reduceByKey(add)
for word, count in counts.top(10, key=lambda pair: (pair[1], pair[0])):
    print(f"{count:>10,} {word}")
sc.stop()
