"""Columns as Values. A reader loads only what the function goes on to use, and copies nothing."""

from __future__ import annotations

import builtins
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from firesteel import columns
from firesteel.columns import Column, Grouped
from firesteel.compiler import tables, values
from firesteel.compiler.dispatch import Stepper
from firesteel.compiler.hints import Site
from firesteel.compiler.ir import I8, I64, Block, Reg
from firesteel.compiler.sequences import List, Seq, SeqType
from firesteel.compiler.trace import Trace
from firesteel.compiler.values import SCALARS, Iter, Number, Text, Tuple, Type, Unsupported, Value

KINDS: dict[columns.Type, type] = {
    columns.INT: int,
    columns.FLOAT: float,
    columns.BOOL: bool,
    columns.NP_INT: np.int64,
    columns.NP_FLOAT: np.float64,
    columns.NP_BOOL: np.bool_,
    columns.STR: str,
    columns.BYTES: bytes,
}

COLUMN_TYPES: dict[type, Any] = {kind: type for type, kind in KINDS.items()}

# For each kind of Struct and Seq column, how its fields or its View become the Value that functions see.
STRUCTS: dict[type, Callable[[Trace, Reader, list[Value]], Value]] = {}
SEQS: dict[type, Callable[[Trace, View], Value]] = {
    kind: lambda t, view: view.settled(t) for kind in (list, tuple, Grouped)
}


class Reader:
    """Reads rows of one column type. It outlives the traces, and is pointed at a `column` before each call."""

    def __init__(self, type: columns.Type, site: Callable[[], Site], is_captured: bool = False) -> None:
        self.type, self.site, self.is_captured = type, site(), is_captured
        self.column: Any = None
        tables.load_handlers(KINDS.get(type) or getattr(type, "kind", None))
        self.origin: tuple[Reader, Any] | None = None  # the outermost reader of a captured container, and the container
        self.children = [Reader(child, site, is_captured) for child in _children(type)]

    @classmethod
    def of(cls, t: Trace, key: Hashable, type: columns.Type, is_captured: bool = False) -> Reader:
        """The reader for `key`, which is the same in every trace."""
        if ("reader", key) not in t.hints.cache:
            sites = (t.hints.site(("reader", key, number)) for number in range(2**31))
            t.hints.cache["reader", key] = cls(type, sites.__next__, is_captured)
        reader: Reader = t.hints.cache["reader", key]
        return reader

    def point_at(self, column: Column) -> None:
        self.column = column
        for child, part in zip(self.children, column.children, strict=True):
            child.point_at(part)

    def family(self) -> Iterator[Reader]:
        yield self
        for child in self.children:
            yield from child.family()

    def address(self, t: Trace, array: str, dtype: Any = None) -> Reg:
        """The address of one of the column's arrays."""
        return t.once((self, array), lambda: t.array(lambda: np.ascontiguousarray(getattr(self.column, array), dtype)))

    def bounds(self, t: Trace, row: Reg) -> tuple[Reg, Reg]:
        start = self.address(t, "starts", np.int64).load(I64, row)
        return start, self.address(t, "ends", np.int64).load(I64, row) - start

    def read(self, t: Trace, row: Reg) -> Value:
        type = self.type
        if isinstance(type, columns.Union):
            position = self.address(t, "positions", np.int64).load(I64, row)
            branches = [partial(child.read, t, position) for child in self.children]
            return t.cases(self.address(t, "tags", np.uint8).load(I8, row), branches)
        if isinstance(type, columns.Struct):
            fields = [child.read(t, row) for child in self.children]
            build = None if type.is_tuple else STRUCTS.get(type.kind, STRUCTS[object])
            return build(t, self, fields) if build else Tuple(fields, type.kind, type.names)
        if isinstance(type, columns.Seq) and type.kind in SEQS:
            return SEQS[type.kind](t, View(self.children[0], *self.bounds(t, row), self.site, type.kind))
        if type in (columns.STR, columns.BYTES):
            start, size = self.bounds(t, row)
            return Text(self.address(t, "data") + start, size, KINDS[type])
        if type in KINDS:
            return Number(self.address(t, "values").load(SCALARS[KINDS[type]].layout[0], row), KINDS[type])
        return values.NONE if type is columns.NONE else Opaque(self, row)

    def value_type(self, t: Trace) -> Type:
        """The type of what `read` gives, found by reading in a block that nothing reaches."""
        outer, t.block = t.block, t.new_block()
        try:
            return self.read(t, t.undefined(I64)).type
        finally:
            t.block = outer


