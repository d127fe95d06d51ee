"""What a rank holds from one stage to the next: shuffled and cached partitions."""

from __future__ import annotations

from typing import NamedTuple

from firesteel.columns import Stream
from firesteel.operators.buckets import Buckets, keep
from firesteel.operators.store import Store
from firesteel.plan.nodes import Node, Storage


class Share(NamedTuple):
    """A rank's part of a shuffle: `fan` buckets for each partition from `first` on."""

    buckets: Buckets
    first: int
    fan: int


class Holdings:
    def __init__(self, store: Store) -> None:
        self.store = store
        store.evict = self._evict
        self.shares: dict[int, Share] = {}
        self._cached: dict[int, dict[int, Buckets]] = {}
        # The nodes that may be dropped, least recently used first.
        self._evictable: dict[int, None] = {}
        self._in_use: set[int] = set()
        # Changes to the cache in this stage, for the driver.
        self.added: list[tuple[int, int, int]] = []
        self.evicted: list[int] = []

    def begin_stage(self, in_use: set[int], dropped: list[int]) -> None:
        self._in_use, self.added, self.evicted = in_use, [], []
        for node in dropped:
            self._drop(node)
        for node in self._evictable.keys() & in_use:
            self._evictable[node] = self._evictable.pop(node)

    def get(self, node: int, partition: int) -> Buckets | None:
        if (share := self.shares.get(node)) is not None:
            low = (partition - share.first) * share.fan
            return share.buckets.part(low, low + share.fan)
        return self._cached.get(node, {}).get(partition)

    def cache(self, node: Node, partition: int, data: Stream | Buckets) -> Buckets:
        kept = keep(data.batches(), self.store, on_disk=node.storage == "disk")
        self.add(node.id, node.storage, partition, kept)
        return kept

    def add(self, node: int, storage: Storage | None, partition: int, kept: Buckets) -> None:
        self._cached.setdefault(node, {})[partition] = kept
        if storage == "memory":
            self._evictable[node] = None
        self.added.append((node, partition, kept.length))

    def cached(self, node: int) -> dict[int, Buckets]:
        """A copy, which another thread may take."""
        return self._cached.get(node, {}).copy()

    def _drop(self, node: int) -> None:
        self.shares.pop(node, None)
        self._cached.pop(node, None)
        self._evictable.pop(node, None)

    def _evict(self) -> bool:
        # The driver has left out the lineage of what this stage reads, so that must spill instead.
        idle = next((node for node in self._evictable if node not in self._in_use), None)
        if idle is not None:
            self._drop(idle)
            self.evicted.append(idle)
        return idle is not None
