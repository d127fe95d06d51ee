"""Runs actions, one stage at a time, leaving out whatever the ranks hold or can adopt."""

from __future__ import annotations

import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import cloudpickle

from firesteel.checkpoint import UNFINISHED
from firesteel.errors import CheckpointDamaged, RanksLost
from firesteel.plan import lineage, marks
from firesteel.plan.nodes import Checkpoint, Given, Node, Shuffle
from firesteel.plan.routes import ByHash, ByRange
from firesteel.plan.sealing import Layout
from firesteel.plan.stage import Checkpointing, JobFile
from firesteel.plan.steps import Write
from firesteel.scheduler.cut import Cut
from firesteel.scheduler.inventory import Inventory
from firesteel.scheduler.jobs import Jobs
from firesteel.scheduler.metrics import StageMetrics
from firesteel.scheduler.outcome import Outcome, accumulate
from firesteel.scheduler.recovery import Checkpoints, Recovery
from firesteel.scheduler.stages import Stages, Work
from firesteel.transport.cluster import Cluster

if TYPE_CHECKING:
    from firesteel.io.protocols import Output

# A large hash shuffle has about this many buckets in all, so that each fits in cache.
_BUCKETS = 256
_SMALL_ROWS = 1 << 15

# A node that ends a stage.
Goal = Shuffle | Checkpoint


class Options(NamedTuple):
    attempts: int
    most_result_bytes: int | None
    checkpoints: Checkpoints = Checkpoints()
    accumulates: bool = True


class Action(NamedTuple):
    node: Node
    partitions: Sequence[int] | None = None
    any_partitions: bool = False
    merge: bytes | None = None


