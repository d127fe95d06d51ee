"""The forms that a dict takes.

One that is never changed is a `Record` in registers, or a `Stored` view of a column. One that is changed anywhere, or
that meets another form in a variable, is a `Dict` in the arena, which holds `Fields` while every key that it is given
is a constant, and `Entries` in a hash table otherwise.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from firesteel.compiler.containers.contents import Entries, Fields, Name, pair_type
from firesteel.compiler.containers.hashing import quick_hash
from firesteel.compiler.containers.searching import probe, search
from firesteel.compiler.dispatch import Stepper, indexed, same_item
from firesteel.compiler.hints import Site
from firesteel.compiler.ir import I64, PTR, Block, Reg
from firesteel.compiler.readers import Reader, View
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import NONE, Dead, Iter, Number, Text, Tuple, Type, Unsupported, Value
from firesteel.compiler.variables import Merge


def is_name(key: Value) -> bool:
    return type(key.known) in (str, int)


class Flavour(NamedTuple):
    """The class of a dict, and for a defaultdict its factory and what identifies that."""

    kind: type = dict
    identity: Any = None
    factory: Value = NONE


PLAIN = Flavour()


class MappingType(Type):
    def __init__(self, site: Site, flavour: Flavour, form: Any, layout: tuple[str, ...]) -> None:
        self.site, self.flavour, self.form, self.layout = site, flavour, form, layout
        self.key, self.shape = (site, flavour[:2], form), flavour[:2]

    def contents(self, t: Trace) -> Fields | Entries:
        raise NotImplementedError

    def join(self, t: Trace, other: MappingType) -> Type:
        t.hints.link(t, self.site, other.site)
        if type(self) is type(other) and self.form == other.form:
            return self
        for source in (self, other):
            if not isinstance(source, DictType):
                t.hints.widen(t, self.site, source.contents(t))
        return DictType(self.site, self.flavour)

    def durable(self, t: Trace) -> Type:
        t.hints.widen(t, self.site, self.contents(t).durable(t))
        return DictType(self.site, self.flavour)

    def convert(self, t: Trace, value: Mapping) -> Value:
        return self.build(t, iter(value.parts))


class Mapping(Value):
    """A dict, whose entries have positions."""

    def __init__(self, site: Site, flavour: Flavour) -> None:
        self.site, self.flavour, self.kind = site, flavour, flavour.kind

    @property
    def type(self) -> MappingType:
        raise NotImplementedError

    def length(self, t: Trace) -> Reg:
        raise NotImplementedError

    def locate(self, t: Trace, key: Value) -> tuple[Reg, Reg]:
        """Whether `key` is present, and if so its position."""
        raise NotImplementedError

    def part_at(self, t: Trace, position: Reg, which: int) -> Value:
        """An entry's key (0) or value (1)."""
        raise NotImplementedError

    def positions(self, t: Trace) -> Iter:
        return indexed(t, self.length(t), Number)

    def entry_at(self, t: Trace, position: Reg) -> Tuple:
        return Tuple([self.part_at(t, position, 0), self.part_at(t, position, 1)])

    def each(self, t: Trace, body: Callable[[Value, Value], object]) -> None:
        """Emits `body(key, value)`, with constant keys if the dict has them."""
        t.each(self.positions(t), lambda position: body(*self.entry_at(t, position.parts[0]).items))

    def has(self, t: Trace, key: Value) -> Reg:
        return self.locate(t, key)[0]

    def get(self, t: Trace, key: Value, missing: Callable[[], Value]) -> Value:
        is_present, position = self.locate(t, key)
        return t.choose(is_present, lambda: self.part_at(t, position, 1), missing)

    def settled(self, t: Trace) -> Mapping:
        """Call this on a new mapping that isn't a Dict: it becomes one if the program goes on to change it."""
        return Dict.copy(t, self, self.flavour, self.site) if t.hints.is_mutated(self.site) else self

    def mutable(self, t: Trace) -> Dict:
        """Call this before changing a dict. If it isn't a Dict this trace is stale."""
        t.hints.mutate(self.site)
        return t.changing(self if isinstance(self, Dict) else Dict.copy(t, self, self.flavour, self.site))


