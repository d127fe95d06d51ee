"""Python objects to typed columns. Only exact classes are typed: a subclass stays an object."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable
from itertools import chain
from typing import Any

import numpy as np

from firesteel._ext import convert
from firesteel.columns import moments
from firesteel.columns.column import (
    Array,
    Column,
    NoneColumn,
    NumberColumn,
    ObjectColumn,
    SeqColumn,
    StructColumn,
    TextColumn,
    UnionColumn,
)
from firesteel.columns.combine import MAX_OPTIONS, union_of
from firesteel.columns.types import BOOL, BYTES, DTYPES, FLOAT, INT, MAX_FIELDS, NP_BOOL, NP_FLOAT, NP_INT, STR, Scalar
from firesteel.records import DEFAULTING, Grouped, Row, is_namedtuple

# Deeper parts of a record stay objects.
MAX_DEPTH = 8
_MAX_MATRIX = 4096

Builder = Callable[[list[Any], int], Column | None]


def from_list(values: list[Any], depth: int = 0) -> Column:
    """A column of `values`, typed as far as they allow."""
    if not values:
        return NoneColumn(0)
    classes, tags, members = convert.split_by_class(values, MAX_OPTIONS)
    if classes is None or depth > MAX_DEPTH:
        return ObjectColumn(values, opaque=True)
    options = [_of_class(kind, group, depth) for kind, group in zip(classes, members, strict=True)]
    return options[0] if len(options) == 1 else union_of(UnionColumn.of_tags(tags, options))


def typed(column: Column) -> Column:
    """`column` with its object parts typed where they can be."""
    if isinstance(column, ObjectColumn):
        return column if column.opaque else from_list(column.values)
    if not _has_untried_objects(column):
        return column
    if isinstance(column, SeqColumn):
        items, offsets = column.flatten()
        return SeqColumn.of_offsets(typed(items), offsets, column.type.kind)
    if isinstance(column, UnionColumn):
        return union_of(UnionColumn.of_tags(column.tags, [typed(option) for option in column.used_options()]))
    return column.with_children([typed(child) for child in column.children])


def _has_untried_objects(column: Column) -> bool:
    if isinstance(column, ObjectColumn):
        return not column.opaque
    return any(map(_has_untried_objects, column.children))


def _of_class(kind: type, values: list[Any], depth: int) -> Column:
    build = _BUILDERS.get(kind) or (_tuples if is_namedtuple(kind) else None)
    column = build(values, depth + 1) if build else None
    return ObjectColumn(values, opaque=True) if column is None else column


def declare_typed(kind: type, build: Builder) -> None:
    """For a library's own class. `build` gives a struct of the instances' attributes, or None."""
    _BUILDERS[kind] = build


def _ints(values: list[Any], _depth: int) -> Column | None:
    array = convert.ints(values)
    return None if array is None else NumberColumn(INT, array)


def _numbers(scalar: Scalar) -> Builder:
    return lambda values, _: NumberColumn(scalar, np.fromiter(values, DTYPES[scalar], len(values)))


def _texts(scalar: Scalar) -> Builder:
    def build(values: list[Any], _depth: int) -> Column | None:
        buffers = convert.texts(values, scalar is STR)
        return None if buffers is None else TextColumn.of_offsets(scalar, *buffers)

    return build


def _struct(rows: list[Any], width: int, kind: type, names: tuple[str, ...], depth: int) -> Column:
    return StructColumn([from_list(field, depth) for field in convert.transpose(rows, width)], len(rows), kind, names)


def _offsets(values: list[Any]) -> Array:
    offsets: Array = convert.offsets_of(values)
    return offsets


def _sequences(values: list[Any], depth: int, kind: type | None = None) -> Column | None:
    # A container that occurs twice in one record may be part of a cycle, which unrolls exponentially.
    if depth > 3 and len(set(map(id, values))) < len(values) and isinstance(values[0], list | dict):
        return None
    if isinstance(values[0], dict):
        keys, items = list(chain.from_iterable(values)), list(chain.from_iterable(map(dict.values, values)))
        flat: Column = StructColumn([from_list(keys, depth), from_list(items, depth)], len(keys))
    else:
        flat = from_list(list(chain.from_iterable(values)), depth)
    return SeqColumn.of_offsets(flat, _offsets(values), kind or type(values[0]))


def _tuples(values: list[Any], depth: int) -> Column | None:
    kind, width = type(values[0]), convert.common_length(values)
    if 0 <= width <= MAX_FIELDS:
        return _struct(values, width, kind, (), depth)
    return _sequences(values, depth) if kind is tuple else None


def _rows(values: list[Any], depth: int) -> Column | None:
    names = vars(values[0]).get("__fields__")
    if not names or convert.common_length(values) != len(names):
        return None
    if any(vars(row).get("__fields__") != names for row in values):
        return None
    return _struct(values, len(names), Row, tuple(names), depth)


def _dicts(values: list[Any], depth: int) -> Column | None:
    names = tuple(values[0])
    is_record = 0 < len(names) <= MAX_FIELDS and all(type(name) is str for name in names)
    rows = convert.values_by_names(values, names) if is_record and depth <= 3 else None
    return _sequences(values, depth) if rows is None else _struct(rows, len(names), dict, names, depth)


def _defaultdicts(values: list[Any], depth: int) -> Column | None:
    factory = values[0].default_factory
    if (
        type(factory) is not type
        or factory not in DEFAULTING
        or any(own.default_factory is not factory for own in values)
    ):
        return None
    return _sequences(values, depth, DEFAULTING[factory])


def _groups(values: list[Any], depth: int) -> Column | None:
    # A group that is read from disk must stay there.
    return _sequences(values, depth) if all(type(group.data) is list for group in values) else None


def _is_small_matrix(array: Array) -> bool:
    """A large one is best left to NumPy. In another layout, its sums would be added in another order."""
    return array.ndim == 2 and 0 < array.size <= _MAX_MATRIX and array.flags.c_contiguous


def _arrays(values: list[Any], _depth: int) -> Column | None:
    dtype = values[0].dtype
    scalar = {np.dtype("float64"): NP_FLOAT, np.dtype("int64"): NP_INT}.get(dtype)
    if scalar and all(_is_small_matrix(array) and array.dtype == dtype for array in values):
        widths = np.repeat([array.shape[1] for array in values], list(map(len, values)))
        rows = SeqColumn.of_offsets(
            NumberColumn(scalar, np.concatenate(values, None)), np.r_[0, widths.cumsum()], np.ndarray
        )
        return SeqColumn.of_offsets(rows, _offsets(values), np.ndarray)
    if scalar is None or any(array.ndim != 1 or array.dtype != dtype for array in values):
        return None
    return SeqColumn.of_offsets(NumberColumn(scalar, np.concatenate(values)), _offsets(values), np.ndarray)


def _moments(values: list[Any], _depth: int) -> Column | None:
    if (ticks := moments.ticks_of(values)) is None:
        return None
    fields = [NumberColumn(INT, ticks), NumberColumn(INT, np.full(len(values), moments.NAIVE))]
    return StructColumn(fields, len(values), type(values[0]), moments.NAMES)


_BUILDERS: dict[type, Builder] = {
    int: _ints,
    float: _numbers(FLOAT),
    bool: _numbers(BOOL),
    np.int64: _numbers(NP_INT),
    np.float64: _numbers(NP_FLOAT),
    np.bool_: _numbers(NP_BOOL),
    str: _texts(STR),
    bytes: _texts(BYTES),
    type(None): lambda values, _: NoneColumn(len(values)),
    tuple: _tuples,
    Row: _rows,
    dict: _dicts,
    Counter: _sequences,
    defaultdict: _defaultdicts,
    list: _sequences,
    set: _sequences,
    frozenset: _sequences,
    Grouped: _groups,
    np.ndarray: _arrays,
    **dict.fromkeys(moments.KINDS, _moments),
}
