"""Decides what the ranks seal and when, and when a sealed file is no longer needed."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable

from firesteel.plan.nodes import Checkpoint, Node, Pipe
from firesteel.plan.sealing import BYTES_A_SECOND, Label, Sealed, Sealing
from firesteel.scheduler.inventory import Inventory

# The interval grows with the job's age and with the ranks, to keep files few on a shared file system.
_LEAST_INTERVAL = 2.0
_MOST_INTERVAL = 300.0
_SHARE_OF_AGE = 0.02
_FILES_A_SECOND = 50


class Seals:
    """The timer and the budget last as long as the context; the rest is of one generation of ranks."""

    def __init__(self, directory: str | None, interval: float | None) -> None:
        self._directory, self._interval = directory, interval
        self._born = self._last = self._stage_began = time.monotonic()
        self._spent = 0
        self.reset((), ())

    def reset(self, keys: Iterable[str], whole: Iterable[str]) -> None:
        """New ranks have found files of `keys`."""
        # Those that may have files, and those that have all their files.
        self.keys, self.whole = set(keys), set(whole)
        # By node, what is held but not sealed, and the most bytes that a rank has of it.
        self._unsealed: dict[int, tuple[Label, int]] = {}
        # Those of them that are yet to be read, or are cached. Any other is sealed only when it is read again.
        self._wanted: set[int] = set()
        self._discarded: list[str] = []
        self._has_news = self._is_writing = False

    def plan(self, inputs: set[int], growing: list[tuple[int, Label]], tasks: Label | None, ranks: int) -> Sealing:
        now = self._stage_began = time.monotonic()
        age = now - self._born
        interval = self._interval or min(
            _MOST_INTERVAL, max(_LEAST_INTERVAL, _SHARE_OF_AGE * age, ranks / _FILES_A_SECOND)
        )
        credit = left = BYTES_A_SECOND * age - self._spent
        holdings = []
        candidates = (inputs | self._wanted) & self._unsealed.keys()
        for node in sorted(candidates, key=lambda node: (node not in inputs, self._unsealed[node][1])):
            label, nbytes = self._unsealed[node]
            left -= nbytes
            holdings.append((node, label, max(0.0, self._last + interval - now, -left / BYTES_A_SECOND)))
        growing = [(node, label) for node, label in growing if label.key not in self.whole]
        discarded, self._discarded = self._discarded, []
        return Sealing(self._directory, interval, credit, holdings, growing, tasks, discarded)

    def note(self, plan: Sealing, accounts: list[Sealed], inputs: set[int], inventory: Inventory) -> None:
        """After a stage, once the inventory knows of it."""
        self._spent += max(account.nbytes for account in accounts)
        self._is_writing = any(account.is_writing for account in accounts)
        left = _most_left(accounts)
        # Ranks go on sealing between stages, so any of these may come to have files.
        self.keys.update(label.key for _, label, *_ in plan.holdings + plan.growing)
        self._wanted -= {node for node in inputs if node not in inventory.cached}
        self._unsealed |= {node: (label, left.get(node, 0)) for node, label in plan.growing}
        self._wanted.update(node for node, _ in plan.growing)
        due = {node: min(time.monotonic(), self._stage_began + delay) for node, _, delay in plan.holdings}
        for node, label, *_ in plan.holdings + plan.growing:
            is_held = node in inventory.shuffles or len(inventory.cached.get(node, ())) == label.layout.parts
            if is_held and node not in left:
                self._complete(node, label, due.get(node, self._last))
        for node in [node for node in self._unsealed if not inventory.has_some(node)]:
            del self._unsealed[node]
            self._wanted.discard(node)

    def note_shuffle(self, node: int, label: Label, accounts: list[Sealed]) -> None:
        self.keys.add(label.key)
        if all(account.has_all_tasks for account in accounts):
            self._complete(node, label, time.monotonic())
        elif label.key not in self.whole:
            self._unsealed[node] = label, _most_left(accounts).get(node, 0)
            self._wanted.add(node)

    def _complete(self, node: int, label: Label, when: float) -> None:
        self._unsealed.pop(node, None)
        self._wanted.discard(node)
        self.whole.add(label.key)
        self._last, self._has_news = max(self._last, when), True

    def discard(self, key: str) -> None:
        self.keys.discard(key)
        self.whole.discard(key)
        self._discarded.append(key)

    def unneeded(self, roots: Iterable[Node], key_of: Callable[[Node], str | None]) -> set[str]:
        """The keys that no root can need, once later work is safely in files."""
        if not self._has_news or self._is_writing:
            return set()
        self._has_news = False
        reached, needed, pending = set(), set(), list(roots)
        while pending:
            if (node := pending.pop()).id not in reached:
                reached.add(node.id)
                needed.add(key := key_of(node))
                if key not in self.whole and not (isinstance(node, Checkpoint) and node.edition):
                    pending += node.parents
                    pending += [node.improved] if isinstance(node, Pipe) and node.improved else []
        return self.keys - needed


def _most_left(accounts: list[Sealed]) -> dict[int, int]:
    left: dict[int, int] = {}
    for account in accounts:
        left |= {node: nbytes for node, nbytes in account.left.items() if nbytes >= left.get(node, 0)}
    return left
