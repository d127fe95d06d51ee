"""The states of a fold, while kernels hold them."""

from __future__ import annotations

import numpy as np

from firesteel._ext.arena import ArenaOwner
from firesteel.columns import Column
from firesteel.columns.column import Array
from firesteel.compiler.foldkernel import FoldKernel

_FIRST_ROWS, _MOST_ROWS = 16, 1 << 16
_MIN_GARBAGE = 4 << 20


class NativeStates:
    """An array with a row of words for each group.

    States with strings or lists point into the batches and an arena, and a row that fails may have half changed one.
    So the batches since the last snapshot are kept, and folding them in again restores the states.
    """

    def __init__(self, kernel: FoldKernel, snapshot: Column | None) -> None:
        self.kernel, self._snapshot = kernel, snapshot
        self._states = np.empty((snapshot.length if snapshot else 1, kernel.words), np.int64)
        self._arena = ArenaOwner(1 << 40)
        self._history: list[tuple[Array | None, Column, range]] = []
        self.is_loaded = self._restore()
        self._live = self._arena.used + self._states.nbytes + (snapshot.nbytes if snapshot else 0)
        self._held, self._slice_rows = 0, _MOST_ROWS if kernel.is_flat else _FIRST_ROWS
        if kernel.is_flat:
            self._snapshot = None

    def _restore(self) -> bool:
        self._arena.reset()
        self.groups = self._snapshot.length if self._snapshot else 0
        if self._snapshot and not self.kernel.load(self._snapshot, self._states, self._arena):
            return False
        for ids, values, rows in self._history:
            self.groups = self.kernel.update(ids, values, rows, self._states, self.groups, self._arena)[1]
        return True

    def update(self, ids: Array | None, values: Column, start: int, groups: int) -> tuple[int, bool]:
        """Folds in some rows from `start`. Gives the row that it reached, and whether that one failed."""
        kernel = self.kernel
        if groups > len(self._states):
            grown = np.empty((max(groups, 2 * len(self._states)), kernel.words), np.int64)
            grown[: self.groups] = self._states[: self.groups]
            self._states = grown
        stop, used = min(values.length, start + self._slice_rows), self._arena.used
        reached, self.groups = kernel.update(ids, values, range(start, stop), self._states, self.groups, self._arena)
        # A row may leave as much garbage as a whole state, so the next slice is sized by what this one left.
        affordable = max(_MIN_GARBAGE, self._live) * (stop - start) // max(self._arena.used - used, 1)
        self._slice_rows = max(1, min(affordable, 64 * self._slice_rows, _MOST_ROWS))
        if kernel.is_flat:
            self._arena.reset()
            return reached, reached < stop
        self._history.append((ids, values, range(start, reached)))
        self._held += values.nbytes + 4 * values.length if start == 0 else 0
        if reached < stop:
            self._restore()
        return reached, reached < stop

    @property
    def is_wasteful(self) -> bool:
        return self._arena.used + self._held > max(_MIN_GARBAGE, 3 * self._live)

    @property
    def nbytes(self) -> int:
        return int(
            self._states.nbytes + self._arena.used + self._held + (self._snapshot.nbytes if self._snapshot else 0)
        )

    def export(self) -> Column:
        return self.kernel.export(self._states, self.groups, self._arena)
