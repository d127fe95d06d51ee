"""Joins neighbouring projections, unless that would compute something twice, or in a branch that may be skipped."""

from __future__ import annotations

from firesteel.sql.logical.expressions import Attribute, Expr, Literal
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
    # By id, as a loop of withColumn leaves a thousand projections of a thousand columns, and ints hash quickly.
    defined = {column.id: value for column, value in zip(child.made, child.values, strict=True)}
    used = [defined[column.id] for value in plan.values if value.args for column in value.references]
    if not all(isinstance(value, Attribute | Literal) for value in used):
        return plan
    if not all(value.is_deterministic for value in child.values):
        return plan

    def definition(part: Expr) -> Expr | None:
        return defined.get(part.id) if isinstance(part, Attribute) else None

    values = [defined[value.id] if isinstance(value, Attribute) else value.rewrite(definition) for value in plan.values]
    return plan.but(children=child.children, values=tuple(values))
