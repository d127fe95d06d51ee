"""The jobs that have run or are running, and the local properties that each takes from its thread."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from itertools import count
from typing import NamedTuple

from firesteel.errors import JobCancelled


class Incident(NamedTuple):
    """`at` is in seconds since the context was made."""

    at: float
    text: str


class Job:
    def __init__(self, id: int, properties: dict[str, str]) -> None:
        self.id, self.properties, self.status = id, properties, "RUNNING"
        self.started = time.monotonic()
        self.stage_ids: list[int] = []
        # The stage that the ranks are working on, as its id, steps and number of tasks.
        self.stage: tuple[int, list[str], int] | None = None
        self.why_cancelled: str | None = None

    def raise_if_cancelled(self) -> None:
        if self.why_cancelled is not None:
            raise JobCancelled(f"Job {self.id} was cancelled: {self.why_cancelled}") from None


class _OfThread(threading.local):
    def __init__(self) -> None:
        self.properties: dict[str, str] = {}
        self.job: Job | None = None


class Jobs:
    def __init__(self, interrupt: Callable[[], None]) -> None:
        self._interrupt, self._ids = interrupt, count()
        self.recent: deque[Job] = deque(maxlen=1000)
        self.thread = _OfThread()
        self.incidents: deque[Incident] = deque(maxlen=1000)
        # Entered for as long as a job runs.
        self.watcher: Callable[[Job], AbstractContextManager[object]] = nullcontext
        self._started = time.monotonic()

    def clock(self) -> float:
        return time.monotonic() - self._started

    def note(self, text: str) -> None:
        self.incidents.append(Incident(self.clock(), text))

    @contextmanager
    def running(self) -> Iterator[Job]:
        job = self.thread.job = Job(next(self._ids), dict(self.thread.properties))
        self.recent.append(job)
        try:
            with self.watcher(job):
                yield job
            job.status = "SUCCEEDED"
        except BaseException as error:
            job.status = "FAILED"
            lines = [f"Job {job.id} failed with {type(error).__name__}: {error}", *getattr(error, "__notes__", ())]
            self.note("\n".join(lines)[:10_000])
            raise

    @contextmanager
    def stage(self, id: int, steps: list[str], tasks: int) -> Iterator[None]:
        """Around each call to the ranks that runs a stage of this thread's job."""
        job = self.thread.job
        assert job is not None
        job.stage = id, steps, tasks
        try:
            job.raise_if_cancelled()
            job.stage_ids.append(id)
            yield
        finally:
            job.stage = None
            job.raise_if_cancelled()

    def cancel(self, is_meant: Callable[[Job], bool], why: str) -> None:
        for job in list(self.recent):
            if job.status == "RUNNING" and is_meant(job):
                job.why_cancelled = why
                if job.stage is not None:
                    self._interrupt()
