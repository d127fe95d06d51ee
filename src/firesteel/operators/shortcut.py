"""Group ids by direct addressing, for keys made of a few fields that each have few values."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import prod
from typing import Any, NamedTuple

import numpy as np

from firesteel._ext import bitmaps
from firesteel.columns import BOOL, INT, NONE, Column, NullableColumn, NumberColumn, StructColumn, TextColumn
from firesteel.columns.coded import Coded
from firesteel.columns.column import Array

_MOST_CODES = 1 << 18
# Texts that are views of so few bytes, as those of a file's dictionary are, can be told apart by where they lie.
_MOST_TEXT_BYTES = 1 << 13
_FEW_ROWS = 2048


class Digit(NamedTuple):
    """Small integers that settle part of a key. Two batches' mean the same if their `meaning` is one object."""

    values: Array
    meaning: Any


class Shortcut:
    """Remembers the id that a hash table gave each combination of digits, so that most rows are never hashed."""

    def __init__(self) -> None:
        self._meanings: list[Any] = []
        self._bounds: list[tuple[int, int]] = []
        self._ids = np.zeros(0, np.int32)
        self._is_useless = False

    def ids(self, keys: Column, number: Callable[[Column], Array]) -> Array | None:
        if self._is_useless or keys.length < _FEW_ROWS or isinstance(keys, NumberColumn):
            return None
        digits = _digits(keys)
        codes = self._codes(digits) if digits else None
        if codes is None and digits and self._refit(digits):
            codes = self._codes(digits)
        if codes is None:
            self._is_useless = True
            return None
        ids: Array
        ids, unknown = bitmaps.look_up(codes, self._ids)
        if len(unknown):
            self._ids[codes[unknown]] = number(keys.take(unknown))
            ids = bitmaps.look_up(codes, self._ids)[0]
        return ids

    def _codes(self, digits: Sequence[Digit]) -> Array | None:
        if not self._means_the_same(digits):
            return None
        codes = np.zeros(len(digits[0].values), np.int32)
        fit = (
            bitmaps.append_digit(codes, own.values, *bounds) for own, bounds in zip(digits, self._bounds, strict=True)
        )
        return codes if all(fit) else None

    def _means_the_same(self, digits: Sequence[Digit]) -> bool:
        return len(digits) == len(self._meanings) and all(
            digit.meaning is meaning for digit, meaning in zip(digits, self._meanings, strict=True)
        )

    def _refit(self, digits: Sequence[Digit]) -> bool:
        bounds = [(int(digit.values.min()), int(digit.values.max())) for digit in digits]
        if self._means_the_same(digits):
            bounds = [(min(new[0], old[0]), max(new[1], old[1])) for new, old in zip(bounds, self._bounds, strict=True)]
        if (size := prod(greatest - least + 1 for least, greatest in bounds)) > _MOST_CODES:
            return False
        self._meanings, self._bounds = [digit.meaning for digit in digits], bounds
        self._ids = np.full(size, -1, np.int32)
        return True


def _digits(keys: Column) -> list[Digit] | None:
    if isinstance(keys, Coded) and isinstance(keys, TextColumn) and 4 * keys.dictionary.length <= keys.length:
        return [Digit(keys.codes, keys.dictionary)]
    if isinstance(keys, NumberColumn) and keys.type in (INT, BOOL):
        return [Digit(np.asarray(keys.values, np.int64), INT)]
    if isinstance(keys, TextColumn) and len(keys.data) <= _MOST_TEXT_BYTES:
        return [Digit(keys.starts, keys.data), Digit(keys.ends - keys.starts, keys.type)]
    if isinstance(keys, StructColumn) and keys.type.kind is tuple and len(keys.fields) > 1:
        fields = [None if isinstance(field, StructColumn) else _digits(field) for field in keys.fields]
        return None if None in fields else [digit for field in fields for digit in field or ()]
    if isinstance(keys, NullableColumn) and (digits := _digits(keys.values)):
        return [*digits, Digit(keys.tags.astype(np.int64), NONE)]
    return None
