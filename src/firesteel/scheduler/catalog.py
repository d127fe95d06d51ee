"""The sealed work that earlier ranks left, and which of the new ranks is to adopt each file."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from firesteel.plan.nodes import Node
from firesteel.plan.sealing import Kind, Layout, Remains

# For each rank, the parts to take from each file.
Files = list[dict[str, list[int]]]


class Part(NamedTuple):
    """`rank` has found the file, so it can read it."""

    path: str
    rank: int
    run: str


class Catalog:
    def __init__(self, remains: Sequence[Remains] = (), hosts: Sequence[str] = (), is_shared: bool = False) -> None:
        self._hosts, self._is_shared = hosts, is_shared
        self.work: dict[str, dict[Layout, dict[int, Part]]] = {}
        for rank, found in enumerate(remains):
            for path, label in found.labels.items():
                parts = self.work.setdefault(label.key, {}).setdefault(label.layout, {})
                parts |= dict.fromkeys(label.parts, Part(path, rank, label.run))

    def parts(self, key: str, layout: Layout) -> dict[int, Part]:
        return self.work.get(key, {}).get(layout, {})

    def whole(self, key: str, *kinds: Kind, needed: Sequence[int] | None = None) -> Layout | None:
        """A layout of which no part is missing, so that its lineage is not needed."""
        for layout, parts in self.work.get(key, {}).items():
            if layout.kind in kinds and parts.keys() >= set(range(layout.parts) if needed is None else needed):
                return layout
        return None

    def forget(self, path: str) -> bool:
        """Whether it had the file."""
        found = False
        for layouts in self.work.values():
            for layout, parts in layouts.items():
                layouts[layout] = {number: part for number, part in parts.items() if part.path != path}
                found |= len(layouts[layout]) < len(parts)
        return found

    def deal(self, parts: dict[int, Part], ranks: int) -> Files:
        """Each file to one rank that can read it, evenly."""
        by_file: dict[Part, list[int]] = defaultdict(list)
        for number, part in sorted(parts.items()):
            by_file[part].append(number)
        readers: dict[str, list[int]] = defaultdict(list)
        for rank in range(ranks if parts else 0):
            readers[self._view(rank)].append(rank)
        files: Files = [{} for _ in range(ranks)]
        turns: Counter[str] = Counter()
        for part, numbers in by_file.items():
            view = self._view(part.rank)
            files[readers[view][turns[view] % len(readers[view])]][part.path] = numbers
            turns[view] += 1
        return files

    def at_homes(self, node: Node, parts: Iterable[tuple[int, Part]]) -> Files:
        """Each cached partition to its home, if it can be read from there."""
        files: Files = [{} for _ in self._hosts]
        for index, part in parts:
            home = node.home(index, len(files))
            if self._view(home) == self._view(part.rank):
                files[home].setdefault(part.path, []).append(index)
        return files

    def _view(self, rank: int) -> str:
        """Ranks with the same view see the same files."""
        return "" if self._is_shared else self._hosts[rank]
