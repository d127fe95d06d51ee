"""A running query: the thread that triggers its batches, and the handle by which a program follows it."""

from __future__ import annotations

import sys
import threading
import time
from collections import deque
from typing import TYPE_CHECKING, NamedTuple
from uuid import UUID

from firesteel.errors import FiresteelError, JobCancelled, PySparkValueError, StreamingQueryException
from firesteel.sql.settings import setting
from firesteel.sql.streaming import listener
from firesteel.sql.streaming.listener import StreamingQueryProgress, timestamp_text

if TYPE_CHECKING:
    from firesteel.sql.streaming.batches import Batches
    from firesteel.sql.streaming.manager import StreamingQueryManager

_POLL_SECONDS = 0.01
# An idle query waits this many times as long as it took to look for rows.
_IDLE_RATIO = 10
_IDLE_EVENT_SECONDS = 10
# To cancel a job costs the ranks, and all that they have cached, so a batch is given this long to end.
_GRACE_SECONDS = 2


class Trigger(NamedTuple):
    """If it `is_bounded`, the query ends when it has read what was there at its start; `once`, in a single batch."""

    seconds: float = 0.0
    is_bounded: bool = False
    once: bool = False


def checked_timeout(timeout: float | None) -> float | None:
    if timeout is not None and (not isinstance(timeout, int | float) or timeout <= 0):
        raise PySparkValueError(f"[VALUE_NOT_POSITIVE] A timeout is a number of seconds above 0, not {timeout!r}")
    return timeout


