"""Where a stream's rows come from."""

from __future__ import annotations

import posixpath
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from math import inf
from typing import Any, ClassVar, NoReturn

import numpy as np

from firesteel.columns import Column, StructColumn
from firesteel.errors import AnalysisException, IllegalArgumentException, NeedsJvm, PathNotFound
from firesteel.io.line_reader import lines_in
from firesteel.io.receiver import Arrival, LineReceiver
from firesteel.io.stores import LOCAL, File, locate
from firesteel.io.watcher import NewFiles
from firesteel.plan.steps import MapBatches
from firesteel.rdd.context import SparkContext
from firesteel.sql.formats import format_named
from firesteel.sql.formats.options import Options
from firesteel.sql.logical.plans import Scan, not_streaming
from firesteel.sql.runtime.durations import span_of
from firesteel.sql.runtime.values import numbers, of_numbers
from firesteel.sql.settings import flag
from firesteel.sql.tables.directories import Directories
from firesteel.sql.tables.files import FileTable
from firesteel.sql.tables.local import of_column
from firesteel.sql.tables.table import Records, Table
from firesteel.sql.types import LONG, STRING, TIMESTAMP, StructField, StructType

_ROWS_A_PARTITION = 1 << 15
_GLOB_MARK = r"[*?\[{]"


class Source:
    """One query's place in a stream. A batch's *offer* names its rows, and can be saved, to read them again.

    `offset` counts up as the source's offers are accepted.
    """

    schema: StructType
    description: str
    # Whether only what has come by now is to be read.
    is_bounded = False
    offset = 0

    def open(self, saved: Any) -> None:
        """Goes on from a `position`, or begins if that is None."""
        self.offset = saved or 0

    def bound(self) -> None:
        self.is_bounded = True

    def offer(self, ignores_limits: bool) -> Any:
        """None if nothing is new."""
        raise NotImplementedError

    def accept(self, offer: Any) -> Table:
        """The rows of an offer, which an earlier run may have made."""
        raise NotImplementedError

    def position(self) -> Any:
        return self.offset

    def tidy(self) -> None:
        """All that has been accepted is committed."""

    def close(self) -> None:
        pass


class Unbounded(Table):
    """A stream in a plan. Each query that reads it begins a source of its own."""

    is_streaming = True

    def __init__(self, begin: Callable[[], Source]) -> None:
        self.begin, example = begin, begin()
        self.schema, self._description = example.schema, example.description
        self.names_files = isinstance(example, Files)

    def expected_rows(self) -> NoReturn:
        self.read(self.scan())

    def read(self, scan: Scan) -> NoReturn:
        not_streaming(scan)
        raise AssertionError

    def describe(self) -> str:
        return self._description


def stream_of(
    context: SparkContext, format: str, path: str | None, schema: StructType | None, options: Mapping[str, Any]
) -> Unbounded:
    if (name := format.lower()) == "kafka":
        raise NeedsJvm("Kafka's connector needs a JVM; have a consumer write files, and read those as a stream")
    if name in _GENERATED:
        if schema is not None or path is not None:
            raise AnalysisException(f"The {name} source takes neither a schema nor a path")
        return Unbounded(lambda: _GENERATED[name](context, Options(options, f"the {name} source")))
    name = format_named(format).name
    if path is None:
        raise IllegalArgumentException(f"A stream of {name} files needs a path")
    if schema is None and name != "text" and not flag("spark.sql.streaming.schemaInference", False):
        raise IllegalArgumentException(
            f"Schema must be specified for a stream of {name} files, as in .schema(spark.read.{name}(path).schema)"
        )
    store, inside = locate(path, context._hadoop_settings())
    path = store.absolute(inside) if store is LOCAL else path
    reading = {key: value for key, value in options.items() if key.lower() not in Files.OPTIONS}
    try:
        schema = FileTable(context, name, [path], schema, reading).schema
    except PathNotFound:
        if not re.search(_GLOB_MARK, path):
            raise
        schema = FileTable(context, name, [], schema, reading).schema
    return Unbounded(partial(Files, context, name, path, schema, options))


def _positive(options: Options, name: str, default: int | None) -> Any:
    if options.text(name) is None:
        return default
    if (value := options.integer(name, 0)) <= 0:
        raise options.invalid(name, "above 0")
    return value


