"""How each stream's RDD for a batch is made. Batches are numbered from 1, and durations are counted in batches."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any, NamedTuple

from firesteel.rdd.rdd import RDD
from firesteel.rdd.storagelevel import StorageLevel

if TYPE_CHECKING:
    from firesteel.rdd.context import SparkContext


class Batch(NamedTuple):
    sc: SparkContext
    number: int
    time: datetime
    # Gives the same records, from files and with no lineage.
    store: Callable[[RDD], RDD]


class Flow:
    """Has an RDD at every `slide`th batch, and keeps those of the last `kept` batches."""

    is_stored = False
    level: StorageLevel | None = None

    def __init__(self, parents: Sequence[Flow] = (), slide: int | None = None) -> None:
        self.parents, self.kept = parents, 0
        self.slide: int = slide or (parents[0].slide if parents else 1)
        self.rdds: dict[int, RDD] = {}

    def compute(self, batch: Batch) -> RDD | None:
        raise NotImplementedError

    def open(self, sc: SparkContext) -> None:
        """Before the first batch."""

    def close(self) -> None:
        """After the last."""

    def advance(self, batch: Batch) -> None:
        if batch.number % self.slide or (rdd := self.compute(batch)) is None:
            return
        if self.is_stored:
            rdd = batch.store(rdd)
        elif self.level and not rdd.is_cached:
            rdd.persist(self.level)
        self.rdds[batch.number] = rdd

    def keep(self, batches: int) -> None:
        self.kept, self.level = max(self.kept, batches), self.level or StorageLevel.MEMORY_AND_DISK

    def between(self, after: int, last: int) -> list[RDD]:
        return [rdd for number, rdd in self.rdds.items() if after < number <= last]

    def forget(self, latest: int, remembered: int) -> None:
        """The ranks free an RDD's records once nothing refers to it."""
        self.rdds = {number: rdd for number, rdd in self.rdds.items() if number > latest - max(self.kept, remembered)}


class Transformed(Flow):
    """`function` takes the time and each parent's RDD."""

    def __init__(self, parents: Sequence[Flow], function: Callable[..., Any]) -> None:
        if len({parent.slide for parent in parents}) != 1:
            raise ValueError("Streams that are combined must have the same slide duration")
        super().__init__(parents)
        self._function = function

    def compute(self, batch: Batch) -> RDD | None:
        rdd = self._call(batch)
        if rdd is None or isinstance(rdd, RDD):
            return rdd or batch.sc.emptyRDD()
        raise TypeError(f"A stream's transform must return an RDD, not a {type(rdd).__name__}")

    def _call(self, batch: Batch) -> object:
        return self._function(batch.time, *[parent.rdds[batch.number] for parent in self.parents])


class Output(Transformed):
    def compute(self, batch: Batch) -> None:
        self._call(batch)


class Window(Flow):
    def __init__(self, parent: Flow, length: int, slide: int) -> None:
        super().__init__([parent], slide)
        self._length = length
        parent.keep(length)

    def compute(self, batch: Batch) -> RDD:
        return batch.sc.union(self.parents[0].between(batch.number - self._length, batch.number))


class Stateful(Flow):
    """`update` takes the state, if any, and the parent's RDDs that have entered and left a window since.

    Each state is stored, so that lineage never grows.
    """

    is_stored = True

    def __init__(
        self,
        parent: Flow,
        update: Callable[[RDD | None, list[RDD], list[RDD]], RDD],
        initial: RDD | None = None,
        window: tuple[int, int] | None = None,
    ) -> None:
        self._length, slide = window or (0, None)
        super().__init__([parent], slide)
        self._update, self.kept = update, self.slide
        if initial is not None:
            self.rdds[0] = initial
        if window:
            parent.keep(self._length + self.slide)

    def compute(self, batch: Batch) -> RDD:
        (parent,), now, before = self.parents, batch.number, batch.number - self.slide
        left = parent.between(before - self._length, now - self._length) if self._length else []
        return self._update(self.rdds.get(before), parent.between(before, now), left)


def in_order(outputs: Sequence[Flow]) -> list[Flow]:
    """All that the outputs need, each after its parents, and the outputs in the order given."""
    done: dict[Flow, None] = {}
    pending = list(reversed(outputs))
    while pending:
        if missing := [parent for parent in pending[-1].parents if parent not in done]:
            pending += missing
        else:
            done[pending.pop()] = None
    return list(done)
