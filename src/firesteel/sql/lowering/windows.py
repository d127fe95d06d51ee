"""Window functions: bring each partition's rows together, sort them, and compute the functions in one pass."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from firesteel.errors import AnalysisException
from firesteel.plan.routes import ByHash
from firesteel.plan.steps import Operator
from firesteel.sql.builtins.casting import cast
from firesteel.sql.builtins.coercion import TIMES, Mismatch, explained
from firesteel.sql.builtins.comparison import comparable
from firesteel.sql.builtins.registry import apply
from firesteel.sql.logical.expressions import Expr, Literal, Order, Over, literal, order, references_of
from firesteel.sql.logical.plans import Window
from firesteel.sql.lowering.flow import Flow, gathered, key_of, sort_key_of
from firesteel.sql.runtime.batch import Layout
from firesteel.sql.runtime.windows import Function, OverWindows
from firesteel.sql.types import INTEGER, LONG, AnsiIntervalType, IntegralType, NumericType

if TYPE_CHECKING:
    from firesteel.sql.lowering.planner import Planner


def lower_window(planner: Planner, plan: Window) -> Flow:
    partition, orders = plan.functions[0].partition, plan.functions[0].orders
    flow, columns = planner.lower(plan.child), planner.kept(plan)
    read = references_of(plan.functions)
    moved = tuple(dict.fromkeys(column for column in plan.child.output if column in read or column in columns))
    # Keys are computed again to sort by, so those that route the rows must come out the same.
    keys = tuple([key for key in partition if key.is_deterministic])
    pairs, hashed_by = flow.records((key_of(keys), moved)), flow.hashed_by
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
