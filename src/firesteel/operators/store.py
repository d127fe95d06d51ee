"""Where a rank keeps frozen columns: in memory while they fit, then in a few large scratch files."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from weakref import finalize, ref

import numpy as np

from firesteel.columns import Struct
from firesteel.columns.column import Array
from firesteel.columns.frozen import Frozen
from firesteel.errors import ScratchFull

_FILE_BYTES = 512 << 20


class SpillFile:
    """Has no name, so it is gone once nothing refers to it, however the process ends."""

    def __init__(self, folder: Path) -> None:
        file = tempfile.TemporaryFile(dir=folder, buffering=0)  # noqa: SIM115
        finalize(self, file.close)
        self.descriptor, self.size = file.fileno(), 0

    def append(self, array: Array) -> DiskArray:
        position, rest = self.size, np.ascontiguousarray(array).view(np.uint8).data
        while rest:
            written = os.pwrite(self.descriptor, rest, self.size)
            self.size, rest = self.size + written, rest[written:]
        return DiskArray(self, position, array.dtype, len(array))


class DiskArray:
    """An array in a file; a slice of it is read into memory. A mapping would count towards the rank's RSS."""

    __slots__ = ("dtype", "file", "length", "position")

    def __init__(self, file: SpillFile, position: int, dtype: np.dtype[np.generic], length: int) -> None:
        self.file, self.position, self.dtype, self.length = file, position, dtype, length

    def __len__(self) -> int:
        return self.length

    @property
    def nbytes(self) -> int:
        return self.length * self.dtype.itemsize

    def __getitem__(self, rows: slice) -> Array:
        start, stop, _ = rows.indices(self.length)
        array = np.empty(stop - start, self.dtype)
        position, rest = self.position + start * array.itemsize, array.view(np.uint8).data
        while rest:
            if not (read := os.preadv(self.file.descriptor, [rest], position)):
                raise OSError("A scratch file has been cut short")
            position, rest = position + read, rest[read:]
        return array


class Block:
    """A frozen column that the store may move to disk at any time."""

    __slots__ = ("__weakref__", "frozen", "nbytes", "on_disk")

    def __init__(self, frozen: Frozen) -> None:
        self.frozen, self.nbytes, self.on_disk = frozen, frozen.nbytes, False

    @property
    def row_bytes(self) -> float:
        return self.nbytes / max(1, self.frozen.rows)


class Narrowed(Block):
    """Some fields of a block of tuples, wherever the block is at the time."""

    __slots__ = ("_fields", "_whole")

    def __init__(self, whole: Block, fields: Sequence[int]) -> None:
        self._whole, self._fields = whole, fields
        self.nbytes = self.frozen.nbytes

    @property
    def frozen(self) -> Frozen:  # type: ignore[override]
        whole = self._whole.frozen
        children = tuple([whole.children[field] for field in self._fields])
        return Frozen(Struct(tuple([child.type for child in children])), whole.rows, (), children)


class Store:
    """Blocks get half of the budget. The rest is for operators, each of which works on up to `room` bytes."""

    def __init__(self, budget: int, scratch: Path) -> None:
        self.room = budget // 16
        self.spilled_bytes = 0
        # Frees memory in some way that is cheaper than spilling, and says whether it did.
        self.evict: Callable[[], bool] = lambda: False
        self._limit, self._scratch, self._held = budget // 2, scratch, 0
        self._in_memory: dict[ref[Block], int] = {}
        self._file: Callable[[], SpillFile | None] = lambda: None

    def put(self, frozen: Frozen, on_disk: bool = False) -> Block:
        block = Block(frozen)
        if on_disk:
            self._spill(block)
            return block
        self._in_memory[ref(block, self._forget)] = block.nbytes
        self._held += block.nbytes
        while self._held > self._limit:
            if not self.evict():
                oldest = next(iter(self._in_memory))
                if (victim := oldest()) is not None:
                    self._spill(victim)
                self._forget(oldest)
        return block

    def _forget(self, block: ref[Block]) -> None:
        self._held -= self._in_memory.pop(block, 0)

    def _spill(self, block: Block) -> None:
        try:
            file = self._file()
            # Files grow with the amount spilled, so that they stay few.
            if file is None or file.size > max(_FILE_BYTES, self.spilled_bytes // 16):
                file = SpillFile(self._scratch)
                self._file = ref(file)
            block.frozen, block.on_disk = block.frozen.map_buffers(file.append), True
        except OSError as error:
            raise ScratchFull(
                f"Could not spill to {self._scratch} on {os.uname().nodename}: {error.strerror}. "
                "Point FIRESTEEL_SCRATCH at a larger disk, or raise --memory."
            ) from None
        self.spilled_bytes += block.nbytes
