"""Steps that rearrange whole columns, and so cost nothing for each record."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain
from operator import itemgetter
from typing import TYPE_CHECKING

from firesteel.plan.steps import MapBatches

if TYPE_CHECKING:
    from firesteel.columns import Column

    Batches = Iterator[Column]


def _as_keys(_index: int, batches: Batches) -> Batches:
    from firesteel.columns import NoneColumn
    from firesteel.operators.keys import paired

    return (paired(batch, NoneColumn(batch.length)) for batch in batches)


def _keys(_index: int, batches: Batches) -> Batches:
    from firesteel.operators.keys import unpair

    return (unpair(batch)[0] for batch in batches)


def _values(_index: int, batches: Batches) -> Batches:
    from firesteel.operators.keys import unpair

    return (unpair(batch)[1] for batch in batches)


def _firsts(_index: int, batches: Batches) -> Batches:
    from firesteel.columns import ObjectColumn, StructColumn

    for batch in batches:
        is_tuple = isinstance(batch, StructColumn) and batch.type.kind is tuple and batch.fields
        yield batch.children[0] if is_tuple else ObjectColumn(list(map(itemgetter(0), batch.to_list())))


def _first_two(_index: int, batches: Batches) -> Batches:
    from firesteel.operators.keys import paired, unpair

    return (paired(*unpair(batch, exactly=False)) for batch in batches)


def _concatenate(_index: int, *inputs: Batches) -> Batches:
    return chain(*inputs)


AS_KEYS = MapBatches(_as_keys, row_wise=True)
KEYS = MapBatches(_keys, row_wise=True)
VALUES = MapBatches(_values, row_wise=True)
FIRSTS = MapBatches(_firsts, row_wise=True)
FIRST_TWO = MapBatches(_first_two, row_wise=True)
CONCATENATE = MapBatches(_concatenate)
