"""The least that a job can do."""

from pyspark import SparkContext

with SparkContext() as sc:
    print(sc.parallelize(range(10)).sum())
