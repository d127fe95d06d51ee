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
from firesteel.io.line_reader import BLOCK, LF, SPARE, ReadInto
from firesteel.io.line_writer import BUFFER, lines_of
from firesteel.operators.buckets import RUN_ROWS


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
    """Blocks of lines, which grow to one run of the sort if `most_bytes` allows, so that it needn't join them."""
    size, rest = min(BLOCK, most_bytes), b""
    while True:
        data = np.empty(size + 2 * len(rest) + SPARE, np.uint8)
        view, filled = data.data[:-SPARE], len(rest)
        view[:filled] = rest
        while filled < len(view) and (count := read_into(view[filled:])):
            filled += count
        if is_last := filled < len(view):
            if not filled:
                return
            if data[filled - 1] != LF:
                data[filled], filled = LF, filled + 1
        whole = filled if is_last else _after_last_break(view)
        if len(rest := bytes(view[whole:filled])) > splits.MAX_RECORD:
            raise splits.too_large("A line that the program printed")
        if whole:
            scratch = np.empty(whole + 128, np.uint32)  # Mostly untouched.
            starts, ends, _ = find_lines(data, whole, scratch)
            yield TextColumn(BYTES, data[: whole + PADDING], starts, ends)
            size = min(most_bytes, 8 * size, whole * (RUN_ROWS + RUN_ROWS // 16) // len(starts))
        if is_last:
            return


def _after_last_break(text: memoryview) -> int:
    """A final CR doesn't count, as an LF may follow it."""
    for end in range(len(text), 0, -4096):
        start = max(0, end - 4096)
        piece = bytes(text[start:end])
        if (at := max(piece.rfind(b"\n"), piece.rfind(b"\r", 0, len(text) - 1 - start))) >= 0:
            return start + at + 1
    return 0
