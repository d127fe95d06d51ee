"""Contexts, sessions, settings and what the driver shares with tasks."""

import gc
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

import firesteel
from firesteel import AccumulatorParam, InheritableThread, Row, SparkConf, SparkContext, SparkFiles, TaskContext
from firesteel.errors import FiresteelError, JobCancelled, NeedsJvm, NotSupportedYet
from firesteel.shared import broadcast
from firesteel.sql import SparkSession


def test_conf():
    conf = SparkConf(False).setAppName("a").setIfMissing("spark.app.name", "b").setExecutorEnv("X", 1).set("n", 2)
    assert conf.toDebugString() == "n=2\nspark.app.name=a\nspark.executorEnv.X=1"
    assert conf.contains("n") and conf.get("absent", "default") == "default"


@pytest.mark.parametrize("key", ["spark_default_parallelism", "spark_task_maxFailures", "spark_driver_maxResultSize"])
def test_a_bad_setting_is_named(make_context, key):
    with pytest.raises(ValueError, match=key.replace("_", ".")):
        make_context(2, **{key: "many"})


def test_one_context_at_a_time(sc2):
    assert SparkContext.getOrCreate() is sc2
    with pytest.raises(ValueError, match="multiple SparkContexts"):
        SparkContext()
    rdd = sc2.range(3)
    assert rdd.count() == 3
    sc2.stop()
    with pytest.raises(FiresteelError, match="stopped"):
        rdd.count()


def test_a_context_that_fails_to_start_leaves_room_for_the_next(make_context):
    with pytest.raises(FileNotFoundError, match="absent"):
        make_context(2, spark_files="absent.txt")
    sc = make_context(2, spark_executorEnv_GREETING="hello")
    assert sc.range(1).map(lambda _: os.environ["GREETING"]).collect() == ["hello"]
    sc.stop()
    assert "GREETING" not in os.environ


def test_broadcast(sc):
    value = {"array": np.arange(300_000), "list": [1]}
    shared = sc.broadcast(value)
    value["list"].append(2)
    rdd = sc.range(7, numSlices=7).map(lambda i: shared.value["array"][-1] + len(shared.value["list"]))
    assert rdd.collect() == [300_000] * 7
    shared.unpersist()
    assert rdd.collect() == [300_000] * 7
    shared.destroy()
    with pytest.raises(Exception, match="destroyed"):
        rdd.collect()


def test_a_forgotten_broadcast_leaves_the_ranks(sc2):
    def use(shared):
        assert sc2.range(2).map(lambda _: (shared.value, len(broadcast.loaders))).collect() == [(1, 1)] * 2

    use(sc2.broadcast(1))
    gc.collect()
    assert sc2.range(2).map(lambda _: len(broadcast.loaders)).collect() == [0, 0]


def test_accumulators_merge_in_partition_order(sc):
    class Concatenation(AccumulatorParam):
        def zero(self, value):
            return []

        def addInPlace(self, first, second):
            first += second
            return first

    seen = sc.accumulator([-1], Concatenation())
    sc.range(20, numSlices=9).foreach(lambda x: seen.add([x]))
    assert seen.value == list(range(-1, 20))
    with pytest.raises(TypeError, match="AccumulatorParam"):
        sc.accumulator([])


@pytest.mark.parametrize("ranks", [0, 2])
def test_files_and_archives(make_context, ranks, tmp_path):
    (tmp_path / "tree/inner").mkdir(parents=True)
    (tmp_path / "tree/inner/leaf").write_text("text")
    sc = make_context(ranks, spark_files=tmp_path / "tree/inner/leaf")
    sc.addFile(str(tmp_path / "tree"), recursive=True)
    sc.addArchive(shutil.make_archive(tmp_path / "a", "zip", tmp_path / "tree"))
    sc.addArchive(shutil.make_archive(tmp_path / "a", "gztar", tmp_path / "tree") + "#alias")
    (tmp_path / "tree/inner/leaf").write_text("changed")
    with pytest.raises(FiresteelError, match="another file named leaf"):
        sc.addFile(str(tmp_path / "tree/inner/leaf"))
    with pytest.raises(IsADirectoryError, match="recursive"):
        sc.addFile(str(tmp_path))

    def read(name):
        return Path(SparkFiles.get(name)).read_text()

    names = ["leaf", "tree/inner/leaf", "a.zip/inner/leaf", "alias/inner/leaf"]
    assert sc.parallelize(names).map(read).collect() == list(map(read, names)) == ["text"] * 4
    root = SparkFiles.getRootDirectory()
    sc.stop()
    assert not os.path.exists(root)