def _name_position(t: Trace, names: Sequence[Name], key: Value) -> Reg:
    if is_name(key):
        return t.reg(names.index(key.known) if key.known in names else -1)
    quick_hash(t, key)  # for its refusal of what can't be hashed
    found = Merge(t)
    for position, name in enumerate(names):
        with t.when(same_item(t, key, t.constant(name))):
            found.leave(t.constant(position))
    found.add(t.constant(-1))
    return found.finish()[0].parts[0]


def _one_of(t: Trace, position: Reg, branches: Sequence[Callable[[], Value]]) -> Value:
    if not branches:
        raise Dead
    return t.cases(position, branches) if position.literal is None else branches[position.literal]()


class RecordType(MappingType):
    def __init__(self, site: Site, fields: Fields) -> None:
        super().__init__(site, PLAIN, fields, fields.layout[1:])
        self.fields, self.lasting = fields, fields.lasting

    def contents(self, t: Trace) -> Fields:
        return self.fields

    def build(self, t: Trace, parts: Iterator[Reg]) -> Record:
        return Record({name: type.build(t, parts) for name, type in self.fields.types.items()}, self.site)

    def join(self, t: Trace, other: MappingType) -> Type:
        if not isinstance(other, RecordType) or other.fields.names != self.fields.names:
            return super().join(t, other)
        t.hints.link(t, self.site, other.site)
        theirs = other.fields.types
        return RecordType(
            self.site, Fields({name: t.join(own, theirs[name]) for name, own in self.fields.types.items()})
        )

    def durable(self, t: Trace) -> Type:
        return RecordType(self.site, Fields({name: type.durable(t) for name, type in self.fields.types.items()}))

    def convert(self, t: Trace, value: Mapping) -> Value:
        assert isinstance(value, Record)
        return Record(
            {name: t.convert(value.values[name], type) for name, type in self.fields.types.items()}, self.site
        )


class Record(Mapping):
    def __init__(self, values: dict[Any, Value], site: Site) -> None:
        super().__init__(site, PLAIN)
        self.values = values

    @property
    def type(self) -> RecordType:
        return RecordType(self.site, Fields({name: value.type for name, value in self.values.items()}))

    @property
    def parts(self) -> Sequence[Reg]:
        return [part for value in self.values.values() for part in value.parts]

    def length(self, t: Trace) -> Reg:
        return t.reg(len(self.values))

    def locate(self, t: Trace, key: Value) -> tuple[Reg, Reg]:
        position = _name_position(t, list(self.values), key)
        return position >= 0, position

    def part_at(self, t: Trace, position: Reg, which: int) -> Value:
        fetch: Callable[[Any], Value] = self.values.__getitem__ if which else t.constant
        return _one_of(t, position, [partial(fetch, name) for name in self.values])

    def each(self, t: Trace, body: Callable[[Value, Value], object]) -> None:
        for name, value in self.values.items():
            body(t.constant(name), value)


class StoredType(MappingType):
    def __init__(self, site: Site, flavour: Flavour, pairs: Reader) -> None:
        super().__init__(site, flavour, pairs, (I64, I64))
        # A captured dict may be large, so it isn't copied to share a variable with another.
        self.shape = pairs if pairs.is_captured else self.shape

    def contents(self, t: Trace) -> Entries:
        return Entries(self.form.value_type(t))

    def build(self, t: Trace, parts: Iterator[Reg]) -> Stored:
        return Stored(View(self.form, next(parts), next(parts), self.site, self.flavour.kind), self.flavour)


