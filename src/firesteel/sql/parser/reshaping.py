"""PIVOT and UNPIVOT."""

from __future__ import annotations

from sqlglot import exp

from firesteel.errors import AnalysisException
from firesteel.sql.analysis import reshape
from firesteel.sql.analysis.resolve import Resolver
from firesteel.sql.analysis.scope import Scope
from firesteel.sql.builtins.coercion import Mismatch, explained, unified
from firesteel.sql.builtins.registry import apply
from firesteel.sql.logical import plans
from firesteel.sql.logical.expressions import literal, references_of
from firesteel.sql.logical.plans import Plan
from firesteel.sql.logical.syntax import Known
from firesteel.sql.parser.dialect import refuse
from firesteel.sql.parser.expressions import Expressions, resolved
from firesteel.sql.types import STRING


def reshaped(translate: Expressions, plan: Plan, node: exp.Pivot) -> Plan:
    match node.fields:
        case [exp.In(expressions=[_, *_]) as choices]:
            return (_unpivoted if node.unpivot else _pivoted)(translate, plan, node, choices)
    refuse(node)


def _pivoted(translate: Expressions, plan: Plan, node: exp.Pivot, choices: exp.In) -> Plan:
    """The keys are all the columns that the clause doesn't mention."""
    column, items = translate.one(choices.this), translate.all(node.expressions)
    used = references_of(named.expr for named in Resolver(Scope(plan)).all([column, *items]))
    values = list(map(resolved, translate.all(choices.expressions)))
    keys = [Known(each) for each in plan.output if each not in used]
    return reshape.pivot(plan, keys, column, values, items, [choice.alias for choice in choices.expressions])


def _unpivoted(translate: Expressions, plan: Plan, node: exp.Pivot, choices: exp.In) -> Plan:
    resolver, names = Resolver(Scope(plan)), [name.name for name in _parts(node.expressions[0])]
    groups = [resolver.all(translate.all(_parts(choice))) for choice in choices.expressions]
    if len(node.expressions) > 1 or any(len(group) != len(names) for group in groups):
        raise AnalysisException(f"[UNPIVOT_VALUE_SIZE_MISMATCH] Each choice needs a column for each of {names}")
    used = references_of(named.expr for group in groups for named in group)
    kept = [column for column in plan.output if column not in used]
    labels = [
        literal(choice.alias or "_".join(named.name for named in group), STRING)
        for choice, group in zip(choices.expressions, groups, strict=True)
    ]
    try:
        columns = [unified([named.expr for named in same]) for same in zip(*groups, strict=True)]
    except Mismatch as mismatch:
        raise explained(mismatch, "UNPIVOT") from None
    rows = [[*kept, *row] for row in zip(labels, *columns, strict=True)]
    plan = reshape.stacked(plan, [*[column.name for column in kept], choices.this.name, *names], rows)
    present = [apply("isnotnull", value) for value in plan.output[-len(names) :]]
    return plan if node.args.get("include_nulls") else plans.where(plan, [apply("or", *present)])


def _parts(node: exp.Expr) -> list[exp.Expr]:
    node = node.this if isinstance(node, exp.PivotAlias) else node
    return node.expressions if isinstance(node, exp.Tuple) else [node.unnest()]
