"""The values of a pickle file: pickled lists of records, inside a Java-serialised array of byte arrays."""

import pickle
import pkgutil
from collections.abc import Iterator
from io import BytesIO
from types import FunctionType
from typing import Any

import cloudpickle

from firesteel.columns import BYTES, NONE, Column, Grouped, ObjectColumn, Row, Stream, from_list
from firesteel.columns.stream import BATCH_BYTES, sliced
from firesteel.errors import InputError
from firesteel.io import writables
from firesteel.io.codecs import Bytes
from firesteel.io.sequence_format import read_pairs, write_pairs
from firesteel.io.splits import Split
from firesteel.records import named_row

# From the Java Object Serialization Specification: an array is its class, a count, and its items.
_OUTER_ARRAY = bytes.fromhex("aced0005 7572 0003") + b"[[B" + bytes.fromhex("4bfd19156767db37 02 0000 7870")
_FIRST_INNER_ARRAY = bytes.fromhex("7572 0002") + b"[B" + bytes.fromhex("acf317f8060854e0 02 0000 7870")
_LATER_INNER_ARRAY = bytes.fromhex("7571 007e0002")

_LOT_ROWS = 2048
_VENDORED = "pyspark.cloudpickle."


class _SparkGroup(Grouped):
    __slots__ = ()

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.data = state["data"]


# Files use PySpark's names, so that either engine reads them without the other.
_BY_SPARK_NAME: dict[str, Any] = {
    "pyspark.sql.types:_create_row": named_row,
    "pyspark.sql.types:Row": Row,
    "pyspark.resultiterable:ResultIterable": _SparkGroup,
}
_SPARK_NAMES = {ours: name for name, ours in _BY_SPARK_NAME.items()}


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Grouped):
            return _SparkGroup, (list(value),)
        if type(value) in (type, FunctionType):
            if value in _SPARK_NAMES:
                return pkgutil.resolve_name, (_SPARK_NAMES[value],)
            if value.__module__ == cloudpickle.Pickler.__module__:
                return pkgutil.resolve_name, (f"{_VENDORED}cloudpickle:{value.__qualname__}",)
        return super().reducer_override(value)


def _resolve(name: str) -> Any:
    return _BY_SPARK_NAME.get(name) or pkgutil.resolve_name(name.replace(_VENDORED, "cloudpickle."))


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if module.startswith("pyspark."):
            return _resolve(f"{module}:{name}")
        found = super().find_class(module, name)
        return _resolve if found is pkgutil.resolve_name else found


def read_objects(split: Split) -> Iterator[Column]:
    for keys, values in read_pairs(split, strict=True):
        if (keys.type, values.type) != (NONE, BYTES):
            raise InputError(f"{split.file} holds pairs, not pickles. Read it with sequenceFile.")
        records: list[Any] = []
        for value in values.to_list():
            for lot in _byte_arrays(value, split):
                records += _Unpickler(BytesIO(lot)).load()
        yield from sliced(ObjectColumn(records))


def _byte_arrays(value: bytes, split: Split) -> Iterator[bytes]:
    at = 0

    def count_after(marker: bytes) -> int:
        nonlocal at
        if not value.startswith(marker, at):
            raise InputError(f"{split.file} was not written by saveAsPickleFile. Read it with sequenceFile.")
        at += len(marker) + 4
        return int.from_bytes(value[at - 4 : at])

    for index in range(count_after(_OUTER_ARRAY)):
        size = count_after(_LATER_INNER_ARRAY if index else _FIRST_INNER_ARRAY)
        yield value[at : at + size]
        at += size


def write_objects(stream: Stream) -> Iterator[Bytes]:
    lots = (
        lot
        for batch in stream.batches()
        for lot in sliced(batch, max(1, min(_LOT_ROWS, len(batch) * BATCH_BYTES // max(1, batch.nbytes))))
    )
    pairs = (from_list([(None, _java_value(lot.to_list()))]) for lot in lots)
    return write_pairs(pairs, None, writables.NULL, writables.BINARY)


def _java_value(records: list[Any]) -> bytes:
    _Pickler(file := BytesIO(), protocol=5).dump(records)
    return _OUTER_ARRAY + (1).to_bytes(4) + _FIRST_INNER_ARRAY + file.tell().to_bytes(4) + file.getvalue()
