"""Functions of a whole partition. Each becomes a flatMap over lists of records, and compiles as any other does."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

import numpy as np

from firesteel._ext import convert
from firesteel.columns import PADDING, STR, Column, SeqColumn, Stream, TextColumn, concat, typed

# One odd record sends this many to CPython; the function's set-up code runs once for this many.
_LOT_ROWS = 64
# Lots shrink by this factor once this many records, and this share, have been replayed.
_SHRINKING, _MAX_REPLAYS, _MAX_REPLAY_SHARE = 8, 1024, 0.1


class OnList:
    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.__wrapped__ = function

    def __call__(self, records: list[Any]) -> Any:
        return self.__wrapped__(iter(records))


def cut(batch: Column, rows: int) -> Column:
    return SeqColumn.of_offsets(batch, np.minimum(np.arange(0, batch.length + rows, rows), batch.length))


class Lots:
    """Cuts records into short lists, which get shorter if odd records turn out to be common."""

    def __init__(self) -> None:
        self._rows = _LOT_ROWS

    def of(self, stream: Stream) -> Stream:
        return Stream.of_batches(cut(typed(batch), self._rows) for batch in stream.batches())

    def shrink(self, replays: int, records: int) -> bool:
        """Gives whether that was called for."""
        if is_due := self._rows > 1 and replays > max(_MAX_REPLAYS, _MAX_REPLAY_SHARE * records):
            self._rows //= _SHRINKING
        return is_due


def as_one_list(stream: Stream, room: int) -> tuple[bool, Stream]:
    """The records as one list. If they exceed `room` bytes, or one raises, gives False and the records as they were."""
    batches, lines, size = map(typed, stream.batches()), _Lines(room), 0
    held: list[Column] = []
    try:
        for batch in batches:
            if held or not lines.add(batch):
                held.append(batch)
            if (size := size + batch.nbytes) > room:
                return False, Stream.of_batches(chain(_drained([lines.column(), *held]), batches))
    except Exception as error:
        return False, Stream.of_batches(_drained([lines.column(), *held], error))
    whole = concat([lines.column(), *held])
    return True, Stream.of_batches([cut(whole, whole.length)])


class _Lines:
    """Strings gathered as they come, so that a partition of them is in memory once. Unused room is never touched."""

    def __init__(self, room: int) -> None:
        self._data, self._offsets = np.empty(room + PADDING, np.uint8), np.zeros(room // 16 + 1, np.int64)
        self._count = 0

    def add(self, batch: Column) -> bool:
        if batch.type is not STR:
            return False
        data, offsets = convert.gather_text([batch])
        used, count = int(self._offsets[self._count]), self._count + batch.length
        if used + len(data) > len(self._data) or count >= len(self._offsets):
            return False
        self._data[used : used + len(data)] = data
        self._offsets[self._count : count + 1], self._count = offsets + used, count
        return True

    def column(self) -> Column:
        offsets = self._offsets[: self._count + 1]
        return TextColumn.of_offsets(STR, self._data[: offsets[-1] + PADDING], offsets)


def _drained(batches: list[Column], error: Exception | None = None) -> Iterator[Column]:
    batches.reverse()
    while batches:
        yield batches.pop()
    if error is not None:
        raise error
