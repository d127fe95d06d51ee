"""Where a stream's results go."""

from __future__ import annotations

import posixpath
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING, Any

from firesteel.columns import Column, Stream, concat
from firesteel.errors import AnalysisException, OutputError, PySparkAttributeError
from firesteel.plan.lineage import Lineage
from firesteel.plan.steps import Count, Write
from firesteel.rdd.rdd import RDD
from firesteel.records import Row
from firesteel.sql.dataframe.actions import batches_of
from firesteel.sql.formats.options import Options
from firesteel.sql.logical.plans import Scan
from firesteel.sql.lowering.flow import Flow
from firesteel.sql.lowering.planner import Planner
from firesteel.sql.runtime.values import of_values
from firesteel.sql.tables.local import of_column
from firesteel.sql.tables.output import TableOutput, Written
from firesteel.sql.tables.saving import prepared
from firesteel.sql.tables.table import Records, Table

if TYPE_CHECKING:
    from firesteel.sql.catalog.stored import StoredTable
    from firesteel.sql.dataframe import DataFrame


class Sink:
    """Takes the rows of `plan`, a batch at a time."""

    description: str

    def __init__(self, frame: DataFrame) -> None:
        self._session, self._context = frame.sparkSession, frame.sparkSession.sparkContext
        self._schema, self.plan = frame.schema, frame._plan

    def open(self, query_id: str) -> None:
        pass

    def add(self, batch: int, rows: Lineage) -> tuple[int, Any]:
        """The number of rows, or -1 if that isn't known, and a receipt to be committed with the batch."""
        raise NotImplementedError

    def publish(self, receipt: Any) -> None:
        """After the commit, and again after a restart."""

    def _frame_of(self, rows: Lineage, count: int | None = None) -> DataFrame:
        return self._session._frame(Records(self._schema, rows, "Batch", count).scan())


class Console(Sink):
    description = "ConsoleSink"

    def __init__(self, frame: DataFrame, options: Options) -> None:
        super().__init__(frame)
        self._rows, self._width = max(0, options.integer("numRows", 20)), 20 * options.flag("truncate", True)

    def add(self, batch: int, rows: Lineage) -> tuple[int, None]:
        rows, count, _ = Planner(self._context).stored(rows)
        table, rule = self._frame_of(rows, count)._shown(self._rows, self._width), "-" * 43
        # As in Spark, to the process's own output, whatever another thread has redirected meanwhile.
        print(f"{rule}\nBatch: {batch}\n{rule}\n{table}\n", end="", file=sys.__stdout__, flush=True)
        return count, None


class Noop(Sink):
    description = "NoopSink"

    def add(self, batch: int, rows: Lineage) -> tuple[int, None]:
        return sum(count for (count,) in self._context._scheduler.run(rows.then(Count()).close())), None


class Memory(Sink, Table):
    """A view, whose rows are on the driver."""

    description = "MemorySink"

    def __init__(self, frame: DataFrame, name: str | None, mode: str) -> None:
        super().__init__(frame)
        if not name:
            raise AnalysisException("The memory sink needs a queryName, which is what its table will be called")
        self.schema, self._name, self._replaces = frame.schema, name, mode == "complete"
        self._batches: list[Column] = [of_values([], self.schema)]

    def open(self, query_id: str) -> None:
        self._session._frame(self.scan()).createOrReplaceTempView(self._name)

    def add(self, batch: int, rows: Lineage) -> tuple[int, None]:
        batches = batches_of(RDD(self._context, rows), self.schema)
        if self._replaces:
            self._batches = batches
        else:
            self._batches += filter(None, batches)
        return sum(map(len, batches)), None

    def expected_rows(self) -> int:
        return sum(map(len, self._batches))

    def read(self, scan: Scan) -> Flow:
        return of_column(self._context, concat(self._batches[:]), self.schema).read(scan)

    def describe(self) -> str:
        return self.description


class ForeachBatch(Sink):
    description = "ForeachBatchSink"

    def __init__(self, frame: DataFrame, function: Callable[[DataFrame, int], object]) -> None:
        super().__init__(frame)
        self._function = function

    def add(self, batch: int, rows: Lineage) -> tuple[int, None]:
        self._function(self._frame_of(rows), batch)
        return -1, None


