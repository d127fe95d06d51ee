"""A Python function of strings, as a UDF."""

import sys

from pyspark.sql import SparkSession
from pyspark.sql.functions import desc, udf


@udf
def initials(line):
    return "".join(word[0].upper() for word in line.split()[:3])


spark = SparkSession.builder.getOrCreate()
lines = spark.read.text(sys.argv[1] + "/books.txt")
lines.groupBy(initials("value").alias("initials")).count().orderBy(desc("count"), "initials").show(5)
spark.stop()
