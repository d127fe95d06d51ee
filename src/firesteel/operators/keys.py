"""Keys: taking them from pairs, numbering them and hashing them. Equal keys are alike here in every form."""

from __future__ import annotations

from typing import Any

import numpy as np

from firesteel._ext import convert, encoding, keys, rows
from firesteel._ext.moving import pick
from firesteel.columns import (
    FLOAT,
    INT,
    NP_FLOAT,
    NP_INT,
    STR,
    Column,
    NoneColumn,
    NullableColumn,
    NumberColumn,
    ObjectColumn,
    SeqColumn,
    StructColumn,
    TextColumn,
    UnionColumn,
    concat,
    simplified,
    typed,
)
from firesteel.columns.coded import Coded
from firesteel.columns.column import Array
from firesteel.columns.combine import fields_of
from firesteel.columns.moments import plain_ticks
from firesteel.columns.stream import sliced
from firesteel.operators.shortcut import Shortcut


def unpair(batch: Column, exactly: bool = True) -> tuple[Column, Column]:
    """A batch's keys and values. Unless `exactly`, a record may have further items, which are dropped."""
    fields = None
    if not batch.length:
        return NoneColumn(0), NoneColumn(0)
    if isinstance(batch, StructColumn) and batch.type.is_tuple:
        fields = list(batch.fields)
    elif isinstance(batch, SeqColumn) and batch.type.kind in (list, tuple):
        fields = fields_of(batch)
    if fields is None or len(fields) < 2 or (exactly and len(fields) > 2):
        fields = [ObjectColumn(values) for values in rows.unpair(batch.to_list(), exactly)]
    return typed(fields[0]), fields[1]


def paired(first: Column, *others: Column) -> StructColumn:
    return StructColumn([first, *others], first.length)


class KeyTable:
    """Numbers distinct keys from 0, in the order in which they first come."""

    def __init__(self, expected: int = 0, keeps_keys: bool = True) -> None:
        self._table = keys.Table(expected)
        self._surrogates: dict[Any, int] = {}
        self._keys: list[Column] | None = [] if keeps_keys else None
        self._key_bytes = 0
        self._shortcut = Shortcut()

    @property
    def count(self) -> int:
        return int(self._table.count)

    @property
    def nbytes(self) -> int:
        return int(self._table.nbytes) + self._key_bytes + 100 * len(self._surrogates)

    def add(self, column: Column) -> Array:
        """Each key's int32 id."""
        ids = self._shortcut.ids(column, self._hash_and_add)
        return self._hash_and_add(column) if ids is None else ids

    def _hash_and_add(self, column: Column) -> Array:
        ids: Array
        ids, new_rows = self._table.ids(_native(column, self._surrogates, True), True)
        if self._keys is not None and len(new_rows):
            fresh = column if len(new_rows) == column.length else column.take(new_rows)
            nbytes = fresh.nbytes
            self._keys.append(fresh if isinstance(fresh, TextColumn) and fresh.footprint <= nbytes else fresh.compact())
            self._key_bytes += nbytes
        return ids

    def find(self, column: Column) -> Array:
        """Each key's id, or -1."""
        ids: Array
        if isinstance(column, Coded) and 2 * column.dictionary.length < column.length:
            ids = pick(self.find(column.dictionary), column.codes)
        else:
            ids = self._table.ids(_native(column, self._surrogates, False), False)[0]
        return ids

    def keys(self) -> Column:
        """By id. Of equal keys, such as 1 and 1.0, the first stands for all."""
        return concat(self.pieces())

    def pieces(self) -> list[Column]:
        """The same keys, not yet copied into one column."""
        assert self._keys is not None
        return self._keys


def buckets_of(column: Column, partitions: int, fan: int, salt: int = 0) -> Array:
    """Each key's bucket, of which a partition has `fan`. Another `salt` gives an independent choice among those."""
    parts = [keys.buckets(_native(part, None, False), partitions, fan, salt) for part in sliced(column)]
    return np.concatenate(parts) if parts else np.empty(0, np.int32)


def independent_buckets(column: Column, *fans: int) -> list[Array]:
    """For each of `fans`, a choice of each key's bucket among so many."""
    native = _native(column, None, False)
    return [keys.buckets(native, 1, fan, salt) for salt, fan in enumerate(fans, 1)]


def _native(column: Column, surrogates: dict[Any, int] | None, adding: bool) -> Any:
    column = simplified(column) if isinstance(column, NullableColumn) else column
    if isinstance(column, NumberColumn) and column.type in (INT, NP_INT):
        return keys.IntegerKeys(column.values)
    if isinstance(column, TextColumn) and column.type is STR:
        return keys.StrKeys(column.data, column.starts, column.ends)
    try:
        return keys.EncodedKeys(*_reader(column, surrogates, adding).encode(column.length))
    except TypeError as error:
        error.add_note(f"A key must be hashable, and these are of type {column.type}.")
        raise


def _reader(column: Column, surrogates: dict[Any, int] | None, adding: bool) -> Any:
    if isinstance(column, NoneColumn):
        return encoding.Nones(column.length)
    if isinstance(column, NumberColumn) and column.type not in (FLOAT, NP_FLOAT):
        return encoding.Integers(np.asarray(column.values, np.int64))
    if isinstance(column, NumberColumn) and not np.isnan(column.values).any():
        return encoding.Reals(column.values)
    if isinstance(column, TextColumn):
        return encoding.Texts(column.data, column.starts, column.ends, column.type is STR)
    if isinstance(column, NullableColumn) and column.values.type is not FLOAT:
        options = [_reader(option, surrogates, adding) for option in column.options]
        return encoding.Options(options, np.ascontiguousarray(column.tags), column.positions)
    if isinstance(column, UnionColumn):
        options = [_reader(option, surrogates, adding) for option in column.used_options()]
        return encoding.Options(options, column.tags, convert.positions_by_tag(column.tags))
    if isinstance(column, StructColumn) and column.type.kind.__eq__ is tuple.__eq__:
        return encoding.Tuples([_reader(field, surrogates, adding) for field in column.fields], column.length)
    if isinstance(column, SeqColumn) and column.type.kind is tuple:
        items, offsets = column.flatten()
        return encoding.Sequences(_reader(items, surrogates, adding), offsets)
    if (ticks := plain_ticks(column)) is not None:
        _, firsts, places = np.unique(ticks, return_index=True, return_inverse=True)
        return encoding.Objects(column.take(firsts).to_list(), surrogates, adding, places)
    return encoding.Objects(column.to_list(), surrogates, adding)
