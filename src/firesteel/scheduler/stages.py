"""Has the ranks run one stage, with one call, and takes in their replies."""

from __future__ import annotations

import os
import pickle
import sys
from binascii import crc32
from collections.abc import Sequence
from itertools import count
from typing import TYPE_CHECKING, NamedTuple

from firesteel.errors import FiresteelError, ResultTooLarge
from firesteel.plan.nodes import Node, Shuffle, first_owned
from firesteel.plan.routes import Whole
from firesteel.plan.sealing import Assignment, Label, Layout, Restore, Sealing
from firesteel.plan.stage import BroadcastValue, Fetch, Output, Reply, Stage
from firesteel.scheduler.catalog import Part
from firesteel.scheduler.cut import Cut
from firesteel.scheduler.failures import raise_first_failure
from firesteel.scheduler.metrics import StageMetrics
from firesteel.scheduler.outcome import Outcome, updates_in
from firesteel.scheduler.recovery import Attempt
from firesteel.transport.resources import available_memory

if TYPE_CHECKING:
    from firesteel.scheduler.scheduler import Scheduler

_SURELY_FITS = 64 << 20


class Work(NamedTuple):
    """A stage. Of its `partitions`, those in `sealed` are read from files instead of being computed."""

    key: str
    cut: Cut
    layout: Layout
    partitions: Sequence[int]
    sealed: dict[int, Part]
    merge: bytes | None = None


