"""Hash joins. The smaller side becomes a table, and the other streams past it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple, Protocol

import numpy as np

from firesteel._ext import arrange
from firesteel.columns import BATCH_ROWS, BOOL, Column, NoneColumn, NumberColumn, Stream, UnionColumn
from firesteel.columns.column import Array
from firesteel.columns.stream import sliced
from firesteel.operators.chunks import Input, Sized, chunks, fits, sized
from firesteel.operators.keys import KeyTable, paired, unpair
from firesteel.operators.lookup import Lookup
from firesteel.operators.spans import SpanIndex, Spans
from firesteel.operators.store import Store

# With fewer rows than this to a key, testing them all is quicker than searching among them.
_WORTH_SEARCHING = 16


class Test(Protocol):
    """What a pair must pass, beyond having equal keys."""

    def passing(self, lefts: Column, left_rows: Array, rights: Column, right_rows: Array) -> Array | None:
        """The pairs that pass, or None for all."""

    def spans(self, values: Column, is_left: bool) -> Spans | None:
        """If it has them for one side, it has for both, and pairs whose spans don't overlap fail."""


class Kind(NamedTuple):
    """The fields of the plan's `Join` step."""

    keeps_left: bool
    keeps_right: bool
    marks: bool = False
    test: Test | None = None
    gives_keys: bool = True


class JoinTable:
    """One side of a join, which the other streams past."""

    def __init__(self, data: Sized, is_left: bool, kind: Kind, spare_bits: int = 0) -> None:
        self._is_left, self._kind = is_left, kind
        self._keeps_own, self._keeps_others = kind[:2] if is_left else kind[1::-1]
        self._keys, self._values = unpair(data.column())
        self._table = Lookup(self._keys, spare_bits)
        ids = self._table.ids
        # With no key twice and ids in order, a key's id is its row.
        self._offsets: Array | None = None
        self._index: SpanIndex | None = None
        self._only_marks_others = kind.marks and not is_left and kind.test is None
        is_unique = self._table.count == data.length
        if not self._only_marks_others and not (is_unique and (ids[1:] > ids[:-1]).all()):
            order, offsets = arrange.by_bucket(ids, self._table.count)
            is_crowded = data.length >= _WORTH_SEARCHING * self._table.count > 0
            if kind.test and is_crowded and (spans := kind.test.spans(self._values, is_left)):
                self._index = SpanIndex(ids, offsets, spans)
                order = self._index.order
            self._values = self._values.take(order)
            self._keys = self._keys.take(order) if kind.gives_keys else self._keys
            self._offsets = None if is_unique else offsets
        # A query's outer join with a table of unique keys leaves its rows in order, as in Spark.
        is_plain = not (self._keeps_own or kind.marks or kind.test or kind.gives_keys)
        self._keeps_order = is_plain and is_unique and self._keeps_others and data.length > 0

    def probe(self, batches: Iterable[Column]) -> Iterator[Column]:
        marks, length = self._kind.marks, self._values.length
        own_matched = np.zeros(length if self._keeps_own else 0, bool)
        for batch in batches:
            keys, values = unpair(batch)
            if self._keeps_order:
                yield self._each_with_partner(keys, values)
                continue
            matched = np.zeros(batch.length if self._keeps_others else 0, bool)
            for rows, partners in self._matches(keys, values):
                if self._keeps_own:
                    own_matched[partners] = True
                if self._keeps_others:
                    matched[slice(None) if rows is None else rows] = True
                if not marks:
                    yield self._records(
                        keys, rows, values if rows is None else values.take(rows), self._values.take(partners)
                    )
            if self._keeps_others:
                yield from self._rest(keys, values, matched, False)
        if self._keeps_own:
            yield from self._rest(self._keys, self._values, own_matched, True)

    def _each_with_partner(self, keys: Column, values: Column) -> Column:
        found, ids = self._table.matching(keys)
        partners = self._values.take(ids)
        if found is not None and len(found) < keys.length:
            tags = np.ones(keys.length, np.uint8)
            tags[found] = 0
            missing = NoneColumn(keys.length - len(found))
            partners = UnionColumn.of_tags(tags, [partners, missing]) if len(found) else missing
        return self._records(keys, None, values, partners)

    def _matches(self, keys: Column, values: Column) -> Iterator[tuple[Array | None, Array]]:
        """Rows of the batch, or None for all of them, and their partners' rows."""
        found, ids = self._table.matching(keys)
        if self._only_marks_others:
            yield found, ids
            return
        for some, partners in self._candidates(values, found, ids) if len(ids) else ():
            rows = found if some is None else some if found is None else found[some]
            if test := self._kind.test:
                rows = np.arange(keys.length) if rows is None else rows
                sides = (
                    (self._values, partners, values, rows) if self._is_left else (values, rows, self._values, partners)
                )
                if (passed := test.passing(*sides)) is not None:
                    rows, partners = rows[passed], partners[passed]
            yield rows, partners

    def _candidates(self, values: Column, found: Array | None, ids: Array) -> Iterable[tuple[Array | None, Array]]:
        """Positions among the rows that were found, or None for all, and their partners' rows."""
        if self._index and (test := self._kind.test):
            spans = test.spans(values if found is None else values.take(found), not self._is_left)
            assert spans
            return self._index.matches(ids, spans)
        return [(None, ids)] if self._offsets is None else arrange.Matches(ids, self._offsets, BATCH_ROWS)

    def _rest(self, keys: Column, values: Column, matched: Array, is_own: bool) -> Iterator[Column]:
        """For a side that is kept: its rows with their marks, or those that had no match."""
        rows = None if self._kind.marks else np.flatnonzero(~matched)
        own = values if rows is None else values.take(rows)
        other = NumberColumn(BOOL, matched) if rows is None else NoneColumn(len(rows))
        return sliced(self._records(keys, rows, *((other, own) if is_own else (own, other))))

    def _records(self, keys: Column, rows: Array | None, others: Column, own: Column) -> Column:
        keys = NoneColumn(own.length) if not self._kind.gives_keys else keys if rows is None else keys.take(rows)
        return paired(keys, paired(own, others) if self._is_left else paired(others, own))


