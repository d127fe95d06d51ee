"""sql_queries.py spark|duckdb CORES FOLDER QUERIES.json: each query's time and rows, over Parquet tables."""

import json
import sys
import time
from pathlib import Path

engine, cores, folder, queries = sys.argv[1:]
tables = {path.stem: str(path) for path in Path(folder).glob("*.parquet")}

if engine == "duckdb":
    import duckdb

    database = duckdb.connect(config={"threads": cores})
    for name, path in tables.items():
        database.read_parquet(path).create_view(name)

    def rows_of(query):
        return database.execute(query).fetchall()
else:
    from pyspark.sql import SparkSession

    spark = SparkSession.builder.getOrCreate()
    for name, path in tables.items():
        spark.read.parquet(path).createOrReplaceTempView(name)

    def rows_of(query):
        return spark.sql(query).collect()


results = {}
for name, query in json.loads(Path(queries).read_text()).items():
    start = time.perf_counter()
    rows = rows_of(query)
    results[name] = time.perf_counter() - start, list(map(list, rows))
print(json.dumps(results, default=str))
