"""json.loads. A document stays a tape, and a value is converted only when it is read.

Which types a value may have is guessed from the documents in the stage's first records. Any other replays its row.
"""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

from firesteel._ext import tape
from firesteel.columns.types import MAX_FIELDS
from firesteel.compiler.dispatch import Stepper, name_of
from firesteel.compiler.hints import Site
from firesteel.compiler.ir import I64, PTR, Block, Reg
from firesteel.compiler.sequences import Seq, SeqType
from firesteel.compiler.tables import function, method
from firesteel.compiler.text import numerals, views
from firesteel.compiler.trace import Merge, Trace
from firesteel.compiler.values import NONE, Iter, NoneType, Number, Static, Text, Tuple, Type, Unsupported, Value
from firesteel.compiler.writers import WRITERS, Finish, Output, write_items

Kind = tape.Kind

_KINDS = {NoneType: Kind.NONE, bool: Kind.BOOL, int: Kind.INT, float: Kind.FLOAT, str: Kind.STR}
_KINDS |= {list: Kind.LIST, dict: Kind.DICT}
_NODE = 32  # bytes; see ext/tape.pxd
_MAX_SAMPLED = 1 << 17  # characters


class Shape:
    """The values that sample documents have in one place."""

    def __init__(self, samples: list[Any]) -> None:
        self.samples = samples
        self.dicts = [sample for sample in samples if type(sample) is dict]
        self._fields: dict[str, Shape] = {}

    @cached_property
    def kinds(self) -> list[type]:
        seen = set(map(type, self.samples)) or set(_KINDS) - {list, dict}
        return [kind for kind in _KINDS if kind in seen]

    @cached_property
    def items(self) -> Shape:
        return Shape([item for sample in self.samples if type(sample) is list for item in sample])

    @cached_property
    def values(self) -> Shape:
        return Shape([value for sample in self.dicts for value in sample.values()])

    def field(self, name: Any) -> Shape:
        if not isinstance(name, str):
            return self.values
        if name not in self._fields:
            self._fields[name] = Shape([sample[name] for sample in self.dicts if name in sample])
        return self._fields[name]


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, tuple | list | dict):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(part)


def _sampled(t: Trace) -> Shape:
    if "documents" not in t.hints.cache:
        documents, decoder, budget = [], json.JSONDecoder(), _MAX_SAMPLED
        for text in _texts_in(t.sample()):
            for start in sorted({text.find("{"), text.find("[")} - {-1}):
                with suppress(ValueError, RecursionError):
                    documents.append(decoder.raw_decode(text, start)[0])
                    break
            if (budget := budget - len(text)) < 0:
                break
        t.hints.cache["documents"] = Shape(documents or [{}])
    shape: Shape = t.hints.cache["documents"]
    return shape


def _text_of(node: Reg) -> Text:
    return Text(node.load(PTR, 1), node.load(I64, 2))


def _children(t: Trace, node: Reg) -> Reg:
    children = t.native("tape.json_children", PTR, t.arena, node)
    t.replay_if(children.is_null())
    return children


def _read(t: Trace, node: Reg, shape: Shape) -> Value:
    def as_kind(kind: type) -> Value:
        if kind is list:
            site = t.hints.site(("document", id(shape)))
            if t.hints.is_mutated(site):
                raise Unsupported("changing a list that json.loads made")
            return Items(_children(t, node), node.load(I64, 2), shape.items, site)
        if kind in (int, float):
            return (numerals.read_int if kind is int else numerals.read_float)(t, _text_of(node))
        if kind is bool:
            return Number(node.load(I64, 2).ne(0))
        return _text_of(node) if kind is str else Fields(node, shape) if kind is dict else NONE

    merge, found = Merge(t), node.load()
    for kind in shape.kinds:
        block = t.new_block()
        t.jump_if(found.eq(int(_KINDS[kind])), block)
        with t.inside(block):
            merge.add(as_kind(kind))
    return merge.finish()[0]


@function(json.loads)
def _loads(t: Trace, s: Value) -> Value:
    if s.kind is not str:
        raise Unsupported(f"json.loads() of {name_of(s)}")
    root = t.slot(PTR)
    numerals.check(t, t.native("tape.json_parse", I64, t.arena, *s.parts, root.address), json.JSONDecodeError)
    return _read(t, root.get(), _sampled(t))


class ItemsType(SeqType):
    def __init__(self, site: Site, shape: Shape) -> None:
        super().__init__(site, list, shape, (PTR, I64))

    def item_type(self, t: Trace) -> Type:
        outer, t.block = t.block, t.new_block()  # which nothing reaches
        try:
            return _read(t, t.undefined(PTR), self.form).type
        finally:
            t.block = outer

    def build(self, t: Trace, parts: Iterator[Reg]) -> Items:
        return Items(next(parts), next(parts), self.form, self.site)


