"""Lists, and tuples of any length.

One that is never changed takes whichever form is cheapest: a `Literal`, an `Array`, or a view of a column. One
that is changed anywhere, or that meets another form in a variable, is a `List` in the arena.
"""

from __future__ import annotations

import builtins
from collections.abc import Iterator, Sequence
from functools import partial, reduce
from typing import Any

from firesteel.compiler.dispatch import Stepper, for_each, get_item, length
from firesteel.compiler.hints import Site
from firesteel.compiler.ir import I64, PTR, Block, Operand, Reg
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import Dead, Iter, Number, Tuple, Type, Unsupported, Value

_FIRST_CAPACITY = 8


class SeqType(Type):
    def __init__(self, site: Site, kind: type, form: Any, layout: tuple[str, ...]) -> None:
        self.site, self.kind, self.form, self.layout = site, kind, form, layout
        self.key, self.shape = (site, kind, form), kind

    def item_type(self, t: Trace) -> Type | None:
        """None for a sequence that is always empty."""
        raise NotImplementedError

    def join(self, t: Trace, other: SeqType) -> Type:
        t.hints.link(t, self.site, other.site)
        if type(self) is type(other) and self.form == other.form:
            return self
        for source in (self, other):
            if not isinstance(source, ListType) and (item := source.item_type(t)) is not None:
                t.hints.widen(t, self.site, item)
        return ListType(self.site, self.kind)

    def durable(self, t: Trace) -> Type:
        if (item := self.item_type(t)) is not None:
            t.hints.widen(t, self.site, item.durable(t))
        return ListType(self.site, self.kind)

    def convert(self, t: Trace, value: Seq) -> Value:
        return self.build(t, iter(value.parts))


class Seq(Value):
    """A sequence of the Python class `kind`, made at `site`."""

    site: Site

    @property
    def type(self) -> SeqType:
        raise NotImplementedError

    def length(self, t: Trace) -> Reg:
        raise NotImplementedError

    def item(self, t: Trace, index: Reg) -> Value:
        """`index` is within the sequence."""
        raise NotImplementedError

    def window(self, t: Trace, start: Reg, count: Reg, kind: builtins.type) -> Seq:
        """A new sequence of `count` items from `start`, all within this one."""
        result = List.empty(t, kind)
        with t.counting(start + count, start) as index:
            result.append(t, self.item(t, index))
        return result

    def iterate(self, t: Trace) -> Iter:
        position = t.slot(0)

        def step(done: Block) -> Value:
            index = position.get()
            t.jump_if(index >= self.length(t), done)
            position.set(index + 1)
            return self.item(t, index)

        return Stepper(step)

    def settled(self, t: Trace) -> Seq:
        """Call this on a new sequence that isn't a List: it becomes one if the program goes on to change it."""
        return List.copy(t, self, self.site) if self.kind is list and t.hints.is_mutated(self.site) else self

    def mutable(self, t: Trace) -> List:
        """Call this before changing a list."""
        t.hints.mutate(self.site)
        # If it isn't a List this trace is stale, and goes on only to gather more hints.
        return t.changing(self if isinstance(self, List) else List.copy(t, self, self.site))


class ListType(SeqType):
    def __init__(self, site: Site, kind: type) -> None:
        super().__init__(site, kind, None, (PTR,))

    def item_type(self, t: Trace) -> Type | None:
        return t.hints.type_at(self.site)

    def build(self, t: Trace, parts: Iterator[Reg]) -> List:
        return List(next(parts), self.site, self.kind)

    def convert(self, t: Trace, value: Seq) -> Value:
        return super().convert(t, value) if isinstance(value, List) else List.copy(t, value, self.site)


