"""The tables that `createDataFrame` makes: of lists, RDDs, and the data of NumPy, pandas and Arrow."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from firesteel.columns import Column, ObjectColumn, StructColumn, typed
from firesteel.errors import PySparkTypeError, PySparkValueError
from firesteel.plan.steps import MapBatches
from firesteel.rdd.context import SparkContext
from firesteel.rdd.rdd import RDD
from firesteel.sql import types
from firesteel.sql.runtime.storing import Accepts, from_python
from firesteel.sql.runtime.values import nulls_of
from firesteel.sql.tables.inference import schema_of_records
from firesteel.sql.tables.local import as_tuples, of_column
from firesteel.sql.tables.table import Records, Table
from firesteel.sql.types import DataType, StructField, StructType

# A whole schema, or names for the first columns.
Given = DataType | Sequence[str] | None

# How many of an RDD's records may be read in search of a column's first value that isn't None.
_MOST_INSPECTED = 100


def imported(context: SparkContext, data: Any, schema: Given, sampling_ratio: float | None, verifies: bool) -> Table:
    accepts = Accepts.OWN if verifies else Accepts.NARROWER
    if isinstance(data, RDD):
        return _of_rdd(data, schema, sampling_ratio, accepts)
    if isinstance(data, np.ndarray):
        import pandas as pd

        if data.ndim not in (1, 2):
            raise PySparkValueError(
                f"[INVALID_NDARRAY_DIMENSION] An array must have 1 or 2 dimensions, not {data.ndim}"
            )
        width = 1 if data.ndim == 1 else data.shape[1]
        data = pd.DataFrame(data, columns=["value"] if width == 1 else [f"_{at + 1}" for at in range(width)])
    libraries = {base.__module__.partition(".")[0] for base in type(data).__mro__}
    if "pandas" in libraries and hasattr(data, "columns"):
        return of_column(context, *_of_pandas(data, schema))
    if "pyarrow" in libraries:
        return of_column(context, *_of_arrow(data, schema))
    records = typed(ObjectColumn(list(data)))
    if isinstance(schema, DataType) and not isinstance(schema, StructType):
        records, schema = StructColumn([records], records.length), _one_column(schema)
    kind = schema if isinstance(schema, StructType) else _determined(_inferred(records))
    return of_column(context, _stored(records, kind, accepts), _named(kind, schema))


def _of_rdd(rdd: RDD, schema: Given, sampling_ratio: float | None, accepts: Accepts) -> Table:
    lineage = rdd._lineage
    if isinstance(schema, DataType) and not isinstance(schema, StructType):
        lineage, schema = lineage.then(MapBatches(as_tuples, row_wise=True)), _one_column(schema)
    if isinstance(schema, StructType):
        kind = schema
    elif sampling_ratio is not None:
        kind = _determined(_inferred(ObjectColumn(rdd.sample(False, sampling_ratio, 0).collect() or rdd.take(1))))
    elif _has_gaps(kind := _inferred(ObjectColumn(rdd.take(1)))):
        kind = _determined(_inferred(ObjectColumn(rdd.take(_MOST_INSPECTED))))
    accepts = accepts if isinstance(schema, StructType) else Accepts.NARROWER
    return Records(_named(kind, schema), lineage.then(storing(kind, accepts)), "ExistingRDD")


def storing(schema: StructType, accepts: Accepts) -> MapBatches:
    """The step from users' records to stored ones."""
    return MapBatches(partial(_store, schema, accepts), row_wise=True)


def _store(schema: StructType, accepts: Accepts, _index: int, batches: Iterable[Column]) -> Iterator[Column]:
    return (_stored(batch, schema, accepts) for batch in batches)


def _stored(records: Column, schema: StructType, accepts: Accepts) -> Column:
    stored = from_python(records, schema, accepts)
    if records.length and nulls_of(stored) is not None:
        raise PySparkValueError("[CANNOT_BE_NONE] A row can't be None; use a tuple of Nones")
    return stored


def _one_column(kind: DataType) -> StructType:
    return StructType([StructField("value", kind)])


def _inferred(records: Column) -> StructType:
    if not records.length:
        raise PySparkValueError("[CANNOT_INFER_EMPTY_SCHEMA] There are no rows to infer a schema from; give one")
    return schema_of_records(records)


def _has_gaps(kind: DataType) -> bool:
    return types.NULL in types.parts_of(kind)


def _determined(schema: StructType) -> StructType:
    if unknown := [field.name for field in schema if _has_gaps(field.dataType)]:
        raise PySparkValueError(f"[CANNOT_DETERMINE_TYPE] No value shows the type of {unknown}; give a schema")
    return schema


def _named(schema: StructType, names: Given) -> StructType:
    if names is None or isinstance(names, DataType):
        return schema
    if len(names) > len(schema):
        raise PySparkValueError(f"[AXIS_LENGTH_MISMATCH] {len(schema)} columns can't have the names {list(names)}")
    every = [*names, *schema.names[len(names) :]]
    return StructType([StructField(name, f.dataType, f.nullable) for name, f in zip(every, schema, strict=True)])


def _declared(schema: Given) -> StructType | None:
    if isinstance(schema, DataType) and not isinstance(schema, StructType):
        raise PySparkTypeError(f"[UNSUPPORTED_DATA_TYPE_FOR_ARROW] A table's schema must be a struct, not {schema}")
    return schema if isinstance(schema, StructType) else None


def _of_arrow(table: Any, schema: Given) -> tuple[Column, StructType]:
    from firesteel.sql.runtime.frames import from_arrow_table
    from firesteel.sql.runtime.zones import session_zone

    inferred = [StructField(field.name, _type_of_arrow(field.type), field.nullable) for field in table.schema]
    kind = _declared(schema) or StructType(inferred)
    return from_arrow_table(table, kind, session_zone()), _named(kind, schema)


def _of_pandas(frame: Any, schema: Given) -> tuple[Column, StructType]:
    from firesteel.sql.runtime.frames import from_pandas
    from firesteel.sql.runtime.zones import session_zone

    kind = _declared(schema) or StructType([StructField(str(name), _type_of_series(s)) for name, s in frame.items()])
    return from_pandas(frame, kind, session_zone()), _named(kind, schema)


def _type_of_series(series: Any) -> DataType:
    import pyarrow as pa

    if series.dtype != object:
        return _type_of_arrow(pa.array(series.iloc[:1], from_pandas=True).type)
    if kind := getattr(next(iter(series.dropna()), None), "__UDT__", None):
        return types.as_type(kind)
    try:
        return _type_of_arrow(pa.array(series, from_pandas=True).type)
    except pa.ArrowException as error:
        raise PySparkTypeError(f"[CANNOT_MERGE_TYPE] The column `{series.name}` has no one type: {error}") from None


def _type_of_arrow(arrow: Any) -> DataType:
    from firesteel.sql.runtime.arrow import sql_type

    return types.TIMESTAMP if (kind := sql_type(arrow)) == types.TIMESTAMP_NTZ else kind
