"""The forms that a set takes: a `Set` in the arena, laid out as CPython's is, or a view of a column."""

from __future__ import annotations

import builtins
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any

import numpy as np

from firesteel._ext import hashtables
from firesteel.columns.column import Array
from firesteel.compiler.containers.hashing import python_hash
from firesteel.compiler.containers.objects import containers_of
from firesteel.compiler.containers.searching import search
from firesteel.compiler.dispatch import Stepper, for_each, same_item
from firesteel.compiler.hints import Site
from firesteel.compiler.ir import I64, PTR, VOID, Block, Operand, Reg
from firesteel.compiler.readers import Reader, View, captured_column
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import Dead, Iter, Number, Tuple, Type, Value

# See ext/hashtables.pxd.
_MEMBERS, _MASK, _USED, _FILL = range(4)
_MEMBER = 16


class SetType(Type):
    """Of a view, if there is a reader of `items`."""

    def __init__(self, site: Site, kind: type, items: Reader | None = None) -> None:
        self.site, self.kind, self.items = site, kind, items
        self.key, self.layout = (site, kind, items), (I64, I64) if items else (PTR,)
        # A captured set may be large, so it isn't copied to share a variable with another.
        self.shape = (kind, items) if items and items.is_captured else kind

    def item_type(self, t: Trace) -> Type | None:
        return self.items.value_type(t) if self.items else t.hints.type_at(self.site)

    def build(self, t: Trace, parts: Iterator[Reg]) -> Value:
        if self.items:
            return StoredSet(View(self.items, next(parts), next(parts), self.site, self.kind))
        return Set(next(parts), self.site, self.kind)

    def join(self, t: Trace, other: SetType) -> Type:
        t.hints.link(t, self.site, other.site)
        if self.items is other.items:
            return self
        for items in filter(None, (self.items, other.items)):
            t.hints.widen(t, self.site, items.value_type(t))
        return SetType(self.site, self.kind)

    def durable(self, t: Trace) -> Type:
        if (item := self.item_type(t)) is not None:
            t.hints.widen(t, self.site, item.durable(t))
        return SetType(self.site, self.kind)

    def convert(self, t: Trace, value: AnySet) -> Value:
        return self.build(t, iter((value if self.items else value.table(t, self.site)).parts))


class AnySet(Value):
    site: Site

    @property
    def type(self) -> SetType:
        raise NotImplementedError

    def length(self, t: Trace) -> Reg:
        raise NotImplementedError

    def has(self, t: Trace, item: Value, hashed: Reg | None = None) -> Reg:
        """`hashed` is CPython's hash of `item`, if that is at hand."""
        raise NotImplementedError

    def table(self, t: Trace, site: Site | None = None) -> Set:
        raise NotImplementedError

    def iterate(self, t: Trace) -> Iter:
        raise NotImplementedError

    def unordered(self, t: Trace) -> Iter:
        """The items, for a use to which their order doesn't matter."""
        return self.iterate(t)

    def mutable(self, t: Trace) -> Set:
        """Call this before changing a set. If it isn't a Set this trace is stale."""
        t.hints.mutate(self.site)
        return t.changing(self.table(t, self.site))


