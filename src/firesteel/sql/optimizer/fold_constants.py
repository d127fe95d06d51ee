"""Computes what depends on no column once, on the driver, and tidies conditions."""

from __future__ import annotations

from firesteel.errors import FiresteelError
from firesteel.sql.builtins.registry import apply
from firesteel.sql.logical import plans
from firesteel.sql.logical.expressions import FALSE, TRUE, Call, Expr, Literal, is_call, literal, operands
from firesteel.sql.logical.plans import Plan
from firesteel.sql.optimizer.terms import cannot_fail
from firesteel.sql.runtime.batch import value_of
from firesteel.sql.types import AtomicType, NullType


def fold_constants(plan: Plan) -> Plan:
    return plan.rewrite_upwards(_in_node)


def _in_node(plan: Plan) -> Plan:
    plan = plan.map_expressions(folded)
    if isinstance(plan, plans.Filter | plans.Join):
        terms = [term for condition in plan.conditions for term in operands(condition) if term != TRUE]
        return plan.but(conditions=tuple(terms))
    return plan


def folded(expr: Expr) -> Expr:
    if not expr.args and not isinstance(expr, Call):
        return expr
    expr = expr.with_args(map(folded, expr.args))
    if not isinstance(expr, Call) or expr.is_volatile or expr.name == "udf":
        return expr
    if isinstance(expr.type, AtomicType | NullType) and all(isinstance(arg, Literal) for arg in expr.args):
        try:
            return literal(value_of(expr), expr.type)
        except FiresteelError:
            return expr  # It is an error only if some row gets that far.
    if is_call(expr, "and", "or"):
        neutral = TRUE if expr.name == "and" else FALSE
        expr = apply(expr.name, *[arg for arg in expr.args if arg != neutral])
    return _factored(expr) if is_call(expr, "or") and expr.is_deterministic else expr


def _factored(either: Expr) -> Expr:
    """`(a AND b) OR (a AND c)` as `a AND (b OR c)`, in which `a` may be a join's key."""
    choices = [operands(choice) for choice in either.args]
    common = [term for term in choices[0] if all(term in choice for choice in choices) and cannot_fail(term)]
    if not common:
        return either
    rests = [apply("and", *[term for term in choice if term not in common]) for choice in choices]
    return apply("and", *common, apply("or", *rests))
