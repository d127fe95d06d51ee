import os
import socket

import pytest

from firesteel.sql import functions as F


class Inbox:
    """A directory to which files of (second, key, value) come, in order."""

    def __init__(self, path):
        self.path, self._count = path, 0
        path.mkdir()

    def add(self, *files):
        for rows in files:
            self._count += 1
            rows = [row if isinstance(row, tuple) else (row, "a", 1) for row in rows]
            hidden = self.path / ".coming"
            hidden.write_text("".join(",".join("" if v is None else str(v) for v in row) + "\n" for row in rows))
            os.utime(hidden, (self._count, self._count))
            hidden.rename(self.path / f"{self._count}.csv")
        return self

    def read(self, reader):
        rows = reader.schema("t long, k string, v long").csv(str(self.path))
        return rows.withColumn("t", F.timestamp_seconds("t"))

    def stream(self, spark, **options):
        return self.read(spark.readStream.options(maxFilesPerTrigger=1, **options))


@pytest.fixture
def inbox(tmp_path):
    return Inbox(tmp_path / "in")


@pytest.fixture
def drain():
    """Runs a query over what there is, and gives each batch's sorted rows, and the progress reports."""

    def run(frame, mode="append", **options):
        batches = []
        writer = frame.writeStream.foreachBatch(
            lambda rows, _: batches.append(sorted(map(tuple, rows.collect()), key=str))
        )
        query = writer.outputMode(mode).trigger(availableNow=True).start(**options)
        assert query.awaitTermination(60)
        return batches, query.recentProgress

    return run


@pytest.fixture
def server():
    with socket.create_server(("127.0.0.1", 0)) as listening:
        listening.settimeout(30)
        yield listening
