"""Kernels made of the Cython loops over text; ext/cells.pxd says what those take."""

from __future__ import annotations

from typing import Any

import numpy as np

from firesteel._ext.cells import Ints, Texts
from firesteel.columns import BYTES, Column, SeqColumn, TextColumn
from firesteel.errors import PySparkException, SparkRuntimeException
from firesteel.sql.runtime.adapters import Adapter
from firesteel.sql.runtime.values import Constant, numbers, of_numbers, scalar_of
from firesteel.sql.types import ArrayType


def cells(column: Column) -> Any:
    """A reader of a dense or constant column of text or integers."""
    own = column.one if isinstance(column, Constant) else column
    return Texts(own, own.type is BYTES) if isinstance(own, TextColumn) else Ints(numbers(own))


class OnText(Adapter):
    """A loop that gives an array of numbers, the buffers of text, or those and the offsets of arrays."""

    takes_constants = True

    def __call__(self, *columns: Column) -> Column:
        try:
            result = self.function(columns[0].length, *map(cells, columns))
        except PySparkException:
            raise
        except ValueError as error:
            raise SparkRuntimeException(str(error)) from None
        if isinstance(result, np.ndarray):
            return of_numbers(result)
        if isinstance(self.result, ArrayType):
            return SeqColumn.of_offsets(TextColumn(scalar_of(self.result.elementType), *result[0]), result[1])
        return TextColumn(scalar_of(self.result), *result)
