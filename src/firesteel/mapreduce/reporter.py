"""What a program says on standard error: counters, its status, and whatever else."""

import re
import sys
import time
from collections import Counter, deque

from firesteel.shared.accumulators import AccumulatorParam

Counters = Counter[tuple[str, str]]
"""By group and name."""

_LONGEST_LINE = 1 << 16
_KEPT_LINES = 20
_STATUS_SECONDS = 1


class AddCounters(AccumulatorParam):
    def zero(self, value: Counters) -> Counters:
        return Counter()

    def addInPlace(self, value1: Counters, value2: Counters) -> Counters:
        value1.update(value2)
        return value1


class Reporter:
    def __init__(self, task: str, prefix: str) -> None:
        self.counters: Counters = Counter()
        self.last_lines: deque[str] = deque(maxlen=_KEPT_LINES)
        self.reported_at = 0.0
        self._task, self._unfinished, self._shown_at = task, b"", -float(_STATUS_SECONDS)
        self._report = re.compile(
            rf"{re.escape(prefix)}(?:counter:([^,]*),([^,]*),\s*([-+]?\d{{1,19}})\s*|status:(.*))"
        )

    def hear(self, text: bytes) -> None:
        *lines, self._unfinished = (self._unfinished + text).split(b"\n")
        if len(self._unfinished) > _LONGEST_LINE:
            lines, self._unfinished = [*lines, self._unfinished], b""
        shown = [self._take(line.decode(errors="replace")) for line in lines]
        sys.stderr.write("".join(shown))
        sys.stderr.flush()

    def finish(self) -> None:
        if self._unfinished:
            self.hear(b"\n")

    def _take(self, line: str) -> str:
        """What to show of it."""
        if not (report := self._report.fullmatch(line)):
            self.last_lines.append(line[:1000])
            return line + "\n"
        group, name, amount, status = report.groups()
        self.reported_at = time.monotonic()
        if status is None:
            self.counters[group.strip(), name.strip()] += int(amount)
        elif self.reported_at - self._shown_at >= _STATUS_SECONDS:
            self._shown_at = self.reported_at
            return f"firesteel: {self._task}: {status.strip()}\n"
        return ""
