"""Random numbers that go by a row's position in the whole training set, and so not by how it is partitioned."""

from __future__ import annotations

from collections import Counter
from itertools import accumulate

import numpy as np

from firesteel.columns.column import Array
from firesteel.ml.blocks import Blocks
from firesteel.ml.training import Block


class Positions:
    """Takes a round to count the rows of each partition."""

    def __init__(self, data: Blocks) -> None:
        counts = data.sum(_count)
        *firsts, self.rows = accumulate(counts.values(), initial=0)
        self._firsts = dict(zip(counts, firsts, strict=True))

    def first(self, block: Block) -> int:
        return int(self._firsts[block.partition] + block.start)

    def uniform(self, block: Block, *seeds: int) -> Array:
        """A number in [0, 1) for each row."""
        bits = np.random.PCG64([seed % (1 << 64) for seed in seeds])
        return np.random.Generator(bits.advance(self.first(block))).random(len(block.labels))


def _count(block: Block) -> Counter[int]:
    return Counter({block.partition: len(block.labels)})