class List(Seq):
    """`header` points to the address of the items, their count, and the room for them."""

    def __init__(self, header: Reg, site: Site, kind: builtins.type = list) -> None:
        self.header, self.site, self.kind = header, site, kind

    @classmethod
    def empty(cls, t: Trace, kind: builtins.type = list, site: Site | None = None) -> List:
        made = cls(t.allocate(24), t.site() if site is None else site, kind)
        made.header.store(made.header)
        made.header.store(0, 1)
        made.header.store(0, 2)
        return made

    @classmethod
    def copy(cls, t: Trace, source: Seq, site: Site | None = None, kind: builtins.type | None = None) -> List:
        made = cls.empty(t, kind or source.kind, site)
        made.extend(t, source)
        return made

    @property
    def type(self) -> ListType:
        return ListType(self.site, self.kind)

    @property
    def parts(self) -> Sequence[Reg]:
        return (self.header,)

    def extent(self, t: Trace) -> tuple[Reg, None]:
        return self.header, None

    def length(self, t: Trace) -> Reg:
        return self.header.load(I64, 1)

    def resize(self, length: Operand) -> None:
        """Sets the length, for which there is room."""
        self.header.store(length, 1)

    def successor(self, t: Trace) -> List:
        """A copy of a list that is never changed, to be extended at once.

        It shares the items and takes over the spare room, so repeating `a = a + [x]` takes linear time.
        """
        made = List(t.allocate(24), self.site, self.kind)
        t.copy(made.header, self.header, 24)
        self.header.store(self.length(t), 2)
        return made

    def address(self, item: Type, index: Operand) -> Reg:
        return self.header.load(PTR) + self.header.code.reg(index) * item.size

    def item(self, t: Trace, index: Reg) -> Value:
        if (item := t.hints.type_at(self.site)) is None:
            raise Dead
        return item.load(t, self.address(item, index))

    def put(self, t: Trace, index: Operand, value: Value) -> None:
        item = t.hints.widen(t, self.site, value.type)
        item.store(t, self.address(item, index), value)

    def reserve(self, t: Trace, item: Type, count: Reg) -> None:
        """Makes room for `count` items in all."""
        capacity = self.header.load(I64, 2)
        with t.when(count > capacity):
            t.guard(count < 2**40)
            capacity = t.most(t.most(count, capacity * 2), _FIRST_CAPACITY)
            items = t.allocate(capacity * item.size)
            with t.when(self.length(t) > 0):
                t.copy(items, self.header.load(PTR), self.length(t) * item.size)
            self.header.store(items)
            self.header.store(capacity, 2)

    def append(self, t: Trace, value: Value) -> None:
        length = self.length(t)
        self.reserve(t, t.hints.widen(t, self.site, value.type), length + 1)
        self.put(t, length, value)
        self.resize(length + 1)

    def extend(self, t: Trace, items: Value) -> None:
        source = as_seq(t, items)
        if source is None:
            for_each(t, items, partial(self.append, t))
        elif (item := source.type.item_type(t)) is not None:
            length, count = self.length(t), source.length(t)
            self.reserve(t, t.hints.widen(t, self.site, item), length + count)
            if isinstance(source, Literal):
                for offset, value in enumerate(source.items):
                    self.put(t, length + offset, value)
            else:
                with t.counting(count) as index:
                    self.put(t, length + index, source.item(t, index))
            self.resize(length + count)

    def window(self, t: Trace, start: Reg, count: Reg, kind: builtins.type) -> Seq:
        item = t.hints.type_at(self.site)
        if item is None or t.hints.is_mutated(self.site):
            return super().window(t, start, count, kind)
        return Array(self.address(item, start), count, item, t.site(), kind).settled(t)


class ArrayType(SeqType):
    def __init__(self, site: Site, kind: type, item: Type) -> None:
        super().__init__(site, kind, item, (PTR, I64))

    def item_type(self, t: Trace) -> Type:
        item: Type = self.form
        return item

    def build(self, t: Trace, parts: Iterator[Reg]) -> Array:
        return Array(next(parts), next(parts), self.form, self.site, self.kind)


