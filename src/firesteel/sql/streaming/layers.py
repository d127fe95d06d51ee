"""Large state in two layers, so that a small batch needn't merge and write all of it.

The *base* is what the last full merge gave. The *recent* records have been merged since, and each supersedes the base's
record of its key. The layers have the same partitions. These steps run on the ranks.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from firesteel.columns import Column
from firesteel.operators.keys import KeyTable
from firesteel.sql.runtime.values import field_of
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
    """What makes the next recent records, oldest first. `keys` are the arrivals again. Counts what the base gives."""
    table = KeyTable(keeps_keys=False)
    yield from _noted(recent, table)
    known = table.count
    for batch in keys:
        table.add(field_of(batch, 0))
    for batch in filter(len, base) if table.count > known else ():
        if len(rows := np.flatnonzero(table.find(field_of(batch, 0)) >= known)):
            tally.add(key, Summary(len(rows)))
            yield batch.take(rows)
    yield from arrivals


def _noted(batches: Batches, table: KeyTable) -> Iterator[Column]:
    for batch in filter(len, batches):
        table.add(field_of(batch, 0))
        yield batch
