"""Large state in two layers, so that a small batch needn't merge and write all of it.

The *base* is what the last full merge gave. The *recent* records have been merged since, and each supersedes the base's
record of its key. The layers have the same partitions. These steps run on the ranks.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from firesteel.columns import Column
from firesteel.operators.keys import KeyTable, paired
from firesteel.sql.runtime.values import field_of, truths
from firesteel.sql.streaming.epoch import Summary, Tally

Batches = Iterable[Column]


def flattened(_index: int, recent: Batches, base: Batches) -> Iterator[Column]:
    """All the records that hold."""
    table = KeyTable(keeps_keys=False)
    yield from _noted(recent, table)
    for batch in filter(len, base):
        yield batch.take(np.flatnonzero(table.find(field_of(batch, 0)) < 0))


def touched(
    tally: Tally, key: Any, _index: int, base: Batches, keys: Batches, arrivals: Batches, recent: Batches = ()
) -> Iterator[Column]:
    """What makes the next recent records, oldest first. `keys` are the arrivals again.

    A record of the base has a third item, whether it lasts. One that doesn't is passed on, to be finished like any
    other. Those that are left are counted.
    """
    table = KeyTable(keeps_keys=False)
    yield from _noted(recent, table)
    known = table.count
    for batch in keys:
        table.add(field_of(batch, 0))
    for batch in filter(len, base):
        ids, lasts = table.find(field_of(batch, 0)), truths(field_of(batch, 2))
        tally.add(key, Summary(int(np.count_nonzero((ids < 0) & lasts))))
        if len(rows := np.flatnonzero((ids >= known) | ((ids < 0) & ~lasts))):
            yield paired(*[field_of(batch, at).take(rows) for at in (0, 1)])
    yield from arrivals


def _noted(batches: Batches, table: KeyTable) -> Iterator[Column]:
    for batch in filter(len, batches):
        table.add(field_of(batch, 0))
        yield batch
