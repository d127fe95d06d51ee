"""A join. The side that should be smaller runs first; if it is small, every rank gets it, and nothing else moves."""

from __future__ import annotations

from collections.abc import Sequence, Set
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from firesteel.columns import Column, StructColumn, concat
from firesteel.plan import steps
from firesteel.plan.lineage import Lineage
from firesteel.plan.nodes import Shuffle
from firesteel.plan.routes import ByHash, Whole
from firesteel.sql.builtins.registry import apply, call
from firesteel.sql.logical import plans
from firesteel.sql.logical.expressions import Attribute, Expr, references_of
from firesteel.sql.logical.plans import Join, Plan
from firesteel.sql.lowering.flow import Flow, key_of
from firesteel.sql.lowering.reduction import reduced
from firesteel.sql.optimizer.terms import Equality, as_bound, cannot_fail, split_join
from firesteel.sql.runtime.pairs import PairTest, Spanned
from firesteel.sql.runtime.values import nulls_of
from firesteel.sql.settings import setting
from firesteel.sql.tables.local import Local
from firesteel.sql.types import NULL

if TYPE_CHECKING:
    from firesteel.sql.lowering.planner import Planner

# A side with no more rows than this is shared whatever the size of the other.
_FEW_ROWS = 1 << 14
_MOST_SHARED_BYTES = 256 << 20
# Beside its values, a shared row takes about this much in the table.
_TABLE_BYTES = 16
# Shuffling a row costs about as much as putting this many in a table.
_SHUFFLE_COST = 3
# How many times too large an estimate may well be.
_WORTH_MEASURING = 32
_SELECTIVE = 0.1


class Side(NamedTuple):
    """`pairs` are of a key and the values of `columns`. They are yet to be tested for `postponed`."""

    pairs: Lineage
    columns: tuple[Attribute, ...]
    hashed_by: tuple[Expr, ...]
    postponed: tuple[Expr, ...]


def lower_join(planner: Planner, plan: Join, wanted: frozenset[Attribute] | None = None) -> Flow:
    plan = reduced(planner, plan)
    keys, others = split_join(plan)
    needed = (plan.columns if wanted is None else wanted) | references_of(others)
    small = _smaller(planner, plan)
    first = 1 if small is None else small
    side, rows = _side(planner, plan, first, keys, needed), None
    if small is not None:
        pairs, rows = _measured(planner, plan, small, side.pairs, must_share=not keys)
        side = side._replace(pairs=pairs)
    is_selective = rows is not None and _is_selective(planner, plan, keys, others, 1 - first, rows)
    other = _side(planner, plan, 1 - first, keys, needed, postpones=is_selective)
    left, right = (other, side) if first else (side, other)

    marks = plan.how in ("semi", "anti", "mark")
    step = steps.Join(*plan.keeps, marks, _test(left, right, others) if others else None, False)
    inputs = [left.pairs.close(), right.pairs.close()]
    if rows is not None and other.pairs.partitions * side.pairs.partitions > 1:
        inputs[first] = Shuffle(inputs[first], Whole(everywhere=True), 1)
        flow = Flow(Lineage(inputs, (step,), first), None, other.postponed, other.hashed_by)
    else:
        if other.pairs.partitions * side.pairs.partitions != 1:
            partitions = planner.partitions_for(*plan.children) if keys else 1
            inputs = [Shuffle(node, ByHash(), partitions) for node in inputs]
        hashed_by = () if plan.how == "full" else tuple([key.sides[plan.how == "right"] for key in keys])
        flow = Flow(Lineage(inputs, (step,)), None, other.postponed, hashed_by)
    if not marks:
        return flow._replace(layout=(None, (left.columns, right.columns)))
    mark = plan.made[0] if plan.made else plans.mark_column()
    tests = {"semi": (mark,), "anti": (apply("not", mark),), "mark": ()}[plan.how]
    return flow._replace(layout=(None, (left.columns, mark)), conditions=tests + flow.conditions)


