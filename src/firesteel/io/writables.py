"""Hadoop's standard Writable classes, to and from columns. Malformed data is a ValueError."""

import struct
from collections.abc import Callable
from io import BytesIO
from typing import Any, BinaryIO

import numpy as np

from firesteel._ext import convert, writables
from firesteel.columns import (
    BOOL,
    BYTES,
    FLOAT,
    INT,
    STR,
    Column,
    NoneColumn,
    NumberColumn,
    ObjectColumn,
    TextColumn,
)
from firesteel.columns.column import Array
from firesteel.columns.types import DTYPES
from firesteel.errors import NeedsJvm

PACKAGE = "org.apache.hadoop.io."
NULL, TEXT, BINARY, MAP = (PACKAGE + name for name in ("NullWritable", "Text", "BytesWritable", "MapWritable"))
BOOLEAN, LONG, DOUBLE = (PACKAGE + name for name in ("BooleanWritable", "LongWritable", "DoubleWritable"))
VINTS = (PACKAGE + "VIntWritable", PACKAGE + "VLongWritable")

NUMBERS = {
    BOOLEAN: (BOOL, ">?"),
    PACKAGE + "ByteWritable": (INT, ">b"),
    PACKAGE + "ShortWritable": (INT, ">h"),
    PACKAGE + "IntWritable": (INT, ">i"),
    LONG: (INT, ">q"),
    PACKAGE + "FloatWritable": (FLOAT, ">f"),
    DOUBLE: (FLOAT, ">d"),
}
"""The classes of fixed size: their record type, and a format that both `struct` and NumPy understand."""

KNOWN = (NULL, TEXT, BINARY, MAP, *VINTS, *NUMBERS)

_CLASS_OF = (
    (type(None), NULL),
    (str, TEXT),
    (bytes | bytearray, BINARY),
    (bool | np.bool_, BOOLEAN),
    (int | np.integer, LONG),
    (float | np.floating, DOUBLE),
    (dict, MAP),
)

# The numbers by which a MapWritable names the classes of its entries. It lists any others itself.
_MAP_IDS = {
    -126: BOOLEAN, -125: BINARY, -124: PACKAGE + "FloatWritable", -123: PACKAGE + "IntWritable", -122: LONG,
    -121: MAP, -119: NULL, -116: TEXT, -114: VINTS[0], -113: VINTS[1],
}  # fmt: skip
_MAP_ID_OF = {name: number for number, name in _MAP_IDS.items()} | {DOUBLE: 1}

Packed = tuple[Array, Array]
"""Serialised values end to end, and their offsets."""


def check_known(name: str) -> str:
    if name not in KNOWN:
        raise NeedsJvm(
            f"The class {name} needs a JVM. Use Hadoop's Text, BytesWritable, MapWritable, NullWritable "
            "or a numeric Writable, or keep Python objects with saveAsPickleFile and pickleFile."
        )
    return name


def class_of(value: Any) -> str:
    for kinds, name in _CLASS_OF:
        if isinstance(value, kinds):
            return name
    raise TypeError(f"Hadoop has no standard class for a {type(value).__name__}. saveAsPickleFile keeps any object.")


def decode(name: str, fields: TextColumn, as_text: Callable[[TextColumn], Column]) -> Column:
    """The values of a class, from the bytes of each."""
    data, starts, ends = fields.data, fields.starts, fields.ends

    def check(sizes_are_right: Array) -> None:
        if not sizes_are_right.all():
            raise ValueError(f"a field has the wrong size for {name.removeprefix(PACKAGE)}")

    def numbers_at_starts(layout: str) -> Array:
        at_every_byte: Array = np.ndarray(len(data) - 8, layout, data, strides=(1,))
        return at_every_byte[starts]

    if name == NULL:
        check(ends == starts)
        return NoneColumn(len(fields))
    if name in NUMBERS:
        scalar, layout = NUMBERS[name]
        check(ends - starts == struct.calcsize(layout))
        return NumberColumn(scalar, numbers_at_starts("u1" if scalar is BOOL else layout).astype(DTYPES[scalar]))
    if name == BINARY:
        check(ends - starts == np.maximum(numbers_at_starts(">i"), 0) + 4)
        return TextColumn(BYTES, data, starts + 4, ends)
    if name == MAP:
        return ObjectColumn([_read_map(BytesIO(field)) for field in fields.to_list()])
    numbers, after = writables.leading_vints(data, starts, ends)
    if name == TEXT:
        check(ends - after == numbers)
        return as_text(TextColumn(BYTES, data, after, ends))
    check(ends == after)
    return NumberColumn(INT, numbers)