class Scheduler:
    def __init__(self, cluster: Cluster, options: Options) -> None:
        self.cluster, self.options = cluster, options
        self.inventory, self.recovery = Inventory(), Recovery(cluster, options.checkpoints)
        self.files: list[JobFile] = []
        self.jobs = Jobs(cluster.interrupt)
        self.logs_stages = self.keeps_timeline = False
        self.compile_mode: str | None = None
        self.metrics: deque[StageMetrics] = deque(maxlen=10_000)
        self._stages, self._lock = Stages(self), threading.RLock()
        self._actions = 0

    def run(self, node: Node, partitions: Sequence[int] | None = None, any_partitions: bool = False) -> list[list[Any]]:
        """The records of each of `partitions`. With `any_partitions`, all the records, divided in any way."""
        return self._outcome(Action(node, partitions, any_partitions)).take_records()

    def iterate(self, node: Node, partition: int) -> Iterator[Any]:
        """One partition's records, which become objects a few at a time."""
        return chain.from_iterable(self._outcome(Action(node, [partition])).in_handfuls())

    def merge(self, node: Node, function: Callable[[Any, Any], Any]) -> list[Any]:
        """The records merged into one, if there are any. The ranks do it, pairwise in order of partition."""
        if not node.partitions:
            return []
        return self._outcome(Action(node, merge=cloudpickle.dumps(function))).take_records()[0]

    def _outcome(self, action: Action) -> Outcome:
        with self.jobs.running(), self._lock:
            outcome = self._replay(action) or self._perform(action)
            self._accumulate(outcome.updates)
            return outcome

    def save(self, records: lineage.Lineage, output: Output) -> None:
        with self.jobs.running(), self._lock:
            if journal := self.recovery.journal:
                staging, output.staging = output.staging, ("", "")
                output.staging = journal.choose(output, staging)
            action = Action(records.then(Write(output)).close())
            outcome = self._replay(action, lambda found: output.can_finish(_receipts(found)))
            try:
                if outcome and output.is_committed(_receipts(outcome)):
                    self._accumulate(outcome.updates)
                    output.abort()  # The last run may have died before it could tidy up.
                    return
                if outcome is None:
                    outcome = self._perform(action, adopts_results=output.begin())
                if journal:
                    journal.sync()
                self._accumulate(outcome.updates)
                output.commit(_receipts(outcome))
            except BaseException as error:
                # What has been written is left for --resume.
                if not (journal and isinstance(error, RanksLost | KeyboardInterrupt)):
                    output.abort()
                raise

    def finished_tasks(self, stage: int, tasks: int) -> int:
        """Of a running stage. The driver sees only its own node's ranks, and takes the others to be as quick."""
        nodes = self.cluster.nodes
        return min(tasks, marks.finished_tasks(self.cluster.node_scratch, stage) * len(nodes) // nodes.count(nodes[0]))

    def _replay(self, action: Action, is_usable: Callable[[Outcome], bool] = bool) -> Outcome | None:
        self._actions += 1
        if (journal := self.recovery.journal) is None:
            return None
        return journal.begin(action.node, (action[1:], self.jobs.thread.properties), self.files, is_usable)

    def _perform(self, action: Action, adopts_results: bool = True) -> Outcome:
        recovery = self.recovery
        recovery.begin_action()
        while True:
            try:
                recovery.resume()
                key = recovery.key_of_results(action.node, self._actions)
                if not adopts_results:
                    recovery.discard(key)
                    adopts_results = True
                outcome = self._run_stages(action, key)
                break
            except RanksLost as loss:
                if not self.cluster.can_restart:
                    raise
                self.inventory = Inventory()
                self.jobs.note(f"The ranks were replaced: {loss}")
                recovery.restart(loss)
        if recovery.journal:
            recovery.journal.end(outcome)
        return outcome

    def _run_stages(self, action: Action, key: str) -> Outcome:
        waiting: list[Goal] = []
        repaired: set[str] = set()

        def roots() -> Iterator[Node]:
            return chain([action.node], waiting, (root for live in lineage.live for root in live.inputs))

        while True:
            while waiting and self.inventory.holds(waiting[-1]):
                waiting.pop()
            self.inventory.sweep(roots())
            self.recovery.sweep(roots())
            work = None
            try:
                if waiting:
                    goal = waiting[-1]
                    if work := self._work_towards(goal, waiting):
                        self._reach(goal, work)
                elif work := self._work(action, key, waiting):
                    return self._stages.collect(work._replace(merge=action.merge))
            except CheckpointDamaged as damage:
                if damage.path in repaired or not self._forget(damage.path, work):
                    raise
                repaired.add(damage.path)
                print(f"firesteel: {damage}; computing it again", file=sys.stderr)

    def _work_towards(self, goal: Goal, waiting: list[Goal]) -> Work | None:
        if isinstance(goal, Checkpoint):
            key = self.recovery.key_of_results(goal, "checkpoint")
            return self._work(Action(goal.parents[0]), key, waiting)
        action = Action(goal.parents[0], None, isinstance(goal.route, ByHash | ByRange))
        return self._work(action, self.recovery.key(goal), waiting, goal)

    def _work(self, action: Action, key: str, waiting: list[Goal], shuffle: Shuffle | None = None) -> Work | None:
        """The stage that computes `action`; None if something else had to be done or put on `waiting` first."""
        catalog = self.recovery.catalog
        # Shares don't have the tasks' updates to accumulators, so those must have been counted.
        layout = catalog.whole(key, "tasks", needed=action.partitions) or (
            catalog.whole(key, "share") if shuffle and shuffle.rows is not None else None
        )
        if layout:
            cut = self._cut(Action(Given([()] * layout.parts, 0)))
            cut.labels = ["Adopt sealed work"]
        else:
            cut = self._cut(action)
            if self._stages.restore_caches(cut):
                return None
            if cut.missing:
                waiting += reversed(cut.missing)
                return None
            plan = tuple(map(self.recovery.key, cut.improved))
            layout = Layout("tasks", cut.root.partitions, cut.basis(cut.root), _fan(shuffle, cut.rows), plan)
        partitions = range(layout.parts) if action.partitions is None else action.partitions
        sealed = catalog.parts(key, layout)
        return Work(
            key, cut, layout, partitions, {part: sealed[part] for part in sealed and partitions if part in sealed}
        )

    def _cut(self, action: Action) -> Cut:
        return Cut(action.node, action.any_partitions, self.inventory, self.cluster.size, self.cluster.memory)

    def _reach(self, goal: Goal, work: Work) -> None:
        # A stage that is run again, after a loss, has been counted already.
        is_first = goal.rows is None
        if isinstance(goal, Shuffle):
            updates = self._stages.shuffle(work, goal)
        else:
            os.makedirs(goal.directory, 0o700, exist_ok=True)
            work.cut.root = Checkpointing(work.cut.root, goal)
            outcome = self._stages.collect(work)
            goal.rows, goal.edition = sum(rows for (rows,) in outcome.take_records()), os.urandom(8).hex()
            updates = outcome.updates
            self.recovery.discard(work.key)
            for unfinished in Path(goal.directory).glob(f"*{UNFINISHED}"):
                unfinished.unlink(missing_ok=True)
        updates = updates if is_first and self.options.accumulates else []
        accumulate(updates)
        if self.recovery.journal:
            self.recovery.journal.note(goal, updates)

    def _accumulate(self, updates: list[bytes]) -> None:
        if self.options.accumulates:
            accumulate(updates)

    def _forget(self, damaged: str, work: Work | None) -> bool:
        """Whether the file is one that lineage can replace."""
        for checkpoint in work.cut.checkpoints if work else ():
            if damaged.startswith(checkpoint.directory + "/"):
                checkpoint.edition = None
                return True
        return self.recovery.catalog.forget(damaged)


def _fan(shuffle: Shuffle | None, rows: int) -> int:
    if shuffle and isinstance(shuffle.route, ByHash) and not shuffle.route.keeps_order and rows > _SMALL_ROWS:
        return max(1, _BUCKETS // shuffle.partitions)
    return 1


def _receipts(outcome: Outcome) -> list[Any]:
    return [receipt for (receipt,) in outcome._replace(lots=list(outcome.lots)).take_records()]