class Stored(Mapping):
    """Rows of a column of keys and values."""

    def __init__(self, rows: View, flavour: Flavour) -> None:
        super().__init__(rows.site, flavour)
        self.rows = rows

    @property
    def type(self) -> StoredType:
        return StoredType(self.site, self.flavour, self.rows.items)

    @property
    def parts(self) -> Sequence[Reg]:
        return self.rows.parts

    def length(self, t: Trace) -> Reg:
        return self.rows.count

    def locate(self, t: Trace, key: Value) -> tuple[Reg, Reg]:
        position = search(t, self.rows.items.children[0], self.rows.start, self.rows.count, key)
        return position >= 0, position

    def part_at(self, t: Trace, position: Reg, which: int) -> Value:
        return self.rows.items.children[which].read(t, self.rows.start + position)

    def settled(self, t: Trace) -> Mapping:
        # A value that is changed must be the same object each time it is read, so the dict is copied too.
        if not any(map(t.hints.is_mutated, [self.site, *[reader.site for reader in self.rows.items.family()]])):
            return self
        if self.rows.items.is_captured:
            raise Unsupported("changing a captured dict")
        return Dict.copy(t, self, self.flavour, self.site)


class DictType(MappingType):
    def __init__(self, site: Site, flavour: Flavour) -> None:
        super().__init__(site, flavour, None, (PTR,))

    def contents(self, t: Trace) -> Fields | Entries:
        found = t.hints.type_at(self.site)
        assert isinstance(found, Fields | Entries)
        return found

    def build(self, t: Trace, parts: Iterator[Reg]) -> Dict:
        return Dict(next(parts), self.site, self.flavour)

    def convert(self, t: Trace, value: Mapping) -> Value:
        return super().convert(t, value) if isinstance(value, Dict) else Dict.copy(t, value, self.flavour, self.site)


def _nearby(t: Trace, key: Value) -> Value:
    """`key` with its text copied. As views, a table's keys would be all over the partition, each a cache miss."""
    if isinstance(key, Tuple):
        return Tuple([_nearby(t, item) for item in key.items], key.kind, key.names)
    if not isinstance(key, Text) or key.is_constant:
        return key
    data = t.allocate(key.size)
    t.copy(data, key.data, key.size)
    return Text(data, key.size, key.kind)


_ENTRIES, _COUNT, _LIVE, _SLOTS, _MASK = range(5)