class Array(Seq):
    """`count` items that lie at `data`, each as `Type.store` leaves it: a str is a pointer and a size."""

    def __init__(self, data: Reg, count: Reg, item: Type, site: Site, kind: builtins.type = list) -> None:
        self.data, self.count, self.item_type, self.site, self.kind = data, count, item, site, kind

    @property
    def type(self) -> ArrayType:
        return ArrayType(self.site, self.kind, self.item_type)

    @property
    def parts(self) -> Sequence[Reg]:
        return self.data, self.count

    def length(self, t: Trace) -> Reg:
        return self.count

    def item(self, t: Trace, index: Reg) -> Value:
        return self.item_type.load(t, self.data + index * self.item_type.size)

    def window(self, t: Trace, start: Reg, count: Reg, kind: builtins.type) -> Seq:
        return Array(self.data + start * self.item_type.size, count, self.item_type, t.site(), kind).settled(t)


class LiteralType(SeqType):
    def __init__(self, site: Site, kind: type, items: Sequence[Type]) -> None:
        super().__init__(site, kind, tuple(items), tuple([part for item in items for part in item.layout]))
        self.lasting = all(item.lasting for item in items)

    def item_type(self, t: Trace) -> Type | None:
        return reduce(t.join, self.form) if self.form else None

    def build(self, t: Trace, parts: Iterator[Reg]) -> Literal:
        return Literal([item.build(t, parts) for item in self.form], self.site, self.kind)

    def join(self, t: Trace, other: SeqType) -> Type:
        if not isinstance(other, LiteralType) or len(other.form) != len(self.form):
            return super().join(t, other)
        t.hints.link(t, self.site, other.site)
        return LiteralType(self.site, self.kind, list(map(t.join, self.form, other.form)))

    def durable(self, t: Trace) -> Type:
        return LiteralType(self.site, self.kind, [item.durable(t) for item in self.form])

    def convert(self, t: Trace, value: Seq) -> Value:
        assert isinstance(value, Literal)
        return Literal(list(map(t.convert, value.items, self.form)), self.site, self.kind)


class Literal(Seq):
    """A fixed number of items, each with its own type, in registers."""

    def __init__(self, items: Sequence[Value], site: Site, kind: builtins.type = list) -> None:
        self.items, self.site, self.kind = tuple(items), site, kind

    @property
    def type(self) -> LiteralType:
        return LiteralType(self.site, self.kind, [item.type for item in self.items])

    @property
    def parts(self) -> Sequence[Reg]:
        return [part for item in self.items for part in item.parts]

    def length(self, t: Trace) -> Reg:
        return t.reg(len(self.items))

    def item(self, t: Trace, index: Reg) -> Value:
        if index.literal is not None and 0 <= index.literal < len(self.items):
            return self.items[int(index.literal)]
        if not self.items:
            raise Dead
        return t.cases(index, [partial(self.items.__getitem__, at) for at in range(len(self.items))])


def as_seq(t: Trace, value: Value) -> Seq | None:
    """`value` as a Seq of what iterating over it gives, if it is one or is a fixed tuple."""
    if isinstance(value, Tuple) and issubclass(value.kind, tuple):
        return Literal(value.items, t.site(), tuple)
    return value if isinstance(value, Seq) and value.kind not in (dict, set) else None


def sequence(t: Trace, items: Sequence[Value], kind: type = list) -> Value:
    """A new list or tuple of these items."""
    return Tuple(items) if kind is tuple else Literal(items, t.site(), kind).settled(t)


def collected(t: Trace, items: Value, kind: type = list) -> List:
    """A new List of whatever `items` yields."""
    made = List.empty(t, kind)
    made.extend(t, items)
    return made


def transposed(t: Trace, sequences: Value) -> Iter:
    """`zip(*sequences)`, for any number of them."""
    rows, position = collected(t, sequences), t.slot(0)

    def cell(row: Value, index: Reg, done: Block) -> Value:
        if row.kind not in (list, tuple, str):
            raise Unsupported(f"zip(*...) of any number of {row.kind.__name__}")
        t.jump_if(index >= length(t, row), done)
        return get_item(t, row, Number(index))

    def step(done: Block) -> Value:
        index, column = position.get(), List.empty(t, tuple)
        t.jump_if(rows.length(t).eq(0), done)
        for_each(t, rows, lambda row: column.append(t, t.split(lambda own: cell(own, index, done), row)))
        position.set(index + 1)
        return column

    return Stepper(step)
