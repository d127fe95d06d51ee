"""What an action brings to the driver."""

from __future__ import annotations

import gc
import pickle
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from firesteel.plan.stage import Lot, Reply
from firesteel.shared.accumulators import merge_updates

_HANDFUL = 2048


class Outcome(NamedTuple):
    """The records of `partitions`, still packed, and the pickled updates to accumulators."""

    partitions: Sequence[int]
    lots: list[Lot]
    updates: list[bytes]

    def take_records(self) -> list[list[Any]]:
        """Empties `lots`, to free each as it is unpacked."""
        self.lots.reverse()
        records: dict[int, list[Any]] = {partition: [] for partition in self.partitions}
        with collector_paused():
            while self.lots:
                partition, lot = self.lots.pop()
                records[partition] += pickle.loads(lot) if isinstance(lot, bytes) else lot.thaw().to_list()
        return [records[partition] for partition in self.partitions]

    def in_handfuls(self) -> Iterator[list[Any]]:
        """For one partition. Few records at once stay in the processor's cache, and reuse each other's memory."""
        for _, lot in self.lots:
            if isinstance(lot, bytes):
                yield pickle.loads(lot)
                continue
            column = lot.thaw()
            for first in range(0, column.length, _HANDFUL):
                yield column.slice(first, min(first + _HANDFUL, column.length)).to_list()


def updates_in(replies: list[Reply]) -> list[bytes]:
    """In the order of the partitions."""
    return [pickled for _, pickled in sorted(update for reply in replies for update in reply.accumulated.items())]


def accumulate(updates: list[bytes]) -> None:
    for pickled in updates:
        merge_updates(*pickle.loads(pickled))


@contextmanager
def collector_paused() -> Iterator[None]:
    """Making millions of records would set off the cycle collector again and again, for nothing."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
