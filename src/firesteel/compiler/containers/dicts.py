"""Dicts: literals, methods, captures and columns."""

from __future__ import annotations

from collections import Counter, OrderedDict, defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from operator import itemgetter
from typing import Any

from firesteel import columns
from firesteel.compiler.captures import Path, capture, is_static
from firesteel.compiler.containers.contents import MAX_NAMES, Fields, Name
from firesteel.compiler.containers.mappings import (
    PLAIN,
    Dict,
    Flavour,
    Mapping,
    Record,
    Stored,
    is_name,
)
from firesteel.compiler.dispatch import (
    Stepper,
    call_method,
    contains,
    find_method,
    for_each,
    get_item,
    iterate,
    name_of,
    same_item,
)
from firesteel.compiler.frames import Frame
from firesteel.compiler.instructions import instruction, keywords_of, unpack
from firesteel.compiler.ir import I8, I64, Reg
from firesteel.compiler.library.iteration import Zip
from firesteel.compiler.readers import SEQS, STRUCTS, Reader, View, captured_column
from firesteel.compiler.sequences import Literal, as_seq
from firesteel.compiler.tables import captured, function, load_handlers, method, operator
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import NONE, Const, Iter, Number, Raised, Static, Tuple, Union, Unsupported, Value
from firesteel.compiler.writers import WRITERS, Finish, Output, write_items
from firesteel.records import DEFAULTING

DICTS = (dict, OrderedDict, Counter, defaultdict)

Pairs = Sequence[tuple[Value, Value]]


def from_pairs(t: Trace, pairs: Pairs) -> Mapping:
    if len(pairs) <= MAX_NAMES and all(is_name(key) for key, _ in pairs):
        return Record({key.known: value for key, value in pairs}, t.site()).settled(t)
    made = Dict.empty(t)
    for key, value in pairs:
        made.put(t, key, value)
    return made


def _pairs(t: Trace, values: dict[Any, Value]) -> Pairs:
    return [(t.constant(name), value) for name, value in values.items()]


def update(t: Trace, target: Dict, source: Value) -> None:
    if isinstance(source, Mapping):
        source.each(t, partial(target.put, t))
    elif find_method(source, "keys"):
        for_each(t, source, lambda key: target.put(t, key, get_item(t, source, key)))
    elif isinstance(fixed := as_seq(t, source), Literal):
        for pair in fixed.items:
            target.put(t, *unpack(t, pair, 2).items)
    elif source.kind is object:
        raise Unsupported(f"a dict made from {name_of(source)}")
    else:
        for_each(t, source, lambda pair: target.put(t, *unpack(t, pair, 2).items))


def merged(t: Trace, *sources: Value, flavour: Flavour = PLAIN) -> Mapping:
    """A new dict, updated by each of `sources`."""
    records = [source for source in sources if isinstance(source, Record)]
    if flavour.kind is dict and len(records) == len(sources):
        return from_pairs(t, [pair for record in records for pair in _pairs(t, record.values)])
    made = Dict.empty(t, flavour)
    for source in sources:
        update(t, made, source)
    return made


def _zipped_record(t: Trace, pairs: Value) -> Value:
    """`zip(names, values)` as a Record, on the guess that it yields each name; or `pairs` as it is."""
    if not isinstance(pairs, Zip) or len(pairs.sources) != 2 or as_seq(t, pairs.sources[1]) is None:
        return pairs
    keys = as_seq(t, pairs.sources[0])
    names = [key.known for key in keys.items] if isinstance(keys, Literal) else pairs.sources[0].known
    if keys is None or not isinstance(names, list | tuple) or len(names) > MAX_NAMES or {*map(type, names)} != {str}:
        return pairs
    values: dict[Name, Value] = {}
    for name in names:
        key, values[name] = unpack(t, pairs.next(t, t.replay), 2).items
        t.guard(same_item(t, key, t.constant(name)))
    t.each(pairs, lambda _: t.replay_if(t.reg(True)))
    return Record(values, t.site())