def shared_table(data: Sized, is_left: bool, kind: Kind, store: Store) -> JoinTable:
    """For a side that serves all of a rank's tasks, which repays a larger table."""
    return JoinTable(data, is_left, kind, min(1 << 26, 2 * store.room))


def join(left: Input, right: Input, kind: Kind, store: Store) -> Iterator[Column]:
    """`(key, (left value, right value))`, with None in place of a missing match."""
    # A stream that meets a side of known and modest size need not be stored.
    if isinstance(right, Stream) and not isinstance(left, Stream) and fits([left], store):
        yield from JoinTable(left, True, kind).probe(right.batches())
        return
    right = sized(right, store)
    if fits([right], store) and (isinstance(left, Stream) or (left.count == 1 and left.length >= right.length)):
        yield from JoinTable(right, False, kind).probe(left.batches())
        return
    for first, second in chunks([left, right], store):
        is_short_of_memory = max(first.nbytes, second.nbytes) > store.room
        if first.nbytes < second.nbytes if is_short_of_memory else first.length < second.length:
            yield from JoinTable(first, True, kind).probe(second.batches())
        else:
            yield from JoinTable(second, False, kind).probe(first.batches())


def filter_by_keys(pairs: Input, others: Input, wanted: bool, store: Store) -> Iterator[Column]:
    """The pairs whose key is, or is not, a key of `others`."""
    for candidates, known in chunks([pairs, others], store):
        table = KeyTable(keeps_keys=False)
        for batch in known.batches():
            table.add(unpair(batch)[0])
        for batch in candidates.batches():
            keys, values = unpair(batch)
            yield paired(keys, values).take(np.flatnonzero((table.find(keys) >= 0) == wanted))
