"""The map side of a shuffle: each task's records become runs, whose buckets belong to known ranks."""

from __future__ import annotations

import pickle
from collections.abc import Callable
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from firesteel.columns import Column, NumberColumn, Stream
from firesteel.columns.column import Array
from firesteel.columns.frozen import dump_records
from firesteel.executor.coalesce import coalesced
from firesteel.executor.exchange import Piece, exchange
from firesteel.executor.holdings import Share
from firesteel.executor.lockstep import Lockstep
from firesteel.operators import sort
from firesteel.operators.buckets import CHUNK_BYTES, CHUNK_ROWS, Buckets, Run, blocks_of, scatter, stored_blocks
from firesteel.operators.chunks import HashRouter
from firesteel.operators.keys import unpair
from firesteel.operators.store import Block, Store
from firesteel.plan.nodes import first_owned, owner
from firesteel.plan.routes import ByHash, ByNumber, ByRange, Whole
from firesteel.plan.stage import Output

if TYPE_CHECKING:
    from firesteel.transport.comm import Comm

_MOST_RANGE_BUCKETS = 2048


class ShuffleWriter:
    def __init__(self, output: Output, tasks: int, store: Store) -> None:
        self._output, self._tasks, self._store = output, tasks, store
        self._runs: dict[int, list[Run]] = {}
        # A range shuffle has no buckets until all its tasks have finished.
        self._sorted: dict[int, tuple[list[Block], sort.Sampler]] = {}

    def write(self, task: int, data: Stream | Buckets) -> None:
        """Keeps nothing of a task that fails."""
        (_, route, partitions, fan), batches = self._output, data.batches()
        if isinstance(route, ByRange):
            sampler = sort.Sampler(max(8, (4096 + 20 * partitions) // self._tasks))
            self._sorted[task] = list(sort.sorted_runs(batches, route.descending, sampler, self._store)), sampler
        elif isinstance(route, Whole):
            is_past = np.arange(partitions + 1) > owner(task, self._tasks, partitions)
            blocks = stored_blocks(data) or blocks_of(batches, self._store)
            self._runs[task] = [Run(block, is_past * block.frozen.rows) for block in blocks]
        else:
            self._runs[task] = list(scatter(batches, self._router(task), partitions * fan, self._store))

    def kept(self, task: int) -> tuple[Any, int]:
        if task in self._sorted:
            return self._sorted[task], sum([block.nbytes for block in self._sorted[task][0]])
        return self._runs[task], sum([run.block.nbytes + run.offsets.nbytes for run in self._runs[task]])

    def adopt(self, task: int, kept: Any) -> None:
        (self._sorted if isinstance(self._output.route, ByRange) else self._runs)[task] = kept

    def _router(self, task: int) -> Callable[[Column], tuple[Array, Column]]:
        _, route, partitions, fan = self._output
        if isinstance(route, ByHash):
            return HashRouter(partitions, fan)
        if isinstance(route, ByNumber):
            return _by_number
        dealt = task * partitions // self._tasks

        def deal(records: Column) -> tuple[Array, Column]:
            nonlocal dealt
            first, dealt = dealt, (dealt + records.length) % partitions
            return np.arange(first, first + records.length, dtype=np.int32) % np.int32(partitions), records

        return deal

    def finish(self, comm: Comm, lockstep: Lockstep) -> Share | None:
        """On every rank, once all tasks have succeeded. None if some rank then fails."""
        _, route, partitions, fan = self._output
        if isinstance(route, ByRange):
            fan = self._cut_into_ranges(route, comm, lockstep)
            if not lockstep.all_is_well():
                return None
        if isinstance(route, Whole) and route.everywhere:
            spans = [(0, partitions)] * comm.size
        else:
            firsts = [first_owned(rank, partitions, comm.size) * fan for rank in range(comm.size + 1)]
            spans = list(pairwise(firsts))
        pieces = [
            Piece((task, number, 0), *run)
            for task in sorted(self._runs)
            for number, run in enumerate(self._runs.pop(task))
        ]
        runs, (low, high) = exchange(pieces, spans, comm, lockstep, self._store), spans[comm.rank]
        # A sort needs its runs as they are.
        if fan == 1 and not isinstance(route, ByRange | Whole):
            runs = lockstep.attempt(coalesced, runs, high - low, self._store) or []
        return Share(Buckets.of_runs(runs, high - low), low // fan, fan)

    def _cut_into_ranges(self, route: ByRange, comm: Comm, lockstep: Lockstep) -> int:
        def summarise() -> bytes:
            return dump_records(
                [
                    (task, sampler.keys, sampler.stride, sum([self._chunks_in(block) for block in blocks]))
                    for task, (blocks, sampler) in self._sorted.items()
                ]
            )

        def choose(summaries: list[Any]) -> bytes:
            tasks = sorted([task for summary in summaries if summary for task in pickle.loads(summary)])
            partitions = self._output.partitions
            fan = max(1, int(min(1.5 * sum([task[3] for task in tasks]), _MOST_RANGE_BUCKETS) / partitions))
            samples = [task[1:3] for task in tasks]
            if route.numbered:
                return dump_records([fan, sort.numbered_bounds(samples, partitions, fan)])
            return dump_records([fan, sort.bounds_of(samples, partitions * fan, route.descending)])

        def cut(choice: bytes) -> int:
            fan, bounds = pickle.loads(choice)
            for task in list(self._sorted):
                blocks, _ = self._sorted.pop(task)
                self._runs[task] = [Run(block, sort.cut_at(block, bounds, route.descending)) for block in blocks]
            return int(fan)

        summaries = comm.gather(lockstep.attempt(summarise))
        choice = comm.broadcast(lockstep.attempt(choose, summaries) if comm.rank == 0 else None)
        return (choice and lockstep.attempt(cut, choice)) or 1

    def _chunks_in(self, block: Block) -> float:
        return max(block.frozen.rows / CHUNK_ROWS, block.nbytes / min(CHUNK_BYTES, self._store.room))


def _by_number(pairs: Column) -> tuple[Array, Column]:
    numbers, records = unpair(pairs)
    indices = numbers.values if isinstance(numbers, NumberColumn) else numbers.to_list()
    return np.asarray(indices, np.int32), records
