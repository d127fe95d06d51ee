"""What the driver and the ranks tell each other about sealed work: the files from which new ranks can go on."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

from firesteel.plan.nodes import Storage

# Finished tasks of a stage, a rank's share of a finished shuffle, or cached partitions.
Kind = Literal["tasks", "share", "cache"]
# The editions of the shuffles and checkpoints that some records came from. A shuffle has a new edition whenever any
# of its tasks runs again, as that may send other records to each partition.
Basis = frozenset[str]
# By path, the size and time of change of the modules and other files that tasks have read.
Stamps = dict[str, tuple[int, int] | None]

# What a rank may seal, on average. Writing it takes a few hundredths of a second.
BYTES_A_SECOND = 24 << 20


class Layout(NamedTuple):
    """Parts may be used together only if all of this is equal. `plan` tells how joins were carried out."""

    kind: Kind
    parts: int
    basis: Basis
    fan: int = 1
    plan: tuple[str, ...] = ()


class Label(NamedTuple):
    """Heads a file. `key` names a node or an action, and `run` the run of the stage that computed the tasks."""

    key: str
    layout: Layout
    run: str = ""
    parts: tuple[int, ...] = ()
    stamps: Stamps | None = None


class Sealing(NamedTuple):
    """What to seal during a stage.

    Each of `holdings` has a delay in seconds, so that all ranks seal it or none do. `tasks` and the `growing` caches
    are sealed every `interval`, up to `credit` bytes and what accrues meanwhile. With no `directory`, the files go to
    the node's scratch.
    """

    directory: str | None
    interval: float
    credit: float
    holdings: list[tuple[int, Label, float]]
    growing: list[tuple[int, Label]]
    tasks: Label | None
    discarded: list[str]


class Sealed(NamedTuple):
    """A rank's account of a stage. `left` has the bytes that are still unsealed, by node, of those that have any."""

    left: dict[int, int]
    nbytes: int
    has_all_tasks: bool
    is_writing: bool
    stamps: Stamps


class Survey(NamedTuple):
    """Asks new ranks what the old ones left."""

    directory: str | None


class Remains(NamedTuple):
    """The labels of files, by path, and the (rank, stage, partition) of the tasks that were running."""

    labels: dict[str, Label]
    running: list[tuple[int, int, int]]


class Restore(NamedTuple):
    """Asks the ranks to cache partitions of a node from files."""

    node: int
    storage: Storage
    dropped_nodes: list[int]


class Assignment(NamedTuple):
    """A rank's own part of a request: its slices of `Given` nodes, and the parts to adopt from each file."""

    slices: Mapping[tuple[int, int], Sequence[bytes]]
    adopted: Mapping[str, Sequence[int]]
