"""What each stage did."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict, dataclass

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
    failed_tasks: int = 0

    def __str__(self) -> str:
        return f"stage {self.id}, {self.tasks} tasks, {self.seconds:.3f} s: {' | '.join(self.steps)}"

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
            sum(reply.failure is not None for reply in replies),
        )


def write_report(path: str, application: str, ranks: int, stages: Iterable[StageMetrics]) -> None:
    import json

    report = {"version": 1, "application": application, "ranks": ranks, "stages": list(map(asdict, stages))}
    with open(path, "w") as file:
        json.dump(report, file, indent=1)
