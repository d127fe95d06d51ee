"""What a function that runs in CPython might change behind the back of a kernel or a reducer.

A kernel reads its captures once, and each step runs a batch ahead of the next. Neither may show.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import Any

from firesteel.compiler.purity.escapes import Heap
from firesteel.compiler.purity.flow import follow
from firesteel.compiler.purity.objects import mutable_parts


class Footprint:
    """The sets hold ids of objects, names of variables, ".name" for an attribute, and the names in `escapes`."""

    def __init__(self, *functions: Any) -> None:
        self._heap = heap = Heap(functions, follow)
        self.reached = list(heap.reached.values())
        self.mutates = heap.mutates  # whether it changes anything in place, even what it made itself
        self.changes: set[Hashable] = heap.names_changed() | heap.ids_changed()

    @cached_property
    def uses(self) -> set[Hashable]:
        return self.changes | self._heap.names_used() | mutable_parts(self.reached)

    @property
    def is_closed(self) -> bool:
        """Whether it uses nothing that other code could change."""
        return not (self.changes or self._heap.names_used() or self._heap.reaches_data())

    def disturbs(self, other: Footprint) -> bool:
        return bool(self.changes and self.changes & other.uses)


def are_entangled(earlier: Sequence[Any], later: Sequence[Any]) -> bool:
    """Whether it might show if the earlier functions ran some rows ahead of the later ones."""
    if (second := Footprint(*later)).is_closed:
        return False
    first = Footprint(*earlier)
    return first.disturbs(second) or second.disturbs(first)
