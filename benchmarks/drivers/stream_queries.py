"""stream_queries.py CORES FOLDER: each streaming query's throughput, median batch latency and answer.

FOLDER has `words` and `events`, each with a directory of `large` files and one of `small`. A batch is one file. The
first quarter of the batches warm the engine up, and don't count.
"""

import json
import statistics
import sys
import tempfile
import time
from zlib import crc32

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

cores, folder = sys.argv[1:]
# Spark's default of 200 partitions would give it 200 state stores to commit in each batch.
spark = SparkSession.builder.config("spark.sql.shuffle.partitions", cores).getOrCreate()


def word_count(reader, size):
    lines = reader.text(f"{folder}/words/{size}")
    return lines.select(F.explode(F.split("value", " ")).alias("word")).groupBy("word").count()


def windowed_aggregate(reader, size):
    events = reader.schema("time timestamp, sensor int, reading long").csv(f"{folder}/events/{size}")
    groups = events.withWatermark("time", "1 minute").groupBy(F.window("time", "1 minute"), "sensor")
    totals = groups.agg(F.count("*").alias("rows"), F.sum("reading").alias("total"), F.max("reading").alias("most"))
    return totals.select(F.col("window.start").cast("long"), "sensor", "rows", "total", "most")


def run(query, size):
    """Each batch's rows and seconds, from the end of the one before, and a checksum of all the results."""
    ends, results = [time.perf_counter()], []

    def deliver(batch, _):
        results.append(batch.toArrow())
        ends.append(time.perf_counter())

    with tempfile.TemporaryDirectory() as checkpoint:
        writer = query(spark.readStream.option("maxFilesPerTrigger", 1), size).writeStream.foreachBatch(deliver)
        running = writer.trigger(availableNow=True).start(outputMode="update", checkpointLocation=checkpoint)
        running.awaitTermination()
    rows = [progress["numInputRows"] for progress in running.recentProgress]
    batches = [(count, end - start) for count, start, end in zip(rows, ends, ends[1:], strict=False) if count]
    checksum = sum(crc32(repr(list(row.values())).encode()) for table in results for row in table.to_pylist())
    return batches[max(1, len(batches) // 4) :], checksum


report = {}
for query in (word_count, windowed_aggregate):
    (large, first), (small, second) = run(query, "large"), run(query, "small")
    report[query.__name__] = {
        "throughput": sum(rows for rows, _ in large) / sum(seconds for _, seconds in large),
        "latency": statistics.median(seconds for _, seconds in small),
        "answer": [first, second],
    }
print(json.dumps(report))
