"""Joins and set operations."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from functools import reduce
from typing import TYPE_CHECKING, Any

from firesteel.errors import AnalysisException
from firesteel.sql.analysis import build, combine
from firesteel.sql.analysis.expose import expose
from firesteel.sql.analysis.scope import Scope
from firesteel.sql.builtins.registry import apply
from firesteel.sql.column import Column, checked
from firesteel.sql.dataframe.base import DataFrameBase, transformation
from firesteel.sql.logical import plans, syntax
from firesteel.sql.logical.expressions import Attribute
from firesteel.sql.logical.plans import How, Plan

if TYPE_CHECKING:
    from firesteel.sql.dataframe import DataFrame

_SPELLINGS: dict[How, str] = {
    "inner": "inner cross",
    "left": "left leftouter",
    "right": "right rightouter",
    "full": "outer full fullouter",
    "semi": "semi leftsemi",
    "anti": "anti leftanti",
}
_JOINS = {spelling: how for how, spellings in _SPELLINGS.items() for spelling in spellings.split()}
_MOST_NEAREST = 100_000


class Combining(DataFrameBase):
    @transformation
    def join(self, other: DataFrame, on: Any = None, how: str | None = None) -> Plan:
        left, right, kind = self._plan, self._plan_of(other), _join_kind(how)
        terms = [] if on is None else list(on) if isinstance(on, list | tuple) else [on]
        if terms and all(isinstance(term, str) for term in terms):
            return combine.join_by_names(left, right, kind, terms)
        return combine.join(left, right, kind, checked(reduce(operator.and_, terms), "on") if terms else None)

    def crossJoin(self, other: DataFrame) -> DataFrame:
        return self.join(other)

    @transformation
    def lateralJoin(self, other: DataFrame, on: Column | None = None, how: str | None = None) -> Plan:
        from firesteel.sql.analysis.lateral import lateral_join

        condition = None if on is None else checked(on, "on")
        return lateral_join(self._plan, lambda: self._plan_of(other), _join_kind(how), condition)

    @transformation
    def nearestByJoin(
        self,
        other: DataFrame,
        rankingExpression: Column,
        numResults: int,
        mode: str,
        direction: str,
        *,
        joinType: str = "inner",
    ) -> Plan:
        """In either mode, every pair of rows is ranked. A pair whose rank is null comes last."""
        kind = _join_kind(joinType)
        if (
            mode not in ("approx", "exact")
            or direction not in ("distance", "similarity")
            or kind not in ("inner", "left")
        ):
            raise AnalysisException(
                "[NEAREST_BY_JOIN] The mode is approx or exact, the direction distance or similarity, "
                "and the join inner or leftouter"
            )
        if not 1 <= numResults <= _MOST_NEAREST:
            raise AnalysisException(f"[NEAREST_BY_JOIN] numResults must be from 1 to {_MOST_NEAREST:,}")
        left = self._frame.zipWithIndex()._plan
        pairs, row = combine.join(left, self._plan_of(other), kind), left.output[-1]
        order = syntax.Ordering(checked(rankingExpression, "rankingExpression"), direction == "similarity", False)
        place = Column(syntax.Windowed(syntax.Function("row_number"), (syntax.Known(row),), (order,)))
        nearest = build.where(pairs, (place <= numResults)._syntax, allows_windows=True)
        return plans.only(nearest, [column for column in pairs.output if column != row])

    @transformation
    def union(self, other: DataFrame) -> Plan:
        return combine.union([self._plan, self._plan_of(other)])

    unionAll = union

    @transformation
    def unionByName(self, other: DataFrame, allowMissingColumns: bool = False) -> Plan:
        from firesteel.sql.analysis.conform import aligned

        return combine.union(aligned(self._plan, self._plan_of(other), allowMissingColumns))

    @transformation
    def intersect(self, other: DataFrame) -> Plan:
        return combine.set_operation(self._plan, self._plan_of(other), intersects=True, keeps_duplicates=False)

    @transformation
    def intersectAll(self, other: DataFrame) -> Plan:
        return combine.set_operation(self._plan, self._plan_of(other), intersects=True, keeps_duplicates=True)

    @transformation
    def subtract(self, other: DataFrame) -> Plan:
        return combine.set_operation(self._plan, self._plan_of(other), intersects=False, keeps_duplicates=False)

    @transformation
    def exceptAll(self, other: DataFrame) -> Plan:
        return combine.set_operation(self._plan, self._plan_of(other), intersects=False, keeps_duplicates=True)

    @transformation
    def distinct(self) -> Plan:
        return build.distinct(self._plan)

    @transformation
    def dropDuplicates(self, subset: Sequence[str] | str | None = None, *more: str) -> Plan:
        """Keeps the first row of each set of duplicates."""
        plan = self._plan
        if subset is None:
            return build.distinct(plan)
        names = [subset, *more] if isinstance(subset, str) else subset
        keys = columns_called(plan, names)
        if not keys:
            return plans.Limit((plan,), (), 1)
        if plan.is_streaming:
            return plans.Deduplicate((plan,), (), keys)
        firsts = [column if column in keys else apply("first", column) for column in plan.output]
        grouped, values = expose(plans.Aggregate((plan,), keys, keys, ()), firsts)
        return plans.project(grouped, zip(plan.output, values, strict=True))

    drop_duplicates = dropDuplicates


def columns_called(plan: Plan, names: Sequence[str]) -> plans.Attributes:
    return tuple(dict.fromkeys(column for name in names for column in _called(plan, name)))


def _called(plan: Plan, name: str) -> Sequence[Attribute]:
    if name.lower() not in plan.by_name:
        raise Scope(plan).missing([name])
    return plan.by_name[name.lower()]


def _join_kind(how: str | None) -> How:
    if (kind := _JOINS.get((how or "inner").lower().replace("_", ""))) is None:
        raise AnalysisException(f"[UNSUPPORTED_JOIN_TYPE] There is no {how!r} join; use one of {', '.join(_JOINS)}")
    return kind
