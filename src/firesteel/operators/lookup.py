"""The keys of a join's table: a fixed set, in which others are looked up."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from firesteel._ext.bitmaps import Bitmap
from firesteel._ext.moving import pick
from firesteel.columns import INT, Column, NoneColumn, NumberColumn, StructColumn, UnionColumn, simplified
from firesteel.columns.column import Array
from firesteel.operators.keys import KeyTable

# A bitmap of this many bits a key takes no more memory than a hash table does.
_BITS_A_KEY = 128


class Lookup:
    """`ids` numbers its own keys. Integers that are close together, as surrogate keys are, need only a bitmap.

    That may have `spare_bits` more, if enough keys will be looked up to repay them.
    """

    def __init__(self, keys: Column, spare_bits: int = 0) -> None:
        self._keys = keys = simplified(keys)
        self._most_bits = _BITS_A_KEY * keys.length + spare_bits
        self._bitmap = self._bitmap_of(keys)
        # Of tuples, one field rules most out before any is hashed.
        fields = enumerate(keys.fields if isinstance(keys, StructColumn) and keys.type.kind is tuple else ())
        sieves = [(index, bitmap) for index, field in fields if (bitmap := self._bitmap_of(field))]
        self._sieve = max(sieves, key=lambda sieve: sieve[1].count, default=None)
        self.ids: Array = self._bitmap.matching(_integers(keys))[1] if self._bitmap else self._hashed[1]
        self.count: int = (self._bitmap or self._hashed[0]).count

    def _bitmap_of(self, keys: Column) -> Bitmap | None:
        if (values := _integers(keys)) is None or not keys.length:
            return None
        least, greatest = int(values.min()), int(values.max())
        return Bitmap(values, least, greatest) if greatest - least < self._most_bits else None

    @cached_property
    def _hashed(self) -> tuple[KeyTable, Array]:
        table = KeyTable(min(self._keys.length, 1 << 22), keeps_keys=False)
        # Beside a bitmap it serves keys of other types, such as 1.0, and must give the same ids.
        return table, table.add(self._keys.take(np.argsort(self.ids)) if self._bitmap else self._keys)

    def matching(self, keys: Column) -> tuple[Array | None, Array]:
        """The rows whose keys it has, or None for all, and their ids."""
        rows, some = self._candidates(keys)
        if self._bitmap and (values := _integers(some)) is not None:
            found, ids = self._bitmap.matching(values)
        else:
            ids = self._hashed[0].find(some)
            found = np.flatnonzero(ids >= 0)
            ids = ids if len(found) == len(ids) else ids[found]
        return None if len(found) == keys.length else found if rows is None else pick(rows, found), ids

    def _candidates(self, keys: Column) -> tuple[Array | None, Column]:
        if self._bitmap and isinstance(keys, UnionColumn):
            options = [tag for tag, option in enumerate(keys.options) if not isinstance(option, NoneColumn)]
            if len(options) == 1:
                rows = np.flatnonzero(keys.tags == options[0])
                return rows, keys.options[options[0]].take(pick(keys.positions, rows))
        if self._sieve and isinstance(keys, StructColumn) and keys.type.shape == self._keys.type.shape:
            index, bitmap = self._sieve
            if (values := _integers(keys.fields[index])) is not None:
                rows = bitmap.matching(values)[0]
                return (None, keys) if len(rows) == keys.length else (rows, keys.take(rows))
        return None, keys


def _integers(keys: Column) -> Array | None:
    return keys.values if isinstance(keys, NumberColumn) and keys.type is INT else None
