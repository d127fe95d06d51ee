"""What a rank does with each request from the driver."""

from __future__ import annotations

import gc
import resource
import sys
from typing import TYPE_CHECKING, Any

from firesteel.columns import Stream
from firesteel.executor.deliveries import receive_broadcast, receive_files
from firesteel.executor.holdings import Holdings
from firesteel.executor.lockstep import Lockstep
from firesteel.executor.merging import Merger
from firesteel.executor.partitions import Evaluator
from firesteel.executor.program import Setting
from firesteel.executor.results import Results
from firesteel.executor.sealer import Sealer
from firesteel.executor.shuffle import ShuffleWriter
from firesteel.executor.tasks import Tasks
from firesteel.operators.store import Store
from firesteel.plan import marks
from firesteel.plan.nodes import Node
from firesteel.plan.sealing import Assignment, Remains, Restore, Survey
from firesteel.plan.stage import Code, Fetch, Reply, Stage
from firesteel.shared import broadcast
from firesteel.shared.files import SparkFiles

if TYPE_CHECKING:
    from firesteel.transport.comm import Comm


class Service:
    def __init__(self, comm: Comm, resources: Any) -> None:
        self._comm, self._node_scratch = comm, resources.node_scratch
        self._store = Store(resources.memory, resources.scratch)
        self._holdings = Holdings(self._store)
        self._results = Results(self._store)
        self._sealer = Sealer(comm, self._holdings, self._node_scratch)
        self._mark = marks.Mark(self._node_scratch, comm.rank)
        self._files, self._imports = self._node_scratch / "files", dict[str, None]()
        SparkFiles.root = str(self._files)
        sys.setrecursionlimit(max(sys.getrecursionlimit(), 4000))
        # Records are made by the million and rarely form cycles; the default would scan them again and again.
        gc.set_threshold(200_000, 10, 100)

    def close(self) -> None:
        self._sealer.close()
        self._mark.close()
        broadcast.loaders.clear()

    def __call__(self, request: Stage | Fetch | Restore | Survey, mine: Assignment) -> Reply | Remains:
        if isinstance(request, Survey):
            return self._survey(request)
        reply, lockstep, spilled = Reply(), Lockstep(self._comm), self._store.spilled_bytes
        if not isinstance(request, Fetch):
            self._results = Results(self._store)
            if isinstance(request, Stage):
                self._receive(request, lockstep)
                self._run(request, mine, lockstep, reply)
            else:
                lockstep.attempt(self._restore, request, mine)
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

    def _run(self, stage: Stage, mine: Assignment, lockstep: Lockstep, reply: Reply) -> None:
        comm, store = self._comm, self._store
        ranks = min(comm.size, len(stage.partitions)) or 1

        def setting(code: Code) -> Setting:
            rows = code.expected_rows * len(stage.partitions) // max(1, stage.root.partitions) // ranks
            return Setting(store, reply.report, stage.compile_mode, rows, is_cancelled=comm.cancelled)

        output, sealer = stage.output, self._sealer
        writer = output and ShuffleWriter(output, stage.root.partitions, store)
        merger = Merger(stage.merge, stage.root.partitions) if stage.merge else None
        tasks = Tasks(stage, writer or merger or self._results, comm, lockstep, sealer, self._mark)
        sealer.begin_stage(stage.sealing)
        if mine.adopted:
            lockstep.attempt(tasks.adopt, mine.adopted, store)
        tasks.run(Evaluator(self._holdings, mine.slices, setting, comm.cancelled))
        # A rank that has finished goes on sealing while it waits here for the others.
        comm.barrier()
        exchanges = output is not None and lockstep.all_is_well()
        sealer.end_tasks(will_be_read=exchanges)
        if merger and (records := merger.finish(comm, lockstep)):
            lockstep.attempt(self._results.write, 0, Stream.of_rows(records))
        if output and writer and exchanges and (share := writer.finish(comm, lockstep)):
            self._holdings.shares[output.id] = share
            reply.partition_rows = share.buckets.sizes()[0].reshape(-1, share.fan).sum(axis=1).tolist()
            reply.shuffled_bytes, reply.fan = share.buckets.nbytes, share.fan
            reply.has_objects = any(block.frozen.has_objects for block in share.buckets.blocks)
        reply.busy, reply.peak_memory_bytes = tasks.busy, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss << 10
        reply.accumulated, reply.sealed = tasks.accumulated, sealer.account(output.id if output else None)

    def _survey(self, request: Survey) -> Remains:
        from firesteel.executor import adoption

        labels = adoption.survey(request.directory, self._node_scratch, self._comm)
        for path, label in labels.items():
            self._sealer.paths[label.key].append(path)
        return Remains(labels, marks.collect(self._node_scratch) if self._comm.node_rank == 0 else [])

    def _restore(self, request: Restore, mine: Assignment) -> None:
        from firesteel.executor import adoption

        self._holdings.begin_stage({request.node}, request.dropped_nodes)
        for partition, kept in adoption.load(mine.adopted, self._store):
            self._holdings.add(request.node, request.storage, partition, kept)
            self._sealer.taken.add(kept)


def _ids_in(root: Node) -> set[int]:
    ids, pending = set(), [root]
    while pending:
        node = pending.pop()
        if node.id not in ids:
            ids.add(node.id)
            pending += node.parents
    return ids
