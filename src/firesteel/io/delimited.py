"""Text as Hadoop's TextInputFormat gives it: records that end at any delimiter, with their offsets in the file."""

import codecs
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from firesteel._ext import convert
from firesteel.columns import BYTES, PADDING, TextColumn
from firesteel.columns.column import Array
from firesteel.io import splits
from firesteel.io.codecs import codec_of, plain_chunks
from firesteel.io.line_reader import BLOCK, LineReader
from firesteel.io.splits import Split, find_bytes, too_large


def read_with_offsets(split: Split, delimiter: bytes | None) -> Iterator[tuple[Array, TextColumn]]:
    """Batches of records as bytes, each after the offsets of its records. With no delimiter, they are lines."""
    if delimiter:
        yield from _delimited(split, delimiter)
        return
    reader, is_first = LineReader("utf-8", use_unicode=False, strict=True), split.start == 0
    for lines in reader.read([split]):
        offsets = lines.starts + reader.batch_offset
        if is_first:  # the first line starts at its byte order mark
            offsets[0], is_first = 0, False
        yield offsets, lines


def _delimited(split: Split, delimiter: bytes) -> Iterator[tuple[Array, TextColumn]]:
    with split.open() as file:
        offset = _record_start(file, split.start, split, delimiter) if split.start else 0
        if codec_of(split.file.path):
            chunks = plain_chunks(file, split.file.path, split.file)
        else:
            end = _record_start(file, split.end, split, delimiter)
            file.seek(offset)
            chunks = (file.read(min(BLOCK, end - position)) for position in range(offset, end, BLOCK))

        held = bytearray()
        for chunk in chunks:
            searched = max(0, len(held) - len(delimiter) + 1)
            held += chunk
            first_end = held.find(delimiter, searched)
            if (len(held) - len(delimiter) if first_end < 0 else first_end) > splits.MAX_RECORD:
                raise too_large(f"The record at byte {offset} of {split.file}")
            if first_end >= 0:
                *records, rest = bytes(held).split(delimiter)
                yield _batch(held, records, len(delimiter), offset)
                offset, held = offset + len(held) - len(rest), bytearray(rest)
        if held:
            yield _batch(held, [bytes(held)], 0, offset)


def _batch(text: bytearray, records: list[bytes], gap: int, offset: int) -> tuple[Array, TextColumn]:
    bounds = convert.offsets_of(records) + gap * np.arange(len(records) + 1)
    starts, ends = bounds[:-1].copy(), bounds[1:] - gap
    if offset == 0 and records[0].startswith(codecs.BOM_UTF8):
        starts[0] = len(codecs.BOM_UTF8)
    return bounds[:-1] + offset, TextColumn(BYTES, np.frombuffer(text + bytes(PADDING), np.uint8), starts, ends)


def _record_start(file: BinaryIO, position: int, split: Split, delimiter: bytes) -> int:
    """The end of the first delimiter from a position on that a reader from the start would find too.

    In a run such as three line feeds, where two end a record, only the first match is sure to be one.
    """
    size = split.file.size
    while (found := find_bytes(file, delimiter, position, size)) < size:
        earliest = file.seek(max(0, found - len(delimiter) + 1))
        if delimiter not in file.read(found + len(delimiter) - 1 - earliest):
            return found + len(delimiter)
        position = found + 1
    return size
