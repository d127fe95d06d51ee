"""Sessions from clicks, with window functions."""

import sys

from pyspark.sql import SparkSession, Window
from pyspark.sql import functions as F

spark = SparkSession.builder.getOrCreate()
clicks = spark.read.csv(sys.argv[1] + "/clicks.tsv", sep="\t", schema="user string, at long, page string")
by_user = Window.partitionBy("user").orderBy("at")
gaps = clicks.withColumn("gap", F.col("at") - F.lag("at").over(by_user))
numbered = gaps.withColumn("session", F.sum(F.when(F.col("gap") <= 1800, 0).otherwise(1)).over(by_user))
sessions = numbered.groupBy("user", "session").agg(F.count("*").alias("n"), F.countDistinct("page").alias("pages"))
sessions.groupBy("pages").agg(F.count("*"), F.max("n")).orderBy("pages").show()
spark.stop()
