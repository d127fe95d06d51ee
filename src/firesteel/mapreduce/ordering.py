"""Which reducer a key goes to, and in what order: Hadoop's default and key-field partitioners and comparators."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from firesteel._ext import keyfields
from firesteel.columns import BYTES, INT, Column, NumberColumn, StructColumn, TextColumn
from firesteel.errors import IllegalArgumentException
from firesteel.mapreduce import properties as names
from firesteel.mapreduce.lines import Pairs
from firesteel.mapreduce.properties import Properties

_POSITION = r"(\d{1,9})(?:\.(\d{1,9}))?([nr]*)"
_OPTION = re.compile(rf"\s*(?:-k\s*{_POSITION}(?:,{_POSITION})?|-([nr]+))(?=\s|$)")


class KeyPart(NamedTuple):
    """One `-k` option. Counts start at 1, and a last of 0 means "to the end"."""

    first_field: int = 1
    first_byte: int = 1
    last_field: int = 0
    last_byte: int = 0
    flags: str = ""

    def of(self, keys: TextColumn, separator: bytes) -> TextColumn:
        if self[:4] == KeyPart()[:4]:
            return keys
        return TextColumn(BYTES, keys.data, *keyfields.select(keys.data, keys.starts, keys.ends, separator, *self[:4]))

    def sortable(self, keys: TextColumn, separator: bytes) -> TextColumn:
        part = self.of(keys, separator)
        if not self.flags:
            return part
        encoded = keyfields.sortable(part.data, part.starts, part.ends, "n" in self.flags, "r" in self.flags)
        return TextColumn.of_offsets(BYTES, *encoded)


def key_parts(properties: Properties, name: str) -> list[KeyPart]:
    """As in `sort`, a bare -n or -r applies to the parts that have no flag of their own."""
    text, parts, shared, at = properties.get(name, "").rstrip(), [], "", 0
    while option := _OPTION.match(text, at):
        field, byte, flags, last_field, last_byte, last_flags, bare = option.groups("")
        if bare:
            shared += bare
        elif 0 in (int(field), int(byte or 1), int(last_field or 1)):
            break
        else:
            parts += [
                KeyPart(int(field), int(byte or 1), int(last_field or 0), int(last_byte or 0), flags + last_flags)
            ]
        at = option.end()
    if at < len(text):
        raise IllegalArgumentException(f"{name} takes -n, -r and -kF[.C][nr][,F[.C][nr]], not {text[at:].strip()!r}")
    return [part._replace(flags=part.flags or shared) for part in parts or [KeyPart()]]


class Ordering:
    """Turns keys and values into records for the engine's sort, and back."""

    def __init__(self, properties: Properties, reducers: int) -> None:
        self._reducers, self._separator = reducers, properties.separator(names.KEY_SEPARATOR)
        self._hashed, self._seed = [KeyPart()], 1
        if properties.java_class(names.PARTITIONER, "HashPartitioner", "KeyFieldBasedPartitioner") != "HashPartitioner":
            fields, self._seed = properties.number(names.PARTITIONER_FIELDS, 0), 0
            self._hashed = [KeyPart(last_field=fields)] if fields else key_parts(properties, names.PARTITIONER_OPTIONS)
        self._compared: list[KeyPart] = []
        if properties.java_class(names.COMPARATOR, "Text$Comparator", "KeyFieldBasedComparator") != "Text$Comparator":
            self._compared = key_parts(properties, names.COMPARATOR_OPTIONS)

    @property
    def is_numbered(self) -> bool:
        return self._reducers > 1

    def records(self, _index: int, batches: Iterator[Column]) -> Iterator[Column]:
        for keys, values in map(Pairs.of, batches):
            order: list[Column] = [self._reducer_of(keys)] if self.is_numbered else []
            order += [part.sortable(keys, self._separator) for part in self._compared] or [keys]
            rest = Pairs(keys, values).column() if self._compared else values
            yield StructColumn([StructColumn(order, keys.length), rest], keys.length)

    def pairs(self, _index: int, batches: Iterator[Column]) -> Iterator[Column]:
        for batch in batches:
            order, rest = batch.children
            yield rest if self._compared else StructColumn([order.children[-1], rest], batch.length)

    def _reducer_of(self, keys: TextColumn) -> NumberColumn:
        hashes = np.full(keys.length, self._seed, np.uint32)
        for part in self._hashed:
            text = part.of(keys, self._separator)
            keyfields.add_to_hashes(text.data, text.starts, text.ends, hashes)
        return NumberColumn(INT, ((hashes & 0x7FFFFFFF) % self._reducers).astype(np.int64))
