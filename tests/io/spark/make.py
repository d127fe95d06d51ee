"""Run with real PySpark, to write the files beside this one again."""

import shutil
import tempfile
from pathlib import Path

from pyspark import Row, SparkContext

PAIRS = [(1, "é"), (-2, ""), (3, "x" * 200)]
CODECS = "org.apache.hadoop.io.compress."
NEW_FORMAT = "org.apache.hadoop.mapreduce.lib.output.SequenceFileOutputFormat"


def keep(name, records, method, *arguments, **options):
    with tempfile.TemporaryDirectory() as scratch:
        getattr(sc.parallelize(records, 1), method)(f"{scratch}/out", *arguments, **options)
        shutil.copy(next(Path(scratch).glob("out/part-*")), Path(__file__).with_name(name))


with SparkContext("local[1]") as sc:
    keep("plain.seq", PAIRS, "saveAsSequenceFile")
    for codec in ("Default", "Snappy", "Lz4"):
        keep(f"{codec.lower()}-blocks.seq", PAIRS, "saveAsSequenceFile", f"{CODECS}{codec}Codec")
    compress = {"mapreduce.output.fileoutputformat.compress": "true"}
    keep("compressed-records.seq", PAIRS, "saveAsNewAPIHadoopFile", NEW_FORMAT, conf=compress)
    keep("map.seq", [(None, {"a": 1.5, 2: None, True: {2**40: b"y"}})], "saveAsSequenceFile")
    keep("objects.seq", [1, Row(a=1), (2, 3)], "saveAsPickleFile", 2)
