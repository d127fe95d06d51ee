"""Joins runs whose buckets are tiny, or with thousands of partitions a side each would have thousands to read."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from firesteel.columns.frozen import freeze
from firesteel.operators.buckets import RUN_BYTES, RUN_ROWS, Buckets, Run
from firesteel.operators.store import Store

# Copying this many rows costs about as much as reading one more range.
_TINY_ROWS = 128
# Below this many runs, or buckets, there is nothing to gain.
_FEW = 8
_MOST_RANGES = 1 << 20


def coalesced(runs: list[Run], count: int, store: Store) -> list[Run]:
    """Each of the `count` buckets has the same records in the same order. Empties `runs`, to free what is copied."""
    if count < _FEW or len(runs) < _FEW:
        return runs
    joined = []
    for group in _groups(runs, count, min(RUN_BYTES, store.room)):
        if len(group) > 1:
            buckets = Buckets.of_runs(group, count)
            offsets = (buckets.offsets - buckets.offsets[:, :1]).sum(axis=0)
            group = [Run(store.put(freeze(buckets.column(), offsets)), offsets)]
        joined += group
    return joined


def _groups(runs: list[Run], count: int, most_bytes: int) -> Iterator[list[Run]]:
    """Neighbours that are tiny and of one type, or single runs."""
    group: list[Run] = []
    room = 0.0
    runs.reverse()
    while runs:
        block, offsets = run = runs.pop()
        rows = int(offsets[-1] - offsets[0])
        is_tiny = rows < _TINY_ROWS * np.count_nonzero(offsets[1:] != offsets[:-1])
        share = max(rows / RUN_ROWS, rows * block.row_bytes / most_bytes, count / _MOST_RANGES) if is_tiny else 1.0
        if group and (share > room or block.frozen.type != group[0].block.frozen.type):
            yield group
            group = []
        room = (room if group else 1.0) - share
        group.append(run)
    yield group