class Set(AnySet):
    """Two unequal items with one hash, such as -1 and -2, replay the row."""

    def __init__(self, header: Reg, site: Site, kind: builtins.type) -> None:
        self.header, self.site, self.kind = header, site, kind

    @classmethod
    def empty(cls, t: Trace, kind: builtins.type, site: Site | None = None, mask: Operand = 7) -> Set:
        header = t.native("hashtables.set_new", PTR, t.arena, mask)
        t.replay_if(header.is_null())
        return cls(header, t.site() if site is None else site, kind)

    @property
    def type(self) -> SetType:
        return SetType(self.site, self.kind)

    @property
    def parts(self) -> Sequence[Reg]:
        return (self.header,)

    def extent(self, t: Trace) -> tuple[Reg, None]:
        return self.header, None

    def length(self, t: Trace) -> Reg:
        return self.header.load(I64, _USED)

    def table(self, t: Trace, site: Site | None = None) -> Set:
        return self

    def _item(self, t: Trace, member: Reg) -> Value:
        if (item := t.hints.type_at(self.site)) is None:
            raise Dead
        return item.load(t, member.load(PTR, 1))

    def _cell(self, t: Trace, item: Value) -> Reg:
        type = t.hints.widen(t, self.site, item.type)
        type.store(t, cell := t.allocate(type.size), item)
        return cell

    def _find(self, t: Trace, item: Value, hashed: Reg) -> tuple[Reg, Reg]:
        member = t.native("hashtables.set_find", PTR, self.header, hashed, pure=True)
        is_present = ~member.load(PTR, 1).is_null()
        with t.when(is_present):
            t.guard(same_item(t, self._item(t, member), item))
        return is_present, member

    def _resizing(self, t: Trace, name: str, *arguments: Operand) -> None:
        t.guard(t.native(f"hashtables.set_{name}", I64, t.arena, self.header, *arguments).ne(0))
        t.stored(self.header)

    def has(self, t: Trace, item: Value, hashed: Reg | None = None) -> Reg:
        return self._find(t, item, python_hash(t, item) if hashed is None else hashed)[0]

    def add(self, t: Trace, item: Value, hashed: Reg | None = None) -> None:
        t.hints.widen(t, self.site, item.type)
        hashed = python_hash(t, item) if hashed is None else hashed
        is_present, member = self._find(t, item, hashed)
        with t.when(~is_present):
            self._resizing(t, "insert", member, hashed, self._cell(t, item))

    def discard(self, t: Trace, item: Value, hashed: Reg | None = None) -> Reg:
        """Gives whether it was there."""
        is_present, member = self._find(t, item, python_hash(t, item) if hashed is None else hashed)
        with t.when(is_present):
            member.store(-1)
            member.store(0, 1)
            self.header.store(self.length(t) - 1, _USED)
        return is_present

    def expect(self, t: Trace, count: Reg) -> None:
        self._resizing(t, "expect", count)

    def tidy(self, t: Trace) -> None:
        self._resizing(t, "tidy")

    def is_like_its_copy(self, t: Trace) -> Reg:
        """Whether a copy would have its members in the same places."""
        used, size = self.length(t), self.header.load(I64, _MASK) + 1
        is_same_size = t.select(used < 5, size.eq(8), (used * 2 < size) & (used * 4 >= size))
        return is_same_size & used.eq(self.header.load(I64, _FILL))

    def become(self, t: Trace, other: Set) -> None:
        t.hints.link(t, self.site, other.site)
        t.copy(self.header, other.header, 32)
        t.stored(self.header)

    def merge(self, t: Trace, other: AnySet) -> None:
        with t.when(other.length(t) > 0):
            source = other.table(t)
            t.hints.link(t, self.site, source.site)
            with t.when(source.header.ne(self.header)):
                self.expect(t, source.length(t))
                is_new = self.header.load(I64, _FILL).eq(0)
                with t.when(is_new):
                    t.native("hashtables.set_adopt", VOID, self.header, source.header)
                with t.when(~is_new):
                    each_member(t, source, partial(self.add, t))

    def members(self, t: Trace) -> Iter:
        """Pairs of an item and its hash."""
        following, count = t.slot(0), self.length(t)

        def step(done: Block) -> Value:
            t.guard(self.length(t).eq(count))
            again = t.start()
            at = following.get()
            t.jump_if(at > self.header.load(I64, _MASK), done)
            following.set(at + 1)
            member = self.header.load(PTR, _MEMBERS) + at * _MEMBER
            t.jump_if(member.load(PTR, 1).is_null(), again)
            return Tuple([self._item(t, member), Number(member.load())])

        return Stepper(step)

    def iterate(self, t: Trace) -> Iter:
        members = self.members(t)
        return Stepper(lambda done: _fields(members.next(t, done))[0])


