"""`spark.readStream` and `df.writeStream`."""

from __future__ import annotations

import os
import uuid
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NoReturn, Self
from urllib.parse import quote

from firesteel.errors import (
    AnalysisException,
    IllegalArgumentException,
    NeedsJvm,
    NotSupportedYet,
    PySparkTypeError,
    PySparkValueError,
)
from firesteel.io.listing import Location
from firesteel.sql.formats.options import Options
from firesteel.sql.readwriter import DataFrameReader, Option, _Configurable, _names
from firesteel.sql.runtime.durations import span_of
from firesteel.sql.settings import setting
from firesteel.sql.streaming import sinks
from firesteel.sql.streaming.batches import Batches
from firesteel.sql.streaming.query import StreamingQuery, Trigger
from firesteel.sql.streaming.sources import stream_of
from firesteel.sql.types import StructType

if TYPE_CHECKING:
    from firesteel.sql.dataframe import DataFrame

_MODES = ("append", "update", "complete")
_OF_THE_QUERY = ("checkpointlocation", "queryname")


class DataStreamReader(DataFrameReader):
    """The sources and their options are in docs/streams.md."""

    def _load(self, path: Any, format: str, schema: StructType | str | None, options: dict[str, Any]) -> DataFrame:
        self.format(format)._given(**options)
        if schema is not None:
            self.schema(schema)
        named, others = self._path_and_options()
        path = named if path is None else path[0] if isinstance(path, tuple) and len(path) == 1 else path
        if not isinstance(path, str | os.PathLike | None):
            raise PySparkTypeError(f"A stream has one path, which may be a glob, not {path!r}")
        path = None if path is None else os.fspath(path)
        return self._session._frame(stream_of(self._session.sparkContext, format, path, self._schema, others).scan())

    def table(self, tableName: str) -> DataFrame:
        """A view of a stream, or the files that a table has and will have."""
        if (frame := self._session.table(tableName)).isStreaming:
            return super().table(tableName)
        table = self._session.catalog._names.table(tableName)
        options = dict(table.entry.options) | self._options
        return self._load(table.directory, table.entry.format, frame.schema, options)


