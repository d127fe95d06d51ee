"""The ways to start an aggregation."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from firesteel.sql.analysis import build
from firesteel.sql.column import Column
from firesteel.sql.dataframe.base import DataFrameBase
from firesteel.sql.group import GroupedData

if TYPE_CHECKING:
    from firesteel.sql.dataframe import DataFrame


class Grouping(DataFrameBase):
    def groupBy(self, *cols: Any) -> GroupedData:
        return GroupedData(self._frame, self._keys(cols))

    groupby = groupBy

    def rollup(self, *cols: Any) -> GroupedData:
        return GroupedData(self._frame, keys := self._keys(cols), build.rollup(len(keys)))

    def cube(self, *cols: Any) -> GroupedData:
        return GroupedData(self._frame, keys := self._keys(cols), build.cube(len(keys)))

    def groupingSets(self, groupingSets: Sequence[Sequence[Column | str]], *cols: Any) -> GroupedData:
        shown = self._keys(cols)
        members = [self._keys([list(each)]) for each in groupingSets]
        keys = shown + [key for each in members for key in each if key not in shown]
        return GroupedData(self._frame, keys, [list(map(keys.index, each)) for each in members], shown)

    def agg(self, *exprs: Column | dict[str, str]) -> DataFrame:
        return self.groupBy().agg(*exprs)
