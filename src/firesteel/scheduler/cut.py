"""Cuts one stage's tree out of a lineage. It is cut as late as possible, when the sizes of its inputs are known."""

from __future__ import annotations

from copy import copy

from firesteel.plan.nodes import Given, Node, Pipe, Shuffle
from firesteel.plan.routes import ByHash
from firesteel.plan.stage import Code, Stored
from firesteel.scheduler.inventory import Inventory
from firesteel.shared.broadcast import Broadcast

# A side of a join goes to every rank if it is this small, and the other is so many times larger.
_SHARED_ROWS = 1 << 20
_SHARED_RATIO = 8
_WORTH_AVOIDING_ROWS = 1 << 16


class Cut:
    """If `missing` is not empty, those shuffles must run first, and the tree be cut again.

    With `any_partitions`, the consumer doesn't mind how the records are divided, so a join need not shuffle.
    """

    def __init__(self, node: Node, any_partitions: bool, inventory: Inventory, ranks: int, memory: int) -> None:
        self._inventory, self._ranks, self._memory = inventory, ranks, memory
        self._copies: dict[tuple[int, bool], Node] = {}
        self._rows: dict[int, int] = {}
        self.missing: list[Shuffle] = []
        self.given: list[Given] = []
        self.broadcasts: dict[int, Broadcast] = {}
        self.labels: list[str] = []
        self.is_pinned = self.is_barrier = False
        self.root = self._copy(node, any_partitions)
        self.rows = self.expected_rows(node)

    def _copy(self, node: Node, any_partitions: bool) -> Node:
        key = node.id, any_partitions
        if key not in self._copies:
            self._copies[key] = self._new_copy(node, any_partitions and not node.storage)
        return self._copies[key]

    def _new_copy(self, node: Node, any_partitions: bool) -> Node:
        self.is_pinned |= bool(node.storage) or isinstance(node, Shuffle | Given)
        is_held = self._inventory.holds(node)
        if isinstance(node, Shuffle) and not is_held:
            self.missing.append(node)
        if is_held or isinstance(node, Shuffle):
            return Stored(node, self._ranks)
        if isinstance(node, Pipe):
            return self._code(node, any_partitions and node.closure.ignores_partitions)
        light = copy(node)
        light.parents = [self._copy(parent, False) for parent in node.parents]
        if isinstance(node, Given) and isinstance(light, Given):
            self.given.append(node)
            light.slices = ()
        self.labels.append(node.describe())
        return light

    def _code(self, node: Pipe, any_partitions: bool) -> Code:
        closure, parents = node.closure, list(node.parents)
        shared_side = self._side_to_share(node) if any_partitions and closure.join else None
        if shared_side is not None:
            small, large = parents[shared_side], parents[1 - shared_side]
            assert isinstance(small, Shuffle)
            parents[shared_side], parents[1 - shared_side] = small.replicated(), large.parents[0]
        copies = [self._copy(parent, any_partitions and len(parents) == 1) for parent in parents]
        self.broadcasts |= closure.broadcasts
        self.is_barrier |= closure.is_barrier
        self.labels.append(node.describe() + ("" if shared_side is None else " [one side broadcast]"))
        return Code(node, copies, closure.pickled, self.expected_rows(node), shared_side)

    def _side_to_share(self, node: Pipe) -> int | None:
        assert node.closure.join is not None
        side = int(self.expected_rows(node.parents[1]) <= self.expected_rows(node.parents[0]))
        small, large = node.parents[side], node.parents[1 - side]
        if node.closure.join[side] or not isinstance(small, Shuffle) or not isinstance(large, Shuffle):
            return None
        if not isinstance(large.route, ByHash) or large.route.keeps_order or large.rows is not None:
            return None
        if small.rows is None:
            # Its size decides, so it runs first and alone.
            raise NeedsFirst(small)
        is_small = small.rows <= _SHARED_ROWS and small.nbytes <= self._memory // 16 and not small.has_objects
        worthwhile = max(_WORTH_AVOIDING_ROWS, _SHARED_RATIO * small.rows)
        return side if is_small and self.expected_rows(large) >= worthwhile else None

    def expected_rows(self, node: Node) -> int:
        """The plan's guess, corrected by the real sizes of the shuffles that this stage reads."""
        if isinstance(node, Shuffle):
            return node.expected_rows if node.rows is None else node.rows
        if node.id not in self._rows:
            self._rows[node.id] = node.rows_from([self.expected_rows(parent) for parent in node.parents])
        return self._rows[node.id]


class NeedsFirst(Exception):
    def __init__(self, shuffle: Shuffle) -> None:
        self.shuffle = shuffle
