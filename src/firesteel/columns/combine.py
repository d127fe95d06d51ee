"""Joining columns of any types, and narrowing a type to what its rows use."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from itertools import chain
from typing import Any

import numpy as np

from firesteel._ext import convert
from firesteel.columns.column import (
    Column,
    NoneColumn,
    NullableColumn,
    NumberColumn,
    ObjectColumn,
    SeqColumn,
    StructColumn,
    TextColumn,
    UnionColumn,
)
from firesteel.columns.types import MAX_FIELDS

# Rows of more shapes than this are kept as objects.
MAX_OPTIONS = 12


def concat(columns: Sequence[Column]) -> Column:
    """The rows of `columns`, in order. Parts whose types differ become unions."""
    parts: list[Any] = [column for column in columns if column.length]
    if len(parts) <= 1:
        return parts[0] if parts else columns[0] if columns else NoneColumn(0)
    first = parts[0]
    shape = first.type.shape
    if isinstance(first, UnionColumn) or any(part.type.shape != shape for part in parts):
        return _nullable(parts) or _mixed(parts)
    if isinstance(first, NumberColumn):
        return NumberColumn(first.type, np.concatenate([part.values for part in parts]))
    if isinstance(first, TextColumn):
        return TextColumn.of_offsets(first.type, *convert.gather_text(parts))
    if isinstance(first, StructColumn):
        fields = [concat(same) for same in zip(*[part.fields for part in parts], strict=True)]
        return StructColumn(fields, sum(map(len, parts)), first.type.kind, first.type.names)
    if isinstance(first, SeqColumn):
        offsets, _ = convert.running_offsets(
            np.concatenate([part.starts for part in parts]), np.concatenate([part.ends for part in parts])
        )
        return SeqColumn.of_offsets(concat([part.flatten()[0] for part in parts]), offsets, first.type.kind)
    if isinstance(first, ObjectColumn):
        return ObjectColumn(list(chain.from_iterable(part.values for part in parts)), all(p.opaque for p in parts))
    return NoneColumn(sum(map(len, parts)))


def _nullable(parts: Sequence[Column]) -> Column | None:
    """If the parts are of one type of number or text, but for Nones."""
    values: list[Any] = [part.values if isinstance(part, NullableColumn) else part for part in parts]
    there = [part for part in values if not isinstance(part, NoneColumn)]
    if not isinstance(there[0], NumberColumn | TextColumn) or any(part.type != there[0].type for part in there):
        return None
    nothing = there[0].slice(0, 0), np.zeros(0, np.int64)
    whole: list[Any] = [
        NullableColumn.of_rows(*nothing, len(part)) if isinstance(part, NoneColumn) else part for part in parts
    ]
    tags = [part.tags if isinstance(part, NullableColumn) else np.zeros(part.length, np.uint8) for part in whole]
    joined = concat([part.values if isinstance(part, NullableColumn) else part for part in whole])
    return NullableColumn(joined, np.concatenate(tags))


def _mixed(parts: Sequence[Column]) -> Column:
    by_shape: dict[Hashable, tuple[int, list[Column]]] = {}

    def tag_of(option: Column) -> int:
        if not option.length:
            return 0
        tag, members = by_shape.setdefault(option.type.shape, (len(by_shape), []))
        members.append(option)
        return min(tag, MAX_OPTIONS)

    tags = []
    for part in parts:
        if isinstance(part, UnionColumn):
            tags.append(np.array([tag_of(option) for option in part.used_options()], np.uint8)[part.tags])
        else:
            tags.append(np.full(part.length, tag_of(part), np.uint8))
    if len(by_shape) > MAX_OPTIONS:
        return ObjectColumn(list(chain.from_iterable(part.to_list() for part in parts)), opaque=True)
    options = [concat(members) for _, members in by_shape.values()]
    return options[0] if len(options) == 1 else UnionColumn.of_tags(np.concatenate(tags), options)


def union_of(union: UnionColumn) -> Column:
    """A valid column from a union whose options may share a shape, or be unions themselves."""
    shapes = {option.type.shape for option in union.options}
    if len(shapes) == len(union.options) and not any(isinstance(option, UnionColumn) for option in union.options):
        return union
    firsts = np.cumsum([0, *map(len, union.options)])
    return concat(union.options).take(firsts[union.tags] + union.positions)


def simplified(column: Column) -> Column:
    """`column` with unions of which one option is used, and tuples of one length, in their plainer form."""
    if not column.children or not column.length:
        return column
    if isinstance(column, UnionColumn):
        tag = column.tags[0]
        if isinstance(column, NullableColumn):
            return column.options[tag] if (column.tags == tag).all() else column
        if (column.tags == tag).all():
            return simplified(column.options[tag].take(column.positions))
        return union_of(column.with_children([simplified(option) for option in column.options]))
    if isinstance(column, SeqColumn) and column.type.kind is tuple and (fields := fields_of(column)) is not None:
        return StructColumn([simplified(field) for field in fields], column.length)
    return column.with_children([simplified(child) for child in column.children])


def fields_of(column: SeqColumn) -> list[Column] | None:
    """The items by position, if the rows, of which there is at least one, are short and of one length."""
    lengths = column.ends - column.starts
    width = int(lengths[0])
    if width > MAX_FIELDS or (lengths != width).any():
        return None
    return [column.items.take(column.starts + position) for position in range(width)]
