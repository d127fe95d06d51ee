"""Summaries of columns: `describe` and `df.stat`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from firesteel.errors import AnalysisException, IllegalArgumentException, PySparkValueError
from firesteel.sql.analysis.reshape import stacked
from firesteel.sql.column import Column, unpacked
from firesteel.sql.dataframe.base import DataFrameBase, known
from firesteel.sql.functions.calling import call, lit
from firesteel.sql.logical.expressions import Expr, literal
from firesteel.sql.types import DOUBLE, STRING, ArrayType, NumericType, StringType, StructField, StructType

if TYPE_CHECKING:
    from firesteel.sql.dataframe import DataFrame


class Statistics(DataFrameBase):
    def describe(self, *cols: str | list[str]) -> DataFrame:
        chosen = self._frame.select(unpacked(cols)) if unpacked(cols) else self._frame
        return chosen.summary("count", "mean", "stddev", "min", "max")

    def summary(self, *statistics: str | list[str]) -> DataFrame:
        names = unpacked(statistics) or ["count", "mean", "stddev", "min", "25%", "50%", "75%", "max"]
        columns = [column for column in self._plan.output if isinstance(column.type, NumericType | StringType)]
        cells = [_statistic(name, column).cast(STRING) for name in names for column in columns]
        totals = self._frame.agg(call("count", 1), *cells)
        values = iter(totals._plan.output[1:])
        rows = [[literal(name, STRING), *[next(values) for _ in columns]] for name in names]
        return self._derive(stacked(totals._plan, ["summary", *[column.name for column in columns]], rows))

    def approxQuantile(self, col: str | Sequence[str], probabilities: Sequence[float], relativeError: float) -> Any:
        """Nulls and NaNs are left out."""
        if relativeError < 0 or not all(0 <= probability <= 1 for probability in probabilities):
            raise PySparkValueError("[NEGATIVE_VALUE] Probabilities must be from 0 to 1, and the error not negative")
        accuracy = min(int(1 / relativeError) + 1, 2**31 - 1) if relativeError else 2**31 - 1
        shares = lit(list(map(float, probabilities)))
        values = [self._number(name) for name in ([col] if isinstance(col, str) else col)]
        quantiles = [call("percentile_approx", call("when", ~each.isNaN(), each), shares, accuracy) for each in values]
        results = [found or [] for found in self._frame.agg(*quantiles).collect()[0]]
        return results[0] if isinstance(col, str) else results

    def corr(self, col1: str, col2: str, method: str | None = None) -> float:
        """As in Spark, a null counts as zero."""
        if method not in (None, "pearson"):
            raise PySparkValueError(f"[VALUE_NOT_PEARSON] The only method is 'pearson', not {method!r}")
        return self._of_pairs("corr", col1, col2, float("nan"))

    def cov(self, col1: str, col2: str) -> float:
        """As in Spark, a null counts as zero."""
        return self._of_pairs("covar_samp", col1, col2, 0.0)

    def _of_pairs(self, function: str, col1: str, col2: str, otherwise: float) -> float:
        args = [call("coalesce", self._number(name), 0.0) for name in (col1, col2)]
        result: float | None = self._frame.agg(call(function, *args)).collect()[0][0]
        return otherwise if result is None else result

    def _number(self, name: str) -> Column:
        if not isinstance((column := self._resolved(name)).type, NumericType):
            raise AnalysisException(f"The column `{name}` must be numeric, but is {column.type._sql()}")
        return known(column).cast(DOUBLE)

    def crosstab(self, col1: str, col2: str) -> DataFrame:
        down, across = (call("coalesce", self._frame[name].cast(STRING), lit("null")) for name in (col1, col2))
        return self._frame.groupBy(down.alias(f"{col1}_{col2}")).pivot(across).count().fillna(0)

    def freqItems(self, cols: Sequence[str], support: float | None = None) -> DataFrame:
        """Exactly the values that are in at least that share of the rows. Spark may add others."""
        support = 0.01 if support is None else support
        if not 1e-4 <= support <= 1:
            raise IllegalArgumentException(f"The support must be from 0.0001 to 1, not {support}")
        least, frame = support * self._frame.count(), self._frame
        counts = [frame.groupBy(frame[name].alias("value")).count() for name in cols]
        found = [[row[0] for row in each.filter(each["count"] >= least).collect()] for each in counts]
        fields = [StructField(f"{name}_freqItems", ArrayType(self._resolved(name).type), False) for name in cols]
        return self.sparkSession.createDataFrame([found], StructType(fields))


def _statistic(name: str, column: Expr) -> Column:
    value, name = known(column), name.lower()
    number = value.try_cast(DOUBLE) if column.type == STRING else value
    if name in ("count", "min", "max", "approx_count_distinct", "count_distinct"):
        return call("count", value, is_distinct=True) if name == "count_distinct" else call(name, value)
    if name in ("mean", "stddev"):
        return call(name, number)
    if name.endswith("%") and name[:-1].replace(".", "", 1).isdecimal() and float(name[:-1]) <= 100:
        return call("percentile_approx", number, float(name[:-1]) / 100)
    raise IllegalArgumentException(f"{name} is not a recognised statistic")