class Foreach(Sink):
    description = "ForeachWriterSink"

    def __init__(self, frame: DataFrame, writer: Any) -> None:
        super().__init__(frame)
        self._writer = writer

    def add(self, batch: int, rows: Lineage) -> tuple[int, None]:
        records = self._frame_of(rows).rdd
        return sum(records.mapPartitionsWithIndex(partial(_hand_over, self._writer, batch)).collect()), None


def check_writer(writer: Any) -> None:
    if not callable(writer) and not callable(getattr(writer, "process", None)):
        raise PySparkAttributeError("[ATTRIBUTE_NOT_CALLABLE] foreach takes a function, or an object with process(row)")


def _hand_over(writer: Any, batch: int, partition: int, rows: Iterable[Row]) -> list[int]:
    process, count, failure = writer if callable(writer) else writer.process, 0, None
    try:
        if callable(writer) or not hasattr(writer, "open") or writer.open(partition, batch):
            for row in rows:
                process(row)
                count += 1
    except Exception as error:
        failure = error
        raise
    finally:
        if not callable(writer) and hasattr(writer, "close"):
            writer.close(failure)
    return [count]


class Files(Sink):
    """A file comes into view only after its batch is committed, so any reader sees each row once, with no log."""

    def __init__(
        self, frame: DataFrame, format: str, path: str, partition_by: Sequence[str], options: Options, mode: str
    ) -> None:
        super().__init__(frame)
        if mode != "append":
            raise AnalysisException(f"Files can only be appended to, so their output mode can't be {mode}")
        self.plan, writer, layout = prepared(self.plan, format, partition_by, options)
        self._output = _Staged(path, self._context._hadoop_settings(), "append", writer, layout, False)
        self.description = f"FileSink[{self._output}]"

    def open(self, query_id: str) -> None:
        self._output.serve(query_id)

    def add(self, batch: int, rows: Lineage) -> tuple[int, dict[str, str]]:
        return -1, self._output.stage(
            batch, lambda: self._context._scheduler.run(rows.then(Write(self._output)).close())
        )

    def publish(self, receipt: dict[str, str] | None) -> None:
        self._output.publish(receipt or {})


class TableFiles(Files):
    """The files of a table in the catalog."""

    def __init__(self, frame: DataFrame, table: StoredTable, options: Options, mode: str) -> None:
        rows = frame._derive(table.conformed(frame._plan, table.schema.fields, frame.columns))
        super().__init__(rows, table.entry.format, table.directory, table.entry.partitions, options, mode)
        self._table = table

    def publish(self, receipt: dict[str, str] | None) -> None:
        super().publish(receipt)
        self._table.refresh()


class _Staged(TableOutput):
    """Each of a query's batches is written to the same hidden directory, within the table's."""

    def serve(self, query_id: str) -> None:
        self._query, self._batch = query_id.replace("-", "")[:12], 0
        # No host counts as the driver's, so that each file is on the disk before a commit refers to it.
        self.staging = f"{self._target}/.firesteel-stream-{self._query}", ""
        with self._reporting():
            self._refuse_existing()
            self._store.make_directories(self._target)

    @property
    def _token(self) -> str:
        return f"{self._query}-{self._batch:06}"

    def write(self, index: int, stream: Stream) -> Written:
        batches = stream.batches()
        if (first := next(batches, None)) is None:  # Only the first batch leaves an empty file, for its columns.
            return {} if self._batch else super().write(index, Stream.of_batches([]))
        return super().write(index, Stream.of_batches(chain([first], batches)))

    def stage(self, batch: int, write: Callable[[], list[list[Written]]]) -> dict[str, str]:
        """By where each file is, where it belongs."""
        self._batch = batch
        with self._reporting():
            self._store.make_directories(self._attempts)
        files = {name: receipt for (written,) in write() for name, receipt in written.items()}
        if lost := self._lost(list(files.values())):
            raise OutputError(f"Cannot save {self}: partition {lost[0]} was written, but is missing or cut short.")
        return {receipt.attempt: f"{self._target}/{name}" for name, receipt in files.items()}

    def publish(self, places: dict[str, str]) -> None:
        with self._reporting():
            staged = self._sizes(self._attempts)
            pending = {attempt: place for attempt, place in places.items() if attempt in staged}
            for directory in set(map(posixpath.dirname, pending.values())):
                self._store.make_directories(directory)
            self._store.move(pending)
        self.abort()
