"""Ways to make a kernel out of a function of NumPy arrays, or of one row's values."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from firesteel.columns import Column
from firesteel.sql.logical.expressions import Expr
from firesteel.sql.runtime.values import nulled, numbers, of_numbers, of_values
from firesteel.sql.types import DataType


def takes_constants(kernel: Any) -> Any:
    """Marks a kernel that can be given `Constant`s, though never only those."""
    kernel.takes_constants = True
    return kernel


def cheap(kernel: Any) -> Any:
    """Marks one that `takes_constants`, and may as well be run on rows with nulls, whose results are dropped."""
    kernel.is_cheap = True
    return takes_constants(kernel)


class Adapter:
    """`call` tells it the types."""

    def __init__(self, function: Any) -> None:
        self.function = function
        self.types: Sequence[DataType] = ()
        self.result: DataType

    def typed(self, args: Sequence[Expr], result: DataType) -> Callable[..., Column]:
        bound: Any = type(self)(self.function)
        bound.types, bound.result = [arg.type for arg in args], result
        return bound


class OnNumbers(Adapter):
    """A function of arrays, which gives an array, or an array and where it is null. A constant has one item."""

    takes_constants = is_cheap = True

    def __call__(self, *columns: Column) -> Column:
        with np.errstate(all="ignore"):
            result = self.function(*map(numbers, columns))
        values, nulls = result if isinstance(result, tuple) else (result, None)
        length = columns[0].length
        if len(values) != length:
            values = np.broadcast_to(values, length)
        return nulled(of_numbers(values), None if nulls is None else np.broadcast_to(nulls, length).copy())


class OnRows(Adapter):
    """A function of one row's stored values, run by CPython. For what is rarely used, or has no vector form."""

    def __call__(self, *columns: Column) -> Column:
        return of_values(list(map(self.function, *[column.to_list() for column in columns])), self.result)
