"""What each stage did."""

from __future__ import annotations

from dataclasses import dataclass, field

from firesteel.compiler.report import Report
from firesteel.plan.stage import Reply


@dataclass
class StageMetrics:
    """`started` is in seconds since the context was made. `reads` and `makes` are the ids of stored results."""

    id: int
    steps: list[str]
    tasks: int
    started: float
    seconds: float
    reads: list[int]
    makes: list[int]
    shuffled_rows: int = 0
    shuffled_bytes: int = 0
    spilled_bytes: int = 0
    # The rows of the largest partition that it made, over the mean.
    skew: float = 1.0
    # Of any one rank, so far.
    peak_memory_bytes: int = 0
    failed_tasks: int = 0
    compiler: Report = field(default_factory=Report)
    # For a report: when each rank's tasks started and ended, in seconds since the stage did.
    busy: list[list[tuple[float, float]]] = field(default_factory=list)

    def __str__(self) -> str:
        return f"stage {self.id}, {self.tasks} tasks, {self.seconds:.3f} s: {' | '.join(self.steps)}"

    def add(self, replies: list[Reply], keeps_timeline: bool) -> None:
        rows = [count for reply in replies for count in reply.partition_rows]
        self.shuffled_rows = sum(rows)
        self.skew = max(rows) * len(rows) / self.shuffled_rows if self.shuffled_rows else 1.0
        for reply in replies:
            self.shuffled_bytes += reply.shuffled_bytes
            self.spilled_bytes += reply.spilled_bytes
            self.peak_memory_bytes = max(self.peak_memory_bytes, reply.peak_memory_bytes)
            self.failed_tasks += reply.failure is not None
            self.compiler.merge(reply.report)
            self.busy += [reply.busy] if keeps_timeline else []
