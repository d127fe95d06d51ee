"""`--report`: what a context's stages did, as JSON or as a page."""

from __future__ import annotations

import json
from dataclasses import asdict
from typing import Any

from firesteel.scheduler.scheduler import Scheduler

VERSION = 1


def write_report(path: str, application: str, scheduler: Scheduler) -> None:
    """JSON if the name ends in .json."""
    report: dict[str, Any] = {
        "version": VERSION,
        "application": application,
        "ranks": scheduler.cluster.size,
        "memory_budget_bytes": scheduler.cluster.memory,
        "stages": list(map(asdict, scheduler.metrics)),
        "incidents": [incident._asdict() for incident in scheduler.jobs.incidents],
    }
    if path.lower().endswith(".json"):
        text = json.dumps(report, indent=1)
    else:
        from firesteel.reporting.page import page_of

        text = page_of(report)
    with open(path, "w", encoding="utf-8", errors="backslashreplace") as file:
        file.write(text)
