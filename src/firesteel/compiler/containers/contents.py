"""What a dict holds, as a type that widens while a trace settles."""

from __future__ import annotations

from functools import reduce
from itertools import accumulate

from firesteel.compiler.ir import I64
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import SCALARS, Dead, TupleType, Type

MAX_NAMES = 62  # a Dict has a bit for each

Name = str | int


class Fields(Type):
    """The contents of a Dict: a bit for each name that is present, and the values. Names arrive in this order."""

    shape = "the contents of a dict"

    def __init__(self, types: dict[Name, Type]) -> None:
        self.types, self.names, self.key = types, list(types), tuple(types.items())
        self.layout = (I64, *[part for type in types.values() for part in type.layout])
        self.lasting = all(type.lasting for type in types.values())
        self.offsets = list(accumulate([type.size for type in types.values()], initial=8))

    def entries(self, t: Trace) -> Entries:
        pairs: list[Type] = [pair_type(SCALARS[type(name)], value) for name, value in self.types.items()]
        return Entries(reduce(t.join, pairs) if pairs else None)

    def join(self, t: Trace, other: Fields | Entries) -> Type:
        if isinstance(other, Fields):
            types = self.types | {name: t.join(self.types.get(name, own), own) for name, own in other.types.items()}
            if len(types) <= MAX_NAMES and [name for name in types if name in other.types] == other.names:
                return Fields(types)
        return self.entries(t).join(t, other)

    def durable(self, t: Trace) -> Type:
        return Fields({name: type.durable(t) for name, type in self.types.items()})


class Entries(Type):
    """The contents of a Dict that is a Table (see ext/hashtables.pxd). `pair` is None if it is always empty."""

    shape = Fields.shape

    def __init__(self, pair: Type | None) -> None:
        self.key = self.pair = pair
        self.layout, self.lasting = (I64, *(pair.layout if pair else ())), pair is None or pair.lasting

    def entries(self, t: Trace) -> Entries:
        return self

    def join(self, t: Trace, other: Fields | Entries) -> Type:
        theirs = other.entries(t).pair
        return Entries(t.join(self.pair, theirs) if self.pair and theirs else self.pair or theirs)

    def durable(self, t: Trace) -> Type:
        return Entries(self.pair and self.pair.durable(t))

    def part(self, which: int) -> tuple[Type, int]:
        """The type and the offset of an entry's key, or of its value."""
        if not isinstance(self.pair, TupleType):
            raise Dead
        return self.pair.fields[which], 8 + which * self.pair.fields[0].size


def pair_type(key: Type, value: Type) -> Type:
    return TupleType([key, value], tuple, ())
