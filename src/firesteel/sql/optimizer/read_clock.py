"""Gives current_timestamp, and all that is made from it, one value throughout a query."""

from __future__ import annotations

import time

from firesteel.sql.logical.expressions import Expr, Subquery, is_call, literal
from firesteel.sql.logical.plans import Plan
from firesteel.sql.types import TIMESTAMP


def read_clock(plan: Plan) -> Plan:
    return read_at(literal(time.time_ns() // 1000, TIMESTAMP), plan) if reads_clock(plan) else plan


def reads_clock(plan: Plan) -> bool:
    parts = (part for node in plan.walk() for expr in node.expressions() for part in expr.walk())
    return any(reads_clock(part.plan) if isinstance(part, Subquery) else is_call(part, "now") for part in parts)


def read_at(now: Expr, plan: Plan) -> Plan:
    def fixed(part: Expr) -> Expr | None:
        if isinstance(part, Subquery) and reads_clock(part.plan):
            return part.but(plan=read_at(now, part.plan))
        return now if is_call(part, "now") else None

    return plan.rewrite_upwards(lambda node: node.map_expressions(lambda expr: expr.rewrite(fixed)))
