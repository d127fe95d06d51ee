"""Decimals that need up to 128 bits. To code that doesn't know better they are Python's ints, made when first read."""

from __future__ import annotations

from functools import cached_property
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from firesteel._ext import wide
from firesteel.columns import ObjectColumn
from firesteel.columns.column import Array
from firesteel.columns.types import OBJECT

_COMPARISONS = {np.less, np.less_equal, np.equal, np.not_equal, np.greater_equal, np.greater}


class Wide(NDArrayOperatorsMixin):
    """Stands in for an array of objects, which can't be changed."""

    dtype = np.dtype(object)

    def __init__(self, items: Array) -> None:
        self.items = items

    @cached_property
    def _objects(self) -> Array:
        return np.fromiter(self.tolist(), object, len(self))

    @cached_property
    def _extremes(self) -> tuple[int, int]:
        extremes: tuple[int, int] = wide.extremes(self.items)
        return extremes

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, index: Any) -> Any:
        return self._objects[index]

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._objects, name)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self._objects, dtype, copy=copy)

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        if ufunc in _COMPARISONS and method == "__call__" and not options and all(map(_is_integers, inputs)):
            return ufunc(wide.compare(*map(items_of, inputs)), 0)
        return getattr(ufunc, method)(
            *[each._objects if isinstance(each, Wide) else each for each in inputs], **options
        )

    def tolist(self) -> list[int]:
        values: list[int] = wide.to_list(self.items)
        return values

    def min(self) -> int:
        return self._extremes[0]

    def max(self) -> int:
        return self._extremes[1]

    def all(self) -> bool:
        return bool((self != np.zeros(1, np.int64)).all())


def _is_integers(value: Any) -> bool:
    if isinstance(value, Wide) or not (isinstance(value, np.ndarray) and value.ndim == 1):
        return isinstance(value, Wide) and len(value) > 0
    return value.dtype == np.int64 or (value.shape == (1,) and type(value[0]) is int and abs(value[0]) < 2**127)


def items_of(values: Any) -> Array:
    """Integers in a form for the native loops. Past 127 bits, OverflowError."""
    if isinstance(values, Wide):
        return values.items
    return wide.of_list(values.tolist()) if values.dtype == object else np.ascontiguousarray(values, np.int64)


def of_items(items: Array) -> Any:
    """As int64, if all fit."""
    return Wide(items) if (narrow := wide.narrowed(items)) is None else narrow


class WideColumn(ObjectColumn):
    __slots__ = ("numbers",)

    def __init__(self, numbers: Wide) -> None:
        self.numbers, self.type, self.opaque, self.length = numbers, OBJECT, True, len(numbers)

    def __getattr__(self, name: str) -> list[int]:
        if name != "values":
            raise AttributeError(name)
        self.values = self.numbers.tolist()
        return self.values

    def __reduce__(self) -> tuple[Any, ...]:
        return ObjectColumn, (self.values, True)

    @property
    def nbytes(self) -> int:
        return 48 * self.length  # As objects, which it may yet become.

    def slice(self, start: int, stop: int) -> WideColumn:
        return WideColumn(Wide(self.numbers.items[start:stop]))

    def take(self, indices: Array) -> WideColumn:
        return WideColumn(Wide(self.numbers.items.take(indices)))
