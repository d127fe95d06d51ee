"""Hadoop's standard text and sequence formats, chosen by class name and configured by Hadoop's keys."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from firesteel.errors import NeedsJvm
from firesteel.io.codecs import Bytes, codec_of
from firesteel.io.commit import DirectoryOutput
from firesteel.io.decoding import as_text, normal_encoding
from firesteel.io.listing import Location
from firesteel.io.sequence import SequenceOutput, SequenceSource
from firesteel.io.splits import FileSource
from firesteel.io.stores import File, Settings, setting
from firesteel.io.text import DELIMITER, TextOutput

if TYPE_CHECKING:
    from firesteel.columns import Column, Stream

OLD_API = "org.apache.hadoop.mapred."
NEW_INPUTS = "org.apache.hadoop.mapreduce.lib.input."
NEW_OUTPUTS = "org.apache.hadoop.mapreduce.lib.output."

# Each setting's keys, the current one first.
INPUT_PATH = ("mapreduce.input.fileinputformat.inputdir", "mapred.input.dir")
INPUT_SEPARATOR = ("mapreduce.input.keyvaluelinerecordreader.key.value.separator", "key.value.separator.in.input.line")
OUTPUT_PATH = ("mapreduce.output.fileoutputformat.outputdir", "mapred.output.dir")
OUTPUT_FORMAT = ("mapreduce.job.outputformat.class", "mapreduce.outputformat.class", "mapred.output.format.class")
OUTPUT_SEPARATOR = ("mapreduce.output.textoutputformat.separator", "mapred.textoutputformat.separator")
KEY_CLASS = ("mapreduce.job.output.key.class", "mapred.output.key.class")
VALUE_CLASS = ("mapreduce.job.output.value.class", "mapred.output.value.class")


def required(settings: Settings, keys: tuple[str, ...]) -> str:
    if not (value := setting(settings, keys)):
        raise ValueError(f"The Hadoop configuration must set {keys[0]}.")
    return value


def refuse_converters(*converters: str | None) -> None:
    if converter := next(filter(None, converters), None):
        raise NeedsJvm(f"The converter {converter} needs a JVM. Convert the records in Python, with map.")


class DelimitedSource(FileSource):
    """Lines, or records that end at `textinputformat.record.delimiter`."""

    def __init__(
        self,
        path: Location,
        min_partitions: int | None,
        parallelism: int,
        settings: Settings,
        strict: bool = True,
        use_unicode: bool = True,
        encoding: str = "utf-8",
    ) -> None:
        if normal_encoding(encoding) != "utf-8":
            raise ValueError(f"With {DELIMITER}, text must be UTF-8. Pass use_unicode=False, and decode it with map.")
        self._delimiter = settings.get(DELIMITER, "").encode() or None
        self._separator = setting(settings, INPUT_SEPARATOR, "\t")[:1]
        self._use_unicode = use_unicode
        super().__init__(path, min_partitions, parallelism, settings, strict)

    def read(self, index: int) -> Iterator[Column]:
        from firesteel.io.delimited import read_with_offsets

        for split in self._splits[index]:
            for offsets, records in read_with_offsets(split, self._delimiter):

                def place(row: int, file: File = split.file, offsets: Any = offsets) -> str:
                    return f"{file}, in the record at byte {offsets[row]}"

                yield self._shaped(offsets, as_text(records, self._strict, place) if self._use_unicode else records)

    def _shaped(self, offsets: Any, records: Column) -> Column:
        return records

    def _can_split(self, file: File) -> bool:
        return not codec_of(file.path)


class OffsetTextSource(DelimitedSource):
    """(offset, text) pairs."""

    def _shaped(self, offsets: Any, records: Column) -> Column:
        from firesteel.columns import INT, NumberColumn, StructColumn

        return StructColumn([NumberColumn(INT, offsets), records], len(records))


class KeyValueTextSource(DelimitedSource):
    """Each record, cut in two at its first separator."""

    def _shaped(self, offsets: Any, records: Column) -> Column:
        from firesteel.columns import from_list

        return from_list([record.partition(self._separator)[::2] for record in records.to_list()])


class KeyValueTextOutput(TextOutput):
    """A key, a separator and a value on each line, as Java shows them. None is left out."""

    def __init__(self, path: Location, codec: str | None, settings: Settings) -> None:
        super().__init__(path, codec, settings)
        self._separator = setting(settings, OUTPUT_SEPARATOR, "\t")

    def _encode(self, stream: Stream) -> Iterator[Bytes]:
        return super()._encode(stream.of_rows(self._lines(stream)))

    def _lines(self, stream: Stream) -> Iterator[str]:
        for record in stream.rows():
            if not isinstance(record, tuple | list) or len(record) != 2:
                raise TypeError(f"TextOutputFormat takes (key, value) pairs, not {record!r:.80}. Use saveAsTextFile.")
            if fields := [_as_java_shows(field) for field in record if field is not None]:
                yield self._separator.join(fields)


def _as_java_shows(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str | int):
        return str(value)
    if isinstance(value, bytes | bytearray):
        return value.hex(" ")
    if not isinstance(value, float):
        raise TypeError(f"TextOutputFormat cannot write a {type(value).__name__}. Turn it into a str first.")
    if not math.isfinite(value):
        return str(value).replace("nan", "NaN").replace("inf", "Infinity")
    if value == 0 or 1e-3 <= abs(value) < 1e7:
        return float.__repr__(value)
    from decimal import Decimal

    digits, _, exponent = f"{Decimal(float.__repr__(value)).normalize():E}".partition("E")
    return f"{digits if '.' in digits else digits + '.0'}E{int(exponent)}"


_SOURCES: dict[str, Any] = {
    package + name: source
    for package in (OLD_API, NEW_INPUTS)
    for name, source in (
        ("TextInputFormat", OffsetTextSource),
        ("KeyValueTextInputFormat", KeyValueTextSource),
        ("SequenceFileInputFormat", SequenceSource),
    )
}


def source_for(
    format_class: str, path: Location | None, parallelism: int, settings: Settings, strict: bool
) -> FileSource:
    if format_class not in _SOURCES:
        raise NeedsJvm(
            f"The input format {format_class} needs a JVM. TextInputFormat, KeyValueTextInputFormat and "
            "SequenceFileInputFormat work without one; read other files with binaryFiles and a Python library."
        )
    path = required(settings, INPUT_PATH) if path is None else path
    source: FileSource = _SOURCES[format_class](path, None, parallelism, settings, strict)
    return source


def output_for(
    format_class: str | None,
    path: Location | None,
    settings: Settings,
    codec: str | None = None,
    key_class: str | None = None,
    value_class: str | None = None,
) -> DirectoryOutput:
    format_class = format_class or required(settings, OUTPUT_FORMAT)
    name = format_class.removeprefix(OLD_API).removeprefix(NEW_OUTPUTS)
    if name not in ("TextOutputFormat", "SequenceFileOutputFormat"):
        raise NeedsJvm(
            f"The output format {format_class} needs a JVM. TextOutputFormat and SequenceFileOutputFormat work "
            "without one; write anything else with foreachPartition and a Python library."
        )
    path = required(settings, OUTPUT_PATH) if path is None else path
    output: DirectoryOutput
    if name == "TextOutputFormat":
        output = KeyValueTextOutput(path, codec, settings)
    else:
        classes = key_class or setting(settings, KEY_CLASS), value_class or setting(settings, VALUE_CLASS)
        output = SequenceOutput(path, codec, settings, *classes)
    if format_class.startswith(NEW_OUTPUTS):
        output.part_prefix = "part-r-"
    return output
