"""Finds sessions with window functions: a row begins one if it starts after all the earlier rows have ended."""

from __future__ import annotations

from collections.abc import Sequence

from firesteel.sql.builtins.access import field_at, struct_of
from firesteel.sql.builtins.registry import apply
from firesteel.sql.logical import plans
from firesteel.sql.logical.expressions import TRUE, Expr, Frame, Order, Over, attribute_for, order
from firesteel.sql.logical.plans import Plan


def expand_sessions(plan: Plan) -> Plan:
    return plan.rewrite_upwards(lambda node: _expanded(node) if isinstance(node, plans.Sessions) else node)


def _expanded(plan: plans.Sessions) -> Plan:
    start, end = field_at(plan.span, 0), field_at(plan.span, 1)
    rows = _with_latest(plan.child, end, plan.partition, [order(start)], -1)
    begins = apply("coalesce", apply(">", start, rows.made[0]), TRUE)
    rows = _with_latest(rows, apply("when", begins, start), plan.partition, [order(start)], 0)
    first = rows.made[0]
    rows = _with_latest(rows, end, [*plan.partition, first], [], None)
    return plans.extend(rows, [(plan.made[0], struct_of([first, rows.made[0]], ["start", "end"]))])


def _with_latest(rows: Plan, time: Expr, partition: Sequence[Expr], orders: Sequence[Order], until: int | None) -> Plan:
    from firesteel.sql.builtins.aggregates import GREATEST

    latest = Over(time.type, True, (time, *partition, *orders), GREATEST, Frame("rows", None, until), 1, len(orders))
    return plans.Window((rows,), (attribute_for(latest),), (latest,))