@function(dict)
def _dict(t: Trace, source: Value | None = None, /, **named: Value) -> Value:
    return merged(t, *[_zipped_record(t, source)] if source else [], Record(named, t.site()))


@function(OrderedDict)
def _ordered(t: Trace, source: Value | None = None, /) -> Value:
    return merged(t, *[source] if source else [], flavour=Flavour(OrderedDict))


def _fromkeys(kind: type, t: Trace, keys: Value, value: Value = NONE, /) -> Value:
    made = Dict.empty(t, Flavour(kind))
    for_each(t, keys, lambda key: made.put(t, key, value))
    return made


function(dict.fromkeys)(partial(_fromkeys, dict))
function(OrderedDict.fromkeys)(partial(_fromkeys, OrderedDict))


@instruction
def build_map(f: Frame, count: int) -> None:
    values = f.pop(2 * count)
    f.push(from_pairs(f.t, list(zip(values[::2], values[1::2], strict=True))))


@instruction
def build_const_key_map(f: Frame, count: int) -> None:
    *values, keys = f.pop(count + 1)
    f.push(from_pairs(f.t, _pairs(f.t, dict(zip(keys.known, values, strict=True)))))


@instruction
def map_add(f: Frame, depth: int) -> None:
    key, value = f.pop(2)
    if is_name(key) and isinstance(f.stack[-depth], Record) and depth == 1:
        f.stack[-1] = merged(f.t, f.stack[-1], Record({key.known: value}, f.t.site()))
    else:
        call_method(f.t, f.stack[-depth], "__setitem__", key, value)


@instruction
def dict_update(f: Frame, depth: int) -> None:
    def extended(source: Value) -> Value:
        if not find_method(source, "keys"):
            raise Unsupported(f"** on {name_of(source)}")
        return merged(f.t, f.stack[-depth], source)

    source = f.stack.pop()
    f.stack[-depth] = f.t.split(extended, source)


@instruction
def dict_merge(f: Frame, depth: int) -> None:
    source, target = f.stack.pop(), f.stack[-depth]
    more = keywords_of(f.t, source)
    if not isinstance(target, Record) or more.keys() & target.values.keys():
        raise Unsupported("this call with **")
    f.stack[-depth] = Record({**target.values, **more}, target.site)


@method(dict, "__keywords__")
def _keywords(t: Trace, mapping: Mapping) -> Value:
    if (names := _string_names(t, mapping)) is None:
        raise Unsupported("a call with ** and keys that vary")
    if isinstance(mapping, Dict):
        t.guard(mapping.length(t).eq(len(names)))
        return _as_tuple(t, mapping, names)
    values: list[Value] = []
    mapping.each(t, lambda _, value: values.append(value))
    return Tuple(values, dict, names)


def _string_names(t: Trace, mapping: Mapping) -> tuple[str, ...] | None:
    """Every key that the dict may have, if those are constant strings."""
    fields = mapping.type.contents(t)
    if mapping.kind is not dict or not isinstance(fields, Fields) or int in map(type, fields.names):
        return None
    return tuple(map(str, fields.names))


def _as_tuple(t: Trace, mapping: Mapping, names: tuple[str, ...]) -> Tuple:
    return Tuple([mapping.part_at(t, t.reg(at), 1) for at in range(len(names))], dict, names)


# Reading


method(DICTS, "__len__")(lambda t, mapping: mapping.length(t))
method(DICTS, "__contains__")(lambda t, mapping, key: mapping.has(t, key))
method(DICTS, "get")(lambda t, mapping, key, default=NONE, /: mapping.get(t, key, lambda: default))
method(DICTS, "copy")(lambda t, mapping: merged(t, mapping, flavour=mapping.flavour))
method((dict, OrderedDict), "__getitem__")(
    lambda t, mapping, key: mapping.get(t, key, lambda: t.throw(Raised(KeyError)))
)