class DataStreamWriter(_Configurable):
    def __init__(self, df: DataFrame) -> None:
        super().__init__()
        self._frame, self._mode, self._trigger = df, "append", Trigger()
        self._partition_by: list[str] = []
        self._name: str | None = None
        self._function: Any = None

    def outputMode(self, outputMode: str) -> Self:
        if not isinstance(outputMode, str) or outputMode.lower() not in _MODES:
            raise IllegalArgumentException(f"Unknown output mode {outputMode!r}; there are {', '.join(_MODES)}")
        self._mode = outputMode.lower()
        return self

    def partitionBy(self, *cols: str | Sequence[str]) -> Self:
        self._partition_by = _names(cols)
        return self

    def queryName(self, queryName: str) -> Self:
        if not isinstance(queryName, str) or not queryName.strip():
            raise PySparkValueError(f"[VALUE_NOT_NON_EMPTY_STR] A query's name is some text, not {queryName!r}")
        self._name = queryName
        return self

    def trigger(
        self,
        *,
        processingTime: str | None = None,
        once: bool | None = None,
        continuous: str | None = None,
        availableNow: bool | None = None,
        realTime: str | None = None,
    ) -> Self:
        if continuous is not None or realTime is not None:
            raise NotSupportedYet("The continuous and realTime triggers are not supported; leave the trigger out")
        if [processingTime, once, availableNow].count(None) != 2 or False in (once, availableNow):
            raise PySparkValueError(
                "[ONLY_ALLOW_SINGLE_TRIGGER] Give one of processingTime, once=True and availableNow=True"
            )
        if processingTime is None:
            self._trigger = Trigger(is_bounded=True, once=bool(once))
        else:
            self._trigger = Trigger(span_of(processingTime, "the interval of a trigger") / 1e6)
        return self

    def foreach(self, f: Any) -> Self:
        """A function of a row, or an object with `process(row)`, and perhaps `open(partition, batch)` and `close`."""
        sinks.check_writer(f)
        self._function = f
        return self.format("foreach")

    def foreachBatch(self, func: Callable[[DataFrame, int], object]) -> Self:
        if not callable(func):
            raise PySparkTypeError(f"foreachBatch takes a function of a DataFrame and a batch's id, not {func!r}")
        self._function = func
        return self.format("foreachBatch")

    def toTable(
        self,
        tableName: str,
        format: str | None = None,
        outputMode: str | None = None,
        partitionBy: str | Sequence[str] | None = None,
        queryName: str | None = None,
        **options: Option,
    ) -> StreamingQuery:
        """Appends by the columns' names. A table that exists keeps its own format and partitions."""
        self._configure(format, outputMode, partitionBy, queryName, options)
        session, checkpoint = self._frame.sparkSession, self._checkpoint(is_needed=True)
        own = {key: value for key, value in self._options.items() if key.lower() not in _OF_THE_QUERY}
        empty = session.emptyDataFrame(self._frame.schema)
        session.catalog.save_table(empty, tableName, self._format, "append", self._partition_by, own)
        table = session.catalog._names.table(tableName)
        own = {key: value for key, value in own.items() if key.lower() != "path"}
        given = Options(table.entry.writing_options | own, f"the table {tableName}")
        return self._started(sinks.TableFiles(self._frame, table, given, self._mode), given, checkpoint)

    def clusterBy(self, *cols: str | Sequence[str]) -> NoReturn:
        raise NotSupportedYet("DataStreamWriter.clusterBy is not supported; use partitionBy")

    def start(
        self,
        path: Location | None = None,
        format: str | None = None,
        outputMode: str | None = None,
        partitionBy: str | Sequence[str] | None = None,
        queryName: str | None = None,
        **options: Option,
    ) -> StreamingQuery:
        self._configure(format, outputMode, partitionBy, queryName, {"path": path and os.fspath(path), **options})
        given = Options(self._options, f"the {self._format} sink")
        is_files = isinstance(sink := self._sink(given, self._name), sinks.Files)
        if self._partition_by and not is_files:
            raise AnalysisException(f"partitionBy is for files, and not for the {self._format} sink")
        return self._started(sink, given, self._checkpoint(is_needed=is_files))

    def _configure(
        self, format: str | None, mode: str | None, partition_by: Any, name: str | None, options: dict[str, Any]
    ) -> None:
        self.format(format or self._format).outputMode(mode or self._mode)._given(**options)
        if partition_by is not None:
            self.partitionBy(partition_by)
        self._name = name or self._name or Options(self._options, "a query").text("queryName")

    def _checkpoint(self, is_needed: bool) -> str | None:
        checkpoint = Options(self._options, "a query").text("checkpointLocation")
        if checkpoint is None and (root := setting("spark.sql.streaming.checkpointLocation")):
            # With its dots escaped, no name leads out of the directory.
            return f"{root}/{quote(self._name, '').replace('.', '%2E') if self._name else uuid.uuid4()}"
        if checkpoint is None and is_needed:
            raise AnalysisException("A query that writes files needs the option checkpointLocation")
        return checkpoint

    def _started(self, sink: sinks.Sink, given: Options, checkpoint: str | None) -> StreamingQuery:
        given.allow("checkpointLocation", "queryName")
        given.refuse_others()
        session = self._frame.sparkSession
        prepare = partial(Batches, session, sink, self._mode, self._name, checkpoint)
        return session.streams._start(self._name, prepare, self._trigger)

    def _sink(self, options: Options, name: str | None) -> sinks.Sink:
        frame = self._frame
        match self._format.lower():
            case "console":
                return sinks.Console(frame, options)
            case "memory":
                return sinks.Memory(frame, name, self._mode)
            case "noop":
                return sinks.Noop(frame)
            case "foreach" if self._function is not None:
                return sinks.Foreach(frame, self._function)
            case "foreachbatch" if self._function is not None:
                return sinks.ForeachBatch(frame, self._function)
            case "kafka":
                raise NeedsJvm("Kafka's connector needs a JVM; use a Python producer in foreach or foreachBatch")
        if (path := options.text("path")) is None:
            raise IllegalArgumentException(f"The {self._format} sink needs a path")
        return sinks.Files(frame, self._format, path, self._partition_by, options, self._mode)
