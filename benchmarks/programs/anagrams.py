"""The largest families of anagrams, starting from a SparkSession."""

import sys

from pyspark.sql import SparkSession

spark = SparkSession.builder.appName("Anagrams").getOrCreate()
lines = spark.sparkContext.textFile(f"{sys.argv[1]}/books.txt")
words = lines.flatMap(lambda l: l.split()).filter(lambda w: len(w) > 5)
words = words.map(lambda w: "".join(c for c in w.lower() if c.isalpha())).distinct()
families = words.groupBy(lambda w: "".join(sorted(w))).mapValues(sorted).filter(lambda f: len(f[1]) > 1)
print(families.count())
for letters, family in families.takeOrdered(3, key=lambda f: (-len(f[1]), f[0])):
    print(letters, "->", ", ".join(family))
spark.stop()