class Size(Set):
    """A set of which only the size was worked out. Any other use makes the trace stale, and marks the site `wanted`."""

    def __init__(self, t: Trace, count: Reg, kind: builtins.type, site: Site, wanted: Site) -> None:
        self._t, self._count, self.kind, self.site, self._wanted = t, count, kind, site, wanted

    @property
    def header(self) -> Reg:  # type: ignore[override]
        self._t.hints.mutate(self._wanted)
        return self._t.undefined(PTR)

    def length(self, t: Trace) -> Reg:
        return self._count


def _fields(member: Value) -> tuple[Value, Reg]:
    assert isinstance(member, Tuple)
    return member.items[0], member.items[1].parts[0]


def each_member(t: Trace, source: Value, body: Callable[..., object]) -> None:
    """Emits `body(item)` for any iterable, with the item's hash too if that is at hand."""
    if isinstance(source, Set) or (isinstance(source, StoredSet) and not source.rows.items.is_captured):
        t.each(source.table(t).members(t), lambda member: body(*_fields(member)))
    else:
        for_each(t, source, body)


class StoredSet(AnySet):
    """A set from a record is its items added in turn, as when it is unpickled. A captured one keeps its order."""

    def __init__(self, rows: View) -> None:
        self.rows, self.site, self.kind = rows, rows.site, rows.kind

    @property
    def type(self) -> SetType:
        return SetType(self.site, self.kind, self.rows.items)

    @property
    def parts(self) -> Sequence[Reg]:
        return self.rows.parts

    def length(self, t: Trace) -> Reg:
        return self.rows.count

    def has(self, t: Trace, item: Value, hashed: Reg | None = None) -> Reg:
        return search(t, self.rows.items, self.rows.start, self.rows.count, item) >= 0

    def iterate(self, t: Trace) -> Iter:
        return (self.rows if self.rows.items.is_captured else self.table(t)).iterate(t)

    def unordered(self, t: Trace) -> Iter:
        return self.rows.iterate(t)

    def table(self, t: Trace, site: Site | None = None) -> Set:
        made = Set.empty(t, self.kind, site)
        if self.rows.items.is_captured:
            with t.when(self.rows.count > 0):
                made.become(t, self._replica(t, made.site))
        else:
            t.each(self.rows.iterate(t), partial(made.add, t))
        return made

    def _replica(self, t: Trace, site: Site) -> Set:
        """A copy of a captured set, with every member in the same place."""
        if (key := ("layouts", self.rows.items)) not in t.hints.cache:
            t.hints.cache[key] = _layouts(self.rows.items)
        words, firsts = [t.argument(PTR, array.ctypes.data) for array in t.hints.cache[key]]
        layout = words + firsts.load(I64, self.rows.start) * 8
        made, places = Set.empty(t, self.kind, site, layout.load()), layout.load() + 1
        members, taken = made.header.load(PTR, _MEMBERS), t.slot(0)
        t.copy(members, layout + _MEMBER, places * _MEMBER)
        made.header.store(self.rows.count, _USED)
        made.header.store(layout.load(I64, 1), _FILL)
        with t.counting(places) as at, t.when(members.load(I64, at * 2 + 1).ne(0)):
            members.store(made._cell(t, self.rows.item(t, taken.get())), at * 2 + 1)
            taken.set(taken.get() + 1)
        return made


def _layouts(items: Reader) -> tuple[Array, Array]:
    """The layouts of the captured sets that hold `items`, and where each is, by the row of its first item."""
    sets, starts = containers_of(items)
    words, firsts = hashtables.set_layouts(list(filter(None, sets)))
    by_row = np.zeros(items.column.length, np.int64)
    by_row[starts[np.fromiter(map(bool, sets), bool)]] = firsts
    return np.frombuffer(words, np.int64), by_row


class CapturedSet(StoredSet):
    def __init__(self, t: Trace, known: set[Any] | frozenset[Any]) -> None:
        self._t, self.known, self.site, self.kind = t, known, t.hints.site(id(known)), type(known)

    @cached_property
    def rows(self) -> View:  # type: ignore[override]
        reader = captured_column(self._t, self.known, partial(list, self.known))
        return View(reader, self._t.reg(0), self._t.argument(I64, len(self.known)), self.site, self.kind)
