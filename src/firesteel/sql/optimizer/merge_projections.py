"""Joins neighbouring projections, unless that would compute something twice, or in a branch that may be skipped."""

from __future__ import annotations

from firesteel.sql.logical.expressions import Attribute, Literal
from firesteel.sql.logical.plans import Plan, Project


def merge_projections(plan: Plan) -> Plan:
    return plan.rewrite_upwards(_merged)


def _merged(plan: Plan) -> Plan:
    if not isinstance(plan, Project):
        return plan
    child = plan.child
    if plan.made == plan.values and set(plan.made) == child.columns:
        return child
    if not isinstance(child, Project):
        return plan
    computed = {
        column: value for column, value in child.definitions.items() if not isinstance(value, Attribute | Literal)
    }
    if any(value.args and not value.references.isdisjoint(computed) for value in plan.values):
        return plan
    if not all(value.is_deterministic for value in computed.values()):
        return plan
    return plan.but(
        children=child.children, values=tuple([value.substitute(child.definitions) for value in plan.values])
    )
