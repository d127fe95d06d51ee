"""Hadoop streaming's protocol: keys and values from the lines that a program prints, and lines from them again."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from firesteel._ext import keyfields
from firesteel._ext.lines import find_lines
from firesteel.columns import BYTES, PADDING, Column, Stream, StructColumn, TextColumn
from firesteel.io import splits
from firesteel.io.codecs import Bytes
from firesteel.io.line_reader import LF, SPARE, ReadInto
from firesteel.io.line_writer import BUFFER, lines_of
from firesteel.operators.buckets import RUN_ROWS

_SAMPLE_BYTES = 32 << 10


class Pairs(NamedTuple):
    keys: TextColumn
    values: TextColumn

    @classmethod
    def of(cls, batch: Column) -> Pairs:
        keys, values = batch.children
        assert isinstance(keys, TextColumn) and isinstance(values, TextColumn)
        return cls(keys, values)

    @classmethod
    def split(cls, lines: TextColumn, separator: bytes, key_fields: int) -> Pairs:
        data, starts, ends = lines.data, lines.starts, lines.ends
        key_ends, value_starts = keyfields.split(data, starts, ends, separator, key_fields)
        return cls(TextColumn(BYTES, data, starts, key_ends), TextColumn(BYTES, data, value_starts, ends))

    def column(self) -> StructColumn:
        return StructColumn(self, self.keys.length)


def input_text(batches: Iterable[Column]) -> Iterator[Bytes]:
    """Of a file's lines, which mostly can go as they were read."""
    for lines in batches:
        assert isinstance(lines, TextColumn)
        if (lines.data[lines.ends] == LF).all():
            yield lines.data[lines.starts[0] : lines.ends[-1] + 1].data
        else:
            yield from lines_of(Stream.of_batches([lines]))


def joined_text(batches: Iterable[Column], separator: bytes) -> Iterator[Bytes]:
    """A line for each pair. Each chunk is valid only until the next is asked for."""
    buffer = memoryview(bytearray(BUFFER))
    for keys, values in map(Pairs.of, batches):
        row = 0
        while row < keys.length:
            row, used = keyfields.join(keys, values, separator, row, buffer)
            if used:
                yield buffer[:used]
            else:  # Longer than the buffer.
                key, value = (text.data[text.starts[row] : text.ends[row]].data for text in (keys, values))
                yield from (key, separator, value, b"\n")
                row += 1


def printed_lines(read_into: ReadInto, most_bytes: int) -> Iterator[TextColumn]:
    """Blocks of lines. If `most_bytes` allows, each is one run of the sort, which then needn't join them."""
    rest, is_last = b"", False
    while not is_last:
        least = 2 * len(rest) + 1
        data = np.empty(least + most_bytes + SPARE, np.uint8)
        data.data[: len(rest)] = rest
        filled = _fill(read_into, data.data, len(rest), size := least + min(_SAMPLE_BYTES, most_bytes))
        if filled == size:
            line_bytes = filled / (1 + np.count_nonzero(data[:filled] == LF))
            size = max(size, least + min(most_bytes, int(1.1 * RUN_ROWS * line_bytes)))
            filled = _fill(read_into, data.data, filled, size)
        if (is_last := filled < size) and filled and data[filled - 1] != LF:
            data[filled], filled = LF, filled + 1
        whole = filled if is_last else _after_last_break(data.data[:filled])
        if len(rest := data[whole:filled].tobytes()) > splits.MAX_RECORD:
            raise splits.too_large("A line that the program printed")
        if whole:
            starts, ends, _ = find_lines(data, whole, np.empty(whole + 128, np.uint32))
            yield TextColumn(BYTES, data[: whole + PADDING], starts, ends)


def _fill(read_into: ReadInto, buffer: memoryview, filled: int, size: int) -> int:
    while filled < size and (count := read_into(buffer[filled:size])):
        filled += count
    return filled


def _after_last_break(text: memoryview) -> int:
    """A final CR doesn't count, as an LF may follow it."""
    for end in range(len(text), 0, -4096):
        start = max(0, end - 4096)
        piece = bytes(text[start:end])
        if (at := max(piece.rfind(b"\n"), piece.rfind(b"\r", 0, len(text) - 1 - start))) >= 0:
            return start + at + 1
    return 0
