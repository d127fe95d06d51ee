"""What the engine needs of an input and of an output. Both are built on the driver and pickled to the ranks."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from firesteel.columns import Column, Stream


class Source(Protocol):
    """An immutable, partitioned input. Building one lists its files, and fails if a path is missing."""

    @property
    def partitions(self) -> int: ...

    @property
    def nbytes(self) -> int:
        """Roughly the size of all the data, once decompressed."""

    def expected_rows(self, index: int) -> int:
        """A guess from file sizes alone."""

    def read(self, index: int) -> Iterator[Column]:
        """One partition as batches, none of them empty. The caller may keep them."""

    def describe(self) -> str: ...

    def fingerprint(self) -> tuple[tuple[str, int, int], ...]:
        """Each file's name, size and modification time in nanoseconds."""


class Output(Protocol):
    """A directory of part files that appears whole or not at all. One object serves one save."""

    staging: tuple[str, str]
    """All that differs between two saves of the same kind to one path. Setting it continues the other save."""

    def begin(self) -> bool:
        """On the driver, first. Refuses a path that exists. Tells whether a save that it continues left its files."""

    def can_finish(self, receipts: Sequence[Any]) -> bool:
        """Whether the receipts' files are all there, committed or not."""

    def is_committed(self, receipts: Sequence[Any]) -> bool: ...

    def write(self, index: int, stream: Stream) -> Any:
        """On a rank; returns a picklable receipt. A partition may be written again, even at the same time."""

    def commit(self, receipts: Sequence[Any]) -> None:
        """On the driver, with one receipt a partition. Attempts without a receipt are discarded."""

    def abort(self) -> None:
        """On the driver, after any failure. Removes what this save wrote, and nothing else."""
