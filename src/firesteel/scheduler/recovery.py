"""What outlives a generation of ranks: sealed work, the journal, and the record of which tasks have killed ranks."""

from __future__ import annotations

import os
import sys
import threading
from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

from firesteel.errors import FatalTask, LaunchError, RanksLost
from firesteel.plan.nodes import Node
from firesteel.plan.sealing import Remains, Survey
from firesteel.scheduler.catalog import Catalog
from firesteel.scheduler.seals import Seals
from firesteel.transport.cluster import Cluster

if TYPE_CHECKING:
    from firesteel.scheduler.journal import Journal

_MOST_KILLS = 3
# In a row, at the same point.
_MOST_LOSSES = 8
_RESULTS = "results-"


class Checkpoints(NamedTuple):
    """The settings of automatic checkpoints."""

    directory: str | None = None
    resume: bool = False
    interval: float | None = None


class Attempt(NamedTuple):
    """A stage that the ranks have been given."""

    stage: int
    key: str
    steps: list[str]
    tasks: int


class Recovery:
    def __init__(self, cluster: Cluster, settings: Checkpoints) -> None:
        self._cluster = cluster
        self._journal: Journal | None = None
        self._thread, self._nonce = threading.local(), os.urandom(6).hex()
        if settings.directory:
            from firesteel.scheduler import journal

            self._journal = journal.Journal(settings.directory, settings.resume, cluster.close)
        self._shared = self.journal.directory.path if self.journal else None
        self.is_sealing = cluster.can_restart or self.journal is not None
        self.seals, self.catalog = Seals(self._shared, settings.interval), Catalog()
        self.attempt: Attempt | None = None
        self._losses: Counter[object] = Counter()
        self._results: set[str] = set()

    @property
    def journal(self) -> Journal | None:
        return None if hasattr(self._thread, "has_left") else self._journal

    def leave_journal(self) -> None:
        """This thread's actions are neither recorded nor replayed: they never end, and resume in their own way."""
        self._thread.has_left = True

    def key(self, node: Node) -> str:
        if self.journal:
            return self.journal.key(node)
        # A resumed run finds this one's files, and has other nodes with the same ids.
        return f"{self._nonce}-{node.id}" if self._journal else str(node.id)

    def key_of_results(self, node: Node, occasion: object) -> str:
        """For a stage whose records go to the driver. Its files are kept until the next action begins."""
        self._results.add(key := f"{_RESULTS}{self.key(node)}-{occasion}")
        return key

    def begin_action(self) -> None:
        self._losses.clear()
        while self._results:
            self.discard(self._results.pop())

    def discard(self, key: str) -> None:
        if self.is_sealing:
            self.seals.discard(key)
            self.catalog.work.pop(key, None)

    def sweep(self, roots: Iterable[Node]) -> None:
        journal = self._journal

        def key_of(node: Node) -> str | None:
            return journal.known_key(node) or f"{self._nonce}-{node.id}" if journal else self.key(node)

        for key in self.seals.unneeded(roots, key_of):
            self.discard(key)

    def resume(self) -> None:
        """Finds what the last run's ranks sealed, if this is where that run stopped."""
        if self.journal and self.journal.has_sealed_work:
            remains = self._cluster.call(Survey(self._shared))
            if self.journal.accepts([label for found in remains for label in found.labels.values()]):
                self._take_stock(remains)

    def restart(self, loss: RanksLost) -> None:
        """Starts new ranks. Raises if the work seems to be what kills them, but leaves them ready for other work."""
        attempt, self.attempt, self.catalog = self.attempt, None, Catalog()
        ranks, remains = self._cluster.size, self._new_ranks(loss)
        self._take_stock(remains)
        # The loss of a node is no task's fault.
        if attempt and len(remains) == ranks:
            running = [mark for found in remains for mark in found.running]
            self._blame(
                attempt, [task for rank, at, task in running if at == attempt.stage and loss.rank in (rank, None)]
            )
        self._losses[point := attempt and (attempt.key, attempt.tasks)] += 1
        if self._losses[point] == _MOST_LOSSES:
            where = f" in {' | '.join(attempt.steps)}" if attempt else ""
            raise RanksLost(
                f"The ranks were lost {_MOST_LOSSES} times at the same point{where}; last, {loss}"
            ) from None

    def _new_ranks(self, loss: Exception) -> list[Remains]:
        for _ in range(_MOST_LOSSES):
            print(f"firesteel: {loss}; starting new ranks", file=sys.stderr)
            try:
                self._cluster.restart()
                return self._cluster.call(Survey(self._shared))
            except (RanksLost, LaunchError) as error:
                loss = error
        raise loss

    def _take_stock(self, remains: list[Remains]) -> None:
        self.catalog = catalog = Catalog(remains, self._cluster.nodes, self._shared is not None)
        keys = [key for key in catalog.work if not key.startswith(_RESULTS)]
        self.seals.reset(keys, [key for key in keys if catalog.whole(key, "tasks", "share", "cache")])
        if self.journal:
            for found in remains:
                for label in found.labels.values():
                    self.journal.stamps |= label.stamps or {}

    def _blame(self, attempt: Attempt, suspects: list[int]) -> None:
        """There are several suspects when it isn't known which rank died first."""
        self._losses.update((attempt.key, "task", task) for task in suspects)
        if guilty := sorted(task for task in suspects if self._losses[attempt.key, "task", task] >= _MOST_KILLS):
            raise FatalTask(
                f"The task for partition {' or '.join(map(str, guilty[:20]))} of {' | '.join(attempt.steps)} killed "
                f"its rank {_MOST_KILLS} times. It may crash in native code, call os._exit, or run out of memory."
            ) from None
