"""Hash joins. The smaller side becomes a table, and the other streams past it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

import numpy as np

from firesteel._ext import arrange
from firesteel.columns import BATCH_ROWS, Column, NoneColumn, Stream, concat, simplified
from firesteel.columns.column import Array
from firesteel.columns.stream import sliced
from firesteel.operators.chunks import Input, Sized, chunks, fits, sized
from firesteel.operators.keys import KeyTable, paired, unpair
from firesteel.operators.store import Store


class JoinTable:
    """One side of a join. The flags say which side's records are kept even if they have no match."""

    def __init__(self, data: Sized, is_left: bool, keeps_left: bool, keeps_right: bool) -> None:
        self._is_left = is_left
        self._keeps_own, self._keeps_others = (keeps_left, keeps_right) if is_left else (keeps_right, keeps_left)
        self._table = KeyTable(min(data.length, 1 << 22), keeps_keys=False)
        self._keys, self._values = unpair(data.column())
        self._ids = self._table.add(self._keys)
        # With no key twice, a key's id is its row.
        self._offsets: Array | None = None
        if self._table.count < data.length:
            order, self._offsets = arrange.by_bucket(self._ids, self._table.count + 1)
            self._keys, self._values, self._ids = self._keys.take(order), self._values.take(order), self._ids[order]
            self._offsets[-1] += 1
        # A last row, of None, stands for no match.
        self._partners = concat([self._values, NoneColumn(1)]) if self._keeps_others else self._values

    def probe(self, batches: Iterable[Column]) -> Iterator[Column]:
        matched = np.zeros(self._table.count + 1 if self._keeps_own else 0, bool)
        for batch in batches:
            keys, values = unpair(batch)
            ids = self._table.find(keys)
            if self._keeps_own:
                matched[ids] = True
            if self._keeps_others:
                ids[ids < 0] = self._table.count
            for rows, partners in self._matches(ids):
                found = (keys, values) if rows is None else (keys.take(rows), values.take(rows))
                yield self._records(*found, self._partners.take(partners))
        if self._keeps_own:
            rows = np.flatnonzero(~matched[self._ids])
            yield from sliced(self._records(self._keys.take(rows), NoneColumn(len(rows)), self._values.take(rows)))

    def _matches(self, ids: Array) -> Iterable[tuple[Array | None, Array]]:
        """Rows of the batch, or None for all of them, and their partners' rows."""
        if self._offsets is not None:
            matches: Iterable[tuple[Array, Array]] = arrange.Matches(ids, self._offsets, BATCH_ROWS)
            return matches
        if ids.min() >= 0:
            return [(None, ids)]
        rows = np.flatnonzero(ids >= 0)
        return [(rows, ids[rows])]

    def _records(self, keys: Column, others: Column, own: Column) -> Column:
        own = simplified(own) if self._keeps_others else own
        return paired(keys, paired(own, others) if self._is_left else paired(others, own))


def join(left: Input, right: Input, keeps_left: bool, keeps_right: bool, store: Store) -> Iterator[Column]:
    """`(key, (left value, right value))`, with None in place of a missing match."""
    # A stream that meets a side of known and modest size need not be stored.
    if isinstance(right, Stream) and not isinstance(left, Stream) and fits([left], store):
        yield from JoinTable(left, True, keeps_left, keeps_right).probe(right.batches())
        return
    right = sized(right, store)
    if fits([right], store) and (isinstance(left, Stream) or (left.count == 1 and left.length >= right.length)):
        yield from JoinTable(right, False, keeps_left, keeps_right).probe(left.batches())
        return
    for first, second in chunks([left, right], store):
        is_short_of_memory = max(first.nbytes, second.nbytes) > store.room
        if first.nbytes < second.nbytes if is_short_of_memory else first.length < second.length:
            yield from JoinTable(first, True, keeps_left, keeps_right).probe(second.batches())
        else:
            yield from JoinTable(second, False, keeps_left, keeps_right).probe(first.batches())


def filter_by_keys(pairs: Input, others: Input, wanted: bool, store: Store) -> Iterator[Column]:
    """The pairs whose key is, or is not, a key of `others`."""
    for candidates, known in chunks([pairs, others], store):
        table = KeyTable(keeps_keys=False)
        for batch in known.batches():
            table.add(unpair(batch)[0])
        for batch in candidates.batches():
            keys, values = unpair(batch)
            yield paired(keys, values).take(np.flatnonzero((table.find(keys) >= 0) == wanted))
