"""Puts in the place of input_file_name() a column that is passed up from the scan."""

from __future__ import annotations

from firesteel.errors import AnalysisException
from firesteel.sql.logical import plans
from firesteel.sql.logical.expressions import Attribute, Expr, attribute, is_call, literal
from firesteel.sql.logical.plans import Plan
from firesteel.sql.types import STRING


def name_input_files(plan: Plan) -> Plan:
    return plan.rewrite_upwards(_in_node)


def _is_name(expr: Expr) -> bool:
    return is_call(expr, "input_file_name")


def _in_node(plan: Plan) -> Plan:
    if not any(_is_name(part) for expr in plan.expressions() if not expr.is_deterministic for part in expr.walk()):
        return plan
    plan, name = _with_named_input(plan)
    return plan.map_expressions(lambda expr: expr.rewrite(lambda part: name if _is_name(part) else None))


def _with_named_input(plan: Plan) -> tuple[Plan, Attribute | None]:
    """For a node with at most one input that comes from files."""
    children = [_named(child) for child in plan.children]
    if len(names := [name for _, name in children if name is not None]) > 1:
        raise AnalysisException(
            "[MULTI_SOURCES_UNSUPPORTED_FOR_EXPRESSION] input_file_name() is ambiguous after a join; call it before"
        )
    return plan.with_children([child for child, _ in children]), names[0] if names else None


def _named(plan: Plan) -> tuple[Plan, Attribute | None]:
    """The plan with a column that has each row's file; None if its rows are from no one file."""
    name = attribute("input_file_name", STRING, nullable=False)
    match plan:
        case plans.Scan() if plan.table.names_files:
            if (field := len(plan.table.schema)) in plan.fields:
                return plan, plan.made[plan.fields.index(field)]
            return plan.but(made=(*plan.made, name), fields=(*plan.fields, field)), name
        case plans.Union():
            children, names = zip(*map(_named, plan.children), strict=True)
            inputs = [(*row, own or literal("", STRING)) for row, own in zip(plan.inputs, names, strict=True)]
            return plan.but(children=children, made=(*plan.made, name), inputs=tuple(inputs)), name
        case plans.Project():
            named, passed = _with_named_input(plan)
            if passed is None or passed in named.columns:
                return named, passed
            return named.but(made=(*plan.made, passed), values=(*plan.values, passed)), passed
        case plans.Join(how="semi" | "anti" | "mark"):
            left, passed = _named(plan.child)
            return plan.with_children([left, plan.children[1]]), passed
        case plans.Redefining():
            return plan, None
    return _with_named_input(plan)
