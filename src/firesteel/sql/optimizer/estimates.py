"""Guesses at how many rows a plan gives, from its tables' sizes and their columns' ranges."""

from __future__ import annotations

from math import prod
from typing import NamedTuple

from firesteel.sql.builtins.comparison import MIRRORED
from firesteel.sql.logical import plans
from firesteel.sql.logical.expressions import Attribute, Call, Expr, Literal, is_call
from firesteel.sql.logical.plans import Plan
from firesteel.sql.optimizer.terms import split_join
from firesteel.sql.tables.table import Range

_UNKNOWN_SHARE = 0.25
_EQUAL_SHARE = 0.05
_ITEMS = 8


class Origin(NamedTuple):
    """What is known of a column where it was made: at most how many distinct values it has, and their range."""

    distinct: float
    range: Range | None = None


class Estimates:
    def __init__(self) -> None:
        self._rows: dict[Plan, float] = {}
        self._most: dict[Plan, float] = {}
        self._origins: dict[Attribute, Origin] = {}

    def rows(self, plan: Plan) -> float:
        if plan not in self._rows:
            inputs = [self.rows(child) for child in plan.children]
            self._rows[plan] = rows = max(1.0, self._rows_from(plan, inputs))
            for position, column in enumerate(plan.made):
                self._origins.setdefault(column, self._origin(plan, position, rows))
        return self._rows[plan]

    def most_rows(self, plan: Plan) -> float:
        """As if filters dropped nothing. A guess that is too low costs far more than one that is too high."""
        if plan not in self._most:
            most = sum(map(self.most_rows, plan.children))
            if isinstance(plan, plans.Scan):
                most = plan.table.most_rows()
            elif isinstance(plan, plans.Limit) and plan.count is not None:
                most = min(most, plan.count)
            elif isinstance(plan, plans.Aggregate):
                self.rows(plan)
                most = min(most, prod(map(self.distinct, plan.keys)))
            elif isinstance(plan, plans.Generate | plans.Expand):
                most *= 4 * _ITEMS if isinstance(plan, plans.Generate) else len(plan.projections)
            elif isinstance(plan, plans.Join) and plan.how in ("semi", "anti", "mark"):
                most = self.most_rows(plan.child)
            self._most[plan] = max(most, self.rows(plan))
        return self._most[plan]

    def _origin(self, plan: Plan, position: int, rows: float) -> Origin:
        if isinstance(plan, plans.Scan):
            bounds = plan.table.range_of(plan.fields[position])
            is_counted = bounds is not None and type(bounds.least) is int
            rows = max(rows, plan.table.most_rows())
            return Origin(min(rows, bounds.greatest - bounds.least + 1) if bounds and is_counted else rows, bounds)
        values = getattr(plan, "values", getattr(plan, "keys", ()))
        return Origin(self.distinct(values[position]) if position < len(values) else rows)

    def distinct(self, expr: Expr) -> float:
        """Its plan's rows must have been asked for."""
        known = [self._origins[column].distinct for column in expr.references if column in self._origins]
        return min(1e18, prod(known)) if expr.is_deterministic and len(known) == len(expr.references) else 1e18

    def _rows_from(self, plan: Plan, inputs: list[float]) -> float:
        match plan:
            case plans.Scan():
                return plan.table.expected_rows()
            case plans.Filter():
                return inputs[0] * self.share(plan.conditions)
            case plans.Aggregate():
                return min(inputs[0], prod(map(self.distinct, plan.keys)))
            case plans.Limit(count=int(count)):
                return min(inputs[0], count)
            case plans.Generate():
                return inputs[0] * _ITEMS
            case plans.Expand():
                return inputs[0] * len(plan.projections)
            case plans.Join():
                return self._joined(plan, *inputs)
        return sum(inputs)

    def _joined(self, plan: plans.Join, left: float, right: float) -> float:
        keys, others = split_join(plan)
        # A key is taken to be a foreign key, whose values are those of the side that has fewer.
        sizes = [
            min(prod(self.distinct(key.sides[at]) for key in keys), self._largest_table(plan.children[at]))
            for at in (0, 1)
        ]
        matches = left * right / max(1.0, min(sizes)) * self.share(others)
        if plan.how in ("semi", "anti"):
            return min(left * _UNKNOWN_SHARE, matches) if plan.how == "semi" else left * (1 - _UNKNOWN_SHARE)
        return (
            left
            if plan.how == "mark"
            else max(matches, left * (plan.how in ("left", "full")), right * (plan.how in ("right", "full")))
        )

    def _largest_table(self, plan: Plan) -> float:
        return max(self.rows(node) for node in plan.walk())

    def share(self, terms: tuple[Expr, ...] | list[Expr]) -> float:
        """Of the rows, how many pass all the terms."""
        share, intervals = 1.0, dict[Attribute, list[float]]()
        for term in terms:
            if (bound := self._as_bound(term)) is None:
                share *= self._share_of(term)
            else:
                column, is_upper, place = bound
                interval = intervals.setdefault(column, [0.0, 1.0])
                interval[is_upper] = (min if is_upper else max)(interval[is_upper], place)
        return share * prod(max(0.001, high - low) for low, high in intervals.values())

    def _as_bound(self, term: Expr) -> tuple[Attribute, bool, float] | None:
        """For a comparison with a constant: the column, whether that is its upper bound, and where in its range."""
        if isinstance(term, Call) and term.name in ("<", "<=", ">", ">="):
            for symbol, (column, value) in ((term.name, term.args), (MIRRORED[term.name], term.args[::-1])):
                if (
                    isinstance(column, Attribute)
                    and isinstance(value, Literal)
                    and isinstance(value.value, int | float)
                ):
                    bounds = self._origins.get(column, Origin(0)).range
                    if bounds and bounds.greatest > bounds.least:
                        return column, symbol[0] == "<", (value.value - bounds.least) / (bounds.greatest - bounds.least)
        return None

    def _share_of(self, term: Expr) -> float:
        if is_call(term, "and"):
            return self.share(term.args)
        if is_call(term, "or"):
            return min(1.0, sum(self.share([arg]) for arg in term.args))
        if is_call(term, "not"):
            return max(_UNKNOWN_SHARE, 1 - self.share(term.args))
        if isinstance(term, Call) and term.name in ("=", "<=>", "in"):
            choices = len(term.detail.values) if term.name == "in" else 1
            return min(1.0, choices * max(1 / max(map(self.distinct, term.args)), _EQUAL_SHARE / choices**0.5))
        return 1.0 if is_call(term, "isnotnull") else _UNKNOWN_SHARE
