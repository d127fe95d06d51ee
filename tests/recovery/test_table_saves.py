"""A DataFrame's saves, when a rank or the driver is killed."""

import pytest
from launching import FIRESTEEL, Sandbox

JOB = """
    import os, sys
    from pyspark.sql import SparkSession, functions as F

    def die_once(name):
        if os.path.exists(name):
            os.remove(name)
            os.kill(os.getpid(), 9)

    def passing(index, rows):
        with open("tasks", "a") as log:
            print(index, file=log)
        for number, row in enumerate(rows):
            if (index, number) == (3, 9):
                die_once("kill-rank")
            yield row

    spark = SparkSession.builder.getOrCreate()
    rows = spark.sparkContext.parallelize([(n, n % 3) for n in range(100)], 4).mapPartitionsWithIndex(passing)
    for mode in ("append", "append"):
        spark.createDataFrame(rows, "n int, k int").write.csv("out", mode, partitionBy="k", maxRecordsPerFile=5)
        die_once("kill-driver")
    print(*spark.read.csv("out", "n int").agg(F.count("n"), F.sum("n"), F.sum("k")).first())
"""
SUBMIT = (*FIRESTEEL, "submit", "-n", "2", "--checkpoint-dir", "seals")


@pytest.mark.parametrize("victim", ["rank", "driver"])
def test_each_row_is_appended_once(tmp_path, victim):
    box = Sandbox(tmp_path)
    box.write(JOB)
    box.write("", f"kill-{victim}")
    result = box.finish(box.start(*SUBMIT, "job.py"))
    if victim == "driver":
        assert result.returncode
        result = box.finish(box.start(*SUBMIT, "--resume", "job.py"))
        assert len((box.directory / "tasks").read_text().split()) == 8
    assert result.stdout == "200 9900 198\n" and not (box.directory / f"kill-{victim}").exists()
    assert not list(box.directory.glob(".out*"))
    box.check_nothing_is_left()
