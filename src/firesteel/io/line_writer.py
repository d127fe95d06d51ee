"""Records as the bytes of a text file, through one buffer that stays in cache."""

from collections.abc import Iterator
from typing import Any

from firesteel._ext.lines import join_lines, join_objects
from firesteel.columns import Stream, TextColumn
from firesteel.io.codecs import Bytes

BUFFER = 256 << 10


def lines_of(stream: Stream) -> Iterator[Bytes]:
    """A line for each record. Each chunk is valid only until the next is asked for."""
    buffer = memoryview(bytearray(BUFFER))
    if stream.is_rows:  # shown one at a time, as a generator may go on to change what it yielded
        yield from _objects(stream.rows(), buffer)
        return
    for batch in stream.batches():
        if isinstance(batch, TextColumn):
            yield from _texts(batch, buffer)
        else:
            yield from _objects(Stream.of_batches([batch]).rows(), buffer)


def _texts(column: TextColumn, buffer: memoryview) -> Iterator[Bytes]:
    row = 0
    while row < len(column):
        row, used = join_lines(column.data, column.starts, column.ends, row, buffer)
        if used:
            yield buffer[:used]
        else:  # longer than the buffer
            yield column.data[column.starts[row] : column.ends[row]].data
            yield b"\n"
            row += 1


def _objects(rows: Iterator[Any], buffer: memoryview) -> Iterator[Bytes]:
    while True:
        used, left_over = join_objects(rows, buffer)
        yield buffer[:used]
        if left_over is None:
            return
        yield left_over
        yield b"\n"
