"""Machine learning over RDDs, with the API of `pyspark.mllib`: thin fronts over `firesteel.ml`."""
