"""Takes the references to the enclosing query out of a subquery, as conditions on which to join the two.

Conditions rise as they are through filters, projections and inner joins. Equalities also rise through aggregates,
windows and limits, by becoming keys. Where that isn't enough, the subquery is joined with the *domain*, the distinct
values that the enclosing query gives it, after which all its conditions are equalities with those.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, TypeVar

from firesteel.errors import AnalysisException
from firesteel.sql.builtins.registry import apply
from firesteel.sql.logical import plans
from firesteel.sql.logical.expressions import (
    TRUE,
    Attribute,
    Expr,
    Frame,
    Outer,
    Over,
    Reduce,
    Subquery,
    attribute_for,
    is_call,
    literal,
    order,
    references_of,
)
from firesteel.sql.logical.plans import Aggregate, Join, Plan
from firesteel.sql.optimizer.renumber_columns import renumber_columns
from firesteel.sql.types import LONG, MapType

Node = TypeVar("Node", bound=Plan)

_NULL_OF_NO_ROWS = ("sum", "min", "max", "first", "last")


class Lifted(NamedTuple):
    """For each enclosing row, the subquery gives the rows of `plan` that pass `terms`, which alone hold an `Outer`.

    If the plan has been joined with the domain, `domain` has the column that stands for each `Outer`.
    """

    plan: Plan
    terms: Sequence[Expr] = ()
    domain: Mapping[Expr, Attribute] | None = None


def is_correlated(exprs: Iterable[Expr]) -> bool:
    return any(expr.contains(Outer) for expr in exprs)


class Correlation:
    """`values` has, for each outer column, its value as an expression over `enclosing`."""

    def __init__(self, enclosing: Plan, values: Mapping[Attribute, Expr]) -> None:
        self._enclosing = enclosing
        self._values: dict[Expr, Expr] = {Outer(each.type, True, (), each): value for each, value in values.items()}

    def outside(self, exprs: Iterable[Expr]) -> list[Expr]:
        """The expressions as they read in a join with the enclosing query."""
        return [expr.substitute(self._values) for expr in exprs]

    def lift(self, plan: Plan) -> Lifted:
        if not any(is_correlated(node.expressions()) for node in plan.walk()):
            return Lifted(plan)
        match plan:
            case plans.Filter():
                return self._filtered(self.lift(plan.child), plan.conditions)
            case Join():
                return self._join(plan)
            case plans.Union():
                return self._union(plan)
            case Aggregate():
                return self.grouped(plan) if plan.keys else self._with_empty_groups(plan)
            case plans.Window():
                below, plan = self._input(plan, needs_keys=True)
                functions = tuple([_partitioned(function, _keys(below.terms)) for function in plan.functions])
                return below._replace(plan=plan.but(functions=functions))
            case plans.Limit():
                return self._limit(plan)
            case plans.Opaque():
                raise AnalysisException(f"[UNSUPPORTED_SUBQUERY] {plan.label} can't use the enclosing query's columns")
        below, plan = self._input(plan)
        needed = tuple([each for each in below.plan.output if each in references_of(below.terms) - plan.columns])
        if isinstance(plan, plans.Project):
            plan = plan.but(made=plan.made + needed, values=plan.values + needed)
        elif isinstance(plan, plans.Expand):
            plan = plan.but(made=plan.made + needed, projections=tuple([row + needed for row in plan.projections]))
        return below._replace(plan=plan)

    def _input(self, plan: Node, needs_keys: bool = False) -> tuple[Lifted, Node]:
        """A step's lifted input, and the step over it, with no `Outer` of its own."""
        below = self.lift(plan.child)
        if is_correlated(plan.expressions()) or (needs_keys and not all(map(_is_keyed, below.terms))):
            below, domain = self._bound(below)
            plan = plan.map_expressions(lambda expr: expr.substitute(domain))
        return below, plan.with_children([below.plan])

    def _filtered(self, below: Lifted, conditions: Sequence[Expr]) -> Lifted:
        if below.domain:
            return below._replace(plan=plans.where(below.plan, [each.substitute(below.domain) for each in conditions]))
        rising = [term for term in conditions if term.contains(Outer)]
        plan = plans.where(below.plan, [term for term in conditions if not term.contains(Outer)])
        return Lifted(plan, [*below.terms, *rising])

    def _domain(self) -> tuple[Plan, dict[Expr, Attribute]]:
        if any(isinstance(value.type, MapType) for value in self._values.values()):
            raise AnalysisException("[UNSUPPORTED_SUBQUERY] A subquery of this form can't use an enclosing query's map")
        values = tuple(self._values.values())
        plan = renumber_columns(Aggregate((self._enclosing,), tuple(map(attribute_for, values)), values, ()))
        return plan, dict(zip(self._values, plan.output, strict=True))

    def _bound(self, lifted: Lifted) -> tuple[Lifted, Mapping[Expr, Attribute]]:
        if lifted.domain:
            return lifted, lifted.domain
        values, domain = self._domain()
        joined = plans.join(lifted.plan, values, "inner", [term.substitute(domain) for term in lifted.terms])
        return _over_domain(joined, domain), domain

    def grouped(self, plan: Aggregate) -> Lifted:
        """Unlike `lift`, it gives no row where an aggregate without keys has no input."""
        below, plan = self._input(plan, needs_keys=True)
        count, own = len(plan.keys), dict(zip(plan.keys, plan.made, strict=False))
        added = {
            key: key if isinstance(key, Attribute) else attribute_for(key, "key")
            for key in _keys(below.terms)
            if key not in own
        }
        plan = plan.but(keys=(*plan.keys, *added), made=(*plan.made[:count], *added.values(), *plan.made[count:]))
        return Lifted(plan, [term.substitute(own | added) for term in below.terms], below.domain)

    def _with_empty_groups(self, plan: Aggregate) -> Lifted:
        groups = self.grouped(plan)
        present, results = with_empty_group(groups.plan, plan)
        values, domain = self._domain()
        joined = plans.join(values, present, "left", [term.substitute(domain) for term in groups.terms])
        return _over_domain(plans.project(joined, [*results.items(), *[(c, c) for c in domain.values()]]), domain)

    def _limit(self, plan: plans.Limit) -> Lifted:
        is_sorted = isinstance(plan.child, plans.Sort)
        below, step = self._input(plan.child if is_sorted else plan, needs_keys=True)
        orders = step.orders if isinstance(step, plans.Sort) else (order(TRUE),)
        counter = apply("row_number")
        assert isinstance(counter, Reduce)
        numbering = Over(counter.type, False, orders, counter.reducer, Frame("rows", None, 0), 0, len(orders))
        number = attribute_for(numbering, "row_number")
        numbered = plans.Window((below.plan,), (number,), (_partitioned(numbering, _keys(below.terms)),))
        tests = [apply(">", number, literal(plan.offset, LONG))]
        tests += [] if plan.count is None else [apply("<=", number, literal(plan.offset + plan.count, LONG))]
        return below._replace(plan=plans.where(numbered, tests))

    def _join(self, plan: Join) -> Lifted:
        left, right = map(self.lift, plan.children)
        if plan.how == "inner":
            joined = Lifted(plans.join(left.plan, right.plan, "inner"), [*left.terms, *right.terms])
            return self._filtered(joined, plan.conditions)
        if plan.how not in ("right", "full") and not right.terms and not is_correlated(plan.conditions):
            return left._replace(plan=plan.with_children([left.plan, right.plan]))
        left, domain = self._bound(left)
        right, others = self._bound(right) if plan.how in ("right", "full") else (right, domain)
        conditions = tuple([term.substitute(domain) for term in (*right.terms, *plan.conditions)])
        plan = plan.but(children=(left.plan, right.plan), conditions=conditions)
        if plan.how != "full":
            return _over_domain(plan, others)
        either = {outer: attribute_for(outer) for outer in domain}
        values = [(either[outer], apply("coalesce", domain[outer], others[outer])) for outer in domain]
        return _over_domain(plans.extend(plan, values), either)

    def _union(self, plan: plans.Union) -> Lifted:
        parts = [self._bound(self.lift(child)) for child in plan.children]
        domain = {outer: attribute_for(outer) for outer in self._values}
        inputs = [
            tuple([value.substitute(own) for value in (*values, *domain)])
            for values, (_, own) in zip(plan.inputs, parts, strict=True)
        ]
        union = plans.Union(tuple([part.plan for part, _ in parts]), (*plan.made, *domain.values()), tuple(inputs))
        return _over_domain(union, domain)


