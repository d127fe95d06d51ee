"""Before a large input is shuffled for a join, drops the rows whose keys the small input lacks."""

from __future__ import annotations

from typing import TYPE_CHECKING

from firesteel.sql.builtins.registry import apply
from firesteel.sql.logical import plans
from firesteel.sql.logical.expressions import Attribute, schema_of
from firesteel.sql.logical.plans import Join, Plan
from firesteel.sql.optimizer.terms import split_join
from firesteel.sql.tables.table import Records

if TYPE_CHECKING:
    from firesteel.sql.lowering.planner import Planner

_WORTHWHILE_ROWS = 1 << 17
# How many times larger than the small input the rows to be thinned must be.
_RATIO = 8


class Sieve(Join):
    """A semi join that `reduced` has added."""


def reduced(planner: Planner, plan: Join) -> Join:
    """The same join. If it pays, the small input has run, and its keys are semi-joined deep inside the other."""
    estimates = planner.estimates
    small = int(estimates.rows(plan.children[1]) <= estimates.rows(plan.children[0]))
    few, many = plan.children[small], plan.children[1 - small]
    pairs = [(key.sides[small], key.sides[1 - small]) for key in split_join(plan)[0] if not key.matches_nulls]
    pairs = [(own, other) for own, other in pairs if isinstance(own, Attribute) and isinstance(other, Attribute)]
    if isinstance(plan, Sieve) or not planner.runs or not pairs or (plan.keeps[1 - small] and plan.how != "semi"):
        return plan
    own, other = max(pairs, key=lambda pair: estimates.distinct(pair[1]))
    assert isinstance(own, Attribute) and isinstance(other, Attribute)
    # A small side that can be shared spares the other its shuffle anyway, but not those within it.
    if (target := _below_aggregate(many, other) or (many if plan.keeps[small] else None)) is None:
        return plan
    worthwhile = estimates.rows(target) / _RATIO
    if estimates.rows(target) < _WORTHWHILE_ROWS or estimates.rows(few) > 4 * worthwhile:
        return plan
    columns = tuple(dict.fromkeys(few.output))
    lineage, rows, _ = planner.stored(planner.lower(few).records(columns))
    table = Records(schema_of(columns), lineage, "Stored", rows)
    children = [table.scan().but(made=columns), many]
    if rows <= worthwhile:
        key = own.renewed()
        keys = plans.Scan((), (key,), table, (columns.index(own),))
        children[1] = _replaced(many, target, Sieve((target, keys), (), "semi", (apply("=", other, key),)))
    return plan.with_children(children[::-1] if small else children)


def _below_aggregate(plan: Plan, column: Attribute) -> Plan | None:
    """The input of the aggregate that has the column as a key, if dropping its values there changes no other row."""
    while isinstance(plan, plans.Filter | plans.Project | plans.Aggregate) and column in plan.child.columns:
        if not all(expr.is_deterministic for expr in plan.expressions()):
            return None
        if isinstance(plan, plans.Aggregate):
            return _below_aggregate(plan.child, column) or plan.child
        plan = plan.child
    return None


def _replaced(plan: Plan, old: Plan, new: Plan) -> Plan:
    return new if plan is old else plan.with_children([_replaced(plan.child, old, new)])