def _side(
    planner: Planner, plan: Join, which: int, keys: Sequence[Equality], needed: Set[Attribute], postpones: bool = False
) -> Side:
    """A null key matches nothing. Such a row is dropped or, if it must be kept, given a key that no other side has."""
    flow, postponed = planner.lower(child := plan.children[which]), tuple[Expr, ...]()
    if postpones and all(condition.is_deterministic for condition in flow.conditions):
        flow, postponed = flow._replace(conditions=()), flow.conditions
    later = sorted(references_of(postponed), key=lambda column: column.id)
    columns = tuple(dict.fromkeys([*[column for column in child.output if column in needed], *later]))
    key = key_of([key.sides[which] for key in keys])
    strict = [key.sides[which] for key in keys if not key.matches_nulls]
    if not plan.keeps[which] or plan.how == "semi":
        flow = flow._replace(conditions=(*flow.conditions, *[apply("isnotnull", value) for value in strict]))
    elif which == 1 and key and strict:
        key = call("key_of_right", _unmatched_where_null, [key, *strict], NULL, "nulls")
    return Side(flow.records((key, columns)), columns, flow.hashed_by, postponed)


def _test(left: Side, right: Side, conditions: Sequence[Expr]) -> partial[PairTest]:
    """An inequality each way between the sides, as in `time BETWEEN first AND last`, spares it most pairs."""
    columns, terms = (set(left.columns), set(right.columns)), conditions
    if not all(term.is_deterministic for term in conditions):
        terms = ()
    (left_start, right_end), (right_start, left_end) = (
        next(filter(None, (as_bound(term, *sides) for term in terms)), (None, None))
        for sides in (columns, columns[::-1])
    )
    return partial(
        PairTest,
        Spanned(left.columns, left_start, left_end),
        Spanned(right.columns, right_start, right_end),
        conditions,
    )


def _is_selective(
    planner: Planner, plan: Join, keys: Sequence[Equality], others: Sequence[Expr], large: int, rows: float
) -> bool:
    """Whether the join drops so many of the large side's rows that it had better come before that side's filter."""
    values = [key.sides[large] for key in keys]
    is_safe = plan.how in ("inner", "semi") and all(map(cannot_fail, [*values, *others]))
    return is_safe and rows < _SELECTIVE * max(map(planner.estimates.distinct, values), default=0)


def _unmatched_where_null(keys: Column, *strict: Column) -> Column:
    if not (masks := [nulls for nulls in map(nulls_of, strict) if nulls is not None]):
        return keys
    rows = np.where(np.logical_or.reduce(masks), keys.length, np.arange(keys.length))
    return concat([keys, StructColumn([], 1)]).take(rows)


def _smaller(planner: Planner, plan: Join) -> int | None:
    """The side that may be shared. One whose unmatched rows are kept can't be, as every task would give them."""
    rows = [planner.estimates.rows(child) for child in plan.children]
    choices = [which for which in (1, 0) if not plan.keeps[which]]
    return min(choices, key=lambda which: (not _is_hinted(plan.children[which]), rows[which]), default=None)


def _is_hinted(plan: Plan) -> bool:
    while isinstance(plan, plans.Project | plans.Filter):
        plan = plan.child
    return isinstance(plan, plans.Hint) and plan.name == "broadcast"


def _is_surely_small(plan: Plan) -> bool:
    """Then measuring it would only cost a stage."""
    while isinstance(plan, plans.Filter | plans.Hint) or (isinstance(plan, plans.Project) and plan.made == plan.values):
        plan = plan.child
    return isinstance(plan, plans.Scan) and isinstance(plan.table, Local) and plan.table.is_small


def _measured(
    planner: Planner, plan: Join, which: int, pairs: Lineage, must_share: bool
) -> tuple[Lineage, float | None]:
    """The side, stored if it had to run, and its number of rows if it is to be shared."""
    estimates, context = planner.estimates, planner.context
    child, other = plan.children[which], plan.children[1 - which]
    is_wanted = must_share or _is_hinted(child)
    if setting("spark.sql.autoBroadcastJoinThreshold") == "-1" and not is_wanted:
        return pairs, None
    rows, limit = estimates.rows(child), min(_MOST_SHARED_BYTES, context._scheduler.cluster.memory // 8)
    if _TABLE_BYTES * rows > _WORTH_MEASURING * limit and not is_wanted:
        return pairs, None
    nbytes = 8.0 * rows * len(child.output)
    if planner.runs and not _is_surely_small(child):
        pairs, rows, nbytes = planner.stored(pairs)
    pays = rows <= _FEW_ROWS or rows * context.defaultParallelism <= _SHUFFLE_COST * (rows + estimates.rows(other))
    return pairs, rows if nbytes + _TABLE_BYTES * rows <= limit and (pays or is_wanted) else None
