"""Functions of a whole partition. Each becomes a flatMap over lists of records, and compiles as any other does."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any

import numpy as np

from firesteel.columns import Column, SeqColumn, Stream, concat, typed

# One odd record sends this many to CPython; the function's set-up code runs once for this many.
_LOT_ROWS = 64


class OnList:
    def __init__(self, function: Callable[[Any], Any]) -> None:
        self.__wrapped__ = function

    def __call__(self, records: list[Any]) -> Any:
        return self.__wrapped__(iter(records))


def cut(batch: Column, rows: int) -> Column:
    return SeqColumn.of_offsets(batch, np.minimum(np.arange(0, batch.length + rows, rows), batch.length))


def in_lots(stream: Stream) -> Stream:
    """The records as short lists."""
    return Stream.of_batches(cut(typed(batch), _LOT_ROWS) for batch in stream.batches())


def as_one_list(stream: Stream, room: int) -> tuple[bool, Stream]:
    """The records as one list. If they exceed `room` bytes, or one raises, gives False and the records as they were."""
    batches, held, size = stream.batches(), [], 0
    try:
        for batch in batches:
            held.append(typed(batch))
            size += held[-1].nbytes
            if size > room:
                return False, Stream.of_batches(chain(_drained(held), batches))
    except Exception as error:
        return False, Stream.of_batches(_drained(held, error))
    whole = concat(held)
    return True, Stream.of_batches([cut(whole, whole.length)])


def _drained(batches: list[Column], error: Exception | None = None) -> Iterator[Column]:
    batches.reverse()
    while batches:
        yield batches.pop()
    if error is not None:
        raise error
