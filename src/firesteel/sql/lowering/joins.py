"""A join. The side that should be smaller runs first; if it is small, every rank gets it, and nothing else moves."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from firesteel.columns import Column, StructColumn, concat
from firesteel.plan import steps
from firesteel.plan.lineage import Lineage
from firesteel.plan.nodes import Shuffle
from firesteel.plan.routes import ByHash, Whole
from firesteel.sql.builtins.registry import apply, call
from firesteel.sql.logical import plans
from firesteel.sql.logical.expressions import Attribute, references_of
from firesteel.sql.logical.plans import Join, Plan
from firesteel.sql.lowering.flow import Flow, key_of
from firesteel.sql.lowering.reduction import reduced
from firesteel.sql.optimizer.terms import Equality, split_join
from firesteel.sql.runtime.steps import PairTest
from firesteel.sql.runtime.values import nulls_of
from firesteel.sql.settings import setting
from firesteel.sql.types import NULL

if TYPE_CHECKING:
    from firesteel.sql.lowering.planner import Planner

# A side with no more rows than this is shared without being measured first.
_SURELY_SMALL = 1 << 14
_MOST_SHARED_BYTES = 256 << 20
# Beside its values, a shared row takes about this much in the table.
_TABLE_BYTES = 16
# Shuffling a row costs about as much as putting this many in a table.
_SHUFFLE_COST = 3


class Side(NamedTuple):
    pairs: Lineage
    columns: tuple[Attribute, ...]
    flow: Flow


def lower_join(planner: Planner, plan: Join, wanted: frozenset[Attribute] | None = None) -> Flow:
    plan = reduced(planner, plan)
    keys, others = split_join(plan)
    marks, keeps = plan.how in ("semi", "anti", "mark"), plan.keeps
    needed = (plan.columns if wanted is None else wanted) | references_of(others)

    def side(which: int) -> Side:
        child = plan.children[which]
        columns = tuple(dict.fromkeys(column for column in child.output if column in needed))
        flow = planner.lower(child)
        return Side(_pairs(flow, keys, which, keeps[which] and plan.how != "semi", columns), columns, flow)

    sides = [side(0), side(1)]
    test = PairTest(sides[0].columns, sides[1].columns, others) if others else None
    step = steps.Join(*keeps, marks, test, gives_keys=False)
    small = _smaller(planner, plan, keeps)
    shared = None
    if small is not None and max(each.pairs.partitions for each in sides) > 1:
        pairs, is_small = _measured(planner, plan, small, sides[small].pairs, must_share=not keys)
        sides[small], shared = sides[small]._replace(pairs=pairs), small if is_small else None
    if shared is not None:
        inputs = [each.pairs.close() for each in sides]
        inputs[shared] = Shuffle(inputs[shared], Whole(everywhere=True), 1)
        lineage, hashed_by = Lineage(inputs, (step,), shared), sides[1 - shared].flow.hashed_by
    else:
        is_local = all(each.pairs.partitions == 1 for each in sides)
        partitions = planner.partitions_for(*plan.children) if keys else 1
        inputs = [(each.pairs if is_local else each.pairs.shuffle(ByHash(), partitions)).close() for each in sides]
        lineage = Lineage(inputs, (step,))
        hashed_by = () if plan.how == "full" else tuple([key.sides[plan.how == "right"] for key in keys])
    if not marks:
        return Flow(lineage, (None, (sides[0].columns, sides[1].columns)), (), hashed_by)
    mark = plan.made[0] if plan.made else plans.mark_column()
    conditions = {"semi": (mark,), "anti": (apply("not", mark),), "mark": ()}[plan.how]
    return Flow(lineage, (None, (sides[0].columns, mark)), conditions, hashed_by)


def _pairs(flow: Flow, keys: Sequence[Equality], which: int, is_kept: bool, columns: tuple[Attribute, ...]) -> Lineage:
    """A null key matches nothing. Such a row is dropped or, if it must be kept, given a key that no other side has."""
    values = [key.sides[which] for key in keys]
    strict = [key.sides[which] for key in keys if not key.matches_nulls]
    if not is_kept:
        flow = flow._replace(conditions=(*flow.conditions, *[apply("isnotnull", value) for value in strict]))
    key = key_of(values)
    if is_kept and which == 1 and strict and key:
        key = call("key_of_right", _unmatched_where_null, [key, *strict], NULL, "nulls")
    return flow.records((key, columns))


def _unmatched_where_null(keys: Column, *strict: Column) -> Column:
    if not (masks := [nulls for nulls in map(nulls_of, strict) if nulls is not None]):
        return keys
    rows = np.where(np.logical_or.reduce(masks), keys.length, np.arange(keys.length))
    return concat([keys, StructColumn([], 1)]).take(rows)


def _smaller(planner: Planner, plan: Join, keeps: tuple[bool, bool]) -> int | None:
    """The side that may be shared. One whose unmatched rows are kept can't be, as every task would give them."""
    rows = [planner.estimates.rows(child) for child in plan.children]
    choices = [which for which in (1, 0) if not keeps[which]]
    return min(choices, key=lambda which: (not _is_hinted(plan.children[which]), rows[which]), default=None)


def _is_hinted(plan: Plan) -> bool:
    while isinstance(plan, plans.Project | plans.Filter):
        plan = plan.child
    return isinstance(plan, plans.Hint) and plan.name == "broadcast"


def _measured(planner: Planner, plan: Join, which: int, pairs: Lineage, must_share: bool) -> tuple[Lineage, bool]:
    """The side, stored if it had to run, and whether to share it."""
    estimates, context = planner.estimates, planner.context
    child, other = plan.children[which], plan.children[1 - which]
    if setting("spark.sql.autoBroadcastJoinThreshold") == "-1" and not must_share and not _is_hinted(child):
        return pairs, False
    rows, other_rows = estimates.rows(child), estimates.rows(other)
    if estimates.most_rows(child) <= _SURELY_SMALL:
        return pairs, True
    nbytes = 8.0 * rows * len(child.output)
    if planner.runs:
        pairs, rows, nbytes = planner.stored(pairs)
    fits = nbytes + _TABLE_BYTES * rows <= min(_MOST_SHARED_BYTES, context._scheduler.cluster.memory // 8)
    pays = rows * context.defaultParallelism <= _SHUFFLE_COST * (rows + other_rows)
    return pairs, fits and (pays or must_share or _is_hinted(child))
