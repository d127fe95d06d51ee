"""Kernels made of the Cython loops over text; ext/cells.pxd says what those take."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from firesteel._ext.cells import Ints, Texts
from firesteel.columns import BYTES, STR, Column, SeqColumn, TextColumn
from firesteel.columns.column import Array
from firesteel.errors import ArithmeticException, PySparkException, SparkRuntimeException
from firesteel.sql.runtime.adapters import Adapter
from firesteel.sql.runtime.values import Constant, nulled, numbers, of_numbers, of_values, scalar_of
from firesteel.sql.types import STRING, ArrayType, DataType

Argument = Column | Array | str | int


def cells(column: Column) -> Any:
    """A reader of a dense or constant column of text or integers."""
    own = column.one if isinstance(column, Constant) else column
    return Texts(own, own.type is BYTES) if isinstance(own, TextColumn) else Ints(numbers(own))


def _as_column(arg: Argument) -> Column:
    if isinstance(arg, Column):
        return arg
    return of_values([arg], STRING) if isinstance(arg, str) else of_numbers(np.atleast_1d(arg))


def run(loop: Any, length: int, *args: Argument) -> Any:
    try:
        return loop(length, *[cells(_as_column(arg)) for arg in args])
    except PySparkException:
        raise
    except OverflowError as error:
        raise ArithmeticException(f"[ARITHMETIC_OVERFLOW] {error}") from None
    except ValueError as error:
        raise SparkRuntimeException(str(error)) from None


def strings(loop: Any, length: int, *args: Argument) -> TextColumn:
    return TextColumn(STR, *run(loop, length, *args))


def octets(loop: Any, length: int, *args: Argument) -> TextColumn:
    return TextColumn(BYTES, *run(loop, length, *args))


class OnText(Adapter):
    """A loop that gives an array of numbers, the buffers of text, or those and the offsets of arrays."""

    takes_constants = True

    def __call__(self, *columns: Column) -> Column:
        result = run(self.function, columns[0].length, *columns)
        if isinstance(result, np.ndarray):
            return of_numbers(result)
        if isinstance(self.result, ArrayType):
            return SeqColumn.of_offsets(TextColumn(scalar_of(self.result.elementType), *result[0]), result[1])
        return TextColumn(scalar_of(self.result), *result)


class Fallible:
    """A loop that gives the buffers of text, and where it failed.

    Those rows are null, unless there is an `error` to make of the first one's first argument.
    """

    takes_constants = True

    def __init__(self, loop: Any, result: DataType, error: Callable[[Any], Exception] | None = None) -> None:
        self._loop, self._result, self._error = loop, result, error

    def __call__(self, *columns: Column) -> Column:
        buffers, failed = run(self._loop, columns[0].length, *columns)
        if self._error and failed.any():
            raise self._error(columns[0].take(np.flatnonzero(failed)[:1]).to_list()[0])
        return nulled(TextColumn(scalar_of(self._result), *buffers), failed)
