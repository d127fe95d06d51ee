"""Records as the bytes of a text file, through one buffer that stays in cache."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from firesteel._ext import showing
from firesteel._ext.lines import join_lines, join_objects
from firesteel.columns import FLOAT, INT, STR, Column, NumberColumn, SeqColumn, Stream, StructColumn, TextColumn
from firesteel.io.codecs import Bytes

BUFFER = 256 << 10


def lines_of(stream: Stream) -> Iterator[Bytes]:
    """A line for each record. Each chunk is valid only until the next is asked for."""
    buffer = memoryview(bytearray(BUFFER))
    if stream.is_rows:  # shown one at a time, as a generator may go on to change what it yielded
        yield from _objects(stream.rows(), buffer)
        return
    page = showing.Page()
    for batch in stream.batches():
        if isinstance(batch, TextColumn):
            yield from _texts(batch, buffer)
        elif printer := _printer(batch):  # for these types, `str` is `repr`
            row = 0
            while row < len(batch):
                row, text = page.lines(printer, row, len(batch), BUFFER // 4)
                yield text
        else:
            yield from _objects(Stream.of_batches([batch]).rows(), buffer)


def _printer(column: Column) -> Any:
    """Something that prints the column's `repr` natively, or None."""
    if isinstance(column, NumberColumn) and column.type in (INT, FLOAT):
        return showing.Numbers(np.ascontiguousarray(column.values))
    if isinstance(column, TextColumn) and column.type is STR:
        return showing.Strings(column.data, column.starts, column.ends)
    if isinstance(column, SeqColumn) and column.type.kind is list:
        items, offsets = column.flatten()
        return showing.Lists(_part_printer(items), offsets)
    if isinstance(column, StructColumn) and column.type.kind is tuple and len(column.fields) > 1:
        return showing.Fields(["(", *[", "] * (len(column.fields) - 1), ")"], list(map(_part_printer, column.fields)))
    return None


def _part_printer(column: Column) -> Any:
    return _printer(column) or showing.Objects(column.to_list())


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
