"""Runs a rank's tasks of one stage, or adopts them from files."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Protocol

from firesteel.columns.frozen import dump_records
from firesteel.errors import FiresteelError
from firesteel.executor.barrier import Barrier, BarrierBroken
from firesteel.executor.holdings import Share
from firesteel.executor.lockstep import Lockstep
from firesteel.executor.partitions import Cancelled, Evaluator
from firesteel.executor.program import Data
from firesteel.executor.sealer import Sealer
from firesteel.operators.store import Store
from firesteel.plan.marks import Mark
from firesteel.plan.stage import Stage
from firesteel.shared.task import BarrierTaskContext, TaskContext

if TYPE_CHECKING:
    from firesteel.transport.comm import Comm


class Sink(Protocol):
    """Where a stage's records go."""

    def write(self, task: int, data: Data) -> None:
        """Keeps nothing of a task that fails."""

    def kept(self, task: int) -> tuple[Any, int]:
        """What it has of the task that was just written, and how many bytes that is."""

    def adopt(self, task: int, kept: Any) -> None: ...


class Tasks:
    def __init__(self, stage: Stage, sink: Sink, comm: Comm, lockstep: Lockstep, sealer: Sealer, mark: Mark) -> None:
        self._stage, self._sink, self._comm, self._lockstep = stage, sink, comm, lockstep
        self._sealer, self._mark = sealer, mark
        # By partition, the pickled updates to accumulators.
        self.accumulated: dict[int, bytes] = {}
        self.busy: list[tuple[float, float]] = []
        self._started = time.monotonic()

    def adopt(self, files: Mapping[str, Sequence[int]], store: Store) -> None:
        from firesteel.executor import adoption

        for part, content in adoption.load(files, store):
            if isinstance(content, Share):
                assert self._stage.output
                content = adoption.as_runs(content, self._stage.output.partitions), None
            kept, updates = content
            self._sink.adopt(part, kept)
            if updates:
                self.accumulated[part] = updates

    def run(self, evaluator: Evaluator) -> None:
        if self._stage.is_barrier:
            self._run_together(evaluator)
        else:
            self._run_in_turn(evaluator)
        self._mark.set(self._stage.id, len(self.busy))

    def _run_in_turn(self, evaluator: Evaluator) -> None:
        stage, lockstep = self._stage, self._lockstep
        for partition in self._partitions():
            if lockstep.has_stopped or self._comm.cancelled():
                lockstep.has_stopped = True
                return
            for attempt in range(stage.attempts):
                error = self._try(TaskContext(stage.id, partition, attempt, stage.properties), evaluator)
                if error is None or isinstance(error, FiresteelError):
                    break
            if error is not None:
                lockstep.fail(error, partition)

    def _run_together(self, evaluator: Evaluator) -> None:
        stage, partitions = self._stage, list(self._partitions())
        barrier = Barrier(self._comm, partitions)
        for partition in partitions:
            barrier.enter(task := BarrierTaskContext(stage.id, partition, 0, stage.properties))
            if (error := self._try(task, evaluator)) is not None:
                self._lockstep.fail(error, None if isinstance(error, BarrierBroken) else partition)
        barrier.leave()

    def _try(self, task: TaskContext, evaluator: Evaluator) -> BaseException | None:
        partition, started = task.partitionId(), time.monotonic()
        self._mark.set(self._stage.id, len(self.busy), partition)
        try:
            with task.running():
                self._sink.write(partition, evaluator.partition(self._stage.root, partition))
            if task.accumulated:
                self.accumulated[partition] = dump_records([task.accumulated])
        except Cancelled:
            self._lockstep.has_stopped = True
        except (Exception, SystemExit) as error:
            return error
        else:
            self.busy.append((round(started - self._started, 5), round(time.monotonic() - self._started, 5)))
            kept, nbytes = self._sink.kept(partition)
            self._sealer.add_task(partition, (kept, self.accumulated.get(partition)), nbytes)
        return None

    def _partitions(self) -> Iterator[int]:
        """Unless they are pinned, a rank claims one at a time, so that a slow rank takes fewer."""
        comm, stage, partitions = self._comm, self._stage, self._stage.partitions
        if stage.pinned:
            yield from (partition for partition in partitions if stage.root.home(partition, comm.size) == comm.rank)
            return
        turn = comm.rank
        while turn < len(partitions):
            yield partitions[turn]
            turn = comm.size + comm.claim(0) if len(partitions) > comm.size else len(partitions)
