"""Merges the tasks' records into one, in an order that depends only on the number of partitions.

Partitions are the leaves of a binary tree. A rank merges whatever subtrees it has whole, and passes the rest on.
"""

from __future__ import annotations

import pickle
from functools import reduce
from typing import TYPE_CHECKING, Any, NoReturn

from firesteel.executor.lockstep import Lockstep
from firesteel.executor.program import Data

if TYPE_CHECKING:
    from firesteel.transport.comm import Comm

# By height and position, the record that a subtree comes to, or an empty list if it had none.
Subtrees = dict[tuple[int, int], list[Any]]


class Merger:
    def __init__(self, pickled_function: bytes, partitions: int) -> None:
        self._pickled, self._partitions = pickled_function, partitions
        self._subtrees: Subtrees = {}

    def write(self, task: int, data: Data) -> None:
        self._add({(0, task): self._merged(list(data.rows()))})

    def kept(self, task: int) -> tuple[None, int]:
        return None, 0

    def adopt(self, task: int, kept: Any) -> NoReturn:
        raise AssertionError("Tasks whose records are merged are never sealed")

    def finish(self, comm: Comm, lockstep: Lockstep) -> list[Any]:
        """Every rank must call this. Rank 0 gets the record, if there is one."""
        for distance in (1 << level for level in range((comm.size - 1).bit_length())):
            outgoing: list[Subtrees | None] = [None] * comm.size
            if comm.rank % (2 * distance) == distance:
                outgoing[comm.rank - distance], self._subtrees = self._subtrees, {}
            for subtrees in filter(None, comm.alltoall(outgoing)):
                lockstep.attempt(self._add, subtrees)
        return [record for records in self._subtrees.values() for record in records]

    def _add(self, subtrees: Subtrees) -> None:
        for (height, position), records in subtrees.items():
            while 1 << height < self._partitions:
                if (other := self._subtrees.pop((height, position ^ 1), None)) is not None:
                    records = self._merged(other + records if position & 1 else records + other)
                elif (position ^ 1) << height < self._partitions:
                    break
                height, position = height + 1, position >> 1
            self._subtrees[height, position] = records

    def _merged(self, records: list[Any]) -> list[Any]:
        return [reduce(pickle.loads(self._pickled), records)] if len(records) > 1 else records
