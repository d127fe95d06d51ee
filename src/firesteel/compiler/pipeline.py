"""A stage's run of row steps."""

from __future__ import annotations

from collections.abc import Sequence

from firesteel.columns import Stream
from firesteel.compiler.report import Report
from firesteel.compiler.steps import RowStep, interpret


class Pipeline:
    """Built once a stage, on a copy of the functions that nothing calls."""

    def __init__(self, steps: Sequence[RowStep], report: Report, mode: str | None = None) -> None:
        self.steps, self.report, self.mode = steps, report, mode

    def run(self, stream: Stream, steps: Sequence[RowStep], expected_rows: int) -> Stream:
        """One task's records, lazily. `steps` is that task's own copy, for whatever runs in CPython.

        `expected_rows` guesses how many records this rank will see in the whole stage.
        """
        return Stream.of_rows(interpret(steps, stream.rows()))
