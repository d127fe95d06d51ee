"""What each stage did."""

from __future__ import annotations

from dataclasses import dataclass

from firesteel.compiler.report import Report
from firesteel.plan.stage import Reply


@dataclass
class StageMetrics:
    id: int
    steps: list[str]
    tasks: int
    seconds: float
    shuffled_rows: int
    shuffled_bytes: int
    spilled_bytes: int
    compiler: Report

    @classmethod
    def of(cls, id: int, steps: list[str], tasks: int, seconds: float, replies: list[Reply]) -> StageMetrics:
        report = Report()
        for reply in replies:
            report.merge(reply.report)
        return cls(
            id,
            steps,
            tasks,
            seconds,
            sum(sum(reply.partition_rows) for reply in replies),
            sum(reply.shuffled_bytes for reply in replies),
            sum(reply.spilled_bytes for reply in replies),
            report,
        )
