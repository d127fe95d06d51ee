"""Leaves out the columns that nothing uses, as early as possible: best of all, in the scan."""

from __future__ import annotations

from collections.abc import Sequence, Set
from typing import TypeVar

from firesteel.sql.logical import plans
from firesteel.sql.logical.expressions import Attribute, references_of
from firesteel.sql.logical.plans import Plan

Item = TypeVar("Item")


def prune_columns(plan: Plan) -> Plan:
    return _pruned(plan, plan.columns)


def _pruned(plan: Plan, wanted: Set[Attribute]) -> Plan:
    """A plan with just the wanted columns."""
    first = {column: position for position, column in reversed(list(enumerate(plan.made)))}
    used = [position for position, column in enumerate(plan.made) if column in wanted and first[column] == position]

    def picked(items: Sequence[Item]) -> tuple[Item, ...]:
        return tuple([items[position] for position in used])

    match plan:
        case plans.Scan():
            wanted = {*wanted, *references_of(plan.filters)}
            used = [position for position, column in enumerate(plan.made) if column in wanted]
            return plan.but(made=picked(plan.made), fields=picked(plan.fields))
        case plans.Project():
            plan = plan.but(made=picked(plan.made), values=picked(plan.values))
        case plans.Aggregate():
            keys = len(plan.keys)
            used = [*range(keys), *[position for position in used if position >= keys]]
            plan = plan.but(made=picked(plan.made), reductions=picked(plan.keys + plan.reductions)[keys:])
        case plans.Window():
            if not used:
                return _pruned(plan.child, wanted)
            plan = plan.but(made=picked(plan.made), functions=picked(plan.functions))
        case plans.Expand():
            plan = plan.but(made=picked(plan.made), projections=tuple(map(picked, plan.projections)))
        case plans.Union():
            plan = plan.but(made=picked(plan.made), inputs=tuple(map(picked, plan.inputs)))
    passes_on = not isinstance(plan, plans.Redefining)
    needed = references_of(plan.expressions()).union(wanted if passes_on else ())
    plan = plan.with_children([_pruned(child, needed & child.columns) for child in plan.children])
    kept = [column for column in plan.output if column in wanted]
    return plan if len(kept) == len(plan.output) else plans.only(plan, kept)
