"""Broadcast values and files, as they arrive on a rank."""

from __future__ import annotations

import importlib
import mmap
import pickle
import sys
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from firesteel.executor.lockstep import Lockstep
from firesteel.plan.stage import BroadcastValue, JobFile
from firesteel.shared import broadcast

if TYPE_CHECKING:
    from firesteel.transport.comm import Comm

_WORTH_SHARING = 1 << 20


def receive_broadcast(value: BroadcastValue, folder: Path, comm: Comm, lockstep: Lockstep) -> None:
    """On every rank. Large arrays are mapped from one file, so the ranks of a node share their memory."""
    buffers: list[Any] = []
    for number, buffer in enumerate([memoryview(buffer) for buffer in value.buffers]):
        if buffer.nbytes < _WORTH_SHARING:
            buffers.append(bytearray(buffer))
            continue
        path = folder / f"broadcast-{value.id}-{number}"
        if comm.node_rank == 0:
            lockstep.attempt(path.write_bytes, buffer)
        if lockstep.all_is_well():
            buffers.append(lockstep.attempt(_mapped, path))
        comm.node_barrier()
        if comm.node_rank == 0:
            path.unlink(missing_ok=True)
    broadcast.loaders[value.id] = cache(partial(pickle.loads, value.pickled, buffers=buffers))


def _mapped(path: Path) -> mmap.mmap:
    with path.open("rb") as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)


def receive_files(files: list[JobFile], root: Path, comm: Comm, lockstep: Lockstep) -> None:
    """On every rank. A node has one copy."""
    for file in files if comm.node_rank == 0 else ():
        lockstep.attempt(_write, root / file.name, file.content)
    comm.node_barrier()
    for file in files:
        entry = str(root if file.name.endswith(".py") else root / file.name)
        if file.importable and entry not in sys.path:
            sys.path.insert(1, entry)
    importlib.invalidate_caches()


def _write(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    # As in Spark, so that `pipe` can run it.
    path.chmod(0o700)
