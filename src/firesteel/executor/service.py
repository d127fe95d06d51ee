"""What a rank does with each request from the driver."""

from __future__ import annotations

import gc
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from firesteel.columns import OBJECT
from firesteel.columns.frozen import Frozen, dump_records
from firesteel.errors import FiresteelError
from firesteel.executor.barrier import Barrier, BarrierBroken
from firesteel.executor.deliveries import receive_broadcast, receive_files
from firesteel.executor.holdings import Holdings
from firesteel.executor.lockstep import Lockstep
from firesteel.executor.partitions import Cancelled, Evaluator, Slices
from firesteel.executor.program import Setting
from firesteel.executor.results import Results
from firesteel.executor.shuffle import ShuffleWriter
from firesteel.operators.store import Store
from firesteel.plan.nodes import Node
from firesteel.plan.stage import Code, Fetch, Reply, Stage
from firesteel.shared import broadcast
from firesteel.shared.files import SparkFiles
from firesteel.shared.task import BarrierTaskContext, TaskContext

if TYPE_CHECKING:
    from firesteel.transport.comm import Comm


class Service:
    def __init__(self, comm: Comm, resources: Any) -> None:
        self._comm, self._node_scratch = comm, resources.node_scratch
        self._store = Store(resources.memory, resources.scratch)
        self._holdings = Holdings(self._store)
        self._results = Results(self._store)
        self._files, self._imports = self._node_scratch / "files", dict[str, None]()
        SparkFiles.root = str(self._files)
        sys.setrecursionlimit(max(sys.getrecursionlimit(), 4000))
        # Records are made by the million and rarely form cycles; the default would scan them again and again.
        gc.set_threshold(200_000, 10, 100)

    def close(self) -> None:
        broadcast.loaders.clear()

    def __call__(self, request: Stage | Fetch, slices: Slices | None) -> Reply:
        reply, lockstep = Reply(), Lockstep(self._comm)
        if isinstance(request, Stage):
            spilled = self._store.spilled_bytes
            self._results = Results(self._store)
            self._receive(request, lockstep)
            self._run(request, slices or {}, lockstep, reply)
            reply.cached, reply.evicted = self._holdings.added, self._holdings.evicted
            reply.result_bytes, reply.spilled_bytes = self._results.driver_bytes, self._store.spilled_bytes - spilled
        reply.lots = lockstep.attempt(self._results.next_lots) or []
        reply.has_more, reply.failure = bool(self._results), lockstep.failure
        return reply

    def _receive(self, stage: Stage, lockstep: Lockstep) -> None:
        self._holdings.begin_stage(_ids_in(stage.root), stage.dropped_nodes)
        for dropped in stage.dropped_broadcasts:
            broadcast.loaders.pop(dropped, None)
        for value in stage.broadcasts:
            receive_broadcast(value, self._node_scratch, self._comm, lockstep)
        if stage.files:
            self._imports |= dict.fromkeys(receive_files(stage.files, self._files, self._comm, lockstep))
        # Each time, since a rank's module path is reset to the driver's when that changes.
        sys.path[1:1] = [entry for entry in self._imports if entry not in sys.path]

    def _run(self, stage: Stage, slices: Slices, lockstep: Lockstep, reply: Reply) -> None:
        comm, store = self._comm, self._store
        ranks = min(comm.size, len(stage.partitions)) or 1

        def setting(code: Code) -> Setting:
            rows = code.expected_rows * len(stage.partitions) // max(1, stage.root.partitions) // ranks
            return Setting(store, reply.report, stage.compile_mode, rows)

        evaluator = Evaluator(self._holdings, slices, setting, comm.cancelled)
        writer = stage.output and ShuffleWriter(stage.output, stage.root.partitions, store)
        barrier = Barrier(comm, list(self._tasks(stage))) if stage.is_barrier else None
        for partition in self._tasks(stage):
            if barrier is None and (lockstep.has_stopped or comm.cancelled()):
                lockstep.has_stopped = True
                break
            for attempt in range(1 if barrier else stage.attempts):
                task = (BarrierTaskContext if barrier else TaskContext)(stage.id, partition, attempt, stage.properties)
                if barrier and isinstance(task, BarrierTaskContext):
                    barrier.enter(task)
                try:
                    with task.running():
                        (writer or self._results).write(partition, evaluator.partition(stage.root, partition).batches())
                    if task.accumulated:
                        reply.accumulated[partition] = dump_records([task.accumulated])
                    break
                except Cancelled:
                    lockstep.has_stopped = True
                    break
                except (Exception, SystemExit) as error:
                    if barrier or attempt + 1 == stage.attempts or isinstance(error, FiresteelError):
                        lockstep.fail(error, None if isinstance(error, BarrierBroken) else partition)
                        break
        if barrier:
            barrier.leave()
        if stage.output and writer and lockstep.all_is_well() and (share := writer.finish(comm, lockstep)):
            self._holdings.shares[stage.output.id] = share
            reply.partition_rows = share.buckets.sizes()[0].reshape(-1, share.fan).sum(axis=1).tolist()
            reply.shuffled_bytes = share.buckets.nbytes
            reply.has_objects = any(_has_objects(block.frozen) for block in share.buckets.blocks)

    def _tasks(self, stage: Stage) -> Iterator[int]:
        comm, partitions = self._comm, stage.partitions
        if stage.pinned:
            yield from (partition for partition in partitions if stage.root.home(partition, comm.size) == comm.rank)
            return
        turn = comm.rank
        while turn < len(partitions):
            yield partitions[turn]
            turn = comm.size + comm.claim(0) if len(partitions) > comm.size else len(partitions)


def _ids_in(root: Node) -> set[int]:
    ids, pending = set(), [root]
    while pending:
        node = pending.pop()
        if node.id not in ids:
            ids.add(node.id)
            pending += node.parents
    return ids


def _has_objects(frozen: Frozen) -> bool:
    return frozen.type is OBJECT or any(map(_has_objects, frozen.children))
