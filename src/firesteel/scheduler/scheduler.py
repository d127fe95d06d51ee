"""Runs jobs, one stage at a time, with one call to the ranks for each."""

from __future__ import annotations

import gc
import os
import pickle
import sys
import threading
import time
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, count
from typing import Any, NamedTuple

from firesteel.errors import CheckpointDamaged, FiresteelError, RanksLost, ResultTooLarge
from firesteel.plan import lineage
from firesteel.plan.nodes import Checkpoint, Node, Shuffle, first_owned
from firesteel.plan.routes import ByHash, ByRange
from firesteel.plan.stage import BroadcastValue, Checkpointing, Fetch, JobFile, Output, Reply, Stage
from firesteel.scheduler.cut import Cut
from firesteel.scheduler.failures import raise_first_failure
from firesteel.scheduler.inventory import Inventory
from firesteel.scheduler.jobs import Jobs
from firesteel.scheduler.metrics import StageMetrics
from firesteel.shared.accumulators import merge_updates
from firesteel.transport.cluster import Cluster
from firesteel.transport.resources import available_memory

_MOST_RESTARTS = 3
# A large hash shuffle has about this many buckets in all, so that each fits in cache.
_BUCKETS = 256
_SMALL_ROWS = 1 << 15
_SURELY_FITS = 64 << 20


class Options(NamedTuple):
    attempts: int
    most_result_bytes: int | None
    accumulates: bool = True


