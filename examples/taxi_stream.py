"""taxi_stream.py DIRECTORY CHECKPOINT: keep totals of the taxi trips whose files arrive in a directory.

It reads the files that are there, and ends. The next run goes on with those that have come since.
"""

import sys

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

directory, checkpoint = sys.argv[1:]
spark = SparkSession.builder.appName("taxi stream").getOrCreate()
schema = (
    "pickup_time timestamp, passenger_count int, trip_distance double, pickup_zone int, dropoff_zone int, fare double"
)
trips = spark.readStream.csv(directory, schema, header=True, maxFilesPerTrigger=10)
totals = trips.groupBy("passenger_count").agg(F.count("*").alias("trips"), F.round(F.avg("fare"), 2).alias("fare"))
writer = totals.orderBy("passenger_count").writeStream.format("console").outputMode("complete")
writer.trigger(availableNow=True).start(checkpointLocation=checkpoint).awaitTermination()
