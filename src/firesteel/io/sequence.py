"""Hadoop SequenceFiles of pairs, and PySpark's pickle files, which are SequenceFiles of pickled lists."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from firesteel.io.codecs import Bytes, output_codec
from firesteel.io.commit import DirectoryOutput
from firesteel.io.listing import Location
from firesteel.io.splits import FileSource
from firesteel.io.stores import File, Settings

if TYPE_CHECKING:
    from firesteel.columns import Column, Stream


class SequenceSource(FileSource):
    """Pairs, of the classes that each file's header names. BytesWritable gives bytearray, as in PySpark."""

    row_bytes = 32

    def read(self, index: int) -> Iterator[Column]:
        from firesteel.columns import BYTES, ObjectColumn, StructColumn
        from firesteel.io.sequence_format import read_pairs

        def exposed(column: Column) -> Column:
            return ObjectColumn(list(map(bytearray, column.to_list())), True) if column.type is BYTES else column

        for split in self._splits[index]:
            for keys, values in read_pairs(split, self._strict):
                yield StructColumn([exposed(keys), exposed(values)], len(keys))

    def _expansion(self, file: File) -> int:
        return 1  # the header tells of compression, whatever the suffix is


class PickleSource(SequenceSource):
    """Like `pickle` itself, this runs code that the file names."""

    def read(self, index: int) -> Iterator[Column]:
        from firesteel.io.pickles import read_objects

        for split in self._splits[index]:
            yield from read_objects(split)


class SequenceOutput(DirectoryOutput):
    """With a codec, records are compressed in blocks."""

    def __init__(
        self,
        path: Location,
        codec: str | None = None,
        settings: Settings | None = None,
        key_class: str | None = None,
        value_class: str | None = None,
    ) -> None:
        super().__init__(path, settings)
        self._codec = output_codec(codec, settings)
        self._classes = key_class, value_class

    def _encode(self, stream: Stream) -> Iterator[Bytes]:
        from firesteel.io.sequence_format import write_pairs

        return write_pairs(stream.batches(), self._codec, *self._classes)


class PickleOutput(DirectoryOutput):
    def _encode(self, stream: Stream) -> Iterator[Bytes]:
        from firesteel.io.pickles import write_objects

        return write_objects(stream)
