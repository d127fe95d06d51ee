import json
import os
import threading

import pandas as pd
import pytest

from firesteel.errors import AnalysisException, IllegalArgumentException, InputError, StreamingQueryException
from firesteel.io.receiver import LineReceiver
from firesteel.ml import Pipeline
from firesteel.ml.classification import LogisticRegression
from firesteel.ml.feature import StringIndexer, VectorAssembler
from firesteel.sql import functions as F
from firesteel.sql.streaming import StreamingQueryListener


def to_memory(frame, mode="append"):
    return frame.writeStream.start(format="memory", queryName="result", outputMode=mode)


@pytest.mark.parametrize("format", ["text", "csv", "json", "parquet", "orc"])
def test_files_to_files(spark, tmp_path, format):
    source, target = str(tmp_path / "in"), str(tmp_path / "out")
    os.mkdir(source)
    rows = spark.readStream.schema("day int, value string").load(source, format) if format != "text" else None
    rows = rows or spark.readStream.text(source).withColumn("day", F.col("value").cast("int") % 2)
    query = rows.writeStream.partitionBy("day").start(target, format, checkpointLocation=str(tmp_path / "checkpoint"))
    for first in (0, 4):
        new = spark.range(first, first + 4).select(
            (F.col("id") % 2).alias("day"), F.col("id").cast("string").alias("value")
        )
        new.write.save(source, format, "append", partitionBy="day")
        query.processAllAvailable()
    query.stop()
    found = spark.read.schema("value string, day int").load(target, format).collect()
    assert sorted(map(tuple, found)) == [(str(n), n % 2) for n in range(8)]
    assert sorted(os.listdir(target)) == ["day=0", "day=1"]
    if format == "parquet":
        assert len(pd.read_parquet(target)) == 8


@pytest.mark.parametrize(
    ("options", "trigger", "sizes"),
    [
        ({"maxFilesPerTrigger": 2}, "availableNow", [3, 3]),
        ({"maxFilesPerTrigger": 1, "latestFirst": True}, "availableNow", [3, 2, 1]),
        ({"maxBytesPerTrigger": 13}, "availableNow", [1, 2, 3]),
        ({"maxFilesPerTrigger": 1}, "once", [6]),
        ({"pathGlobFilter": "2.*"}, "once", [2]),
    ],
)
def test_how_files_are_batched(spark, inbox, options, trigger, sizes):
    rows = inbox.add([1], [1, 2], [1, 2, 3]).read(spark.readStream.options(**options))
    query = rows.writeStream.trigger(**{trigger: True}).start(format="noop")
    query.awaitTermination()
    assert [each.sink.numOutputRows for each in query.recentProgress] == sizes


@pytest.mark.parametrize("how", ["delete", "archive"])
def test_files_are_cleaned_away_once_committed(spark, inbox, drain, tmp_path, how):
    rows = inbox.add([1], [2]).stream(spark, cleanSource=how, sourceArchiveDir=str(tmp_path / "old"))
    names = drain(rows.select(F.input_file_name()))[0]
    assert [os.path.basename(name) for ((name,),) in names] == ["1.csv", "2.csv"]
    assert os.listdir(inbox.path) == []
    assert len(list(tmp_path.glob("old/**/*.csv"))) == 2 * (how == "archive")


def test_a_word_count_from_a_socket(any_spark, server):
    lines = any_spark.readStream.load(
        format="socket", host="127.0.0.1", port=server.getsockname()[1], includeTimestamp=True
    )
    query = to_memory(
        lines.select(F.explode(F.split("value", " ")).alias("word"), "timestamp").groupBy("word").count(), "complete"
    )
    result = any_spark.table("result")
    with server.accept()[0] as client:
        for piece in (b"a b\r\nb \xc3", b"\xa9\n", b"a"):
            client.sendall(piece)
    while sum(each.numInputRows for each in query.recentProgress) < 3:
        assert not query.awaitTermination(0.01)
    assert dict(result.collect()) == {"a": 2, "b": 2, "é": 1}


