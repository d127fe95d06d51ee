"""Aggregates."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from firesteel.sql.column import Column
from firesteel.sql.functions.calling import ColumnOrName, call, lit, optional, unary

__all__ = [
    "any_value", "approxCountDistinct", "approx_count_distinct", "approx_percentile", "array_agg", "avg", "bit_and",
    "bit_or", "bit_xor", "bitmap_and_agg", "bitmap_bit_position", "bitmap_bucket_number", "bitmap_construct_agg",
    "bitmap_count", "bitmap_or_agg", "bool_and", "bool_or", "collect_list", "collect_set", "collect_union", "corr",
    "count", "countDistinct", "count_distinct", "count_if", "covar_pop", "covar_samp", "every", "first", "first_value",
    "grouping", "grouping_id", "histogram_numeric", "kurtosis", "last", "last_value", "listagg", "listagg_distinct",
    "max", "max_by", "mean", "median", "min", "min_by", "mode", "percentile", "percentile_approx", "product",
    "regr_avgx", "regr_avgy", "regr_count", "regr_intercept", "regr_r2", "regr_slope", "regr_sxx", "regr_sxy",
    "regr_syy", "skewness", "some", "std", "stddev", "stddev_pop", "stddev_samp", "string_agg", "string_agg_distinct",
    "sum", "sumDistinct", "sum_distinct", "try_avg", "try_sum", "var_pop", "var_samp", "variance", "vector_avg",
    "vector_sum",
]  # fmt: skip

Percentage = Column | float | Sequence[float]

count, sum, try_sum, avg, try_avg = map(unary, ["count", "sum", "try_sum", "avg", "try_avg"])
min, max, product, median, count_if = map(unary, ["min", "max", "product", "median", "count_if"])
stddev, std, stddev_samp, stddev_pop = map(unary, ["stddev", "std", "stddev_samp", "stddev_pop"])
variance, var_samp, var_pop = map(unary, ["variance", "var_samp", "var_pop"])
skewness, kurtosis, grouping = map(unary, ["skewness", "kurtosis", "grouping"])
every, some, bool_and, bool_or = map(unary, ["every", "some", "bool_and", "bool_or"])
bit_and, bit_or, bit_xor = map(unary, ["bit_and", "bit_or", "bit_xor"])
collect_list, array_agg = map(unary, ["collect_list", "array_agg"])
collect_set, collect_union = map(unary, ["collect_set", "collect_union"])
bitmap_construct_agg, bitmap_count = map(unary, ["bitmap_construct_agg", "bitmap_count"])
bitmap_or_agg, bitmap_and_agg = map(unary, ["bitmap_or_agg", "bitmap_and_agg"])
bitmap_bit_position, bitmap_bucket_number = map(unary, ["bitmap_bit_position", "bitmap_bucket_number"])
vector_sum, vector_avg = map(unary, ["vector_sum", "vector_avg"])
mean = avg


def _regression(name: str) -> Callable[[ColumnOrName, ColumnOrName], Column]:
    def function(y: ColumnOrName, x: ColumnOrName) -> Column:
        return call(name, y, x)

    function.__name__ = function.__qualname__ = name
    return function


regr_count, regr_avgx, regr_avgy = map(_regression, ["regr_count", "regr_avgx", "regr_avgy"])
regr_slope, regr_intercept, regr_r2 = map(_regression, ["regr_slope", "regr_intercept", "regr_r2"])
regr_sxx, regr_sxy, regr_syy = map(_regression, ["regr_sxx", "regr_sxy", "regr_syy"])


def corr(col1: ColumnOrName, col2: ColumnOrName) -> Column:
    return call("corr", col1, col2)


def covar_pop(col1: ColumnOrName, col2: ColumnOrName) -> Column:
    return call("covar_pop", col1, col2)


def covar_samp(col1: ColumnOrName, col2: ColumnOrName) -> Column:
    return call("covar_samp", col1, col2)


def count_distinct(col: ColumnOrName, *cols: ColumnOrName) -> Column:
    return call("count", col, *cols, is_distinct=True)


def sum_distinct(col: ColumnOrName) -> Column:
    return call("sum", col, is_distinct=True)


def approx_count_distinct(col: ColumnOrName, rsd: float | None = None) -> Column:
    return call("approx_count_distinct", col, rsd)


countDistinct, sumDistinct, approxCountDistinct = count_distinct, sum_distinct, approx_count_distinct


def grouping_id(*cols: ColumnOrName) -> Column:
    return call("grouping_id", *cols)


def first(col: ColumnOrName, ignorenulls: bool = False) -> Column:
    return call("first", col, ignorenulls)


def last(col: ColumnOrName, ignorenulls: bool = False) -> Column:
    return call("last", col, ignorenulls)


def first_value(col: ColumnOrName, ignoreNulls: bool | Column | None = None) -> Column:
    return call("first_value", col, ignoreNulls)


def last_value(col: ColumnOrName, ignoreNulls: bool | Column | None = None) -> Column:
    return call("last_value", col, ignoreNulls)


def any_value(col: ColumnOrName, ignoreNulls: bool | Column | None = None) -> Column:
    return call("any_value", col, ignoreNulls)


def max_by(col: ColumnOrName, ord: ColumnOrName, k: int | None = None) -> Column:
    return call("max_by", col, ord, k)


def min_by(col: ColumnOrName, ord: ColumnOrName, k: int | None = None) -> Column:
    return call("min_by", col, ord, k)


def mode(col: ColumnOrName, deterministic: bool = False) -> Column:
    """Of equally frequent values it is always the least."""
    return call("mode", col, deterministic)


def percentile(col: ColumnOrName, percentage: Percentage, frequency: Column | int = 1) -> Column:
    return call("percentile", col, lit(percentage), lit(frequency))


def percentile_approx(col: ColumnOrName, percentage: Percentage, accuracy: Column | int = 10000) -> Column:
    """Exact for a group of up to eight times `accuracy` values. Beyond that, it may choose other values than Spark."""
    return call("percentile_approx", col, lit(percentage), lit(accuracy))


def approx_percentile(col: ColumnOrName, percentage: Percentage, accuracy: Column | int = 10000) -> Column:
    return call("approx_percentile", col, lit(percentage), lit(accuracy))


def histogram_numeric(col: ColumnOrName, nBins: Column | int) -> Column:
    return call("histogram_numeric", col, nBins)


def listagg(col: ColumnOrName, delimiter: Column | str | bytes | None = None) -> Column:
    return call("listagg", col, optional(delimiter))


def listagg_distinct(col: ColumnOrName, delimiter: Column | str | bytes | None = None) -> Column:
    return call("listagg", col, optional(delimiter), is_distinct=True)


def string_agg(col: ColumnOrName, delimiter: Column | str | bytes | None = None) -> Column:
    return call("string_agg", col, optional(delimiter))


def string_agg_distinct(col: ColumnOrName, delimiter: Column | str | bytes | None = None) -> Column:
    return call("string_agg", col, optional(delimiter), is_distinct=True)
