"""Each rank keeps its running task in a file: to find a task that kills ranks, and for the driver to show progress."""

from __future__ import annotations

import os
import struct
from contextlib import suppress
from pathlib import Path

# The rank, its stage, its running task, and how many of that stage's it has finished.
_MARK = struct.Struct("<4q")
_IDLE = -1


class Mark:
    def __init__(self, folder: Path, rank: int) -> None:
        self._path, self._rank = folder / f"running-{rank}-{os.getpid()}", rank
        self._descriptor: int | None = None

    def set(self, stage: int, finished: int, partition: int = _IDLE) -> None:
        with suppress(OSError):  # A full disk must not fail a job that has no other use for it.
            if self._descriptor is None:
                self._descriptor = os.open(self._path, os.O_WRONLY | os.O_CREAT, 0o600)
            os.pwrite(self._descriptor, _MARK.pack(self._rank, stage, partition, finished), 0)

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._path.unlink(missing_ok=True)


def collect(folder: Path) -> list[tuple[int, int, int]]:
    """The (rank, stage, partition) of the tasks that a node's earlier ranks were running."""
    marks: list[tuple[int, ...]] = []
    for path in folder.glob("running-*"):
        marks += _MARK.iter_unpack(path.read_bytes())
        path.unlink()
    return [(rank, stage, partition) for rank, stage, partition, _ in marks if partition != _IDLE]


def finished_tasks(folder: Path, stage: int) -> int:
    """Of one stage, on one node."""
    count = 0
    for path in folder.glob("running-*"):
        with suppress(FileNotFoundError):
            count += sum(finished for _, own, _, finished in _MARK.iter_unpack(path.read_bytes()) if own == stage)
    return count
