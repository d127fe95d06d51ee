"""A range of integers as a source."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from firesteel.columns import Column


class RangeSource:
    def __init__(self, numbers: range, partitions: int) -> None:
        self._numbers, self.partitions, self.nbytes = numbers, partitions, 8 * len(numbers)

    def _slice(self, index: int) -> range:
        length = len(self._numbers)
        return self._numbers[index * length // self.partitions : (index + 1) * length // self.partitions]

    def expected_rows(self, index: int) -> int:
        return len(self._slice(index))

    def read(self, index: int) -> Iterator[Column]:
        import numpy as np

        from firesteel.columns import BATCH_ROWS, INT, NumberColumn, ObjectColumn

        numbers = self._slice(index)
        fits = max(abs(numbers.start), abs(numbers.stop), abs(numbers.step)) < 1 << 62
        steps = np.arange(min(len(numbers), BATCH_ROWS)) * (numbers.step if fits else 0)
        for first in range(0, len(numbers), BATCH_ROWS):
            part = numbers[first : first + BATCH_ROWS]
            yield NumberColumn(INT, steps[: len(part)] + part.start) if fits else ObjectColumn(list(part))

    def describe(self) -> str:
        return repr(self._numbers)

    def fingerprint(self) -> tuple[tuple[str, int, int], ...]:
        return ((self.describe(), self.partitions, 0),)