class Files(Source):
    """An offer is the URLs of some files."""

    OPTIONS: ClassVar = {"maxfilespertrigger", "maxbytespertrigger", "latestfirst", "cleansource", "sourcearchivedir"}

    def __init__(
        self, context: SparkContext, format: str, path: str, schema: StructType, given: Mapping[str, Any]
    ) -> None:
        self._context, self._format, self._path, self.schema = context, format, path, schema
        self._settings, options = context._hadoop_settings(), Options(given, "a stream of files")
        self._reading = {key: value for key, value in given.items() if key.lower() not in self.OPTIONS}
        self._limits = [_positive(options, f"max{unit}PerTrigger", None) or inf for unit in ("Files", "Bytes")]
        self._newest_first = options.flag("latestFirst")
        self._cleaning = options.choice("cleanSource", ("off", "delete", "archive"), "off")
        self._archive = options.text("sourceArchiveDir", default="")
        self._store, inside = locate(path, self._settings)
        if self._cleaning == "archive":
            store, archive = locate(self._archive, self._settings)
            self._archive = store.absolute(archive)
            if not archive or store.prefix != self._store.prefix or f"{self._archive}/".startswith(f"{inside}/"):
                raise options.invalid("sourceArchiveDir", "a directory outside the source, on the same file system")
        if (found := self._store.find(inside)) and found.is_directory and options.text("basePath") is None:
            self._reading["basePath"] = path
        elif not found and options.text("basePath") is None:
            self._reading["basePath"] = re.split(_GLOB_MARK, path)[0].rpartition("/")[0] or "/"
        self._untidy: dict[str, int] = {}
        self._listing = lambda: Directories([path], options, self._settings).files
        self.description = f"FileStreamSource[{path if self._store is not LOCAL else LOCAL.prefix + path}]"

    def open(self, saved: Any) -> None:
        self.offset, seen, self._untidy = saved or (0, (), {})
        self._files = NewFiles(self._listing, seen, self._newest_first)

    def bound(self) -> None:
        super().bound()
        self._files.look()

    def offer(self, ignores_limits: bool) -> list[str] | None:
        # A backlog is worked off without listing it again for each batch.
        if not self.is_bounded and (self._newest_first or not self._files.waiting):
            self._files.look()
        return [file.url for file in self._files.take(*([] if ignores_limits else self._limits))] or None

    def accept(self, offer: list[str]) -> Table:
        self.offset += 1
        self._files.seen.update(offer)
        found = [self._find(url) for url in offer if self._cleaning != "off"]
        self._untidy = {file.url: file.modified for file in found if file}
        return FileTable(self._context, self._format, offer, self.schema, self._reading)

    def position(self) -> Any:
        return self.offset, self._files.seen, self._untidy

    def tidy(self) -> None:
        for url, modified in self._untidy.items() if self._cleaning != "off" else ():
            self._files.seen.discard(url)
            # After a restart, a new file may have the name of one that was cleaned away.
            if not (file := self._find(url)) or file.modified != modified:
                continue
            if self._cleaning == "archive":
                self._store.make_directories(posixpath.dirname(target := f"{self._archive}/{file.path.lstrip('/')}"))
                self._store.move({file.path: target})
            else:
                self._store.remove(file.path)
        self._untidy = {}

    def _find(self, url: str) -> File | None:
        return self._store.find(url.removeprefix(self._store.prefix))


