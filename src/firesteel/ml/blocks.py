"""Data that stays on the ranks while an algorithm goes over it again and again.

A block is any object made of NumPy arrays or SciPy matrices. It is cached as their raw bytes, and each round gets
views of those, which it must not write to. The cache is the engine's: it spills if memory is short, and after a
rank is killed it is restored or computed again. So a function must depend on its block and arguments alone.

`sum(function, *arguments)` is one round. A task adds up `function(block, *arguments)` over its partition's blocks in
order. The ranks then add the partitions' sums pairwise, in a tree fixed by the partitions' indices, and the driver
gets one result, which is the same to the last bit for any number of ranks.
"""

from __future__ import annotations

import operator
import pickle
from collections.abc import Callable, Iterable, Iterator
from functools import partial, reduce
from itertools import accumulate
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from firesteel.columns import BYTES, PADDING, Column, ObjectColumn, TextColumn
from firesteel.errors import IllegalArgumentException
from firesteel.plan.lineage import Lineage
from firesteel.plan.steps import MapBatches
from firesteel.rdd.rdd import RDD
from firesteel.rdd.storagelevel import StorageLevel

if TYPE_CHECKING:
    from firesteel.rdd.context import SparkContext

# From a partition's index and batches to its blocks.
Reader = Callable[[int, Iterable[Column]], Iterable[Any]]

_ALIGNMENT = 64


def added(left: Any, right: Any) -> Any:
    """Of numbers or arrays, or of tuples of them."""
    if not isinstance(left, tuple):
        return operator.add(left, right)
    return getattr(type(left), "_make", tuple)(map(added, left, right))


class Blocks:
    """The blocks that `read` makes of a lineage, anew in each round until `cache` is called.

    As a context manager, it is cached on entry and released on exit.
    """

    def __init__(self, context: SparkContext, lineage: Lineage, read: Reader) -> None:
        self.context, self._lineage, self._read = context, lineage, read
        self._cached: RDD | None = None

    def cache(self) -> Self:
        """The next round fills the cache."""
        if self._cached is None:
            records = self._lineage.then(MapBatches(partial(_store_blocks, self._read)))
            self._cached = RDD(self.context, records).persist(StorageLevel.MEMORY_AND_DISK)
            self._lineage, self._read = self._cached._lineage, _load_blocks
        return self

    def release(self) -> None:
        if self._cached is not None:
            self._cached.unpersist()

    def __enter__(self) -> Self:
        return self.cache()

    def __exit__(self, *_: object) -> None:
        self.release()

    def require_room(self, needed: int, what: str) -> None:
        """Refuses a model, of which every rank needs the whole, that takes more than is left beside the cache."""
        if needed > (room := self.context._scheduler.cluster.memory // 2):
            raise IllegalArgumentException(
                f"{what} need {needed >> 20:,} MiB on every rank, but half of a rank's memory is {room >> 20:,} MiB: "
                "raise --memory, or run fewer ranks on each node"
            )

    def map(self, function: Callable[..., Any], *arguments: Any) -> Blocks:
        """The blocks `function(block, *arguments)`."""
        return Blocks(self.context, self._lineage, partial(_mapped, self._read, function, arguments))

    def map_partitions(self, function: Callable[..., Iterable[Any]], *arguments: Any) -> Blocks:
        """The blocks that `function(blocks, *arguments)` makes of each partition's."""
        return Blocks(self.context, self._lineage, partial(_remade, self._read, function, arguments))

    def sum(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """`function` gives a number or an array, or a tuple of them. The sum of no blocks is None."""
        return self.reduce(function, added, *arguments)

    def reduce(self, function: Callable[..., Any], merge: Callable[[Any, Any], Any], *arguments: Any) -> Any:
        """As `sum`, with `merge(earlier, later)` in place of addition."""
        return self.reduce_partitions(partial(_folded, function, merge), merge, *arguments)

    def reduce_partitions(self, function: Callable[..., Any], merge: Callable[[Any, Any], Any], *arguments: Any) -> Any:
        """As `reduce`, where `function` takes an iterator of a partition's blocks, and may give None."""
        step = MapBatches(partial(_reduce_blocks, self._read, function, arguments))
        results = self.context._scheduler.merge(self._lineage.then(step).close(), merge)
        return results[0] if results else None

    def collect(self, function: Callable[..., Any], *arguments: Any) -> list[Any]:
        """Each block's result, in order. For samples and other small things."""
        return self.map(function, *arguments).reduce_partitions(list, operator.add) or []


def _mapped(
    read: Reader, function: Callable[..., Any], arguments: tuple[Any, ...], index: int, batches: Iterable[Column]
) -> Iterator[Any]:
    return (function(block, *arguments) for block in read(index, batches))


def _remade(
    read: Reader, function: Callable[..., Any], arguments: tuple[Any, ...], index: int, batches: Iterable[Column]
) -> Iterator[Any]:
    return iter(function(read(index, batches), *arguments))


def _folded(function: Callable[..., Any], merge: Callable[..., Any], blocks: Iterator[Any], *arguments: Any) -> Any:
    results = (function(block, *arguments) for block in blocks)
    return reduce(merge, results, next(results, None))


def _reduce_blocks(
    read: Reader, function: Callable[..., Any], arguments: tuple[Any, ...], index: int, batches: Iterable[Column]
) -> Iterator[Column]:
    if (result := function(iter(read(index, batches)), *arguments)) is not None:
        yield ObjectColumn([result], opaque=True)


def _store_blocks(read: Reader, index: int, batches: Iterable[Column]) -> Iterator[Column]:
    """Each is one record of bytes: how many parts it has, their sizes, a pickle, and the pickle's buffers."""
    for block in read(index, batches):
        buffers: list[pickle.PickleBuffer] = []
        parts = [memoryview(pickle.dumps(block, 5, buffer_callback=buffers.append)), *[each.raw() for each in buffers]]
        sizes = [len(part) for part in parts]
        pieces = [np.array([len(parts), *sizes], np.int64).data.cast("B"), *parts]
        aligned = [each for piece in pieces for each in (piece, memoryview(bytes(-len(piece) % _ALIGNMENT)))]
        data = b"".join([*aligned, bytes(PADDING)])
        yield TextColumn.of_offsets(BYTES, np.frombuffer(data, np.uint8), np.array([0, len(data) - PADDING]))


def _load_blocks(_index: int, batches: Iterable[Column]) -> Iterator[Any]:
    for batch in batches:
        assert isinstance(batch, TextColumn)
        for first in batch.starts.tolist():
            data = batch.data.data[first:]
            sizes = data[8 : 8 * (data[:8].cast("q")[0] + 1)].cast("q").tolist()
            pickled, *buffers = [data[start : start + size] for start, size in zip(_starts(sizes), sizes, strict=False)]
            yield pickle.loads(pickled, buffers=buffers)


def _starts(sizes: list[int]) -> list[int]:
    """Of each part, and of whatever follows the last."""
    return list(accumulate(size + -size % _ALIGNMENT for size in [8 * (len(sizes) + 1), *sizes]))
