"""Cuts a list of files into partitions of even size: large files by bytes, small ones packed, all in order."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, BinaryIO, NamedTuple

from firesteel.errors import InputError, PathNotFound
from firesteel.io.codecs import codec_of
from firesteel.io.listing import Listed, Location, list_files
from firesteel.io.stores import File, Settings

if TYPE_CHECKING:
    from firesteel.columns import Column

# Partitions grow once each rank has a few, since every map task repeats the common keys in its output.
USUAL_BYTES, MOST_BYTES, TASKS_PER_RANK = 32 << 20, 128 << 20, 8
WORTH_A_TASK = 1 << 20
COMPRESSION_RATIO = 4
MAX_RECORD = 1 << 30
"""The longest line, record or whole file, in bytes."""


class Split(NamedTuple):
    """The records that start in a range of a file's bytes."""

    file: File
    start: int
    end: int

    @property
    def is_last(self) -> bool:
        return self.end == self.file.size

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        try:
            opened = self.file.store.open(self.file.path)
        except FileNotFoundError:
            raise PathNotFound(
                f"{self.file} was listed by the driver, but cannot be found on {os.uname().nodename}. "
                "Inputs must stay in place, on a file system that every node sees."
            ) from None
        with opened:
            if self.start or not self.is_last:
                if opened.seek(0, os.SEEK_END) < self.file.size:
                    raise self.shrunk()
                opened.seek(0)
            yield opened

    def shrunk(self) -> InputError:
        return InputError(f"{self.file} has shrunk since it was listed. Read it again into a new RDD.")


def find_bytes(file: BinaryIO, wanted: bytes, start: int, end: int) -> int:
    """Where they next occur in a file, from `start` on; `end` if not before that."""
    step = 4096
    while start < end:
        file.seek(start)
        if (at := file.read(step + len(wanted) - 1).find(wanted)) >= 0:
            return min(start + at, end)
        start, step = start + step, min(2 * step, 1 << 18)
    return end


def too_large(what: str) -> InputError:
    return InputError(f"{what} is larger than the limit of {MAX_RECORD:,} bytes for one record.")


class FileSource:
    """All of a Source but `read`."""

    row_bytes = 64
    """A typical record's size, for `expected_rows`."""

    def __init__(
        self,
        path: Location | Listed,
        min_partitions: int | None,
        parallelism: int,
        settings: Settings | None = None,
        strict: bool = True,
    ) -> None:
        self._strict = strict
        listed = path if isinstance(path, Listed) else Listed(os.fspath(path), list_files(path, settings or {}))
        self._location, self._files = listed
        self.nbytes = sum(file.size * self._expansion(file) for file in self._files)
        self._splits = self._cut(max(1, min_partitions or 1), max(1, parallelism))
        self.partitions = len(self._splits)

    def read(self, index: int) -> Iterator["Column"]:
        raise NotImplementedError

    def expected_rows(self, index: int) -> int:
        plain = sum((split.end - split.start) * self._expansion(split.file) for split in self._splits[index])
        return -(-plain // self.row_bytes)

    def describe(self) -> str:
        return self._location

    def fingerprint(self) -> tuple[tuple[str, int, int], ...]:
        return tuple((file.url, file.size, file.modified) for file in self._files)

    def _can_split(self, file: File) -> bool:
        return True

    def _expansion(self, file: File) -> int:
        return COMPRESSION_RATIO if codec_of(file.path) else 1

    def _cut(self, min_partitions: int, parallelism: int) -> list[list[Split]]:
        # The files lie end to end, each followed by the cost of opening the next, and that line is cut evenly.
        spans = [file.size * self._expansion(file) for file in self._files]
        gaps = [file.store.open_cost for file in self._files[1:]] + [0]
        total = max(1, sum(spans) + sum(gaps))
        count = max(-(-total // MOST_BYTES), min(-(-total // USUAL_BYTES), TASKS_PER_RANK * parallelism))
        if total >= parallelism * WORTH_A_TASK:
            count += -count % parallelism
        else:
            count = total // WORTH_A_TASK
        count = max(count, min_partitions)

        partitions: list[list[Split]] = [[] for _ in range(count)]
        offset = 0
        for file, span, gap in zip(self._files, spans, gaps, strict=False):
            first = min(offset * count // total, count - 1)
            if span == file.size > 0 and self._can_split(file) and (span > gap or len(spans) < count):
                start = 0
                for index in range(first, count):
                    end = min(span, -(-(index + 1) * total // count) - offset)
                    if end > start:
                        partitions[index].append(Split(file, start, end))
                    if (start := end) == span:
                        break
            else:
                partitions[first].append(Split(file, 0, file.size))
            offset += span + gap
        return _fill([splits for splits in partitions if splits], min_partitions, self._pads())

    def _pads(self) -> bool:
        """Whether empty partitions make up the number asked for. As in Spark, files read whole get no more."""
        return all(map(self._can_split, self._files))


def _fill(partitions: list[list[Split]], wanted: int, pad: bool) -> list[list[Split]]:
    """Unpack files until there are enough partitions."""
    missing = wanted - len(partitions)
    filled = []
    for splits in partitions:
        alone = max(0, min(missing, len(splits) - 1))
        filled += [[split] for split in splits[:alone]] + [splits[alone:]]
        missing -= alone
    return filled + [[] for _ in range(missing if pad else 0)] or [[]]
