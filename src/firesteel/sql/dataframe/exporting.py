"""A DataFrame's rows as Arrow's or pandas' tables: all of them on the driver, or batch by batch in a function."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any

from firesteel.errors import NotSupportedYet
from firesteel.plan.steps import MapBatches, Step, WithIndex
from firesteel.sql.dataframe.actions import Actions
from firesteel.sql.dataframe.base import opaque, transformation
from firesteel.sql.logical.expressions import attributes_of
from firesteel.sql.logical.plans import Plan
from firesteel.sql.runtime.zones import session_zone
from firesteel.sql.types import StructType, as_schema

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa

Mapper = Callable[[Iterator[Any]], Iterable[Any]]


class Exporting(Actions):
    def toArrow(self) -> pa.Table:
        import pyarrow as pa

        from firesteel.sql.runtime.frames import record_batch

        schema = self.schema
        return pa.Table.from_batches([record_batch(batch, schema) for batch in self._batches()])

    def toPandas(self) -> pd.DataFrame:
        import pyarrow as pa

        from firesteel.sql.runtime.arrow import to_arrow
        from firesteel.sql.runtime.frames import frame_of

        schema = self.schema
        rows = pa.chunked_array([to_arrow(batch, schema) for batch in self._batches()])
        return frame_of(rows.flatten(), schema, session_zone(), len(rows))

    def mapInPandas(self, func: Mapper, schema: StructType | str, barrier: bool = False, profile: Any = None) -> Any:
        return self._mapped("pandas", func, as_schema(schema), barrier, profile)

    def mapInArrow(self, func: Mapper, schema: StructType | str, barrier: bool = False, profile: Any = None) -> Any:
        return self._mapped("arrow", func, as_schema(schema), barrier, profile)

    @transformation
    def _mapped(self, library: str, func: Mapper, schema: StructType, barrier: bool, profile: Any) -> Plan:
        from firesteel.sql.udfs.batches import Exchange, map_partition
        from firesteel.sql.udfs.captured import Captured

        if profile is not None:
            raise NotSupportedYet("Resource profiles are not supported; leave out profile")
        steps: list[Step] = [WithIndex(lambda _, records: records, is_barrier=True)] if barrier else []
        steps.append(MapBatches(partial(map_partition, Captured(func), Exchange(library), self.schema, schema)))
        return opaque(self._plan, attributes_of(schema), f"MapIn{library.title()}", lambda rows: rows.then(*steps))
