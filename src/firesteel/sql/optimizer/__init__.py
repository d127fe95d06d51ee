"""The rules that improve a plan, one to a module, and the order in which they run.

After `renumber_columns`, no two places in a plan define the same id. A rule's result has at least the columns that are
used above it, in any order.
"""

from __future__ import annotations

from collections.abc import Callable

from firesteel.sql.logical import plans
from firesteel.sql.logical.plans import Plan
from firesteel.sql.optimizer.aggregate_before_expanding import aggregate_before_expanding
from firesteel.sql.optimizer.decorrelate_subqueries import decorrelate_subqueries
from firesteel.sql.optimizer.expand_distinct import expand_distinct
from firesteel.sql.optimizer.expand_sessions import expand_sessions
from firesteel.sql.optimizer.fold_constants import fold_constants
from firesteel.sql.optimizer.merge_projections import merge_projections
from firesteel.sql.optimizer.name_input_files import name_input_files
from firesteel.sql.optimizer.order_joins import order_joins
from firesteel.sql.optimizer.prune_columns import prune_columns
from firesteel.sql.optimizer.push_filters import push_filters
from firesteel.sql.optimizer.push_limits import push_limits
from firesteel.sql.optimizer.read_clock import read_clock
from firesteel.sql.optimizer.renumber_columns import renumber_columns

RULES: list[Callable[[Plan], Plan]] = [
    merge_projections,
    renumber_columns,
    name_input_files,
    decorrelate_subqueries,
    aggregate_before_expanding,
    expand_distinct,
    expand_sessions,
    read_clock,
    fold_constants,
    push_filters,
    order_joins,
    prune_columns,
    merge_projections,
    push_limits,
]


def optimize(plan: Plan) -> Plan:
    """A plan whose output has the same values in the same positions."""
    plan = plans.Opaque((plan,), (), (plan.output,), "Result", list)  # type: ignore[arg-type]
    for rule in RULES:
        plan = rule(plan)
    assert isinstance(plan, plans.Opaque)
    (child,), (columns,) = plan.children, plan.inputs
    return child if child.output == columns else plans.only(child, columns)  # type: ignore[arg-type]
