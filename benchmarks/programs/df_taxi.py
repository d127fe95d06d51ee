"""CSV with an inferred schema to Parquet, then summaries of it."""

import sys
import tempfile

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

spark = SparkSession.builder.getOrCreate()
with tempfile.TemporaryDirectory() as folder:
    spark.read.csv(sys.argv[1] + "/trips.csv", header=True, inferSchema=True).write.parquet(folder + "/trips")
    trips = spark.read.parquet(folder + "/trips")
    trips.groupBy(F.dayofweek("picked_up").alias("day")).agg({"miles": "max"}).orderBy("day").show()
    routes = trips.where("riders > 1").groupBy("origin", "destination")
    routes.agg(F.count("*").alias("n"), F.round(F.avg("fare"), 2)).orderBy(F.desc("n"), "origin", "destination").show(3)
spark.stop()
