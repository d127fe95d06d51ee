"""`--report`: what a context's stages did, as JSON or as a page."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Any

from firesteel.reporting.tracebacks import users_line
from firesteel.scheduler.jobs import Job
from firesteel.scheduler.scheduler import Scheduler

VERSION = 1


class Report:
    def __init__(self, path: str, application: str, scheduler: Scheduler) -> None:
        self._path, self._application, self._scheduler = path, application, scheduler
        # For each stage, the line of the program that ran it.
        self._lines: dict[int, str] = {}
        scheduler.keeps_timeline = True
        self._other_watcher, scheduler.jobs.watcher = scheduler.jobs.watcher, self._watching

    @contextmanager
    def _watching(self, job: Job) -> Iterator[None]:
        line = users_line()
        try:
            with self._other_watcher(job):
                yield
        finally:
            self._lines |= dict.fromkeys(job.stage_ids, line)

    def write(self) -> None:
        """JSON if the name ends in .json."""
        scheduler = self._scheduler
        report: dict[str, Any] = {
            "version": VERSION,
            "application": self._application,
            "ranks": scheduler.cluster.size,
            "memory_budget_bytes": scheduler.cluster.memory,
            "stages": [asdict(stage) | {"line": self._lines.get(stage.id, "")} for stage in scheduler.metrics],
            "incidents": [incident._asdict() for incident in scheduler.jobs.incidents],
        }
        if self._path.lower().endswith(".json"):
            text = json.dumps(report, indent=1)
        else:
            from firesteel.reporting.page import page_of

            text = page_of(report)
        with open(self._path, "w", encoding="utf-8", errors="backslashreplace") as file:
            file.write(text)
