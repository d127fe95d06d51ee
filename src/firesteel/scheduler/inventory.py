"""What the ranks hold, as far as the driver needs to know."""

from __future__ import annotations

from collections.abc import Iterable

from firesteel.plan.nodes import Checkpoint, Node, Pipe, Shuffle
from firesteel.plan.sealing import Basis
from firesteel.plan.stage import Reply

# A sweep walks all live lineage, so it waits until there is something to gain.
_SWEEP_BYTES = 4 << 20
_SWEEP_NODES = 64


class Inventory:
    def __init__(self) -> None:
        self.shuffles: set[int] = set()
        # By node, the rows of each cached partition.
        self.cached: dict[int, dict[int, int]] = {}
        # For each shuffle and cached node.
        self.bases: dict[int, Basis] = {}
        self.broadcasts: set[int] = set()
        self.files = 0
        # The ranks hear of these with the next stage.
        self.dropped_nodes: list[int] = []
        self.dropped_broadcasts: list[int] = []
        self._new_bytes = self._new_nodes = 0

    def holds(self, node: Node) -> bool:
        if isinstance(node, Checkpoint):
            return node.edition is not None
        if isinstance(node, Shuffle):
            return node.id in self.shuffles
        return node.id in self.cached and len(self.cached[node.id]) == node.partitions

    def has_some(self, node: int) -> bool:
        return node in self.shuffles or node in self.cached

    def take_dropped_nodes(self) -> list[int]:
        dropped, self.dropped_nodes = self.dropped_nodes, []
        return dropped

    def note(self, replies: list[Reply]) -> None:
        for reply in replies:
            for node, partition, rows in reply.cached:
                self.cached.setdefault(node, {})[partition] = rows
                self._new_bytes += 16 * rows
            self._new_bytes += reply.shuffled_bytes
        # A node that one rank has evicted is dropped everywhere, so that the driver's view stays true.
        for node in {node for reply in replies for node in reply.evicted}:
            self.drop_node(node)
        self._new_nodes += 1

    def drop_node(self, node: int) -> None:
        self.shuffles.discard(node)
        self.cached.pop(node, None)
        self.bases.pop(node, None)
        self.dropped_nodes.append(node)

    def drop_broadcast(self, broadcast: int) -> None:
        if broadcast in self.broadcasts:
            self.broadcasts.remove(broadcast)
            self.dropped_broadcasts.append(broadcast)

    def sweep(self, roots: Iterable[Node]) -> None:
        """Drop what no root can need. Nothing above a finished shuffle is needed while its ranks live."""
        if self._new_bytes < _SWEEP_BYTES and self._new_nodes < _SWEEP_NODES:
            return
        self._new_bytes = self._new_nodes = 0
        reached, pending = set(), list(roots)
        while pending:
            node = pending.pop()
            if node.id not in reached:
                reached.add(node.id)
                pending += () if isinstance(node, Shuffle | Checkpoint) and self.holds(node) else node.parents
                if isinstance(node, Pipe) and node.improved:
                    pending.append(node.improved)
        for unreached in (self.shuffles | self.cached.keys()) - reached:
            self.drop_node(unreached)
