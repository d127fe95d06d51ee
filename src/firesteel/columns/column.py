"""One column class for each family of types.

Text and sequences hold a start and an end for each row, as Arrow's view layouts do, so picking rows copies
no bytes or items. `compact` does, and lets go of what the rows don't use.
"""

from __future__ import annotations

import builtins
from abc import abstractmethod
from collections import Counter, deque
from collections.abc import Sequence
from itertools import repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firesteel._ext import convert
from firesteel._ext.moving import pick, pick_ranges, placed
from firesteel.columns import moments
from firesteel.columns.types import BOOL, FLOAT, INT, NONE, OBJECT, STR, Scalar, Seq, Struct, Type, Union
from firesteel.records import Row, named_row

Array = NDArray[Any]

# Native code reads and writes text in whole vectors, up to this far past its end.
PADDING = 64


class Column:
    # No ABC, whose isinstance is several times slower.
    __slots__ = ("length", "type")
    length: int
    type: Type

    def __len__(self) -> int:
        return self.length

    @property
    @abstractmethod
    def nbytes(self) -> int:
        """Roughly the size that a compact copy would have."""

    @property
    def footprint(self) -> int:
        """Roughly the size of the buffers that this column keeps alive."""
        return sum([child.footprint for child in self.children]) if self.children else self.nbytes

    @abstractmethod
    def slice(self, start: int, stop: int) -> Column:
        """A view of rows `start` to `stop`, both within the column."""

    @abstractmethod
    def take(self, indices: Array) -> Column:
        """The rows at `indices`, which must be in range."""

    def take_ranges(self, starts: Array, ends: Array) -> Column:
        """The rows of each range, end to end."""
        return self.take(convert.expand_ranges(starts, ends))

    @abstractmethod
    def to_list(self) -> list[Any]:
        """The records as Python objects, in a new list."""

    def compact(self) -> Column:
        """The same rows, laid out in order with no gaps."""
        return self

    @property
    def children(self) -> Sequence[Column]:
        return ()

    def with_children(self, children: Sequence[Column]) -> Column:
        """This column over other children, of the same lengths."""
        return self

    def __repr__(self) -> str:
        return f"<{self.length} rows of {self.type}>"


class NumberColumn(Column):
    __slots__ = ("values",)
    type: Scalar

    def __init__(self, type: Scalar, values: Array) -> None:
        self.type, self.values, self.length = type, values, len(values)

    @property
    def nbytes(self) -> int:
        return self.values.nbytes

    def slice(self, start: int, stop: int) -> NumberColumn:
        return NumberColumn(self.type, self.values[start:stop])

    def take(self, indices: Array) -> NumberColumn:
        return NumberColumn(self.type, pick(self.values, indices))

    def take_ranges(self, starts: Array, ends: Array) -> NumberColumn:
        return NumberColumn(self.type, pick_ranges(self.values, starts, ends))

    def to_list(self) -> list[Any]:
        return self.values.tolist() if self.type in (INT, FLOAT, BOOL) else list(self.values)


class TextColumn(Column):
    """UTF-8 strings, or bytes. `data` has PADDING readable bytes after the last value."""

    __slots__ = ("data", "ends", "starts")
    type: Scalar

    def __init__(self, type: Scalar, data: Array, starts: Array, ends: Array) -> None:
        self.type, self.data, self.starts, self.ends, self.length = type, data, starts, ends, len(starts)

    @classmethod
    def of_offsets(cls, type: Scalar, data: Array, offsets: Array) -> TextColumn:
        return cls(type, data, offsets[:-1], offsets[1:])

    @property
    def nbytes(self) -> int:
        return int(convert.total_length(self.starts, self.ends)) + self.starts.nbytes

    @property
    def footprint(self) -> int:
        return self.data.nbytes

    def slice(self, start: int, stop: int) -> TextColumn:
        return TextColumn(self.type, self.data, self.starts[start:stop], self.ends[start:stop])

    def take(self, indices: Array) -> TextColumn:
        return TextColumn(self.type, self.data, pick(self.starts, indices), pick(self.ends, indices))

    def take_ranges(self, starts: Array, ends: Array) -> TextColumn:
        return TextColumn(
            self.type, self.data, pick_ranges(self.starts, starts, ends), pick_ranges(self.ends, starts, ends)
        )

    def compact(self) -> TextColumn:
        return TextColumn.of_offsets(self.type, *convert.gather_text([self]))

    def to_list(self) -> list[Any]:
        values: list[Any] = convert.text_to_list(self.data, self.starts, self.ends, self.type is STR)
        return values


