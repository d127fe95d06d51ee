"""json.loads. A document stays a tape, and a value is converted only when it is read.

Which types a value may have is guessed from the documents in the stage's first records. Any other replays its row.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any

from firesteel._ext import tape
from firesteel.compiler.containers.contents import MAX_NAMES
from firesteel.compiler.containers.mappings import PLAIN, Entries, Fields, Mapping, MappingType
from firesteel.compiler.dispatch import Stepper, call_method, name_of
from firesteel.compiler.hints import Site
from firesteel.compiler.ir import I64, PTR, Reg
from firesteel.compiler.sequences import Seq, SeqType
from firesteel.compiler.tables import function, method
from firesteel.compiler.text import numerals, views
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import (
    NONE,
    SCALARS,
    Iter,
    NoneType,
    Number,
    Text,
    TupleType,
    Type,
    Unsupported,
    Value,
)
from firesteel.compiler.variables import Merge
from firesteel.compiler.writers import WRITERS, Finish, Output, write_items

Kind = tape.Kind

_KINDS = {NoneType: Kind.NONE, bool: Kind.BOOL, int: Kind.INT, float: Kind.FLOAT, str: Kind.STR}
_KINDS |= {list: Kind.LIST, dict: Kind.DICT}
_NODE = 32  # bytes; see ext/tape.pxd
_MAX_SAMPLED = 1 << 17  # characters


class Shape:
    """The values that sample documents have in one place."""

    def __init__(self, samples: list[Any], holder: tuple[Shape, type] | None = None) -> None:
        self.samples, self.holder = samples, holder
        self.dicts = [sample for sample in samples if type(sample) is dict]
        self._fields: dict[str, Shape] = {}

    def site(self, t: Trace, kind: type) -> Site:
        """Where the lists or the dicts of this place count as made."""
        site = t.hints.site(("document", id(self), kind))
        # One that is changed must be the same object each time it is read, so what holds it is copied too.
        if self.holder and t.hints.is_mutated(site):
            t.hints.mutate(self.holder[0].site(t, self.holder[1]))
        return site

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The keys of the dicts, if those are few and always the same."""
        layouts = set(map(tuple, self.dicts))
        return names if len(layouts) == 1 and len(names := layouts.pop()) <= MAX_NAMES else ()

    @cached_property
    def kinds(self) -> list[type]:
        seen = set(map(type, self.samples)) or set(_KINDS) - {list, dict}
        return [kind for kind in _KINDS if kind in seen]

    @cached_property
    def items(self) -> Shape:
        return Shape([item for sample in self.samples if type(sample) is list for item in sample], (self, list))

    @cached_property
    def values(self) -> Shape:
        return Shape([value for sample in self.dicts for value in sample.values()], (self, dict))

    def field(self, name: Any) -> Shape:
        if not isinstance(name, str):
            return self.values
        if name not in self._fields:
            self._fields[name] = Shape([sample[name] for sample in self.dicts if name in sample], (self, dict))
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
            return Items(_children(t, node), node.load(I64, 2), shape.items, shape.site(t, list)).settled(t)
        if kind is dict:
            return Document(node, shape, shape.site(t, dict)).settled(t)
        if kind in (int, float):
            return (numerals.read_int if kind is int else numerals.read_float)(t, _text_of(node))
        if kind is bool:
            return Number(node.load(I64, 2).ne(0))
        return _text_of(node) if kind is str else NONE

    merge, found = Merge(t), node.load()
    for kind in shape.kinds:
        block = t.new_block()
        t.jump_if(found.eq(int(_KINDS[kind])), block)
        with t.inside(block):
            merge.add(as_kind(kind))
    return merge.finish()[0]


def _type_of(t: Trace, shape: Shape) -> Type:
    outer, t.block = t.block, t.new_block()  # which nothing reaches
    try:
        return _read(t, t.undefined(PTR), shape).type
    finally:
        t.block = outer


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
        return _type_of(t, self.form)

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


class DocumentType(MappingType):
    def __init__(self, site: Site, shape: Shape) -> None:
        super().__init__(site, PLAIN, shape, (PTR,))
        self.shape = shape  # so that it isn't copied to share a variable with another dict, as in `d.get("k", {})`

    def contents(self, t: Trace) -> Fields | Entries:
        if self.form.names:
            return Fields({name: _type_of(t, self.form.field(name)) for name in self.form.names})
        return Entries(TupleType([SCALARS[str], _type_of(t, self.form.values)], tuple, ()))

    def build(self, t: Trace, parts: Iterator[Reg]) -> Document:
        return Document(next(parts), self.form, self.site)


class Document(Mapping):
    """A dict on the tape. An entry's position is the address of its value."""

    def __init__(self, node: Reg, shape: Shape, site: Site) -> None:
        super().__init__(site, PLAIN)
        self.node, self.shape = node, shape

    @property
    def type(self) -> DocumentType:
        return DocumentType(self.site, self.shape)

    @property
    def parts(self) -> Sequence[Reg]:
        return (self.node,)

    def length(self, t: Trace) -> Reg:
        _children(t, self.node)  # which replays if a key is repeated
        return self.node.load(I64, 2)

    def is_filled(self, t: Trace) -> Reg:
        return self.node.load(I64, 2).ne(0)

    def locate(self, t: Trace, key: Value) -> tuple[Reg, Reg]:
        found = t.native("tape.json_get", PTR, self.node, *views.checked(t, key, str).parts, pure=True)
        return ~found.is_null(), found.to(I64)

    def get(self, t: Trace, key: Value, missing: Callable[[], Value]) -> Value:
        is_present, position = self.locate(t, key)
        return t.choose(is_present, lambda: _read(t, position.to(PTR), self.shape.field(key.known)), missing)

    def part_at(self, t: Trace, position: Reg, which: int) -> Value:
        return _read(t, position.to(PTR), self.shape.values) if which else _text_of((position - _NODE).to(PTR))

    def positions(self, t: Trace) -> Iter:
        keys, indices = _children(t, self.node), super().positions(t)
        return Stepper(lambda done: Number(keys.load(I64, indices.next(t, done).parts[0]) + _NODE))

    def each(self, t: Trace, body: Callable[[Value, Value], object]) -> None:
        if not self.shape.names:
            return super().each(t, body)
        t.guard(self.node.load(I64, 2).eq(len(self.shape.names)))
        key = self.node + _NODE
        for name in self.shape.names:
            t.guard(views.equal(t, _text_of(key), views.literal(t, name)))
            body(t.constant(name), _read(t, key + _NODE, self.shape.field(name)))
            key = (key + _NODE).load(PTR, 3)


method(dict, "__bool__")(lambda t, own: own.is_filled(t) if isinstance(own, Document) else own.length(t).ne(0))


def _write(t: Trace, output: Output, document: Document, row: Reg) -> Finish:
    if not document.shape.names:
        return write_items(t, output, call_method(t, document, "items"), row, dict)
    return output.write(call_method(t, document, "__keywords__"), row)


WRITERS[Document] = _write
