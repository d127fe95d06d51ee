"""Computes partitions of a stage's tree."""

from __future__ import annotations

import pickle
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import numpy as np

from firesteel.columns import BATCH_ROWS, Column, ObjectColumn, Stream, typed
from firesteel.executor.holdings import Holdings
from firesteel.executor.program import Data, Program, Setting
from firesteel.operators.buckets import Buckets
from firesteel.operators.keys import paired
from firesteel.plan.nodes import Cartesian, Checkpoint, Given, Node, Only, Scan, Union
from firesteel.plan.stage import Checkpointing, Code

# By (node, partition), this rank's slices of the `Given` nodes.
Slices = Mapping[tuple[int, int], Sequence[bytes]]


class Cancelled(BaseException):
    """Another rank has failed. Not an Exception, which a user's generator might swallow."""


class Evaluator:
    def __init__(
        self, holdings: Holdings, slices: Slices, setting: Callable[[Code], Setting], is_cancelled: Callable[[], bool]
    ) -> None:
        self._holdings, self._slices, self._setting, self._is_cancelled = holdings, slices, setting, is_cancelled
        self._programs: dict[int, Program] = {}

    def partition(self, node: Node, index: int) -> Data:
        if (held := self._holdings.get(node.id, index)) is not None:
            return held
        data = self._compute(node, index)
        return self._holdings.cache(node, index, data) if node.storage else data

    def _compute(self, node: Node, index: int) -> Data:
        match node:
            case Code():
                if node.id not in self._programs:
                    self._programs[node.id] = Program(node, self._setting(node))
                inputs = [
                    self.partition(parent, 0 if side == node.shared_side else index)
                    for side, parent in enumerate(node.parents)
                ]
                return self._programs[node.id].run(index, inputs)
            case Scan():
                return Stream.of_batches(self._until_cancelled(node.source.read(index)))
            case Given():
                return Stream.of_batches(ObjectColumn(pickle.loads(lot)) for lot in self._slices[node.id, index])
            case Checkpoint():
                from firesteel.executor.checkpoints import read_part

                return read_part(node.directory, index, self._holdings.store)
            case Checkpointing():
                from firesteel.executor.checkpoints import write_part

                batches = self.partition(node.parents[0], index).batches()
                return Stream.of_rows([write_part(node.directory, index, batches, self._holdings.store)])
            case Only():
                return self.partition(node.parents[0], node.indices[index])
            case Union():
                return self.partition(*node.locate(index))
            case Cartesian():
                left, right = divmod(index, node.parents[1].partitions)
                stored = self.partition(node.parents[1], right)
                assert isinstance(stored, Buckets)
                pairs = _product(self.partition(node.parents[0], left).batches(), stored)
                return Stream.of_batches(self._until_cancelled(pairs))
        raise LookupError(f"This rank doesn't hold partition {index} of node {node.id}")

    def _until_cancelled(self, batches: Iterable[Column]) -> Iterator[Column]:
        for batch in batches:
            if self._is_cancelled():
                raise Cancelled
            yield batch


def _product(lefts: Iterable[Column], right: Buckets) -> Iterator[Column]:
    """Every pair, in the order of nested loops."""
    if right.length > BATCH_ROWS:
        for left in map(typed, lefts):
            for row in range(left.length):
                yield from (paired(left.take(np.full(batch.length, row)), batch) for batch in right.batches())
        return
    whole = right.column()
    for left in map(typed, lefts):
        for first in range(0, left.length * whole.length, BATCH_ROWS):
            rows = np.divmod(np.arange(first, min(first + BATCH_ROWS, left.length * whole.length)), whole.length)
            yield paired(left.take(rows[0]), whole.take(rows[1]))
