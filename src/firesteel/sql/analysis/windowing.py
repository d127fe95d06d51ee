"""Aggregates and rankings as functions over a window, and their frames."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from firesteel.errors import AnalysisException
from firesteel.sql.analysis.literals import shown
from firesteel.sql.builtins import registry
from firesteel.sql.logical.expressions import Call, Expr, Frame, Literal, Over, Reduce, Reducer, literal
from firesteel.sql.types import LONG


def frame_for(reducer: Reducer, given: Frame | None, is_ordered: bool) -> Frame:
    if given and reducer.frame and given != reducer.frame:
        raise AnalysisException(f"[WINDOW_FUNCTION_AND_FRAME_MISMATCH] {reducer.name} takes no frame")
    frame = given or reducer.frame or (Frame("range", None, 0) if is_ordered else Frame("rows", None, None))
    unit, start, end = frame
    if unit == "range" and not is_ordered and reducer.begin and (start, end) != (None, None):
        raise AnalysisException("[DATATYPE_MISMATCH.RANGE_FRAME_WITHOUT_ORDER] A range frame needs an ordered window")
    if unit == "rows" and not all(isinstance(bound, int | None) for bound in (start, end)):
        raise AnalysisException("[DATATYPE_MISMATCH] The bounds of a frame of rows must be integers")
    if isinstance(start, int) and isinstance(end, int) and start > end:
        raise AnalysisException("[DATATYPE_MISMATCH.SPECIFIED_WINDOW_FRAME_WRONG_COMPARISON] It ends before it starts")
    return frame


def in_window(overs: Mapping[Any, Over], part: Expr) -> Expr | None:
    """A large state is finished within the window, so that no row has to carry it."""
    if isinstance(part, Call) and part.name == "finish" and (whole := overs.get(part.args[0])):
        reducer = whole.reducer._replace(
            finish=part.kernel, state=whole.type, detail=(whole.reducer.detail, part.detail)
        )
        return whole.but(reducer=reducer, type=part.type, nullable=part.nullable)
    return overs.get(part)


def over(reduction: Reduce, keys: tuple[Expr, ...], frame: Frame, orders: int) -> Over:
    inputs = reduction.args
    if reduction.is_distinct:
        raise AnalysisException("[DISTINCT_WINDOW_FUNCTION_UNSUPPORTED] Over a window, use size(collect_set(...))")
    if reduction.is_filtered:
        inputs = tuple([registry.apply("when", inputs[-1], value) for value in inputs[:-1]])
    if not reduction.reducer.begin and not orders:
        raise AnalysisException(f"[WINDOW_FUNCTION_WITHOUT_ORDER] {reduction.reducer.name} needs an ordered window")
    return Over(reduction.type, reduction.nullable, inputs + keys, reduction.reducer, frame, len(inputs), orders)


def bound_shown(bound: int | Literal | None, unbounded: str, is_sql: bool) -> str:
    if bound is None or bound == 0:
        return f"UNBOUNDED {unbounded}" if bound is None else "CURRENT ROW"
    offset = bound if isinstance(bound, Literal) else literal(bound, LONG)
    if is_sql and offset.value < 0:
        return f"{shown(literal(-offset.value, offset.type))} PRECEDING"
    return f"{shown(offset)} FOLLOWING"
