"""Files that are not lines: each file as one record, or records of a fixed size."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from firesteel.errors import InputError
from firesteel.io import splits
from firesteel.io.codecs import codec_of, plain_chunks
from firesteel.io.decoding import undecodable
from firesteel.io.listing import Listed, Location
from firesteel.io.splits import FileSource, Split, too_large
from firesteel.io.stores import File, Settings
from firesteel.io.text import EncodedSource

if TYPE_CHECKING:
    from firesteel.columns import Column

BLOCK = 256 << 10


class BinaryFileSource(FileSource):
    """A (URL, bytes) pair for each file, as it is stored."""

    def expected_rows(self, index: int) -> int:
        return len(self._splits[index])

    def read(self, index: int) -> Iterator[Column]:
        from firesteel.columns import from_list

        return map(from_list, filter(None, self._lots(index)))

    def _lots(self, index: int) -> Iterator[list[tuple[Any, Any]]]:
        records, size = [], 0
        for split in self._splits[index]:
            try:
                records.append(self._record(split))
            except InputError:
                yield records  # `take` may need no more
                raise
            if (size := size + len(records[-1][1]) + 100) >= BLOCK:
                yield records
                records, size = [], 0
        yield records

    def _record(self, split: Split) -> tuple[Any, Any]:
        return split.file.url, _stored(split)

    def _can_split(self, file: File) -> bool:
        return False

    def _expansion(self, file: File) -> int:
        return 1


class WholeTextSource(BinaryFileSource, EncodedSource):
    """A (URL, text) pair for each file, decompressed. Without `use_unicode` both are bytes."""

    _expansion = FileSource._expansion

    def _record(self, split: Split) -> tuple[Any, Any]:
        if self._use_unicode:
            return split.file.url, whole_text(split, self._encoding, self._strict)
        return split.file.url.encode(errors="surrogateescape"), _plain(split)


def whole_text(split: Split, encoding: str, strict: bool) -> str:
    try:
        return _plain(split).decode(encoding, "strict" if strict else "replace")
    except UnicodeDecodeError as error:
        raise undecodable(split.file, error.start, encoding, error) from None


def _stored(split: Split) -> bytes:
    if split.file.size > splits.MAX_RECORD:
        raise too_large(str(split.file))
    with split.open() as file:
        return file.read()


def _plain(split: Split) -> bytes:
    if not codec_of(split.file.path):
        return _stored(split)
    chunks, size = [], 0
    with split.open() as file:
        for chunk in plain_chunks(file, split.file.path, split.file):
            if (size := size + len(chunk)) > splits.MAX_RECORD:
                raise too_large(f"The content of {split.file}")
            chunks.append(chunk)
    return b"".join(chunks)


class FixedRecordSource(FileSource):
    """Bytes, in records of one length."""

    def __init__(
        self, path: Location | Listed, length: int, parallelism: int, settings: Settings | None = None
    ) -> None:
        if not 0 < length <= splits.MAX_RECORD:
            raise ValueError(f"A record's length must be from 1 to {splits.MAX_RECORD:,} bytes, not {length}.")
        self.row_bytes = length
        super().__init__(path, None, parallelism, settings)
        for file in self._files:
            if codec_of(file.path):
                raise InputError(f"{file} is compressed, and records of a fixed length cannot be. Decompress it first.")
            if file.size % length:
                raise InputError(f"{file} has {file.size:,} bytes, which is no whole number of {length}-byte records.")

    def read(self, index: int) -> Iterator[Column]:
        import numpy as np

        from firesteel.columns import BATCH_ROWS, BYTES, PADDING, TextColumn

        length = self.row_bytes
        offsets = np.arange(max(1, min(BLOCK // length, BATCH_ROWS)) + 1) * length
        for split in self._splits[index]:
            start, end = (position + -position % length for position in (split.start, split.end))
            with split.open() as file:
                file.seek(start)
                for position in range(start, end, offsets[-1]):
                    size = min(int(offsets[-1]), end - position)
                    data = np.empty(size + PADDING, np.uint8)
                    if file.readinto(data[:size]) < size:  # type: ignore[attr-defined]
                        raise split.shrunk()
                    yield TextColumn.of_offsets(BYTES, data, offsets[: size // length + 1])
