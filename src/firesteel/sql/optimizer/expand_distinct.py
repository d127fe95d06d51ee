"""Turns aggregates of distinct values into two aggregates, of which the first makes them distinct.

With several sets of distinct values, each row is repeated for each set, with nulls in the others' columns.
"""

from __future__ import annotations

from firesteel.sql.builtins.registry import apply
from firesteel.sql.logical import plans
from firesteel.sql.logical.expressions import Expr, Reduce, attribute, attribute_for, literal
from firesteel.sql.logical.plans import Aggregate, Plan
from firesteel.sql.types import LONG


def expand_distinct(plan: Plan) -> Plan:
    return plan.rewrite_upwards(_expanded)


def _expanded(plan: Plan) -> Plan:
    if not isinstance(plan, Aggregate) or not any(reduction.is_distinct for reduction in plan.reductions):
        return plan
    keys, child = plan.made[: len(plan.keys)], plan.child
    sets = dict.fromkeys(_values(reduction) for reduction in plan.reductions if reduction.is_distinct)
    columns = {values: tuple(map(attribute_for, values)) for values in sets}
    distinct = tuple([column for own in columns.values() for column in own])
    plain = [reduction for reduction in plan.reductions if not reduction.is_distinct]
    if len(sets) == 1:
        inner_keys, inner = (*plan.keys, *next(iter(sets))), plain
    else:
        number = attribute("set", LONG)
        projections = [
            (
                *child.output,
                literal(at, LONG),
                *[v if own == values else literal(None, v.type) for own in sets for v in own],
            )
            for at, values in enumerate(sets)
        ]
        child = plans.Expand((child,), (*child.output, number, *distinct), tuple(projections), in_order=False)
        inner_keys, inner = (
            (*plan.keys, *distinct),
            [_only_where(r, apply("=", number, literal(0, LONG))) for r in plain],
        )
    states = {reduction: attribute_for(reduction, reduction.reducer.name) for reduction in plain}
    first = Aggregate((child,), (*keys, *distinct, *states.values()), inner_keys, tuple(inner))

    def second(reduction: Reduce) -> Reduce:
        if reduction.is_distinct:
            return reduction.but(args=columns[_values(reduction)], is_distinct=False, is_filtered=False)
        return reduction.merging(states[reduction])

    results = plan.made[len(keys) :]
    states_made = tuple([column.renewed() for column in results])
    merged = Aggregate((first,), keys + states_made, keys, tuple(map(second, plan.reductions)))
    # Of no rows there are no partial counts, and the sum of none is null.
    values = [
        apply("coalesce", state, literal(0, LONG)) if reduction.reducer.name == "count" else state
        for state, reduction in zip(states_made, plan.reductions, strict=True)
    ]
    return plans.project(merged, zip(plan.made, (*keys, *values), strict=True))


def _values(reduction: Reduce) -> tuple[Expr, ...]:
    if not reduction.is_filtered:
        return reduction.args
    return tuple([apply("when", reduction.args[-1], value) for value in reduction.args[:-1]])


def _only_where(reduction: Reduce, test: Expr) -> Reduce:
    if reduction.is_filtered:
        return reduction.but(args=(*reduction.args[:-1], apply("and", test, reduction.args[-1])))
    return reduction.but(args=(*reduction.args, test), is_filtered=True)
