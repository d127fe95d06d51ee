"""Each rank keeps the name of its running task in a file, so that a task that kills ranks can be found."""

from __future__ import annotations

import os
import struct
from contextlib import suppress
from pathlib import Path

_MARK = struct.Struct("<3q")
_IDLE = -1


class Mark:
    def __init__(self, folder: Path, rank: int) -> None:
        self._path, self._rank = folder / f"running-{rank}-{os.getpid()}", rank
        self._descriptor: int | None = None

    def set(self, stage: int, partition: int) -> None:
        with suppress(OSError):  # A full disk must not fail a job that has no other use for it.
            if self._descriptor is None:
                self._descriptor = os.open(self._path, os.O_WRONLY | os.O_CREAT, 0o600)
            os.pwrite(self._descriptor, _MARK.pack(self._rank, stage, partition), 0)

    def clear(self) -> None:
        self.set(_IDLE, _IDLE)

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._path.unlink(missing_ok=True)


def collect(folder: Path) -> list[tuple[int, int, int]]:
    """The (rank, stage, partition) of the tasks that a node's earlier ranks were running."""
    marks: list[tuple[int, int, int]] = []
    for path in folder.glob("running-*"):
        marks += _MARK.iter_unpack(path.read_bytes())
        path.unlink()
    return [mark for mark in marks if mark[1] != _IDLE]