def test_a_fast_sender_is_held_back(server):
    receiver, sent = LineReceiver(*server.getsockname(), most_bytes=1000), 0
    with server.accept()[0] as client:
        client.settimeout(0.2)
        with pytest.raises(TimeoutError):
            while sent < 1 << 28:
                sent += client.send(b"\n" * 65536)
        while not (received := sum(len(text) for _, text in receiver.take())):
            pass
        assert received < 1 << 19
    while not receiver.has_ended:
        received += sum(len(text) for _, text in receiver.take())
    receiver.close()
    assert received == sent


@pytest.mark.parametrize(("text", "fault"), [(b"ok\n\xff\n", "not UTF-8"), (b"ok\n" + b"x" * 2000, "longer than")])
def test_a_bad_line_fails_after_those_before_it(server, text, fault):
    receiver, taken = LineReceiver(*server.getsockname(), most_bytes=1000), []
    with server.accept()[0] as client:
        client.sendall(text)
    with pytest.raises(InputError, match=fault):
        while not receiver.has_ended:
            taken += receiver.take()
    receiver.close()
    assert [text for _, text in taken] == [b"ok\n"]


def test_rates(spark):
    rows = spark.readStream.load(
        format="rate-micro-batch", rowsPerBatch=2, startTimestamp=5000, advanceMillisPerBatch=10
    )
    by_batch = to_memory(rows.select(F.unix_millis("timestamp"), "value").limit(4))
    by_second = spark.readStream.load(format="rate", rowsPerSecond=4).writeStream.start(
        format="memory", queryName="timed"
    )
    while len(by_batch.recentProgress) < 2:
        assert not by_batch.awaitTermination(0.01)
    by_batch.stop()
    while not by_second.lastProgress:
        assert not by_second.awaitTermination(0.05)
    assert spark.table("result").collect() == [(5000, 0), (5000, 1), (5010, 2), (5010, 3)]
    timed = spark.table("timed").select(F.unix_millis("timestamp"), "value").take(4)
    assert [(time - timed[0][0], value) for time, value in timed] == [(0, 0), (250, 1), (500, 2), (750, 3)]


def test_the_console(spark, inbox, capfd):
    inbox.add([1, 2]).stream(spark).select("v").writeStream.trigger(once=True).start(
        format="console", numRows=1
    ).awaitTermination()
    rule = "-" * 43
    assert (
        capfd.readouterr().out
        == f"{rule}\nBatch: 0\n{rule}\n+---+\n|  v|\n+---+\n|  1|\n+---+\nonly showing top 1 row\n"
    )


def test_foreach_opens_and_closes(any_spark, inbox, tmp_path):
    class Writer:
        def open(self, partition, batch):
            self.path, self.lines = tmp_path / f"batch-{batch}-{partition}", []
            return batch != 1

        def process(self, row):
            self.lines.append(row.k)

        def close(self, error):
            self.path.write_text(f"{self.lines} {error}")

    inbox.add([1, 2], [3]).stream(any_spark).writeStream.foreach(Writer()).trigger(
        availableNow=True
    ).start().awaitTermination()
    assert [path.read_text() for path in sorted(tmp_path.glob("batch-*"))] == ["['a', 'a'] None", "[] None"]


def test_a_failure_ends_the_query_and_is_raised_to_whoever_waits(spark, inbox):
    query = to_memory(inbox.add([1]).stream(spark).select(F.col("v") / 0))
    for wait in (query.processAllAvailable, query.awaitTermination, spark.streams.awaitAnyTermination):
        with pytest.raises(StreamingQueryException, match="DIVIDE_BY_ZERO"):
            wait()
    assert isinstance(query.exception().__cause__, ArithmeticError) and not query.isActive
    spark.streams.resetTerminated()
    assert spark.streams.awaitAnyTermination(0.01) is False


