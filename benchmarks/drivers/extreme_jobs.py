"""extreme_jobs.py CORES SCALE [CASE ...]: the seconds and the answer of each job of an awkward shape."""

import json
import sys
import tempfile
import time
from operator import add
from pathlib import Path

from pyspark.sql import SparkSession, Window
from pyspark.sql import functions as F

cores, scale, *chosen = sys.argv[1:]
spark = SparkSession.builder.config("spark.sql.shuffle.partitions", cores).getOrCreate()
sc = spark.sparkContext
scratch = tempfile.TemporaryDirectory()


def scaled(count):
    return max(4, round(count * float(scale)))


numbers = sc.parallelize(range(100))
table = spark.createDataFrame([(number, str(number % 5)) for number in range(100)], "a int, b string")
table.createOrReplaceTempView("small")
files = Path(scratch.name, "files")
files.mkdir()
for number in range(scaled(10_000)):
    (files / f"{number}.csv").write_text("".join(f"{number},{row},w{row % 7}\n" for row in range(20)))
wide = spark.range(scaled(100_000)).select([(F.col("id") * n).alias(f"c{n}") for n in range(scaled(1000))])
skewed = spark.range(scaled(10**7)).select(F.when(F.col("id") % 10 < 9, 0).otherwise(F.col("id")).alias("key"), "id")


def wide_sort():
    wide.orderBy(F.desc("c3")).write.parquet(path := f"{scratch.name}/wide")
    return spark.read.parquet(path).agg(F.sum("c2")).collect()


def long_strings():
    texts = spark.range(scaled(2000)).select(F.concat(F.repeat(F.lit("ab "), 100_000), "id").alias("text"))
    return texts.select(F.upper("text").alias("text")).distinct().agg(F.sum(F.length("text"))).collect()


def hot_key_window():
    place = F.row_number().over(Window.partitionBy("key").orderBy(F.desc("id")))
    return skewed.select(place.alias("place")).agg(F.sum("place")).collect()


TINY = {
    "tiny_sum": lambda: numbers.map(lambda x: x + 1).sum(),
    "tiny_shuffle": lambda: sorted(numbers.map(lambda x: (x % 3, 1)).reduceByKey(add).collect()),
    "tiny_filter": lambda: table.filter(table.a > 3).count(),
    "tiny_join": lambda: table.join(table, "a").count(),
    "tiny_sql": lambda: sorted(spark.sql("select b, sum(a) from small where a > 3 group by b").collect()),
}
LARGE = {
    "many_partitions": lambda: spark.range(0, 10**6, 1, scaled(10_000)).groupBy(F.col("id") % 1000).count().count(),
    "many_files": lambda: spark.read.csv(str(files), "a int, b int, c string").groupBy("c").count().count(),
    "wide_aggregate": lambda: sum(map(sum, wide.groupBy(F.col("c1") % 10).sum().collect())),
    "wide_sort": wide_sort,
    "long_strings": long_strings,
    "hot_key_join": lambda: skewed.join(skewed.select(F.col("id").alias("key")), "key").agg(F.sum("id")).collect(),
    "hot_key_window": hot_key_window,
}

report = {}
for name in chosen or [*TINY, *LARGE]:
    job, repeats = (TINY[name], scaled(20)) if name in TINY else (LARGE[name], 1)
    if name in TINY:
        job()
    start = time.perf_counter()
    answers = {repr(job()) for _ in range(repeats)}
    report[name] = {"seconds": (time.perf_counter() - start) / repeats, "answers": sorted(answers)}
scratch.cleanup()
print(json.dumps(report))
