"""Files of stored records. The frames are a label, each block's typed buffers, and whatever holds the blocks."""

from __future__ import annotations

import io
import pickle
from typing import Any

import cloudpickle

from firesteel.checkpoint import frames
from firesteel.columns.frozen import Frozen
from firesteel.operators.store import Block, Store


class _Pickler(cloudpickle.Pickler):
    """Leaves out the blocks, so that only one at a time need be in memory."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.blocks: list[Block] = []

    def persistent_id(self, value: Any) -> int | None:
        if type(value) is not Block:
            return None
        self.blocks.append(value)
        return len(self.blocks) - 1


class _Unpickler(pickle.Unpickler):
    def __init__(self, pickled: bytes, blocks: list[Block]) -> None:
        super().__init__(io.BytesIO(pickled))
        self._blocks = blocks

    def persistent_load(self, number: int) -> Block:
        return self._blocks[number]


def save(path: str, label: Any, content: Any, is_durable: bool) -> None:
    pickler = _Pickler(holder := io.BytesIO())
    pickler.dump(content)
    with frames.writing(path, is_durable) as file:
        frames.write(file, label)
        for block in pickler.blocks:
            frames.write(file, block.frozen.map_buffers(lambda array: array[:]))
        frames.write(file, holder.getvalue())


def load(path: str, store: Store) -> tuple[Any, Any]:
    """The label and the content."""
    with frames.Reader(path) as reader:
        label, blocks = reader.read(), []
        while isinstance(frame := reader.read(), Frozen):
            blocks.append(store.put(frame))
    return label, _Unpickler(frame, blocks).load()
