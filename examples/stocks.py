"""stocks.py PRICES.csv: the top five stocks by average volume, by highest close, and by largest change in a day."""

import sys

from pyspark.sql import SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import DateType, DoubleType, LongType, StringType, StructField, StructType

SCHEMA = StructType(
    [
        StructField("exchange", StringType()),
        StructField("symbol", StringType()),
        StructField("date", DateType()),
        *[StructField(price, DoubleType()) for price in ("open", "high", "low", "close")],
        StructField("volume", LongType()),
        StructField("adjusted_close", DoubleType()),
    ]
)
MEASURES = {
    "average_volume": F.avg("volume"),
    "highest_close": F.max("close"),
    "largest_change": F.max(F.abs(F.col("close") - F.col("open"))),
}

spark = SparkSession.builder.appName("stocks").getOrCreate()
prices = spark.read.csv(sys.argv[1], schema=SCHEMA)
stocks = prices.groupBy("symbol").agg(*[F.round(value, 2).alias(name) for name, value in MEASURES.items()]).cache()
for name in MEASURES:
    stocks.select("symbol", name).orderBy(F.desc(name), "symbol").show(5)
spark.stop()
