"""Users' functions of pandas' or Arrow's objects: of a batch, of a partition's batches, or of a group."""

from __future__ import annotations

import inspect
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any

from firesteel.columns import Column, ObjectColumn, concat
from firesteel.columns.stream import sliced
from firesteel.errors import PySparkRuntimeError, PySparkTypeError
from firesteel.sql.logical.expressions import Expr
from firesteel.sql.runtime.batch import Batch
from firesteel.sql.runtime.python import to_python
from firesteel.sql.runtime.storing import Accepts, from_python
from firesteel.sql.runtime.values import field_of, filled, item_type
from firesteel.sql.runtime.zones import session_zone
from firesteel.sql.types import DataType, StructType
from firesteel.sql.udfs.captured import Captured
from firesteel.sql.udfs.rows import called


class Exchange:
    """Converts stored columns to the objects of a library, "pandas" or "arrow", and back."""

    def __init__(self, library: str) -> None:
        self.is_pandas, self._zone = library == "pandas", session_zone()

    def values(self, column: Column, kind: DataType) -> Any:
        from firesteel.sql.runtime import frames

        return frames.to_pandas(column, kind, self._zone) if self.is_pandas else frames.plain_array(column, kind)

    def table(self, records: Column, schema: StructType) -> Any:
        from firesteel.sql.runtime import frames

        return self.values(records, schema) if self.is_pandas else frames.record_batch(records, schema)

    def part(self, whole: Any, start: int, stop: int) -> Any:
        return whole.iloc[start:stop].reset_index(drop=True) if self.is_pandas else whole.slice(start, stop - start)

    def stored(self, values: Any, kind: DataType) -> Column:
        from firesteel.sql.runtime import frames

        if not hasattr(values, "__len__") or isinstance(values, str):
            raise PySparkTypeError(f"[UDF_RETURN_TYPE] The function must give a column of values, not {values!r}")
        if isinstance(kind, StructType) and hasattr(values, "columns"):
            return frames.from_table(values, kind, self._zone)
        return (frames.from_pandas if self.is_pandas else frames.conformed)(values, kind, self._zone)

    def stored_table(self, table: Any, schema: StructType) -> Column:
        if not hasattr(table, "columns"):
            raise PySparkTypeError(f"[UDF_RETURN_TYPE] The function must give a table, not a {type(table).__name__}")
        return self.stored(table, schema)


class _Kernel:
    def __init__(self, library: str, function: Captured, result: DataType, keywords: Sequence[str]) -> None:
        self._exchange, self._function, self._result, self._keywords = Exchange(library), function, result, keywords

    def _own_function(self, batch: Batch) -> Any:
        if self not in batch.task.state:
            batch.task.state[self] = self._function.copy()
        return batch.task.state[self]

    def _inputs(self, batch: Batch, args: Sequence[Expr]) -> list[Any]:
        return [self._exchange.values(batch.values(arg), arg.type) for arg in args]

    def _checked(self, results: Sequence[Any], rows: int) -> Column:
        column = concat([self._exchange.stored(values, self._result) for values in results])
        if column.length != rows:
            raise PySparkRuntimeError(f"[SCHEMA_MISMATCH_FOR_PANDAS_UDF] {rows} rows gave {column.length} results")
        return column


class OnEachBatch(_Kernel):
    def __call__(self, batch: Batch, *args: Expr) -> Column:
        result = called(self._own_function(batch), self._inputs(batch, args), self._keywords)
        return self._checked([result], batch.length)


class OnAllBatches(_Kernel):
    """A generator is fed one batch at a time, so what it prepares serves the whole partition.

    One that reads ahead finds that its input has ended, and is started again for the next batch.
    """

    def __call__(self, batch: Batch, *args: Expr) -> Column:
        inputs, state = self._inputs(batch, args), batch.task.state
        feed, outputs = state.get((self, "running"), (None, None))
        if feed is None or feed.has_ended:
            feed = _Feed()
            outputs = None
        feed.waiting.append(inputs[0] if len(inputs) == 1 else tuple(inputs))
        outputs = outputs or iter(self._own_function(batch)(feed))
        state[self, "running"] = feed, outputs
        results, rows = [], 0
        while rows < batch.length and (values := next(outputs, None)) is not None:
            results.append(values)
            rows += len(values)
        return self._checked(results, batch.length)


class _Feed(Iterator[Any]):
    def __init__(self) -> None:
        self.waiting: list[Any] = []
        self.has_ended = False

    def __next__(self) -> Any:
        self.has_ended |= not self.waiting
        if self.has_ended:
            raise StopIteration
        return self.waiting.pop()


class OnEachGroup(_Kernel):
    """Its one argument is each group's rows, as an array of structs."""

    def __call__(self, batch: Batch, groups: Expr) -> Column:
        rows, offsets = filled(batch.values(groups), groups.type)[1].flatten()
        schema, exchange, function = item_type(groups.type), self._exchange, self._own_function(batch)
        assert isinstance(schema, StructType)
        columns = [exchange.values(field_of(rows, at), field.dataType) for at, field in enumerate(schema)]
        results = [
            called(function, [exchange.part(column, start, stop) for column in columns], self._keywords)
            for start, stop in pairwise(offsets.tolist())
        ]
        return from_python(ObjectColumn(list(map(_plain, results))), self._result, Accepts.CONVERTIBLE)


def _plain(value: Any) -> Any:
    if hasattr(value, "as_py"):
        return value.as_py()
    return None if isinstance(value, float) and value != value else value


def map_partition(
    function: Captured, exchange: Exchange, given: StructType, made: StructType, _index: int, batches: Iterable[Column]
) -> Iterator[Column]:
    for table in function.copy()(exchange.table(batch, given) for batch in batches):
        yield from sliced(exchange.stored_table(table, made))


def map_groups(
    function: Captured, exchange: Exchange, given: StructType, made: StructType, _index: int, batches: Iterable[Column]
) -> Iterator[Column]:
    """Each record is a group's key, and then its rows from each input."""
    own = function.copy()
    key, *sides = [field.dataType for field in given]
    takes_key = len(inspect.getfullargspec(own).args) > len(sides)
    for batch in batches:
        tables = [groups_in(exchange, field_of(batch, at), kind) for at, kind in enumerate(sides, 1)]
        results = [
            own(tuple(values), *groups) if takes_key else own(*groups)
            for values, *groups in zip(to_python(field_of(batch, 0), key).to_list(), *tables, strict=True)
        ]
        yield from sliced(concat([exchange.stored_table(table, made) for table in results]))


def groups_in(exchange: Exchange, arrays: Column, kind: DataType) -> Iterator[Any]:
    import pyarrow as pa

    rows, offsets = filled(arrays, kind)[1].flatten()
    schema = item_type(kind)
    assert isinstance(schema, StructType)
    whole = exchange.table(rows, schema)
    whole = whole if exchange.is_pandas else pa.table(whole)
    return (exchange.part(whole, start, stop) for start, stop in pairwise(offsets.tolist()))
