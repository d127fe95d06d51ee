"""Which partition a key belongs to."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple


def portable_hash(key: Any) -> int:
    """A hash that is the same on every rank. As a `partitionFunc`, it stands for the engine's native hash."""
    if isinstance(key, tuple):
        return hash(tuple(map(portable_hash, key)))
    return 0 if key is None else hash(key)


class Partitioner(NamedTuple):
    numPartitions: int
    partitionFunc: Callable[[Any], int] = portable_hash

    def __call__(self, key: Any) -> int:
        if self.partitionFunc is not portable_hash:
            return self.partitionFunc(key) % self.numPartitions
        from firesteel.columns import from_list
        from firesteel.operators.keys import buckets_of

        return int(buckets_of(from_list([key]), self.numPartitions, 1)[0])
