"""taxi_pagerank.py TRIPS.csv: rank zones by where a taxi that goes from fare to fare would spend its time."""

import sys

from graphframes import GraphFrame
from pyspark.sql import SparkSession
from pyspark.sql import functions as F

spark = SparkSession.builder.appName("taxi_pagerank").getOrCreate()
trips = spark.read.csv(sys.argv[1], header=True, inferSchema=True)

# Each trip is an edge, so a busy route counts for more.
edges = trips.select(F.col("pickup_zone").alias("src"), F.col("dropoff_zone").alias("dst"))
zones = edges.select(F.col("src").alias("id")).union(edges.select("dst")).distinct()
graph = GraphFrame(zones, edges).cache()

ranks = graph.pageRank(resetProbability=0.15, tol=1e-6).vertices.join(graph.inDegrees, "id")
best = ranks.orderBy(F.desc("pagerank"), "id")
best.select(F.col("id").alias("zone"), F.round("pagerank", 3).alias("rank"), F.col("inDegree").alias("arrivals")).show(
    5
)
spark.stop()
