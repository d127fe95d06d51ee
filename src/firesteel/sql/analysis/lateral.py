"""A join whose right side may use the columns of its left."""

from __future__ import annotations

from collections.abc import Callable

from firesteel.errors import AnalysisException
from firesteel.sql.analysis import combine
from firesteel.sql.analysis.resolve import outer_columns
from firesteel.sql.analysis.scope import Scope, enclosing
from firesteel.sql.logical import plans, syntax
from firesteel.sql.logical.expressions import references_of
from firesteel.sql.logical.plans import How, Plan
from firesteel.sql.logical.syntax import Syntax
from firesteel.sql.optimizer.correlation import Correlation
from firesteel.sql.optimizer.decorrelate_subqueries import taken_in


def lateral_join(left: Plan, build: Callable[[], Plan], how: How, condition: Syntax | None = None) -> Plan:
    """It becomes an ordinary join at once, so that no other code has to know of it."""
    if how not in ("inner", "left"):
        raise AnalysisException(f"[INVALID_LATERAL_JOIN_TYPE] A lateral join is inner, cross or left, not {how}")
    token = enclosing.set(Scope(left))
    try:
        right = build()
    finally:
        enclosing.reset(token)
    if not (outer := outer_columns(right)):
        return combine.join(left, right, how, condition)
    right = combine.apart(left, right)
    correlation = Correlation(combine.with_hidden(left), {column: column for column in outer})
    plan, columns = taken_in(right)
    lifted = correlation.lift(plan)
    keys = {column: column.renewed(name="", qualifier=()) for column in references_of(lifted.terms)}
    definitions = [*zip(right.output, columns, strict=True), *[(key, column) for column, key in keys.items()]]
    terms = correlation.outside([term.substitute(keys) for term in lifted.terms])
    tests = (*map(syntax.Known, terms), *filter(None, [condition]))
    rows = plans.project(lifted.plan, definitions).but(role="alias")
    joined = combine.join(left, rows, how, syntax.Function("and", tests))
    return combine.hiding(joined, joined.output[: len(left.output) + len(right.output)])
