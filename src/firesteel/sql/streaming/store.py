"""An operator's state: records that are cached on the ranks, and whose whole lineage is one file a partition."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from firesteel.checkpoint import blocks
from firesteel.columns import Column, ObjectColumn
from firesteel.errors import CheckpointDamaged, OutputError
from firesteel.operators.buckets import Buckets, blocks_of, stored_blocks
from firesteel.plan.lineage import Lineage
from firesteel.plan.nodes import Given
from firesteel.plan.steps import Operator
from firesteel.sql.logical.expressions import Attribute, Expr
from firesteel.sql.runtime.batch import Batch, Layout, Task, paths_in
from firesteel.sql.runtime.steps import Runner
from firesteel.sql.streaming.epoch import Run

if TYPE_CHECKING:
    from firesteel.executor.program import Setting


class Snapshot(NamedTuple):
    """The files `name-0` and so on, in the checkpoint's directory of state."""

    name: str
    partitions: int
    rows: int

    def files(self) -> list[str]:
        return [f"{self.name}-{index}" for index in range(self.partitions)]


class Kept(NamedTuple):
    """`counts` are the numbers of records that pass each of some tests."""

    records: Lineage
    snapshot: Snapshot
    nbytes: int
    counts: list[int]


def kept(run: Run, operator: int, records: Lineage, layout: Layout, tests: Sequence[Sequence[Expr]]) -> Kept:
    """Computes, caches and saves the records."""
    node, prefix = records.close(), f"{run.state_prefix}-{operator}"
    node.storage = "either"
    save = Operator(_Save(prefix, run.is_durable, paths_in(layout), tests), "SaveState")
    parts = [sizes for (sizes,) in run.context._scheduler.run(Lineage([node], (save,)).close())]
    rows, nbytes, *counts = map(sum, zip(*parts, strict=True))
    snapshot = Snapshot(os.path.basename(prefix), node.partitions, rows)
    state = _loaded(os.path.dirname(prefix), snapshot)
    # With the id it takes over the cached records, so the files are read only if the ranks are lost.
    state.inputs[0].id = node.id
    return Kept(state, snapshot, nbytes, counts)


def restored(directory: str, snapshot: Snapshot) -> Kept:
    return Kept(_loaded(directory, snapshot), snapshot, 0, [])


def _loaded(directory: str, snapshot: Snapshot) -> Lineage:
    load = Operator(_Load(f"{directory}/{snapshot.name}"), "LoadState")
    state = Lineage([Given([()] * snapshot.partitions, snapshot.rows)], (load,)).closed()
    state.inputs[0].storage = "either"
    return state


@dataclass(frozen=True, eq=False)
class _Save:
    prefix: str
    is_durable: bool
    paths: dict[Attribute, tuple[int, ...]]
    tests: Sequence[Sequence[Expr]]

    def __call__(self, setting: Setting) -> Runner:
        def save(index: int, records: Buckets) -> Iterable[Column]:
            path, held = f"{self.prefix}-{index}", stored_blocks(records) or blocks_of(records.batches(), setting.store)
            try:
                blocks.save(path, os.path.basename(path), list(held), self.is_durable)
            except OSError as error:
                raise OutputError(
                    f"Cannot write {path} on {os.uname().nodename}: {error.strerror}. "
                    "The checkpointLocation must have room, and every node must see it."
                ) from None
            counts = [0 if test else records.length for test in self.tests]
            for column in records.batches() if any(self.tests) else ():
                batch = Batch.of_records(column, self.paths, Task())
                for at, test in enumerate(self.tests):
                    counts[at] += batch.where(test).length if test else 0
            return [ObjectColumn([(records.length, records.nbytes, *counts)])]

        return save


@dataclass(frozen=True, eq=False)
class _Load:
    prefix: str

    def __call__(self, setting: Setting) -> Runner:
        def load(index: int, _nothing: object) -> Iterable[Column]:
            label, held = blocks.load(path := f"{self.prefix}-{index}", setting.store)
            if label != os.path.basename(path):
                raise CheckpointDamaged(path, "holds other state")
            return Buckets.of_blocks(held).batches()

        return load
