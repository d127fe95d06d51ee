"""StreamingContext: makes streams, and runs their batches one after another in a thread."""

from __future__ import annotations

import atexit
import threading
import time
import traceback
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from datetime import datetime
from functools import partial
from typing import Any, ClassVar, NoReturn

from firesteel.errors import FiresteelError, NeedsJvm, NotSupportedYet
from firesteel.io.listing import Location
from firesteel.rdd.context import SparkContext
from firesteel.rdd.rdd import RDD
from firesteel.rdd.storagelevel import StorageLevel
from firesteel.streaming import sources
from firesteel.streaming.checkpoints import Checkpoints
from firesteel.streaming.dstream import DStream
from firesteel.streaming.graph import Batch, Flow, Transformed, in_order

_PICKLED = ("_sc", "_interval", "_outputs", "_remembered", "_batch")


class StreamingContext:
    _active: ClassVar[StreamingContext | None] = None

    def __init__(self, sparkContext: SparkContext, batchDuration: float | None = None, jssc: None = None) -> None:
        if jssc is not None:
            raise NeedsJvm("There is no JVM to attach to; leave out `jssc`")
        if batchDuration is None or batchDuration < 0.001:
            raise ValueError(f"batchDuration must be at least 0.001 seconds, not {batchDuration}")
        self._sc, self._interval = sparkContext, round(batchDuration * 1000)
        self._outputs: list[Flow] = []
        self._remembered = self._batch = 0
        self.__setstate__({})

    def __getstate__(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _PICKLED}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._checkpoints: Checkpoints | None = None
        self._thread: threading.Thread | None = None
        self._stopping, self._ended = threading.Event(), threading.Event()
        self._is_graceful = self._is_awaited = False
        self._error: BaseException | None = None
        # In milliseconds, the time that batch 0 would have had.
        self._zero = 0

    @classmethod
    def getOrCreate(cls, checkpointPath: str, setupFunc: Callable[[], StreamingContext]) -> StreamingContext:
        """From the checkpoint, if there is one. Unlike in Spark, no batches are run for the time in between."""
        checkpoints = Checkpoints(checkpointPath)
        if (found := checkpoints.load()) is None:
            context = setupFunc()
            context.checkpoint(checkpointPath)
        else:
            context = found
            context._checkpoints = checkpoints
        return context

    @classmethod
    def getActive(cls) -> StreamingContext | None:
        return StreamingContext._active

    @classmethod
    def getActiveOrCreate(
        cls, checkpointPath: str | None, setupFunc: Callable[[], StreamingContext]
    ) -> StreamingContext:
        return cls.getActive() or (
            setupFunc() if checkpointPath is None else cls.getOrCreate(checkpointPath, setupFunc)
        )

    @property
    def sparkContext(self) -> SparkContext:
        return self._sc

    def checkpoint(self, directory: Location) -> None:
        """Saves the streams and their state there after each batch. Every rank must see it."""
        self._check_not_started()
        self._checkpoints = Checkpoints(directory)

    def remember(self, duration: float) -> None:
        self._remembered = -(-round(duration * 1000) // self._interval)

    def addStreamingListener(self, streamingListener: object) -> NoReturn:
        raise NotSupportedYet("addStreamingListener is not supported; use foreachRDD, or sparkContext.metrics()")

    def socketTextStream(self, hostname: str, port: int, storageLevel: StorageLevel | None = None) -> DStream:
        """The driver keeps the lines for as long as they are needed, whatever the `storageLevel`."""
        return DStream(self, sources.Socket(hostname, port))

    def textFileStream(self, directory: Location) -> DStream:
        """The lines of the files that are moved into the directory after `start`."""
        return DStream(self, sources.Files(directory, sources.text_source))

    def binaryRecordsStream(self, directory: Location, recordLength: int) -> DStream:
        return DStream(self, sources.Files(directory, partial(sources.record_source, recordLength)))

    def queueStream(self, rdds: Iterable[Any], oneAtATime: bool = True, default: Any = None) -> DStream:
        """Of RDDs or lists. As in PySpark, later changes to `rdds` are not seen."""

        def as_rdd(records: Any) -> RDD:
            return records if isinstance(records, RDD) else self._sc.parallelize(records)

        return DStream(self, sources.Queue(map(as_rdd, rdds), oneAtATime, None if default is None else as_rdd(default)))

    def transform(self, dstreams: Sequence[DStream], transformFunc: Callable[[Sequence[RDD]], RDD]) -> DStream:
        return self._combine(dstreams, lambda _, *rdds: transformFunc(rdds))

    def union(self, *dstreams: DStream) -> DStream:
        if not dstreams:
            raise ValueError("union needs at least one stream")
        return self._combine(dstreams, lambda _, *rdds: rdds[0].ctx.union(list(rdds)))

    def _combine(self, dstreams: Sequence[DStream], function: Callable[..., RDD]) -> DStream:
        if any(stream.context() is not self for stream in dstreams):
            raise ValueError("These streams belong to different StreamingContexts")
        return DStream(self, Transformed([stream._flow for stream in dstreams], function))

    def _check_not_started(self) -> None:
        if self._thread or self._ended.is_set():
            raise FiresteelError("This StreamingContext has been started or stopped already")

    def start(self) -> None:
        self._check_not_started()
        flows = in_order(self._outputs)
        if StreamingContext._active:
            raise FiresteelError("Only one StreamingContext can run at a time; stop the other first")
        if not flows:
            raise FiresteelError("No output operations are registered; call pprint, foreachRDD or saveAsTextFiles")
        if not self._checkpoints and any(flow.is_stored for flow in flows):
            raise FiresteelError("A stream with state needs a checkpoint directory; call StreamingContext.checkpoint")
        with ExitStack() as undo:
            if self._checkpoints:
                undo.enter_context(self._checkpoints.claim())
            for flow in flows:
                flow.open(self._sc)
                undo.callback(flow.close)
            self._save()
            self._zero = (time.time_ns() // 1_000_000 // self._interval - self._batch) * self._interval
            self._thread = threading.Thread(target=self._run, args=(flows, undo.pop_all()), name="streams", daemon=True)
        StreamingContext._active = self
        atexit.register(self.stop, False)
        self._thread.start()

    def _run(self, flows: list[Flow], undo: ExitStack) -> None:
        try:
            with undo:
                self._sc._scheduler.recovery.leave_journal()
                is_last = False
                while not is_last:
                    due = (self._zero + (self._batch + 1) * self._interval) / 1000
                    is_last = self._stopping.wait(due - time.time())
                    if is_last and not self._is_graceful:
                        break
                    self._run_batch(flows, datetime.fromtimestamp(due))
        except BaseException as error:
            self._error = error
            if not self._is_awaited:
                traceback.print_exception(error)
        finally:
            StreamingContext._active = None
            self._ended.set()

    def _run_batch(self, flows: list[Flow], due: datetime) -> None:
        batch = Batch(self._sc, self._batch + 1, due, self._checkpoints.store if self._checkpoints else lambda rdd: rdd)
        for flow in flows:
            flow.advance(batch)
        self._batch = batch.number
        for flow in flows:
            flow.forget(batch.number, self._remembered)
        self._save()

    def _save(self) -> None:
        if self._checkpoints:
            self._checkpoints.save([item for item in self._sc.getConf().getAll() if item[0].startswith("spark.")], self)

    def awaitTermination(self, timeout: float | None = None) -> None:
        self.awaitTerminationOrTimeout(timeout)

    def awaitTerminationOrTimeout(self, timeout: float | None) -> bool:
        """Raises the exception that a batch failed with. Unlike in Spark, no batch runs after that."""
        self._is_awaited = True
        try:
            has_ended = self._ended.wait(timeout)
        finally:
            self._is_awaited = False
        if self._error:
            raise self._error
        return has_ended

    def stop(self, stopSparkContext: bool = True, stopGraceFully: bool = False) -> None:
        """Lets the running batch finish. With `stopGraceFully`, one more takes what has been received."""
        atexit.unregister(self.stop)
        self._is_graceful = stopGraceFully and self._thread is not threading.current_thread()
        self._stopping.set()
        if self._thread is None:
            self._ended.set()
        elif self._thread is not threading.current_thread():
            self._thread.join()
        if stopSparkContext:
            self._sc.stop()
