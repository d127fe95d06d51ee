"""Names for nodes that are the same in the next run of a program only if the nodes compute the same records."""

from __future__ import annotations

from collections import Counter
from weakref import WeakKeyDictionary

from firesteel.checkpoint.fingerprint import digest, of_bytes, of_pickle, of_value
from firesteel.plan.nodes import Checkpoint, Given, Node, Only, Pipe, Scan, Shuffle
from firesteel.shared.broadcast import Broadcast


class Keys:
    def __init__(self) -> None:
        self.nodes: WeakKeyDictionary[Node, str] = WeakKeyDictionary()
        self._broadcasts: dict[int, str] = {}
        # Two nodes that look alike may still draw different random numbers.
        self._seen: Counter[str] = Counter()

    def name(self, root: Node) -> list[Node]:
        """Gives keys to a node and its ancestors, and returns those that had none."""
        pending, named = [root], []
        while pending:
            node = pending[-1]
            if node in self.nodes:
                pending.pop()
            elif unnamed := [parent for parent in node.parents if parent not in self.nodes]:
                pending += unnamed
            else:
                parents = [self.nodes[parent] for parent in node.parents]
                content = digest(type(node).__name__, node.partitions, parents, self._content(node))
                self._seen[content] += 1
                self.nodes[node] = f"{content}.{self._seen[content]}"
                named.append(node)
        return named

    def _content(self, node: Node) -> object:
        match node:
            case Scan():
                return of_value(node.source), node.source.fingerprint()
            case Given():
                is_small = sum(len(lot) for lots in node.slices for lot in lots) < 1 << 20
                return [[of_pickle(lot) if is_small else of_bytes(lot) for lot in lots] for lots in node.slices]
            case Pipe():
                values = sorted(map(self._of_broadcast, node.closure.broadcasts.values()))
                return of_pickle(node.closure.pickled), values, node.shared_side
            case Checkpoint():
                return node.directory
            case Only():
                return list(node.indices)
            case Shuffle():
                return node.route
        return None

    def _of_broadcast(self, broadcast: Broadcast) -> str:
        if broadcast.id not in self._broadcasts:
            self._broadcasts[broadcast.id] = digest(broadcast.id, broadcast.frozen and of_pickle(*broadcast.frozen))
        return self._broadcasts[broadcast.id]
