"""Stored columns to the pandas objects that PySpark would give, and back, by way of Arrow."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import pandas as pd
import pyarrow as pa

from firesteel.columns import Column, NoneColumn, ObjectColumn, StructColumn
from firesteel.errors import PySparkTypeError, PySparkValueError
from firesteel.sql.runtime.arrow import arrow_type, from_arrow, to_arrow
from firesteel.sql.runtime.python import to_python
from firesteel.sql.runtime.storing import Accepts, from_python
from firesteel.sql.runtime.values import field_of, filled, nulled, numbers, of_numbers
from firesteel.sql.runtime.zones import to_local, to_utc
from firesteel.sql.types import TIMESTAMP, TIMESTAMP_NTZ, DataType, StructType, has_objects, parts_of


def series_of(array: Any, kind: DataType, zone: str) -> pd.Series:
    """A timestamp loses its zone, and reads as the clocks of `zone` do."""
    if has_objects(kind):
        return pd.Series(to_python(from_arrow(array), kind).to_list(), dtype=object)
    if kind == TIMESTAMP:
        nulls, moments = filled(from_arrow(array), kind)
        array = to_arrow(nulled(of_numbers(to_local(zone, numbers(moments))), nulls), TIMESTAMP_NTZ)
    return array.to_pandas(maps_as_pydicts="strict")


def frame_of(arrays: Sequence[Any], schema: StructType, zone: str, rows: int) -> pd.DataFrame:
    series = [series_of(array, field.dataType, zone) for array, field in zip(arrays, schema, strict=True)]
    # Names may repeat.
    frame = pd.DataFrame(dict(enumerate(series)), pd.RangeIndex(rows), copy=False)
    frame.columns = pd.Index(schema.names)
    return frame


def to_pandas(column: Column, kind: DataType, zone: str) -> Any:
    """A Series, or for structs a DataFrame."""
    if not isinstance(kind, StructType):
        return series_of(to_arrow(column, kind), kind, zone)
    return frame_of(to_arrow(column, kind).flatten(), kind, zone, column.length)


def from_pandas(values: Any, kind: DataType, zone: str) -> Column:
    """Of a Series, or for structs a DataFrame, whose columns are matched by position. NaN is null."""
    if isinstance(values, pd.DataFrame):
        if not isinstance(kind, StructType) or len(kind) != values.shape[1]:
            raise PySparkValueError(f"[RESULT_COLUMNS_MISMATCH] The columns {list(values)} don't fit {kind._sql()}")
        parts = zip(values.items(), kind, strict=True)
        return StructColumn([from_pandas(series, field.dataType, zone) for (_, series), field in parts], len(values))
    if has_objects(kind):
        return from_python(ObjectColumn(list(values)), kind, Accepts.CONVERTIBLE)
    try:
        array = pa.array(values, arrow_type(kind) if _needs_guidance(values, kind) else None, from_pandas=True)
    except pa.ArrowException as error:
        raise PySparkTypeError(f"[FIELD_DATA_TYPE_UNACCEPTABLE] A Series doesn't fit {kind._sql()}: {error}") from None
    return conformed(array, kind, zone)


def _needs_guidance(values: Any, kind: DataType) -> bool:
    """Arrow takes a dict for a struct, and a tuple for a list, unless it is told the type."""
    return getattr(values, "dtype", None) == "object" and len(parts_of(kind)) > 1


def conformed(array: Any, kind: DataType, zone: str) -> Column:
    """An Arrow array as stored values of `kind`. A time without a zone is read in `zone`."""
    if kind == TIMESTAMP and pa.types.is_timestamp(array.type):
        if array.type.tz:
            return from_arrow(array)
        nulls, local = filled(from_arrow(array), kind)
        return nulled(of_numbers(to_utc(zone, numbers(local))), nulls)
    try:
        return from_arrow(array.cast(arrow_type(kind)))
    except pa.ArrowException as error:
        raise PySparkTypeError(
            f"[FIELD_DATA_TYPE_UNACCEPTABLE] {array.type} doesn't fit {kind._sql()}: {error}"
        ) from None


def from_table(table: Any, schema: StructType, zone: str) -> Column:
    """What a user's function gave, a table of pandas or Arrow. Its columns are matched by name if they have names."""
    is_pandas = isinstance(table, pd.DataFrame)
    names = list(table.columns if is_pandas else table.column_names)
    if not names and not len(table):
        return NoneColumn(0)
    if names != schema.names and any(isinstance(name, str) for name in names):
        if set(names) != set(schema.names):
            raise PySparkValueError(f"[RESULT_COLUMN_NAMES_MISMATCH] Expected the columns {schema.names}, not {names}")
        table = table[schema.names] if is_pandas else table.select(schema.names)
    return from_pandas(table, schema, zone) if is_pandas else from_arrow_table(table, schema, zone)


def from_arrow_table(table: Any, schema: StructType, zone: str) -> Column:
    if len(schema) != table.num_columns:
        raise PySparkValueError(f"[AXIS_LENGTH_MISMATCH] The columns {table.schema.names} don't fit {schema._sql()}")
    fields = [conformed(array, field.dataType, zone) for array, field in zip(table.columns, schema, strict=True)]
    return StructColumn(fields, table.num_rows)


def _plain_type(arrow: pa.DataType) -> pa.DataType:
    """With 32-bit offsets, as PySpark's arrays have."""
    if pa.types.is_large_list(arrow):
        return pa.list_(pa.field("element", _plain_type(arrow.value_type)))
    if pa.types.is_map(arrow):
        return pa.map_(_plain_type(arrow.key_type), _plain_type(arrow.item_type))
    if pa.types.is_struct(arrow):
        return pa.struct([field.with_type(_plain_type(field.type)) for field in arrow])
    return {pa.large_string(): pa.string(), pa.large_binary(): pa.binary()}.get(arrow, arrow)


def plain_array(column: Column, kind: DataType) -> Any:
    return (array := to_arrow(column, kind)).cast(_plain_type(array.type))


def record_batch(records: Column, schema: StructType) -> pa.RecordBatch:
    arrays = [plain_array(field_of(records, at), field.dataType) for at, field in enumerate(schema)]
    fields = [pa.field(field.name, array.type, field.nullable) for field, array in zip(schema, arrays, strict=True)]
    return pa.RecordBatch.from_arrays(arrays, schema=pa.schema(fields))
