"""What the driver asks of the ranks, and what they answer.

A stage's tree is the part of a lineage that runs without a shuffle. It has the nodes of `plan.nodes`, but with
`Stored` in place of whatever the ranks already hold, and `Code` in place of a `Pipe`.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from firesteel.compiler.report import Report
from firesteel.plan.nodes import Checkpoint, Node
from firesteel.plan.routes import Route
from firesteel.plan.sealing import Sealed, Sealing

if TYPE_CHECKING:
    from pathlib import Path

    from firesteel.columns.frozen import Frozen


class Stored(Node):
    """A finished shuffle, or a node that is cached whole."""

    def __init__(self, node: Node, ranks: int) -> None:
        self.id, self.partitions, self.parents = node.id, node.partitions, ()
        self._homes = None if node.is_regular else [node.home(index, ranks) for index in range(node.partitions)]

    def home(self, partition: int, ranks: int) -> int:
        return super().home(partition, ranks) if self._homes is None else self._homes[partition]


class Code(Node):
    """A `Pipe`, without what only the driver needs."""

    def __init__(
        self, node: Node, parents: Sequence[Node], pickled: bytes, expected_rows: int, shared_side: int | None
    ) -> None:
        self.id, self.storage, self.parents = node.id, node.storage, parents
        self.pickled, self.expected_rows, self.shared_side = pickled, expected_rows, shared_side
        self.leader = parents[1 if shared_side == 0 else 0]
        self.partitions = self.leader.partitions

    def home(self, partition: int, ranks: int) -> int:
        return self.leader.home(partition, ranks)


class Checkpointing(Node):
    """Writes the parent's partitions to a checkpoint's files. Each gives one record, its number of rows."""

    def __init__(self, parent: Node, target: Checkpoint) -> None:
        self.id, self.partitions, self.parents = target.id, target.partitions, [parent]
        self.directory = target.directory

    def home(self, partition: int, ranks: int) -> int:
        return self.parents[0].home(partition, ranks)


class Output(NamedTuple):
    """The shuffle that a stage writes. A hash shuffle divides each partition into `fan` buckets."""

    id: int
    route: Route
    partitions: int
    fan: int


class BroadcastValue(NamedTuple):
    id: int
    pickled: bytes
    buffers: list[Any]


class JobFile(NamedTuple):
    """`name` is relative to SparkFiles' root. An `importable` file is a module, or an archive of modules."""

    name: str
    content: bytes
    importable: bool

    def import_root(self, root: Path) -> str:
        top = self.name.partition("/")[0]
        return str(root if top.endswith(".py") else root / top)

    def write_in(self, root: Path) -> None:
        path = root / self.name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(self.content)
        # As in Spark, so that `pipe` can run it.
        path.chmod(0o700)


class Stage(NamedTuple):
    """With no `output`, the records go to the driver. Unless tasks are `pinned` to their homes, ranks claim them."""

    id: int
    root: Node
    partitions: Sequence[int]
    output: Output | None
    pinned: bool
    is_barrier: bool
    attempts: int
    compile_mode: str | None
    properties: dict[str, str]
    dropped_nodes: list[int]
    dropped_broadcasts: list[int]
    broadcasts: list[BroadcastValue]
    files: list[JobFile]
    sealing: Sealing | None
    # A pickled function of two records, with which the ranks merge them all into one.
    merge: bytes | None = None


class Fetch(NamedTuple):
    """Asks for more of the last stage's records."""


class Failure(NamedTuple):
    """A pickled exception, and its traceback as (file, line, function), with those of its causes first."""

    partition: int | None
    pickled: bytes
    tracebacks: list[tuple[str, list[tuple[str, int, str, None]]]]


# Some of a partition's records: a pickled list, or a column.
Lot = tuple[int, "bytes | Frozen"]


class Reply:
    """One rank's answer to a stage."""

    def __init__(self) -> None:
        self.failure: Failure | None = None
        self.lots: list[Lot] = []
        self.has_more = False
        # The memory that all of this rank's records would take on the driver.
        self.result_bytes = 0
        # By partition, the pickled updates to accumulators.
        self.accumulated: dict[int, bytes] = {}
        # (node, partition, rows)
        self.cached: list[tuple[int, int, int]] = []
        self.evicted: list[int] = []
        self.shuffled_bytes = self.spilled_bytes = self.peak_memory_bytes = 0
        # When each task started and ended, in seconds since the stage did.
        self.busy: list[tuple[float, float]] = []
        self.partition_rows: list[int] = []
        self.fan, self.has_objects = 1, False
        self.sealed: Sealed | None = None
        self.report = Report()
