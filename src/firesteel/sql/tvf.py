"""`spark.tvf`: generators as tables."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from firesteel.sql.functions.calling import call

if TYPE_CHECKING:
    from firesteel.sql.column import Column
    from firesteel.sql.dataframe import DataFrame
    from firesteel.sql.session import SparkSession


def _table_of(generator: str) -> Callable[..., DataFrame]:
    def method(self: TableValuedFunction, *args: Column) -> DataFrame:
        return self.range(1, numPartitions=1).select(call(generator, *args))

    return method


class TableValuedFunction:
    def __init__(self, sparkSession: SparkSession) -> None:
        self.range = sparkSession.range

    explode, explode_outer = _table_of("explode"), _table_of("explode_outer")
    posexplode, posexplode_outer = _table_of("posexplode"), _table_of("posexplode_outer")
    inline, inline_outer = _table_of("inline"), _table_of("inline_outer")
    json_tuple, stack = _table_of("json_tuple"), _table_of("stack")
