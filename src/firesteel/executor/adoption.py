"""How new ranks find and take over what the old ones sealed."""

from __future__ import annotations

import os
from binascii import crc32
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from firesteel.checkpoint import SEALED, UNFINISHED, blocks, frames
from firesteel.errors import CheckpointDamaged
from firesteel.executor.holdings import Share
from firesteel.operators.buckets import Run
from firesteel.operators.store import Store
from firesteel.plan.sealing import Label

if TYPE_CHECKING:
    from firesteel.transport.comm import Comm


def survey(shared: str | None, node_scratch: Path, comm: Comm) -> dict[str, Label]:
    """The labels of this rank's portion of the files. It removes those that are of no use."""
    directory = shared or str(node_scratch)
    turn, turns = (comm.rank, comm.size) if shared else (comm.node_rank, comm.node_size)
    labels = {}
    for name in os.listdir(directory) if os.path.isdir(directory) else ():
        if name.endswith((SEALED, UNFINISHED)) and crc32(name.encode()) % turns == turn:
            path = f"{directory}/{name}"
            if name.endswith(SEALED):
                with suppress(CheckpointDamaged), frames.Reader(path) as reader:
                    labels[path] = reader.read()
            if path not in labels:
                Path(path).unlink(missing_ok=True)
    return labels


def load(adopted: Mapping[str, Sequence[int]], store: Store) -> Iterator[tuple[int, Any]]:
    for path, parts in adopted.items():
        try:
            _, content = blocks.load(path, store)
        except CheckpointDamaged:
            Path(path).unlink(missing_ok=True)
            raise
        yield from ((part, content[part]) for part in parts)


def as_runs(share: Share, partitions: int) -> list[Run]:
    """A share as if a map task had made it, so that the exchange can deal it out to any number of ranks."""
    buckets, before = share.buckets, share.first * share.fan
    after = partitions * share.fan - before - buckets.count
    offsets = np.pad(buckets.offsets.astype(np.int32), ((0, 0), (before, after)), "edge")
    return list(map(Run, buckets.blocks, offsets))
