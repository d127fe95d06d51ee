"""Cuts one stage's tree out of a lineage. It is cut as late as possible, when the sizes of its inputs are known."""

from __future__ import annotations

from copy import copy

from firesteel.plan.nodes import Checkpoint, Given, Node, Pipe, Shuffle
from firesteel.plan.routes import Whole
from firesteel.plan.sealing import Basis
from firesteel.plan.stage import Code, Stored
from firesteel.scheduler import joins
from firesteel.scheduler.inventory import Inventory
from firesteel.shared.broadcast import Broadcast


class Cut:
    """If `missing` is not empty, those nodes must run first, and the tree be cut again.

    With `any_partitions`, the consumer doesn't mind how the records are divided among partitions.
    """

    def __init__(self, node: Node, any_partitions: bool, inventory: Inventory, ranks: int, memory: int) -> None:
        self._inventory, self._ranks, self._memory = inventory, ranks, memory
        self._copies: dict[tuple[int, bool], Node] = {}
        self._rows: dict[int, int] = {}
        self.missing: list[Shuffle | Checkpoint] = []
        self.checkpoints: list[Checkpoint] = []
        # The stored nodes that it reads, those that it is to cache (last first), and what replaces its joins.
        self.inputs: set[int] = set()
        self.caching: list[Node] = []
        self.improved: list[Node] = []
        self._bases: dict[int, Basis] = {}
        self.given: list[Given] = []
        self.broadcasts: dict[int, Broadcast] = {}
        self.labels: list[str] = []
        self.is_pinned = self.is_barrier = False
        self.root = self._copy(node, any_partitions)
        self.rows = self._expected_rows(node)

    def basis(self, node: Node) -> Basis:
        """Of a node of this stage, in the lineage or in the tree."""
        if isinstance(node, Checkpoint):
            return frozenset([node.edition or ""])
        if node.id in self.inputs:
            return self._inventory.bases.get(node.id, frozenset([""]))
        if node.id not in self._bases:
            self._bases[node.id] = frozenset().union(*map(self.basis, node.parents))
        return self._bases[node.id]

    def _copy(self, node: Node, any_partitions: bool) -> Node:
        key = node.id, any_partitions
        if key not in self._copies:
            self._copies[key] = self._new_copy(node, any_partitions and not node.storage)
        return self._copies[key]

    def _new_copy(self, node: Node, any_partitions: bool) -> Node:
        is_everywhere = isinstance(node, Shuffle) and isinstance(node.route, Whole) and node.route.everywhere
        self.is_pinned |= bool(node.storage) or (isinstance(node, Shuffle | Given) and not is_everywhere)
        is_held = self._inventory.holds(node)
        if isinstance(node, Shuffle | Checkpoint) and not is_held:
            self.missing.append(node)
        if isinstance(node, Checkpoint):
            self.checkpoints.append(node)
            self.labels.append(node.describe())
            files = copy(node)
            files.parents = ()
            return files
        if is_held or isinstance(node, Shuffle):
            self.inputs.add(node.id)
            return Stored(node, self._ranks)
        if node.storage and node not in self.caching:
            self.caching.append(node)
        if isinstance(node, Pipe):
            return self._code(node, any_partitions and node.closure.ignores_partitions)
        light = copy(node)
        light.parents = [self._copy(parent, False) for parent in node.parents]
        if isinstance(light, Given):
            self.given.append(copy(light))
            light.slices = ()
        self.labels.append(node.describe())
        return light

    def _code(self, node: Pipe, any_partitions: bool) -> Node:
        closure = node.closure
        if any_partitions and closure.join and node.shared_side is None:
            try:
                node.improved = node.improved or joins.improved(node, self._expected_rows, self._memory // 16)
                self.improved.append(node.improved)
                return self._copy(node.improved, False)
            except joins.NeedsFirst as needed:
                self.missing.append(needed.shuffle)
                return Stored(node, self._ranks)
        parents = [self._copy(parent, any_partitions and len(node.parents) == 1) for parent in node.parents]
        self.broadcasts |= closure.broadcasts
        self.is_barrier |= closure.is_barrier
        self.labels.append(node.describe())
        return Code(node, parents, closure.pickled, self._expected_rows(node), node.shared_side)

    def _expected_rows(self, node: Node) -> int:
        """The plan's guess, corrected by the real sizes of the shuffles that this stage reads."""
        if isinstance(node, Shuffle | Checkpoint):
            return node.expected_rows if node.rows is None else node.rows
        if node.id not in self._rows:
            self._rows[node.id] = node.rows_from([self._expected_rows(parent) for parent in node.parents])
        return self._rows[node.id]
