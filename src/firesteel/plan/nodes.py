"""The nodes of a lineage.

Where a partition lives follows from the plan alone, so the driver keeps no table of locations. A node is *regular*
if its partitions are dealt to the ranks in equal runs, as `owner` says; regular nodes of one size therefore line up.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate, count
from typing import TYPE_CHECKING, Literal

from firesteel.plan.closure import Closure
from firesteel.plan.routes import Route, Whole

if TYPE_CHECKING:
    from firesteel.io.protocols import Source

# Under pressure "memory" is dropped and recomputed, and "either" is spilled.
Storage = Literal["memory", "either", "disk"]

# A longer chain of nodes is broken by storing its result, so that nothing recurses without bound.
_MOST_DEPTH = 64
_ids = count()


def owner(partition: int, partitions: int, ranks: int) -> int:
    return partition * ranks // partitions


def first_owned(rank: int, partitions: int, ranks: int) -> int:
    return -(-rank * partitions // ranks)


class Node:
    storage: Storage | None = None
    is_regular = True

    def __init__(self, partitions: int, parents: Sequence[Node] = ()) -> None:
        self.id, self.partitions = next(_ids), partitions
        self.parents: Sequence[Node] = [parent if parent.depth < _MOST_DEPTH else moved(parent) for parent in parents]
        self.depth: int = 1 + max([parent.depth for parent in self.parents], default=0)
        self.expected_rows: int = self.rows_from([parent.expected_rows for parent in self.parents])

    def rows_from(self, parents: list[int]) -> int:
        """A guess at the number of records, from the parents' numbers."""
        return min(sum(parents), 1 << 50)

    def home(self, partition: int, ranks: int) -> int:
        """The rank that holds whatever is stored of this partition or needed for it."""
        return owner(partition, self.partitions, ranks)

    def describe(self) -> str:
        return type(self).__name__


class Scan(Node):
    def __init__(self, source: Source) -> None:
        self.source, self._rows = source, sum(map(source.expected_rows, range(source.partitions)))
        super().__init__(source.partitions)

    def rows_from(self, parents: list[int]) -> int:
        return self._rows

    def describe(self) -> str:
        return f"Scan {self.source.describe()}"


class Given(Node):
    """Records from the driver: for each partition, pickled lists. A rank is sent only its own."""

    def __init__(self, slices: Sequence[Sequence[bytes]], rows: int) -> None:
        self.slices, self._rows = slices, rows
        super().__init__(len(slices))

    def rows_from(self, parents: list[int]) -> int:
        return self._rows

    def describe(self) -> str:
        return f"Parallelize {self._rows} records"


class Pipe(Node):
    """Steps over the parents' partitions of the same index.

    If the first is a join, `shared_side` may name a parent whose one partition, held by every rank, serves for all.
    """

    def __init__(self, parents: Sequence[Node], closure: Closure, shared_side: int | None = None) -> None:
        if len(parents) > 1 and shared_side is None:
            parents = [parent if parent.is_regular else moved(parent) for parent in parents]
        self._leader = int(shared_side == 0)
        super().__init__(parents[self._leader].partitions, parents)
        self.closure, self.shared_side, self.is_regular = closure, shared_side, self.parents[self._leader].is_regular
        # The same records, in other partitions and at less cost, if the scheduler has looked for that.
        self.improved: Node | None = None

    def home(self, partition: int, ranks: int) -> int:
        return self.parents[self._leader].home(partition, ranks)

    def describe(self) -> str:
        return ", ".join(self.closure.labels) + ("" if self.shared_side is None else " [one side broadcast]")


class Only(Node):
    """Some of the parent's partitions."""

    is_regular = False

    def __init__(self, parent: Node, indices: Sequence[int]) -> None:
        super().__init__(len(indices), [parent])
        self.indices = indices

    def home(self, partition: int, ranks: int) -> int:
        return self.parents[0].home(self.indices[partition], ranks)


class Union(Node):
    is_regular = False

    def __init__(self, parents: Sequence[Node]) -> None:
        self._firsts = list(accumulate([parent.partitions for parent in parents], initial=0))
        super().__init__(self._firsts[-1], parents)

    def locate(self, partition: int) -> tuple[Node, int]:
        which = bisect_right(self._firsts, partition) - 1
        return self.parents[which], partition - self._firsts[which]

    def home(self, partition: int, ranks: int) -> int:
        parent, index = self.locate(partition)
        return parent.home(index, ranks)


class Cartesian(Node):
    is_regular = False

    def __init__(self, left: Node, right: Node) -> None:
        super().__init__(left.partitions * right.partitions, [left, Shuffle(right, Whole(True), right.partitions)])

    def rows_from(self, parents: list[int]) -> int:
        return min(parents[0] * parents[1], 1 << 50)

    def home(self, partition: int, ranks: int) -> int:
        return self.parents[0].home(partition // self.parents[1].partitions, ranks)


class Shuffle(Node):
    """Ends a stage. The result is stored on the ranks for as long as something may read it."""

    def __init__(self, parent: Node, route: Route, partitions: int) -> None:
        super().__init__(partitions)
        self.parents, self.route, self.expected_rows = [parent], route, parent.expected_rows
        # Known once it has run.
        self.rows: int | None = None
        self.partition_rows: list[int] = []
        self.row_bytes = 0.0
        self.has_objects = False

    def describe(self) -> str:
        return f"Shuffle {type(self.route).__name__}"


class Checkpoint(Node):
    """The parent's partitions, in files that every rank can read."""

    def __init__(self, parent: Node, directory: str) -> None:
        super().__init__(parent.partitions)
        self.parents, self.directory, self.expected_rows = [parent], directory, parent.expected_rows
        # Known once it has been written.
        self.rows: int | None = None
        # A new name each time it is written; None while its files can't be relied on.
        self.edition: str | None = None


def moved(node: Node) -> Shuffle:
    """The same partitions, stored and regular."""
    return Shuffle(node, Whole(), node.partitions)