class Scheduler:
    def __init__(self, cluster: Cluster, options: Options) -> None:
        self.cluster, self.options = cluster, options
        self.inventory = Inventory()
        self.files: list[JobFile] = []
        self.jobs = Jobs(cluster.interrupt)
        self.logs_stages = False
        self.compile_mode: str | None = None
        self.metrics: deque[StageMetrics] = deque(maxlen=10_000)
        self._stage_ids = count()
        self._lock = threading.RLock()

    def run(self, node: Node, partitions: Sequence[int] | None = None, any_partitions: bool = False) -> list[list[Any]]:
        """The records of each of `partitions`. With `any_partitions`, all the records, divided in any way."""
        with self.jobs.running(), self._lock:
            for _ in range(_MOST_RESTARTS):
                try:
                    return self._run_job(node, partitions, any_partitions)
                except RanksLost as error:
                    if not self.cluster.can_restart:
                        raise
                    lost = error
                print(f"firesteel: {lost}; starting new ranks", file=sys.stderr)
                self.inventory = Inventory()
                self.cluster.restart()
            raise lost

    def _run_job(self, node: Node, partitions: Sequence[int] | None, any_partitions: bool) -> list[list[Any]]:
        waiting: list[Shuffle | Checkpoint] = []
        repaired: set[str] = set()
        while True:
            while waiting and self.inventory.holds(waiting[-1]):
                waiting.pop()
            self.inventory.sweep(chain([node], waiting, (root for live in lineage.live for root in live.inputs)))
            if waiting:
                cut = self._cut(waiting[-1].parents[0], _takes_any_partitions(waiting[-1]))
            else:
                cut = self._cut(node, any_partitions)
            if cut.missing:
                waiting += reversed(cut.missing)
                continue
            try:
                if not waiting:
                    return self._collect(cut, range(cut.root.partitions) if partitions is None else partitions)
                if isinstance(target := waiting[-1], Shuffle):
                    self._shuffle(target, cut)
                else:
                    self._checkpoint(target, cut)
            except CheckpointDamaged as error:
                damaged = [read for read in cut.checkpoints if error.path.startswith(read.directory + "/")]
                if not damaged or error.path in repaired:
                    raise
                print(f"firesteel: {error}; computing it again", file=sys.stderr)
                repaired.add(error.path)
                damaged[0].is_intact = False

    def _checkpoint(self, node: Checkpoint, cut: Cut) -> None:
        os.makedirs(node.directory, 0o700, exist_ok=True)
        cut.root = Checkpointing(cut.root, node)
        node.rows, node.is_intact = sum(rows for (rows,) in self._collect(cut, range(node.partitions))), True

    def _cut(self, node: Node, any_partitions: bool) -> Cut:
        return Cut(node, any_partitions, self.inventory, self.cluster.size, self.cluster.memory)

    def _shuffle(self, shuffle: Shuffle, cut: Cut) -> None:
        is_divided = isinstance(shuffle.route, ByHash) and not shuffle.route.keeps_order
        fan = max(1, _BUCKETS // shuffle.partitions) if is_divided and cut.rows > _SMALL_ROWS else 1
        output = Output(shuffle.id, shuffle.route, shuffle.partitions, fan)
        try:
            replies = self._run_stage(cut, range(cut.root.partitions), output)
        except Exception:
            self.inventory.drop_node(shuffle.id)
            raise
        self.inventory.shuffles.add(shuffle.id)
        # A shuffle that is run again, after a loss, has been counted already.
        if shuffle.rows is None and self.options.accumulates:
            _accumulate(replies)
        # Every rank reports the whole of a shuffle that goes everywhere.
        shuffle.partition_rows = [rows for reply in replies for rows in reply.partition_rows][: shuffle.partitions]
        shuffle.rows = sum(shuffle.partition_rows)
        shuffle.row_bytes = sum(reply.shuffled_bytes for reply in replies) / max(1, shuffle.rows)
        shuffle.has_objects = any(reply.has_objects for reply in replies)

    def _collect(self, cut: Cut, partitions: Sequence[int]) -> list[list[Any]]:
        first = replies = self._run_stage(cut, partitions, None)
        self._check_result_size(sum(reply.result_bytes for reply in replies))
        records: dict[int, list[Any]] = {partition: [] for partition in partitions}
        with _collector_paused():
            while True:
                for partition, lot in chain.from_iterable(reply.lots for reply in replies):
                    records[partition] += pickle.loads(lot) if isinstance(lot, bytes) else lot.thaw().to_list()
                if not any(reply.has_more for reply in replies):
                    break
                replies = self.cluster.call(Fetch())
                raise_first_failure(replies)
        if self.options.accumulates:
            _accumulate(first)
        return [records[partition] for partition in partitions]

    def _check_result_size(self, nbytes: int) -> None:
        limit, setting = self.options.most_result_bytes, "spark.driver.maxResultSize allows"
        if limit is None and nbytes > _SURELY_FITS:
            limit, setting = available_memory(), "the driver has free"
        if limit and nbytes > limit:
            raise ResultTooLarge(
                f"The result would take about {nbytes >> 20:,} MB, but {setting} {limit >> 20:,} MB. "
                "Save it to files, or use take or toLocalIterator."
            )

    def _run_stage(self, cut: Cut, partitions: Sequence[int], output: Output | None) -> list[Reply]:
        inventory, ranks, started = self.inventory, self.cluster.size, time.perf_counter()
        if cut.is_barrier:
            _check_barrier(cut, partitions, ranks)
        broadcasts = [
            BroadcastValue(id, broadcast.frozen[0], list(map(pickle.PickleBuffer, broadcast.frozen[1])))
            for id, broadcast in cut.broadcasts.items()
            if id not in inventory.broadcasts and broadcast.frozen
        ]
        stage = Stage(
            id=next(self._stage_ids),
            root=cut.root,
            partitions=partitions if isinstance(partitions, range) else list(dict.fromkeys(partitions)),
            output=output,
            pinned=cut.is_pinned or cut.is_barrier,
            is_barrier=cut.is_barrier,
            attempts=self.options.attempts,
            compile_mode=self.compile_mode,
            properties=self.jobs.thread.properties,
            dropped_nodes=inventory.dropped_nodes,
            dropped_broadcasts=inventory.dropped_broadcasts,
            broadcasts=broadcasts,
            files=self.files[inventory.files :],
        )
        labels = cut.labels + ([f"Shuffle {type(output.route).__name__}"] if output else [])
        with self.jobs.stage(stage.id, labels, len(partitions)):
            inventory.dropped_nodes, inventory.dropped_broadcasts = [], []
            replies: list[Reply] = self.cluster.call(stage, [_slices(cut, rank, ranks) for rank in range(ranks)])
            inventory.note(replies)
        self.metrics.append(StageMetrics.of(stage.id, labels, len(partitions), time.perf_counter() - started, replies))
        if self.logs_stages:
            print(f"firesteel: {self.metrics[-1]}", file=sys.stderr)
        raise_first_failure(replies)
        inventory.broadcasts.update(value.id for value in broadcasts)
        inventory.files = len(self.files)
        return replies


def _takes_any_partitions(node: Shuffle | Checkpoint) -> bool:
    return isinstance(node, Shuffle) and isinstance(node.route, ByHash | ByRange)


def _slices(cut: Cut, rank: int, ranks: int) -> dict[tuple[int, int], Sequence[bytes]]:
    return {
        (node.id, index): node.slices[index]
        for node in cut.given
        for index in range(first_owned(rank, node.partitions, ranks), first_owned(rank + 1, node.partitions, ranks))
    }


def _accumulate(replies: list[Reply]) -> None:
    for _, pickled in sorted(update for reply in replies for update in reply.accumulated.items()):
        merge_updates(*pickle.loads(pickled))


def _check_barrier(cut: Cut, partitions: Sequence[int], ranks: int) -> None:
    if len(partitions) < cut.root.partitions:
        raise FiresteelError("A barrier stage runs all its partitions at once, which take and first don't")
    if len({cut.root.home(partition, ranks) for partition in partitions}) < len(partitions):
        raise FiresteelError(f"A barrier stage needs a rank for each of its {len(partitions)} partitions, of {ranks}")


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Making millions of records would set off the cycle collector again and again, for nothing."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
