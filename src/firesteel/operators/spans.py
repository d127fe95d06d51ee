"""For a join whose rows match only if their spans overlap: the few rows of the table that are worth testing."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from firesteel._ext import arrange
from firesteel.columns import BATCH_ROWS
from firesteel.columns.column import Array

# For each row, an int64 start and end. Two rows overlap if neither's start is above the other's end.
Spans = tuple[Array, Array]


class SpanIndex:
    """With a group's rows in `order`, those that start early enough come first, and those that end too early too."""

    def __init__(self, ids: Array, offsets: Array, spans: Spans) -> None:
        fields = [arrange.IntegerField(values) for values in (ids.astype(np.int64), *spans)]
        self.order: Array = arrange.by_key(fields, len(ids), False, len(ids))
        self._offsets, self._starts = offsets, spans[0][self.order]
        self._reaches = arrange.running_maxima(spans[1][self.order], offsets)

    def matches(self, ids: Array, spans: Spans) -> Iterator[tuple[Array, Array]]:
        """As `arrange.Matches`, without most of the pairs that don't overlap."""
        ranges = arrange.overlapping(ids, *spans, self._offsets, self._starts, self._reaches)
        return iter(arrange.Matches(np.arange(0, len(ranges), 2, dtype=np.int32), ranges, BATCH_ROWS))