def _children(type: columns.Type) -> Sequence[columns.Type]:
    if isinstance(type, columns.Struct):
        return type.fields
    return [type.item] if isinstance(type, columns.Seq) else type.options if isinstance(type, columns.Union) else ()


class OpaqueType(Type):
    layout = (I64,)

    def __init__(self, reader: Reader) -> None:
        self.key = self.shape = self.reader = reader

    def build(self, t: Trace, parts: Iterator[Reg]) -> Opaque:
        return Opaque(self.reader, next(parts))

    def durable(self, t: Trace) -> Type:
        raise Unsupported("a state that holds a Python object")


class Opaque(Value):
    """A row of a column that has no native form. It can be passed on, and nothing else."""

    kind = object

    def __init__(self, reader: Reader, row: Reg) -> None:
        self.reader, self.row = reader, row

    @property
    def type(self) -> OpaqueType:
        return OpaqueType(self.reader)

    @property
    def parts(self) -> Sequence[Reg]:
        return (self.row,)


class ViewType(SeqType):
    def __init__(self, site: Site, kind: type, items: Reader) -> None:
        super().__init__(site, kind, items, (I64, I64))

    def item_type(self, t: Trace) -> Type:
        items: Reader = self.form
        return items.value_type(t)

    def build(self, t: Trace, parts: Iterator[Reg]) -> View:
        return View(self.form, next(parts), next(parts), self.site, self.kind)


class View(Seq):
    """`count` rows of a column from `start`, as a sequence."""

    def __init__(self, items: Reader, start: Reg, count: Reg, site: Site, kind: builtins.type) -> None:
        self.items, self.start, self.count, self.site, self.kind = items, start, count, site, kind

    @property
    def type(self) -> ViewType:
        return ViewType(self.site, self.kind, self.items)

    @property
    def parts(self) -> Sequence[Reg]:
        return self.start, self.count

    def length(self, t: Trace) -> Reg:
        return self.count

    def item(self, t: Trace, index: Reg) -> Value:
        return self.items.read(t, self.start + index)

    def iterate(self, t: Trace) -> Iter:
        items, collector = super().iterate(t), t.collector
        if not (collector and t.source and self.items in t.source.children):
            return items

        def step(done: Block) -> Value:
            collector.point()
            return items.next(t, done)

        return Stepper(step)

    def window(self, t: Trace, start: Reg, count: Reg, kind: builtins.type) -> Seq:
        return View(self.items, self.start + start, count, t.site(), kind).settled(t)

    def settled(self, t: Trace) -> Seq:
        # An item that is changed must be the same object each time it is read, so its container is copied too.
        is_changed = any([t.hints.is_mutated(reader.site) for reader in self.items.family()])  # noqa: C419
        if is_changed and self.items.is_captured:
            raise Unsupported("changing a captured container")
        return List.copy(t, self, self.site) if is_changed else super().settled(t)


def captured_column(t: Trace, owner: Any, items: Callable[[], list[Any] | Column]) -> Reader:
    """A reader of `items()`, which are part of the captured container `owner`, and may not be changed."""
    t.reads.append((t.step, id(owner)))
    if ("column", id(owner)) not in t.hints.cache:
        t.hints.cache["column", id(owner)] = made if isinstance(made := items(), Column) else columns.from_list(made)
    column = t.hints.cache["column", id(owner)]
    reader = Reader.of(t, id(owner), column.type, is_captured=True)
    reader.point_at(column)
    for member in reader.family():
        member.origin = reader, owner
    return reader
