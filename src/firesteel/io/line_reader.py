"""Reads splits of text files as batches of lines, each a view of the block that was read."""

import codecs
import weakref
from collections.abc import Callable, Iterable, Iterator
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from firesteel._ext.lines import find_lines
from firesteel.columns import BYTES, PADDING, STR, TextColumn
from firesteel.io import splits
from firesteel.io.codecs import codec_of, plain_chunks
from firesteel.io.decoding import place_of, undecodable
from firesteel.io.splits import Split, too_large
from firesteel.io.stores import File

BLOCK = 512 << 10
"""Small enough that a block and what is made of it stay in L2. Reading into it is as fast as mapping the file."""
SPARE = PADDING + 1
"""Room for the padding, and for the line break that a last line may lack."""
LF = ord("\n")

ReadInto = Callable[[memoryview], int]
"""Fills the buffer, unless the input ends first."""

_free_blocks: list[bytearray] = []


def _new_block() -> bytearray:
    try:
        return _free_blocks.pop()
    except IndexError:
        return bytearray(BLOCK + SPARE)


def _recycle(block: bytearray) -> None:
    if len(block) == BLOCK + SPARE and len(_free_blocks) < 4:
        _free_blocks.append(block)


class Part(NamedTuple):
    """A batch's lines, from `row` on, that are from one split. They follow `skipped` lines from byte `start` on."""

    row: int
    split: Split
    start: int
    skipped: int


class Block(NamedTuple):
    """A batch of lines, which lie in order with their line breaks between them, and where they are from."""

    lines: TextColumn
    parts: list[Part]

    def place(self, row: int) -> str:
        part = next(part for part in reversed(self.parts) if part.row <= row)
        return place_of(part.split.file, part.start, part.skipped + row - part.row)


class _Origin(NamedTuple):
    """Where a split's bytes start in the block, and the offset in the file of that byte."""

    position: int
    offset: int
    part: Part


class LineReader:
    """Reads one partition. Small files share blocks, so that they don't make small batches."""

    def __init__(self, encoding: str, use_unicode: bool, strict: bool) -> None:
        self._encoding = encoding
        self._type = STR if use_unicode else BYTES
        self._strict = strict
        self._scratch = np.empty(2 * BLOCK + 128, np.uint32)
        self._block = _new_block()
        self._filled = 0
        self._searched = 0
        """The block has no complete line break before this."""
        self._origins: list[_Origin] = []
        self.batch_offset = 0
        """Where in its file the latest batch starts."""

    def read(self, partition: Iterable[Split]) -> Iterator[TextColumn]:
        return (block.lines for block in self.blocks(partition))

    def blocks(self, partition: Iterable[Split]) -> Iterator[Block]:
        for split in partition:
            with split.open() as file:
                yield from self._read_split(split, file)
        yield from self._drain(at_file_end=True)
        _recycle(self._block)

    def _read_split(self, split: Split, file: BinaryIO) -> Iterator[Block]:
        start, size = _whole_lines(split, file)
        if size == 0:
            return
        read_into = self._reader(split.file, file, start, size)
        if self._filled > BLOCK - 4:
            yield from self._drain(at_file_end=True)

        first = self._filled
        is_full = self._fill(read_into)
        if start == 0 and self._block.startswith(codecs.BOM_UTF8, first, self._filled):
            self._block[first : self._filled - 3] = self._block[first + 3 : self._filled]
            self._filled, start = self._filled - 3, 3
        self._origins.append(_Origin(first, start, Part(0, split, start, 0)))
        while is_full:
            yield from self._drain(at_file_end=False)
            is_full = self._fill(read_into)
        if self._filled and self._block[self._filled - 1] != LF:
            self._block[self._filled] = LF
            self._filled += 1

    def _reader(self, origin: File, file: BinaryIO, start: int, size: int | None) -> ReadInto:
        if codec_of(origin.path):
            chunks = plain_chunks(file, origin.path, origin)
        elif self._encoding == "utf-8":
            return _limited(file, size)
        else:
            chunks = _chunks(_limited(file, size))
        return _unchunked(chunks if self._encoding == "utf-8" else self._transcoded(chunks, origin, start))

    def _transcoded(self, chunks: Iterator[bytes], origin: File, offset: int) -> Iterator[bytes]:
        errors = "strict" if self._strict else "replace"
        decoder = codecs.getincrementaldecoder(self._encoding)(errors)
        try:
            for chunk in chunks:
                offset += len(chunk)
                yield decoder.decode(chunk).encode()
            yield decoder.decode(b"", True).encode()
        except UnicodeError as error:
            at = offset - len(error.object) + error.start if isinstance(error, UnicodeDecodeError) else 0
            raise undecodable(origin, at, self._encoding, error) from None

    def _fill(self, read_into: ReadInto) -> bool:
        """Read up to the block's size, or one more block of a long line. False at the end of the input."""
        end = BLOCK if self._filled <= BLOCK - 4 else self._filled + BLOCK
        if end + SPARE > len(self._block):
            self._block += bytes(end + SPARE - len(self._block))  # amortised, as a list's growth is
        with memoryview(self._block) as view:
            self._filled += read_into(view[self._filled : end])
        return self._filled == end

    def _drain(self, at_file_end: bool) -> Iterator[Block]:
        """Emit the complete lines, and move the rest to a new block."""
        block, filled = self._block, self._filled
        size = filled
        if not at_file_end:
            # A final CR waits, as an LF may follow it.
            size = block.rfind(b"\n", self._searched, filled) + 1
            size = max(size, block.rfind(b"\r", max(size, self._searched), filled - 1) + 1)
        if filled > splits.MAX_RECORD and not 0 <= _first_break(block, self._searched, filled) <= splits.MAX_RECORD:
            _, offset, part = self._origins[0]
            raise too_large(f"The line at byte {offset} of {part.split.file}")
        if size == 0:
            self._searched = max(0, filled - 1)
            return

        origins = self._origins
        self.batch_offset = origins[0].offset
        self._block, self._filled, self._searched = _new_block(), filled - size, 0
        self._block[: filled - size] = block[size:filled]

        data = np.frombuffer(block, np.uint8, size + PADDING)
        weakref.finalize(data, _recycle, block)  # views of `data` keep it alive
        starts, ends, is_utf8 = find_lines(data, size, self._scratch)
        rows = np.searchsorted(starts, [origin.position for origin in origins]).tolist()
        parts = [origin.part._replace(row=row) for origin, row in zip(origins, rows, strict=True)]
        rest = parts[-1]._replace(skipped=parts[-1].skipped + len(starts) - rows[-1])
        self._origins = [] if at_file_end else [_Origin(0, origins[-1].offset + size - origins[-1].position, rest)]
        if is_utf8 or self._type is BYTES:
            yield Block(TextColumn(self._type, data, starts, ends), parts)
        elif self._strict:
            yield from _until_fault(Block(TextColumn(STR, data, starts, ends), parts), origins)
        else:
            yield Block(lines_in(block[:size].decode(errors="replace").encode()), parts)