class NoneColumn(Column):
    __slots__ = ()

    def __init__(self, length: int) -> None:
        self.type, self.length = NONE, length

    @property
    def nbytes(self) -> int:
        return 0

    def slice(self, start: int, stop: int) -> NoneColumn:
        return NoneColumn(stop - start)

    def take(self, indices: Array) -> NoneColumn:
        return NoneColumn(len(indices))

    def take_ranges(self, starts: Array, ends: Array) -> NoneColumn:
        return NoneColumn(convert.total_length(starts, ends))

    def to_list(self) -> list[Any]:
        return [None] * self.length


class ObjectColumn(Column):
    """Python objects. `opaque` says that they are known to have no typed form."""

    __slots__ = ("opaque", "values")

    def __init__(self, values: list[Any], opaque: bool = False) -> None:
        self.type, self.values, self.opaque, self.length = OBJECT, values, opaque, len(values)

    @property
    def nbytes(self) -> int:
        return int(convert.estimate_size(self.values))

    def slice(self, start: int, stop: int) -> ObjectColumn:
        return ObjectColumn(self.values[start:stop], self.opaque)

    def take(self, indices: Array) -> ObjectColumn:
        return ObjectColumn(convert.take_objects(self.values, np.asarray(indices, np.int64)), self.opaque)

    def to_list(self) -> list[Any]:
        return self.values.copy()


class StructColumn(Column):
    __slots__ = ("fields",)
    type: Struct

    def __init__(
        self, fields: Sequence[Column], length: int, kind: builtins.type = tuple, names: tuple[str, ...] = ()
    ) -> None:
        self.fields, self.length = tuple(fields), length
        self.type = Struct(tuple([field.type for field in fields]), kind, names)

    @property
    def nbytes(self) -> int:
        return sum([field.nbytes for field in self.fields])

    @property
    def children(self) -> Sequence[Column]:
        return self.fields

    def with_children(self, children: Sequence[Column]) -> StructColumn:
        return self._like(children, self.length)

    def _like(self, fields: Sequence[Column], length: int) -> StructColumn:
        return StructColumn(fields, length, self.type.kind, self.type.names)

    def slice(self, start: int, stop: int) -> StructColumn:
        return self._like([field.slice(start, stop) for field in self.fields], stop - start)

    def take(self, indices: Array) -> StructColumn:
        return self._like([field.take(indices) for field in self.fields], len(indices))

    def take_ranges(self, starts: Array, ends: Array) -> StructColumn:
        fields = [field.take_ranges(starts, ends) for field in self.fields]
        return self._like(fields, convert.total_length(starts, ends))

    def compact(self) -> StructColumn:
        return self.with_children([field.compact() for field in self.fields])

    def to_list(self) -> list[Any]:
        _, kind, names = self.type
        if kind in moments.KINDS:
            return moments.objects(kind, *[getattr(field, "values", ()) for field in self.fields])
        if kind is not dict and not self.type.is_tuple:
            instances: list[Any] = list(map(object.__new__, repeat(kind, self.length)))
            for name, field in zip(names, self.fields, strict=True):
                deque(map(object.__setattr__, instances, repeat(name), field.to_list()), 0)
            return instances
        rows = zip(*[field.to_list() for field in self.fields], strict=True) if self.fields else [()] * self.length
        if kind is tuple:
            return list(rows)
        if kind is dict:
            return list(map(dict, map(zip, repeat(names), rows)))
        if kind is Row:
            return list(map(named_row, repeat(list(names)), rows))
        return list(map(tuple.__new__, repeat(kind), rows))


