"""A bar on a terminal or in a notebook, an occasional line in a log, and nothing for a short job."""

from __future__ import annotations

import os
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from firesteel.scheduler.jobs import Job
from firesteel.scheduler.scheduler import Scheduler

_TICK, _FIRST_BAR, _BETWEEN_LINES = 0.25, 2.0, 60.0
_BAR_WIDTH = 20


class Progress:
    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._lock, self._stopped = threading.Lock(), threading.Event()
        self._jobs: dict[Job, float] = {}
        self._drawn = 0
        threading.Thread(target=self._watch, daemon=True, name="firesteel-progress").start()

    @contextmanager
    def showing(self, job: Job) -> Iterator[None]:
        """The bar is gone by the time that the program prints the job's result."""
        with self._lock:
            self._jobs[job] = job.started
        try:
            yield
        finally:
            with self._lock:
                del self._jobs[job]
                if self._drawn:
                    self._draw("")

    def stop(self) -> None:
        self._stopped.set()

    def _watch(self) -> None:
        while not self._stopped.wait(_TICK):
            with self._lock, suppress(OSError, ValueError):  # The program may have closed its standard error.
                for job, last_line in self._jobs.items():
                    if (stage := job.stage) and (now := time.monotonic()) - job.started > _FIRST_BAR:
                        self._show(job, stage, now, last_line)

    def _show(self, job: Job, stage: tuple[int, list[str], int], now: float, last_line: float) -> None:
        id, steps, tasks = stage
        done, (minutes, seconds) = self._scheduler.finished_tasks(id, tasks), divmod(int(now - job.started), 60)
        text = f"{done}/{tasks} tasks, {minutes}:{seconds:02}, {' | '.join(steps)}"
        text = "".join(character if character.isprintable() else "?" for character in text)
        if sys.stderr.isatty() or "ipykernel" in sys.modules:
            filled = _BAR_WIDTH * done // max(1, tasks)
            width = (sys.stderr.isatty() and os.get_terminal_size(sys.stderr.fileno()).columns) or 100
            self._draw(f"Stage {id} [{'#' * filled:-<{_BAR_WIDTH}}] {text}"[: width - 1])
        elif now - last_line >= _BETWEEN_LINES:
            self._jobs[job] = now
            print(f"firesteel: stage {id}: {text}", file=sys.stderr, flush=True)

    def _draw(self, line: str) -> None:
        print(f"\r{line:<{self._drawn}}", end="" if line else "\r", file=sys.stderr, flush=True)
        self._drawn = len(line)
