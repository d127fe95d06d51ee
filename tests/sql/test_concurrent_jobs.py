"""Several programs change one table at once. Each one that succeeds must have had its effect."""

import os
import subprocess
import sys

import pytest

JOBS = 2
PROGRAM = """
import sys
from firesteel.errors import AnalysisException
from firesteel.sql import SparkSession

spark, job = SparkSession.builder.getOrCreate(), int(sys.argv[1])
rows = spark.range(job, job + 1)
print(flush=True)
input()
try:
    {}
    print("done")
except AnalysisException as error:
    print(error.getCondition())
"""


@pytest.fixture
def race(spark, tmp_path):
    """Starts the jobs together, and gives their outcomes."""
    spark.conf.set("spark.sql.warehouse.dir", tmp_path / "spark-warehouse")

    def run(statement):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        command, environment = [sys.executable, "-c", PROGRAM.format(statement)], os.environ | {"FIRESTEEL_RANKS": "0"}
        jobs = [subprocess.Popen([*command, str(job)], cwd=tmp_path, env=environment, **pipes) for job in range(JOBS)]
        for job in jobs:
            job.stdout.readline()
        for job in jobs:
            print(file=job.stdin, flush=True)
        return [job.communicate(timeout=120)[0].strip() for job in jobs]

    return run


def ids(spark):
    return sorted(row.id for row in spark.table("t").collect())


def test_appends_to_a_new_table_all_count(spark, race):
    assert race("rows.write.saveAsTable('t', mode='append')") == ["done"] * JOBS
    assert ids(spark) == list(range(JOBS))


def test_only_one_job_creates_a_table(spark, race):
    outcomes = race("spark.sql(f'create table t as select {job} as id')")
    assert sorted(outcomes) == ["TABLE_OR_VIEW_ALREADY_EXISTS"] * (JOBS - 1) + ["done"]
    assert ids(spark) == [outcomes.index("done")]


def test_an_overwrite_reads_the_rows_that_it_replaces(spark, race):
    spark.range(1).write.saveAsTable("t")
    change = "t = spark.table('t'); t.inputFiles(); t.selectExpr('id + 1 as id').write.insertInto('t', True)"
    assert race(change) == ["done"] * JOBS
    assert ids(spark) == [JOBS]


def test_no_new_column_is_lost(spark, race):
    spark.range(1).write.saveAsTable("t")
    assert race("spark.sql(f'alter table t add column c{job} int')") == ["done"] * JOBS
    assert sorted(spark.table("t").columns) == [*[f"c{job}" for job in range(JOBS)], "id"]