def lines_in(text: bytes) -> TextColumn:
    """Of text that ends in a line break."""
    data = np.frombuffer(text + bytes(PADDING), np.uint8)
    return TextColumn(STR, data, *find_lines(data, len(text), np.empty(len(text) + 128, np.uint32))[:2])


def _until_fault(block: Block, origins: list[_Origin]) -> Iterator[Block]:
    """The lines before the first bad byte, since `take` may need no more; then the error."""
    text = block.lines.data[:-PADDING].tobytes()
    try:
        text.decode()
    except UnicodeDecodeError as error:
        if good := int(np.searchsorted(block.lines.ends, error.start)):
            yield Block(lines_in(text[: block.lines.starts[good]]), [part for part in block.parts if part.row < good])
        position, offset, part = next(origin for origin in reversed(origins) if origin.position <= error.start)
        raise undecodable(part.split.file, offset + error.start - position, "utf-8", error) from None
    raise AssertionError("the scanner and CPython disagree about UTF-8")


def _first_break(text: bytes | bytearray, start: int, end: int) -> int:
    feed = text.find(b"\n", start, end)
    carriage_return = text.find(b"\r", start, end if feed < 0 else feed)
    return feed if carriage_return < 0 else carriage_return


def line_start(file: BinaryIO, position: int, limit: int) -> int:
    """The first position, from this one on, at which a line starts or the file ends; `limit` at the most."""
    position = file.seek(position - 1)
    step = 4096
    while position < limit and (chunk := file.read(step)):
        if (at := _first_break(chunk, 0, len(chunk))) >= 0:
            pair = chunk[at : at + 2] if at + 1 < len(chunk) else chunk[at:] + file.read(1)
            return min(limit, position + at + 1 + (pair == b"\r\n"))
        position, step = position + len(chunk), min(2 * step, BLOCK)
    return min(limit, position)


def _whole_lines(split: Split, file: BinaryIO) -> tuple[int, int | None]:
    """Seek to the split's first line. Returns its offset and the size of all its lines, or None for "to the end"."""
    start = line_start(file, split.start, split.end) if split.start else 0
    if split.start and start == split.end:
        return start, 0
    size = None
    if not split.is_last:
        limit = split.end + splits.MAX_RECORD + 2
        if (end := line_start(file, split.end, limit)) == limit:
            raise too_large(f"The line around byte {split.end} of {split.file}")
        size = end - start
    if start or size:
        file.seek(start)
    return start, size


def _limited(file: Any, size: int | None) -> ReadInto:
    if size is None:
        return file.readinto
    left = size

    def read_into(buffer: memoryview) -> int:
        nonlocal left
        count: int = file.readinto(buffer[:left])
        left -= count
        return count

    return read_into


def _chunks(read_into: ReadInto) -> Iterator[bytes]:
    buffer = memoryview(bytearray(64 << 10))
    while count := read_into(buffer):
        yield bytes(buffer[:count])


def _unchunked(chunks: Iterator[bytes]) -> ReadInto:
    held = memoryview(b"")

    def read_into(buffer: memoryview) -> int:
        nonlocal held
        filled = 0
        while filled < len(buffer):
            if not held:
                if (chunk := next(chunks, None)) is None:
                    break
                held = memoryview(chunk)
            count = min(len(held), len(buffer) - filled)
            buffer[filled : filled + count], held = held[:count], held[count:]
            filled += count
        return filled

    return read_into