@operator("|", dict, dict)
def _either(t: Trace, symbol: str, left: Mapping, right: Mapping) -> Value:
    if not (isinstance(left, Dict) and left is t.spare):
        return merged(t, left, right)
    update(t, left, right)
    return left


class Listing(Static):
    """What `keys`, `values` or `items` gives."""

    def __init__(self, mapping: Mapping, name: str) -> None:
        self.mapping, self.name, self.kind = mapping, name, type(getattr({}, name)())

    def iterate(self, t: Trace) -> Iter:
        mapping, positions = self.mapping, self.mapping.positions(t)
        fetch = mapping.entry_at if self.name == "items" else partial(mapping.part_at, which=int(self.name == "values"))
        return Stepper(lambda done: fetch(t, positions.next(t, done).parts[0]))


_LISTINGS = KEYS, _VALUES, _ITEMS = tuple([type(getattr({}, name)()) for name in ("keys", "values", "items")])

for _name in ("keys", "values", "items"):
    method(DICTS, _name)(partial(lambda name, t, mapping: Listing(mapping, name), _name))
method(DICTS, "__iter__")(lambda t, mapping: Listing(mapping, "keys").iterate(t))
method(_LISTINGS, "__iter__")(lambda t, listing: listing.iterate(t))
method(_LISTINGS, "__len__")(lambda t, listing: listing.mapping.length(t))
method(KEYS, "__contains__")(lambda t, listing, key: listing.mapping.has(t, key))
method(_VALUES, "__contains__")(lambda t, listing, value: contains(t, iterate(t, listing), value))


@operator("==", dict, DICTS)
@operator("==", DICTS, dict)
def _equal(t: Trace, symbol: str, left: Mapping, right: Mapping) -> Reg:
    is_equal = t.slot(left.length(t).eq(right.length(t)))

    def compare(key: Value, value: Value) -> None:
        with t.when(is_equal.get()):
            is_present, position = right.locate(t, key)
            same = t.choose(is_present, lambda: Number(same_item(t, value, right.part_at(t, position, 1))), false)
            is_equal.set(same.parts[0])

    false = partial(t.constant, False)
    left.each(t, compare)
    return is_equal.get()


# Changing


method(DICTS, "__setitem__", splits=False)(lambda t, mapping, key, value: mapping.mutable(t).put(t, key, value))
method(DICTS, "clear")(lambda t, mapping: mapping.mutable(t).clear(t))


def get_or_add(t: Trace, mapping: Mapping, key: Value, make: Callable[[], Value]) -> Value:
    changed = mapping.mutable(t)

    def add() -> Value:
        changed.put(t, key, value := make())
        return value

    return changed.get(t, key, add)


method(DICTS, "setdefault")(lambda t, mapping, key, default=NONE, /: get_or_add(t, mapping, key, lambda: default))


@method((dict, OrderedDict, defaultdict), "update")
def _update(t: Trace, mapping: Mapping, source: Value | None = None, /, **named: Value) -> None:
    for more in filter(None, [source, Record(named, t.site())]):
        update(t, mapping.mutable(t), more)


operator("|=", dict, DICTS)(lambda t, _, left, right: _update(t, left, right) or left)


@method(DICTS, "pop")
@method((dict, OrderedDict, defaultdict), "__delitem__")
def pop(t: Trace, mapping: Mapping, key: Value, default: Value | None = None, /) -> Value:
    changed = mapping.mutable(t)
    is_present, position = changed.locate(t, key)

    def take() -> Value:
        value = changed.part_at(t, position, 1)
        changed.remove(t, position)
        return value

    return t.choose(is_present, take, lambda: default or t.throw(Raised(KeyError)))


# Captures


