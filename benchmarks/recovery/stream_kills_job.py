"""stream_kills_job.py stream|batch: a windowed count of the files in ./in, to ./stream or ./batch."""

import sys

from pyspark.sql import SparkSession
from pyspark.sql import functions as F
from pyspark.sql.streaming import StreamingQueryListener


class Announcer(StreamingQueryListener):
    def onQueryProgress(self, event):
        print("ready", file=sys.stderr, flush=True)


def counts(reader):
    events = reader.schema("second long, key int").csv("in").withColumn("time", F.timestamp_seconds("second"))
    groups = events.withWatermark("time", "30 seconds").groupBy(F.window("time", "20 seconds", "10 seconds"), "key")
    return groups.count().select(F.col("window.start").cast("long"), "key", "count")


spark = SparkSession.builder.getOrCreate()
if sys.argv[1] == "batch":
    counts(spark.read).write.parquet("batch")
else:
    spark.streams.addListener(Announcer())
    writer = counts(spark.readStream.option("maxFilesPerTrigger", 1)).writeStream.trigger(availableNow=True)
    writer.start("stream", "parquet", checkpointLocation="checkpoint").awaitTermination()
