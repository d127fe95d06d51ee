"""Broadcast values and files, as they arrive on a rank."""

from __future__ import annotations

import importlib
import mmap
import pickle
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


def receive_files(files: list[JobFile], root: Path, comm: Comm, lockstep: Lockstep) -> list[str]:
    """On every rank. A node has one copy. Returns what must be on the module path."""
    for file in files if comm.node_rank == 0 else ():
        lockstep.attempt(file.write_in, root)
    comm.node_barrier()
    importlib.invalidate_caches()
    return [file.import_root(root) for file in files if file.importable]
