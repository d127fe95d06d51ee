"""Gives current_timestamp, and all that is made from it, one value throughout a query."""

from __future__ import annotations

import time

from firesteel.sql.logical.expressions import Expr, is_call, literal
from firesteel.sql.logical.plans import Plan
from firesteel.sql.types import TIMESTAMP


def read_clock(plan: Plan) -> Plan:
    now = literal(time.time_ns() // 1000, TIMESTAMP)

    def fixed(expr: Expr) -> Expr:
        return expr.rewrite(lambda part: now if is_call(part, "now") else None)

    return plan.rewrite_upwards(lambda node: node.map_expressions(fixed))
