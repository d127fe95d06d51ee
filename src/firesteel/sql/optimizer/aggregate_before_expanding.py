"""For a cube, a rollup or grouping sets, groups by all the keys first, so that only those groups are repeated."""

from __future__ import annotations

from firesteel.sql.logical.expressions import Attribute, Expr, Literal, attribute_for, references_of
from firesteel.sql.logical.plans import Aggregate, Expand, Plan


def aggregate_before_expanding(plan: Plan) -> Plan:
    return plan.rewrite_upwards(_in_two_steps)


def _in_two_steps(plan: Plan) -> Plan:
    if not isinstance(plan, Aggregate) or not plan.written or not isinstance(expand := plan.child, Expand):
        return plan
    forms: list[dict[Expr, Expr]] = [dict(zip(expand.made, values, strict=True)) for values in expand.projections]
    same = {column: forms[0][column] for column in references_of(plan.reductions)}
    if any(each.is_distinct for each in plan.reductions) or not all(same.items() <= form.items() for form in forms):
        return plan
    values = dict.fromkeys(form[key] for form in forms for key in plan.keys if not isinstance(form[key], Literal))
    keys = {value: value if isinstance(value, Attribute) else attribute_for(value) for value in values}
    if not keys:
        return plan
    states = tuple(map(attribute_for, plan.reductions))
    reductions = tuple(
        [reduction.with_args([arg.substitute(same) for arg in reduction.args]) for reduction in plan.reductions]
    )
    finest = Aggregate(expand.children, (*keys.values(), *states), tuple(keys), reductions)
    projections = tuple([(*[keys.get(form[key], form[key]) for key in plan.keys], *states) for form in forms])
    repeated = Expand((finest,), (*plan.made[: len(plan.keys)], *states), projections, in_order=False)
    merges = tuple([reduction.merging(state) for reduction, state in zip(plan.reductions, states, strict=True)])
    return plan.but(children=(repeated,), reductions=merges, written=None)