def test_modules(sc2, tmp_path):
    (tmp_path / "zipped").mkdir()
    (tmp_path / "zipped/added_in_zip.py").write_text("def triple(x): return 3 * x")
    (tmp_path / "added_alone.py").write_text("def double(x): return 2 * x")
    sc2.addPyFile(shutil.make_archive(tmp_path / "library", "zip", tmp_path / "zipped"))
    sc2.addPyFile(str(tmp_path / "added_alone.py"))
    shutil.rmtree(tmp_path)
    assert sc2.range(4).map(__import__("added_alone").double).map(__import__("added_in_zip").triple).sum() == 36


def test_run_job(sc2):
    assert sc2.runJob(sc2.range(6, numSlices=3), list, [2, 0]) == [4, 5, 0, 1]
    with pytest.raises(ValueError, match="no partition 3"):
        sc2.runJob(sc2.range(6, numSlices=3), list, [3])


def test_a_job_is_watched_and_cancelled_from_another_thread(sc2, tmp_path):
    def hang(_):
        (tmp_path / TaskContext.get().getLocalProperty("spark.jobGroup.id")).touch()
        time.sleep(1000)

    def run():
        with pytest.raises(JobCancelled, match="doomed") as caught:
            cached.foreach(hang)
        outcomes.append(caught)

    cached, outcomes, tracker = sc2.range(4).repartition(2).cache(), [], sc2.statusTracker()
    sc2.setJobGroup("doomed", "never ends")
    (thread := InheritableThread(run)).start()
    sc2.setJobGroup("other", "")
    while not (tmp_path / "doomed").exists():
        time.sleep(0.01)
    (job,) = tracker.getJobIdsForGroup("doomed")
    assert tracker.getActiveJobsIds() == [job]
    assert tracker.getStageInfo(*tracker.getActiveStageIds()).numActiveTasks == 2
    sc2.cancelJobGroup("doomed")
    thread.join()
    assert outcomes and tracker.getJobInfo(job).status == "FAILED"
    assert cached.sum() == 6


def test_the_report(make_context, tmp_path):
    sc = make_context(2, firesteel_report=tmp_path / "report.json")
    sc.range(100).repartition(3).count()
    sc.stop()
    report = json.loads((tmp_path / "report.json").read_text())
    assert [(stage["tasks"], stage["shuffled_rows"]) for stage in report["stages"]] == [(2, 100), (3, 0)]


def test_what_needs_a_jvm_says_so(sc2):
    with pytest.raises(NeedsJvm, match="logging"):
        _ = sc2._jvm.org
    sc2._jsc.hadoopConfiguration().set("fs.s3a.endpoint", "there")
    assert sc2.getConf().get("spark.hadoop.fs.s3a.endpoint") == "there"


def test_session(sc2, tmp_path):
    (tmp_path / "lines").write_text("a\nb\n")
    with SparkSession.builder.config("flag", True).getOrCreate() as spark:
        assert spark is SparkSession.builder.getOrCreate() and spark.sparkContext is sc2
        assert spark.conf.get("flag") == "true"
        frame = spark.read.text(str(tmp_path / "lines"))
        assert repr(frame.rdd.collect()) == repr([Row(value="a"), Row(value="b")])
        assert frame.rdd.map(lambda row: row[0] + row.value).collect() == ["aa", "bb"]
        with pytest.raises(NotSupportedYet):
            spark.addArtifact("library.jar")
    assert SparkSession.getActiveSession() is None


def test_a_small_job_by_pysparks_names_keeps_numpy_off_the_driver(tmp_path):
    (tmp_path / "job.py").write_text("""if True:
        import importlib, sys, pyspark
        from firesteel.aliases import MOVED
        for name in [name for name in MOVED if not name.startswith("firesteel.sql")]:
            importlib.import_module(name.replace("firesteel", "pyspark"))
        from pyspark import *
        from pyspark.core.rdd import RDD
        from pyspark.resultiterable import ResultIterable
        from pyspark.sql import SparkSession
        assert pyspark.context.SparkContext is SparkContext

        rdd = SparkSession.builder.getOrCreate().sparkContext.range(9).sample(False, 1.0)
        pairs = rdd.zipWithIndex().groupByKey()
        assert isinstance(pairs, RDD) and isinstance(pairs.lookup(1)[0], ResultIterable)
        rdd.stdev(), rdd.histogram(2), rdd.countByValue(), rdd.takeSample(True, 2), rdd.countApproxDistinct()
        print("numpy" in sys.modules)
    """)
    command = [sys.executable, "-m", "firesteel", "submit", "-n", "1", tmp_path / "job.py"]
    variables = os.environ | {"PYTHONPATH": str(Path(firesteel.__file__).parents[1])}
    assert subprocess.check_output(command, env=variables, text=True, timeout=60) == "False\n"
