"""Turning rows into columns, and columns into rows."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import zip_longest
from typing import Any

from firesteel.errors import AnalysisException
from firesteel.sql.analysis import build
from firesteel.sql.analysis.literals import literal_of
from firesteel.sql.builtins.casting import cast
from firesteel.sql.builtins.coercion import Mismatch, unified
from firesteel.sql.logical import plans
from firesteel.sql.logical.expressions import Expr, attribute, literal
from firesteel.sql.logical.plans import Plan
from firesteel.sql.logical.syntax import Alias, Function, Known, Syntax
from firesteel.sql.runtime.batch import value_of
from firesteel.sql.types import STRING


def pivot(
    plan: Plan,
    keys: Sequence[Syntax],
    column: Syntax,
    values: Sequence[Any],
    items: Sequence[Syntax],
    labels: Sequence[str] = (),
) -> Plan:
    """Aggregates by the keys and the column, and then deals each key's few rows out into columns."""
    grouped = build.aggregate(plan, [*keys, column], [*keys, column, *items])
    *own_keys, across = grouped.output[: len(grouped.output) - len(items)]
    totals = grouped.output[len(own_keys) + 1 :]
    cells: list[Syntax] = []
    for value, label in zip_longest(values, labels):
        value = value if isinstance(value, Expr) else literal_of(value)
        wanted = cast(value, across.type)
        label = label or ("null" if (text := value_of(cast(value, STRING))) is None else text)
        for total in totals:
            cell = Function("first", (Known(total),), where=Function("<=>", (Known(across), Known(wanted))))
            cells.append(Alias(cell, (f"{label}_{total.name}" if len(totals) > 1 else label,)))
    by = list(map(Known, own_keys))
    return build.aggregate(grouped, by, [*by, *cells])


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
