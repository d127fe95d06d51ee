"""An RDD's definition: nodes, and the narrow steps after them, which stay a plain list until a consumer closes it."""

from __future__ import annotations

from collections.abc import Sequence
from weakref import WeakSet

from firesteel.plan.closure import Closure
from firesteel.plan.nodes import Node, Pipe, Shuffle
from firesteel.plan.routes import Route
from firesteel.plan.steps import Step

# What no live lineage can reach is dropped from the ranks.
live: WeakSet[Lineage] = WeakSet()


class Lineage:
    """`shared_side` is as for a `Pipe`."""

    __slots__ = ("__weakref__", "inputs", "shared_side", "steps")

    def __init__(self, inputs: Sequence[Node], steps: tuple[Step, ...] = (), shared_side: int | None = None) -> None:
        self.inputs, self.steps, self.shared_side = inputs, steps, shared_side
        live.add(self)

    @property
    def partitions(self) -> int:
        return self.inputs[self.shared_side == 0].partitions

    def then(self, *steps: Step) -> Lineage:
        return Lineage(self.inputs, self.steps + steps, self.shared_side)

    def close(self) -> Node:
        """One node for it all. This is the moment at which the functions' captured values are fixed."""
        return Pipe(self.inputs, Closure(self.steps), self.shared_side) if self.steps else self.inputs[0]

    def closed(self) -> Lineage:
        return Lineage([self.close()])

    def shuffle(self, route: Route, partitions: int) -> Lineage:
        return Lineage([Shuffle(self.close(), route, partitions)])
