"""The last step of a pivot, in time that grows with the cells and not with the rows times the columns."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from firesteel.columns import Column, NoneColumn, SeqColumn, StructColumn
from firesteel.operators.keys import KeyTable
from firesteel.sql.runtime.keys import as_key
from firesteel.sql.runtime.values import field_of, nulled, of_values
from firesteel.sql.types import DataType


def dealt_out(values: Sequence[Any], kind: DataType, totals: int, lists: SeqColumn) -> Column:
    """From lists of (a value, its totals), a struct with a field for each total of each of the `values`."""
    entries, offsets = lists.flatten()
    if not entries.length:
        return StructColumn([NoneColumn(lists.length)] * (len(values) * totals), lists.length)
    table = KeyTable(keeps_keys=False)
    places = np.array(table.add(as_key(of_values(list(values), kind), kind)))
    found = table.find(as_key(field_of(entries, 0), kind))
    known, rows = np.flatnonzero(found >= 0), np.repeat(np.arange(lists.length), np.diff(offsets))
    sources = np.full((len(values), lists.length), -1, np.int32)
    sources[found[known], rows[known]] = known
    fields = [field_of(entries, 1 + total) for total in range(totals)]
    cells = [nulled(field.take(np.maximum(at, 0)), at < 0) for at in sources[places] for field in fields]
    return StructColumn(cells, lists.length)
