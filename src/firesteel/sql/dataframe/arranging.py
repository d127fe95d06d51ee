"""Sorting, limits, partitions and hints."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from firesteel.errors import AnalysisException, PySparkTypeError, PySparkValueError
from firesteel.plan.routes import ByNumber
from firesteel.rdd.base import positive
from firesteel.sql.analysis import build
from firesteel.sql.analysis.resolve import Resolver
from firesteel.sql.analysis.scope import Scope
from firesteel.sql.builtins.access import struct_of
from firesteel.sql.column import Column, as_columns, unpacked
from firesteel.sql.dataframe.base import DataFrameBase, transformation
from firesteel.sql.functions.calling import call
from firesteel.sql.logical import plans, syntax
from firesteel.sql.logical.plans import Plan
from firesteel.sql.types import IntegralType

if TYPE_CHECKING:
    pass

Ascending = bool | int | Sequence[bool | int]


class Arranging(DataFrameBase):
    @transformation
    def sort(self, *cols: Any, ascending: Ascending = True) -> Plan:
        return build.sort(self._plan, self._orders(cols, ascending))

    orderBy = sort

    @transformation
    def sortWithinPartitions(self, *cols: Any, ascending: Ascending = True) -> Plan:
        return build.sort(self._plan, self._orders(cols, ascending), within_partitions=True)

    def _orders(self, cols: Sequence[Any], ascending: Ascending) -> list[syntax.Syntax]:
        """A negative position sorts that column in descending order."""
        keys = self._keys([self._at(-c).desc() if isinstance(c, int) and c < 0 else c for c in unpacked(cols)])
        if not keys:
            raise PySparkValueError("[CANNOT_BE_EMPTY] Give at least one column to sort by")
        if not isinstance(ascending, int | list | tuple):
            raise PySparkTypeError(f"[NOT_BOOL_OR_LIST] ascending must be a bool or a list, not {ascending!r}")
        directions = [ascending] * len(keys) if isinstance(ascending, int) else ascending
        return [key if up else Column(key).desc()._syntax for key, up in zip(keys, directions, strict=False)]

    @transformation
    def limit(self, num: int) -> Plan:
        return plans.Limit((self._plan,), (), _row_count(num))

    @transformation
    def offset(self, num: int) -> Plan:
        return plans.Limit((self._plan,), (), None, _row_count(num))

    @transformation
    def coalesce(self, numPartitions: int) -> Plan:
        return plans.Repartition((self._plan,), (), positive(numPartitions, "numPartitions"), shuffles=False)

    @transformation
    def repartition(self, numPartitions: int | Column | str, *cols: Any) -> Plan:
        return build.repartition(self._plan, *_count_and_keys(numPartitions, cols))

    @transformation
    def repartitionByRange(self, numPartitions: int | Column | str, *cols: Any) -> Plan:
        count, keys = _count_and_keys(numPartitions, cols)
        if not keys:
            raise PySparkValueError("[CANNOT_BE_EMPTY] Give at least one column to partition by")
        return build.sort(self._plan, keys, partitions=count)

    @transformation
    def repartitionById(self, numPartitions: int, partitionIdCol: Column | str) -> Plan:
        """A null goes to partition 0."""
        count, plan = positive(numPartitions, "numPartitions"), self._plan
        number = call("coalesce", call("pmod", partitionIdCol, count), 0)
        if not isinstance((place := Resolver(Scope(plan)).expr(number._syntax)).type, IntegralType):
            raise AnalysisException(f"[DATATYPE_MISMATCH] A partition's id must be an integer, not {place.type._sql()}")
        pair = place, struct_of(plan.output, self.columns)
        return plans.Opaque(
            (plan,), plan.output, (pair,), "RepartitionById", lambda rows: rows.shuffle(ByNumber(), count)
        )

    @transformation
    def hint(self, name: str, *parameters: Any) -> Plan:
        """As in Spark, a hint that means nothing here has no effect on the result."""
        given, name = unpacked(parameters), name.lower()
        if name in ("broadcast", "broadcastjoin", "mapjoin"):
            return plans.Hint((self._plan,), (), "broadcast")
        if name in ("coalesce", "repartition", "repartition_by_range") and given:
            method = self.repartitionByRange if name.endswith("range") else getattr(self, name)
            return method(*given)._plan
        return self._plan


def _row_count(num: int) -> int:
    if operator.index(num) < 0:
        raise AnalysisException(f"[INVALID_LIMIT_LIKE_EXPRESSION.IS_NEGATIVE] A number of rows can't be {num}")
    return operator.index(num)


def _count_and_keys(first: Any, others: Sequence[Any]) -> tuple[int | None, list[syntax.Syntax]]:
    if isinstance(first, int):
        return positive(first, "numPartitions"), as_columns(others)
    return None, as_columns([first, *others])
