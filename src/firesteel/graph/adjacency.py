"""Each vertex's neighbours, kept on the ranks as compressed sparse rows.

Of `p` partitions, vertex `v` is row `v // p` of partition `v % p`, which deals out hubs that are numbered together.
A row is whole and sorted, so no result depends on how the edges were divided.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from firesteel._ext import convert, neighbours
from firesteel.columns import BYTES, INT, PADDING, Column, NumberColumn, ObjectColumn, TextColumn
from firesteel.columns.column import Array
from firesteel.operators.keys import paired
from firesteel.plan.routes import ByNumber
from firesteel.plan.steps import MapBatches
from firesteel.rdd.rdd import RDD
from firesteel.rdd.storagelevel import StorageLevel
from firesteel.shared.broadcast import Broadcast

# From a batch of edges' sources and destinations, vertices and their neighbours.
Pairing = Callable[[Array, Array], tuple[Array, Array]]

# A partition is sorted in memory, and quickest in cache.
_PAIRS_A_PARTITION = 1 << 20
_BUDGET_A_PAIR = 256


class Rows(NamedTuple):
    offsets: Array
    neighbours: Array

    @classmethod
    def all_in(cls, batches: Iterable[Any]) -> Iterator[Rows]:
        """Views of the stored bytes, which as numbers would be widened at every reading."""
        arrays = (
            batch.data[start:end].view(np.int32)
            for batch in batches
            for start, end in zip(batch.starts, batch.ends, strict=True)
        )
        return map(cls, arrays, arrays)


class Adjacency:
    """Of the pairs, about `expected` in number, that `pairing` finds in numbered edges."""

    def __init__(self, edges: RDD, vertices: int, expected: int, pairing: Pairing, distinct: bool = False) -> None:
        context = edges.ctx
        most_pairs = min(_PAIRS_A_PARTITION, context._scheduler.cluster.memory // _BUDGET_A_PAIR)
        shares = context.defaultParallelism
        self.partitions = count = shares * max(1, -(-expected // (most_pairs * shares)))
        dealt = edges._lineage.then(MapBatches(partial(_deal, pairing, count))).shuffle(ByNumber(), count)
        self.rows = RDD(context, dealt.then(MapBatches(partial(_compress, vertices, count, distinct))))
        self.rows.persist(StorageLevel.MEMORY_AND_DISK).count()
        self.rows.cleanShuffleDependencies()

    def gather(self, kernel: Callable[[Array, Array, Array], Array], values: Array, out: Array | None = None) -> Array:
        """By vertex, what a kernel of `_ext.neighbours` makes of its neighbours' values. `out` may be `values`."""
        step = MapBatches(partial(_gather, kernel, self.rows.ctx.broadcast(values)))
        result = np.empty_like(values) if out is None else out
        for partition, (part,) in enumerate(self.rows._run(step)):
            result[partition :: self.partitions] = part
        return result

    def expand(self, vertices: Array, values: Array) -> tuple[Array, Array]:
        """These vertices' neighbours, each with the value of the vertex that it is next to."""
        rows, homes = np.divmod(vertices, self.partitions)
        step = MapBatches(partial(_expand, rows, homes, values))
        parts = self.rows._run(step, partitions=np.unique(homes).tolist())
        found, carried = zip(*[part for (part,) in parts], strict=True)
        return np.concatenate(found), np.concatenate(carried)


def ends_in(batches: Iterable[Any]) -> Iterator[tuple[Array, Array]]:
    """The sources and destinations of numbered edges."""
    return ((batch.fields[0].values, batch.fields[1].values) for batch in batches if batch.length)


def pairs_of(firsts: Array, seconds: Array) -> Column:
    return paired(*[NumberColumn(INT, np.asarray(values, np.int64)) for values in (firsts, seconds)])


def _deal(pairing: Pairing, partitions: int, _: int, batches: Iterable[Column]) -> Iterator[Column]:
    return (pairs_of(*neighbours.pack(*pairing(*ends), partitions)) for ends in ends_in(batches))


def _compress(vertices: int, partitions: int, distinct: bool, index: int, batches: Iterable[Any]) -> Iterator[Column]:
    packed = np.concatenate([np.empty(0, np.int64), *[batch.values for batch in batches]])
    packed.sort()
    if distinct:
        packed = packed[np.diff(packed, prepend=-1) != 0]
    bounds = np.cumsum([0, len(range(index, vertices, partitions)) + 1, len(packed)])
    words = np.empty(bounds[2] + PADDING // 4, np.int32)
    neighbours.unpack(packed, words[: bounds[1]], words[bounds[1] : bounds[2]])
    yield TextColumn.of_offsets(BYTES, words.view(np.uint8), 4 * bounds)


def _gather(kernel: Callable[..., Array], values: Broadcast, _: int, batches: Iterable[Column]) -> Iterator[Column]:
    (rows,) = Rows.all_in(batches)
    yield ObjectColumn([kernel(*rows, values.value)], opaque=True)


def _expand(wanted: Array, homes: Array, values: Array, index: int, batches: Iterable[Column]) -> Iterator[Column]:
    (rows,) = Rows.all_in(batches)
    own = homes == index
    starts, ends = (rows.offsets[wanted[own] + step].astype(np.int64) for step in (0, 1))
    found = rows.neighbours[convert.expand_ranges(starts, ends)]
    yield ObjectColumn([(found, np.repeat(values[own], ends - starts))], opaque=True)
