"""What the compiler did in one stage. The driver imports this, so it stays light."""

from __future__ import annotations

from dataclasses import dataclass, field


@dataclass
class Report:
    compiled_rows: int = 0
    replayed_rows: int = 0
    interpreted_rows: int = 0
    # For each function, as "name (file:line)": "compiled", or why it ran in CPython.
    functions: dict[str, str] = field(default_factory=dict)

    def merge(self, other: Report) -> None:
        self.compiled_rows += other.compiled_rows
        self.replayed_rows += other.replayed_rows
        self.interpreted_rows += other.interpreted_rows
        self.functions.update(other.functions)
