"""Text files: one record a line."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from firesteel.io.codecs import Bytes, codec_of, output_codec
from firesteel.io.commit import DirectoryOutput
from firesteel.io.decoding import normal_encoding
from firesteel.io.listing import Listed, Location
from firesteel.io.splits import FileSource
from firesteel.io.stores import File, Settings

if TYPE_CHECKING:
    from firesteel.columns import Column, Stream

DELIMITER = "textinputformat.record.delimiter"
"""The Hadoop setting with which records end at something other than a line break."""

SPLITTABLE_ENCODINGS = ("utf-8", "ascii", "iso8859", "cp125", "koi8", "mac-")
"""Those in which a line break can be recognised from the middle of a file."""


class EncodedSource(FileSource):
    """Files of text in some encoding."""

    def __init__(
        self,
        path: Location | Listed,
        min_partitions: int | None,
        parallelism: int,
        use_unicode: bool = True,
        strict: bool = True,
        encoding: str = "utf-8",
        settings: Settings | None = None,
    ) -> None:
        self._use_unicode = use_unicode
        self._encoding = normal_encoding(encoding)
        super().__init__(path, min_partitions, parallelism, settings, strict)


class TextSource(EncodedSource):
    """Lines end at LF, CRLF or CR. Without `use_unicode` they are bytes, as in the file unless it has an encoding."""

    def read(self, index: int) -> Iterator[Column]:
        from firesteel.io.line_reader import LineReader

        return LineReader(self._encoding, self._use_unicode, self._strict).read(self._splits[index])

    def _can_split(self, file: File) -> bool:
        return not codec_of(file.path) and self._encoding.startswith(SPLITTABLE_ENCODINGS)


class TextOutput(DirectoryOutput):
    """Writes str as UTF-8, bytes as they are, and anything else as `str` shows it."""

    def __init__(self, path: Location, codec: str | None = None, settings: Settings | None = None) -> None:
        super().__init__(path, settings)
        self._codec = output_codec(codec, settings)
        self.suffix = self._codec.suffix if self._codec else ""

    def _encode(self, stream: Stream) -> Iterator[Bytes]:
        from firesteel.io.line_writer import lines_of

        return self._codec.format.encode(lines_of(stream)) if self._codec else lines_of(stream)
