"""Word count with DataFrames."""

import sys

from pyspark.sql import SparkSession
from pyspark.sql.functions import col, explode, length, lower, regexp_replace, split

spark = SparkSession.builder.getOrCreate()
lines = spark.read.text(sys.argv[1] + "/books.txt")
words = lines.select(explode(split(lower(regexp_replace("value", "[.,;!?]", "")), r"\s+")).alias("word"))
words.where(length("word") > 3).groupBy("word").count().orderBy(col("count").desc(), "word").show(10)
spark.stop()