def _over_domain(plan: Plan, domain: Mapping[Expr, Attribute]) -> Lifted:
    return Lifted(plan, [apply("<=>", column, outer) for outer, column in domain.items()], domain)


def _key_of(term: Expr) -> Expr | None:
    """If the term equates a value of the subquery with one of the enclosing query, the former."""
    if is_call(term, "=", "<=>") and term.is_deterministic:
        for inner, outer in (term.args, term.args[::-1]):
            if inner.references and not inner.contains(Outer) and not outer.references:
                return inner
    return None


def _is_keyed(term: Expr) -> bool:
    return not term.references or _key_of(term) is not None


def _keys(terms: Sequence[Expr]) -> tuple[Expr, ...]:
    return tuple(dict.fromkeys(filter(None, map(_key_of, terms))))


def _partitioned(function: Over, keys: tuple[Expr, ...]) -> Over:
    return function.but(args=(*function.inputs, *keys, *function.partition, *function.orders))


def of_no_rows(reduction: Reduce) -> Expr | None:
    """Its value, if that is known without running it."""
    name = reduction.reducer.name
    return literal(0, LONG) if name == "count" else literal(None, reduction.type) if name in _NULL_OF_NO_ROWS else None


def with_empty_group(groups: Plan, written: Aggregate) -> tuple[Plan, dict[Attribute, Expr]]:
    """The groups to left-join with, and each result of the aggregate as written, even where there is no match."""
    assert isinstance(groups, Aggregate)
    found = tuple([column.renewed() for column in written.made])
    marker = attribute_for(TRUE, "found")
    results = {}
    for column, value, reduction in zip(written.made, found, groups.reductions, strict=True):
        if (empty := of_no_rows(reduction)) is None:
            nulls = reduction.with_args([literal(None, arg.type) for arg in reduction.args])
            empty = scalar(Aggregate((plans.Limit((_any_table(groups),), (), 0),), (column,), (), (nulls,)))
        results[column] = apply("when", marker, value, empty)
    groups = groups.but(made=groups.made[: len(groups.keys)] + found)
    return plans.extend(groups, [(marker, TRUE)]), results


def _any_table(plan: Plan) -> Plan:
    return next(node for node in plan.walk() if not node.children)


def scalar(plan: Plan) -> Subquery:
    """The value of a plan that needs nothing of the enclosing query. The planner runs it first."""
    return Subquery(plan.output[0].type, True, (), "scalar", plan)
