"""DataFrame, which is a thin front over `analysis.build`."""

from __future__ import annotations

from typing import Any, Self

from firesteel.records import Row
from firesteel.sql.analysis import build, combine
from firesteel.sql.analysis.resolve import Resolver
from firesteel.sql.analysis.scope import Scope
from firesteel.sql.column import Column, as_columns, as_value
from firesteel.sql.dataframe.base import DataFrameBase
from firesteel.sql.logical import plans, syntax


class DataFrame(DataFrameBase):
    def __getitem__(self, name: str) -> Column:
        return Column(syntax.Bound(Resolver(Scope(self._plan)).expr(syntax.column_named(name)), self._plan))

    def __getattr__(self, name: str) -> Column:
        if name.startswith("_"):
            raise AttributeError(name)
        return self[name]

    def select(self, *cols: Any) -> Self:
        return self._derive(build.select(self._plan, as_columns(cols)))

    def filter(self, condition: Column) -> Self:
        return self._derive(build.where(self._plan, as_value(condition)))

    where = filter

    def withColumn(self, colName: str, col: Column) -> Self:
        return self._derive(build.with_columns(self._plan, {colName: as_value(col)}))

    def sort(self, *cols: Any) -> Self:
        return self._derive(build.sort(self._plan, as_columns(cols)))

    orderBy = sort

    def limit(self, num: int) -> Self:
        return self._derive(plans.Limit((self._plan,), (), num))

    def groupBy(self, *cols: Any) -> GroupedData:
        return GroupedData(self, as_columns(cols))

    def agg(self, *exprs: Column) -> Any:
        return self.groupBy().agg(*exprs)

    def join(self, other: DataFrame, on: Any = None, how: Any = "inner") -> Self:
        if isinstance(on, str | list):
            return self._derive(
                combine.join_by_names(self._plan, other._plan, how, [on] if isinstance(on, str) else on)
            )
        return self._derive(combine.join(self._plan, other._plan, how, None if on is None else as_value(on)))

    def union(self, other: DataFrame) -> Self:
        return self._derive(combine.union([self._plan, other._plan]))

    def collect(self) -> list[Row]:
        return self.rdd.collect()

    def printSchema(self) -> None:
        print(self.schema.treeString())

    def show(self, n: int = 20, truncate: bool | int = True) -> None:
        rows = [self.columns, *[["NULL" if value is None else str(value) for value in row] for row in self.rdd.take(n)]]
        widths = [max(3, *map(len, cells)) for cells in zip(*rows, strict=True)]
        rule = f"+{'+'.join('-' * width for width in widths)}+"
        lines = [f"|{'|'.join(map(str.rjust if truncate else str.ljust, row, widths))}|" for row in rows]
        print(rule, lines[0], rule, *lines[1:], rule, "", sep="\n")


class GroupedData:
    def __init__(self, frame: DataFrame, keys: list[syntax.Syntax]) -> None:
        self._frame, self._keys = frame, keys

    def agg(self, *exprs: Column) -> DataFrame:
        return self._frame._derive(build.aggregate(self._frame._plan, self._keys, self._keys + as_columns(exprs)))