def encode(name: str, column: Column) -> Packed:
    """Serialise a column as one class; TypeError or OverflowError if a value does not fit it."""
    count = len(column)
    if name == NULL and isinstance(column, NoneColumn):
        return np.empty(0, np.uint8), np.zeros(count + 1, np.int64)
    if isinstance(column, TextColumn) and name == (TEXT if column.type is STR else BINARY):
        packed: Packed = writables.with_lengths(column.data, column.starts, column.ends, name == TEXT)
        return packed
    if isinstance(column, NumberColumn) and name in NUMBERS and NUMBERS[name][0] is column.type is not FLOAT:
        values = column.values.astype(NUMBERS[name][1])
        if np.array_equal(values, column.values):
            return values.view(np.uint8), np.arange(count + 1) * values.itemsize
    if isinstance(column, NumberColumn) and name == DOUBLE and column.type is FLOAT:
        return column.values.astype(">d").view(np.uint8), np.arange(count + 1) * 8
    pieces = [_written(name, value) for value in column.to_list()]
    return np.frombuffer(b"".join(pieces), np.uint8), convert.offsets_of(pieces)


def _written(name: str, value: Any) -> bytes:
    natural = class_of(value)
    scalar, layout = NUMBERS.get(name, (INT if name in VINTS else None, ""))
    if natural != name and (natural not in NUMBERS or NUMBERS[natural][0] is not scalar):
        raise TypeError(
            f"A {type(value).__name__} cannot be saved as {name.removeprefix(PACKAGE)}: the keys of a SequenceFile "
            "have one class, and so do its values. Convert them, or use saveAsPickleFile."
        )
    if layout:
        try:
            return struct.pack(layout, value)
        except struct.error:
            raise OverflowError(f"{value} does not fit in {name.removeprefix(PACKAGE)}.") from None
    if name in VINTS:
        return bytes(writables.vint(value))
    if name == TEXT:
        return text_bytes(value)
    if name == BINARY:
        return len(value).to_bytes(4) + bytes(value)
    return _map_bytes(value) if name == MAP else b""


def text_bytes(text: str) -> bytes:
    encoded = text.encode()
    return bytes(writables.vint(len(encoded))) + encoded


def _map_bytes(entries: dict[Any, Any]) -> bytes:
    items = [(class_of(item), item) for entry in entries.items() for item in entry]
    has_doubles = any(name == DOUBLE for name, _ in items)
    classes = b"\1\1" + len(DOUBLE).to_bytes(2) + DOUBLE.encode() if has_doubles else b"\0"
    body = b"".join(_MAP_ID_OF[name].to_bytes(signed=True) + _written(name, item) for name, item in items)
    return classes + len(entries).to_bytes(4) + body


def exactly(file: BinaryIO, count: int) -> bytes:
    if not 0 <= count < 1 << 31 or len(data := file.read(count)) < count:
        raise ValueError("it ends too soon")
    return data


def read_number(file: BinaryIO, layout: str) -> Any:
    return struct.unpack(layout, exactly(file, struct.calcsize(layout)))[0]


def read_vint(file: BinaryIO) -> int:
    first: int = read_number(file, ">b")
    if first >= -112:
        return first
    return ~int.from_bytes(exactly(file, -120 - first)) if first < -120 else int.from_bytes(exactly(file, -112 - first))


def read_text(file: BinaryIO) -> str:
    return exactly(file, read_vint(file)).decode()


def _read_one(name: str, file: BinaryIO) -> Any:
    if name in NUMBERS:
        return read_number(file, NUMBERS[name][1])
    if name == BINARY:
        return bytearray(exactly(file, read_number(file, ">i")))
    if name in VINTS:
        return read_vint(file)
    if name == TEXT:
        return read_text(file)
    return _read_map(file) if check_known(name) == MAP else None


def _read_map(file: BinaryIO) -> dict[Any, Any]:
    classes = dict(_MAP_IDS)
    for _ in range(read_number(file, ">b")):
        number = read_number(file, ">b")
        classes[number] = exactly(file, read_number(file, ">H")).decode()

    def item() -> Any:
        number = read_number(file, ">b")
        return _read_one(classes.get(number, f"with the number {number} in a MapWritable"), file)

    # A bytearray cannot be a key.
    pairs = [(item(), item()) for _ in range(read_number(file, ">i"))]
    return {bytes(key) if isinstance(key, bytearray) else key: value for key, value in pairs}