class SeqColumn(Column):
    __slots__ = ("ends", "items", "starts")
    type: Seq

    def __init__(self, items: Column, starts: Array, ends: Array, kind: builtins.type = list) -> None:
        self.items, self.starts, self.ends, self.length = items, starts, ends, len(starts)
        self.type = Seq(items.type, kind)

    @classmethod
    def of_offsets(cls, items: Column, offsets: Array, kind: builtins.type = list) -> SeqColumn:
        return cls(items, offsets[:-1], offsets[1:], kind)

    @property
    def nbytes(self) -> int:
        used, held = int(convert.total_length(self.starts, self.ends)), len(self.items)
        sample = self.items.slice(0, min(held, used))
        return self.starts.nbytes + (sample.nbytes * used // len(sample) if len(sample) else 0)

    @property
    def children(self) -> Sequence[Column]:
        return (self.items,)

    def with_children(self, children: Sequence[Column]) -> SeqColumn:
        return SeqColumn(children[0], self.starts, self.ends, self.type.kind)

    def slice(self, start: int, stop: int) -> SeqColumn:
        return SeqColumn(self.items, self.starts[start:stop], self.ends[start:stop], self.type.kind)

    def take(self, indices: Array) -> SeqColumn:
        return SeqColumn(self.items, pick(self.starts, indices), pick(self.ends, indices), self.type.kind)

    def flatten(self) -> tuple[Column, Array]:
        """Every row's items in order, and the offsets of the rows in them."""
        offsets, adjacent = convert.running_offsets(self.starts, self.ends)
        if adjacent:
            first = int(self.starts[0]) if self.length else 0
            return self.items.slice(first, first + int(offsets[-1])), offsets
        return self.items.take_ranges(self.starts, self.ends), offsets

    def compact(self) -> SeqColumn:
        items, offsets = self.flatten()
        return SeqColumn.of_offsets(items.compact(), offsets, self.type.kind)

    def to_list(self) -> list[Any]:
        items, offsets = self.flatten()
        kind = self.type.kind
        if kind is np.ndarray and isinstance(items, NumberColumn):
            return list(map(np.ndarray.copy, convert.cut(items.values, offsets)))
        if kind is np.ndarray and isinstance(items, SeqColumn):
            numbers, bounds = items.flatten()
            assert isinstance(numbers, NumberColumn)
            matrices, heights = convert.cut(numbers.values, bounds[offsets]), np.diff(offsets).tolist()
            return [flat.reshape(height, -1).copy() for flat, height in zip(matrices, heights, strict=True)]
        lists: list[Any] = convert.cut(items.to_list(), offsets)
        return lists if kind is list else list(map(kind, map(dict, lists) if kind is Counter else lists))


class UnionColumn(Column):
    """Row `i` is `options[tags[i]][positions[i]]`."""

    __slots__ = ("options", "positions", "tags")
    type: Union

    def __init__(self, tags: Array, positions: Array, options: Sequence[Column]) -> None:
        self.tags, self.positions, self.options, self.length = tags, positions, tuple(options), len(tags)
        self.type = Union(tuple([option.type for option in options]))

    @classmethod
    def of_tags(cls, tags: Array, options: Sequence[Column]) -> UnionColumn:
        """A union in which each option holds just its own rows, in order."""
        return cls(tags, convert.positions_by_tag(tags), options)

    @property
    def nbytes(self) -> int:
        return self.length + sum([option.nbytes for option in self.used_options()])

    @property
    def children(self) -> Sequence[Column]:
        return self.options

    def with_children(self, children: Sequence[Column]) -> UnionColumn:
        return UnionColumn(self.tags, self.positions, children)

    def slice(self, start: int, stop: int) -> UnionColumn:
        return UnionColumn(self.tags[start:stop], self.positions[start:stop], self.options)

    def take(self, indices: Array) -> UnionColumn:
        return UnionColumn(pick(self.tags, indices), pick(self.positions, indices), self.options)

    def used_options(self) -> list[Column]:
        """Each option with just its own rows, in order."""
        return [option.take(self.positions[self.tags == tag]) for tag, option in enumerate(self.options)]

    def compact(self) -> UnionColumn:
        return UnionColumn.of_tags(self.tags.copy(), [option.compact() for option in self.used_options()])

    def to_list(self) -> list[Any]:
        values: list[Any] = convert.interleave(self.tags, [option.to_list() for option in self.used_options()])
        return values


class NullableColumn(UnionColumn):
    """Numbers or texts, some of which are None. `values` has some value in those rows too, so loops need no branch."""

    __slots__ = ("values",)

    def __init__(self, values: Column, nulls: Array) -> None:
        self.values, self.tags, self.length = values, nulls.view(np.uint8), values.length
        self.options, self.type = (values, NoneColumn(values.length)), Union((values.type, NONE))

    @classmethod
    def of_rows(cls, values: NumberColumn | TextColumn, rows: Array, length: int) -> NullableColumn:
        """`values` at `rows`, and None in the others."""
        nulls = placed(np.zeros(len(rows), bool), rows, length, True)
        if isinstance(values, NumberColumn):
            return cls(NumberColumn(values.type, placed(values.values, rows, length, 0)), nulls)
        bounds = placed(values.starts, rows, length, 0), placed(values.ends, rows, length, 0)
        return cls(TextColumn(values.type, values.data, *bounds), nulls)

    @property
    def nulls(self) -> Array:
        return self.tags.view(bool)

    @property
    def positions(self) -> Array:  # type: ignore[override]
        return np.arange(self.length)

    def __reduce__(self) -> tuple[Any, ...]:
        return NullableColumn, (self.values, self.tags)

    @property
    def nbytes(self) -> int:
        return self.length + self.values.nbytes

    def slice(self, start: int, stop: int) -> NullableColumn:
        return NullableColumn(self.values.slice(start, stop), self.tags[start:stop])

    def take(self, indices: Array) -> NullableColumn:
        return NullableColumn(self.values.take(indices), pick(self.tags, indices))

    def compact(self) -> NullableColumn:
        return NullableColumn(self.values.compact(), self.tags.copy())
