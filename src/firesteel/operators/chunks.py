"""Cuts the inputs of a keyed operator into chunks that fit in cache and memory, each key being in just one."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import numpy as np

from firesteel.columns import Column, Stream, concat
from firesteel.columns.column import Array
from firesteel.operators.buckets import CHUNK_ROWS, Buckets, retained, scatter, spans
from firesteel.operators.keys import buckets_of, paired, unpair
from firesteel.operators.store import Store

_FAN = 64
# Up to this size, a table that misses the cache costs less than another pass over the data would.
UNSPLIT_ROWS = 8 * CHUNK_ROWS


class Held:
    """Pairs in memory."""

    count = 1

    def __init__(self, columns: list[Column], length: int, nbytes: int) -> None:
        self._columns, self.length, self.nbytes = columns, length, nbytes

    def batches(self) -> Iterator[Column]:
        return iter(self._columns)

    def column(self) -> Column:
        return concat(self._columns)


Input = Stream | Buckets | Held
Sized = Buckets | Held


def sized(data: Input, store: Store) -> Sized:
    """`data` in a form whose size is known, and that can be read again."""
    if not isinstance(data, Stream):
        return data
    batches = data.batches()
    held: list[Column] = []
    rows = nbytes = 0
    for batch, size in map(retained, batches):
        held.append(batch)
        rows, nbytes = rows + batch.length, nbytes + size
        if rows > UNSPLIT_ROWS or nbytes > store.room:
            return _split(chain(held, batches), _FAN, 0, store)
    return Held(held, rows, nbytes)


def fits(data: Sequence[Sized], store: Store) -> bool:
    return sum([part.length for part in data]) <= UNSPLIT_ROWS and sum([part.nbytes for part in data]) <= store.room


def chunks(inputs: Sequence[Input], store: Store) -> Iterator[Sequence[Sized]]:
    """Chunks, each with a part of every input. One fails to fit only if a few keys have most of its records."""
    data = [sized(part, store) for part in inputs]
    fan = max(part.count for part in data)
    if fan == 1 and fits(data, store):
        return iter([data])
    fan = fan if fan > 1 else _FAN
    return _by_buckets(
        [
            part if isinstance(part, Buckets) and part.count == fan else _split(part.batches(), fan, 0, store)
            for part in data
        ],
        1,
        store,
    )


def _by_buckets(data: Sequence[Buckets], salt: int, store: Store) -> Iterator[Sequence[Sized]]:
    rows, nbytes = np.sum([part.sizes() for part in data], axis=0)
    for low, high in spans(rows, nbytes, CHUNK_ROWS, store.room):
        chunk = [part.part(low, high) for part in data]
        is_skewed = salt > 1 and 2 * nbytes[low] >= nbytes.sum()
        if fits(chunk, store) or is_skewed:
            yield chunk
        else:
            yield from _by_buckets([_split(part.batches(), _FAN, salt, store) for part in chunk], salt + 1, store)


def _split(batches: Iterable[Column], fan: int, salt: int, store: Store) -> Buckets:
    return Buckets.of_runs(scatter(batches, HashRouter(1, fan, salt), fan, store), fan)


class HashRouter:
    """Routes pairs by key. A key's place among a partition's buckets doesn't depend on the number of partitions."""

    def __init__(self, partitions: int, fan: int, salt: int = 0) -> None:
        self._arguments = partitions, fan, salt

    def __call__(self, pairs: Column) -> tuple[Array, Column]:
        keys, values = unpair(pairs)
        return buckets_of(keys, *self._arguments), paired(keys, values)
