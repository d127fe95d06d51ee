"""The part files of an RDD that the program asked to checkpoint."""

from __future__ import annotations

import os
from collections.abc import Iterable

from firesteel.checkpoint import blocks
from firesteel.columns import Column
from firesteel.errors import CheckpointDamaged, OutputError
from firesteel.operators.buckets import Buckets, blocks_of
from firesteel.operators.store import Store


def _path(directory: str, index: int) -> str:
    return f"{directory}/part-{index:05}"


def write_part(directory: str, index: int, batches: Iterable[Column], store: Store) -> int:
    stored = blocks_of(batches, store)
    try:
        blocks.save(_path(directory, index), (directory, index), stored, is_durable=True)
    except OSError as error:
        raise OutputError(
            f"Cannot write a checkpoint to {directory} on {os.uname().nodename}: {error.strerror}. "
            "The directory must have room, and every node must see it."
        ) from None
    return sum([block.frozen.rows for block in stored])


def read_part(directory: str, index: int, store: Store) -> Buckets:
    """All of it is checked before a task sees any."""
    label, stored = blocks.load(_path(directory, index), store)
    if label != (directory, index):
        raise CheckpointDamaged(_path(directory, index), "holds another partition")
    return Buckets.of_blocks(stored)
