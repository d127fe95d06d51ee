"""The operations that have two inputs: joins, unions, intersections and differences."""

from __future__ import annotations

from collections.abc import Sequence

from firesteel.errors import AnalysisException
from firesteel.sql.analysis import build
from firesteel.sql.analysis.expose import expose
from firesteel.sql.analysis.resolve import Resolver
from firesteel.sql.analysis.scope import Scope
from firesteel.sql.builtins.casting import cast, converted
from firesteel.sql.builtins.coercion import Mismatch, common_type, explained
from firesteel.sql.builtins.registry import apply
from firesteel.sql.logical import plans, syntax
from firesteel.sql.logical.expressions import (
    Attribute,
    Explode,
    Expr,
    Over,
    Reduce,
    attribute_for,
    literal,
    operands,
)
from firesteel.sql.logical.plans import How, Plan, Project
from firesteel.sql.logical.syntax import Syntax
from firesteel.sql.types import LONG


def apart(left: Plan, right: Plan) -> Plan:
    """`right`, with new ids for the columns that `left` has too."""
    taken = with_hidden(left).columns
    whole = with_hidden(right)
    if taken.isdisjoint(whole.columns):
        return right
    renewed = {column: column.renewed() if column in taken else column for column in whole.output}
    plan = Project(
        (whole,), tuple([column.but(id=renewed[column].id) for column in whole.output]), whole.output, "renew"
    )
    return hiding(plan, plan.made[: len(right.output)])


def with_hidden(plan: Plan) -> Plan:
    """With the columns that a join by names hid, after the others."""
    if not (isinstance(plan, Project) and plan.role == "hide"):
        return plan
    more = tuple([column for column in with_hidden(plan.child).output if column not in plan.columns])
    return Project((with_hidden(plan.child),), plan.made + more, plan.values + more)


def hiding(plan: Plan, visible: Sequence[Attribute]) -> Plan:
    return plan if tuple(visible) == plan.output else plans.only(plan, visible).but(role="hide")


def join(left: Plan, right: Plan, how: How, condition: Syntax | None = None) -> Plan:
    right = apart(left, right)
    sides = with_hidden(left), with_hidden(right)
    visible = plans.join(left, right, how).output
    if condition is None:
        return hiding(plans.join(*sides, how), visible)
    both = hiding(plans.join(*sides, "inner"), left.output + right.output)
    test = Resolver(Scope(both)).condition(_told_apart(condition, left, right))
    if test.contains(Reduce | Over | Explode):
        raise AnalysisException("A join's condition can't hold an aggregate, a window function or a generator")
    return hiding(plans.join(*sides, how, operands(test)), visible)


def _told_apart(condition: Syntax, left: Plan, right: Plan) -> Syntax:
    """In a self-join, `df.x == df.x` compares the two sides."""
    if not isinstance(condition, syntax.Function) or condition.target not in ("and", "or", "=", "<=>"):
        return condition
    first, second = condition.args[0], condition.args[-1]
    if isinstance(first, syntax.Bound) and isinstance(second, syntax.Bound) and first == second:
        columns = [Scope(side).locate(first) for side in (left, right)]
        if columns[0] and columns[1]:
            return syntax.Function(condition.target, (syntax.Known(columns[0]), syntax.Known(columns[1])))
    return syntax.Function(condition.target, tuple([_told_apart(arg, left, right) for arg in condition.args]))


def join_by_names(left: Plan, right: Plan, how: How, names: Sequence[str]) -> Plan:
    """The named columns come first, and once."""
    right = apart(left, right)
    pairs = [(_column(left, name, "left"), _column(right, name, "right")) for name in names]
    tests = [syntax.Function("=", (syntax.Known(one), syntax.Known(other))) for one, other in pairs]
    joined = join(left, right, how, syntax.Function("and", tuple(tests)) if tests else None)
    current = {column: column for column in joined.output}
    definitions: list[tuple[Attribute, Expr]] = []
    for one, other in pairs:
        value = (
            apply("coalesce", current[one], current[other])
            if how == "full"
            else current[other if how == "right" else one]
        )
        definitions.append((value if isinstance(value, Attribute) else attribute_for(value, one.name), value))
    used = {column for pair in pairs for column in pair}
    definitions += [(column, column) for column in joined.output if column not in used]
    return plans.project(joined, definitions).but(role="hide")


def _column(plan: Plan, name: str, side: str) -> Attribute:
    if name.lower() not in plan.by_name:
        missing = str(Scope(plan).missing([name])).partition("] ")[2]
        raise AnalysisException(f"[UNRESOLVED_USING_COLUMN_FOR_JOIN] On the {side} side of the join: {missing}")
    found = Scope(plan).find([name])
    assert found
    return found[0]


def union(inputs: Sequence[Plan]) -> Plan:
    """By position."""
    if len(widths := {len(plan.output) for plan in inputs}) > 1:
        raise AnalysisException(
            f"[NUM_COLUMNS_MISMATCH] The inputs have different numbers of columns: {sorted(widths)}"
        )
    made = []
    for same in zip(*[plan.output for plan in inputs], strict=True):
        try:
            kind = common_type([column.type for column in same])
        except Mismatch as mismatch:
            raise explained(mismatch, f"the column `{same[0].name}` of the inputs") from None
        merged = same[0].but(type=kind, nullable=any(column.nullable for column in same))
        made.append(merged.renewed() if merged in made or kind != same[0].type else merged)
    children: list[Plan] = []
    values: list[tuple[Expr, ...]] = []
    for plan in inputs:
        # A loop of unions stays one step deep.
        is_union = isinstance(plan, plans.Union)
        children += plan.children if is_union else [plan]
        for row in plan.inputs if isinstance(plan, plans.Union) else [plan.output]:
            values.append(tuple([converted(value, column.type) for value, column in zip(row, made, strict=True)]))
    return plans.Union(tuple(children), tuple(made), tuple(values))


def set_operation(left: Plan, right: Plan, intersects: bool, keeps_duplicates: bool) -> Plan:
    """INTERSECT or EXCEPT: each distinct row is counted on both sides, and given as often as the counts say."""
    tagged = []
    for plan, counts in ((left, (1, 0)), (right, (0, 1))):
        ones = [literal(count, LONG) for count in counts]
        tagged.append(plans.extend(plan, [(attribute_for(one, "count"), one) for one in ones]))
    both = union(tagged)
    keys = both.output[:-2]
    grouped, (lefts, rights) = expose(
        plans.Aggregate((both,), keys, keys, ()), [apply("sum", c) for c in both.output[-2:]]
    )
    if intersects:
        times = apply("when", apply("<", lefts, rights), lefts, rights)
    else:
        times = apply("-", lefts, rights) if keeps_duplicates else cast(apply("=", rights, literal(0, LONG)), LONG)
    plan = plans.where(grouped, [apply(">", times, literal(0, LONG))])
    if keeps_duplicates:
        repeats = apply("explode", apply("sequence", literal(1, LONG), times))
        assert isinstance(repeats, Explode)
        plan = build.generate(plan, repeats)
    return plans.only(plan, keys)