class Dict(Mapping):
    def __init__(self, header: Reg, site: Site, flavour: Flavour) -> None:
        super().__init__(site, flavour)
        self.header = header

    @classmethod
    def empty(cls, t: Trace, flavour: Flavour = PLAIN, site: Site | None = None) -> Dict:
        site = t.site() if site is None else site
        contents = t.hints.widen(t, site, Fields({}) if flavour.kind is dict else Entries(None))
        made = cls(t.allocate(contents.size if isinstance(contents, Fields) else 40), site, flavour)
        made.clear(t)
        return made

    @classmethod
    def copy(cls, t: Trace, source: Mapping, flavour: Flavour, site: Site | None = None) -> Dict:
        site = t.site() if site is None else site
        t.hints.widen(t, site, source.type.contents(t))
        made = cls.empty(t, flavour, site)
        source.each(t, partial(made.put, t))
        return made

    @property
    def type(self) -> DictType:
        return DictType(self.site, self.flavour)

    @property
    def parts(self) -> Sequence[Reg]:
        return (self.header,)

    def extent(self, t: Trace) -> tuple[Reg, None]:
        return self.header, None

    def contents(self, t: Trace) -> Fields | Entries:
        return self.type.contents(t)

    def clear(self, t: Trace) -> None:
        words: Sequence[Reg | int] = [0] if isinstance(self.contents(t), Fields) else [0, 0, 0, t.data(bytes(4)), 0]
        for field, word in enumerate(words):
            self.header.store(word, field)

    def length(self, t: Trace) -> Reg:
        if isinstance(self.contents(t), Fields):
            return t.native("llvm.ctpop.i64", I64, self.header.load())
        return self.header.load(I64, _LIVE)

    def _entry(self, contents: Entries, position: Reg) -> Reg:
        return self.header.load(PTR, _ENTRIES) + position * contents.size

    def _is_live(self, t: Trace, position: Reg) -> Reg:
        if isinstance(contents := self.contents(t), Fields):
            return ((self.header.load() >> position) & 1).ne(0)
        return self._entry(contents, position).load() >= 0

    def _search(self, t: Trace, contents: Entries, key: Value, hashed: Reg) -> Reg:
        def matches(position: Reg) -> Reg:
            return same_item(t, self.part_at(t, position, 0), key) & self._is_live(t, position)

        return probe(t, self.header.load(PTR, _SLOTS), self.header.load(I64, _MASK), hashed, matches)

    def locate(self, t: Trace, key: Value) -> tuple[Reg, Reg]:
        if isinstance(contents := self.contents(t), Entries):
            position = self._search(t, contents, key, quick_hash(t, key))
            return position >= 0, position
        position = _name_position(t, contents.names, key)
        return (position >= 0) & self._is_live(t, t.most(position, 0)), position

    def part_at(self, t: Trace, position: Reg, which: int) -> Value:
        if isinstance(contents := self.contents(t), Entries):
            type, offset = contents.part(which)
            return type.load(t, self._entry(contents, position) + offset)
        if not which:
            return _one_of(t, position, [partial(t.constant, name) for name in contents.names])
        places = zip(contents.types.values(), contents.offsets, strict=False)
        return _one_of(t, position, [partial(type.load, t, self.header + offset) for type, offset in places])

    def positions(self, t: Trace) -> Iter:
        contents, following = self.contents(t), t.slot(0)
        # The keys mustn't change meanwhile.
        watched = [0] if isinstance(contents, Fields) else [_ENTRIES, _COUNT, _LIVE]
        before = [self.header.load(I64, field) for field in watched]

        def step(done: Block) -> Value:
            for field, word in zip(watched, before, strict=True):
                t.guard(self.header.load(I64, field).eq(word))
            again = t.start()
            position = following.get()
            t.jump_if(position >= (len(contents.names) if isinstance(contents, Fields) else before[1]), done)
            following.set(position + 1)
            t.jump_if(~self._is_live(t, position), again)
            return Number(position)

        return Stepper(step)

    def each(self, t: Trace, body: Callable[[Value, Value], object]) -> None:
        if isinstance(contents := self.contents(t), Entries):
            return super().each(t, body)
        for position, name in enumerate(contents.names):
            with t.when(self._is_live(t, t.reg(position))):
                body(t.constant(name), self.part_at(t, t.reg(position), 1))

    def put(self, t: Trace, key: Value, value: Value) -> None:
        wanted = Fields({key.known: value.type}) if is_name(key) else Entries(pair_type(key.type, value.type))
        contents = t.hints.widen(t, self.site, wanted)
        if isinstance(contents, Fields):
            at, present = contents.names.index(key.known), self.header.load()
            t.guard(self._is_live(t, t.reg(at)) | (present < 1 << at))
            self.header.store(present | 1 << at)
            contents.types[key.known].store(t, self.header + contents.offsets[at], value)
            return
        assert isinstance(contents, Entries)
        hashed = quick_hash(t, key)
        position = self._search(t, contents, key, hashed)
        entry = t.slot(self._entry(contents, position))
        with t.when(position < 0):
            entry.set(t.native("hashtables.table_add", PTR, t.arena, self.header, hashed, contents.size))
            t.replay_if(entry.get().is_null())
            t.stored(self.header)
            type, offset = contents.part(0)
            type.store(t, entry.get() + offset, _nearby(t, key) if t.collector else key)
        type, offset = contents.part(1)
        type.store(t, entry.get() + offset, value)

    def remove(self, t: Trace, position: Reg) -> None:
        if isinstance(contents := self.contents(t), Fields):
            self.header.store(self.header.load() ^ t.reg(1) << position)
        else:
            self._entry(contents, position).store(-1)
            self.header.store(self.length(t) - 1, _LIVE)
