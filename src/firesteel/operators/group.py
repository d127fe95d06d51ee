"""groupByKey and cogroup."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from firesteel._ext import arrange
from firesteel.columns import Column, Grouped, ObjectColumn, SeqColumn, concat
from firesteel.columns.column import Array
from firesteel.columns.stream import sliced
from firesteel.operators.buckets import Buckets, keep
from firesteel.operators.chunks import Input, Sized, chunks
from firesteel.operators.keys import KeyTable, paired, unpair
from firesteel.operators.store import Store


class StoredValues:
    """The values of a key that has too many to hold in memory."""

    def __init__(self, data: Buckets) -> None:
        self._data = data

    def __len__(self) -> int:
        return self._data.length

    def __iter__(self) -> Iterator[Any]:
        return self._data.rows()

    def __contains__(self, value: object) -> bool:
        return value in iter(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (), None, iter(self)


def group(inputs: Sequence[Input], store: Store) -> Iterator[Column]:
    """For each key, its values in input order: one group, or a tuple with a group from each of several inputs."""
    for chunk in chunks(inputs, store):
        table = KeyTable()
        if sum([side.nbytes for side in chunk]) > store.room:
            yield from _group_skewed(chunk, table, store)
            continue
        sides = [_numbered(side.column(), table) for side in chunk]
        if table.count:
            yield from sliced(_records(table.keys(), [_groups(*side, table.count) for side in sides]))


def _numbered(pairs: Column, table: KeyTable) -> tuple[Array, Column]:
    keys, values = unpair(pairs)
    return table.add(keys), values


def _groups(ids: Array, values: Column, count: int) -> Column:
    order, offsets = arrange.by_bucket(ids, count)
    return SeqColumn.of_offsets(values.take(order), offsets, Grouped)


def _records(keys: Column, sides: Sequence[Column]) -> Column:
    return paired(keys, sides[0] if len(sides) == 1 else paired(*sides))


def _group_skewed(chunk: Sequence[Sized], table: KeyTable, store: Store) -> Iterator[Column]:
    weights = np.zeros(0)
    for side in chunk:
        for batch in side.batches():
            more = np.bincount(_numbered(batch, table)[0], minlength=table.count) * (batch.nbytes / batch.length)
            weights = np.pad(weights, (0, table.count - len(weights))) + more
    is_hot = weights > store.room / 4
    keys = table.keys()

    def select(side: Sized, wanted: Array) -> Iterator[tuple[Array, Column]]:
        for batch in side.batches():
            ids, values = _numbered(batch, table)
            rows = np.flatnonzero(wanted[ids])
            yield ids[rows], values.take(rows).compact()

    for hot in np.flatnonzero(is_hot).tolist():
        only = np.arange(table.count) == hot
        stored = [keep((values for _, values in select(side, only)), store) for side in chunk]
        yield _records(keys.slice(hot, hot + 1), [ObjectColumn([Grouped(StoredValues(data))], True) for data in stored])
    if not is_hot.all():
        sides = []
        for side in chunk:
            parts = list(select(side, ~is_hot))
            ids = np.concatenate([np.zeros(0, np.int32), *[ids for ids, _ in parts]])
            sides.append(_groups(ids, concat([values for _, values in parts]), table.count))
        yield from sliced(_records(keys, sides).take(np.flatnonzero(~is_hot)))
