"""Questions about a DataFrame's query, as opposed to its rows."""

from __future__ import annotations

from typing import TYPE_CHECKING

from firesteel.errors import PySparkTypeError, PySparkValueError
from firesteel.sql.analysis.sameness import signature
from firesteel.sql.column import Column
from firesteel.sql.dataframe.base import DataFrameBase
from firesteel.sql.logical.plans import Scan
from firesteel.sql.observation import Observation
from firesteel.sql.tables.local import Local

if TYPE_CHECKING:
    from firesteel.sql.dataframe import DataFrame


class Inspecting(DataFrameBase):
    def isLocal(self) -> bool:
        return isinstance(self._plan, Scan) and isinstance(self._plan.table, Local)

    def inputFiles(self) -> list[str]:
        tables = [plan.table for plan in self._plan.walk() if isinstance(plan, Scan)]
        return list(dict.fromkeys(file for table in tables for file in table.files()))

    def sameSemantics(self, other: DataFrame) -> bool:
        return signature(self._plan) == signature(self._plan_of(other))

    def semanticHash(self) -> int:
        return hash(signature(self._plan)) % 2**32 - 2**31

    def observe(self, observation: Observation | str, *exprs: Column) -> DataFrame:
        """Metrics under a mere name appear in a stream's progress reports. In a batch query they are only checked."""
        if not isinstance(observation, Observation | str):
            raise PySparkTypeError(f"[NOT_LIST_OF_COLUMN] Expected an Observation or a name, not {observation!r}")
        if not exprs:
            raise PySparkValueError("[CANNOT_BE_EMPTY] Give at least one metric to observe")
        metrics = self._frame.agg(*exprs)
        if self._plan.is_streaming:
            from firesteel.sql.streaming.observing import observed

            return self._derive(observed(self._plan, observation, exprs))
        if isinstance(observation, Observation):
            observation._watch(metrics)
        return self._derive(self._plan)
