"""Makes an expression computable above a plan, by having the plan keep the columns and aggregates that it needs."""

from __future__ import annotations

from collections.abc import Sequence, Set
from functools import partial

from firesteel.columns.column import Array
from firesteel.errors import AnalysisException
from firesteel.sql.builtins.casting import cast
from firesteel.sql.builtins.registry import call
from firesteel.sql.logical.expressions import (
    Attribute,
    Expr,
    Lambda,
    Over,
    Reduce,
    attribute_for,
    is_call,
    references_of,
)
from firesteel.sql.logical.plans import Aggregate, Plan, Project
from firesteel.sql.runtime.adapters import OnNumbers
from firesteel.sql.types import LONG


def is_grouped(expr: Expr) -> bool:
    """Whether it has a value only for a group of rows."""
    return any(isinstance(part, Reduce) or is_call(part, "grouping", "grouping_id") for part in expr.walk())


def expose(plan: Plan, exprs: Sequence[Expr], above: Set[Attribute] = frozenset()) -> tuple[Plan, list[Expr]]:
    """The plan may gain columns. Those `above` are made by a later step."""
    # A random key reads no column, but must be taken from the aggregate all the same.
    may_be_key = isinstance(plan, Aggregate) and not all(expr.is_deterministic for expr in exprs)
    if references_of(exprs) - plan.columns <= above and not may_be_key and not any(map(is_grouped, exprs)):
        return plan, list(exprs)
    if isinstance(plan, Aggregate):
        return _in_aggregate(plan, exprs, above)
    if len(plan.children) != 1 or getattr(plan, "role", "") == "alias":
        raise AnalysisException("[INVALID_WHERE_CONDITION] An aggregate can be used only in agg, select, or after them")
    child, lowered = expose(plan.child, exprs, above | set(plan.made) - plan.child.columns)
    if not isinstance(plan, Project):
        return plan.with_children([child]), lowered
    needed = references_of(lowered) - plan.columns
    more = tuple([column for column in child.output if column in needed])
    return plan.but(children=(child,), made=plan.made + more, values=plan.values + more), lowered


def _in_aggregate(plan: Aggregate, exprs: Sequence[Expr], above: Set[Attribute]) -> tuple[Plan, list[Expr]]:
    keys = plan.written or dict(zip(plan.keys, plan.made, strict=False))
    reductions = dict(zip(plan.reductions, plan.made[len(plan.keys) :], strict=True))
    free = {*above, *plan.made}

    def lowered(part: Expr) -> Expr | None:
        if isinstance(part, Reduce):
            return reductions.get(part) or reductions.setdefault(_checked(part), attribute_for(part, part.reducer.name))
        if is_call(part, "grouping", "grouping_id"):
            return _grouping_bits(plan, part)
        if part in keys:
            return keys[part]
        if isinstance(part, Lambda):
            free.update(part.parameters)
        if isinstance(part, Attribute) and part not in free:
            raise AnalysisException(
                f"[MISSING_AGGREGATION] `{part.name}` is neither grouped by nor aggregated. "
                f"Group by it too, or use first({part.name})."
            )
        return None

    results = [expr.rewrite(lowered) for expr in exprs]
    child, _ = expose(plan.child, [arg for reduction in reductions for arg in reduction.args])
    made = plan.made[: len(plan.keys)] + tuple(reductions.values())
    return plan.but(children=(child,), made=made, reductions=tuple(reductions)), results


def _checked(reduction: Reduce) -> Reduce:
    name = reduction.reducer.name
    if reduction.reducer.begin is None:
        raise AnalysisException(f"[WINDOW_FUNCTION_WITHOUT_OVER_CLAUSE] {name} needs a window: add over(...)")
    if any(arg.contains(Reduce | Over) for arg in reduction.args):
        raise AnalysisException(
            f"[NESTED_AGGREGATE_FUNCTION] {name} can't be taken of an aggregate or a window function"
        )
    return reduction


def _grouping_bits(plan: Aggregate, grouping: Expr) -> Expr:
    written = list(plan.written or ())
    if not written or not set(grouping.args) <= set(written):
        raise AnalysisException(
            "[UNSUPPORTED_GROUPING_EXPRESSION] grouping takes the keys of a cube, rollup or grouping sets"
        )
    shifts = tuple([len(written) - 1 - written.index(key) for key in grouping.args or written])
    return cast(
        call("bits", OnNumbers(partial(_bits, shifts)), [plan.made[len(written)]], LONG, detail=shifts), grouping.type
    )


def _bits(shifts: Sequence[int], masks: Array) -> Array:
    return sum((masks >> shift & 1) << place for place, shift in enumerate(reversed(shifts)))  # type: ignore[return-value]