class Socket(Source):
    """An offer is the text itself, as it can't be asked for again."""

    def __init__(self, context: SparkContext, options: Options) -> None:
        self._context, self._host, self._port = context, options.text("host"), options.integer("port", 0)
        if not self._host or not 0 < self._port < 65536:
            raise AnalysisException("The socket source needs the options host and port, which is from 1 to 65535")
        self.schema = StructType([StructField("value", STRING)])
        if options.flag("includeTimestamp"):
            self.schema.add("timestamp", TIMESTAMP)
        self._partitions = _positive(options, "numPartitions", None)
        options.refuse_others()
        self.description = f"TextSocketV2[host: {self._host}, port: {self._port}]"
        self._receiver: LineReceiver | None = None
        self._has_ended = False

    def open(self, saved: Any) -> None:
        super().open(saved)
        assert self._host
        self._receiver = LineReceiver(self._host, self._port, self._context._is_strict)

    def offer(self, ignores_limits: bool) -> list[tuple[int, bytes]] | None:
        assert self._receiver
        if self._has_ended:
            return None
        if self._receiver.has_ended:
            print(f"firesteel: {self._host}:{self._port} has closed the stream", file=sys.stderr)
        self._has_ended = self.is_bounded or self._receiver.has_ended
        return [(time, text) for time, text in self._receiver.take()] or None

    def accept(self, offer: list[Arrival]) -> Table:
        times, texts = zip(*offer, strict=True)
        fields: list[Column] = [lines := lines_in(b"".join(texts))]
        if len(self.schema) > 1:
            owners = np.searchsorted(np.cumsum(list(map(len, texts))), lines.starts, "right")
            fields.append(of_numbers(np.array(times)[owners] // 1000 * 1000))
        self.offset += lines.length
        partitions = self._partitions or _partitions_for(self._context, lines.length)
        return of_column(self._context, StructColumn(fields, lines.length), self.schema, partitions)

    def close(self) -> None:
        if self._receiver:
            self._receiver.close()


def _partitions_for(context: SparkContext, rows: int) -> int:
    return max(1, min(context.defaultParallelism, rows // _ROWS_A_PARTITION))


@dataclass(frozen=True, eq=False)
class Counting:
    """The `values` are spread evenly over the milliseconds from `start` to `end`."""

    values: range
    start: int
    end: int

    def __call__(self, _index: int, batches: Iterable[Column]) -> Iterator[Column]:
        for batch in batches:
            passed = (numbers(batch) - self.values.start) * ((self.end - self.start) / len(self.values))
            yield StructColumn([of_numbers((self.start + (passed + 0.5).astype(np.int64)) * 1000), batch], batch.length)


class _Counter(Source):
    schema = StructType([StructField("timestamp", TIMESTAMP), StructField("value", LONG)])

    def __init__(self, context: SparkContext, options: Options) -> None:
        self._context, self._partitions = context, _positive(options, "numPartitions", None)
        options.refuse_others()

    def _table(self, rows: Counting) -> Table:
        partitions = self._partitions or _partitions_for(self._context, len(rows.values))
        lineage = self._context.parallelize(rows.values, partitions)._lineage.then(MapBatches(rows, row_wise=True))
        return Records(self.schema, lineage, self.description, len(rows.values))


class Rate(_Counter):
    """The offset is in seconds. An offer is the time at which the stream began, and the second to read up to."""

    _began: int

    def __init__(self, context: SparkContext, options: Options) -> None:
        self._rate, ramp = _positive(options, "rowsPerSecond", 1), options.text("rampUpTime", default="0")
        if ramp.removesuffix("s").isdecimal():
            self._ramp = int(ramp.removesuffix("s"))
        else:
            self._ramp = span_of(ramp, "the option rampUpTime") // 1_000_000
        super().__init__(context, options)
        self.description = f"RateStreamV2[rowsPerSecond={self._rate}, rampUpTimeSeconds={self._ramp}]"

    def open(self, saved: Any) -> None:
        self._began, self.offset = saved or (time.time_ns() // 1_000_000, 0)
        self._last = inf

    def bound(self) -> None:
        self._last = self._elapsed()

    def _elapsed(self) -> int:
        return int((time.time_ns() // 1_000_000 - self._began) // 1000)

    def offer(self, ignores_limits: bool) -> tuple[int, float] | None:
        return (self._began, end) if (end := min(self._elapsed(), self._last)) > self.offset else None

    def _rows_by(self, second: int) -> int:
        rising = min(second, self._ramp)
        return int(self._rate // (self._ramp + 1) * rising * (rising + 1) // 2 + (second - rising) * self._rate)

    def accept(self, offer: tuple[int, int]) -> Table:
        start, (self._began, self.offset) = self.offset, offer
        values = range(self._rows_by(start), self._rows_by(self.offset))
        return self._table(Counting(values, self._began + 1000 * start, self._began + 1000 * self.offset))

    def position(self) -> Any:
        return self._began, self.offset


class RateByBatch(_Counter):
    """The offset is in rows. An offer is the number of them."""

    def __init__(self, context: SparkContext, options: Options) -> None:
        if not (rows := _positive(options, "rowsPerBatch", None)):
            raise options.invalid("rowsPerBatch", "above 0")
        self._rows, self._start = rows, options.integer("startTimestamp", 0)
        self._step = options.integer("advanceMillisPerBatch", 1000)
        if min(self._start, self._step) < 0:
            raise IllegalArgumentException("The options startTimestamp and advanceMillisPerBatch can't be negative")
        super().__init__(context, options)
        self.description = (
            f"RatePerMicroBatch[rowsPerBatch={rows}, startTimestamp={self._start}, advanceMillisPerBatch={self._step}]"
        )
        self._has_ended = False

    def offer(self, ignores_limits: bool) -> int | None:
        had_ended, self._has_ended = self._has_ended, self.is_bounded
        return None if had_ended else self._rows

    def accept(self, offer: int) -> Table:
        first, self.offset = self.offset, self.offset + offer
        moment = self._start + first // offer * self._step
        return self._table(Counting(range(first, self.offset), moment, moment))


_GENERATED: dict[str, Callable[[SparkContext, Options], Source]] = {
    "socket": Socket,
    "rate": Rate,
    "rate-micro-batch": RateByBatch,
}