class Stages:
    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler, self._cluster, self._recovery = scheduler, scheduler.cluster, scheduler.recovery
        self._ids, self._nonce = count(), os.urandom(6).hex()

    def shuffle(self, work: Work, shuffle: Shuffle) -> list[bytes]:
        """Returns the tasks' updates to accumulators."""
        inventory, route, is_share = self._scheduler.inventory, shuffle.route, work.layout.kind == "share"
        is_everywhere = isinstance(route, Whole) and route.everywhere
        # A share's records are in their buckets already.
        output = Output(shuffle.id, Whole(is_everywhere) if is_share else route, shuffle.partitions, work.layout.fan)
        if not work.sealed and work.key in self._recovery.seals.keys:
            self._recovery.discard(work.key)
        try:
            run, replies = self._run(work, output)
        except Exception:
            inventory.drop_node(shuffle.id)
            self._recovery.seals.keys.add(work.key)
            raise
        # Every rank reports the whole of a shuffle that goes everywhere.
        shuffle.partition_rows = [rows for reply in replies for rows in reply.partition_rows][: shuffle.partitions]
        shuffle.rows = sum(shuffle.partition_rows)
        shuffle.row_bytes = sum(reply.shuffled_bytes for reply in replies) / max(1, shuffle.rows)
        shuffle.has_objects = any(reply.has_objects for reply in replies)
        edition = work.layout.basis if is_share else frozenset([_edition(work, run, shuffle.partition_rows)])
        inventory.shuffles.add(shuffle.id)
        inventory.bases[shuffle.id] = edition
        if self._recovery.is_sealing:
            layout = Layout("share", 1 if is_everywhere else len(replies), edition, replies[0].fan)
            self._recovery.seals.note_shuffle(
                shuffle.id, Label(work.key, layout), [r.sealed for r in replies if r.sealed]
            )
        return updates_in(replies)

    def collect(self, work: Work) -> Outcome:
        _, replies = self._run(work, None)
        self._check_result_size(sum(reply.result_bytes for reply in replies))
        outcome = Outcome(work.partitions, [], updates_in(replies))
        while True:
            outcome.lots.extend(lot for reply in replies for lot in reply.lots)
            if not any(reply.has_more for reply in replies):
                return outcome
            replies = self._cluster.call(Fetch())
            raise_first_failure(replies)

    def restore_caches(self, cut: Cut) -> bool:
        """Has the ranks load what was sealed of one cached node, if any. Part of one needs its lineage to be ready."""
        catalog, inventory = self._recovery.catalog, self._scheduler.inventory
        for node in cut.caching if catalog.work else ():
            key = self._recovery.key(node)
            for layout in [catalog.whole(key, "cache"), None if cut.missing else _cache_layout(node, cut)]:
                files = catalog.at_homes(node, catalog.parts(key, layout).items()) if layout else []
                found = sum(len(parts) for paths in files for parts in paths.values())
                if (
                    layout
                    and found
                    and (found == node.partitions or (not cut.missing and layout == _cache_layout(node, cut)))
                ):
                    assert node.storage
                    request = Restore(node.id, node.storage, inventory.take_dropped_nodes())
                    replies = self._cluster.call(request, [Assignment({}, paths) for paths in files])
                    inventory.note(replies)
                    inventory.bases[node.id] = layout.basis
                    if any(reply.failure for reply in replies):
                        inventory.drop_node(node.id)
                    raise_first_failure(replies)
                    del catalog.work[key]
                    return True
        return False

    def _run(self, work: Work, output: Output | None) -> tuple[str, list[Reply]]:
        """A name for this run of the stage, and the replies."""
        scheduler, recovery, cut = self._scheduler, self._recovery, work.cut
        inventory, ranks, started = scheduler.inventory, self._cluster.size, scheduler.jobs.clock()
        tasks = work.partitions
        if work.sealed or not isinstance(tasks, range):
            tasks = [task for task in dict.fromkeys(tasks) if task not in work.sealed]
        if cut.is_barrier:
            _check_barrier(cut, tasks, ranks)
        broadcasts = [
            BroadcastValue(id, broadcast.frozen[0], list(map(pickle.PickleBuffer, broadcast.frozen[1])))
            for id, broadcast in cut.broadcasts.items()
            if id not in inventory.broadcasts and broadcast.frozen
        ]
        run = f"{self._nonce}.{(id := next(self._ids))}"
        labels = cut.labels + ([f"Shuffle {type(output.route).__name__}"] if output else [])
        inventory.bases |= {node.id: cut.basis(node) for node in cut.caching}
        with scheduler.jobs.stage(id, labels, len(tasks)):
            stage = Stage(
                id=id,
                root=cut.root,
                partitions=tasks,
                output=output,
                pinned=cut.is_pinned or cut.is_barrier,
                is_barrier=cut.is_barrier,
                attempts=scheduler.options.attempts,
                compile_mode=scheduler.compile_mode,
                properties=scheduler.jobs.thread.properties,
                dropped_nodes=inventory.take_dropped_nodes(),
                dropped_broadcasts=inventory.dropped_broadcasts,
                broadcasts=broadcasts,
                files=scheduler.files[inventory.files :],
                sealing=self._sealing(work, run),
                merge=work.merge,
            )
            inventory.dropped_broadcasts = []
            files = recovery.catalog.deal(work.sealed, ranks)
            each = [Assignment(_slices(cut, rank, ranks), files[rank]) for rank in range(ranks)]
            recovery.attempt = Attempt(id, work.key, labels, len(tasks))
            replies: list[Reply] = self._cluster.call(stage, each)
            recovery.attempt = None
            inventory.note(replies)
        if stage.sealing:
            accounts = [reply.sealed for reply in replies if reply.sealed]
            recovery.seals.note(stage.sealing, accounts, cut.inputs, inventory)
            if recovery.journal:
                recovery.journal.stamps |= {path: at for account in accounts for path, at in account.stamps.items()}
        makes = [node.id for node in cut.caching] + ([output.id] if output else [])
        seconds = scheduler.jobs.clock() - started
        scheduler.metrics.append(StageMetrics(id, labels, len(tasks), started, seconds, sorted(cut.inputs), makes))
        scheduler.metrics[-1].add(replies, scheduler.keeps_timeline)
        if scheduler.logs_stages:
            print(f"firesteel: {scheduler.metrics[-1]}", file=sys.stderr)
        raise_first_failure(replies)
        inventory.broadcasts.update(value.id for value in broadcasts)
        inventory.files = len(scheduler.files)
        return run, replies

    def _sealing(self, work: Work, run: str) -> Sealing | None:
        recovery, cut = self._recovery, work.cut
        if not recovery.is_sealing:
            return None
        growing = [(node.id, Label(recovery.key(node), _cache_layout(node, cut))) for node in cut.caching]
        # The tasks of a barrier stage run together or not at all, and those that are merged leave nothing to seal.
        tasks = None if cut.is_barrier or work.merge else Label(work.key, work.layout, run)
        return recovery.seals.plan(cut.inputs, growing, tasks, self._cluster.size)

    def _check_result_size(self, nbytes: int) -> None:
        limit, setting = self._scheduler.options.most_result_bytes, "spark.driver.maxResultSize allows"
        if limit is None and nbytes > _SURELY_FITS:
            limit, setting = available_memory(), "the driver has free"
        if limit and nbytes > limit:
            raise ResultTooLarge(
                f"The result would take about {nbytes >> 20:,} MB, but {setting} {limit >> 20:,} MB. "
                "Save it to files, or use take or toLocalIterator."
            )


def _cache_layout(node: Node, cut: Cut) -> Layout:
    return Layout("cache", node.partitions, cut.basis(node))


def _edition(work: Work, run: str, partition_rows: list[int]) -> str:
    """The same only if each task's records are from the same run, and a sort has chosen the same bounds."""
    runs = [work.sealed[task].run if task in work.sealed else run for task in work.partitions] if work.sealed else [run]
    distinct = sorted(set(runs))
    return f"{'+'.join(distinct)}:{crc32(repr((len(distinct) > 1 and runs, partition_rows)).encode()):x}"


def _slices(cut: Cut, rank: int, ranks: int) -> dict[tuple[int, int], Sequence[bytes]]:
    return {
        (node.id, index): node.slices[index]
        for node in cut.given
        for index in range(first_owned(rank, node.partitions, ranks), first_owned(rank + 1, node.partitions, ranks))
    }


def _check_barrier(cut: Cut, partitions: Sequence[int], ranks: int) -> None:
    if len(partitions) < cut.root.partitions:
        raise FiresteelError("A barrier stage runs all its partitions at once, which take and first don't")
    if len({cut.root.home(partition, ranks) for partition in partitions}) < len(partitions):
        raise FiresteelError(f"A barrier stage needs a rank for each of its {len(partitions)} partitions, of {ranks}")
