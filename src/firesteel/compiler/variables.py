"""Values that cross branches and go round loops."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NoReturn

from firesteel.compiler.hints import Site
from firesteel.compiler.ir import Block
from firesteel.compiler.values import Dead, Type, Value

if TYPE_CHECKING:
    from firesteel.compiler.trace import Trace


class Place:
    """Slots for a value of one type."""

    def __init__(self, t: Trace, type: Type) -> None:
        self.t, self.type, self.slots = t, type, [t.slot(part) for part in type.layout]

    def get(self) -> Value:
        return self.type.build(self.t, iter([slot.get() for slot in self.slots]))

    def set(self, value: Value) -> None:
        for slot, part in zip(self.slots, self.t.convert(value, self.type).parts, strict=True):
            slot.set(part)


class Variable(Place):
    """A place for values whose types aren't all known yet, such as the running total of a loop."""

    def __init__(self, t: Trace, initial: Value, site: Site | None = None) -> None:
        self.site = t.site() if site is None else site
        super().__init__(t, t.hints.widen(t, self.site, initial.type))
        super().set(initial)

    def set(self, value: Value) -> None:
        if self.t.hints.widen(self.t, self.site, value.type) == self.type:
            super().set(value)


class Merge:
    """Where paths meet, each bringing the same number of values."""

    def __init__(self, t: Trace) -> None:
        self.t = t
        self.paths: list[tuple[Block, Sequence[Value]]] = []

    def add(self, *values: Value) -> None:
        """Ends the current block here."""
        self.paths.append((self.t.block, values))

    def leave(self, *values: Value) -> NoReturn:
        """Ends the current path here, as `break` or `return` would."""
        self.add(*values)
        raise Dead

    def finish(self) -> Sequence[Value]:
        """Goes on from the meeting point."""
        t, paths = self.t, self.paths
        if not paths:
            raise Dead
        if len(paths) == 1:
            t.block = paths[0][0]
            return paths[0][1]
        merged, places = list(paths[0][1]), {}
        for at, (first, *others) in enumerate(zip(*[values for _, values in paths], strict=True)):
            if any(other is not first for other in others):
                type = first.type
                for other in others:
                    type = t.join(type, other.type)
                places[at] = Place(t, type)
        meeting = t.new_block()
        for block, values in paths:
            with t.inside(block):
                for at, place in places.items():
                    place.set(values[at])
                t.jump(meeting)
        t.block = meeting
        for at, place in places.items():
            merged[at] = place.get()
        return merged
