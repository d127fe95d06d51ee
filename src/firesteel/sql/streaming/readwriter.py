"""`spark.readStream` and `df.writeStream`."""

from __future__ import annotations

import os
import uuid
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NoReturn, Self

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
        if not (frame := super().table(tableName)).isStreaming:
            raise NotSupportedYet(f"readStream.table reads only views of streams; load the directory of {tableName}")
        return frame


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

    def toTable(self, tableName: str, *args: Any, **options: Any) -> NoReturn:
        raise NotSupportedYet("toTable is not supported; give start a path, or use saveAsTable in foreachBatch")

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
        self.format(format or self._format).outputMode(outputMode or self._mode)
        self._given(path=path and os.fspath(path), **options)
        if partitionBy is not None:
            self.partitionBy(partitionBy)
        given = Options(self._options, f"the {self._format} sink")
        name = queryName or self._name or given.text("queryName")
        checkpoint, root = given.text("checkpointLocation"), setting("spark.sql.streaming.checkpointLocation")
        if checkpoint is None and root:
            checkpoint = f"{root}/{name.replace('%', '%25').replace('/', '%2F') if name else uuid.uuid4()}"
        sink, session = self._sink(given, name), self._frame.sparkSession
        given.refuse_others()
        if isinstance(sink, sinks.Files) and checkpoint is None:
            raise AnalysisException("A query that writes files needs the option checkpointLocation")
        if self._partition_by and not isinstance(sink, sinks.Files):
            raise AnalysisException(f"partitionBy is for files, and not for the {self._format} sink")
        prepare = partial(Batches, session, sink, self._mode, name, checkpoint)
        return session.streams._start(name, prepare, self._trigger)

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