class Items(Seq):
    """A list on the tape. `nodes` is an array of its items' addresses."""

    kind = list

    def __init__(self, nodes: Reg, count: Reg, shape: Shape, site: Site) -> None:
        self.nodes, self.count, self.shape, self.site = nodes, count, shape, site

    @property
    def type(self) -> ItemsType:
        return ItemsType(self.site, self.shape)

    @property
    def parts(self) -> Sequence[Reg]:
        return self.nodes, self.count

    def length(self, t: Trace) -> Reg:
        return self.count

    def item(self, t: Trace, index: Reg) -> Value:
        return _read(t, self.nodes.load(PTR, index), self.shape)


class Parsed:
    """The kind of a dict on the tape, which has only the methods below."""

    stands_for = dict


Parsed.__name__ = "dict"


class FieldsType(Type):
    layout = (PTR,)

    def __init__(self, shape: Shape) -> None:
        self.key = self.shape = self.fields = shape

    def build(self, t: Trace, parts: Iterator[Reg]) -> Fields:
        return Fields(next(parts), self.fields)


class Fields(Value):
    kind = Parsed

    def __init__(self, node: Reg, shape: Shape) -> None:
        self.node, self.shape = node, shape

    @property
    def type(self) -> FieldsType:
        return FieldsType(self.shape)

    @property
    def parts(self) -> Sequence[Reg]:
        return (self.node,)

    def find(self, t: Trace, key: Value) -> Reg:
        if key.kind is not str:
            raise Unsupported(f"looking up {name_of(key)} in a JSON object")
        return t.native("tape.json_get", PTR, self.node, *key.parts, pure=True)


method(Parsed, "__bool__")(lambda t, fields: fields.node.load(I64, 2).ne(0))
method(Parsed, "__contains__")(lambda t, fields, key: ~fields.find(t, key).is_null())


@method(Parsed, "__len__")
def _length(t: Trace, fields: Fields) -> Reg:
    _children(t, fields.node)  # which replays if a key is repeated
    return fields.node.load(I64, 2)


@method(Parsed, "__getitem__")
def _get_item(t: Trace, fields: Fields, key: Value) -> Value:
    node = fields.find(t, key)
    t.raise_if(node.is_null(), KeyError)
    return _read(t, node, fields.shape.field(key.known))


@method(Parsed, "get")
def _get(t: Trace, fields: Fields, key: Value, default: Value = NONE, /) -> Value:
    node = fields.find(t, key)
    return t.choose(node.is_null(), lambda: default, lambda: _read(t, node, fields.shape.field(key.known)))


def _entries(view: str, t: Trace, fields: Fields) -> Iter:
    keys, position = _children(t, fields.node), t.slot(0)

    def step(done: Block) -> Value:
        index = position.get()
        t.jump_if(index >= fields.node.load(I64, 2), done)
        position.set(index + 1)
        key = keys.load(PTR, index)
        if view == "keys":
            return _text_of(key)
        value = _read(t, key + _NODE, fields.shape.values)
        return value if view == "values" else Tuple([_text_of(key), value])

    return Stepper(step)


class Listing(Static):
    """What keys(), values() or items() gives."""

    def __init__(self, view: str, fields: Fields) -> None:
        self.kind, self.view, self.fields = Listing, view, fields


@method(Listing, "__contains__")
def _is_listed(t: Trace, listing: Listing, key: Value) -> Reg:
    if listing.view != "keys":
        raise Unsupported(f"searching the {listing.view} of a JSON object")
    return ~listing.fields.find(t, key).is_null()


for _view in ("keys", "values", "items"):
    method(Parsed, _view)(partial(lambda view, t, fields: Listing(view, fields), _view))
method(Parsed, "__iter__")(partial(_entries, "keys"))
method(Listing, "__iter__")(lambda t, listing: _entries(listing.view, t, listing.fields))
method(Listing, "__len__")(lambda t, listing: _length(t, listing.fields))


def _write(t: Trace, output: Output, fields: Fields, row: Reg) -> Finish:
    layouts = set(map(tuple, fields.shape.dicts))
    if len(layouts) != 1 or not 0 < len(names := layouts.pop()) <= MAX_FIELDS:
        return write_items(t, output, _entries("items", t, fields), row, dict)
    t.guard(fields.node.load(I64, 2).eq(len(names)))
    key, values = fields.node + _NODE, []
    for name in names:
        t.guard(views.equal(t, _text_of(key), views.literal(t, name)))
        values.append(_read(t, key + _NODE, fields.shape.field(name)))
        key = (key + _NODE).load(PTR, 3)
    return output.write(Tuple(values, dict, names), row)


WRITERS[Fields] = _write
