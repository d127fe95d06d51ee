import gc
import os
import signal

import pytest

from benchmarks.recovery.stream_kills import kill_and_compare
from firesteel.errors import CheckpointDamaged, CheckpointRefused, StreamingQueryException
from firesteel.plan.nodes import Node
from firesteel.sql import SparkSession
from firesteel.sql import functions as F


def totals(spark, inbox):
    return inbox.stream(spark).groupBy("k").sum("v")


def test_a_restart_goes_on_with_other_ranks(make_context, inbox, drain, tmp_path):
    where, found = {"checkpointLocation": str(tmp_path / "checkpoint")}, []
    for ranks in (3, 0):
        spark = SparkSession(make_context(ranks))
        found.append(drain(totals(spark, inbox.add([1, (1, "b", 5)])), "update", **where))
    assert [batches for batches, _ in found] == [[[("a", 1), ("b", 5)]], [[("a", 2), ("b", 10)]]]
    (first,), (second,) = (progress for _, progress in found)
    assert first.id == second.id and first.runId != second.runId and second.batchId == 1


def test_a_failed_batch_is_repeated_with_the_same_rows(spark, inbox, drain, tmp_path):
    where = {"checkpointLocation": str(tmp_path / "checkpoint")}
    rows = inbox.add([1]).read(spark.readStream).groupBy().count()
    with pytest.raises(StreamingQueryException, match="ZeroDivisionError"):
        rows.writeStream.foreachBatch(lambda *_: 1 / 0).start(outputMode="complete", **where).awaitTermination()
    inbox.add([2, 3])
    assert drain(rows, "complete", **where)[0] == [[(1,)], [(3,)]]


def test_committed_files_are_published_after_a_restart(spark, inbox, tmp_path):
    out = tmp_path / "out"
    writer = inbox.add([1, 2]).stream(spark).writeStream.partitionBy("k").trigger(availableNow=True)
    writer.options(path=str(out), checkpointLocation=str(tmp_path / "checkpoint"))
    out.mkdir()
    (out / "k=a").write_text("in the way")
    with pytest.raises(StreamingQueryException, match="Cannot save"):
        writer.start().awaitTermination()
    (out / "k=a").unlink()
    (query := writer.start()).awaitTermination()
    assert query.recentProgress == [] and spark.read.parquet(str(out)).count() == 2


def test_a_location_serves_one_query(spark, inbox, drain, tmp_path):
    where = {"checkpointLocation": str(tmp_path / "checkpoint"), "outputMode": "update", "format": "noop"}
    query = totals(spark, inbox.add([1])).writeStream.start(**where)
    query.processAllAvailable()
    with pytest.raises(CheckpointRefused, match="Another query is running"):
        totals(spark, inbox).writeStream.start(**where)
    query.stop()
    for other in (inbox.stream(spark).groupBy("k").max("v"), inbox.stream(spark).where("v > 1").groupBy("k").sum("v")):
        with pytest.raises(CheckpointRefused, match="of another query"):
            other.writeStream.start(**where)
    totals(spark, inbox).writeStream.start(**where).stop()


@pytest.mark.parametrize("damaged", ["commit", "query", "state/*"])
def test_damage_is_reported(spark, inbox, drain, tmp_path, damaged):
    drain(totals(spark, inbox.add([1])), "update", checkpointLocation=str(tmp_path / "checkpoint"))
    (path,) = (tmp_path / "checkpoint").glob(damaged)
    path.write_bytes(path.read_bytes()[:-1] + b"?")
    with pytest.raises((CheckpointDamaged, StreamingQueryException), match="is corrupt"):
        drain(totals(spark, inbox.add([1])), "update", checkpointLocation=str(tmp_path / "checkpoint"))


def test_a_killed_rank_costs_no_state(make_context, inbox):
    spark, seen = SparkSession(make_context(2)), []

    def collect(rows, batch):
        if batch == 1:
            os.kill(spark.sparkContext.parallelize([0], 1).map(lambda _: os.getpid()).first(), signal.SIGKILL)
        seen.extend(rows.collect())

    writer = totals(spark, inbox.add([1], [2], [3])).writeStream.foreachBatch(collect).outputMode("update")
    writer.trigger(availableNow=True).start().awaitTermination()
    assert seen == [("a", 1), ("a", 2), ("a", 3)]


def test_nothing_grows_with_the_batches(spark, tmp_path):
    sizes = {}

    def measure(rows, batch):
        if batch in (50, 150):
            gc.collect()
            nodes = sum(issubclass(type(each), Node) for each in gc.get_objects())
            sizes[batch] = nodes, len(list(tmp_path.rglob("*"))), rows.count()
            assert len(spark.sparkContext._scheduler.inventory.cached) < 70
        if batch == 150:
            spark.streams.active[0].stop()

    events = spark.readStream.load(format="rate-micro-batch", rowsPerBatch=10).withWatermark("timestamp", "3 seconds")
    counts = events.groupBy(F.window("timestamp", "1 second")).count()
    counts.writeStream.foreachBatch(measure).start(checkpointLocation=str(tmp_path)).awaitTermination()
    assert sizes[150] <= sizes[50] and sizes[150][1:] == sizes[50][1:]


def test_files_are_written_exactly_once_across_kills(tmp_path):
    rows, _ = kill_and_compare(tmp_path, kills=3, seed=1)
    assert rows > 1000


def test_batches_stay_out_of_the_job_s_journal(make_context, inbox, drain, tmp_path):
    spark = SparkSession(make_context(0, firesteel_checkpoint_dir=str(tmp_path / "job")))
    (journal,) = tmp_path.glob("job/*/journal")
    size = journal.stat().st_size
    assert drain(totals(spark, inbox.add([1], [2])), "update")[0] == [[("a", 1)], [("a", 2)]]
    assert journal.stat().st_size == size
    assert spark.range(3).count() == 3 and journal.stat().st_size > size
