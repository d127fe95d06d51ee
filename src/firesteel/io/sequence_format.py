"""Version 6 of Hadoop's SequenceFile container: a header, then records or compressed blocks between sync marks."""

import os
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import BinaryIO, NamedTuple

import numpy as np

from firesteel._ext.writables import find_records, join_records, pack_vints, unpack_vints, vint
from firesteel.columns import BYTES, PADDING, Column, StructColumn, TextColumn, from_list, typed
from firesteel.columns.column import Array
from firesteel.columns.stream import sliced
from firesteel.errors import InputError, NeedsJvm, OutputError
from firesteel.io import splits, writables
from firesteel.io.codecs import Bytes, Codec, codec_named
from firesteel.io.decoding import as_text
from firesteel.io.splits import Split, find_bytes, too_large
from firesteel.io.stores import File
from firesteel.io.writables import exactly, read_number, read_text, read_vint, text_bytes

MAGIC = b"SEQ\x06"
SYNC_ESCAPE = b"\xff\xff\xff\xff"
BLOCK = 256 << 10

Fields = tuple[TextColumn, TextColumn]
"""The bytes of keys and of values."""


class Header(NamedTuple):
    key_class: str
    value_class: str
    codec: Codec | None
    has_blocks: bool
    sync: bytes

    @classmethod
    def read(cls, file: BinaryIO, origin: File) -> "Header":
        if (magic := file.read(4)) != MAGIC:
            version = f", of version {magic[3]} where only 6 is read" if magic[:-1] == MAGIC[:-1] else None
            raise InputError(f"{origin} is a SequenceFile{version}." if version else f"{origin} is not a SequenceFile.")
        key_class, value_class = read_text(file), read_text(file)
        is_compressed, has_blocks = exactly(file, 2)
        codec_class = read_text(file) if is_compressed else None
        try:
            codec = codec_named(codec_class) if codec_class else None
        except ValueError as error:
            raise NeedsJvm(f"{origin} needs a JVM. {error}") from None
        for _ in range(2 * read_number(file, ">i")):  # metadata
            exactly(file, read_vint(file))
        return cls(key_class, value_class, codec, bool(has_blocks), exactly(file, 16))

    def __bytes__(self) -> bytes:
        compression = b"\1\1" + text_bytes(self.codec.hadoop_class) if self.codec else b"\0\0"
        return MAGIC + text_bytes(self.key_class) + text_bytes(self.value_class) + compression + bytes(4) + self.sync


def read_pairs(split: Split, strict: bool) -> Iterator[tuple[Column, Column]]:
    """The keys and values after the sync marks that start in a split. BytesWritable gives bytes."""
    if (origin := split.file).size == 0:
        return

    def text(column: TextColumn) -> Column:
        return as_text(column, strict, lambda _: f"{origin}, in a Text field")

    with split.open() as file:
        try:
            header = Header.read(file, origin)
            key_class, value_class = map(writables.check_known, header[:2])
            first, mark = file.tell(), SYNC_ESCAPE + header.sync
            start = find_bytes(file, mark, max(first, split.start), origin.size) if split.start else first
            end = find_bytes(file, mark, max(start, split.end), origin.size)
            file.seek(start)
            for keys, values in (_blocks if header.has_blocks else _records)(file, end, header, origin):
                yield writables.decode(key_class, keys, text), writables.decode(value_class, values, text)
        except ValueError as error:
            raise InputError(f"{origin} is a damaged SequenceFile: {error}.") from None


def _padded(data: bytes) -> Array:
    return np.frombuffer(data + bytes(PADDING), np.uint8)


def _records(file: BinaryIO, end: int, header: Header, origin: File) -> Iterator[Fields]:
    held, needed, left = b"", 0, end - file.tell()
    while left or held:
        if needed > len(held) + left:
            raise ValueError("it ends too soon")
        if needed > splits.MAX_RECORD:
            raise too_large(f"A record of {origin}")
        count = min(left, max(BLOCK, needed - len(held)))
        held, left = held + exactly(file, count), left - count
        data = _padded(held)
        (starts, middles, ends), used, needed = find_records(data, len(held), header.sync)
        held = held[used:]
        if len(starts):
            values: Column = TextColumn(BYTES, data, middles, ends)
            if codec := header.codec:
                values = from_list([codec.decompress(value, origin) for value in values.to_list()])
            assert isinstance(values, TextColumn)
            yield TextColumn(BYTES, data, starts, middles), values


def _blocks(file: BinaryIO, end: int, header: Header, origin: File) -> Iterator[Fields]:
    if not (codec := header.codec):
        raise ValueError("it has blocks but no codec")

    def section() -> bytes:
        if (size := read_vint(file)) > end - file.tell():
            raise ValueError("it ends too soon")
        return codec.decompress(exactly(file, size), origin)

    def fields(count: int) -> TextColumn:
        lengths, data = unpack_vints(section(), count), section()
        ends = np.cumsum(lengths)
        if lengths.min() < 0 or lengths.max() > len(data) or ends[-1] != len(data):
            raise ValueError("a block's lengths do not match its data")
        return TextColumn(BYTES, _padded(data), ends - lengths, ends)

    while file.tell() < end:
        if exactly(file, 20) != SYNC_ESCAPE + header.sync:
            raise ValueError("a sync mark is wrong")
        if file.tell() < end and (count := read_vint(file)):
            yield fields(count), fields(count)


def write_pairs(
    batches: Iterable[Column], codec: Codec | None, key_class: str | None, value_class: str | None
) -> Iterator[Bytes]:
    """A whole file. A class that isn't given is that of the first pair."""
    pairs = (_keys_and_values(piece) for batch in batches for piece in _in_blocks(batch))
    first = next(pairs, None)
    key, value = [column.slice(0, 1).to_list()[0] for column in first] if first else (None, None)
    key_class = writables.check_known(key_class or writables.class_of(key))
    value_class = writables.check_known(value_class or writables.class_of(value))
    header = Header(key_class, value_class, codec, codec is not None, os.urandom(16))
    yield bytes(header)
    for keys, values in chain([first] if first else [], pairs):
        key_data, key_offsets = writables.encode(key_class, keys)
        value_data, value_offsets = writables.encode(value_class, values)
        key_lengths, value_lengths = np.diff(key_offsets), np.diff(value_offsets)
        if (key_lengths + value_lengths).max() + 8 > splits.MAX_RECORD:
            raise OutputError(f"A record is larger than the limit of {splits.MAX_RECORD:,} bytes.")
        yield SYNC_ESCAPE + header.sync
        if codec:
            yield vint(len(keys))
            for section in (pack_vints(key_lengths), key_data, pack_vints(value_lengths), value_data):
                compressed = codec.compress(section.data)
                yield vint(len(compressed)) + compressed
        else:
            yield join_records(key_data, key_offsets, value_data, value_offsets).data


def _in_blocks(batch: Column) -> Iterator[Column]:
    return sliced(batch, max(1, len(batch) * 4 * BLOCK // max(1, batch.nbytes)))


def _keys_and_values(batch: Column) -> tuple[Column, Column]:
    batch = typed(batch)
    if isinstance(batch, StructColumn) and len(batch.fields) == 2 and batch.type.is_tuple:
        return batch.fields[0], batch.fields[1]
    records = batch.to_list()
    for record in records:
        if not isinstance(record, tuple | list) or len(record) != 2:
            raise TypeError(f"A SequenceFile holds (key, value) pairs, not {record!r:.80}. Use saveAsPickleFile.")
    return from_list([key for key, _ in records]), from_list([value for _, value in records])
