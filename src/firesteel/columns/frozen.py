"""Columns as plain buffers, for the cache, the exchange and the disk.

A frozen column is compact, its integers are as narrow as their values allow, and its objects are pickled.
Any range of its rows can be cut out without decoding the rest, even when the buffers are in a file.
"""

from __future__ import annotations

import pickle
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, pairwise
from typing import Any, NamedTuple

import cloudpickle
import numpy as np

from firesteel._ext import convert
from firesteel._ext.moving import inverted, packed, placed_text
from firesteel.columns.column import (
    PADDING,
    Array,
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
from firesteel.columns.combine import concat
from firesteel.columns.infer import typed
from firesteel.columns.types import BYTES, DTYPES, NONE, OBJECT, STR, Scalar, Seq, Struct, Type, Union
from firesteel.errors import FiresteelError

_LOT_ROWS = 1024
_PLACEABLE = NumberColumn, TextColumn, StructColumn, NoneColumn, NullableColumn
_PADDING = np.zeros(PADDING, np.uint8)


class Frozen(NamedTuple):
    """`arrays` need only slicing, `len` and `nbytes`. They are, by type:

    numbers: values. text: offsets, data. Seq: offsets. Union: tags, and positions unless it is nullable.
    objects: the first row and first byte of each pickled lot, and the pickles.
    """

    type: Type
    rows: int
    arrays: tuple[Any, ...] = ()
    children: tuple[Frozen, ...] = ()

    def buffers(self) -> Iterator[Any]:
        return chain(self.arrays, *[child.buffers() for child in self.children])

    @property
    def nbytes(self) -> int:
        return sum([buffer.nbytes for buffer in self.buffers()])

    @property
    def has_objects(self) -> bool:
        return self.type is OBJECT or any(child.has_objects for child in self.children)

    @property
    def is_nullable(self) -> bool:
        return len(self.arrays) == 1 and isinstance(self.type, Union)

    def map_buffers(self, change: Callable[[Any], Any]) -> Frozen:
        children = tuple([child.map_buffers(change) for child in self.children])
        return Frozen(self.type, self.rows, tuple(map(change, self.arrays)), children)

    def window(self, start: int, stop: int) -> Frozen:
        """Rows `start` to `stop`, of which there may be none, as views or as read from the file."""
        kind, arrays, children = self.type, self.arrays, self.children
        if isinstance(kind, Struct):
            children = tuple([child.window(start, stop) for child in children])
        elif self.is_nullable:
            arrays, children = (arrays[0][start:stop],), (children[0].window(start, stop),)
        elif isinstance(kind, Union):
            arrays, children = _union_window(arrays[0][start:stop], arrays[1][start:stop], children)
        elif kind is OBJECT:
            firsts = arrays[0][:]
            low, high = int(np.searchsorted(firsts, start, "right")) - 1, int(np.searchsorted(firsts, stop))
            offsets = arrays[1][low : high + 1]
            arrays = (firsts[low : high + 1] - start, offsets - offsets[0], arrays[2][offsets[0] : offsets[-1]])
        elif isinstance(kind, Seq) or kind is STR or kind is BYTES:
            offsets = arrays[0][start : stop + 1]
            low, high = int(offsets[0]), int(offsets[-1])
            arrays = (offsets - low if low else offsets, *[data[low : high + PADDING] for data in arrays[1:]])
            children = tuple([child.window(low, high) for child in children])
        elif kind is not NONE:
            arrays = (arrays[0][start:stop],)
        return Frozen(kind, stop - start, arrays, children)

    def thaw(self) -> Column:
        """The column again, with objects of its own. The buffers must be in memory, as a window's are."""
        kind, arrays = self.type, self.arrays
        children = [child.thaw() for child in self.children]
        if isinstance(kind, Struct):
            return StructColumn(children, self.rows, kind.kind, kind.names)
        if isinstance(kind, Seq):
            return SeqColumn.of_offsets(children[0], _wide(arrays[0]), kind.kind)
        if self.is_nullable:
            return NullableColumn(children[0], arrays[0])
        if isinstance(kind, Union):
            return UnionColumn(arrays[0], _wide(arrays[1]), children)
        if kind is STR or kind is BYTES:
            return TextColumn.of_offsets(kind, arrays[1], _wide(arrays[0]))
        if kind is OBJECT:
            lots = (pickle.loads(arrays[2][low:high]) for low, high in pairwise(arrays[1].tolist()))
            skipped = -int(arrays[0][0])
            return ObjectColumn(list(chain.from_iterable(lots))[skipped : skipped + self.rows], opaque=True)
        if kind is NONE:
            return NoneColumn(self.rows)
        return NumberColumn(kind, arrays[0].astype(DTYPES[kind], copy=False))

    def __reduce__(self) -> tuple[Any, ...]:
        # A namedtuple class from the user's script can only travel by value.
        if isinstance(self.type, Scalar):
            return Frozen, tuple(self)
        return _revive, (cloudpickle.dumps(self.type), *self[1:])


def thaw_ranges(ranges: Sequence[tuple[Frozen, int, int]]) -> Column:
    """Ranges of rows, each `(frozen, start, stop)`, as one column. Quick even when they are many and short."""
    kind = ranges[0][0].type
    if len(ranges) > 1 and isinstance(kind, Struct) and all(frozen.type.shape == kind.shape for frozen, _, _ in ranges):
        fields = [
            thaw_ranges([(frozen.children[field], start, stop) for frozen, start, stop in ranges])
            for field in range(len(kind.fields))
        ]
        return StructColumn(fields, sum([stop - start for _, start, stop in ranges]), kind.kind, kind.names)
    if len(ranges) > 1 and all(frozen.type == kind for frozen, _, _ in ranges):
        if kind is STR or kind is BYTES:
            offsets, inner = _joined_offsets(ranges)
            data = [frozen.arrays[1][start:stop] for frozen, start, stop in inner]
            return TextColumn.of_offsets(kind, np.concatenate([*data, _PADDING]), offsets)
        if isinstance(kind, Seq):
            offsets, inner = _joined_offsets(ranges)
            items = thaw_ranges([(frozen.children[0], start, stop) for frozen, start, stop in inner])
            return SeqColumn.of_offsets(items, offsets, kind.kind)
        if all(frozen.is_nullable for frozen, _, _ in ranges):
            tags = np.concatenate([frozen.arrays[0][start:stop] for frozen, start, stop in ranges])
            return NullableColumn(thaw_ranges([(each.children[0], start, stop) for each, start, stop in ranges]), tags)
        if isinstance(kind, Scalar) and kind in DTYPES:
            values = [frozen.arrays[0][start:stop] for frozen, start, stop in ranges]
            return NumberColumn(kind, np.concatenate(values, dtype=DTYPES[kind]))
    return concat([frozen.window(start, stop).thaw() for frozen, start, stop in ranges])


def _joined_offsets(ranges: Sequence[tuple[Frozen, int, int]]) -> tuple[Array, list[tuple[Frozen, int, int]]]:
    """The offsets of the ranges laid end to end, and the range of bytes or items that each covers."""
    parts = [frozen.arrays[0][start : stop + 1] for frozen, start, stop in ranges]
    offsets, starts, stops = convert.chain_offsets(np.concatenate(parts, dtype=np.int64), list(map(len, parts)))
    return offsets, list(zip([frozen for frozen, _, _ in ranges], starts, stops, strict=True))


def _revive(pickled_type: bytes, *rest: Any) -> Frozen:
    return Frozen(pickle.loads(pickled_type), *rest)


def _wide(array: Array) -> Array:
    return array.astype(np.int64, copy=False)


def _union_window(
    tags: Array, positions: Array, options: tuple[Frozen, ...]
) -> tuple[tuple[Array, ...], tuple[Frozen, ...]]:
    windows = []
    for tag, option in enumerate(options):
        used = positions[tags == tag]
        windows.append(option.window(int(used[0]), int(used[-1]) + 1) if len(used) else option.window(0, 0))
    return (tags, packed(convert.positions_by_tag(tags))), tuple(windows)


def freeze(column: Column, cuts: Array | None = None, places: Array | None = None) -> Frozen:
    """Row `i` goes to the int32 `places[i]`. `cuts` are the places, from 0 to the length, where windows will start."""
    return _freeze(typed(column), cuts, places)


def _freeze(column: Column, cuts: Array | None, places: Array | None = None) -> Frozen:
    arrays: tuple[Array, ...] = ()
    children: list[Frozen] = []
    if places is not None and not isinstance(column, _PLACEABLE):
        column = column.take(inverted(places))
    if isinstance(column, NumberColumn):
        arrays = (packed(column.values, places),)
    elif isinstance(column, TextColumn):
        if places is None:
            data, offsets = convert.gather_text([column])
        else:
            data, offsets = placed_text(column.data, column.starts, column.ends, places)
        arrays = (packed(offsets), data)
    elif isinstance(column, StructColumn):
        children = [_freeze(field, cuts, places) for field in column.fields]
    elif isinstance(column, SeqColumn):
        items, offsets = column.flatten()
        arrays, children = (packed(offsets),), [_freeze(items, None if cuts is None else offsets[cuts])]
    elif isinstance(column, NullableColumn):
        arrays, children = (packed(column.tags, places),), [_freeze(column.values, cuts, places)]
    elif isinstance(column, UnionColumn):
        arrays = (column.tags.copy(), packed(convert.positions_by_tag(column.tags)))
        for tag, option in enumerate(column.used_options()):
            rows = np.flatnonzero(column.tags == tag)
            children.append(_freeze(option, None if cuts is None else np.searchsorted(rows, cuts)))
    elif isinstance(column, ObjectColumn):
        arrays = _pickled(column.values, cuts)
    return Frozen(column.type, column.length, arrays, tuple(children))


def _pickled(values: list[Any], cuts: Array | None) -> tuple[Array, ...]:
    firsts = sorted({*range(0, len(values), _LOT_ROWS), len(values), *([] if cuts is None else cuts.tolist())})
    lots = [dump_records(values[low:high]) for low, high in pairwise(firsts)]
    return np.array(firsts), convert.offsets_of(lots), np.frombuffer(b"".join(lots), np.uint8)


def dump_records(records: list[Any]) -> bytes:
    """Pickle records, whose classes may come from the user's script."""
    try:
        try:
            return pickle.dumps(records, pickle.HIGHEST_PROTOCOL)
        except (pickle.PicklingError, AttributeError):
            pickled: bytes = cloudpickle.dumps(records)
            return pickled
    except (RecursionError, pickle.PicklingError, TypeError) as error:
        too_deep = isinstance(error, RecursionError) or isinstance(error.__cause__, RecursionError)
        cause = "it is nested too deeply" if too_deep else str(error)
        raise FiresteelError(f"A record can't be pickled to be stored or sent: {cause}") from None
