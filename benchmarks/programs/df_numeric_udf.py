"""A Python function of numbers, as a UDF."""

import json
import math
import sys

from pyspark.sql import SparkSession
from pyspark.sql import functions as F
from pyspark.sql.types import DoubleType


def tax(income, children):
    allowance = 9000 + 1500 * children
    if income <= allowance:
        return 0.0
    return math.floor(min(income - allowance, 40000) * 0.2 + max(income - allowance - 40000, 0) * 0.45) / 1.0


with open(sys.argv[1] + "/params.json") as file:
    people = 5 * json.load(file)["numbers"]
spark = SparkSession.builder.getOrCreate()
incomes = spark.range(people).select((F.col("id") * 7919 % 120000).alias("income"), (F.col("id") % 4).alias("children"))
taxed = incomes.withColumn("tax", F.udf(tax, DoubleType())("income", "children"))
taxed.groupBy("children").agg(F.sum("tax")).orderBy("children").show()
spark.stop()
