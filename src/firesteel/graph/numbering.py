"""The vertices, numbered from 0 in order of id. An algorithm's state is arrays with an item for each."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import cached_property, partial
from typing import Any

import numpy as np

from firesteel.columns import Column, ObjectColumn, concat
from firesteel.columns.column import Array
from firesteel.columns.frozen import freeze
from firesteel.errors import AnalysisException, IllegalArgumentException, NotSupportedYet
from firesteel.operators.lookup import Lookup
from firesteel.plan.steps import MapBatches
from firesteel.shared.broadcast import Broadcast
from firesteel.sql import Column as Expression
from firesteel.sql import DataFrame
from firesteel.sql.builtins.registry import call
from firesteel.sql.dataframe.base import known
from firesteel.sql.runtime.values import dense, full, nulls_of, of_numbers, of_values, spread
from firesteel.sql.types import LONG, STRING, DataType, IntegralType, StringType

# Beside its id: its place in the lookup, and an algorithm's few arrays with their copies in transit.
_BYTES_A_VERTEX = 64
_MOST_VERTICES = (1 << 31) - 2


class Ids:
    """What a rank needs to turn ids into numbers."""

    def __init__(self, column: Column, kind: DataType) -> None:
        self.column, self.kind = column, kind

    @cached_property
    def lookup(self) -> Lookup:
        return Lookup(self.column)

    def numbers(self, ids: Column, described: str) -> Array:
        """`described` says, for an error, where the ids are from."""
        rows, numbers = self.lookup.matching(_never_null(ids, self.kind, described))
        if rows is not None:
            missing = np.setdiff1d(np.arange(ids.length), rows)[:1]
            raise IllegalArgumentException(f"{described} has {ids.take(missing).to_list()[0]!r}, the id of no vertex")
        return numbers

    def __reduce__(self) -> tuple[Any, ...]:
        return _thawed_ids, (freeze(self.column), self.kind)


class Numbering:
    """Lives on the driver."""

    def __init__(self, vertices: DataFrame) -> None:
        self.context, self.kind = vertices.sparkSession.sparkContext, kind_of(vertices, "id")
        rows = vertices.select("id").orderBy("id")._stored_rdd()
        sizes = rows._then(MapBatches(_sizes)).collect()
        self.count: int = sum(length for length, _ in sizes)
        self._nbytes = sum(nbytes for _, nbytes in sizes)
        if self.count > _MOST_VERTICES:
            raise NotSupportedYet(f"A graph may have {_MOST_VERTICES:,} vertices, and this has {self.count:,}")
        self.require_room(0)
        batches = [frozen.thaw() for frozen in rows._then(MapBatches(_frozen)).collect()]
        self.ids = Ids(_never_null(concat(batches), self.kind, "The vertices' column 'id'"), self.kind)
        if self.ids.lookup.count < self.count:
            repeated = self.ids.column.take(np.flatnonzero(np.diff(self.ids.lookup.ids) == 0)[:1]).to_list()[0]
            raise IllegalArgumentException(f"The vertices' column 'id' has {repeated!r} more than once")
        self.shared = self.context.broadcast(self.ids)

    def require_room(self, more_bytes_a_vertex: int) -> None:
        """The other half of the budget is the store's."""
        needed = self._nbytes + self.count * (_BYTES_A_VERTEX + more_bytes_a_vertex)
        if needed > (room := self.context._scheduler.cluster.memory // 2):
            raise NotSupportedYet(
                f"Every rank holds values for all {self.count:,} vertices. Those need {needed >> 20:,} MiB, and half "
                f"of a rank's memory is {room >> 20:,} MiB: raise --memory, or run fewer ranks on each node"
            )

    def numbers_of(self, ids: Iterable[Any], parameter: str) -> Array:
        if isinstance(ids, str):
            raise IllegalArgumentException(f"{parameter} must be a list of ids, not the string {ids!r}")
        ids = [id.item() if isinstance(id, np.generic) else id for id in ids]
        for id in ids:
            if type(id) is not (int if self.kind == LONG else str):
                raise IllegalArgumentException(f"{parameter} has {id!r}, but the ids are {self.kind.simpleString()}s")
        return self.ids.numbers(of_values(ids, self.kind), parameter)

    def numbers_in(self, vertices: DataFrame) -> Array:
        batches = vertices.select("id")._stored_rdd()._then(MapBatches(_frozen)).collect()
        return self.ids.numbers(concat([frozen.thaw() for frozen in batches]), "The vertices' column 'id'")

    def labels(self, numbers: Array) -> Column:
        """Longs that stand for these vertices: their ids, if those are integers."""
        return self.ids.column.take(numbers) if self.kind == LONG else of_numbers(numbers)

    def value(self, values: Column, kind: DataType, frame: DataFrame, column: str = "id") -> Expression:
        """For each row of `frame`, the one of `values` that belongs to the vertex in `column`, with no join."""
        shared = self.context.broadcast(_Values(values))
        kernel = partial(_value_of_vertex, self.shared, shared)
        return known(call("vertex_value", kernel, [frame._resolved(column)], kind, nullable=True, detail=shared.id))


def kind_of(frame: DataFrame, column: str) -> DataType:
    kind = frame._resolved(column).type
    if not isinstance(kind, IntegralType | StringType):
        raise AnalysisException(f"The column {column!r} must hold integers or strings, not {kind.simpleString()}")
    return STRING if isinstance(kind, StringType) else LONG


class _Values:
    """A column in a form that can be broadcast."""

    def __init__(self, column: Column) -> None:
        self._frozen = freeze(column)

    @cached_property
    def column(self) -> Column:
        return self._frozen.thaw()


def _thawed_ids(frozen: Any, kind: DataType) -> Ids:
    return Ids(frozen.thaw(), kind)


def _never_null(ids: Column, kind: DataType, described: str) -> Column:
    if (nulls := nulls_of(ids)) is not None and nulls.any():
        raise IllegalArgumentException(f"{described} has a null")
    column: Column = dense(ids, kind) if ids.length else of_values([], kind)
    return column


def _sizes(_: int, batches: Iterable[Column]) -> Iterator[Column]:
    return (ObjectColumn([(batch.length, batch.nbytes)]) for batch in batches)


def _frozen(_: int, batches: Iterable[Any]) -> Iterator[Column]:
    return (ObjectColumn([freeze(batch.fields[0])], opaque=True) for batch in batches if batch.length)


def _value_of_vertex(ids: Broadcast, values: Broadcast, column: Column) -> Column:
    # The optimizer may call this before a filter, on rows that are no vertices.
    rows, numbers = ids.value.lookup.matching(full(column))
    return spread(values.value.column.take(numbers), rows, column.length)
