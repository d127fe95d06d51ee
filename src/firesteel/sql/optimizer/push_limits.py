"""Moves a limit below projections, so that they see fewer rows, and a sort below them becomes a top-k."""

from __future__ import annotations

from firesteel.sql.logical.plans import Limit, Plan, Project


def push_limits(plan: Plan) -> Plan:
    return plan.rewrite_upwards(_pushed)


def _pushed(plan: Plan) -> Plan:
    if not isinstance(plan, Limit):
        return plan
    child = plan.child
    if isinstance(child, Project) and all(value.is_deterministic for value in child.values):
        return child.with_children([_pushed(plan.with_children(child.children))])
    if isinstance(child, Limit):
        counts = [plan.count, None if child.count is None else max(0, child.count - plan.offset)]
        count = min([count for count in counts if count is not None], default=None)
        return Limit(child.children, (), count, child.offset + plan.offset)
    return plan
