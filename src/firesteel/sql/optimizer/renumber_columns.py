"""Gives new ids to all columns, so that a table or a view that is used twice has different ones each time."""

from __future__ import annotations

from collections.abc import Mapping

from firesteel.sql.logical import plans
from firesteel.sql.logical.expressions import Attribute, Expr
from firesteel.sql.logical.plans import Plan

Renaming = Mapping[Attribute, Attribute]


def renumber_columns(plan: Plan) -> Plan:
    """`Outer` references, and the plans of subqueries, stay as they are."""
    return _renumbered(plan)[0]


def _renumbered(plan: Plan) -> tuple[Plan, Renaming]:
    children = [_renumbered(child) for child in plan.children]
    renaming = {old: new for _, own in children for old, new in own.items()} if len(children) != 1 else children[0][1]
    result = plan
    if isinstance(plan, plans.Union | plans.Opaque):
        pairs = zip(plan.inputs, children, strict=True)
        result = plan.but(inputs=tuple([tuple([value.substitute(own) for value in row]) for row, (_, own) in pairs]))
    elif not isinstance(plan, plans.Scan):
        result = plan.map_expressions(lambda expr: expr.substitute(renaming))
    passed: tuple[Expr, ...] = getattr(result, "values", getattr(result, "keys", ()))
    made = [column.renewed() for column in plan.made]
    for position, value in enumerate(passed[: len(made)]):
        made[position] = value if isinstance(value, Attribute) else made[position]
    own = dict(zip(plan.made, made, strict=True))
    if isinstance(plan, plans.Scan):
        result = plan.map_expressions(lambda expr: expr.substitute(own))
    result = result.but(children=tuple([child for child, _ in children]), made=tuple(made))
    return result, {column: own.get(column) or renaming[column] for column in plan.output}
