"""`GroupedData`: a DataFrame and the keys to aggregate it by."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from copy import copy
from typing import TYPE_CHECKING, Any

from firesteel.errors import AnalysisException, PySparkValueError
from firesteel.sql.analysis import build
from firesteel.sql.analysis.printing import printed
from firesteel.sql.column import Column, as_column, checked, checked_names
from firesteel.sql.logical import syntax
from firesteel.sql.logical.plans import Plan
from firesteel.sql.logical.syntax import Syntax
from firesteel.sql.settings import setting
from firesteel.sql.types import NumericType, StructType, as_schema

if TYPE_CHECKING:
    from firesteel.sql.dataframe import DataFrame
    from firesteel.sql.udf import UserDefinedFunction

_SYNONYMS = {"mean": "avg", "average": "avg", "std": "stddev", "size": "count"}


def _of_numbers(name: str) -> Callable[..., DataFrame]:
    def method(self: GroupedData, *cols: str) -> DataFrame:
        """Of the named columns, or else of all that are numeric."""
        columns = self._frame._named(cols or None)
        if cols and (wrong := [c for c, e in zip(cols, columns, strict=True) if not isinstance(e.type, NumericType)]):
            raise AnalysisException(f"{wrong[0]!r} is not a numeric column; use agg({name}(...)) for it")
        numeric = [syntax.Known(column) for column in columns if isinstance(column.type, NumericType)]
        return self._aggregated([syntax.Function(name, (each,)) for each in list(map(as_column, cols)) or numeric])

    return method


class GroupedData:
    """`shown` are the keys that the result has, by default all."""

    def __init__(
        self,
        frame: DataFrame,
        keys: list[Syntax],
        sets: build.GroupingSets | None = None,
        shown: list[Syntax] | None = None,
    ) -> None:
        self._frame, self._keys, self._sets = frame, keys, sets
        self._shown = keys if shown is None else shown
        self._pivot: tuple[Syntax, Sequence[Any]] | None = None

    def __repr__(self) -> str:
        keys, value = ", ".join(map(printed, self._keys)), ", ".join(map(": ".join, self._frame.dtypes))
        kind = "Pivot" if self._pivot else "GroupBy" if self._sets is None else "GroupingSets"
        return f"GroupedData[grouping expressions: [{keys}], value: [{value}], type: {kind}]"

    def agg(self, *exprs: Column | dict[str, str]) -> DataFrame:
        if not exprs:
            raise PySparkValueError("[CANNOT_BE_EMPTY] Give agg at least one aggregate")
        if len(exprs) == 1 and isinstance(exprs[0], dict):
            checked_names(exprs[0].values(), "an aggregate function")
            calls = [(_SYNONYMS.get(name.lower(), name), as_column(column)) for column, name in exprs[0].items()]
            return self._aggregated([syntax.Function(name, (column,)) for name, column in calls])
        return self._aggregated([checked(expr, "exprs") for expr in exprs])

    def count(self) -> DataFrame:
        return self._aggregated([syntax.Alias(syntax.Function("count"), ("count",))])

    avg = mean = _of_numbers("avg")
    sum, min, max = _of_numbers("sum"), _of_numbers("min"), _of_numbers("max")

    def _aggregated(self, items: list[Syntax]) -> DataFrame:
        def plan() -> Plan:
            if self._pivot is None:
                return build.aggregate(self._frame._plan, self._keys, self._shown + items, self._sets)
            from firesteel.sql.analysis.reshape import pivot

            return pivot(self._frame._plan, self._keys, *self._pivot, items)

        return self._frame._derive_or_defer(plan)

    def applyInPandas(self, func: Callable[..., Any], schema: StructType | str) -> DataFrame:
        """Each group must fit in a rank's memory."""
        return _applied([self], "pandas", func, schema)

    def applyInArrow(self, func: Callable[..., Any], schema: StructType | str) -> DataFrame:
        return _applied([self], "arrow", func, schema)

    def applyInPandasWithState(
        self,
        func: Callable[..., Any],
        outputStructType: StructType | str,
        stateStructType: StructType | str,
        outputMode: str,
        timeoutConf: str,
    ) -> DataFrame:
        """A group's rows of one batch come as one pandas DataFrame."""
        from firesteel.sql.streaming.state import with_state

        if self._pivot or self._sets is not None:
            raise AnalysisException("A function can be applied only to the groups of a plain groupBy")
        schemas = as_schema(outputStructType), as_schema(stateStructType)
        return self._frame._derive(with_state(self._frame._plan, self._keys, func, *schemas, outputMode, timeoutConf))

    def apply(self, udf: UserDefinedFunction) -> DataFrame:
        return self.applyInPandas(udf.func, as_schema(udf.returnType))

    def cogroup(self, other: GroupedData) -> PandasCogroupedOps:
        return PandasCogroupedOps(self, other)

    def pivot(self, pivot_col: Column | str, values: Sequence[Any] | None = None) -> GroupedData:
        """Without `values`, this runs a query to find them."""
        if self._pivot or self._sets is not None:
            raise AnalysisException("[REPEATED_CLAUSE] pivot can be used once, and only after groupBy")
        if values is None:
            most = int(setting("spark.sql.pivotMaxValues") or 10_000)
            values = [row[0] for row in self._frame.select(pivot_col).distinct().sort(1).take(most + 1)]
            if len(values) > most:
                raise AnalysisException(
                    f"The pivot column has over {most:,} distinct values; to allow it, raise spark.sql.pivotMaxValues"
                )
        pivoted = copy(self)
        pivoted._pivot = as_column(pivot_col), values
        return pivoted


class PandasCogroupedOps:
    def __init__(self, gd1: GroupedData, gd2: GroupedData) -> None:
        self._sides = gd1, gd2

    def applyInPandas(self, func: Callable[..., Any], schema: StructType | str) -> DataFrame:
        return _applied(self._sides, "pandas", func, schema)

    def applyInArrow(self, func: Callable[..., Any], schema: StructType | str) -> DataFrame:
        return _applied(self._sides, "arrow", func, schema)


def _applied(
    sides: Sequence[GroupedData], library: str, func: Callable[..., Any], schema: StructType | str
) -> DataFrame:
    from firesteel.sql.udfs.groups import applied

    if any(side._pivot or side._sets is not None for side in sides):
        raise AnalysisException("A function can be applied only to the groups of a plain groupBy")
    inputs = [(side._frame._plan, side._keys) for side in sides]
    return sides[0]._frame._derive(applied(inputs, library, func, as_schema(schema)))
