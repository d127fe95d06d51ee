"""Turning rows into columns, and columns into rows."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from itertools import cycle, zip_longest
from typing import Any

from firesteel.errors import AnalysisException
from firesteel.sql.analysis import build
from firesteel.sql.analysis.literals import literal_of
from firesteel.sql.analysis.resolve import Resolver
from firesteel.sql.analysis.scope import Scope
from firesteel.sql.builtins.access import field_at
from firesteel.sql.builtins.casting import cast, converted
from firesteel.sql.builtins.coercion import Mismatch, unified
from firesteel.sql.builtins.registry import apply, call
from firesteel.sql.logical import plans
from firesteel.sql.logical.expressions import Expr, Reduce, attribute, attribute_for, is_call, literal
from firesteel.sql.logical.plans import Plan
from firesteel.sql.logical.syntax import Function, Known, Syntax
from firesteel.sql.runtime.batch import value_of
from firesteel.sql.runtime.pivots import dealt_out
from firesteel.sql.types import LONG, STRING, ArrayType, BooleanType, NumericType, StructField, StructType


def pivot(
    source: Plan,
    keys: Sequence[Syntax],
    column: Syntax,
    values: Sequence[Any],
    items: Sequence[Syntax],
    labels: Sequence[str] = (),
) -> Plan:
    """Aggregates by the keys and the column, and then deals each key's few rows out into columns."""
    grouped = build.aggregate(source, [*keys, column], [*keys, column, *items])
    *own_keys, across = grouped.output[: len(grouped.output) - len(items)]
    totals = grouped.output[len(own_keys) + 1 :]
    values = [value if isinstance(value, Expr) else literal_of(value) for value in values]
    wanted = [value_of(converted(value, across.type)) for value in values]
    cells = []
    for value, label in zip_longest(values, labels):
        label = label or ("null" if (text := value_of(cast(value, STRING))) is None else text)
        cells += [StructField(f"{label}_{total.name}" if len(totals) > 1 else label, total.type) for total in totals]
    is_wanted = apply("or", apply("isnull", across), apply("in", across, *[literal(v, across.type) for v in wanted]))
    entry = Function("struct", tuple(map(Known, (across, *totals))))
    entries = Function("collect_list", (entry,), where=Known(is_wanted))
    by = list(map(Known, own_keys))
    *kept, lists = (plan := build.aggregate(grouped, by, [*by, entries])).output
    kernel = partial(dealt_out, wanted, across.type, len(totals))
    row = attribute("cells", StructType(cells), False)
    plan = plans.extend(plan, [(row, call("pivot", kernel, [lists], row.type, detail=repr(wanted)))])
    fields = [field_at(row, at) for at in range(len(cells))]
    # In Spark a cell with no rows is null only if all the totals are numbers or booleans.
    if not all(isinstance(total.type, NumericType | BooleanType) for total in totals):
        empties = [named.expr.rewrite(_of_no_rows) for named in Resolver(Scope(source)).all(items)]
        fields = [
            field if total.nullable or empty.references else apply("coalesce", field, empty)
            for field, (total, empty) in zip(fields, cycle(zip(totals, empties, strict=True)))
        ]
    made = [attribute_for(field, cell.name) for field, cell in zip(fields, cells, strict=True)]
    return plans.project(plan, zip([*kept, *made], [*kept, *fields], strict=True))


def _of_no_rows(part: Expr) -> Expr | None:
    if not (isinstance(part, Reduce) or (is_call(part, "finish") and part.type == LONG)):
        return None
    if isinstance(part.type, ArrayType) and not part.nullable:
        return cast(apply("array"), part.type)
    return literal(0 if part.type == LONG and not part.nullable else None, part.type)


def unpivot(plan: Plan, ids: Sequence[Syntax], values: Sequence[Syntax] | None, names: tuple[str, str]) -> Plan:
    """Without `values`, they are the columns that `ids` don't name. `names` are those of the two new columns."""
    kept = build.select(plan, ids).output
    if values is None:
        values = [Known(column) for column in plan.output if column not in kept]
    if not values:
        raise AnalysisException("[UNPIVOT_REQUIRES_VALUE_COLUMNS] At least one column must be unpivoted")
    plan = build.select(plan, [*ids, *values])
    kept, melted = plan.output[: len(kept)], plan.output[len(kept) :]
    try:
        alike = unified(melted)
    except Mismatch as mismatch:
        raise AnalysisException(
            f"[UNPIVOT_VALUE_DATA_TYPE_MISMATCH] The columns can't be unpivoted: {mismatch}"
        ) from None
    rows = [[*kept, literal(column.name, STRING), value] for column, value in zip(melted, alike, strict=True)]
    return stacked(plan, [*[column.name for column in kept], *names], rows)


def stacked(plan: Plan, names: Sequence[str], rows: Sequence[Sequence[Expr]]) -> Plan:
    """Each row of the plan gives several, in whose columns the values have the same types."""
    columns = zip(names, zip(*rows, strict=True), strict=True)
    made = [attribute(name, same[0].type, any(value.nullable for value in same)) for name, same in columns]
    return plans.Expand((plan,), tuple(made), tuple(map(tuple, rows)))
