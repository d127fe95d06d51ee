"""Turns subqueries into joins. Only scalar ones that need nothing of the enclosing query remain."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import partial, reduce

from firesteel.columns import Column
from firesteel.errors import AnalysisException, SparkRuntimeException
from firesteel.sql.analysis.expose import expose
from firesteel.sql.builtins.coercion import Mismatch, explained
from firesteel.sql.builtins.registry import apply, call
from firesteel.sql.logical import plans
from firesteel.sql.logical.expressions import (
    FALSE,
    TRUE,
    Attribute,
    Expr,
    Subquery,
    attribute_for,
    is_call,
    literal,
)
from firesteel.sql.logical.plans import Aggregate, How, Plan
from firesteel.sql.optimizer.correlation import Correlation, is_correlated, of_no_rows, scalar, with_empty_group
from firesteel.sql.optimizer.fold_constants import folded
from firesteel.sql.optimizer.push_limits import push_limits
from firesteel.sql.optimizer.renumber_columns import renumber_columns
from firesteel.sql.runtime.values import numbers
from firesteel.sql.types import BOOLEAN, LONG

_ZERO, _ONE, _TWO = (literal(number, LONG) for number in range(3))
_UNKNOWN = literal(None, BOOLEAN)


def decorrelate_subqueries(plan: Plan) -> Plan:
    return plan.rewrite_upwards(_in_node)


def taken_in(subquery: Plan) -> tuple[Plan, tuple[Attribute, ...]]:
    """A copy with ids of its own and no subqueries to join, and its columns."""
    plan = renumber_columns(subquery)
    return decorrelate_subqueries(push_limits(plan)), plan.output


def _needs_join(expr: Expr) -> bool:
    return any(isinstance(part, Subquery) and (part.kind != "scalar" or part.outer) for part in expr.walk())


def _in_node(plan: Plan) -> Plan:
    if not any(map(_needs_join, plan.expressions())):
        return plan
    if isinstance(plan, plans.Filter):
        return _filter(plan.child, plan.conditions)
    if isinstance(plan, plans.Join) and plan.how == "inner":
        return _filter(plan.but(conditions=()), plan.conditions)
    inputs = list(map(_Enclosing, plan.children))

    def replaced(expr: Expr) -> Expr:
        expr = expr.with_args(map(replaced, expr.args))
        if not isinstance(expr, Subquery):
            return expr
        if (owner := next((each for each in inputs if expr.references <= each.plan.columns), None)) is None:
            raise AnalysisException(
                "[UNSUPPORTED_SUBQUERY] A subquery can't use both sides of an outer join, or a lambda's parameter"
            )
        return owner.value_of(expr)

    plan = plan.map_expressions(replaced)
    return plan.with_children([each.plan for each in inputs])


def _filter(child: Plan, conditions: Sequence[Expr]) -> Plan:
    enclosing = _Enclosing(plans.where(child, [term for term in conditions if not _needs_join(term)]))
    for term in filter(_needs_join, conditions):
        enclosing.keep_rows(term)
    return enclosing.plan


class _Enclosing:
    """A plan that grows by a join for each subquery."""

    def __init__(self, plan: Plan) -> None:
        self.plan = self._original = plan
        self._values: dict[Subquery, Expr] = {}

    def keep_rows(self, condition: Expr) -> None:
        is_negated = is_call(condition, "not")
        test = condition.args[0] if is_negated else condition
        if not isinstance(test, Subquery) or test.kind == "scalar" or (test.kind == "exists" and not test.outer):
            condition = self._replaced(condition)
            self.plan = plans.where(self.plan, [condition])
            return
        test = test.with_args(map(self._replaced, test.args))
        rows, terms, equalities = self._matches(test)
        if is_negated and _is_plain_in(test):
            # Nulls are dealt with apart, so that the equality stays the join's key.
            self.plan = plans.where(self.plan, [apply("not", _is_in_doubt(test))])
        elif is_negated and not test.outer:
            for doubtful, doubts in _matches_but_for_nulls(test):
                self.plan = plans.join(self.plan, doubtful, "anti", doubts)
        elif is_negated:
            equalities = [apply("coalesce", equality, TRUE) for equality in equalities]
        self.plan = plans.join(self.plan, rows, "anti" if is_negated else "semi", [*terms, *equalities])

    def _replaced(self, expr: Expr) -> Expr:
        expr = expr.with_args(map(self._replaced, expr.args))
        return self.value_of(expr) if isinstance(expr, Subquery) else expr

    def value_of(self, query: Subquery) -> Expr:
        if query not in self._values:
            self._values[query] = {"scalar": self._scalar, "exists": self._exists, "in": self._in}[query.kind](query)
        return self._values[query]

    def _correlation(self, query: Subquery) -> Correlation:
        values = query.args[len(query.args) - len(query.outer) :]
        return Correlation(self._original, dict(zip(query.outer, values, strict=True)))

    def _matches(self, query: Subquery) -> tuple[Plan, list[Expr], list[Expr]]:
        """The rows to join with, the conditions that correlate them, and the equalities of an IN."""
        plan = query.plan
        while query.kind == "exists" and _keeps_some_row(plan):
            plan = plan.child
        plan, columns = taken_in(plan)
        correlation = self._correlation(query)
        lifted = correlation.lift(plan)
        sought = query.args[: len(query.args) - len(query.outer)]
        try:
            equalities = [apply("=", value, column) for value, column in zip(sought, columns, strict=False)]
        except Mismatch as mismatch:
            raise explained(mismatch, "IN with a subquery") from None
        return lifted.plan, correlation.outside(lifted.terms), equalities

    def _join(self, rows: Plan, how: How, terms: Sequence[Expr]) -> Attribute:
        mark = plans.mark_column()
        self.plan = plans.join(self.plan, rows, how, terms, mark if how == "mark" else None)
        return mark

    def _exists(self, query: Subquery) -> Expr:
        if not query.outer:
            counted, _ = _reduced(plans.Limit((query.plan,), (), 1), [apply("count", _ONE)])
            return apply(">", scalar(counted), _ZERO)
        rows, terms, _ = self._matches(query)
        return self._join(rows, "mark", terms)

    def _in(self, query: Subquery) -> Expr:
        rows, terms, equalities = self._matches(query)
        is_found = self._join(rows, "mark", [*terms, *equalities])
        if _is_plain_in(query):
            return apply("when", is_found, TRUE, _is_in_doubt(query), _UNKNOWN, FALSE)
        if not query.outer:
            marks = [self._join(rows, "mark", doubts) for rows, doubts in _matches_but_for_nulls(query)]
            return apply("when", is_found, TRUE, apply("or", *marks), _UNKNOWN, FALSE)
        rows, terms, equalities = self._matches(query)
        is_in_doubt = self._join(rows, "mark", [*terms, apply("isnull", apply("and", *equalities))])
        return apply("when", is_found, TRUE, is_in_doubt, _UNKNOWN, FALSE)

    def _scalar(self, query: Subquery) -> Expr:
        if not query.outer:
            return query
        whole, (column,) = taken_in(query.plan)
        plan, value = _below_projections(whole, column)
        is_one_row = isinstance(plan, Aggregate) and not plan.keys
        if not (is_one_row and isinstance(plan, Aggregate)):
            plan, (count, first) = _reduced(whole, [apply("count", _ONE), apply("first", column)])
            value = call("only_row", _only_row, [count, first], query.type, "nulls", nullable=True)
        correlation = self._correlation(query)
        groups = correlation.grouped(plan)
        if is_one_row and not is_correlated([value]) and _is_null_of_no_rows(value, plan):
            # A plain column lets a filter on it make the join an inner one.
            result: Expr = (made := attribute_for(value))
            rows: Plan = plans.extend(groups.plan, [(made, value)])
        else:
            rows, results = with_empty_group(groups.plan, plan)
            (result,) = correlation.outside([value.substitute(results)])
        self._join(rows, "left", correlation.outside(groups.terms))
        return result


def _below_projections(plan: Plan, value: Expr) -> tuple[Plan, Expr]:
    if isinstance(plan, plans.Project):
        return _below_projections(plan.child, value.substitute(plan.definitions))
    return plan, value


def _keeps_some_row(plan: Plan) -> bool:
    """Whether it gives rows just when its input does."""
    if isinstance(plan, plans.Limit):
        return plan.count != 0 and not plan.offset
    return isinstance(plan, plans.Project | plans.Sort) or (isinstance(plan, Aggregate) and bool(plan.keys))


def _is_plain_in(query: Subquery) -> bool:
    return query.kind == "in" and not query.outer and len(query.args) == 1


def _is_in_doubt(query: Subquery) -> Expr:
    """Whether an IN that finds no match is null: the subquery has a null, or has any row and a null is sought."""
    counted, (rows, present) = _reduced(query.plan, [apply("count", _ONE), apply("count", query.plan.output[0])])
    doubt = apply("when", apply("=", rows, _ZERO), _ZERO, apply("=", rows, present), _ONE, _TWO)
    enough = apply("when", apply("isnull", query.args[0]), _ONE, _TWO)
    return apply(">=", scalar(plans.project(counted, [(attribute_for(doubt), doubt)])), enough)


def _matches_but_for_nulls(query: Subquery) -> Iterator[tuple[Plan, list[Expr]]]:
    """Rows and conditions to join on, for an IN of several columns. Only rows with a null meet every other row."""
    for is_sought_null in (False, True):
        rows, columns = taken_in(query.plan)
        terms = [apply("coalesce", apply("=", *pair), TRUE) for pair in zip(query.args, columns, strict=True)]
        tests = [apply("isnull", each) for each in (query.args if is_sought_null else columns)]
        has_null = reduce(partial(apply, "or"), tests)
        if is_sought_null:
            # As a key, so that the rows without a null find no partner to test.
            always = attribute_for(TRUE)
            yield plans.extend(rows, [(always, TRUE)]), [apply("=", has_null, always), *terms]
        else:
            yield plans.where(rows, [has_null]), terms


def _reduced(plan: Plan, aggregates: Sequence[Expr]) -> tuple[Aggregate, list[Expr]]:
    reduced, values = expose(Aggregate((plan,), (), (), ()), aggregates)
    assert isinstance(reduced, Aggregate)
    return reduced, values


def _is_null_of_no_rows(value: Expr, plan: Aggregate) -> bool:
    known = {column: of_no_rows(each) or column for column, each in zip(plan.made, plan.reductions, strict=True)}
    return folded(value.substitute(known)) == literal(None, value.type)


def _only_row(counts: Column, values: Column) -> Column:
    if (numbers(counts) > 1).any():
        raise SparkRuntimeException("[SCALAR_SUBQUERY_TOO_MANY_ROWS] A subquery used as a value gave several rows")
    return values
