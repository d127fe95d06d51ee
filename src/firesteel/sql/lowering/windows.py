"""Window functions: bring each partition's rows together, sort them, and compute the functions in one pass."""

from __future__ import annotations

from collections.abc import Sequence, Set
from functools import partial
from math import inf
from typing import TYPE_CHECKING

from firesteel.errors import AnalysisException
from firesteel.plan.routes import ByHash
from firesteel.plan.steps import Operator
from firesteel.sql.builtins.casting import cast
from firesteel.sql.builtins.coercion import TIMES, Mismatch, explained
from firesteel.sql.builtins.comparison import MIRRORED, comparable
from firesteel.sql.builtins.registry import apply, call
from firesteel.sql.logical.expressions import (
    Attribute,
    Call,
    Expr,
    Literal,
    Order,
    Over,
    Subquery,
    literal,
    order,
    references_of,
)
from firesteel.sql.logical.plans import Window
from firesteel.sql.lowering.flow import Flow, gathered, key_of, sort_key_of
from firesteel.sql.runtime.batch import Layout
from firesteel.sql.runtime.leaders import leaders, places
from firesteel.sql.runtime.windows import Function, OverWindows
from firesteel.sql.types import INTEGER, LONG, NULL, AnsiIntervalType, IntegralType, NumericType

if TYPE_CHECKING:
    from firesteel.sql.lowering.planner import Planner

_RANKINGS = ("row_number", "rank", "dense_rank")
# Each key of a batch takes a heap of this many.
_MOST_LEADERS = 128


def greatest_rank(window: Window, conditions: Sequence[Expr]) -> int | None:
    """The last rank that can pass the conditions, if it is so low that later rows are worth dropping early."""
    if not all(over.reducer.name in _RANKINGS for over in window.functions):
        return None
    exprs, orders = (*conditions, *window.functions), window.functions[0].orders
    if not orders or not all(expr.is_deterministic and not expr.contains(Subquery) for expr in exprs):
        return None
    ranks = {
        column for column, over in zip(window.made, window.functions, strict=True) if over.reducer.name != "dense_rank"
    }
    count = min([_greatest_allowed(term, ranks) for term in conditions])
    return max(1, int(count)) if count <= _MOST_LEADERS else None


def _greatest_allowed(term: Expr, ranks: Set[Attribute]) -> float:
    if isinstance(term, Call) and term.name in MIRRORED:
        for symbol, (rank, bound) in ((term.name, term.args), (MIRRORED[term.name], term.args[::-1])):
            if symbol in ("<", "<=", "=") and rank in ranks and isinstance(bound, Literal) and bound.value is not None:
                return int(bound.value) - (symbol == "<")
    return inf


def lower_window(planner: Planner, plan: Window, most_rank: int | None = None) -> Flow:
    """Rows that rank beyond `most_rank` may be left out, or get a lower rank that is still beyond it."""
    partition, orders = plan.functions[0].partition, plan.functions[0].orders
    flow, columns = planner.lower(plan.child), planner.kept(plan)
    read = references_of(plan.functions)
    moved = tuple(dict.fromkeys(column for column in plan.child.output if column in read or column in columns))
    # Keys are computed again to sort by, so those that route the rows must come out the same.
    keys = tuple([key for key in partition if key.is_deterministic])
    pairs, hashed_by = flow.records((key_of(keys), moved)), flow.hashed_by
    if most_rank:
        first = orders[0].but(args=())
        place = call("place", partial(places, first), orders[0].args, NULL, "nulls", detail=first)
        pairs = flow.records((key_of(keys), moved, place)).then(Operator(partial(leaders, most_rank), "Leaders"))
    if not flow.keeps_together(keys):
        pairs = pairs.shuffle(ByHash(), planner.partitions_for(plan.child)) if keys else gathered(pairs)
        hashed_by = keys
    inputs = tuple(dict.fromkeys(part for each in plan.functions for part in (*each.inputs, _limits(each))))
    records = (_sort_key(list(map(order, partition))), _sort_key(orders)), (columns, inputs)
    step = OverWindows(bool(keys), moved, records, [_function(function, inputs) for function in plan.functions])
    return Flow(pairs.then(Operator(step, "Window")), (columns, plan.made), (), hashed_by)


def _sort_key(orders: Sequence[Order]) -> Layout:
    return sort_key_of(orders) if orders else ()


def _function(over: Over, inputs: Sequence[Layout]) -> Function:
    fields, kinds = tuple(map(inputs.index, over.inputs)), tuple([value.type for value in over.inputs])
    return Function(
        over.reducer, over.frame, fields, kinds, inputs.index(_limits(over)), over.reducer.state or over.type
    )


def _limits(over: Over) -> Layout:
    """For a range with offsets, the sort keys of a row's own value, and of those at which its frame starts and ends."""
    unit, *offsets = over.frame
    if unit == "rows" or not any(offsets):
        return ()
    if len(over.orders) != 1:
        raise AnalysisException("[DATATYPE_MISMATCH.RANGE_FRAME_MULTI_ORDER] A range with offsets needs one order")
    (direction,) = over.orders
    key = direction.args[0]
    if not isinstance(key.type, NumericType | AnsiIntervalType) and key.type not in TIMES:
        raise AnalysisException(f"[DATATYPE_MISMATCH.RANGE_FRAME_INVALID_TYPE] A {key.type._sql()} has no offsets")
    key = cast(key, LONG) if isinstance(key.type, IntegralType) else key
    try:
        bounds = [apply("-" if direction.descending else "+", key, _offset(each)) if each else key for each in offsets]
        values = comparable([key, *bounds])
    except Mismatch as mismatch:
        raise explained(mismatch, f"the range of {over.reducer.name}") from None
    return tuple([sort_key_of([order(value, direction.descending, direction.nulls_first)]) for value in values])


def _offset(offset: int | Literal) -> Expr:
    return offset if isinstance(offset, Literal) else literal(offset, INTEGER if abs(offset) < 2**31 else LONG)