def test_the_life_of_a_query(spark, inbox):
    class Listener(StreamingQueryListener):
        def onQueryStarted(self, event):
            events.append(event.name)

        def onQueryProgress(self, event):
            events.append(json.loads(event.progress.json)["observedMetrics"])

        def onQueryTerminated(self, event):
            events.append(str(event.id))

    events, threads = [], threading.active_count()
    spark.streams.addListener(Listener())
    rows = inbox.add([1, 2]).stream(spark).observe("seen", F.sum("v").alias("total"))
    query = rows.writeStream.trigger(processingTime="1 hour").start(format="memory", queryName="result")
    query.processAllAvailable()
    assert spark.streams.active == [spark.streams.get(query.id)] == [query]
    with pytest.raises(IllegalArgumentException, match="already active"):
        to_memory(rows)
    spark.stop()
    assert query.awaitTermination(60) and query.status["message"] == "Stopped" and query.exception() is None
    assert events == ["result", {"seen": {"total": 2}}, query.id]
    assert threading.active_count() <= threads


@pytest.mark.parametrize(
    ("start", "fault"),
    [
        (lambda spark, path: spark.readStream.csv(path), "Schema must be specified"),
        (lambda spark, path: spark.readStream.text(path + "/nowhere"), "PATH_NOT_FOUND"),
        (lambda spark, path: spark.readStream.text(path, maxFilesPerTrigger=0), "above 0"),
        (lambda spark, path: spark.readStream.load(format="rate", rowsPerSecnd=1), "rowsPerSecond"),
        (lambda spark, path: spark.readStream.load(format="socket"), "host and port"),
        (lambda spark, path: spark.readStream.text(path).withWatermark("value", "1 second"), "timestamps"),
        (lambda spark, path: spark.readStream.text(path).writeStream.start(path + "/out"), "checkpointLocation"),
        (lambda spark, path: spark.readStream.text(path).writeStream.start(format="memory"), "queryName"),
        (lambda spark, path: spark.readStream.text(path).writeStream.trigger(processingTime="soon"), "10 seconds"),
        (lambda spark, path: spark.range(1).writeStream, "readStream"),
    ],
)
def test_mistakes_are_named(spark, tmp_path, start, fault):
    with pytest.raises((AnalysisException, IllegalArgumentException), match=fault):
        start(spark, str(tmp_path))


def test_from_table_to_table(spark, inbox, tmp_path):
    spark.conf.set("spark.sql.warehouse.dir", str(tmp_path / "warehouse"))
    spark.conf.set("spark.sql.streaming.checkpointLocation", str(tmp_path / "checkpoints"))
    first = inbox.stream(spark).select("k", "v").writeStream.toTable("copied", partitionBy="k", queryName="..")
    second = spark.readStream.table("copied").where("v > 1").writeStream.toTable("large", format="json")
    for value in (1, 2, 3):
        inbox.add([(0, "a", value)])
        first.processAllAvailable()
        second.processAllAvailable()
        assert spark.table("copied").count() == value
    assert sorted(spark.table("large").select("k", "v").collect()) == [("a", 2), ("a", 3)]
    assert len(os.listdir(tmp_path / "checkpoints")) == 2


def test_a_fitted_pipeline_scores_a_stream(any_spark, inbox, drain):
    inbox.add(*[[(0, key, value) for key in "ab" for value in range(first, 10, 2)] for first in (0, 1)])
    stages = [
        StringIndexer(inputCol="k", outputCol="index"),
        VectorAssembler(inputCols=["index", "v"], outputCol="features"),
        LogisticRegression(maxIter=10),
    ]
    examples = inbox.read(any_spark.read).withColumn("label", (F.col("v") > 4).cast("double"))
    model = Pipeline(stages=stages).fit(examples)
    batches, _ = drain(model.transform(inbox.stream(any_spark)).select("v", "prediction"))
    assert sorted(batches[0] + batches[1]) == sorted([(value, float(value > 4)) for value in range(10)] * 2)


def test_a_glob_may_match_later_and_have_partitions_below_it(spark, drain, tmp_path):
    rows = spark.readStream.schema("day int, id long").parquet(f"{tmp_path}/site-*")
    spark.range(2).withColumn("day", F.col("id") + 7).write.parquet(f"{tmp_path}/site-a", partitionBy="day")
    assert drain(rows)[0] == [[(7, 0), (8, 1)]]
