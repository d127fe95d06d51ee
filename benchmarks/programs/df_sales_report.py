"""Joins of CSV files, and a pivot."""

import sys

from pyspark.sql import SparkSession
from pyspark.sql import functions as F

spark = SparkSession.builder.getOrCreate()
sales = spark.read.option("header", True).option("inferSchema", True).csv(sys.argv[1] + "/sales.csv")
customers = spark.read.csv(sys.argv[1] + "/customers.csv", "customer_id int, name string, age int, segment string")
products = spark.read.csv(sys.argv[1] + "/products.csv", "product_id string, category string, cost decimal(8, 2)")
report = (
    sales.join(customers, "customer_id")
    .join(products, "product_id", "left")
    .filter(F.col("age").between(25, 65) & (F.month("date") <= 9))
    .withColumn("profit", F.col("quantity") * (F.col("unit_price").cast("decimal(8, 2)") - F.col("cost")))
)
report.groupBy("category").pivot("segment", ["consumer", "business"]).sum("profit").orderBy("category").show()
spark.stop()
