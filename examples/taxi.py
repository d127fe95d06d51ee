"""taxi.py TRIPS.csv: convert taxi trips to Parquet, and summarise them with DataFrames and with SQL."""

import sys
import tempfile

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

spark = SparkSession.builder.appName("taxi").getOrCreate()
with tempfile.TemporaryDirectory() as folder:
    spark.read.csv(sys.argv[1], header=True, inferSchema=True).write.parquet(f"{folder}/trips")
    trips = spark.read.parquet(f"{folder}/trips")

    print("Trips by number of passengers")
    trips.groupBy("passenger_count").count().orderBy("passenger_count").show()

    print("The busiest routes of over a mile")
    routes = trips.where(F.col("trip_distance") > 1).groupBy("pickup_zone", "dropoff_zone")
    summary = routes.agg(F.count("*").alias("trips"), F.round(F.avg("fare"), 2).alias("fare"))
    summary.orderBy(F.desc("trips"), "pickup_zone", "dropoff_zone").show(5)

    print("The hours that earn most")
    trips.createOrReplaceTempView("trips")
    spark.sql(
        "SELECT hour(pickup_time) AS hour, bround(sum(fare)) AS fares FROM trips GROUP BY 1 ORDER BY 2 DESC"
    ).show(3)
spark.stop()