class StreamingQuery:
    def __init__(self, manager: StreamingQueryManager, batches: Batches, trigger: Trigger) -> None:
        self.id, self.runId, self.name = batches.id, batches.run_id, batches.name
        self._manager, self._trigger, self._context = manager, trigger, manager._session.sparkContext
        self._batches: Batches | None = batches
        self._plan = batches.explained()
        updates = int(setting("spark.sql.streaming.numRecentProgressUpdates") or 100)
        self._progress: deque[StreamingQueryProgress] = deque(maxlen=updates)
        self._changed, self._is_stopping, self._has_ended = threading.Condition(), False, False
        # How many looks for rows have begun, the last that found none, and the one that someone is waiting for.
        self._looks = self._empty_look = self._awaited_look = 0
        self._message, self._has_rows, self._is_triggered = "Initializing sources", False, False
        self._exception: StreamingQueryException | None = None
        self._thread = threading.Thread(target=self._main, name=f"stream {self.name or self.id}", daemon=True)

    @property
    def isActive(self) -> bool:
        return self._manager.get(self.id) is self

    @property
    def status(self) -> dict[str, str | bool]:
        return {"message": self._message, "isDataAvailable": self._has_rows, "isTriggerActive": self._is_triggered}

    @property
    def recentProgress(self) -> list[StreamingQueryProgress]:
        return list(self._progress.copy())

    @property
    def lastProgress(self) -> StreamingQueryProgress | None:
        return self._progress[-1] if self._progress else None

    def exception(self) -> StreamingQueryException | None:
        return self._exception

    def explain(self, extended: bool = False) -> None:
        print(self._plan)

    def awaitTermination(self, timeout: float | None = None) -> bool | None:
        self._refuse_own_thread()
        with self._changed:
            has_ended = self._changed.wait_for(lambda: self._has_ended, checked_timeout(timeout))
        self._raise_failure()
        return None if timeout is None else has_ended

    def processAllAvailable(self) -> None:
        """Unlike in Spark, it doesn't wait for the next trigger."""
        self._refuse_own_thread()
        with self._changed:
            self._awaited_look = look = self._looks + 1
            self._changed.notify_all()
            self._changed.wait_for(lambda: self._empty_look >= look or self._has_ended)
        self._raise_failure()

    def stop(self) -> None:
        """A batch that doesn't end soon is abandoned, and would be run again after a restart."""
        self._stop(None)

    def _stop(self, most_seconds: float | None) -> None:
        with self._changed:
            self._is_stopping = True
            self._changed.notify_all()
        if threading.current_thread() is not self._thread:
            self._thread.join(_GRACE_SECONDS)
            if self._thread.is_alive() and self._context._running:
                self._context.cancelJobGroup(self.runId)
            self._thread.join(most_seconds)

    def _refuse_own_thread(self) -> None:
        if threading.current_thread() is self._thread and not self._has_ended:
            raise FiresteelError("A query can't wait for itself, in foreachBatch or in a listener")

    def _raise_failure(self) -> None:
        if self._exception:
            raise self._exception

    def _ids(self) -> tuple[UUID, UUID]:
        return UUID(self.id), UUID(self.runId)

    def _start(self) -> None:
        self._manager._tell("onQueryStarted", listener.QueryStartedEvent(*self._ids(), self.name, _now()))
        self._thread.start()

    def _main(self) -> None:
        # The handle may outlive the query, and must not keep its state on the ranks.
        batches, self._batches = self._batches, None
        assert batches
        try:
            self._context.setJobGroup(self.runId, f"stream {self.name or self.id}")
            self._context._scheduler.recovery.leave_journal()
            batches.open()
            self._trigger_batches(batches)
        except BaseException as error:
            if not (self._is_stopping and (isinstance(error, JobCancelled) or not self._context._running)):
                self._fail(error)
        finally:
            try:
                batches.close()
            finally:
                self._end()

    def _trigger_batches(self, batches: Batches) -> None:
        trigger = self._trigger
        if batches.has_unfinished:
            self._run_batch(batches)
        if trigger.is_bounded:
            batches.bound()
        quiet_since = time.monotonic()
        while not self._is_stopping:
            began = time.monotonic()
            has_run = self._run_batch(batches)
            if trigger.once or (trigger.is_bounded and not has_run):
                return
            now = time.monotonic()
            if not has_run and now - quiet_since > _IDLE_EVENT_SECONDS:
                self._manager._tell("onQueryIdle", listener.QueryIdleEvent(*self._ids(), _now()))
                quiet_since = now
            quiet_since = now if has_run else quiet_since
            if trigger.seconds:
                # Triggers fall on multiples of the interval, and one that was missed is made up at once.
                self._message = "Waiting for next trigger"
                self._pause(trigger.seconds - (time.time() - (now - began)) % trigger.seconds - (now - began))
            elif not has_run:
                self._pause(max(_POLL_SECONDS, _IDLE_RATIO * (now - began)))

    def _run_batch(self, batches: Batches) -> bool:
        with self._changed:
            self._looks = look = self._looks + 1
        self._is_triggered = True
        self._has_rows = has_batch = batches.plan(ignores_limits=self._trigger.once)
        if has_batch:
            self._message = "Processing new data"
            self._progress.append(progress := batches.run())
            self._manager._tell("onQueryProgress", listener.QueryProgressEvent(progress))
        self._message, self._is_triggered = "Waiting for data to arrive", False
        if not has_batch:
            with self._changed:
                self._empty_look = look
                self._changed.notify_all()
        return has_batch

    def _pause(self, seconds: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._is_stopping or self._awaited_look > self._empty_look, seconds)

    def _fail(self, error: BaseException) -> None:
        name = self.name or f"[id = {self.id}, runId = {self.runId}]"
        message = f"Query {name} terminated with exception: {type(error).__name__}: {error}"
        self._exception = StreamingQueryException(f"[STREAM_FAILED] {message}")
        self._exception.__cause__ = error
        # The program may never ask.
        print(f"firesteel: {message}", file=sys.stderr)

    def _end(self) -> None:
        failure = self._exception
        self._message = f"Terminated with exception: {failure.__cause__}" if failure else "Stopped"
        self._has_rows = self._is_triggered = False
        self._manager._remove(self)
        cause = (str(failure), failure.getCondition()) if failure else (None, None)
        # Before those who wait are woken, as the program may then end.
        self._manager._tell("onQueryTerminated", listener.QueryTerminatedEvent(*self._ids(), *cause))
        with self._manager._terminating(self), self._changed:
            self._has_ended = True
            self._changed.notify_all()


def _now() -> str:
    return timestamp_text(time.time_ns() // 1000)