class Captured(Stored):
    """It is put in columns only if some key isn't known while compiling."""

    def __init__(self, t: Trace, known: dict[Any, Any], path: Path) -> None:
        Mapping.__init__(self, t.hints.site(id(known)), Flavour(type(known)))
        self._t, self.known, self._path = t, known, path

    def _column(self) -> columns.Column:
        return columns.StructColumn(
            [columns.from_list([*own]) for own in (self.known, self.known.values())], len(self.known)
        )

    @cached_property
    def rows(self) -> View:  # type: ignore[override]
        t = self._t
        reader = captured_column(t, self.known, self._column)
        rows = View(reader, t.reg(0), t.argument(I64, len(self.known)), self.site, self.kind)
        Stored(rows, self.flavour).settled(t)
        return rows

    def has(self, t: Trace, key: Value) -> Reg:
        return t.reg(key.known in self.known) if is_name(key) else super().has(t, key)

    def get(self, t: Trace, key: Value, missing: Callable[[], Value]) -> Value:
        if is_name(key):
            is_present = key.known in self.known
            return capture(t, self.known[key.known], (*self._path, itemgetter(key.known))) if is_present else missing()
        if len(self.known) <= MAX_NAMES and any(map(is_static, self.known.values())):
            names = [capture(t, name, ()) for name in self.known]
            if all(map(is_name, names)):
                return Record({name.known: self.get(t, name, missing) for name in names}, self.site).get(
                    t, key, missing
                )
        return super().get(t, key, missing)


@captured(*DICTS)
def _captured(t: Trace, value: dict[Any, Any], path: Path) -> Value:
    if t.hints.is_mutated(t.hints.site(id(value))):
        raise Unsupported("changing a captured dict")
    t.reads.append((t.step, id(value)))
    return Captured(t, value, path)


# Columns


def _read_record(t: Trace, reader: Reader, values: list[Value]) -> Value:
    assert isinstance(reader.type, columns.Struct)
    if reader.is_captured and t.hints.is_mutated(reader.site):
        raise Unsupported("changing a captured dict")
    return Record(dict(zip(reader.type.names, values, strict=True)), reader.site).settled(t)


class _Items(Static):
    """A dict that is to be written as a sequence of pairs."""

    def __init__(self, mapping: Mapping) -> None:
        self.mapping = mapping


def _write_items(t: Trace, output: Output, items: _Items, row: Reg) -> Finish:
    mapping = items.mapping
    kind = DEFAULTING.get(mapping.flavour.factory.known) if mapping.kind is defaultdict else mapping.kind
    if kind not in SEQS:
        raise Unsupported(f"a result that is this kind of {name_of(mapping)}")
    if isinstance(mapping, Stored):
        rows = mapping.rows
        return output.write(View(rows.items, rows.start, rows.count, rows.site, kind), row)
    return write_items(t, output, Listing(mapping, "items").iterate(t), row, kind)


def _write(t: Trace, output: Output, mapping: Mapping, row: Reg) -> Finish:
    if not (names := _string_names(t, mapping)):
        return output.write(_Items(mapping), row)
    whole = _as_tuple(t, mapping, names)
    if isinstance(mapping, Record):
        return output.write(whole, row)
    return output.write(Union(mapping.length(t).ne(len(names)).to(I8), [whole, _Items(mapping)]), row)


def _read(flavour: Flavour, t: Trace, rows: View) -> Value:
    load_handlers(flavour.kind)
    # A captured defaultdict is never given a key, so it has no use for its factory.
    return Stored(rows, Flavour(flavour.kind) if rows.items.is_captured else flavour).settled(t)


STRUCTS[dict] = _read_record
SEQS.update({kind: partial(_read, Flavour(kind)) for kind in (dict, Counter)})
SEQS.update({kind: partial(_read, Flavour(defaultdict, id(make), Const(make))) for make, kind in DEFAULTING.items()})
WRITERS.update({Mapping: _write, _Items: _write_items})
