"""Numbers and texts that are still indices into a dictionary, as a file held them.

They serve wherever the plain classes do, as their buffers are made when first read. Until then, picking rows moves
only the codes, and whoever knows of `Coded` can work on the dictionary instead of on the rows.
"""

from __future__ import annotations

from typing import Any

from firesteel._ext.moving import pick
from firesteel.columns.column import Array, Column, NullableColumn, NumberColumn, TextColumn


class Coded(Column):
    """Row `i` is `dictionary[codes[i]]`. The codes are int32, and some entries may be in no row."""

    dictionary: Any
    codes: Array

    def __init__(self, dictionary: NumberColumn | TextColumn, codes: Array) -> None:
        self.dictionary, self.codes, self.type, self.length = dictionary, codes, dictionary.type, len(codes)

    def slice(self, start: int, stop: int) -> Any:
        return type(self)(self.dictionary, self.codes[start:stop])

    def take(self, indices: Array) -> Any:
        return type(self)(self.dictionary, pick(self.codes, indices))


class _CodedNumbers(Coded, NumberColumn):
    def __getattr__(self, name: str) -> Array:
        if name != "values":
            raise AttributeError(name)
        self.values = pick(self.dictionary.values, self.codes)
        return self.values

    def __reduce__(self) -> tuple[Any, ...]:
        return NumberColumn, (self.type, self.values)

    @property
    def nbytes(self) -> int:
        return int(self.length * self.dictionary.values.itemsize)

    def compact(self) -> NumberColumn:
        return NumberColumn(self.type, self.values)


class _CodedTexts(Coded, TextColumn):
    def __getattr__(self, name: str) -> Array:
        if name not in TextColumn.__slots__:
            raise AttributeError(name)
        own: Array = getattr(self.dictionary, name)
        setattr(self, name, own := own if name == "data" else pick(own, self.codes))
        return own

    def __reduce__(self) -> tuple[Any, ...]:
        return TextColumn, (self.type, self.data, self.starts, self.ends)


def coded(dictionary: Column, codes: Array) -> Column:
    """`dictionary.take(codes)`, put off if it can be."""
    if isinstance(dictionary, NumberColumn):
        return _CodedNumbers(dictionary, codes)
    if isinstance(dictionary, NullableColumn):
        return NullableColumn(coded(dictionary.values, codes), pick(dictionary.tags, codes))
    return _CodedTexts(dictionary, codes) if isinstance(dictionary, TextColumn) else dictionary.take(codes)
