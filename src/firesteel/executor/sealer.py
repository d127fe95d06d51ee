"""Writes finished work to files on a timer. It has a thread, so that a long task or a slow disk delays nothing."""

from __future__ import annotations

import os
import sys
import threading
import time
from collections import Counter, defaultdict, deque
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple
from weakref import WeakSet

from firesteel.checkpoint import HURRY, SEALED
from firesteel.executor.holdings import Holdings
from firesteel.operators.buckets import Buckets
from firesteel.plan.sealing import BYTES_A_SECOND, Label, Sealed, Sealing, Stamps

if TYPE_CHECKING:
    from firesteel.checkpoint.stamps import Witness
    from firesteel.transport.comm import Comm

_TICK = 0.2


class _Order(NamedTuple):
    """A file to write or, with no label, the key of those to remove."""

    key: str
    label: Label | None
    content: dict[int, Any]
    nbytes: int = 0


class Sealer:
    def __init__(self, comm: Comm, holdings: Holdings, node_scratch: Path) -> None:
        self._comm, self._holdings, self._node_scratch = comm, holdings, node_scratch
        # The files that this rank is to remove, by key, and the holdings that are in files or on their way.
        self.paths: dict[str, list[str]] = defaultdict(list)
        self.taken: WeakSet[Buckets] = WeakSet()
        self._plan: Sealing | None = None
        self._tasks: dict[int, tuple[Any, int]] = {}
        # How many of the partitions that this stage has cached are from tasks that have finished.
        self._settled = 0
        self._orders: deque[_Order] = deque()
        # The store counts a block's release, and only the main thread may touch the store.
        self._written: deque[_Order] = deque()
        self._witness: Witness | None = None
        self._reported: Stamps = {}
        self._on_disk: Counter[str] = Counter()
        self._nbytes, self._has_failed, self._has_all_tasks = 0, False, False
        self._started = self._last_round = 0.0
        self._lock, self._closing = threading.Lock(), threading.Event()
        self._thread = threading.Thread(target=self._work, daemon=True, name="firesteel-sealer")

    def close(self) -> None:
        self._closing.set()
        if self._thread.is_alive():
            self._thread.join()

    def begin_stage(self, plan: Sealing | None) -> None:
        if plan is None:
            return
        with self._lock:
            self._plan, self._tasks, self._has_all_tasks, self._settled = plan, {}, False, 0
            self._started = self._last_round = time.monotonic()
            self._orders += [_Order(key, None, {}) for key in plan.discarded if self._orders or key in self.paths]
            self._take_holdings(plan, 0.0)
        self._release()
        if self._thread.ident is None:
            self._thread.start()
            if plan.directory:
                from firesteel.checkpoint.stamps import witness

                self._witness = witness()
                self._witness.ignored += (f"{self._node_scratch}/",)

    def add_task(self, task: int, content: Any, nbytes: int) -> None:
        if self._plan and self._plan.tasks:
            with self._lock:
                self._tasks[task], self._settled = (content, nbytes), len(self._holdings.added)
        self._release()

    def end_tasks(self, will_be_read: bool) -> None:
        """Sealing the rest of a long stage's tasks saves sealing the whole of its shuffle."""
        if plan := self._plan:
            with self._lock:
                if will_be_read and plan.tasks and time.monotonic() - self._started >= plan.interval:
                    self._take_round(plan, self._credit(plan))
                    self._has_all_tasks = not self._tasks and not self._has_failed
                self._tasks, self._settled = {}, 0

    def account(self, output: int | None) -> Sealed | None:
        if (plan := self._plan) is None:
            return None
        with self._lock:
            nodes = [node for node, *_ in plan.holdings + plan.growing] + ([] if output is None else [output])
            left = {node: _size(parts) for node in nodes if (parts := self._untaken(node))}
            nbytes, self._nbytes = self._nbytes, 0
            before, self._reported = self._reported, self._witness.look() if self._witness else {}
            stamps = dict(self._reported.items() - before.items())
            is_writing = self._has_failed or any(order.label for order in list(self._orders))
            return Sealed(left, nbytes, self._has_all_tasks, is_writing, stamps)

    def _release(self) -> None:
        while self._written:
            self._written.popleft().content.clear()

    # Choosing what to write. These need the lock.

    def _credit(self, plan: Sealing) -> float:
        return plan.credit + BYTES_A_SECOND * (time.monotonic() - self._started) - self._nbytes

    def _untaken(self, node: int) -> dict[int, Buckets]:
        if share := self._holdings.shares.get(node):
            return {} if share.buckets in self.taken else {self._comm.rank: share.buckets}
        return {index: kept for index, kept in self._holdings.cached(node).items() if kept not in self.taken}

    def _take_holdings(self, plan: Sealing, age: float) -> None:
        for node, label, delay in plan.holdings:
            if delay <= age:
                self._take_node(node, label)

    def _take_node(self, node: int, label: Label) -> None:
        share, parts = self._holdings.shares.get(node), self._untaken(node)
        self.taken.update(parts.values())
        if share is None:
            self._take(label, parts, _size(parts))
        # Every rank has the whole of a shuffle of one part.
        elif parts and (label.layout.parts > 1 or self._comm.rank == 0):
            self._take(label, {self._comm.rank: share}, _size(parts))

    def _take_round(self, plan: Sealing, credit: float) -> None:
        self._last_round, tasks, nbytes = time.monotonic(), {}, 0
        for task, (content, size) in list(self._tasks.items()):
            if nbytes + size <= max(0.0, credit):
                tasks[task], nbytes = content, nbytes + size
                del self._tasks[task]
        if plan.tasks:
            self._take(plan.tasks, tasks, nbytes)
        # A partition goes only with its task, which has the updates that computing it made to accumulators.
        settled = {(node, index) for node, index, _ in self._holdings.added[: 0 if self._tasks else self._settled]}
        for node, label in plan.growing:
            parts = {index: kept for index, kept in self._untaken(node).items() if (node, index) in settled}
            if (nbytes := nbytes + _size(parts)) <= credit:
                self.taken.update(parts.values())
                self._take(label, parts, _size(parts))

    def _take(self, label: Label, content: dict[int, Any], nbytes: int) -> None:
        if content and not self._has_failed:
            stamps = self._witness.look() if self._witness else None
            self._orders.append(_Order(label.key, label._replace(parts=tuple(content), stamps=stamps), content, nbytes))
            self._nbytes += nbytes

    # The thread.

    def _work(self) -> None:
        while (plan := self._plan) and not self._closing.wait(min(_TICK, plan.interval / 2)):
            self._take_what_is_due()
            while self._orders and not self._closing.is_set():
                self._carry_out(self._orders[0], plan.directory)
                self._written.append(self._orders.popleft())

    def _take_what_is_due(self) -> None:
        with self._lock:
            plan, now = self._plan, time.monotonic()
            assert plan
            if plan.directory and os.path.exists(f"{plan.directory}/{HURRY}"):
                self._take_holdings(plan, float("inf"))
                self._take_round(plan, float("inf"))
            self._take_holdings(plan, now - self._started)
            if now - self._last_round >= plan.interval:
                self._take_round(plan, self._credit(plan))

    def _carry_out(self, order: _Order, shared: str | None) -> None:
        from firesteel.checkpoint import blocks

        directory = shared or str(self._node_scratch)
        if order.label is None:
            # What would have replaced them may not have been written.
            for path in () if self._has_failed else self.paths.pop(order.key, ()):
                with suppress(OSError):
                    os.unlink(path)
            del self._on_disk[order.key]
            return
        path = f"{directory}/{order.key}-{os.urandom(6).hex()}{SEALED}"
        try:
            self._check_room(directory, order.nbytes)
            # Node scratch is of no use after a crash of its machine.
            blocks.save(path, order.label, order.content, is_durable=shared is not None)
            self.paths[order.key].append(path)
            self._on_disk[order.key] += order.nbytes
        except Exception as error:
            if not self._has_failed:
                warning = f"rank {self._comm.rank} can't write checkpoints to {directory}, and goes on without"
                print(f"firesteel: {warning}: {error}", file=sys.stderr)
            self._has_failed = True

    def _check_room(self, directory: str, nbytes: int) -> None:
        """Spills and outputs may need the same disk, and a job can't do without those."""
        disk, sharers = os.statvfs(directory), self._comm.node_size
        if (self._on_disk.total() + 2 * nbytes) * sharers > disk.f_bavail * disk.f_frsize:
            raise OSError("they would take more than half of the free space")


def _size(parts: dict[int, Buckets]) -> int:
    return sum([part.nbytes for part in parts.values()])
